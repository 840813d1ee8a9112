/* What MPI leaves open or forbids, but programs rely on because their hosts accept it. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

/* Adds `addend` to `start` at the next rank, and checks the sum that the previous one left here. */
static void check_sum(MPI_Datatype type, size_t bytes, const void *start, const void *addend,
                      const void *sum)
{
    window_t w = window_open_locked(bytes);
    memcpy(w.base, start, bytes);
    settle(&w);
    MPI_Accumulate(addend, 0, type, next, w.start[next], 0, type, MPI_SUM, w.win);
    MPI_Accumulate(addend, 1, type, next, w.start[next], 1, type, MPI_SUM, w.win);
    settle(&w);
    CHECK(memcmp(w.base, sum, bytes) == 0);
    window_close_locked(&w);
}

static void sums_of_unusual_types(void)
{
    check_sum(MPI_BYTE, 1, &(uint8_t){200}, &(uint8_t){100}, &(uint8_t){44});
#ifdef MPIX_C_FLOAT16
    /* 1.5 + 2.25 = 3.75 */
    if (MPIX_C_FLOAT16 != MPI_DATATYPE_NULL)
        check_sum(MPIX_C_FLOAT16, 2, &(uint16_t){0x3e00}, &(uint16_t){0x4080}, &(uint16_t){0x4380});
#endif
#ifdef MPI_INTEGER16
    if (MPI_INTEGER16 != MPI_DATATYPE_NULL)
        check_sum(MPI_INTEGER16, 16, (uint64_t[]){UINT64_MAX, 1}, (uint64_t[]){1, 2},
                  (uint64_t[]){0, 4});
#endif
}

/* MPICH's own tests want it refused. */
static void compare_and_swap_on_reals(void)
{
    window_t w = window_open_locked(sizeof(double));
    double expected = 1.5, wanted = -7, found = 0, *cell = w.base;
    *cell = expected;
    settle(&w);
    MPI_Win_set_errhandler(w.win, MPI_ERRORS_RETURN);
    int code =
        MPI_Compare_and_swap(&wanted, &expected, &found, MPI_DOUBLE, next, w.start[next], w.win);
    settle(&w);
#ifdef OPEN_MPI
    CHECK(code == MPI_SUCCESS && found == expected && *cell == wanted);
#else
    CHECK(error_class(code) == MPI_ERR_TYPE && *cell == expected);
#endif
    window_close_locked(&w);
}

static void result_in_the_origins_place(void)
{
    window_t w = window_open_locked(sizeof(long));
    long word = 1, *cell = w.base;
    *cell = 10;
    settle(&w);
    MPI_Fetch_and_op(&word, &word, MPI_LONG, next, w.start[next], MPI_SUM, w.win);
    settle(&w);
    CHECK(word == 10 && *cell == 11);
    window_close_locked(&w);
}

static void empty_part_without_unit(void)
{
    MPI_Win win;
    int *unit, found;
    void *base;
    MPI_Win_allocate(rank * 8L, rank * 4, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, &unit, &found);
    CHECK(found && *unit == rank * 4);
    MPI_Win_free(&win);
}

static int free_cached_window(MPI_Comm comm, int keyval, void *win, void *state)
{
    (void)comm, (void)keyval, (void)state;
    return MPI_Win_free(win);
}

static void window_cached_on_its_communicator(void)
{
    MPI_Comm comm;
    MPI_Win cached, surviving;
    MPI_Group group;
    int keyval, cell = -1, size;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &cached);
    MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, comm, &surviving);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_cached_window, &keyval, NULL);
    MPI_Comm_set_attr(comm, keyval, &cached);
    MPI_Comm_free(&comm);
    CHECK(cached == MPI_WIN_NULL);
    MPI_Comm_free_keyval(&keyval);

    MPI_Win_get_group(surviving, &group);
    MPI_Group_size(group, &size);
    MPI_Win_post(group, 0, surviving);
    MPI_Win_start(group, 0, surviving);
    MPI_Put(&rank, 1, MPI_INT, next, 0, 1, MPI_INT, surviving);
    MPI_Win_complete(surviving);
    MPI_Win_wait(surviving);
    CHECK(size == ranks && cell == previous);
    MPI_Group_free(&group);
    MPI_Win_free(&surviving);
}

static void shared_window_is_aligned_for_its_owner(void)
{
    MPI_Comm host;
    MPI_Info info;
    MPI_Win win;
    int me, count;
    void *base;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &me);
    MPI_Comm_size(host, &count);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "1048576");
    MPI_Win_allocate_shared(me == count - 1 ? 100 : 0, 1, info, host, &base, &win);
    CHECK(me < count - 1 || (uintptr_t)base % 1048576 == 0);
    MPI_Aint bytes;
    int unit;
    MPI_Win_shared_query(win, 0, &bytes, &unit, &base);
    CHECK(count == 1 || (bytes == 0 && base == NULL));
    MPI_Win_free(&win);
    MPI_Info_free(&info);
    MPI_Comm_free(&host);
}

static void forked_child_has_its_own_memory(void)
{
    int *cell, status = -1;
    MPI_Alloc_mem(sizeof *cell, MPI_INFO_NULL, &cell);
    *cell = 5;
    pid_t child = fork();
    if (child == 0) {
        bool inherited = *cell == 5;
        *cell = 6;
        _exit(!inherited || MPI_Free_mem(cell) != MPI_SUCCESS);
    }
    waitpid(child, &status, 0);
    CHECK(status == 0 && *cell == 5);
    MPI_Free_mem(cell);
}

static void allocated_window_starts_with_zeros(void)
{
    enum { CELLS = 1000 };
    for (int round = 0; round < 3; round++) {
        long *cells, sum = 0;
        MPI_Win win;
        MPI_Win_allocate(CELLS * sizeof *cells, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &cells, &win);
        for (int i = 0; i < CELLS; i++)
            sum += cells[i]++;
        CHECK_EQUAL(sum, 0);
        MPI_Win_free(&win);
    }
}

/* Only the target can tell that a page is read-only, so that error comes with the request. */
static void unattached_memory(void)
{
    long *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), got = 0;
    MPI_Aint mine, theirs;
    MPI_Request request;
    MPI_Status status;
    MPI_Win win;
    *page = 100 + rank;
    mprotect(page, 1, PROT_READ);
    MPI_Get_address(page, &mine);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Sendrecv(&mine, 1, MPI_AINT, previous, 0, &theirs, 1, MPI_AINT, next, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Win_lock_all(0, win);
    MPI_Get(&got, 1, MPI_LONG, next, theirs, 1, MPI_LONG, win);
    CHECK_CLASS(MPI_Win_flush(next, win), MPI_SUCCESS);
    CHECK_EQUAL(got, 100 + next);
    for (int all = 0; all < 2; all++) {
        CHECK_CLASS(MPI_Rget_accumulate(&mine, 1, MPI_LONG, &got, 1, MPI_LONG, next, theirs, 1,
                                        MPI_LONG, MPI_SUM, win, &request),
                    MPI_SUCCESS);
        if (all)
            CHECK_CLASS(MPI_Waitall(1, &request, &status), MPI_ERR_IN_STATUS);
        CHECK_CLASS(all ? status.MPI_ERROR : MPI_Wait(&request, &status), MPI_ERR_RMA_RANGE);
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    munmap(page, 1);
}

const test_case_t accepted_cases[] = {
    CASE(sums_of_unusual_types, 0),
    CASE(compare_and_swap_on_reals, 0),
    CASE(result_in_the_origins_place, 0),
    CASE(empty_part_without_unit, ONE_FLAVOR | OWN_BINDINGS),
    CASE(window_cached_on_its_communicator, ONE_FLAVOR),
    CASE(shared_window_is_aligned_for_its_owner, ONE_FLAVOR),
    CASE(forked_child_has_its_own_memory, ONE_FLAVOR),
    CASE(allocated_window_starts_with_zeros, ONE_FLAVOR),
    CASE(unattached_memory, ONE_FLAVOR),
    {0},
};
