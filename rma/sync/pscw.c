/* Post, start, complete and wait. Each side counts its epochs with each rank. */
#include "rma/core/exposure.h"
#include "rma/link/epoch.h"
#include "rma/link/flush.h"
#include "rma/link/gate.h"
#include "rma/link/link_table.h"
#include "rma/link/stream.h"
#include "rma/link/wait.h"
#include "rma/route/frames.h"
#include "rma/route/scatter.h"
#include "rma/target/dispatch.h"
#include "rma/target/lock_queue.h"

/* Checks the arguments and makes the links, so that nothing can fail afterwards. */
static farside_status_t prepare_group(farside_win_t *win, const int *ranks, int count,
                                      unsigned assertions)
{
    if (count < 0 || (count > 0 && !ranks))
        return FS_FAIL(FARSIDE_ERR_ARG, "%d ranks at %p are no group", count, (const void *)ranks);
    farside_status_t status = fs_check_assertions(assertions);
    for (int i = 0; i < count && status == FARSIDE_OK; i++) {
        fs_link_t *link;
        status = fs_link_find(win, ranks[i], &link);
    }
    int marked = 0;
    for (; marked < count && status == FARSIDE_OK; marked++) {
        fs_link_t *link = fs_link_at(win, ranks[marked]);
        if (link->in_group)
            status = FS_FAIL(FARSIDE_ERR_ARG, "rank %d is in the group twice", link->rank);
        link->in_group = true;
    }
    while (marked-- > 0)
        fs_link_at(win, ranks[marked])->in_group = false;
    return status;
}

static farside_status_t post(farside_win_t *win, const int *ranks, int count, unsigned assertions)
{
    farside_status_t status = prepare_group(win, ranks, count, assertions);
    if (status != FARSIDE_OK)
        return status;
    if (win->posted || (win->fenced && fs_access_epoch_name(win)))
        return FS_FAIL(FARSIDE_ERR_SYNC, "the epoch of %s is still open",
                       win->posted ? "post" : "a fence");
    fs_epoch_end_fence(win);
    win->posted = true;
    for (int i = 0; i < count; i++) {
        fs_link_t *link = fs_link_at(win, ranks[i]);
        fs_target_t *state = &link->target;
        fs_list_append(&win->exposed, &state->exposed_node);
        state->posts++;
        if (fs_link_announces_posts(link) && !(assertions & FARSIDE_MODE_NOCHECK))
            fs_link_signal(link, FS_RECORD_POST, state->posts);
        if (state->blocked == FS_BLOCKED_ON_POST && state->posts >= state->awaited_post)
            fs_target_unblock(link);
    }
    fs_target_run_unblocked(win->context);
    fs_frames_send_all(&win->context->net);
    return FARSIDE_OK;
}

farside_status_t farside_win_post(farside_win_t *win, const int *ranks, int count,
                                  unsigned assertions)
{
    return FS_WINDOW_CALL(win, post(win, ranks, count, assertions));
}

static farside_status_t start(farside_win_t *win, const int *ranks, int count, unsigned assertions)
{
    farside_status_t status = prepare_group(win, ranks, count, assertions);
    if (status != FARSIDE_OK)
        return status;
    const char *epoch = fs_access_epoch_name(win);
    if (epoch)
        return FS_FAIL(FARSIDE_ERR_SYNC, "the epoch of %s is still open", epoch);
    fs_epoch_end_fence(win);
    win->started = true;
    for (int i = 0; i < count; i++) {
        fs_link_t *link = fs_link_at(win, ranks[i]);
        link->origin.starts++;
        if (assertions & FARSIDE_MODE_NOCHECK)
            link->origin.posts_seen = link->origin.starts;
        fs_link_open(link, FS_EPOCH_STARTED, FS_GATE_POST);
    }
    /* Loads and stores may follow. A rank that has failed is reported by complete. */
    for (int i = 0; i < count && win->flavor == FARSIDE_FLAVOR_SHARED; i++)
        if (ranks[i] != win->rank)
            (void)fs_link_pass_gate(fs_link_at(win, ranks[i]));
    return FARSIDE_OK;
}

farside_status_t farside_win_start(farside_win_t *win, const int *ranks, int count,
                                   unsigned assertions)
{
    return FS_WINDOW_CALL(win, start(win, ranks, count, assertions));
}

/* Records that wait for a post are never left behind: a later call might have to wait for them. */
static fs_reach_t reach_of_complete(const fs_link_t *link)
{
    bool sees_post = !fs_link_is_gated(link) || fs_link_announces_posts(link);
    return sees_post ? fs_reach_before_signal(link) : FS_REACH_REMOTE;
}

static farside_status_t send_complete(fs_link_t *link)
{
    fs_link_flush_past_frames(link, true);
    farside_status_t status = fs_frames_await_room(link, 0);
    if (fs_list_linked(&link->origin.dirty_node))
        fs_link_start_flush(link, reach_of_complete(link));
    fs_link_signal(link, FS_RECORD_COMPLETE, 0);
    fs_frame_send(link->peer);
    return status;
}

static farside_status_t finish_complete(fs_link_t *link)
{
    fs_fault_t first = {0};
    fs_reach_t reach = reach_of_complete(link);
    fs_link_drain(link);
    if (reach == FS_REACH_SIGNAL && fs_link_is_gated(link))
        fs_keep_first(&first, fs_link_pass_gate(link));
    fs_keep_first(&first, fs_link_flush(link, first.status ? FS_REACH_REMOTE : reach));
    fs_link_close(link);
    return fs_fault_take(&first);
}

static farside_status_t complete(farside_win_t *win)
{
    if (!win->started)
        return FS_FAIL(FARSIDE_ERR_SYNC, "the epoch of start is not open");
    win->started = false;
    FS_LIST_EACH (node, &win->active)
        fs_link_flush_past_frames(FS_CONTAINER_OF(node, fs_link_t, origin.active_node), false);
    fs_fault_t first = {0};
    fs_list_t told;
    fs_list_init(&told);
    for (fs_list_t *node; (node = fs_list_pop(&win->active));) {
        fs_list_append(&told, node);
        fs_keep_first(&first, send_complete(FS_CONTAINER_OF(node, fs_link_t, origin.active_node)));
    }
    for (fs_list_t *node; (node = fs_list_pop(&told));)
        fs_keep_first(&first,
                      finish_complete(FS_CONTAINER_OF(node, fs_link_t, origin.active_node)));
    return fs_fault_take(&first);
}

farside_status_t farside_win_complete(farside_win_t *win)
{
    if (!win)
        return fs_return(__func__, FS_NULL_ARGUMENT("window"));
    fs_scatter_complete(win);
    fs_context_lock(win->context);
    fs_window_count_down(win);
    return fs_window_return(__func__, win, complete(win));
}

static bool has_completed(const fs_link_t *link)
{
    return link->target.completes >= link->target.posts;
}

static bool is_awaited(const fs_link_t *link)
{
    return !has_completed(link) && !link->broken.status && !link->origin.leaving;
}

static farside_status_t end_exposure(farside_win_t *win)
{
    fs_fault_t first = {0};
    int leaver = -1;
    for (fs_list_t *node; (node = fs_list_pop(&win->exposed));) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, target.exposed_node);
        fs_wait_t wait = fs_wait_for_call(link, "a complete");
        while (is_awaited(link))
            fs_wait_step(&wait);
        if (!has_completed(link) && link->broken.status)
            fs_keep_first(&first, fs_link_health(link));
        else if (!has_completed(link))
            leaver = link->rank;
    }
    /* Last, since a death is the likely reason. */
    if (leaver >= 0)
        fs_keep_first(&first, fs_rank_is_leaving(leaver, "a complete"));
    win->posted = false;
    fs_keep_first(&first, fs_window_make_visible(win));
    return fs_fault_take(&first);
}

static farside_status_t not_posted(void)
{
    return FS_FAIL(FARSIDE_ERR_SYNC, "the epoch of post is not open");
}

farside_status_t farside_win_wait(farside_win_t *win)
{
    return FS_WINDOW_CALL(win, win->posted ? end_exposure(win) : not_posted());
}

static bool exposure_has_ended(farside_win_t *win)
{
    FS_LIST_EACH (node, &win->exposed) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, target.exposed_node);
        if (is_awaited(link)) {
            fs_link_watch_calls(link);
            return false;
        }
    }
    return true;
}

farside_status_t farside_win_test(farside_win_t *win, bool *done)
{
    if (!win || !done)
        return fs_return(__func__, FS_NULL_ARGUMENT(win ? "pointer to the flag" : "window"));
    fs_context_lock(win->context);
    if (!win->posted)
        return fs_window_return(__func__, win, not_posted());
    fs_poll_once(win->context);
    *done = exposure_has_ended(win);
    return fs_window_return(__func__, win, *done ? end_exposure(win) : FARSIDE_OK);
}
