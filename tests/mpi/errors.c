/* Error classes and handlers. A refused call writes nothing and leaves the window usable. */
#include "harness.h"

static window_t open_returning(size_t bytes)
{
    window_t w = window_open(bytes);
    MPI_Win_set_errhandler(w.win, MPI_ERRORS_RETURN);
    return w;
}

static void access_past_the_end(void)
{
    window_t w = open_returning(3 * sizeof(int));
    int data[3] = {4, 5, 6};
    MPI_Win_lock_all(0, w.win);
    int error = MPI_Put(data, 3, MPI_INT, next, w.start[next] + 4, 3, MPI_INT, w.win);
    CHECK_CLASS(error ? error : MPI_Win_flush(next, w.win), MPI_ERR_RMA_RANGE);
    CHECK_CLASS(MPI_Put(data, 1, MPI_INT, next, w.start[next], 1, MPI_INT, w.win), MPI_SUCCESS);
    settle(&w);
    CHECK(memcmp(w.base, (int[]){4, 0, 0}, sizeof data) == 0);
    window_close_locked(&w);
}

static void misused_epochs(void)
{
    window_t w = open_returning(sizeof(int));
    int value;
    CHECK_CLASS(MPI_Get(&value, 1, MPI_INT, next, w.start[next], 1, MPI_INT, w.win),
                MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_unlock(next, w.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_unlock_all(w.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_flush(next, w.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_complete(w.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_wait(w.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, next, 0, w.win), MPI_SUCCESS);
    CHECK_CLASS(MPI_Win_lock_all(0, w.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_free(&w.win), MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_unlock(next, w.win), MPI_SUCCESS);
    window_close(&w);
}

static void never_reduce(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
    CHECK(false);
}

static void bad_arguments(void)
{
    window_t w = open_returning(2 * sizeof(double));
    MPI_Win win = w.win;
    MPI_Op own;
    double x[2] = {1, 2}, y;
    MPI_Op_create(never_reduce, 1, &own);
    CHECK_CLASS(MPI_Win_lock(-77, next, 0, win), MPI_ERR_LOCKTYPE);
    CHECK_CLASS(MPI_Win_lock(MPI_LOCK_SHARED, ranks, 0, win), MPI_ERR_RANK);
    CHECK(MPI_Win_lock_all(MPI_MODE_NOSUCCEED, win) != MPI_SUCCESS);
    CHECK_CLASS(MPI_Win_attach(win, x, sizeof x), MPI_ERR_RMA_FLAVOR);
    MPI_Win_lock_all(0, win);
    CHECK_CLASS(MPI_Put(x, 1, MPI_DOUBLE, ranks, 0, 1, MPI_DOUBLE, win), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Put(x, 1, MPI_DOUBLE, -9, 0, 1, MPI_DOUBLE, win), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Put(x, -1, MPI_DOUBLE, next, 0, -1, MPI_DOUBLE, win), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Put(x, 1, MPI_DOUBLE, next, -8, 1, MPI_DOUBLE, win), MPI_ERR_DISP);
    CHECK_CLASS(MPI_Put(x, 1, MPI_DATATYPE_NULL, next, 0, 1, MPI_DOUBLE, win), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Put(x, 2, MPI_DOUBLE, next, 0, 1, MPI_DOUBLE, win), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Accumulate(x, 1, MPI_DOUBLE, next, 0, 1, MPI_DOUBLE, own, win), MPI_ERR_OP);
    CHECK_CLASS(MPI_Accumulate(x, 1, MPI_DOUBLE, next, 0, 1, MPI_DOUBLE, MPI_BOR, win), MPI_ERR_OP);
    CHECK_CLASS(MPI_Accumulate(x, 1, MPI_DOUBLE, next, 0, 1, MPI_DOUBLE, MPI_NO_OP, win),
                MPI_ERR_OP);
    CHECK_CLASS(MPI_Accumulate(x, 1, MPI_DOUBLE, next, 0, 1, MPI_INT64_T, MPI_SUM, win),
                is_component() ? MPI_ERR_ARG : MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Fetch_and_op(x, &y, MPI_DOUBLE, next, 0, own, win), MPI_ERR_OP);
#ifndef OPEN_MPI
    CHECK_CLASS(MPI_Compare_and_swap(x, x, &y, MPI_DOUBLE, next, 0, win), MPI_ERR_TYPE);
#endif
    settle(&w);
    CHECK(((double *)w.base)[0] == 0 && ((double *)w.base)[1] == 0);
    MPI_Op_free(&own);
    window_close_locked(&w);
}

static void errors_of_creation_go_to_the_communicator(void)
{
    MPI_Comm comm;
    MPI_Win win;
    void *base;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Win_create(&base, -1, 1, MPI_INFO_NULL, comm, &win), MPI_ERR_SIZE);
    CHECK(MPI_Win_create(&base, 8, 0, MPI_INFO_NULL, comm, &win) != MPI_SUCCESS);
    MPI_Aint size = rank == 1 ? (MPI_Aint)1 << 60 : 8;
    CHECK_CLASS(MPI_Win_allocate(size, 1, MPI_INFO_NULL, comm, &base, &win),
                is_component() ? MPI_ERR_WIN : MPI_ERR_NO_MEM);
    CHECK_CLASS(MPI_Win_allocate(8, 1, MPI_INFO_NULL, comm, &base, &win), MPI_SUCCESS);
    MPI_Win_free(&win);
    MPI_Comm_free(&comm);
}

static void failed_request_reports_its_error(void)
{
    MPI_Win win;
    MPI_Request request;
    int value;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
    int error = MPI_Rget(&value, 1, MPI_INT, next, 4096, 1, MPI_INT, win, &request);
    CHECK_CLASS(error ? error : MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE);
    MPI_Win_unlock_all(win);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    CHECK_CLASS(MPI_Win_free(&win), MPI_SUCCESS);
}

static struct {
    MPI_Win win;
    int error_class;
    int calls;
} handled;

static void note_error(MPI_Win *win, int *error, ...)
{
    handled.win = *win;
    handled.error_class = error_class(*error);
    handled.calls++;
}

static void own_handler_outlives_its_handle(void)
{
    window_t w = window_open(1);
    MPI_Errhandler handler, current;
    MPI_Win_get_errhandler(w.win, &current);
    CHECK(current == MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&current);
    MPI_Win_create_errhandler(note_error, &handler);
    MPI_Win_set_errhandler(w.win, handler);
    MPI_Win_get_errhandler(w.win, &current);
    CHECK(current == handler);
    MPI_Errhandler_free(&current);
    MPI_Errhandler_free(&handler);

    handled.calls = 0;
    CHECK_CLASS(MPI_Win_unlock(next, w.win), MPI_ERR_RMA_SYNC);
    CHECK(handled.calls == 1 && handled.win == w.win && handled.error_class == MPI_ERR_RMA_SYNC);
    CHECK_CLASS(MPI_Win_call_errhandler(w.win, MPI_ERR_OTHER), MPI_SUCCESS);
    CHECK(handled.calls == 2 && handled.error_class == MPI_ERR_OTHER);
    window_close(&w);
}

static void error_string_names_the_cause(void)
{
    window_t w = open_returning(8);
    char text[MPI_MAX_ERROR_STRING], byte = 0;
    int length;
    MPI_Win_lock_all(0, w.win);
    MPI_Error_string(MPI_Put(&byte, 1, MPI_BYTE, next, 4321, 1, MPI_BYTE, w.win), text, &length);
    CHECK(strstr(text, "4321") && length == (int)strlen(text));
    window_close_locked(&w);
}

const test_case_t error_cases[] = {
    CASE(access_past_the_end, 0),
    CASE(misused_epochs, 0),
    CASE(bad_arguments, ONE_FLAVOR),
    CASE(errors_of_creation_go_to_the_communicator, ONE_FLAVOR),
    CASE(failed_request_reports_its_error, ONE_FLAVOR),
    CASE(own_handler_outlives_its_handle, ONE_FLAVOR),
    CASE(error_string_names_the_cause, ONE_FLAVOR | OWN_BINDINGS),
    {0},
};
