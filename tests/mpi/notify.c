/* The MPIX_ calls, found at run time as in a program that is not linked with farside. */
#define FARSIDE_MPIX_WEAK
#include <farside/mpix.h>

#include "harness.h"

enum { PUT, ADD, GET, EMPTY };

static void notified_operations(void)
{
    enum { COUNT = 500 };
    window_t w = window_open_locked(2 * COUNT * sizeof(int));
    MPI_Datatype type = strided(COUNT, 2, MPI_INT);
    MPI_Aint at = w.start[next];
    int sent[COUNT], got[COUNT], *cells = w.base;
    for (int i = 0; i < COUNT; i++)
        sent[i] = rank + i;
    MPIX_Put_notify(sent, COUNT, MPI_INT, next, at, 1, type, PUT, w.win);
    MPIX_Accumulate_notify(sent, COUNT, MPI_INT, next, at + 4, 1, type, MPI_SUM, ADD, w.win);
    MPIX_Put_notify(NULL, 0, MPI_INT, next, at, 0, MPI_INT, EMPTY, w.win);
    CHECK_CLASS(MPIX_Win_wait_notify(w.win, PUT, -1), MPI_SUCCESS);
    MPIX_Win_wait_notify(w.win, PUT, 1);
    MPIX_Win_wait_notify(w.win, ADD, 1);
    for (int i = 0; i < 2 * COUNT; i++)
        CHECK_EQUAL(cells[i], previous + i / 2);
    for (MPI_Count value = 0; value == 0;)
        MPIX_Win_get_notify_value(w.win, EMPTY, &value);
    settle(&w);

    MPIX_Get_notify(got, COUNT, MPI_INT, next, at, 1, type, GET, w.win);
    MPIX_Win_wait_notify(w.win, GET, 1);
    memset(cells, 0, 2 * COUNT * sizeof(int));
    MPI_Win_flush_local(next, w.win);
    CHECK(memcmp(got, sent, sizeof got) == 0);
    MPI_Type_free(&type);
    window_close_locked(&w);
}

static void notified_requests_and_reset(void)
{
    window_t w = window_open_locked(3 * sizeof(int));
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Count value;
    MPI_Aint at = w.start[next];
    int seven = 7, got = -1, *cells = w.base;
    MPIX_Rput_notify(&seven, 1, MPI_INT, next, at, 1, MPI_INT, 2, w.win, &requests[0]);
    MPIX_Raccumulate_notify(&seven, 1, MPI_INT, next, at + 4, 1, MPI_INT, MPI_MAX, 2, w.win,
                            &requests[1]);
    MPIX_Rget_notify(&got, 1, MPI_INT, next, at + 8, 1, MPI_INT, 2, w.win, &requests[2]);
    MPI_Waitall(3, requests, statuses);
    MPIX_Win_wait_notify(w.win, 2, 3);
    CHECK(got == 0 && cells[0] == 7 && cells[1] == 7);
    MPIX_Win_reset_notify_value(w.win, 2, &value);
    CHECK_EQUAL(value, 3);
    MPIX_Win_get_notify_value(w.win, 2, &value);
    CHECK_EQUAL(value, 0);
    window_close_locked(&w);
}

static void number_of_counters(void)
{
    MPI_Info info;
    MPI_Win win;
    MPI_Count value;
    int counters;
    MPI_Info_create(&info);
    MPI_Info_set(info, "farside_notify_counters", "100");
    MPI_Win_create(NULL, 0, 1, info, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPIX_Win_get_num_notify(win, &counters);
    CHECK_EQUAL(counters, 100);
    CHECK_CLASS(MPIX_Win_get_notify_value(win, 99, &value), MPI_SUCCESS);
    CHECK_CLASS(MPIX_Win_get_notify_value(win, 100, &value), MPI_ERR_ARG);
    MPI_Win_free(&win);
    MPI_Info_free(&info);
}

const test_case_t notify_cases[] = {
    CASE(notified_operations, OWN_BINDINGS),
    CASE(notified_requests_and_reset, OWN_BINDINGS),
    CASE(number_of_counters, ONE_FLAVOR | OWN_BINDINGS),
    {0},
};
