#include "rma/epoch/epoch.h"

#include "rma/core/pending.h"
#include "rma/core/wait.h"
#include "rma/target/dispatch.h"
#include "rma/target/lock_queue.h"

/* Most direct holders are gone sooner than a request could reach the queue. */
enum { TRIES_BEFORE_QUEUEING = 64 };

farside_status_t fs_check_assertions(unsigned assertions)
{
    const unsigned known = FARSIDE_MODE_NOCHECK | FARSIDE_MODE_NOSTORE | FARSIDE_MODE_NOPUT |
                           FARSIDE_MODE_NOPRECEDE | FARSIDE_MODE_NOSUCCEED;
    if (FS_UNLIKELY(assertions & ~known))
        return FS_FAIL(FARSIDE_ERR_ARG, "the assertions 0x%x are unknown", assertions & ~known);
    return FARSIDE_OK;
}

const char *fs_access_epoch_name(const farside_win_t *win)
{
    if (win->locked_all)
        return "lock_all";
    if (win->lock_count > 0)
        return "a lock";
    if (win->started)
        return "start";
    return win->fenced && fs_window_operations(win) != win->operations_at_fence ? "a fence" : NULL;
}

void fs_epoch_end_fence(farside_win_t *win)
{
    if (!win->fenced)
        return;
    win->fenced = false;
    FS_LIST_EACH (node, &win->active)
        fs_link_close(FS_CONTAINER_OF(node, fs_link_t, active_node));
}

static bool is_open_to(const farside_win_t *win, int rank)
{
    const fs_link_t *link = fs_link_at(win, rank);
    return win->fenced || win->locked_all || (link && link->epoch != FS_EPOCH_CLOSED);
}

farside_status_t fs_link_enter_slowly(farside_win_t *win, int rank, fs_link_t **entered)
{
    farside_status_t status = is_open_to(win, rank) ? fs_link_find(win, rank, entered) : FARSIDE_OK;
    if (status != FARSIDE_OK)
        return status;
    fs_link_t *link = *entered;
    if (!link || !is_open_to(win, rank))
        return FS_FAIL(FARSIDE_ERR_SYNC, "no epoch is open on rank %d", rank);
    if (link->broken.status)
        return fs_link_health(link);
    if (link->epoch == FS_EPOCH_CLOSED) {
        bool locks = win->locked_all && !win->unchecked;
        fs_link_open(link, FS_EPOCH_IMPLIED, locks ? FS_GATE_LOCK : FS_GATE_NONE);
        link->lock = locks ? FS_LOCK_LATE : FS_LOCK_NONE;
    }
    return fs_link_describe(link);
}

void fs_link_release_word(fs_link_t *link)
{
    farside_win_t *win = link->win;
    atomic_store(link->lock_word, 0);
    link->lock_word = NULL;
    if (FS_LIKELY(!atomic_load(&link->control->waiters)))
        return;
    if (link->rank == win->rank) {
        fs_lock_queue_advance(win);
        fs_target_run_unblocked(win->context);
    } else {
        fs_link_signal(link, FS_RECORD_WAKE, 0);
    }
    fs_frames_send_all(&win->context->net);
}

/* After a failure the request to the target also wakes it, in case an attempt held it up. */
static bool lock_directly(fs_link_t *link)
{
    for (int tries = 0; tries < TRIES_BEFORE_QUEUEING; tries++) {
        if (fs_link_try_lock(link, link->lock))
            return true;
        fs_cpu_relax();
    }
    return false;
}

static void send_gate(fs_link_t *link, fs_record_kind_t kind, uint64_t value)
{
    if (!fs_link_is_gated(link))
        link->speculated = 0;
    link->gate_ticket = link->asked + 1;
    fs_link_signal(link, kind, value);
}

void fs_link_ask_gate_slowly(fs_link_t *link)
{
    fs_gate_t gate = link->gate;
    link->gate = FS_GATE_NONE;
    link->owed &= ~(unsigned)FS_OWES_LOCK;
    if (gate == FS_GATE_POST && link->posts_seen < link->starts)
        send_gate(link, FS_RECORD_START, link->starts);
    if (gate == FS_GATE_LOCK && !(link->control && lock_directly(link))) {
        send_gate(link, FS_RECORD_LOCK, link->lock);
        link->lock_asked = true;
        fs_link_owe(link, FS_OWES_FRAMES);
    }
}

static farside_status_t await_post(fs_link_t *link)
{
    fs_wait_t wait = fs_wait_for_call(link, "a post");
    while (link->posts_seen < link->starts && !link->broken.status && !link->leaving)
        fs_wait_step(&wait);
    if (link->posts_seen < link->starts && !link->broken.status)
        return fs_rank_is_leaving(link->rank, "a post");
    link->gate = FS_GATE_NONE;
    return fs_link_health(link);
}

farside_status_t fs_link_pass_gate_slowly(fs_link_t *link)
{
    if (link->epoch == FS_EPOCH_STARTED && fs_link_announces_posts(link)) {
        farside_status_t status = await_post(link);
        if (status != FARSIDE_OK)
            return status;
    }
    fs_link_ask_gate(link);
    if (!fs_link_is_gated(link))
        return FARSIDE_OK;
    return fs_link_ask(link, (fs_record_t){.kind = FS_RECORD_FLUSH},
                       link->lock_asked ? "a lock" : "a post");
}
