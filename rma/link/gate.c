#include "rma/link/gate.h"

#include "rma/link/claim.h"
#include "rma/link/pending.h"
#include "rma/link/wait.h"

/* Every rank of every window might be waiting at the same target, so each takes only its share. */
bool fs_link_fits_behind_gate(const fs_link_t *link, size_t bytes)
{
    const farside_win_t *win = link->win;
    const farside_context_t *context = win->context;
    int64_t share = context->settings.peer_memory / win->size / (int64_t)context->window_count;
    return link->origin.sent - link->origin.executed + bytes <=
           (uint64_t)fs_min(fs_max(share, FS_SHORT_OPERATION), FS_SPECULATION);
}

static void send_gate(fs_link_t *link, fs_record_kind_t kind, uint64_t value)
{
    fs_link_signal(link, kind, value);
    /* If the record was lost, the gate stays shut until the link breaks. */
    link->origin.gate_at = link->peer->fault.status ? UINT64_MAX : link->origin.sent;
}

void fs_link_ask_gate_slowly(fs_link_t *link)
{
    fs_gate_t gate = link->origin.gate;
    link->origin.gate = FS_GATE_NONE;
    if (gate == FS_GATE_POST && link->origin.posts_seen < link->origin.starts)
        send_gate(link, FS_RECORD_START, link->origin.starts);
    /* The request also wakes the target, in case a failed attempt has held it up. */
    if (gate == FS_GATE_LOCK &&
        !(link->access.control && fs_link_try_lock(link, link->origin.lock))) {
        send_gate(link, FS_RECORD_LOCK, link->origin.lock);
        link->origin.lock_asked = true;
        fs_link_mark_dirty(link);
    }
}

farside_status_t fs_link_await_gate(fs_link_t *link)
{
    return fs_link_ask(link, (fs_record_t){.kind = FS_RECORD_FLUSH},
                       link->origin.lock_asked ? "a lock" : "a post", NULL);
}

static farside_status_t await_post(fs_link_t *link)
{
    fs_wait_t wait = fs_wait_for_call(link, "a post");
    while (link->origin.posts_seen < link->origin.starts && !link->broken.status &&
           !link->origin.leaving)
        fs_wait_step(&wait);
    if (link->origin.posts_seen < link->origin.starts && !link->broken.status)
        return fs_rank_is_leaving(link->rank, "a post");
    link->origin.gate = FS_GATE_NONE;
    return fs_link_health(link);
}

/* Most direct holders are gone sooner than a request could reach the queue. */
static void let_holder_finish(fs_link_t *link)
{
    fs_control_t *control = link->access.control;
    bool exclusive = link->origin.lock == FS_LOCK_EXCLUSIVE;
    fs_wait_t wait = fs_wait_for_sync(link, "a lock");
    while (wait.steps < FS_STEPS_BEFORE_QUEUEING && !control->waiters &&
           (control->writer ||
            (exclusive && fs_lock_has_direct_readers(control, fs_link_shape(link)))))
        fs_wait_step(&wait);
}

farside_status_t fs_link_pass_gate_slowly(fs_link_t *link)
{
    if (link->origin.gate == FS_GATE_LOCK && link->access.control)
        let_holder_finish(link);
    else if (link->origin.gate == FS_GATE_LOCK && link->win->uses_rdma)
        fs_claim_try(link);
    if (link->origin.epoch == FS_EPOCH_STARTED && fs_link_announces_posts(link)) {
        farside_status_t status = await_post(link);
        if (status != FARSIDE_OK)
            return status;
    }
    fs_link_ask_gate(link);
    return fs_link_is_gated(link) ? fs_link_await_gate(link) : FARSIDE_OK;
}
