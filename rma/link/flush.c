#include "rma/link/flush.h"

#include "rma/link/device_queue.h"
#include "rma/link/gate.h"
#include "rma/link/pending.h"
#include "rma/link/wait.h"

void fs_link_start_rdma_flush(fs_link_t *link)
{
    if (!(link->owed & FS_OWES_RDMA))
        return;
    fs_rdma_op_t *transfer;
    farside_status_t status = fs_link_begin_transfer(link, NULL, false, &transfer);
    if (status != FARSIDE_OK) {
        /* Nothing else can tell when UCX is done with the caller's buffers. */
        fs_peer_mark_failed(link->peer, status);
        fs_fault_keep(&link->fault, status);
    } else {
        if (link->owed & FS_OWES_BUFFERS)
            link->local_ticket = link->transfers_begun;
        fs_rdma_op_flush(transfer);
        fs_rdma_op_commit(transfer);
    }
    link->owed &= ~(unsigned)(FS_OWES_RDMA | FS_OWES_BUFFERS);
}

static bool is_dying(const fs_link_t *link)
{
    return link->peer->fault.status != FARSIDE_OK && !link->peer->failed;
}

static void await_transfers(fs_link_t *link, uint64_t ticket)
{
    fs_wait_t wait = fs_wait_on(link, "the end of RDMA operations", &link->win->stats.rdma.wait_ns);
    /* UCX lets go of a failing peer's buffers only when its endpoint has been aborted. */
    while (!fs_link_transferred(link, ticket) || is_dying(link))
        fs_wait_step(&wait);
}

static void start_frames_flush(fs_link_t *link)
{
    if (link->owed & FS_OWES_FRAMES) {
        fs_link_signal(link, FS_RECORD_FLUSH, 0);
        fs_link_expect_answer(link, NULL);
    }
}

void fs_link_start_flush(fs_link_t *link, fs_reach_t reach)
{
    if (link->owed & (reach == FS_REACH_REMOTE ? FS_OWES_RDMA : FS_OWES_BUFFERS))
        fs_link_start_rdma_flush(link);
    if (reach == FS_REACH_LOCAL || link->broken.status)
        return;
    if (link->owed & FS_OWES_LOCK)
        fs_link_ask_gate(link);
    start_frames_flush(link);
}

static void await_answers(fs_link_t *link)
{
    uint64_t ticket = link->asked;
    const char *what = "the answer to a flush";
    if (fs_link_is_gated(link))
        what = link->lock_asked ? "a lock and the answer to a flush" : "a post";
    fs_wait_t wait = fs_wait_on(link, what, &link->win->stats.frames.wait_ns);
    while (link->answered < ticket && !link->broken.status)
        fs_wait_step(&wait);
}

/* For when the transfers have ended. */
static FS_COLD void have_device_flushed(fs_link_t *link)
{
    if (!(link->owed & FS_OWES_RDMA) && fs_list_empty(&link->transfers))
        link->owed &= ~(unsigned)FS_OWES_DEVICE_FLUSH;
    if (link->broken.status)
        return;
    fs_link_append(link, (fs_record_t){FS_RECORD_FLUSH, .op = true}, 0);
    fs_link_expect_answer(link, NULL);
    await_answers(link);
}

void fs_link_flush_rdma(fs_link_t *link)
{
    fs_link_finish_device_work(link);
    fs_link_start_rdma_flush(link);
    link->rdma_in_flight = 0;
    if (!fs_list_empty(&link->transfers) || is_dying(link))
        await_transfers(link, link->transfers_begun);
    if (FS_UNLIKELY(link->owed & FS_OWES_DEVICE_FLUSH))
        have_device_flushed(link);
}

void fs_link_flush_frames(fs_link_t *link)
{
    if (link->broken.status)
        return;
    start_frames_flush(link);
    await_answers(link);
}

static void settle(fs_link_t *link)
{
    bool idle = !link->owed && link->answered == link->asked;
    if (!(idle || link->broken.status) || !fs_list_empty(&link->transfers) ||
        fs_link_has_device_work(link))
        return;
    link->owed = 0;
    link->mark_at = link->sent + FS_MARK_EVERY;
    link->rdma_in_flight = 0;
    fs_list_remove(&link->dirty_node);
    if (FS_UNLIKELY(!fs_list_empty(&link->retired_regions)))
        fs_regions_sweep(link);
}

farside_status_t fs_link_finish_flush(fs_link_t *link, fs_reach_t reach)
{
    if (FS_UNLIKELY(link->staged || link->staged_sender)) {
        fs_link_issue_staged(link);
        fs_link_start_flush(link, reach);
    }
    uint64_t ticket = reach == FS_REACH_REMOTE ? link->transfers_begun : link->local_ticket;
    /* Answers without data, such as that to another thread's unlock, fill no buffer. */
    if (link->answered < link->asked && (reach == FS_REACH_REMOTE || link->reply_bytes))
        await_answers(link);
    if (!fs_list_empty(&link->transfers) || is_dying(link))
        await_transfers(link, ticket);
    if (FS_UNLIKELY(link->owed & FS_OWES_DEVICE_FLUSH) && reach == FS_REACH_REMOTE)
        have_device_flushed(link);
    if (FS_UNLIKELY(link->queued.engine))
        fs_link_await_queue(link);
    settle(link);
    if (FS_LIKELY(!link->broken.status))
        return fs_fault_take(&link->fault);
    fs_fault_clear(&link->fault);
    return fs_link_health(link);
}

/* Such a link has no operations to complete, and its lock may be a long time coming. */
static bool is_left_to_its_locker(const fs_link_t *link)
{
    return !link->paths && link->epoch == FS_EPOCH_LOCKED && !link->broken.status &&
           (link->gate == FS_GATE_LOCK || fs_link_is_gated(link)) && link->locker != fs_thread_id();
}

static void start_in_sweep(fs_link_t *link, fs_reach_t reach)
{
    if (!is_left_to_its_locker(link))
        fs_link_start_flush(link, reach);
}

static void finish_in_sweep(fs_link_t *link, fs_reach_t reach, fs_fault_t *first)
{
    if (!is_left_to_its_locker(link))
        fs_keep_first(first, fs_link_finish_flush(link, reach));
}

static void sweep_dirty(farside_win_t *win, fs_reach_t reach, fs_fault_t *first)
{
    win->sweeping = true;
    fs_list_t unvisited;
    fs_list_init(&unvisited);
    for (fs_list_t *node; (node = fs_list_pop(&win->dirty));) {
        fs_list_append(&unvisited, node);
        start_in_sweep(FS_CONTAINER_OF(node, fs_link_t, dirty_node), reach);
    }
    for (fs_list_t *node; (node = fs_list_pop(&unvisited));) {
        fs_list_append(&win->dirty, node);
        finish_in_sweep(FS_CONTAINER_OF(node, fs_link_t, dirty_node), reach, first);
    }
    win->sweeping = false;
}

/* Another thread has taken the dirty links out of sight, and may wait longer than this one must. */
static FS_COLD void sweep_beside_another(farside_win_t *win, fs_reach_t reach, fs_fault_t *first)
{
    FS_LIST_EACH (node, &win->all_links) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, window_node);
        if (fs_list_linked(&link->dirty_node))
            start_in_sweep(link, reach);
    }
    FS_LIST_EACH (node, &win->all_links) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, window_node);
        if (fs_list_linked(&link->dirty_node))
            finish_in_sweep(link, reach, first);
    }
}

farside_status_t fs_window_flush(farside_win_t *win, fs_reach_t reach)
{
    fs_fault_t first = {0};
    if (FS_UNLIKELY(win->sweeping))
        sweep_beside_another(win, reach, &first);
    else
        sweep_dirty(win, reach, &first);
    return fs_fault_take(&first);
}
