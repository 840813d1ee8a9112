/* Many windows, and sizes that 32 bits do not hold. */
#include "support/harness.h"
#include "support/process.h"

static void ten_thousand_live_windows(void)
{
    enum { WINDOWS = 10000 };
    static window_t windows[WINDOWS];
    int64_t *numbers = series(WINDOWS, 0, 1);
    for (int i = 0; i < WINDOWS; i++) {
        windows[i] = open_locked(8 + i % 100);
        put_word(&windows[i], &numbers[i], world.next, 0);
    }
    CHECK_BELOW(count_entries("/proc/self/fd"), 100);
    for (int i = WINDOWS - 1; i >= 0; i--)
        OK(farside_win_unlock_all(windows[i].win));
    meet(&windows[0]);
    for (int i = 0; i < WINDOWS; i++) {
        CHECK_EQ(words_of(&windows[i])[0], i);
        close_window(&windows[i]);
    }
    free(numbers);
}

static void hundred_thousand_cycles_stay_flat(void)
{
    enum { WARM_UP = 1000, CYCLES = 100000 };
    int64_t mark = 0, descriptors = 0;
    for (int64_t cycle = -WARM_UP; cycle < CYCLES; cycle++) {
        if (cycle == 0) {
            mark = mark_memory();
            descriptors = count_entries("/proc/self/fd");
        }
        world.flavor = (flavor_t)((cycle + WARM_UP) % FLAVORS);
        window_t w = open_locked(8 << (cycle + WARM_UP) % 11);
        CHECK_EQ(fetch_word(&w, cycle, world.next, 0, FARSIDE_OP_SUM), 0);
        close_locked(&w);
    }
    CHECK_GROWTH(mark, 2 * MIB);
    CHECK_BELOW(count_entries("/proc/self/fd"), descriptors + 1);
}

static void contexts_come_and_go(void)
{
    int64_t descriptors = 0, threads = 0;
    for (int cycle = 0; cycle < 12; cycle++) {
        window_t w = open_locked(8);
        CHECK_EQ(fetch_word(&w, 1, world.next, 0, FARSIDE_OP_SUM), 0);
        close_locked(&w);
        world_renew_context(NULL);
        if (cycle == 1) {
            descriptors = count_entries("/proc/self/fd");
            threads = count_entries("/proc/self/task");
        }
    }
    CHECK_BELOW(count_entries("/proc/self/fd"), descriptors + 1);
    CHECK_BELOW(count_entries("/proc/self/task"), threads + 2);
}

static const case_t cases[] = {
    CASE(ten_thousand_live_windows, 2, ALONE | BOTH_KINDS),
    CASE(hundred_thousand_cycles_stay_flat, 2, ALONE, .except = WITH_HOSTS),
    CASE(contexts_come_and_go, 2, ALONE),
};
SUITE(scale, cases);

static void need_memory(int64_t bytes)
{
    if (KIB * field_of("/proc/meminfo", "MemAvailable") < bytes + GIB)
        skip("there is too little free memory");
    barrier();
}

/* Rank 1 exposes the memory. Where rank 0 maps it, it counts as one of its buffers. */
static window_t open_one_sided(int64_t bytes)
{
    window_t w = open_locked(world.rank == 1 ? bytes : 0);
    void *mapped;
    int64_t mapped_bytes, unit;
    OK(farside_win_shared_query(w.win, 1, &mapped, &mapped_bytes, &unit));
    if (mapped)
        CHECK_FILLED(mapped, 0, mapped_bytes);
    return w;
}

static void strided_gibibyte_takes_32_mebibytes(void)
{
    enum { RUN = 16, HERE = 17, THERE = 18, RUNS = GIB / 8 / RUN };
    need_memory(3 * GIB);
    window_t w = open_one_sided((int64_t)8 * THERE * RUNS);
    int64_t words = world.rank == 0 ? (int64_t)HERE * RUNS : 0, *data = series(words, 0, 1);
    farside_type_t *origin, *target;
    OK(farside_type_vector(RUNS, RUN, 8 * HERE, WORD, &origin));
    OK(farside_type_vector(RUNS, RUN, 8 * THERE, WORD, &target));
    int64_t mark = mark_memory();
    barrier();
    if (world.rank == 0) {
        OK(farside_put(w.win, data, 1, origin, 1, 0, 1, target));
        OK(farside_win_flush(w.win, 1));
        memset(data, 0, 8 * (size_t)words);
        OK(farside_get(w.win, data, 1, origin, 1, 0, 1, target));
    }
    settle(&w);
    CHECK_GROWTH(mark, 32 * MIB);
    for (int64_t run = 0; run < RUNS; run++) {
        const int64_t *start = world.rank ? words_of(&w) + THERE * run : data + HERE * run;
        CHECK_SERIES(start, RUN, HERE * run, 1);
        CHECK_EQ(start[RUN], 0);
    }
    close_locked(&w);
    OK(farside_type_free(origin));
    OK(farside_type_free(target));
    free(data);
}

static void transfers_and_offsets_above_4_gibibytes(void)
{
    const int64_t words = (4 * GIB + 5 * MIB) / 8, last = words - 1;
    need_memory(2 * 8 * words);
    window_t w = open_one_sided(8 * words);
    if (world.rank == 0) {
        int64_t *data = series(words, 0, 1), ends[2] = {0};
        farside_type_t *far_apart = strided(2, last - 1, WORD);
        OK(farside_put_bytes(w.win, data, 8 * words, 1, 0));
        OK(farside_win_flush(w.win, 1));
        CHECK_EQ(fetch_word(&w, 0, 1, last, FARSIDE_OP_SUM), last);
        OK(farside_get(w.win, ends, 2, WORD, 1, 8, 1, far_apart));
        OK(farside_win_flush(w.win, 1));
        CHECK_SERIES(ends, 2, 1, last - 1);
        OK(farside_accumulate(w.win, data, words, WORD, 1, 0, words, WORD, FARSIDE_OP_SUM));
        OK(farside_win_flush(w.win, 1));
        OK(farside_get(w.win, data, 8 * words, BYTE, 1, 0, words, WORD));
        OK(farside_win_flush(w.win, 1));
        CHECK_SERIES(data, words, 0, 2);
        OK(farside_type_free(far_apart));
        free(data);
    }
    meet(&w);
    if (world.rank == 1)
        CHECK_SERIES(words_of(&w), words, 0, 2);
    close_locked(&w);
}

static const case_t huge_cases[] = {
    CASE(strided_gibibyte_takes_32_mebibytes, 2, ALONE | BOTH_KINDS),
    CASE(transfers_and_offsets_above_4_gibibytes, 2, ALONE | BOTH_KINDS),
};
SUITE(huge, huge_cases);
