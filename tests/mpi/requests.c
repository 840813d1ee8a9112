/* Requests of one-sided operations, alone and mixed with the host's. */
#include "harness.h"

enum { TAG = 5, MIXED = 6 };

typedef void completer_t(MPI_Request *requests, MPI_Status *statuses);

static void by_wait(MPI_Request *requests, MPI_Status *statuses)
{
    for (int i = 0; i < MIXED; i++)
        MPI_Wait(&requests[i], &statuses[i]);
}

static void by_test(MPI_Request *requests, MPI_Status *statuses)
{
    for (int i = 0; i < MIXED; i++)
        for (int done = 0; !done;)
            MPI_Test(&requests[i], &done, &statuses[i]);
}

static void by_get_status(MPI_Request *requests, MPI_Status *statuses)
{
    for (int i = 0; i < MIXED; i++) {
        for (int done = 0; !done;)
            MPI_Request_get_status(requests[i], &done, &statuses[i]);
        if (requests[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&requests[i]);
    }
}

static void by_waitall(MPI_Request *requests, MPI_Status *statuses)
{
    MPI_Waitall(MIXED, requests, statuses);
}

static void by_testall(MPI_Request *requests, MPI_Status *statuses)
{
    for (int done = 0; !done;)
        MPI_Testall(MIXED, requests, &done, statuses);
}

static void by_any(MPI_Request *requests, MPI_Status *statuses, bool block)
{
    for (int ended = 0;;) {
        int index, done = 1;
        MPI_Status status;
        if (block)
            MPI_Waitany(MIXED, requests, &index, &status);
        else
            MPI_Testany(MIXED, requests, &index, &done, &status);
        if (done && index == MPI_UNDEFINED) {
            CHECK_EQUAL(ended, MIXED - 1);
            return;
        }
        if (done) {
            CHECK(requests[index] == MPI_REQUEST_NULL);
            statuses[index] = status;
            ended++;
        }
    }
}

static void by_some(MPI_Request *requests, MPI_Status *statuses, bool block)
{
    for (int ended = 0, count; true; ended += count) {
        int indices[MIXED];
        MPI_Status some[MIXED];
        (block ? MPI_Waitsome : MPI_Testsome)(MIXED, requests, &count, indices, some);
        if (count == MPI_UNDEFINED) {
            CHECK_EQUAL(ended, MIXED - 1);
            return;
        }
        CHECK(count > 0 || !block);
        for (int i = 0; i < count; i++)
            statuses[indices[i]] = some[i];
    }
}

static void by_waitany(MPI_Request *requests, MPI_Status *statuses)
{
    by_any(requests, statuses, true);
}

static void by_testany(MPI_Request *requests, MPI_Status *statuses)
{
    by_any(requests, statuses, false);
}

static void by_waitsome(MPI_Request *requests, MPI_Status *statuses)
{
    by_some(requests, statuses, true);
}

static void by_testsome(MPI_Request *requests, MPI_Status *statuses)
{
    by_some(requests, statuses, false);
}

static void by_fortran_handles(MPI_Request *requests, MPI_Status *statuses)
{
    for (int i = 0; i < MIXED; i++)
        CHECK(MPI_Request_f2c(MPI_Request_c2f(requests[i])) == requests[i]);
    MPI_Waitall(MIXED, requests, statuses);
}

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
static void by_get_status_of_many(MPI_Request *requests, MPI_Status *statuses)
{
    int index = MPI_UNDEFINED, done = 0, count, indices[MIXED];
    while (!done)
        MPI_Request_get_status_any(MIXED, requests, &index, &done, statuses);
    CHECK(index >= 0 && requests[index] != MPI_REQUEST_NULL);
    for (done = 0; !done;)
        MPI_Request_get_status_all(MIXED, requests, &done, statuses);
    MPI_Request_get_status_some(MIXED, requests, &count, indices, statuses);
    CHECK_EQUAL(count, MIXED - 1);
    MPI_Waitall(MIXED, requests, statuses);
}
#endif

static void mix_with_messages(const window_t *w, completer_t *complete)
{
    MPI_Request requests[MIXED];
    MPI_Status statuses[MIXED];
    int received = -1, got = -1, cancelled;
    MPI_Rget(&got, 1, MPI_INT, next, w->start[next], 1, MPI_INT, w->win, &requests[0]);
    MPI_Irecv(&received, 1, MPI_INT, previous, TAG, MPI_COMM_WORLD, &requests[1]);
    requests[2] = MPI_REQUEST_NULL;
    MPI_Rput(&rank, 1, MPI_INT, next, w->start[next] + 4, 1, MPI_INT, w->win, &requests[3]);
    MPI_Isend(&rank, 1, MPI_INT, next, TAG, MPI_COMM_WORLD, &requests[4]);
    MPI_Rget(&got, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, w->win, &requests[5]);
    for (int i = 0; i < MIXED; i++)
        CHECK_EQUAL(requests[i] == MPI_REQUEST_NULL, i == 2);
    memset(statuses, 0xff, sizeof statuses);
    complete(requests, statuses);
    for (int i = 0; i < MIXED; i++)
        CHECK(requests[i] == MPI_REQUEST_NULL);
    CHECK(got == 100 + next && received == previous);
    CHECK(statuses[1].MPI_SOURCE == previous && statuses[1].MPI_TAG == TAG);
    MPI_Test_cancelled(&statuses[0], &cancelled);
    CHECK(!cancelled);
    MPI_Win_flush(next, w->win);
}

static void every_wait_and_test_call(void)
{
    completer_t *const completers[] = {
        by_wait,
        by_test,
        by_get_status,
        by_waitall,
        by_testall,
        by_waitany,
        by_testany,
        by_waitsome,
        by_testsome,
        by_fortran_handles,
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
        by_get_status_of_many
#endif
    };
    window_t w = window_open_locked(2 * sizeof(int));
    *(int *)w.base = 100 + rank;
    settle(&w);
    for (int i = 0; i < COUNT_OF(completers); i++)
        mix_with_messages(&w, completers[i]);
    window_close_locked(&w);
}

/* A receive that cannot end yet keeps the set open, and does not hide the operation that can. */
static void unfinished_message_beside_a_get(void)
{
    window_t w = window_open_locked(sizeof(int));
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int got, done, index;
    MPI_Recv_init(NULL, 0, MPI_INT, previous, TAG, MPI_COMM_WORLD, &requests[0]);
    MPI_Start(&requests[0]);
    MPI_Rget(&got, 1, MPI_INT, next, w.start[next], 1, MPI_INT, w.win, &requests[1]);
    MPI_Win_flush(next, w.win);
    MPI_Testall(2, requests, &done, statuses);
    CHECK(!done && requests[1] != MPI_REQUEST_NULL);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    CHECK_EQUAL(index, 1);
    barrier();
    MPI_Send(NULL, 0, MPI_INT, next, TAG, MPI_COMM_WORLD);
    MPI_Rget(&got, 1, MPI_INT, next, w.start[next], 1, MPI_INT, w.win, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    CHECK(requests[0] != MPI_REQUEST_NULL && requests[1] == MPI_REQUEST_NULL);
    MPI_Request_free(&requests[0]);
    window_close_locked(&w);
}

static void strided_rget_needs_no_flush(void)
{
    enum { COUNT = 3000 };
    static int got[3 * COUNT];
    window_t w = window_open_locked(sizeof got);
    for (int i = 0; i < 3 * COUNT; i++)
        ((int *)w.base)[i] = i + 1;
    settle(&w);
    for (int here = 1; here <= 3; here += 2) {
        for (int there = 1; there <= 3; there += 2) {
            MPI_Datatype origin = strided(COUNT, here, MPI_INT);
            MPI_Datatype target = strided(COUNT, there, MPI_INT);
            MPI_Request request;
            memset(got, 0, sizeof got);
            MPI_Rget(got, 1, origin, next, w.start[next], 1, target, w.win, &request);
            MPI_Type_free(&origin);
            MPI_Type_free(&target);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            for (int i = 0; i < COUNT; i++)
                CHECK_EQUAL(got[i * here], i * there + 1);
        }
    }
    window_close_locked(&w);
}

static void more_requests_than_sixteen_bits_count(void)
{
    enum { COUNT = 66000 };
    static MPI_Request requests[COUNT + 1];
    static MPI_Status statuses[COUNT + 1];
    static int got[COUNT];
    window_t w = window_open_locked(sizeof got);
    for (int i = 0; i < COUNT; i++)
        ((int *)w.base)[i] = i + 1;
    memset(got, 0, sizeof got);
    settle(&w);
    for (int i = 0; i < COUNT; i++)
        MPI_Rget(&got[i], 1, MPI_INT, next, w.start[next] + 4 * i, 1, MPI_INT, w.win, &requests[i]);
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[COUNT]);
    MPI_Waitall(COUNT + 1, requests, statuses);
    CHECK(memcmp(got, w.base, sizeof got) == 0);
    window_close_locked(&w);
}

static void freed_and_outliving_requests(void)
{
    window_t w = window_open_locked(sizeof(int));
    MPI_Request freed, outliving;
    int one = 1, old[2] = {-1, -1};
    MPI_Rget_accumulate(&one, 1, MPI_INT, &old[0], 1, MPI_INT, next, w.start[next], 1, MPI_INT,
                        MPI_SUM, w.win, &freed);
    MPI_Request_free(&freed);
    MPI_Rget_accumulate(&one, 1, MPI_INT, &old[1], 1, MPI_INT, next, w.start[next], 1, MPI_INT,
                        MPI_SUM, w.win, &outliving);
    window_close_locked(&w);
    MPI_Wait(&outliving, MPI_STATUS_IGNORE);
    CHECK(old[0] == 0 && old[1] == 1);
}

static MPI_Request start_get(const window_t *w)
{
    static int got;
    MPI_Request request;
    MPI_Rget(&got, 1, MPI_INT, next, w->start[next], 1, MPI_INT, w->win, &request);
    return request;
}

static void ending_one_request_keeps_the_error_field(void)
{
    enum { WAIT, TEST, GET_STATUS, WAITANY, TESTANY, WAYS };
    window_t w = window_open_locked(sizeof(int));
    for (int way = 0; way < WAYS; way++) {
        MPI_Request request = start_get(&w);
        MPI_Status status = {.MPI_ERROR = 77};
        for (int index, done = 0; !done && request != MPI_REQUEST_NULL;) {
            if (way == WAIT)
                MPI_Wait(&request, &status);
            else if (way == TEST)
                MPI_Test(&request, &done, &status);
            else if (way == GET_STATUS)
                MPI_Request_get_status(request, &done, &status);
            else if (way == WAITANY)
                MPI_Waitany(1, &request, &index, &status);
            else
                MPI_Testany(1, &request, &index, &done, &status);
        }
        CHECK_EQUAL(status.MPI_ERROR, 77);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    window_close_locked(&w);
}

static void set_predefined_handlers(MPI_Errhandler handler)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
}

static void null_outputs_are_refused(void)
{
    window_t w = window_open_locked(sizeof(int));
    MPI_Request request = start_get(&w);
    MPI_Status status;
    set_predefined_handlers(MPI_ERRORS_RETURN);
    CHECK_CLASS(MPI_Test(&request, NULL, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Request_get_status(request, NULL, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Testall(1, &request, NULL, &status), MPI_ERR_ARG);
    /* farside has the host refuse these, and MPICH's library for the standard ABI crashes instead.
     */
#ifndef MPI_ABI_VERSION
    int number;
    CHECK_CLASS(MPI_Testany(1, &request, NULL, &number, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Testany(1, &request, &number, NULL, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Waitany(1, &request, NULL, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Testsome(1, &request, NULL, &number, &status), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Waitsome(1, &request, &number, NULL, &status), MPI_ERR_ARG);
#endif
    set_predefined_handlers(MPI_ERRORS_ARE_FATAL);
    CHECK(request != MPI_REQUEST_NULL);
    CHECK_CLASS(MPI_Wait(&request, &status), MPI_SUCCESS);
    window_close_locked(&w);
}

const test_case_t request_cases[] = {
    CASE(ending_one_request_keeps_the_error_field, 0),
    CASE(null_outputs_are_refused, ONE_FLAVOR),
    CASE(every_wait_and_test_call, 0),
    CASE(unfinished_message_beside_a_get, 0),
    CASE(strided_rget_needs_no_flush, 0),
    CASE(more_requests_than_sixteen_bits_count, 0),
    CASE(freed_and_outliving_requests, 0),
    {0},
};
