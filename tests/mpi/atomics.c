/* Accumulates and atomics: exclusion, order, and the meaning of each predefined type and operation.
 */
#include <complex.h>
#include <pthread.h>

#include "harness.h"

static void bulk_and_single_atomics_exclude_each_other(void)
{
    enum { ROUNDS = 200, CELLS = 600 };
    window_t w = window_open_locked(CELLS * sizeof(long));
    long ones[CELLS], fetched[CELLS];
    int *tickets = allocate((size_t)ROUNDS * ranks, sizeof *tickets);
    for (int i = 0; i < CELLS; i++)
        ones[i] = 1;
    for (int round = 0; round < ROUNDS; round++) {
        if ((round + rank) % 2)
            MPI_Fetch_and_op(ones, fetched, MPI_LONG, 0, w.start[0], MPI_SUM, w.win);
        else
            MPI_Get_accumulate(ones, CELLS, MPI_LONG, fetched, CELLS, MPI_LONG, 0, w.start[0],
                               CELLS, MPI_LONG, MPI_SUM, w.win);
        MPI_Win_flush_local(0, w.win);
        tickets[(unsigned long)fetched[0] % (ROUNDS * ranks)]++;
    }
    settle(&w);
    MPI_Allreduce(MPI_IN_PLACE, tickets, ROUNDS * ranks, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < ROUNDS * ranks; i++)
        CHECK_EQUAL(tickets[i], 1);
    if (rank == 0)
        CHECK_EQUAL(((long *)w.base)[CELLS - 1], ROUNDS / 2 * ranks);
    free(tickets);
    window_close_locked(&w);
}

static void small_accumulate_does_not_overtake_large(void)
{
    enum { CELLS = 200000 };
    window_t w = window_open_locked(CELLS * sizeof(int));
    int *large = allocate(CELLS, sizeof *large), factor = 10, seen = 0;
    MPI_Aint last = w.start[next] + (CELLS - 1) * (MPI_Aint)sizeof(int);
    for (int round = 1; round <= 4; round++) {
        large[CELLS - 1] = round;
        MPI_Accumulate(large, CELLS, MPI_INT, next, w.start[next], CELLS, MPI_INT, MPI_REPLACE,
                       w.win);
        MPI_Accumulate(&factor, 1, MPI_INT, next, last, 1, MPI_INT, MPI_PROD, w.win);
        MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, &seen, 1, MPI_INT, next, last, 1, MPI_INT,
                           MPI_NO_OP, w.win);
        MPI_Win_flush(next, w.win);
        CHECK_EQUAL(seen, 10 * round);
    }
    free(large);
    window_close_locked(&w);
}

static void narrow_atomics_spare_their_neighbours(void)
{
    window_t w = window_open_locked(ranks + 8);
    signed char step = -1, old;
    short zero = 0, mark = 0x0303, was = 1;
    for (int i = 0; i < 50; i++) {
        MPI_Fetch_and_op(&step, &old, MPI_SIGNED_CHAR, 0, w.start[0] + 5 + rank, MPI_SUM, w.win);
        MPI_Win_flush(0, w.win);
        CHECK_EQUAL(old, -i);
    }
    MPI_Compare_and_swap(&mark, &zero, &was, MPI_SHORT, 0, w.start[0] + 2, w.win);
    settle(&w);
    int winners = was == 0;
    MPI_Allreduce(MPI_IN_PLACE, &winners, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQUAL(winners, 1);
    for (int i = 0; rank == 0 && i < ranks + 8; i++)
        CHECK_EQUAL(((signed char *)w.base)[i], i == 2 || i == 3          ? 3
                                                : i >= 5 && i < 5 + ranks ? -50
                                                                          : 0);
    window_close_locked(&w);
}

/* Replaces the next rank's element with `first`, combines `second` into it, and reads it back. */
static void combine(const window_t *w, MPI_Datatype type, MPI_Op op, const void *first,
                    const void *second, void *result)
{
    MPI_Accumulate(first, 1, type, next, w->start[next], 1, type, MPI_REPLACE, w->win);
    MPI_Accumulate(second, 1, type, next, w->start[next], 1, type, op, w->win);
    MPI_Fetch_and_op(NULL, result, type, next, w->start[next], MPI_NO_OP, w->win);
    MPI_Win_flush(next, w->win);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): c_type is a type */
#define CHECK_OP(c_type, type, op, first, second, expected) \
    do { \
        c_type a = (c_type)(first), b = (c_type)(second), got = 0; \
        combine(&w, type, op, &a, &b, &got); \
        check_equal(__FILE__, __LINE__, #type " " #op, got == (c_type)(expected), true); \
    } while (0)

/* The minimum of -1 and 1 tells signed from unsigned, and the top bit tells the width. */
#define CHECK_INTEGER(c_type, type) \
    do { \
        unsigned long long top = 1ULL << (8 * sizeof(c_type) - 1); \
        CHECK_OP(c_type, type, MPI_MIN, -1, 1, (c_type)-1 < 1 ? -1 : 1); \
        CHECK_OP(c_type, type, MPI_SUM, top / 2 - 1, 1, top / 2); \
    } while (0)

#define CHECK_PAIR(value_type, index_type, type) \
    do { \
        struct { \
            value_type value; \
            index_type index; \
        } low = {2, 9}, high = {5, 7}, tie = {5, 3}, got = {0, 0}; \
        combine(&w, type, MPI_MINLOC, &high, &low, &got); \
        check_equal(__FILE__, __LINE__, #type, got.value == 2 && got.index == 9, true); \
        combine(&w, type, MPI_MAXLOC, &high, &tie, &got); \
        check_equal(__FILE__, __LINE__, #type, got.value == 5 && got.index == 3, true); \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

static void every_operation(void)
{
    window_t w = window_open_locked(8);
    CHECK_OP(int, MPI_INT, MPI_SUM, 12, 10, 22);
    CHECK_OP(int, MPI_INT, MPI_PROD, 12, 10, 120);
    CHECK_OP(int, MPI_INT, MPI_MIN, 12, 10, 10);
    CHECK_OP(int, MPI_INT, MPI_MAX, 10, 12, 12);
    CHECK_OP(int, MPI_INT, MPI_LAND, 12, 0, 0);
    CHECK_OP(int, MPI_INT, MPI_LAND, 12, 1, 1);
    CHECK_OP(int, MPI_INT, MPI_LOR, 12, 10, 1);
    CHECK_OP(int, MPI_INT, MPI_LXOR, 12, 10, 0);
    CHECK_OP(int, MPI_INT, MPI_LXOR, 0, 10, 1);
    CHECK_OP(int, MPI_INT, MPI_BAND, 12, 10, 8);
    CHECK_OP(int, MPI_INT, MPI_BOR, 12, 10, 14);
    CHECK_OP(int, MPI_INT, MPI_BXOR, 12, 10, 6);
    window_close_locked(&w);
}

static void every_integer_type(void)
{
    window_t w = window_open_locked(8);
    CHECK_INTEGER(signed char, MPI_SIGNED_CHAR);
    CHECK_INTEGER(unsigned char, MPI_UNSIGNED_CHAR);
    CHECK_INTEGER(short, MPI_SHORT);
    CHECK_INTEGER(unsigned short, MPI_UNSIGNED_SHORT);
    CHECK_INTEGER(int, MPI_INT);
    CHECK_INTEGER(unsigned, MPI_UNSIGNED);
    CHECK_INTEGER(long, MPI_LONG);
    CHECK_INTEGER(unsigned long, MPI_UNSIGNED_LONG);
    CHECK_INTEGER(long long, MPI_LONG_LONG);
    CHECK_INTEGER(unsigned long long, MPI_UNSIGNED_LONG_LONG);
    CHECK_INTEGER(int8_t, MPI_INT8_T);
    CHECK_INTEGER(int16_t, MPI_INT16_T);
    CHECK_INTEGER(int32_t, MPI_INT32_T);
    CHECK_INTEGER(int64_t, MPI_INT64_T);
    CHECK_INTEGER(uint8_t, MPI_UINT8_T);
    CHECK_INTEGER(uint16_t, MPI_UINT16_T);
    CHECK_INTEGER(uint32_t, MPI_UINT32_T);
    CHECK_INTEGER(uint64_t, MPI_UINT64_T);
    CHECK_INTEGER(MPI_Aint, MPI_AINT);
    CHECK_INTEGER(MPI_Offset, MPI_OFFSET);
    CHECK_INTEGER(MPI_Count, MPI_COUNT);
    CHECK_INTEGER(MPI_Fint, MPI_INTEGER);
    CHECK_INTEGER(int16_t, MPI_INTEGER2);
    CHECK_INTEGER(int64_t, MPI_INTEGER8);
    CHECK_OP(bool, MPI_C_BOOL, MPI_LXOR, true, true, false);
    CHECK_OP(MPI_Fint, MPI_LOGICAL, MPI_LOR, 0, 1, 1);
    CHECK_OP(unsigned char, MPI_BYTE, MPI_BXOR, 12, 10, 6);
    window_close_locked(&w);
}

static void every_real_and_pair_type(void)
{
    window_t w = window_open_locked(32);
    CHECK_OP(float, MPI_FLOAT, MPI_SUM, 1.5, 2.25, 3.75);
    CHECK_OP(float, MPI_REAL, MPI_SUM, 1.5, 2.25, 3.75);
    CHECK_OP(double, MPI_DOUBLE, MPI_SUM, 1.5, 2.25, 3.75);
    CHECK_OP(double, MPI_DOUBLE_PRECISION, MPI_SUM, 1.5, 2.25, 3.75);
    CHECK_OP(double, MPI_REAL8, MPI_SUM, 1.5, 2.25, 3.75);
    CHECK_OP(long double, MPI_LONG_DOUBLE, MPI_SUM, 1.5, 2.25, 3.75);
    CHECK_OP(float complex, MPI_C_FLOAT_COMPLEX, MPI_PROD, 1 + 2 * I, 3 * I, 3 * I - 6);
    CHECK_OP(float complex, MPI_COMPLEX, MPI_PROD, 1 + 2 * I, 3 * I, 3 * I - 6);
    CHECK_OP(double complex, MPI_C_DOUBLE_COMPLEX, MPI_PROD, 1 + 2 * I, 3 * I, 3 * I - 6);
    CHECK_OP(double complex, MPI_DOUBLE_COMPLEX, MPI_PROD, 1 + 2 * I, 3 * I, 3 * I - 6);
    CHECK_OP(long double complex, MPI_C_LONG_DOUBLE_COMPLEX, MPI_PROD, 1 + 2 * I, 3 * I, 3 * I - 6);
    CHECK_PAIR(short, int, MPI_SHORT_INT);
    CHECK_PAIR(int, int, MPI_2INT);
    CHECK_PAIR(long, int, MPI_LONG_INT);
    CHECK_PAIR(float, int, MPI_FLOAT_INT);
    CHECK_PAIR(double, int, MPI_DOUBLE_INT);
    CHECK_PAIR(long double, int, MPI_LONG_DOUBLE_INT);
    CHECK_PAIR(MPI_Fint, MPI_Fint, MPI_2INTEGER);
    CHECK_PAIR(float, float, MPI_2REAL);
    CHECK_PAIR(double, double, MPI_2DOUBLE_PRECISION);
    window_close_locked(&w);
}

static void fortran_types_by_precision(void)
{
    window_t w = window_open_locked(16);
    MPI_Datatype real, integer, complex_pair;
    MPI_Type_create_f90_real(12, MPI_UNDEFINED, &real);
    MPI_Type_create_f90_integer(4, &integer);
    MPI_Type_create_f90_complex(5, MPI_UNDEFINED, &complex_pair);
    for (int round = 0; round < 2; round++) {
        CHECK_OP(double, real, MPI_SUM, 1.5, 2.25, 3.75);
        CHECK_OP(int16_t, integer, MPI_MIN, -1, 1, -1);
        CHECK_OP(float complex, complex_pair, MPI_PROD, 1 + 2 * I, 3 * I, 3 * I - 6);
    }
    window_close_locked(&w);
}

static void padded_pairs_keep_their_holes(void)
{
    enum { PAIRS = 100, FILL = 0x11 };
    typedef struct {
        double value;
        int index;
        unsigned char hole[4];
    } pair_t;
    window_t w = window_open_locked(3 * PAIRS * sizeof(pair_t));
    pair_t mine[PAIRS], *cells = w.base;
    MPI_Datatype every_third = strided(PAIRS, 3, MPI_DOUBLE_INT);
    for (int i = 0; i < 3 * PAIRS; i++)
        memset(cells[i].hole, FILL, sizeof cells[i].hole);
    for (int i = 0; i < PAIRS; i++)
        mine[i] = (pair_t){i % (ranks + 1) == rank ? 2 : 1, 10 + rank, {0}};
    settle(&w);
    MPI_Accumulate(mine, PAIRS, MPI_DOUBLE_INT, 0, w.start[0], 1, every_third, MPI_MAXLOC, w.win);
    settle(&w);
    for (int i = 0; rank == 0 && i < 3 * PAIRS; i++) {
        CHECK_EQUAL(cells[i].index, i % 3 ? 0 : 10 + i / 3 % (ranks + 1) % ranks);
        CHECK_EQUAL(cells[i].hole[0], FILL);
    }
    MPI_Type_free(&every_third);
    window_close_locked(&w);
}

enum { THREAD_ROUNDS = 100, THREAD_COUNT = 3 };

typedef struct shared_work {
    const window_t *window;
    MPI_Datatype kept; /* every other of four cells */
} shared_work_t;

static void *add_from_thread(void *arg)
{
    const shared_work_t *work = arg;
    MPI_Win win = work->window->win;
    MPI_Aint start = work->window->start[next];
    long ones[2] = {1, 1}, old;
    for (int round = 0; round < THREAD_ROUNDS; round++) {
        MPI_Datatype fresh = strided(2, 2, MPI_LONG);
        MPI_Request request;
        MPI_Raccumulate(ones, 2, MPI_LONG, next, start, 1, round % 2 ? fresh : work->kept, MPI_SUM,
                        win, &request);
        MPI_Type_free(&fresh);
        MPI_Fetch_and_op(ones, &old, MPI_LONG, next, start, MPI_SUM, win);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Win_flush(next, win);
    }
    return NULL;
}

static void threads_share_a_window_and_datatypes(void)
{
    window_t w = window_open_locked(4 * sizeof(long));
    MPI_Datatype inner = strided(2, 2, MPI_LONG), nested;
    MPI_Type_contiguous(1, inner, &nested);
    shared_work_t work = {&w, committed(nested)};
    pthread_t threads[THREAD_COUNT];
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK_EQUAL(pthread_create(&threads[i], NULL, add_from_thread, &work), 0);
    for (int i = 0; i < THREAD_COUNT; i++)
        pthread_join(threads[i], NULL);
    settle(&w);
    CHECK_EQUAL(((long *)w.base)[0], 2 * THREAD_COUNT * THREAD_ROUNDS);
    CHECK_EQUAL(((long *)w.base)[2], THREAD_COUNT * THREAD_ROUNDS);
    MPI_Type_free(&work.kept);
    MPI_Type_free(&inner);
    window_close_locked(&w);
}

const test_case_t atomic_cases[] = {
    CASE(bulk_and_single_atomics_exclude_each_other, 0),
    CASE(small_accumulate_does_not_overtake_large, 0),
    CASE(narrow_atomics_spare_their_neighbours, 0),
    CASE(every_operation, ONE_FLAVOR),
    CASE(every_integer_type, ONE_FLAVOR),
    CASE(every_real_and_pair_type, ONE_FLAVOR),
    CASE(fortran_types_by_precision, ONE_FLAVOR),
    CASE(padded_pairs_keep_their_holes, 0),
    CASE(threads_share_a_window_and_datatypes, THREADS),
    {0},
};
