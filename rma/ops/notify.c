/* Notified access: the operations, and the counters at their target. */
#include "net/progress/membership.h"
#include "rma/core/exposure.h"
#include "rma/link/link_table.h"
#include "rma/link/wait.h"
#include "rma/ops/issue.h"

static farside_status_t run(farside_win_t *win, fs_record_kind_t kind, fs_side_t origin,
                            const fs_side_t *result, int rank, int64_t disp, fs_side_t target,
                            farside_op_t op, int counter, farside_request_t **request)
{
    fs_operation_t operation;
    fs_operation_init(&operation, kind, rank, disp, request);
    operation.action.op = op;
    operation.notifies = true;
    operation.counter = counter;
    return fs_operation_run(win, &operation, &origin, result ? result : &origin, &target);
}

farside_status_t farside_put_notify(farside_win_t *win, const void *origin, int64_t origin_count,
                                    const farside_type_t *origin_type, int rank, int64_t disp,
                                    int64_t target_count, const farside_type_t *target_type,
                                    int counter, farside_request_t **request)
{
    return fs_return(__func__,
                     run(win, FS_RECORD_PUT, (fs_side_t){origin, origin_count, origin_type}, NULL,
                         rank, disp, (fs_side_t){NULL, target_count, target_type},
                         FARSIDE_OP_REPLACE, counter, request));
}

farside_status_t farside_get_notify(farside_win_t *win, void *origin, int64_t origin_count,
                                    const farside_type_t *origin_type, int rank, int64_t disp,
                                    int64_t target_count, const farside_type_t *target_type,
                                    int counter, farside_request_t **request)
{
    return fs_return(__func__,
                     run(win, FS_RECORD_GET, (fs_side_t){origin, origin_count, origin_type}, NULL,
                         rank, disp, (fs_side_t){NULL, target_count, target_type},
                         FARSIDE_OP_REPLACE, counter, request));
}

farside_status_t farside_accumulate_notify(farside_win_t *win, const void *origin,
                                           int64_t origin_count, const farside_type_t *origin_type,
                                           int rank, int64_t disp, int64_t target_count,
                                           const farside_type_t *target_type, farside_op_t op,
                                           int counter, farside_request_t **request)
{
    return fs_return(__func__,
                     run(win, FS_RECORD_ACCUMULATE, (fs_side_t){origin, origin_count, origin_type},
                         NULL, rank, disp, (fs_side_t){NULL, target_count, target_type}, op,
                         counter, request));
}

farside_status_t
farside_get_accumulate_notify(farside_win_t *win, const void *origin, int64_t origin_count,
                              const farside_type_t *origin_type, void *result, int64_t result_count,
                              const farside_type_t *result_type, int rank, int64_t disp,
                              int64_t target_count, const farside_type_t *target_type,
                              farside_op_t op, int counter, farside_request_t **request)
{
    return fs_return(__func__,
                     run(win, fs_fetch_kind(op), (fs_side_t){origin, origin_count, origin_type},
                         &(fs_side_t){result, result_count, result_type}, rank, disp,
                         (fs_side_t){NULL, target_count, target_type}, op, counter, request));
}

static farside_status_t find_counter(farside_win_t *win, int counter, _Atomic uint64_t **word)
{
    farside_status_t status = fs_check_counter(counter, win->rank, win->control->counters);
    if (status == FARSIDE_OK)
        *word = fs_window_counter(win, (size_t)counter);
    return status;
}

static farside_status_t read_counter(farside_win_t *win, int counter, bool resets, uint64_t *value)
{
    _Atomic uint64_t *word;
    fs_poll_once(win->context);
    farside_status_t status =
        value ? find_counter(win, counter, &word) : FS_NULL_ARGUMENT("pointer to the value");
    if (status != FARSIDE_OK)
        return status;
    *value = resets ? atomic_exchange(word, 0) : atomic_load(word);
    return fs_window_make_visible(win);
}

farside_status_t farside_notify_read(farside_win_t *win, int counter, uint64_t *value)
{
    return FS_WINDOW_CALL(win, read_counter(win, counter, false, value));
}

farside_status_t farside_notify_reset(farside_win_t *win, int counter, uint64_t *value)
{
    return FS_WINDOW_CALL(win, read_counter(win, counter, true, value ? value : &(uint64_t){0}));
}

/* In a large group, only the ranks that this one has dealt with. */
static farside_status_t watch_all(farside_win_t *win)
{
    if (win->dead_rank >= 0)
        return FS_FAIL(FARSIDE_ERR_PEER_FAILED, "rank %d has failed", win->dead_rank);
    farside_status_t status = FARSIDE_OK;
    bool small = win->size <= win->context->settings.eager_ranks || !win->group.lookup;
    for (int rank = 0; rank < win->size && status == FARSIDE_OK; rank++) {
        fs_link_t *link = fs_link_at(win, rank);
        if (!link && small)
            status = fs_link_find(win, rank, &link);
        if (link) {
            fs_peer_watch(link->peer);
            status = fs_link_health(link);
        }
    }
    return status;
}

static farside_status_t await_counter(farside_win_t *win, int counter, uint64_t at_least, int from)
{
    const fs_net_t *net = &win->context->net;
    fs_wait_t wait = {win, .what = "a notification", .account = &win->stats.sync_wait_ns};
    _Atomic uint64_t *word;
    farside_status_t status = find_counter(win, counter, &word);
    wait.on_call = from != FARSIDE_ANY_RANK;
    if (status == FARSIDE_OK && wait.on_call)
        status = fs_link_find(win, from, &wait.link);
    if (status != FARSIDE_OK)
        return status;
    int64_t next_watch = net->now + FS_AUDIT_PERIOD;
    while (atomic_load(word) < at_least) {
        if (status != FARSIDE_OK)
            return status;
        fs_wait_step(&wait);
        /* Another thread may have set the counters meanwhile. */
        if ((status = find_counter(win, counter, &word)) != FARSIDE_OK)
            return status;
        /* Other ranks may raise the counter too, so one that leaves is no error by itself. */
        if (wait.link && !wait.link->origin.leaving) {
            status = fs_link_health(wait.link);
        } else if (net->now >= next_watch) {
            next_watch = net->now + FS_AUDIT_PERIOD;
            status = watch_all(win);
        }
    }
    return fs_window_make_visible(win);
}

farside_status_t farside_notify_wait(farside_win_t *win, int counter, uint64_t at_least, int from)
{
    return FS_WINDOW_CALL(win, await_counter(win, counter, at_least, from));
}
