/* Making windows: odd sizes and bases, other groups, hints, and memory from farside_alloc(). */
#include "support/harness.h"

static farside_win_info_t info_of(const farside_win_t *win)
{
    farside_win_info_t info = {.struct_size = sizeof info};
    OK(farside_win_query(win, &info));
    return info;
}

/* Rank r has r units of 2r + 1 bytes, at an odd address; rank 0 has nothing, at null. */
static void each_rank_has_its_own_shape(void)
{
    const memory_t *kind = world.flavor == CREATE_HEAP ? &heap_memory : &mapped_memory;
    int64_t unit = 2 * world.rank + 1, bytes = world.rank * unit;
    uint8_t *block = memset(kind->allocate(64), 0, 64), *base = world.rank ? block + 3 : NULL;
    uint8_t mark[2 * MAX_RANKS];
    farside_win_t *win;
    memset(mark, 1 + world.rank, sizeof mark);
    OK(farside_win_create(world.context, &world.group, base, bytes, unit, NULL, &win));
    farside_win_info_t info = info_of(win);
    CHECK(info.base == base && info.bytes == bytes && info.disp_unit == unit);
    CHECK(info.rank == world.rank && info.size == world.size);
    CHECK_EQ(info.flavor, FARSIDE_FLAVOR_CREATE);

    OK(farside_win_fence(win, 0));
    for (int rank = world.rank + 1; rank < world.size; rank++)
        OK(farside_put_bytes(win, mark, 2 * rank + 1, rank, world.rank));
    for (int rank = 0; rank < world.size; rank++)
        FAILS(farside_put_bytes(win, mark, 1, rank, rank), FARSIDE_ERR_RANGE, "farside_put_bytes");
    OK(farside_win_fence(win, 0));
    for (int origin = 0; origin < world.rank; origin++)
        CHECK_FILLED(base + origin * unit, 1 + origin, unit);
    CHECK_FILLED(block, 0, 3);
    CHECK_FILLED(block + 3 + bytes, 0, 61 - bytes);
    OK(farside_win_free(win));
    kind->release(block);
}

static void nobody_exposes_anything(void)
{
    window_t w = open_locked(0);
    OK(farside_put_bytes(w.win, NULL, 0, world.next, w.at[world.next]));
    OK(farside_win_unlock_all(w.win));
    OK(farside_win_fence(w.win, 0));
    CHECK_EQ(info_of(w.win).bytes, 0);
    close_window(&w);
}

static void windows_over_the_same_memory(void)
{
    window_t whole = open_locked(64), part = {0};
    int64_t value = 100 + world.rank;
    OK(farside_win_create(world.context, &world.group, words_of(&whole) + 4, 16, 1, NULL,
                          &part.win));
    OK(farside_win_lock_all(part.win, 0));
    put_word(&part, &value, world.next, 1);
    settle(&part);
    close_locked(&part);
    CHECK_EQ(get_word(&whole, world.next, 5), value);
    close_locked(&whole);
}

/* A half is the ranks of one parity, in reverse. */
static int world_rank_of(int rank)
{
    return world.size - 2 - 2 * rank + world.rank % 2;
}

static int gather_half(void *unused, const void *mine, void *all, size_t bytes)
{
    enum { ROOM = MIB };
    static int calls;
    (void)unused;
    /* The halves may need different numbers of calls, so each meets through its own steps. */
    uint8_t *slots = world.board->scratch + (size_t)(++calls % 2) * MAX_RANKS * ROOM;
    CHECK(bytes <= ROOM);
    memcpy(slots + world.rank * ROOM, mine, bytes);
    reach_step(calls);
    for (int rank = 0; rank < world.size / 2; rank++) {
        await_step(world_rank_of(rank), calls);
        memcpy((uint8_t *)all + rank * bytes, slots + world_rank_of(rank) * ROOM, bytes);
    }
    return 0;
}

static void groups_other_than_the_world(void)
{
    farside_group_t half = {.struct_size = sizeof half,
                            .rank = (world.size - 1 - world.rank) / 2,
                            .size = world.size / 2,
                            .allgather = gather_half};
    window_t all = open_locked(8), w = {0};
    int64_t me = world.rank;
    int other = 1 - half.rank;
    OK(farside_win_allocate(world.context, &half, 8, 1, NULL, &w.base, &w.win));
    OK(farside_win_fence(w.win, 0));
    put_word(&w, &me, other, 0);
    put_word(&all, &me, world.next, 0);
    FAILS(farside_put_bytes(w.win, &me, 8, 2, 0), FARSIDE_ERR_RANK, "farside_put_bytes");
    OK(farside_win_fence(w.win, 0));
    CHECK_EQ(words_of(&w)[0], world_rank_of(other));
    close_window(&w);
    settle(&all);
    CHECK_EQ(words_of(&all)[0], world.previous);
    close_locked(&all);
}

static void two_contexts_in_a_process(void)
{
    farside_context_t *first = world.context, *second;
    window_t old = open_locked(8);
    int64_t one = 1, two = 2;
    OK(farside_context_create(NULL, &second));
    world.context = second;
    window_t young = open_locked(8);
    put_word(&old, &one, world.next, 0);
    put_word(&young, &two, world.next, 0);
    settle(&young);
    CHECK_EQ(words_of(&young)[0], 2);
    FAILS(farside_context_destroy(second), FARSIDE_ERR_SYNC, "farside_context_destroy");
    close_locked(&young);
    OK(farside_context_destroy(second));
    world.context = first;
    settle(&old);
    CHECK_EQ(words_of(&old)[0], 1);
    close_locked(&old);
}

static void memory_is_aligned_as_asked(void)
{
    for (int64_t alignment = 1; alignment <= 4 * MIB; alignment *= 8) {
        farside_win_options_t options = {.struct_size = sizeof options, .alignment = alignment};
        window_t w = {0};
        void *memory;
        OK(farside_alloc(world.context, 24, alignment, &memory));
        CHECK_EQ((uintptr_t)memory % (alignment < 64 ? 64 : alignment), 0);
        OK(farside_win_allocate(world.context, &world.group, 24, 1, &options, &w.base, &w.win));
        CHECK_EQ((uintptr_t)w.base % alignment, 0);
        OK(farside_win_fence(w.win, 0));
        put_word(&w, &alignment, world.next, 2);
        OK(farside_win_fence(w.win, 0));
        CHECK_EQ(words_of(&w)[2], alignment);
        close_window(&w);
        OK(farside_free(world.context, memory));
    }
}

static void hints_change_no_result(void)
{
    for (uint64_t hint = 1; hint <= FARSIDE_HINT_LAZY_LOCKS; hint *= 2) {
        window_t w = open_as((window_spec_t){.bytes = 16, .hints = hint});
        int64_t mine = 1 + world.rank;
        check_note("hint %#x", (unsigned)hint);
        CHECK_EQ(info_of(w.win).hints & ~hint, 0);
        OK(farside_win_fence(w.win, 0));
        put_word(&w, &mine, world.next, 0);
        for (int rank = 0; rank < world.size; rank++)
            OK(farside_accumulate(w.win, &mine, 1, WORD, rank, w.at[rank] + 8, 1, WORD,
                                  FARSIDE_OP_SUM));
        OK(farside_win_fence(w.win, 0));
        CHECK_EQ(words_of(&w)[0], 1 + world.previous);
        CHECK_EQ(words_of(&w)[1], world.size * (world.size + 1) / 2);
        close_window(&w);
    }
}

static void endpoints_open_on_first_use(void)
{
    window_t w = open_locked(8);
    CHECK_EQ(stats_of(&w).endpoints, 0);
    barrier();
    if (world.rank == 0) {
        get_word(&w, 1, 0);
        CHECK_EQ(stats_of(&w).endpoints, 1);
    }
    barrier();
    close_locked(&w);
}

static const case_t cases[] = {
    CASE(each_rank_has_its_own_shape, 4, BOTH_KINDS),
    CASE(nobody_exposes_anything, 2, EACH_FLAVOR),
    CASE(windows_over_the_same_memory, 2, BOTH_KINDS),
    CASE(groups_other_than_the_world, 4),
    CASE(two_contexts_in_a_process, 2, BOTH_KINDS, .except = WITH_MANUAL | WITH_LOOKUP),
    CASE(memory_is_aligned_as_asked, 2),
    CASE(hints_change_no_result, 3, EACH_FLAVOR),
    CASE(endpoints_open_on_first_use, 4, ALONE, .only = WITH_TCP | WITH_VERBS, .except = WITH_RDMA),
};
SUITE(windows, cases);
