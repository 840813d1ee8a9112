/* When data may arrive, when it must have, and who has to be inside MPI for that. */
#include <stdatomic.h>
#include <unistd.h>

#include "harness.h"

enum { LARGE = 1 << 20, DELAY_US = 5000 };

static bool all_are(const void *memory, size_t bytes, int value)
{
    const unsigned char *at = memory;
    return bytes == 0 || (at[0] == value && memcmp(at, at + 1, bytes - 1) == 0);
}

/* Needs the target's processor on most routes. */
static void add_to_odd_cells(const window_t *w, int target)
{
    int ones[2] = {1, 1};
    MPI_Datatype type = strided(2, 2, MPI_INT);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, w->win);
    MPI_Accumulate(ones, 2, MPI_INT, target, w->start[target] + 4, 1, type, MPI_SUM, w->win);
    MPI_Win_unlock(target, w->win);
    MPI_Type_free(&type);
}

static void block_in_host(int way)
{
    MPI_Comm split;
    MPI_Request request;
    int token = 0, received;
    if (way == 0) {
        barrier();
    } else if (way == 1) {
        MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &split);
        MPI_Comm_free(&split);
    } else if (way == 2) {
        MPI_Irecv(&received, 1, MPI_INT, next, 0, MPI_COMM_WORLD, &request);
        MPI_Send(&token, 1, MPI_INT, previous, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        window_t other = window_open(1);
        window_close(&other);
    }
}

static void target_blocked_in_another_call(void)
{
    enum { WAYS = 4 };
    window_t w = window_open(4 * sizeof(int));
    for (int way = 0; way < WAYS; way++) {
        if (rank == 1) {
            usleep(DELAY_US);
            add_to_odd_cells(&w, 0);
        }
        block_in_host(way);
    }
    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, w.win);
    CHECK_EQUAL(((int *)w.base)[3], rank == 0 ? WAYS : 0);
    MPI_Win_unlock(rank, w.win);
    window_close(&w);
}

/* The second update is sent only once the first has been acknowledged. */
static void target_outside_mpi(void)
{
    window_t w = window_open(4 * sizeof(int));
    if (rank == 1) {
        add_to_odd_cells(&w, 0);
        add_to_odd_cells(&w, 0);
    }
    const atomic_int *cell = (atomic_int *)w.base + 3;
    for (int naps = 0; rank == 0 && *cell != 2 && naps < 20000; naps++)
        usleep(1000);
    CHECK_EQUAL(*cell, rank == 0 ? 2 : 0);
    window_close(&w);
}

static int read_by_flush(const window_t *w)
{
    int flag;
    MPI_Fetch_and_op(NULL, &flag, MPI_INT, 0, w->start[0], MPI_NO_OP, w->win);
    MPI_Win_flush_local(0, w->win);
    return flag;
}

static int read_by_request(const window_t *w)
{
    int flag;
    MPI_Request request;
    MPI_Rget(&flag, 1, MPI_INT, 0, w->start[0], 1, MPI_INT, w->win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return flag;
}

/* The flag is raised only after a message has arrived that the spinning rank still has to move. */
static void poll_a_flag(int (*read_flag)(const window_t *))
{
    window_t w = window_open_locked(sizeof(int));
    char *message = allocate(8, LARGE);
    int flag = rank != 0;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0)
        MPI_Irecv(message, 8 * LARGE, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request);
    if (rank == 1) {
        MPI_Ssend(message, 8 * LARGE, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
        MPI_Accumulate(&flag, 1, MPI_INT, 0, w.start[0], 1, MPI_INT, MPI_REPLACE, w.win);
        MPI_Win_flush(0, w.win);
    }
    while (!flag)
        flag = read_flag(&w);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(flag, 1);
    free(message);
    window_close_locked(&w);
}

static void polling_a_flag_moves_messages_too(void)
{
    poll_a_flag(read_by_flush);
    poll_a_flag(read_by_request);
}

static void local_flush_covers_earlier_operations(void)
{
    window_t w = window_open_locked(4 * LARGE + 3);
    char *data = memset(allocate(4, LARGE), 'a', 4 * LARGE);
    MPI_Datatype type = strided(3, 5, MPI_CHAR);
    MPI_Put(data, 4 * LARGE, MPI_CHAR, next, w.start[next] + 3, 4 * LARGE, MPI_CHAR, w.win);
    MPI_Put(data, 1, type, next, w.start[next], 3, MPI_CHAR, w.win);
    MPI_Win_flush_local_all(w.win);
    memset(data, 'b', 4 * LARGE);
    settle(&w);
    CHECK(all_are(w.base, 4 * LARGE + 3, 'a'));
    MPI_Type_free(&type);
    free(data);
    window_close_locked(&w);
}

static void message_after_flush_finds_the_data(void)
{
    enum { MOST = 1 << 17 };
    window_t w = window_open_locked(MOST);
    char *data = allocate(MOST, 1);
    for (int bytes = 1, round = 1; bytes <= MOST; bytes *= 2, round++) {
        memset(data, round, bytes);
        MPI_Put(data, bytes, MPI_BYTE, next, w.start[next], bytes, MPI_BYTE, w.win);
        MPI_Win_flush(next, w.win);
        MPI_Sendrecv(NULL, 0, MPI_BYTE, next, 0, NULL, 0, MPI_BYTE, previous, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Win_sync(w.win);
        CHECK(all_are(w.base, bytes, round));
        barrier();
    }
    free(data);
    window_close_locked(&w);
}

static void put_fill(const window_t *w, char *data, int bytes)
{
    memset(data, 'p', bytes);
    MPI_Put(data, bytes, MPI_CHAR, 0, w->start[0], bytes, MPI_CHAR, w->win);
}

/* Gives a put that does not wait its chance, then overwrites whatever it wrote. */
static void dawdle_and_overwrite(const window_t *w)
{
    int found;
    for (int i = 0; i < 5; i++) {
        usleep(DELAY_US / 5);
        MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    memset(w->base, 't', LARGE);
}

static void nothing_lands_under_the_targets_lock(void)
{
    window_t w = window_open(LARGE);
    char *data = allocate(LARGE, 1);
    for (int bytes = 4; bytes <= LARGE; bytes *= 512) {
        if (rank == 0)
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w.win);
        barrier();
        if (rank == 0) {
            dawdle_and_overwrite(&w);
            MPI_Win_unlock(0, w.win);
        } else if (rank == 1) {
            MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w.win);
            put_fill(&w, data, bytes);
            MPI_Win_unlock(0, w.win);
        }
        barrier();
        MPI_Win_sync(w.win);
        CHECK(rank != 0 || all_are(w.base, bytes, 'p'));
    }
    free(data);
    window_close(&w);
}

static void nothing_lands_before_the_fence(void)
{
    window_t w = window_open(LARGE);
    char *data = allocate(LARGE, 1);
    for (int bytes = 4; bytes <= LARGE; bytes *= 512) {
        if (rank == 0)
            dawdle_and_overwrite(&w);
        MPI_Win_fence(MPI_MODE_NOPRECEDE, w.win);
        if (rank == 1)
            put_fill(&w, data, bytes);
        MPI_Win_fence(MPI_MODE_NOSUCCEED | MPI_MODE_NOPUT, w.win);
        CHECK(rank != 0 || all_are(w.base, bytes, 'p'));
    }
    free(data);
    window_close(&w);
}

static void nothing_lands_before_the_post(void)
{
    window_t w = window_open(LARGE);
    char *data = allocate(LARGE, 1);
    MPI_Group partner = group_of(rank == 0);
    for (int bytes = 4; bytes <= LARGE; bytes *= 512) {
        if (rank == 0) {
            dawdle_and_overwrite(&w);
            MPI_Win_post(partner, 0, w.win);
            for (int done = 0; !done;)
                MPI_Win_test(w.win, &done);
            CHECK(all_are(w.base, bytes, 'p'));
        } else if (rank == 1) {
            MPI_Win_start(partner, 0, w.win);
            put_fill(&w, data, bytes);
            MPI_Win_complete(w.win);
        }
    }
    MPI_Group_free(&partner);
    free(data);
    window_close(&w);
}

/* Groups name processes, so they must be translated into the window's own numbering. */
static void epochs_on_a_reversed_communicator(void)
{
    MPI_Comm reversed;
    MPI_Win win;
    int *cell;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, reversed, &cell, &win);
    MPI_Comm_free(&reversed);
    MPI_Group origin = group_of(previous), target = group_of(next);
    MPI_Win_post(origin, 0, win);
    MPI_Win_start(target, 0, win);
    MPI_Put(&rank, 1, MPI_INT, ranks - 1 - next, 0, 1, MPI_INT, win);
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    CHECK_EQUAL(*cell, previous);
    MPI_Win_post(MPI_GROUP_EMPTY, 0, win);
    MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
    MPI_Win_complete(win);
    MPI_Win_wait(win);
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
    MPI_Win_free(&win);
}

static void empty_windows_and_null_targets(void)
{
    window_t w = window_open(rank == 0 ? sizeof(int) : 0);
    int one = 1, untouched = 5;
    if (!is_component()) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, MPI_PROC_NULL, 0, w.win);
        MPI_Win_flush(MPI_PROC_NULL, w.win);
        MPI_Win_unlock(MPI_PROC_NULL, w.win);
    }
    MPI_Win_lock_all(0, w.win);
    MPI_Put(NULL, 0, MPI_INT, 1, 0, 0, MPI_INT, w.win);
    MPI_Get(&untouched, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, w.win);
    MPI_Fetch_and_op(&one, &untouched, MPI_INT, MPI_PROC_NULL, 0, MPI_SUM, w.win);
    MPI_Compare_and_swap(&one, &one, &untouched, MPI_INT, MPI_PROC_NULL, 0, w.win);
    MPI_Accumulate(&one, 1, MPI_INT, 0, w.start[0], 1, MPI_INT, MPI_SUM, w.win);
    settle(&w);
    CHECK_EQUAL(untouched, 5);
    if (rank == 0)
        CHECK_EQUAL(*(int *)w.base, ranks);
    window_close_locked(&w);
}

static void attachments_that_share_pages(void)
{
    enum { REGIONS = 600 };
    static struct {
        int tag;
        char rest[20];
    } regions[REGIONS];
    MPI_Aint mine, theirs;
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    for (int i = 0; i < REGIONS; i++) {
        regions[i].tag = rank * REGIONS + i;
        MPI_Win_attach(win, &regions[i], sizeof regions[i]);
    }
    for (int i = 0; i < REGIONS; i++)
        if (i % 3)
            MPI_Win_detach(win, &regions[i]);
    MPI_Get_address(regions, &mine);
    MPI_Sendrecv(&mine, 1, MPI_AINT, previous, 0, &theirs, 1, MPI_AINT, next, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    int tags[REGIONS];
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
    for (int i = 0; i < REGIONS; i += 3)
        MPI_Get(&tags[i], 1, MPI_INT, next, theirs + i * (MPI_Aint)sizeof regions[0], 1, MPI_INT,
                win);
    MPI_Win_unlock(next, win);
    for (int i = 0; i < REGIONS; i += 3)
        CHECK_EQUAL(tags[i], next * REGIONS + i);
    MPI_Win_free(&win);
}

static void unaligned_base_and_differing_units(void)
{
    _Alignas(64) unsigned char memory[64] = {0}, mark = 9;
    MPI_Win win;
    MPI_Win_create(memory + 3, 40, 1 + rank % 4, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Put(&mark, 1, MPI_BYTE, next, 5, 1, MPI_BYTE, win);
    MPI_Win_fence(0, win);
    for (int i = 0; i < COUNT_OF(memory); i++)
        CHECK_EQUAL(memory[i], i == 3 + 5 * (1 + rank % 4) ? mark : 0);
    MPI_Win_free(&win);
}

const test_case_t completion_cases[] = {
    CASE(target_blocked_in_another_call, 0),
    CASE(target_outside_mpi, 0),
    CASE(polling_a_flag_moves_messages_too, 0),
    CASE(local_flush_covers_earlier_operations, 0),
    CASE(message_after_flush_finds_the_data, 0),
    CASE(nothing_lands_under_the_targets_lock, 0),
    CASE(nothing_lands_before_the_fence, 0),
    CASE(nothing_lands_before_the_post, 0),
    CASE(epochs_on_a_reversed_communicator, ONE_FLAVOR),
    CASE(empty_windows_and_null_targets, 0),
    CASE(attachments_that_share_pages, ONE_FLAVOR),
    CASE(unaligned_base_and_differing_units, ONE_FLAVOR),
    {0},
};
