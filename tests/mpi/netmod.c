/*
 * What is particular to the netmod: the shortcuts beside MPICH's bindings, the window and datatype
 * objects, MPI_Alloc_mem, and finalisation. Each case has a job of its own.
 */
#define FARSIDE_MPIX_WEAK
#include <farside/mpix.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "harness.h"

#if MPI_VERSION >= 4

enum { WORDS = 64 };

/* A zeroed window of WORDS longs, with a lock on every rank, that returns its errors. */
static MPI_Win open_window(MPI_Comm comm, long **base)
{
    MPI_Win win;
    MPI_Win_allocate(WORDS * sizeof(long), sizeof(long), MPI_INFO_NULL, comm, base, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    memset(*base, 0, WORDS * sizeof(long));
    MPI_Barrier(comm);
    CHECK(MPI_Win_lock_all(0, win) == MPI_SUCCESS);
    return win;
}

static void settle_window(MPI_Win win)
{
    CHECK(MPI_Win_flush_all(win) == MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(MPI_Win_sync(win) == MPI_SUCCESS);
}

static void close_window(MPI_Win *win)
{
    CHECK(MPI_Win_unlock_all(*win) == MPI_SUCCESS);
    CHECK(MPI_Win_free(win) == MPI_SUCCESS);
}

/* A predefined datatype takes the shortcut, and its duplicate takes MPICH's binding. */
static void check_error_classes(MPI_Win win, MPI_Datatype t)
{
    long word = 0;
    MPI_Request request;
    CHECK_CLASS(MPI_Put(&word, 1, t, ranks, 0, 1, t, win), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Put(&word, 1, t, -7, 0, 1, t, win), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Put(&word, 1, t, MPI_PROC_NULL, 0, 1, t, win), MPI_SUCCESS);
    CHECK_CLASS(MPI_Put(&word, -1, t, next, 0, -1, t, win), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Put(&word, 1, t, next, -1, 1, t, win), MPI_ERR_DISP);
    CHECK_CLASS(MPI_Put(NULL, 1, t, next, 0, 1, t, win), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Put(&word, 1, t, next, WORDS, 1, t, win), MPI_ERR_RMA_RANGE);
    CHECK_CLASS(MPI_Get(&word, 1, t, next, WORDS, 1, t, win), MPI_ERR_RMA_RANGE);
    CHECK_CLASS(MPI_Rget(&word, 1, t, next, WORDS, 1, t, win, &request), MPI_ERR_RMA_RANGE);
    CHECK(request == MPI_REQUEST_NULL);
    CHECK_CLASS(MPI_Rput(&word, 1, t, next, 0, 1, t, win, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Accumulate(&word, 1, t, next, 0, 1, t, MPI_NO_OP, win), MPI_ERR_OP);
    CHECK_CLASS(MPI_Accumulate(&word, 1, t, next, 0, 1, t, MPI_MAXLOC, win), MPI_ERR_OP);
    CHECK_CLASS(MPI_Accumulate(&word, 1, t, ranks, 0, 1, t, MPI_SUM, win), MPI_ERR_RANK);
    CHECK_CLASS(MPIX_Put_notify(&word, -1, t, next, 0, -1, t, 0, win), MPI_ERR_COUNT);
    CHECK_CLASS(MPIX_Put_notify(&word, 1, t, next, -1, 1, t, 0, win), MPI_ERR_DISP);
}

static void error_classes(void)
{
    long *base;
    MPI_Win win = open_window(MPI_COMM_WORLD, &base);
    MPI_Datatype duplicate;
    MPI_Type_dup(MPI_LONG, &duplicate);
    check_error_classes(win, MPI_LONG);
    check_error_classes(win, duplicate);
    MPI_Type_free(&duplicate);

    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(MPI_Put(base, 1, MPI_LONG, next, WORDS, 1, MPI_LONG, win), text, &length);
    CHECK(strstr(text, "MPI_Put") && strstr(text, "farside_put"));

    CHECK_CLASS(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    MPI_Win stale = win;
    close_window(&win);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Win_flush(next, MPI_WIN_NULL), MPI_ERR_WIN);
    CHECK_CLASS(MPI_Win_flush(next, (MPI_Win)MPI_COMM_WORLD), MPI_ERR_WIN);
    CHECK_CLASS(MPIX_Win_wait_notify(stale, 0, 1), MPI_ERR_WIN);
}

/* Narrowed to an int, this count would be 1, and the calls would succeed. */
static void large_counts(void)
{
    long *base;
    MPI_Win win = open_window(MPI_COMM_WORLD, &base);
    MPI_Count n = ((MPI_Count)1 << 32) + 1;
    CHECK_CLASS(MPI_Put_c(base, n, MPI_INT, next, 0, n, MPI_INT, win), MPI_ERR_RMA_RANGE);
    CHECK_CLASS(MPI_Get_c(base, n, MPI_INT, next, 0, n, MPI_INT, win), MPI_ERR_RMA_RANGE);
    CHECK_CLASS(MPI_Accumulate_c(base, n, MPI_INT, next, 0, n, MPI_INT, MPI_SUM, win),
                MPI_ERR_RMA_RANGE);
    close_window(&win);
}

/* More windows than MPICH preallocates objects, or has communicators; each outlives its own. */
static void many_windows(void)
{
    enum { COUNT = 2100 };
    static MPI_Win wins[COUNT];
    static long *bases[COUNT];
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int i = 0; i < COUNT; i++)
        wins[i] = open_window(comm, &bases[i]);
    MPI_Comm_free(&comm);
    for (long i = 0; i < COUNT; i++) {
        CHECK(MPI_Put(&i, 1, MPI_LONG, next, 3, 1, MPI_LONG, wins[i]) == MPI_SUCCESS);
        CHECK(MPI_Win_flush(next, wins[i]) == MPI_SUCCESS);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Group group;
    int members;
    MPI_Win_get_group(wins[COUNT - 1], &group);
    MPI_Group_size(group, &members);
    MPI_Group_free(&group);
    CHECK(members == ranks);
    for (int i = 0; i < COUNT; i++) {
        MPI_Win_sync(wins[i]);
        CHECK(bases[i][3] == i);
        close_window(&wins[i]);
    }
}

/* MPICH hands a freed datatype's object to the next one, which must not inherit its translation. */
static void reused_datatypes(void)
{
    long *base;
    MPI_Win win = open_window(MPI_COMM_WORLD, &base);
    for (int stride = 2; stride < 8; stride++) {
        MPI_Datatype vector;
        MPI_Datatype copy;
        MPI_Type_vector(2, 1, stride, MPI_LONG, &vector);
        MPI_Type_commit(&vector);
        const long ones[2] = {1, 1};
        for (int use = 0; use < 100; use++)
            MPI_Accumulate(ones, 2, MPI_LONG, next, 0, 1, vector, MPI_SUM, win);
        MPI_Type_dup(vector, &copy);
        MPI_Type_free(&vector);
        MPI_Accumulate(ones, 2, MPI_LONG, next, 0, 1, copy, MPI_SUM, win);
        MPI_Type_free(&copy);
        settle_window(win);
        CHECK(base[stride] == 101 && base[stride + 1] == 0);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    close_window(&win);
}

/* Rank 1 raises the flag only once it has a message that needs rank 0's progress. */
static void polling_moves_messages(void)
{
    enum { BYTES = 8 << 20 };
    static char message[BYTES];
    MPI_Datatype gappy;
    MPI_Type_vector(BYTES / 128, 64, 128, MPI_CHAR, &gappy);
    MPI_Type_commit(&gappy);
    long *base;
    long flag = 0;
    MPI_Win win = open_window(MPI_COMM_WORLD, &base);
    if (rank == 0) {
        MPI_Request send;
        MPI_Isend(message, 1, gappy, 1, 0, MPI_COMM_WORLD, &send);
        while (!flag) {
            MPI_Fetch_and_op(NULL, &flag, MPI_LONG, 0, 0, MPI_NO_OP, win);
            MPI_Win_flush(0, win);
        }
        MPI_Wait(&send, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Recv(message, 1, gappy, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        flag = 1;
        MPI_Accumulate(&flag, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_REPLACE, win);
    }
    close_window(&win);
    MPI_Type_free(&gappy);
}

enum { WORKERS = 3, ROUNDS = 200 };

/* Waits in farside and in MPICH by turns, on a window and a communicator of its own. */
static void *mix_waits(void *arg)
{
    MPI_Comm comm = *(MPI_Comm *)arg;
    long *base;
    MPI_Win win = open_window(comm, &base);
    for (long round = 1; round <= ROUNDS; round++) {
        long seen = 0;
        MPI_Request request;
        MPIX_Put_notify(&round, 1, MPI_LONG, next, 0, 1, MPI_LONG, 0, win);
        MPIX_Win_wait_notify(win, 0, round);
        CHECK(base[0] == round);
        MPI_Barrier(comm);
        MPI_Rget(&seen, 1, MPI_LONG, previous, 0, 1, MPI_LONG, win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(seen == round);
        MPI_Win_flush_all(win);
        MPI_Barrier(comm);
    }
    close_window(&win);
    return NULL;
}

static void threads(void)
{
    pthread_t workers[WORKERS];
    MPI_Comm comms[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < WORKERS; i++)
        CHECK(pthread_create(&workers[i], NULL, mix_waits, &comms[i]) == 0);
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(workers[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
}

static long *kept_memory;

static void read_after_finalize(void)
{
    if (*kept_memory != previous)
        _Exit(EXIT_FAILURE);
}

/* The runner sees from the counters that the put took the direct route. */
static void alloc_mem(void)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "8192");
    MPI_Alloc_mem(sizeof(long), info, (void *)&kept_memory);
    CHECK((uintptr_t)kept_memory % 8192 == 0);
    void *mpichs_own;
    MPI_Info_set(info, "mpich_buf_type", "ddr");
    MPI_Alloc_mem(100, info, (void *)&mpichs_own);
    MPI_Free_mem(mpichs_own);
    MPI_Info_free(&info);

    MPI_Win win;
    long mine = rank;
    MPI_Win_create(kept_memory, sizeof(long), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Accumulate(&mine, 1, MPI_LONG, next, 0, 1, MPI_LONG, MPI_REPLACE, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
    after_finalize = read_after_finalize;
}

/* Stock MPICH 4.0.2 hangs in MPI_Finalize after this, over TCP, in most runs. */
static void finalize_after_messages(void)
{
    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK(sum == ranks * (ranks - 1) / 2);
}

static void finalize_with_window(void)
{
    long *base;
    long one = 1;
    MPI_Win win = open_window(MPI_COMM_WORLD, &base);
    MPI_Put(&one, 1, MPI_LONG, next, 0, 1, MPI_LONG, win);
    settle_window(win);
    CHECK(base[0] == 1);
    MPI_Win_unlock_all(win);
}

/* The launcher would end the job if a rank died, so rank 1 leaves by becoming another program. */
static void lost_peer(void)
{
    long cell = 0, word;
    MPI_Win win;
    MPI_Request request;
    MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, win);
    MPI_Get(&word, 1, MPI_LONG, next, 0, 1, MPI_LONG, win);
    MPI_Win_flush(next, win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        execlp("sleep", "sleep", "50", NULL);
    int code;
    do {
        code = MPI_Rget(&word, 1, MPI_LONG, 1, 0, 1, MPI_LONG, win, &request);
        code = code ? code : MPI_Wait(&request, MPI_STATUS_IGNORE);
    } while (code == MPI_SUCCESS);
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    CHECK(!strstr(text, "Unknown") && strstr(text, "rank 1"));
    CHECK(MPI_Win_unlock(1, win) != MPI_SUCCESS);
    CHECK(MPI_Win_free(&win) != MPI_SUCCESS && win == MPI_WIN_NULL);
    puts(has_failed() ? "FAILED" : "passed");
    fflush(stdout);
    usleep(100000);
    MPI_Abort(MPI_COMM_WORLD, 0);
}

#endif

const test_case_t netmod_cases[] = {
#if MPI_VERSION >= 4
    CASE(error_classes, ONE_FLAVOR | BY_NAME),
    CASE(large_counts, ONE_FLAVOR | BY_NAME),
    CASE(many_windows, ONE_FLAVOR | BY_NAME),
    CASE(reused_datatypes, ONE_FLAVOR | BY_NAME),
    CASE(polling_moves_messages, ONE_FLAVOR | BY_NAME),
    CASE(threads, ONE_FLAVOR | BY_NAME | THREADS),
    CASE(alloc_mem, ONE_FLAVOR | BY_NAME),
    CASE(lost_peer, ONE_FLAVOR | BY_NAME),
    CASE(finalize_after_messages, ONE_FLAVOR | BY_NAME),
    CASE(finalize_with_window, ONE_FLAVOR | BY_NAME),
#endif
    {0},
};
