/*
 * A card keeps to the pages that were registered, and caches keep registrations by address. So no
 * address may get other pages unless the caches of its process hear of it.
 */
#include <ucm/api/ucm.h>

#include "support/harness.h"

/* Enough blocks of one size that some give their pages back, while their neighbours live on. */
enum { BLOCKS = 20, KEPT = 12, BLOCK = 4 << 20, PIECE = 64 << 10 };

/* Stands in for a registration cache, and hears what those of UCX and the MPIs hear. */
static _Atomic uintptr_t cached[BLOCKS];

static void forget(ucm_event_type_t type, ucm_event_t *event, void *arg)
{
    (void)type;
    (void)arg;
    for (int i = 0; i < BLOCKS; i++)
        if (cached[i] - (uintptr_t)event->vm_unmapped.address < event->vm_unmapped.size)
            cached[i] = 0;
}

static void start_cache(void)
{
    if (ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, forget, NULL) != UCS_OK)
        skip("UCX cannot hook this program's calls on memory");
}

static void owner_tells_its_caches(void)
{
    char *blocks[BLOCKS];
    int dropped = 0;
    start_cache();
    for (int i = 0; i < BLOCKS; i++) {
        blocks[i] = mapped_memory.allocate(BLOCK);
        blocks[i][0] = 1;
        cached[i] = (uintptr_t)blocks[i];
    }
    for (int i = KEPT; i < BLOCKS; i++)
        mapped_memory.release(blocks[i]);
    for (int i = KEPT; i < BLOCKS; i++) {
        blocks[i] = mapped_memory.allocate(BLOCK);
        dropped += !blocks[i][0];
        for (int entry = 0; entry < BLOCKS; entry++)
            CHECK(blocks[i][0] || cached[entry] != (uintptr_t)blocks[i]);
    }
    CHECK(dropped > 0);
    for (int i = 0; i < BLOCKS; i++) {
        CHECK(i >= KEPT || cached[i]);
        mapped_memory.release(blocks[i]);
    }
}

static char *part_of(const window_t *w, int rank)
{
    void *base;
    int64_t bytes, unit;
    OK(farside_win_shared_query(w->win, rank, &base, &bytes, &unit));
    CHECK(base != NULL);
    return base;
}

/* The first window keeps the mapping in use. Of the second, the first and last byte are cached. */
static void check_neighbour_tells(int64_t bytes, uint64_t hints)
{
    window_t staying = open_as((window_spec_t){.bytes = bytes, .hints = hints});
    window_t going = open_as((window_spec_t){.bytes = bytes, .hints = hints});
    part_of(&staying, world.next);
    cached[0] = (uintptr_t)part_of(&going, world.next);
    cached[1] = cached[0] + (uintptr_t)bytes - 1;
    /* The parts of a shared window lie side by side in rank 0's memory, and need no query. */
    bool side_by_side = world.flavor == SHARED && !hints;
    cached[2] = side_by_side ? (uintptr_t)going.base : 0;
    close_window(&going);
    for (int i = 0; i < 3 && !(side_by_side && world.rank == 0); i++)
        CHECK_EQ(cached[i], 0);
    close_window(&staying);
}

static void neighbour_tells_its_caches(void)
{
    const flavor_t flavors[] = {CREATE_MAPPED, ALLOCATE, SHARED};
    start_cache();
    for (int i = 0; i < COUNT_OF(flavors); i++) {
        world.flavor = flavors[i];
        check_neighbour_tells(100, 0);
        check_neighbour_tells(100 * KIB + 1, 0);
        check_neighbour_tells(100 * KIB + 1, FARSIDE_HINT_SHARED_NONCONTIG);
    }
}

/* The card writes a window's first piece and reads its second. */
static void put_and_get(const window_t *w, int value)
{
    char *out = filled(PIECE, value), *in = filled(PIECE, 0);
    memset((char *)w->base + PIECE, value, PIECE);
    meet(w);
    OK(farside_put_bytes(w->win, out, PIECE, world.next, w->at[world.next]));
    OK(farside_get_bytes(w->win, in, PIECE, world.next, w->at[world.next] + PIECE));
    settle(w);
    CHECK_FILLED(w->base, value, PIECE);
    CHECK_FILLED(in, value, PIECE);
    free(out);
    free(in);
}

static void card_reaches_recycled_windows(void)
{
    window_t w[BLOCKS];
    for (int i = 0; i < BLOCKS; i++)
        w[i] = open_locked(BLOCK);
    for (int i = KEPT; i < BLOCKS; i++)
        close_locked(&w[i]);
    for (int i = KEPT; i < BLOCKS; i++) {
        w[i] = open_locked(BLOCK);
        put_and_get(&w[i], i);
        CHECK(stats_of(&w[i]).rdma.operations > 0);
    }
    for (int i = 0; i < BLOCKS; i++)
        close_locked(&w[i]);
}

/* Rank 1's part lies in rank 0's memory, which gets new pages each time. */
static void card_reaches_recycled_shared_memory(void)
{
    for (int round = 1; round <= 2; round++) {
        window_t shared = {0}, over = {0};
        OK(farside_win_allocate_shared(world.context, &world.group, 20 * MIB, 1, NULL, &shared.base,
                                       &shared.win));
        over.base = shared.base;
        OK(farside_win_create(world.context, &world.group, over.base, 2 * PIECE, 1, NULL,
                              &over.win));
        OK(farside_win_lock_all(over.win, 0));
        put_and_get(&over, round);
        CHECK(stats_of(&over).rdma.operations > 0);
        close_locked(&over);
        close_window(&shared);
    }
}

static const case_t cases[] = {
    CASE(owner_tells_its_caches, 1, ALONE),
    CASE(neighbour_tells_its_caches, 2, ALONE, .except = WITH_VERBS),
    CASE(card_reaches_recycled_windows, 2, ALONE, .only = WITH_VERBS),
    CASE(card_reaches_recycled_shared_memory, 2, ALONE, .only = WITH_VERBS),
};
SUITE(recycling, cases);
