#include "launch/board.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdalign.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SLOT_BYTES = 16 << 10 };

/* The word that waiters watch: a count of completed barriers above a bit for "a rank has ended". */
enum { BROKEN = 1, ONE_ROUND = 2 };

typedef struct slot {
    alignas(FS_APART) size_t total_bytes; /* of the whole contribution, which must agree */
    char data[SLOT_BYTES];
} slot_t;

struct fs_board {
    atomic_uint state;
    atomic_int sleepers;
    atomic_int first_ended;
    int ranks;
    alignas(FS_APART) atomic_int arrived;
    /* Two for each rank, used in turn: nobody can be two rounds ahead of a reader. */
    slot_t slots[];
};

static size_t board_bytes(int ranks)
{
    return sizeof(fs_board_t) + 2 * (size_t)ranks * sizeof(slot_t);
}

farside_status_t fs_board_create(int ranks, fs_board_t **board)
{
    fs_board_t *made =
        mmap(NULL, board_bytes(ranks), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (made == MAP_FAILED)
        return FS_FAIL_ERRNO("cannot map shared memory for %d ranks", ranks);
    made->ranks = ranks;
    *board = made;
    return FARSIDE_OK;
}

void fs_board_destroy(fs_board_t *board)
{
    munmap(board, board_bytes(board->ranks));
}

static void wake_sleepers(fs_board_t *board)
{
    if (atomic_load(&board->sleepers))
        syscall(SYS_futex, &board->state, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void sleep_while(fs_board_t *board, unsigned state)
{
    atomic_fetch_add(&board->sleepers, 1);
    syscall(SYS_futex, &board->state, FUTEX_WAIT, state, NULL, NULL, 0);
    atomic_fetch_sub(&board->sleepers, 1);
}

void fs_board_mark_ended(fs_board_t *board, int rank)
{
    if (atomic_load(&board->state) & BROKEN)
        return;
    atomic_store(&board->first_ended, rank);
    atomic_fetch_or(&board->state, BROKEN);
    wake_sleepers(board);
}

/* Waits until all ranks have arrived in the round that `state` names. */
static farside_status_t meet(fs_board_member_t *member, unsigned state)
{
    fs_board_t *board = member->board;
    if (!(state & BROKEN) && atomic_fetch_add(&board->arrived, 1) == board->ranks - 1) {
        atomic_store(&board->arrived, 0);
        atomic_fetch_add(&board->state, ONE_ROUND);
        wake_sleepers(board);
    }
    fs_patience_t patience = {0};
    for (;;) {
        unsigned now = atomic_load(&board->state);
        if (!(state & BROKEN) && now / ONE_ROUND != state / ONE_ROUND)
            return FARSIDE_OK;
        if (now & BROKEN)
            return FS_FAIL(FARSIDE_ERR_PEER_FAILED, "rank %d has ended",
                           atomic_load(&board->first_ended));
        if (!fs_member_poll(&member->base, &patience))
            sleep_while(board, now);
    }
}

/* Moves the part of every rank's contribution that starts at `offset` and fits in a slot. */
static farside_status_t gather_round(fs_board_member_t *member, const char *mine, char *all,
                                     size_t bytes, size_t offset)
{
    fs_board_t *board = member->board;
    unsigned state = atomic_load(&board->state);
    slot_t *slots = &board->slots[(size_t)(state / ONE_ROUND % 2) * (size_t)board->ranks];
    slot_t *own = &slots[member->base.group.rank];
    size_t part = bytes - offset < SLOT_BYTES ? bytes - offset : SLOT_BYTES;
    own->total_bytes = bytes;
    if (part)
        memcpy(own->data, mine + offset, part);

    farside_status_t status = meet(member, state);
    if (status != FARSIDE_OK)
        return status;
    for (int rank = 0; rank < board->ranks; rank++) {
        if (slots[rank].total_bytes != bytes)
            return FS_FAIL(FARSIDE_ERR_SIZE, "rank %d gathers %zu bytes, but rank %d gathers %zu",
                           member->base.group.rank, bytes, rank, slots[rank].total_bytes);
        if (part)
            memcpy(all + (size_t)rank * bytes + offset, slots[rank].data, part);
    }
    return FARSIDE_OK;
}

static farside_status_t gather(fs_member_t *base, const void *mine, void *all, size_t bytes)
{
    fs_board_member_t *member = FS_CONTAINER_OF(base, fs_board_member_t, base);
    farside_status_t status;
    size_t offset = 0;
    do {
        status = gather_round(member, mine, all, bytes, offset);
        offset += SLOT_BYTES;
    } while (status == FARSIDE_OK && offset < bytes);
    return status;
}

void fs_board_join(fs_board_t *board, int rank, fs_board_member_t *member)
{
    fs_member_init(&member->base, rank, board->ranks, gather);
    member->board = board;
}
