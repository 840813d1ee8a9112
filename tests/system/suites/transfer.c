/* Put and get: sizes, alignments, layouts, and the route that carries them. */
#include "support/harness.h"

enum { GUARD = 64 };

static void round_trip(const window_t *w, int64_t bytes, int skew)
{
    int mark = 1 + (int)(bytes % 200);
    uint8_t *source = filled(bytes + skew, mark + world.rank), *back = filled(bytes + 2, 0xfe);
    uint8_t *mine = (uint8_t *)w->base + skew;
    int64_t disp = w->at[world.next] + GUARD + skew;
    check_note("%lld bytes, skewed by %d", (long long)bytes, skew);
    OK(farside_put_bytes(w->win, source + skew, bytes, world.next, disp));
    OK(farside_win_flush(w->win, world.next));
    OK(farside_get_bytes(w->win, back + 1, bytes, world.next, disp));
    settle(w);
    CHECK_FILLED(back + 1, mark + world.rank, bytes);
    CHECK(back[0] == 0xfe && back[bytes + 1] == 0xfe);
    CHECK_FILLED(mine, 0, GUARD);
    CHECK_FILLED(mine + GUARD, mark + world.previous, bytes);
    CHECK_FILLED(mine + GUARD + bytes, 0, GUARD);
    memset(mine + GUARD, 0, (size_t)bytes);
    meet(w);
    free(source);
    free(back);
}

static void sizes_around_powers_of_two(void)
{
    window_t w = open_locked(4 * MIB + 4 * GUARD);
    for (int64_t power = 1; power <= 4 * MIB; power *= 2)
        for (int step = -1; step <= 1; step++)
            round_trip(&w, power + step, step == 0 ? 0 : 4 + 3 * step);
    close_locked(&w);
}

static void all_to_all(void)
{
    enum { WORDS = 1000 };
    window_t w = open_locked(8 * WORDS * world.size);
    int64_t *mine = series(WORDS, WORDS * world.rank, 1), *all = series(WORDS * world.size, -1, 0);
    for (int rank = 0; rank < world.size; rank++)
        OK(farside_put(w.win, mine, WORDS, WORD, rank, w.at[rank] + 8 * WORDS * world.rank, WORDS,
                       WORD));
    settle(&w);
    CHECK_SERIES(words_of(&w), WORDS * world.size, 0, 1);
    for (int rank = 0; rank < world.size; rank++)
        OK(farside_get(w.win, all + WORDS * rank, WORDS, WORD, rank, w.at[rank] + 8 * WORDS * rank,
                       WORDS, WORD));
    OK(farside_win_flush_local_all(w.win));
    CHECK_SERIES(all, WORDS * world.size, 0, 1);
    close_locked(&w);
    free(mine);
    free(all);
}

static void counters_name_the_route(void)
{
    enum { BYTES = 4096 };
    window_t w = open_locked(2 * BYTES);
    uint8_t *buffer = filled(2 * BYTES, 1);
    for (int rank = 0; rank < world.size; rank++) {
        farside_route_t route;
        check_note("target %d", rank);
        OK(farside_win_route(w.win, rank, w.at[rank], &route));
        CHECK_EQ(route, expected_route(rank));
        farside_traffic_t before = traffic_of(&w, route);
        if (rank == world.next)
            OK(farside_put_bytes(w.win, buffer, BYTES, rank, w.at[rank]));
        else
            OK(farside_get_bytes(w.win, buffer, BYTES, rank, w.at[rank] + BYTES));
        OK(farside_get_bytes(w.win, buffer + BYTES, 8, rank, w.at[rank] + BYTES));
        OK(farside_win_flush(w.win, rank));
        CHECK_EQ(traffic_of(&w, route).operations - before.operations, 2);
        CHECK_EQ(traffic_of(&w, route).bytes - before.bytes, BYTES + 8);
    }
    farside_stats_t stats = stats_of(&w);
    CHECK_EQ(stats.direct.operations + stats.rdma.operations + stats.frames.operations,
             2 * world.size);
    close_locked(&w);
    free(buffer);
}

static void zero_bytes_change_nothing(void)
{
    window_t w = open_locked(64);
    farside_type_t *empty = strided(0, 2, WORD);
    int64_t word = 7, end = w.at[world.next] + 64;
    OK(farside_put_bytes(w.win, NULL, 0, world.next, end));
    OK(farside_get_bytes(w.win, NULL, 0, world.next, end));
    OK(farside_put(w.win, &word, 0, WORD, world.next, w.at[world.next], 5, empty));
    OK(farside_get(w.win, &word, 3, empty, world.next, w.at[world.next], 0, WORD));
    OK(farside_accumulate(w.win, &word, 0, WORD, world.next, end, 0, WORD, FARSIDE_OP_SUM));
    settle(&w);
    CHECK_EQ(word, 7);
    CHECK_FILLED(w.base, 0, 64);
    OK(farside_type_free(empty));
    close_locked(&w);
}

static void many_small_operations(void)
{
    enum { WORDS = 20000 };
    window_t w = open_locked(8 * WORDS);
    int64_t *out = series(WORDS, world.rank, 3), *back = series(WORDS, -1, 0);
    for (int64_t i = 0; i < WORDS; i++)
        put_word(&w, &out[i], world.next, i);
    settle(&w);
    CHECK_SERIES(words_of(&w), WORDS, world.previous, 3);
    for (int64_t i = 0; i < WORDS; i++)
        OK(farside_get_bytes(w.win, &back[i], 8, world.next, w.at[world.next] + 8 * i));
    OK(farside_win_flush_local(w.win, world.next));
    CHECK_SERIES(back, WORDS, world.rank, 3);
    close_locked(&w);
    free(out);
    free(back);
}

/* Larger than any frame or bounce buffer, with types that are freed before the flush. */
static void strided_on_each_side(void)
{
    enum { WORDS = 150000 };
    window_t w = open_locked(8 * 3 * WORDS);
    for (int sides = 1; sides <= 3; sides++) {
        int64_t here = sides & 1 ? 2 : 1, there = sides & 2 ? 3 : 1;
        int64_t *out = series(here * WORDS, 1, 1), *back = series(here * WORDS, -1, 0);
        farside_type_t *origin = strided(WORDS, here, WORD), *target = strided(WORDS, there, WORD);
        OK(farside_put(w.win, out, 1, origin, world.next, w.at[world.next], 1, target));
        OK(farside_win_flush(w.win, world.next));
        OK(farside_get(w.win, back, 1, origin, world.next, w.at[world.next], 1, target));
        OK(farside_type_free(origin));
        OK(farside_type_free(target));
        settle(&w);
        for (int64_t i = 0; i < there * WORDS; i++)
            CHECK_EQ(words_of(&w)[i], i % there ? 0 : 1 + i / there * here);
        for (int64_t i = 0; i < here * WORDS; i++)
            CHECK_EQ(back[i], i % here ? -1 : 1 + i);
        memset(w.base, 0, 8 * 3 * WORDS);
        meet(&w);
        free(out);
        free(back);
    }
    close_locked(&w);
}

static void negative_stride_reverses(void)
{
    enum { WORDS = 5000 };
    window_t w = open_locked(8 * WORDS);
    farside_type_t *backwards = strided(WORDS, -1, WORD);
    int64_t *out = series(WORDS, 1, 1), *back = series(WORDS, 0, 0), at = w.at[world.next];
    OK(farside_put(w.win, out, WORDS, WORD, world.next, at + 8 * (WORDS - 1), 1, backwards));
    settle(&w);
    CHECK_SERIES(words_of(&w), WORDS, WORDS, -1);
    OK(farside_get(w.win, back + WORDS - 1, 1, backwards, world.next, at, WORDS, WORD));
    close_locked(&w);
    CHECK_SERIES(back, WORDS, 1, 1);
    OK(farside_type_free(backwards));
    free(out);
    free(back);
}

static void absolute_addresses(void)
{
    window_t w = open_locked(24);
    int64_t on_stack = 11, *on_heap = series(2, 12, 1);
    farside_type_t *both;
    OK(farside_type_indexed(2, (int64_t[]){1, 2},
                            (int64_t[]){(intptr_t)&on_stack, (intptr_t)on_heap}, WORD, &both));
    OK(farside_put(w.win, NULL, 1, both, world.next, w.at[world.next], 3, WORD));
    settle(&w);
    CHECK_SERIES(words_of(&w), 3, 11, 1);
    on_stack = on_heap[0] = on_heap[1] = 0;
    OK(farside_get(w.win, NULL, 1, both, world.next, w.at[world.next], 3, WORD));
    close_locked(&w);
    CHECK_EQ(on_stack, 11);
    CHECK_SERIES(on_heap, 2, 12, 1);
    OK(farside_type_free(both));
    free(on_heap);
}

/* More large descriptions than a target can keep, each used again after all the others. */
static void many_irregular_target_types(void)
{
    enum { TYPES = 300, BLOCKS = 4000 };
    window_t w = open_locked(8 * 4 * BLOCKS);
    int64_t *offsets = series(BLOCKS, 0, 0), *back = series(BLOCKS, 0, 0);
    farside_type_t *types[TYPES];
    for (int64_t i = 0; i < 4 * BLOCKS; i++)
        words_of(&w)[i] = 8 * i;
    meet(&w);
    for (int use = 0; use < 2 * TYPES; use++) {
        uint32_t state = 1 + use % TYPES;
        for (int64_t i = 0; i < BLOCKS; i++) {
            state = state * 1664525 + 1013904223;
            offsets[i] = 8 * (4 * i + (state >> 30));
        }
        if (use < TYPES)
            OK(farside_type_indexed_block(BLOCKS, 1, offsets, WORD, &types[use]));
        OK(farside_get(w.win, back, BLOCKS, WORD, world.next, w.at[world.next], 1,
                       types[use % TYPES]));
        if (use >= TYPES)
            OK(farside_type_free(types[use - TYPES]));
        OK(farside_win_flush_local(w.win, world.next));
        CHECK_SAME(back, offsets, 8 * BLOCKS);
    }
    close_locked(&w);
    free(offsets);
    free(back);
}

/* A packed put completes by itself; the plain one before it must not be forgotten. */
static void local_flush_frees_every_buffer(void)
{
    enum { WORDS = 256 * 1024 };
    window_t w = open_locked(8 * (WORDS + 4));
    int64_t *large = series(WORDS, 0, 1), small[8] = {WORDS, 0, WORDS + 1, 0, WORDS + 2};
    farside_type_t *sparse = strided(3, 2, WORD);
    OK(farside_put_bytes(w.win, large, 8 * WORDS, world.next, w.at[world.next]));
    OK(farside_put(w.win, small, 1, sparse, world.next, w.at[world.next] + 8 * WORDS, 3, WORD));
    OK(farside_win_flush_local(w.win, world.next));
    memset(large, 0xee, 8 * WORDS);
    memset(small, 0xee, sizeof small);
    settle(&w);
    CHECK_SERIES(words_of(&w), WORDS + 3, 0, 1);
    close_locked(&w);
    OK(farside_type_free(sparse));
    free(large);
}

/* Each operation ends inside the second copy of a type whose runs are long enough for any route. */
static void partial_receives_fill_the_start(void)
{
    enum { RUN = 512, COPY = 3 * RUN, SENT = 2 * RUN + RUN / 2, WORDS = 2 * COPY };
    window_t w =
        open_as((window_spec_t){.bytes = 8 * WORDS, .flags = FARSIDE_WIN_PARTIAL_RECEIVES});
    int64_t *out = series(SENT, 1, 1), *back = series(WORDS, 0, 0), *old = series(WORDS, 0, 0);
    int64_t at = w.at[world.next];
    farside_type_t *gapped;
    OK(farside_type_vector(2, RUN, 8 * 2 * RUN, WORD, &gapped));
    OK(farside_win_lock_all(w.win, 0));
    /* The copies that nothing reaches may lie outside the window. */
    OK(farside_put(w.win, out, SENT, WORD, world.next, at, 9, gapped));
    OK(farside_put(w.win, out, 0, WORD, world.next, at, 9, gapped));
    OK(farside_win_flush(w.win, world.next));
    OK(farside_get(w.win, back, 2, gapped, world.next, at, RUN - 1, WORD));
    OK(farside_win_flush(w.win, world.next));
    OK(farside_get_accumulate(w.win, out, SENT, WORD, old, 2, gapped, world.next, at, 2, gapped,
                              FARSIDE_OP_SUM));
    FAILS(farside_put(w.win, out, SENT, WORD, world.next, at, 1, gapped), FARSIDE_ERR_SIZE,
          "10240");
    FAILS(farside_get(w.win, back, 1, gapped, world.next, at, SENT, WORD), FARSIDE_ERR_SIZE,
          "8192");
    settle(&w);
    for (int64_t i = 0; i < WORDS; i++) {
        int64_t in_copy = i % COPY,
                position = i / COPY * 2 * RUN + in_copy - (in_copy >= RUN) * RUN;
        int64_t sent = in_copy / RUN != 1 && position < SENT ? position + 1 : 0;
        CHECK_EQ(old[i], sent);
        CHECK_EQ(words_of(&w)[i], 2 * sent);
        CHECK_EQ(back[i], i < RUN - 1 ? i + 1 : 0);
    }
    close_locked(&w);
    OK(farside_type_free(gapped));
    free(out);
    free(back);
    free(old);
}

static const case_t cases[] = {
    CASE(all_to_all, 1, EACH_FLAVOR),
    CASE(all_to_all, 3, EACH_FLAVOR),
    CASE(all_to_all, 4, EACH_FLAVOR),
    CASE(counters_name_the_route, 4, EACH_FLAVOR),
    CASE(sizes_around_powers_of_two, 1, BOTH_KINDS),
    CASE(sizes_around_powers_of_two, 2, BOTH_KINDS),
    CASE(zero_bytes_change_nothing, 2, EACH_FLAVOR),
    CASE(many_small_operations, 2, BOTH_KINDS),
    CASE(strided_on_each_side, 2, BOTH_KINDS),
    CASE(negative_stride_reverses, 2, EACH_FLAVOR),
    CASE(partial_receives_fill_the_start, 2, EACH_FLAVOR),
    CASE(absolute_addresses, 2, EACH_FLAVOR),
    CASE(many_irregular_target_types, 2, BOTH_KINDS),
    CASE(local_flush_frees_every_buffer, 2, BOTH_KINDS),
};
SUITE(transfer, cases);
