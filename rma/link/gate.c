#include "rma/link/gate.h"

#include "rma/link/pending.h"
#include "rma/link/wait.h"
#include "rma/target/dispatch.h"
#include "rma/target/lock_queue.h"

void fs_link_release_word(fs_link_t *link)
{
    farside_win_t *win = link->win;
    atomic_store(link->lock_word, 0);
    link->lock_word = NULL;
    if (FS_LIKELY(!atomic_load(&link->access.control->waiters)))
        return;
    if (link->rank == win->rank) {
        fs_lock_queue_advance(win);
        fs_target_run_unblocked(win->context);
    } else {
        fs_link_signal(link, FS_RECORD_WAKE, 0);
    }
    fs_frames_send_all(&win->context->net);
}

/* Every rank of every window might be waiting at the same target, so each takes only its share. */
static uint64_t speculation_of(const farside_win_t *win)
{
    enum { ONE_SMALL_OPERATION = 256 };
    const farside_context_t *context = win->context;
    int64_t share = context->settings.peer_memory / win->size / (int64_t)context->window_count;
    return (uint64_t)fs_min(fs_max(share, ONE_SMALL_OPERATION), FS_SPECULATION);
}

static void send_gate(fs_link_t *link, fs_record_kind_t kind, uint64_t value)
{
    if (!fs_link_is_gated(link))
        link->gate_limit = link->sent + speculation_of(link->win);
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
    /* The request also wakes the target, in case a failed attempt has held it up. */
    if (gate == FS_GATE_LOCK && !(link->access.control && fs_link_try_lock(link, link->lock))) {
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

/* Most direct holders are gone sooner than a request could reach the queue. */
static void let_holder_finish(fs_link_t *link)
{
    enum { POLLS_BEFORE_QUEUEING = 48 };
    const fs_control_t *control = link->access.control;
    uint32_t slots = link->lock == FS_LOCK_EXCLUSIVE ? link->whole->description.reader_slots : 0;
    fs_wait_t wait = fs_wait_for_sync(link, "a lock");
    while (wait.steps < POLLS_BEFORE_QUEUEING && !control->waiters &&
           (control->writer || fs_lock_has_direct_readers(link->access.control, slots)))
        fs_wait_step(&wait);
}

farside_status_t fs_link_pass_gate_slowly(fs_link_t *link)
{
    if (link->gate == FS_GATE_LOCK && link->access.control)
        let_holder_finish(link);
    if (link->epoch == FS_EPOCH_STARTED && fs_link_announces_posts(link)) {
        farside_status_t status = await_post(link);
        if (status != FARSIDE_OK)
            return status;
    }
    fs_link_ask_gate(link);
    if (!fs_link_is_gated(link))
        return FARSIDE_OK;
    return fs_link_ask(link, (fs_record_t){.kind = FS_RECORD_FLUSH},
                       link->lock_asked ? "a lock" : "a post", NULL);
}
