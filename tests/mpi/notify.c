/* Notified access, found at run time as in a program that is not linked with farside. */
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

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument ends a name */
#define ISSUE_ALL_EIGHT(form) \
    MPI_Put_##form(&seven, 1, t, next, at, 1, t, last, win); \
    MPI_Rput_##form(&seven, 1, t, next, at + 4, 1, t, last, win, &requests[0]); \
    MPI_Accumulate_##form(&seven, 1, t, next, at + 8, 1, t, MPI_SUM, last, win); \
    MPI_Raccumulate_##form(&seven, 1, t, next, at + 8, 1, t, MPI_SUM, last, win, &requests[1]); \
    MPI_Get_accumulate_##form(&seven, 1, t, &got[0], 1, t, next, at + 8, 1, t, MPI_SUM, last, \
                              win); \
    MPI_Rget_accumulate_##form(NULL, 0, MPI_DATATYPE_NULL, &got[1], 1, t, next, at + 8, 1, t, \
                               MPI_NO_OP, last, win, &requests[2]); \
    MPI_Get_##form(&got[2], 1, t, next, at + 12, 1, t, last, win); \
    MPI_Rget_##form(&got[3], 1, t, next, at + 12, 1, t, last, win, &requests[3])
/* NOLINTEND(bugprone-macro-parentheses) */

static void the_drafts_calls(void)
{
    window_t w = window_open_locked(4 * sizeof(int));
    MPI_Win win = w.win;
    MPI_Datatype t = MPI_INT;
    MPI_Aint at = w.start[next];
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Count value;
    int seven = 7, got[4], *cells = w.base, last;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    for (int large = 0; large <= 1; large++) {
        int mine = (large ? 100 : 2) + rank;
        memcpy(cells, (int[]){0, 0, 0, 50 + rank}, sizeof got);
        CHECK_CLASS(MPI_Win_set_num_notify(win, MPI_INFO_NULL, mine), MPI_SUCCESS);
        MPI_Win_get_num_notify(win, next, &last);
        CHECK_EQUAL(last, mine - rank + next);
        CHECK_CLASS(MPI_Put_notify(&seven, 1, t, next, at, 1, t, last--, win),
                    MPI_ERR_RMA_NOTIFICATION);
        if (large) {
            ISSUE_ALL_EIGHT(notify_c);
        } else {
            ISSUE_ALL_EIGHT(notify);
        }
        MPI_Waitall(4, requests, statuses);
        for (value = 0; value < 8;)
            PMPI_Win_get_notify_value(win, mine - 1, &value);
        CHECK(cells[0] == 7 && cells[1] == 7 && cells[2] == 21);
        MPI_Win_flush_local(next, win);
        CHECK(got[0] == 14 && got[1] == 21 && got[2] == 50 + next && got[3] == 50 + next);
        MPI_Win_reset_notify_value(win, mine - 1, &value);
        CHECK_EQUAL(value, 8);
    }
    CHECK_CLASS(MPI_Win_get_num_notify(win, ranks, &last), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Win_set_num_notify(win, MPI_INFO_NULL, -1), MPI_ERR_ARG);
    window_close_locked(&w);
}

/* What a window that is made with one key reports for another; empty if nothing. */
static const char *reported(const char *key, const char *value, const char *other)
{
    static char text[128];
    MPI_Info info;
    MPI_Win win;
    int found;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    MPI_Win_create(NULL, 0, 1, info, MPI_COMM_WORLD, &win);
    MPI_Info_free(&info);
    MPI_Win_get_info(win, &info);
    MPI_Info_get(info, other, sizeof text - 1, text, &found);
    MPI_Info_free(&info);
    MPI_Win_free(&win);
    return found ? text : "";
}

static void the_standards_keys(void)
{
    const char *most = "mpi_assert_max_num_notify", *kinds = "mpi_assert_memory_alloc_kinds";
    CHECK(strcmp(reported(most, "300", most), "300") == 0);
    CHECK(strcmp(reported(most, "300", "farside_notify_counters"), "300") == 0);
    static const char *const hosts[] = {"system", "mpi:alloc_mem,system", "mpi,cuda:host"};
    for (int i = 0; i < 3; i++) {
        CHECK(strcmp(reported(kinds, hosts[i], kinds), hosts[i]) == 0);
        CHECK(strcmp(reported(kinds, hosts[i], "farside_host_origins"), "true") == 0);
    }
    static const char *const others[] = {"cuda", "system,rocm:device", "mpich", ","};
    for (int i = 0; i < 4; i++) {
        /* Open MPI 4 itself reports any key that it was given. */
        CHECK(is_component() || strcmp(reported(kinds, others[i], kinds), "") == 0);
        CHECK(strcmp(reported(kinds, others[i], "farside_host_origins"), "false") == 0);
    }
}

const test_case_t notify_cases[] = {
    CASE(notified_operations, OWN_BINDINGS),
    CASE(notified_requests_and_reset, OWN_BINDINGS),
    CASE(number_of_counters, ONE_FLAVOR | OWN_BINDINGS),
    CASE(the_drafts_calls, OWN_BINDINGS),
    CASE(the_standards_keys, ONE_FLAVOR),
    {0},
};
