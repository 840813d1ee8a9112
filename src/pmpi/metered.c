#include "pmpi/metered.h"

#include <stdlib.h>

#include "mpi/portable/forward.h"
#include "mpi/report/meter.h"
#include "pmpi/ledger.h"
#include "pmpi/report.h"

static void note_operation(MPI_Win win, int rank, MPI_Count count, MPI_Datatype type)
{
    if (rank == MPI_PROC_NULL)
        return;
    MPI_Count size = 0;
    if (count > 0)
        PMPI_Type_size_x(type, &size);
    fs_meter_count((uint64_t)count * (uint64_t)size, rank == fs_ledger_rank_in(win),
                   fs_report_is_served(win));
}

/* A call on requests. Those that it ends are null afterwards, so they are looked up before. */
typedef struct waiting {
    const MPI_Request *requests;
    int count;
    int one_sided;
    bool *is_one_sided;
    bool few[256];
    fs_call_t outer;
} waiting_t;

static void begin_waiting(waiting_t *w, fs_call_t call, int count, const MPI_Request *requests)
{
    w->requests = requests;
    w->one_sided = 0;
    w->is_one_sided = count <= (int)sizeof w->few ? w->few : malloc((size_t)count);
    w->count = requests && w->is_one_sided ? count : 0;
    int active = 0;
    for (int i = 0; i < w->count; i++) {
        bool is_active = requests[i] != MPI_REQUEST_NULL;
        w->is_one_sided[i] = is_active && fs_ledger_take_request(requests[i]);
        w->one_sided += w->is_one_sided[i];
        active += is_active;
    }
    if (w->one_sided)
        w->outer = fs_meter_enter(w->one_sided == active ? call : FS_CALL_MIXED);
}

static void end_waiting(waiting_t *w)
{
    for (int i = 0; i < w->count; i++)
        if (w->is_one_sided[i])
            fs_ledger_add_request(w->requests[i]);
    if (w->one_sided)
        fs_meter_leave(w->outer);
    if (w->is_one_sided != w->few)
        free(w->is_one_sided);
}

/* clang-format off */

/* The numbers are the places of arguments. */
#define MOVED(count_t, rank, count, type, win) \
    note_operation((MPI_Win)word##win, (int)word##rank, (count_t)word##count, \
                   (MPI_Datatype)word##type)
#define MOVED_ONE(rank, type) \
    note_operation((MPI_Win)word7, (int)word##rank, 1, (MPI_Datatype)word##type)
#define STARTED(request) fs_ledger_add_request(*(MPI_Request *)word##request)
#define MADE(comm, win) fs_ledger_add_window(*(MPI_Win *)word##win, (MPI_Comm)word##comm)
#define NOTHING (void)0

/* X(name, number of parameters, the report's name for it, what to note if it succeeds) */
#define CALLS_WITH_COUNTS(X, c, count_t) \
    X(Put##c, 8, Put, MOVED(count_t, 4, 6, 7, 8)) \
    X(Get##c, 8, Get, MOVED(count_t, 4, 6, 7, 8)) \
    X(Accumulate##c, 9, Accumulate, MOVED(count_t, 4, 6, 7, 9)) \
    X(Get_accumulate##c, 12, Get_accumulate, MOVED(count_t, 7, 9, 10, 12)) \
    X(Rput##c, 9, Rput, (MOVED(count_t, 4, 6, 7, 8), STARTED(9))) \
    X(Rget##c, 9, Rget, (MOVED(count_t, 4, 6, 7, 8), STARTED(9))) \
    X(Raccumulate##c, 10, Raccumulate, (MOVED(count_t, 4, 6, 7, 9), STARTED(10))) \
    X(Rget_accumulate##c, 13, Rget_accumulate, (MOVED(count_t, 7, 9, 10, 12), STARTED(13))) \
    X(Win_create##c, 6, Win_create, MADE(5, 6)) \
    X(Win_allocate##c, 6, Win_allocate, MADE(4, 6)) \
    X(Win_allocate_shared##c, 6, Win_allocate_shared, MADE(4, 6)) \
    X(Win_shared_query##c, 5, Win_shared_query, NOTHING)

#if MPI_VERSION >= 4
#define LARGE_CALLS(X) CALLS_WITH_COUNTS(X, _c, MPI_Count)
#else
#define LARGE_CALLS(X)
#endif

#define PLAIN(X, name, count) X(name, count, name, NOTHING)
#define CALLS(X) \
    CALLS_WITH_COUNTS(X, , int) LARGE_CALLS(X) \
    X(Fetch_and_op, 7, Fetch_and_op, MOVED_ONE(4, 3)) \
    X(Compare_and_swap, 7, Compare_and_swap, MOVED_ONE(5, 4)) \
    X(Win_create_dynamic, 3, Win_create_dynamic, MADE(2, 3)) \
    PLAIN(X, Win_attach, 3) PLAIN(X, Win_detach, 2) PLAIN(X, Win_fence, 2) PLAIN(X, Win_post, 3) \
    PLAIN(X, Win_start, 3) PLAIN(X, Win_complete, 1) PLAIN(X, Win_wait, 1) PLAIN(X, Win_test, 2) \
    PLAIN(X, Win_lock, 4) PLAIN(X, Win_unlock, 2) PLAIN(X, Win_lock_all, 2) \
    PLAIN(X, Win_unlock_all, 1) PLAIN(X, Win_sync, 1) PLAIN(X, Win_flush, 2) \
    PLAIN(X, Win_flush_all, 1) PLAIN(X, Win_flush_local, 2) PLAIN(X, Win_flush_local_all, 1)

/* The last column gives the requests. */
#define ONE 1, (MPI_Request *)word1
#define MANY (int)word1, (MPI_Request *)word2
#define BY_VALUE 1, &(MPI_Request){(MPI_Request)word1}

#ifdef OPEN_MPI
#define STATUS_CALLS(X)
#else
#define STATUS_CALLS(X) \
    X(Request_get_status_all, 4, Request_get_status, MANY) \
    X(Request_get_status_any, 5, Request_get_status, MANY) \
    X(Request_get_status_some, 5, Request_get_status, MANY)
#endif

#define WAITS(X) \
    X(Wait, 2, Wait, ONE) X(Waitall, 3, Waitall, MANY) X(Waitany, 4, Waitany, MANY) \
    X(Waitsome, 5, Waitsome, MANY) X(Test, 3, Test, ONE) X(Testall, 4, Testall, MANY) \
    X(Testany, 5, Testany, MANY) X(Testsome, 5, Testsome, MANY) \
    X(Request_free, 1, Request_free, ONE) X(Request_get_status, 3, Request_get_status, BY_VALUE) \
    STATUS_CALLS(X)

/* clang-format on */

#define INNER(name, count) \
    ((int (*)(FS_WORDS(count)))inner_##name)(FS_EACH_##count(FS_WORD_ARGUMENT, ))

#define DEFINE_CALL(name, count, call, note) \
    static void *inner_##name; \
    static intptr_t metered_##name(FS_WORDS(count)) \
    { \
        fs_call_t outer = fs_meter_enter(FS_CALL_##call); \
        int error = INNER(name, count); \
        if (!error) \
            (note); \
        fs_meter_leave(outer); \
        return error; \
    }
CALLS(DEFINE_CALL)

#define DEFINE_WAIT(name, count, call, requests) \
    static void *inner_##name; \
    static intptr_t metered_##name(FS_WORDS(count)) \
    { \
        waiting_t waiting; \
        begin_waiting(&waiting, FS_CALL_##call, requests); \
        int error = INNER(name, count); \
        end_waiting(&waiting); \
        return error; \
    }
WAITS(DEFINE_WAIT)

static void *inner_Win_free;

/* The window is forgotten first, since another thread may get its handle before this returns. */
static intptr_t metered_Win_free(FS_WORDS(1))
{
    fs_call_t outer = fs_meter_enter(FS_CALL_Win_free);
    if (word1)
        fs_ledger_drop_window(*(MPI_Win *)word1);
    int error = INNER(Win_free, 1);
    fs_meter_leave(outer);
    return error;
}

void *fs_metered(const void *ours, void *chosen)
{
#define ROW(name, ...) {fs_MPI_##name, metered_##name, &inner_##name},
    static const struct {
        const void *ours;
        void *wrapper;
        void **inner;
    } rows[] = {CALLS(ROW) WAITS(ROW) ROW(Win_free, )};
    for (size_t i = 0; i < FS_COUNT_OF(rows); i++) {
        if (rows[i].ours == ours) {
            *rows[i].inner = chosen;
            return rows[i].wrapper;
        }
    }
    return chosen;
}
