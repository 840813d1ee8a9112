/* Derived datatypes. The host's own MPI_Pack and MPI_Unpack say where a type's elements lie. */
#include <stdio.h>

#include "harness.h"

static uint64_t seed;

static int between(int low, int high)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return low + (int)(seed >> 33) % (high - low + 1);
}

static MPI_Aint extent_of(MPI_Datatype type)
{
    MPI_Aint lower_bound, extent;
    MPI_Type_get_extent(type, &lower_bound, &extent);
    return extent;
}

enum { MOST_BLOCKS = 4 };

/* Blocks that do not overlap, in a rotated order, some of them empty or at negative offsets. */
typedef struct blocks {
    int count, lengths[MOST_BLOCKS], offsets[MOST_BLOCKS];
    MPI_Aint bytes[MOST_BLOCKS];
} blocks_t;

static blocks_t random_blocks(MPI_Aint extent)
{
    blocks_t b = {.count = between(1, MOST_BLOCKS)};
    int first = between(0, MOST_BLOCKS);
    for (int i = 0; i < b.count; i++) {
        b.lengths[i] = between(i == 0, 3);
        b.offsets[i] = 4 * ((i + first) % b.count - 1) + between(0, 1);
        b.bytes[i] = b.offsets[i] * extent;
    }
    return b;
}

/* Calls the constructor, or on a coin's toss its large-count form, where the host has one. */
#if MPI_VERSION >= 4
typedef struct wide {
    MPI_Count values[MOST_BLOCKS];
} wide_t;
#define WIDE(array) ((wide_t){{(array)[0], (array)[1], (array)[2], (array)[3]}}.values)
#define EITHER(name, plain, large) (between(0, 1) ? name plain : name##_c large)
#else
#define EITHER(name, plain, large) name plain
#endif

static MPI_Datatype random_subarray(MPI_Datatype inner)
{
    int sizes[MOST_BLOCKS] = {0}, subsizes[MOST_BLOCKS] = {0}, starts[MOST_BLOCKS] = {0};
    int n = between(1, 3), order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    for (int i = 0; i < n; i++) {
        sizes[i] = between(1, 4);
        subsizes[i] = between(1, sizes[i]);
        starts[i] = between(0, sizes[i] - subsizes[i]);
    }
    MPI_Datatype type;
    EITHER(MPI_Type_create_subarray, (n, sizes, subsizes, starts, order, inner, &type),
           (n, WIDE(sizes), WIDE(subsizes), WIDE(starts), order, inner, &type));
    return type;
}

/* The host is the oracle here, and Intel MPI misplaces some cyclic distributions. */
static bool host_distributes_rightly(int all, int me, int n, const int *sizes, const int *ways,
                                     const int *blocks, const int *grid, int order)
{
    enum { MOST_CELLS = 11 * 11 * 11 };
    int cells[MOST_CELLS], packed[MOST_CELLS], bytes = 0, taken = 0, count = 1;
    for (int i = 0; i < n; i++)
        count *= sizes[i];
    for (int i = 0; i < count; i++)
        cells[i] = i;
    MPI_Datatype type;
    MPI_Type_create_darray(all, me, n, sizes, ways, blocks, grid, order, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Pack(cells, 1, type, packed, sizeof packed, &bytes, MPI_COMM_SELF);
    MPI_Type_free(&type);
    for (int cell = 0; cell < count; cell++) {
        int index[MOST_BLOCKS], owner = 0;
        for (int i = 0, rest = cell; i < n; i++) {
            int d = order == MPI_ORDER_C ? n - 1 - i : i;
            index[d] = rest % sizes[d];
            rest /= sizes[d];
        }
        for (int d = 0; d < n; d++) {
            int usual = ways[d] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[d] + grid[d] - 1) / grid[d];
            int block = blocks[d] == MPI_DISTRIBUTE_DFLT_DARG ? usual : blocks[d];
            owner = owner * grid[d] + index[d] / block % grid[d];
        }
        if (owner == me && (taken * (int)sizeof(int) >= bytes || packed[taken++] != cell))
            return false;
    }
    return true;
}

static MPI_Datatype random_darray(MPI_Datatype inner)
{
    const int kinds[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    int sizes[MOST_BLOCKS] = {0}, ways[MOST_BLOCKS], blocks[MOST_BLOCKS], grid[MOST_BLOCKS];
    int n = between(1, 3), order = between(0, 1) ? MPI_ORDER_C : MPI_ORDER_FORTRAN, all = 1;
    for (int i = 0; i < n; i++) {
        sizes[i] = between(1, 11);
        ways[i] = kinds[between(0, 2)];
        grid[i] = ways[i] == MPI_DISTRIBUTE_NONE ? 1 : between(1, 3);
        blocks[i] = MPI_DISTRIBUTE_DFLT_DARG;
        if (ways[i] == MPI_DISTRIBUTE_CYCLIC && between(0, 2))
            blocks[i] = between(1, 3);
        if (ways[i] == MPI_DISTRIBUTE_BLOCK && between(0, 1))
            blocks[i] = sizes[i] / grid[i] + 1;
        all *= grid[i];
    }
    int me = between(0, all - 1);
    if (!host_distributes_rightly(all, me, n, sizes, ways, blocks, grid, order)) {
        puts("skipped a distributed array that the MPI library itself gets wrong");
        return random_subarray(inner);
    }
    MPI_Datatype type;
    EITHER(MPI_Type_create_darray, (all, me, n, sizes, ways, blocks, grid, order, inner, &type),
           (all, me, n, WIDE(sizes), ways, blocks, grid, order, inner, &type));
    return type;
}

static MPI_Datatype random_struct(MPI_Datatype inner)
{
    blocks_t b = random_blocks(extent_of(inner));
    MPI_Datatype type, types[MOST_BLOCKS] = {inner, inner, inner, inner};
    if (b.count > 1) {
        types[1] = MPI_INT;
        b.bytes[1] = 100 * extent_of(inner);
    }
    EITHER(MPI_Type_create_struct, (b.count, b.lengths, b.bytes, types, &type),
           (b.count, WIDE(b.lengths), WIDE(b.bytes), types, &type));
    return type;
}

static MPI_Datatype random_layer(MPI_Datatype inner)
{
    MPI_Aint extent = extent_of(inner);
    blocks_t b = random_blocks(extent);
    int n = b.count, length = b.lengths[0], stride = between(0, 3) ? between(3, 5) : -3;
    MPI_Datatype t;
    switch (between(0, 10)) {
    case 0:
        EITHER(MPI_Type_contiguous, (n, inner, &t), (n, inner, &t));
        return t;
    case 1:
        EITHER(MPI_Type_vector, (n, length, stride, inner, &t), (n, length, stride, inner, &t));
        return t;
    case 2:
        EITHER(MPI_Type_create_hvector, (n, length, stride * extent, inner, &t),
               (n, length, stride * extent, inner, &t));
        return t;
    case 3:
        EITHER(MPI_Type_indexed, (n, b.lengths, b.offsets, inner, &t),
               (n, WIDE(b.lengths), WIDE(b.offsets), inner, &t));
        return t;
    case 4:
        EITHER(MPI_Type_create_hindexed, (n, b.lengths, b.bytes, inner, &t),
               (n, WIDE(b.lengths), WIDE(b.bytes), inner, &t));
        return t;
    case 5:
        EITHER(MPI_Type_create_indexed_block, (n, length, b.offsets, inner, &t),
               (n, length, WIDE(b.offsets), inner, &t));
        return t;
    case 6:
        EITHER(MPI_Type_create_hindexed_block, (n, length, b.bytes, inner, &t),
               (n, length, WIDE(b.bytes), inner, &t));
        return t;
    case 7:
        return random_subarray(inner);
    case 8:
        return random_darray(inner);
    case 9:
        return random_struct(inner);
    default:
        MPI_Type_dup(inner, &t);
        return t;
    }
}

/* Gives a type bounds that enclose its data, so that its copies never overlap. */
static MPI_Datatype enclosed(MPI_Datatype inner)
{
    MPI_Aint lower, extent, padding = 4 * (MPI_Aint)between(1, 2);
    MPI_Datatype type;
    MPI_Type_get_true_extent(inner, &lower, &extent);
    EITHER(MPI_Type_create_resized, (inner, lower, extent + padding, &type),
           (inner, lower, extent + padding, &type));
    MPI_Type_free(&inner);
    return type;
}

static bool encloses(MPI_Datatype type)
{
    MPI_Aint lower, extent, true_lower, true_extent;
    MPI_Type_get_extent(type, &lower, &extent);
    MPI_Type_get_true_extent(type, &true_lower, &true_extent);
    return lower <= true_lower && true_lower + true_extent <= lower + extent;
}

/* Made of MPI_INT, not empty, and committed. */
static MPI_Datatype random_type(int depth)
{
    for (;;) {
        MPI_Datatype inner = depth > 1 ? random_type(depth - 1) : MPI_INT;
        MPI_Datatype type = random_layer(inner);
        int size;
        if (depth > 1)
            MPI_Type_free(&inner);
        MPI_Type_size(type, &size);
        if (size > 0 && (!encloses(type) || between(0, 3) == 0))
            type = enclosed(type);
        if (size > 0 && extent_of(type) < 1 << 15)
            return committed(type);
        MPI_Type_free(&type);
    }
}

enum { SPAN = 1 << 17, CELLS = SPAN / sizeof(int) };

/* Accumulates into the type at the target, then fetches through it on both sides. */
static void check_type(const window_t *w, MPI_Datatype type, int count)
{
    static int values[CELLS], model[CELLS], fetched[CELLS];
    MPI_Aint lower, extent;
    int size, position = 0;
    MPI_Type_get_extent(type, &lower, &extent);
    MPI_Type_size(type, &size);
    size_t span = (size_t)(count * extent);
    int elements = count * size / (int)sizeof(int);
    for (int i = 0; i < elements; i++)
        values[i] = i + 1;
    memset(model, 0, span);
    memset(fetched, 0, span);
    MPI_Unpack(values, sizeof values, &position, (char *)model - lower, count, type, MPI_COMM_SELF);

    /* A displacement cannot be negative, so the window has room on both sides of the type. */
    MPI_Aint origin = w->start[next] + 64 * SPAN;
    MPI_Accumulate(values, elements, MPI_INT, next, origin, count, type, MPI_SUM, w->win);
    MPI_Win_flush(next, w->win);
    MPI_Get(fetched, (int)span, MPI_BYTE, next, origin + lower, (int)span, MPI_BYTE, w->win);
    MPI_Win_flush(next, w->win);
    CHECK(memcmp(fetched, model, span) == 0);
    memset(fetched, 0, span);
    memset(values, 0, span);
    MPI_Get_accumulate(values, elements, MPI_INT, (char *)fetched - lower, count, type, next,
                       origin, count, type, MPI_REPLACE, w->win);
    MPI_Win_flush(next, w->win);
    CHECK(memcmp(fetched, model, span) == 0);
}

static void random_nested_types(void)
{
    window_t w = window_open_locked(128 * SPAN);
    seed = 1000 * window_flavor() + rank;
    for (int round = 0; round < 200; round++) {
        MPI_Datatype type = random_type(between(1, 3));
        check_type(&w, type, between(1, 3));
        MPI_Type_free(&type);
    }
    window_close_locked(&w);
}

/* A freed handle is the next type's. Long runs of one type get it kept under its handle. */
static void reused_handles_are_not_stale(void)
{
    window_t w = window_open_locked(64 * sizeof(int));
    for (int i = 0; i < 64; i++)
        ((int *)w.base)[i] = i;
    settle(&w);
    for (int round = 0; round < 300; round++) {
        int stride = 2 + round % 7, uses = round % 50 ? 1 : 100, got[2];
        MPI_Datatype inner = strided(2, stride, MPI_INT), type = inner;
        if (round % 3 == 0)
            MPI_Type_dup(inner, &type);
        for (int i = 0; i < uses; i++)
            MPI_Get(got, 2, MPI_INT, next, w.start[next], 1, type, w.win);
        if (round % 3 == 0)
            MPI_Type_free(&type);
        MPI_Type_free(&inner);
        MPI_Win_flush(next, w.win);
        CHECK_EQUAL(got[1], stride);
    }
    window_close_locked(&w);
}

/* More than any table holds, all alive at once, and used again after half are freed. */
static void thousands_of_live_types(void)
{
    enum { TYPES = 6000 };
    static MPI_Datatype types[TYPES];
    static int got[TYPES][2];
    window_t w = window_open_locked((TYPES + 1) * sizeof(int));
    for (int i = 0; i <= TYPES; i++)
        ((int *)w.base)[i] = i;
    settle(&w);
    for (int i = 0; i < TYPES; i++) {
        MPI_Datatype inner = strided(2, i + 1, MPI_INT);
        MPI_Type_contiguous(1, inner, &types[i]);
        MPI_Type_commit(&types[i]);
        MPI_Type_free(&inner);
    }
    for (int step = 1; step <= 2; step++) {
        memset(got, 0, sizeof got);
        for (int i = 0; i < TYPES; i += step)
            MPI_Get(got[i], 2, MPI_INT, next, w.start[next], 1, types[i], w.win);
        MPI_Win_flush(next, w.win);
        for (int i = 0; i < TYPES; i += step)
            CHECK_EQUAL(got[i][1], i + 1);
        for (int i = step % 2; i < TYPES; i += 2)
            MPI_Type_free(&types[i]);
    }
    window_close_locked(&w);
}

static void struct_of_absolute_addresses(void)
{
    typedef struct {
        double real;
        char letter;
    } record_t;
    window_t w = window_open_locked(3 * sizeof(record_t));
    static record_t source[3] = {{1.5, 'a'}, {2.5, 'b'}, {3.5, 'c'}};
    MPI_Datatype fields[] = {MPI_DOUBLE, MPI_CHAR}, relative, absolute;
    MPI_Aint offsets[] = {0, sizeof(double)}, addresses[2];
    MPI_Get_address(&source[0].real, &addresses[0]);
    MPI_Get_address(&source[0].letter, &addresses[1]);
    MPI_Type_create_struct(2, (int[]){1, 1}, offsets, fields, &relative);
    MPI_Type_create_struct(2, (int[]){1, 1}, addresses, fields, &absolute);
    MPI_Type_commit(&relative);
    MPI_Type_commit(&absolute);
    MPI_Put(MPI_BOTTOM, 3, absolute, next, w.start[next], 3, relative, w.win);
    settle(&w);
    const record_t *got = w.base;
    for (int i = 0; i < 3; i++)
        CHECK(got[i].real == source[i].real && got[i].letter == source[i].letter);
    MPI_Type_free(&relative);
    MPI_Type_free(&absolute);
    window_close_locked(&w);
}

static void backwards_from_the_windows_end(void)
{
    window_t w = window_open_locked(3 * sizeof(short));
    MPI_Datatype backwards = strided(3, -1, MPI_SHORT);
    MPI_Put((short[]){1, 2, 3}, 3, MPI_SHORT, next, w.start[next] + 4, 1, backwards, w.win);
    settle(&w);
    CHECK(memcmp(w.base, (short[]){3, 2, 1}, 3 * sizeof(short)) == 0);
    MPI_Type_free(&backwards);
    window_close_locked(&w);
}

static void description_larger_than_any_message(void)
{
    enum { BLOCKS = 100000 };
    window_t w = window_open_locked(4 * BLOCKS * sizeof(int));
    int *offsets = allocate(BLOCKS, sizeof(int)), *values = allocate(BLOCKS, sizeof(int));
    seed = 7;
    for (int i = 0; i < BLOCKS; i++) {
        offsets[i] = 4 * i + between(0, 3);
        values[i] = i + 1;
    }
    MPI_Datatype type;
    MPI_Type_create_indexed_block(BLOCKS, 1, offsets, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Accumulate(values, BLOCKS, MPI_INT, next, w.start[next], 1, type, MPI_MAX, w.win);
    MPI_Type_free(&type);
    settle(&w);
    for (int i = 0; i < 4 * BLOCKS; i++)
        CHECK_EQUAL(((int *)w.base)[i], offsets[i / 4] == i ? i / 4 + 1 : 0);
    free(offsets);
    free(values);
    window_close_locked(&w);
}

/* As in a send and a receive, the receiving side may have room for more than is sent. */
static void receiver_with_room_to_spare(void)
{
    window_t w = window_open_locked(4 * sizeof(int));
    int sent[2] = {1, 2}, got[4] = {9, 9, 9, 9};
    MPI_Put(sent, 2, MPI_INT, next, w.start[next], 4, MPI_INT, w.win);
    MPI_Win_flush(next, w.win);
    MPI_Get(got, 4, MPI_INT, next, w.start[next], 3, MPI_INT, w.win);
    MPI_Win_flush(next, w.win);
    CHECK(memcmp(got, (int[]){1, 2, 0, 9}, sizeof got) == 0);
    window_close_locked(&w);
}

static void receiving_type_filled_in_part(void)
{
    window_t w = window_open_locked(5 * sizeof(int));
    MPI_Datatype three = strided(3, 2, MPI_INT);
    int sent[2] = {1, 2}, got[5] = {9, 9, 9, 9, 9};
    MPI_Put(sent, 2, MPI_INT, next, w.start[next], 1, three, w.win);
    MPI_Win_flush(next, w.win);
    MPI_Accumulate(sent, 1, MPI_INT, next, w.start[next], 1, three, MPI_SUM, w.win);
    settle(&w);
    CHECK(memcmp(w.base, (int[]){2, 0, 2, 0, 0}, sizeof got) == 0);
    MPI_Get(got, 1, three, next, w.start[next], 2, MPI_INT, w.win);
    MPI_Win_flush(next, w.win);
    CHECK(memcmp(got, (int[]){2, 9, 0, 9, 9}, sizeof got) == 0);
    MPI_Type_free(&three);
    window_close_locked(&w);
}

#if MPI_VERSION >= 4
static void large_count_calls(void)
{
    MPI_Win win;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    long *cell, one = 1, got[4] = {0};
    MPI_Win_allocate_c(2 * sizeof one, sizeof one, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win);
    MPI_Put_c(&one, 1, MPI_LONG, next, 0, 1, MPI_LONG, win);
    MPI_Rput_c(&one, 1, MPI_LONG, next, 1, 1, MPI_LONG, win, &requests[0]);
    MPI_Win_flush(next, win);
    MPI_Accumulate_c(&one, 1, MPI_LONG, next, 0, 1, MPI_LONG, MPI_SUM, win);
    MPI_Raccumulate_c(&one, 1, MPI_LONG, next, 0, 1, MPI_LONG, MPI_SUM, win, &requests[1]);
    MPI_Get_accumulate_c(&one, 1, MPI_LONG, &got[0], 1, MPI_LONG, next, 0, 1, MPI_LONG, MPI_SUM,
                         win);
    MPI_Rget_accumulate_c(&one, 1, MPI_LONG, &got[1], 1, MPI_LONG, next, 0, 1, MPI_LONG, MPI_SUM,
                          win, &requests[2]);
    MPI_Win_flush(next, win);
    MPI_Get_c(&got[2], 1, MPI_LONG, next, 0, 1, MPI_LONG, win);
    MPI_Rget_c(&got[3], 1, MPI_LONG, next, 1, 1, MPI_LONG, win, &requests[3]);
    MPI_Waitall(4, requests, statuses);
    MPI_Win_unlock(next, win);
    CHECK(memcmp(got, (long[]){3, 4, 5, 1}, sizeof got) == 0);

    /* Narrowed to 32 bits, this count would be one, and fit. */
    MPI_Count huge = ((MPI_Count)1 << 32) + 1;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
    CHECK_CLASS(MPI_Get_c(got, huge, MPI_LONG, next, 0, huge, MPI_LONG, win), MPI_ERR_RMA_RANGE);
    MPI_Win_unlock(next, win);
    MPI_Win_free(&win);
}
#endif

const test_case_t datatype_cases[] = {
    CASE(random_nested_types, 0),
    CASE(reused_handles_are_not_stale, ONE_FLAVOR),
    CASE(thousands_of_live_types, ONE_FLAVOR),
    CASE(struct_of_absolute_addresses, 0),
    CASE(backwards_from_the_windows_end, 0),
    CASE(description_larger_than_any_message, 0),
    CASE(receiver_with_room_to_spare, ONE_FLAVOR),
    CASE(receiving_type_filled_in_part, 0),
#if MPI_VERSION >= 4
    CASE(large_count_calls, ONE_FLAVOR),
#endif
    {0},
};
