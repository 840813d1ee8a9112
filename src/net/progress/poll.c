#include "net/progress/poll.h"

#include "net/frame.h"
#include "net/progress/membership.h"
#include "net/shm/mailbox.h"
#include "net/shm/ring.h"
#include "net/ucx/arrival.h"
#include "net/ucx/ucx.h"
#include "net/wakeup.h"

enum { POLLS_BEFORE_REAPING = 4096 };

static bool take_in(fs_net_t *net, bool with_ucx)
{
    bool busy = fs_mailbox_poll(net, fs_peer_learn);
    if (FS_UNLIKELY(!fs_list_empty(&net->mailbox.backlogged)))
        busy |= fs_rings_write_backlogs(net);
    if (with_ucx && net->ucx.worker) {
        busy |= ucp_worker_progress(net->ucx.worker) != 0;
        if (FS_UNLIKELY(!fs_list_empty(&net->holding)))
            busy |= fs_messages_deliver_held(net, fs_peer_learn);
    }
    return busy;
}

/* What a peer sent before it ended still counts, such as its part of a last barrier. */
static FS_COLD void reap(fs_net_t *net)
{
    for (int i = 0; i < POLLS_BEFORE_REAPING && take_in(net, true); i++)
        continue;
    fs_peers_reap(net);
}

static void read_clock(fs_net_t *net)
{
    net->now = fs_now();
    /* For waits in the host's loop, which name no peer. */
    if (FS_UNLIKELY(net->now >= net->mailbox.next_wake) && net->mailbox.latest_reader) {
        net->mailbox.next_wake = net->now + FS_AWAY_AFTER / 2;
        fs_ring_wake_if_away(net->mailbox.latest_reader, net->now);
    }
    if (FS_UNLIKELY(net->now >= net->next_audit)) {
        net->next_audit = net->now + FS_AUDIT_PERIOD;
        net->client->audit(net);
    }
}

void fs_net_audit_by(fs_net_t *net, int64_t time)
{
    if (time < net->next_audit) {
        net->next_audit = time;
        fs_helper_wake(&net->helper);
    }
}

static bool turn(fs_net_t *net, bool with_ucx)
{
    fs_frames_send_all(net);
    bool busy = !net->congested && take_in(net, with_ucx);
    if (FS_UNLIKELY(net->retries))
        busy |= net->client->retry(net);
    if (FS_UNLIKELY(!fs_list_empty(&net->failing))) {
        reap(net);
        busy = true;
    }
    fs_frames_send_all(net);
    return busy;
}

void fs_net_note_visit(fs_net_t *net)
{
    read_clock(net);
    fs_net_promise_poll(net, net->now);
    if (FS_UNLIKELY(net->helper.served_at))
        fs_helper_count_waking(&net->helper, !fs_is_away(net->helper.served_at, net->now));
    net->helper.served_at = 0;
}

/*
 * Each message wakes a helper that sleeps on UCX. If we have taken the message by then, the kernel
 * puts that thread back to sleep unawares, and it would disturb us for ever. So we wake it
 * properly.
 */
static void note_message_taken(fs_helper_t *helper)
{
    atomic_store_explicit(&helper->application_served, true, memory_order_relaxed);
    if (atomic_load_explicit(&helper->listening_for, memory_order_relaxed) > 0 &&
        atomic_fetch_sub(&helper->listening_for, 1) == 1)
        fs_helper_wake(helper);
}

bool fs_net_poll(fs_net_t *net)
{
    uint64_t moved = net->bytes_moved;
    bool busy = turn(net, net->ucx_users || net->polls % FS_POLLS_PER_UNUSED_UCX == 0);
    bool from_ucx = busy && net->ucx_users;
    if (++net->polls % FS_POLLS_PER_CLOCK == 0 || from_ucx ||
        net->bytes_moved - moved >= FS_SMALLEST_FRAME)
        fs_net_note_visit(net);
    /* Last, since a helper that it wakes must find us back. */
    if (from_ucx)
        note_message_taken(&net->helper);
    return busy;
}

bool fs_net_serve(fs_net_t *net)
{
    read_clock(net);
    return turn(net, true);
}

/* A failed attempt undoes the arming on which the helper may be asleep. */
static fs_arming_t fail_to_arm(fs_net_t *net, fs_arming_t outcome)
{
    if (!fs_helper_is_caller(&net->helper))
        fs_helper_wake(&net->helper);
    return outcome;
}

fs_arming_t fs_net_arm(fs_net_t *net)
{
    if (fs_net_serve(net))
        return FS_WORKED;
    /* A backlog moves when its reader does, which wakes nobody. */
    if (net->retries || !fs_list_empty(&net->mailbox.backlogged))
        return FS_UNARMED;
    fs_mailbox_set_sleeping(net, true);
    fs_memory_fence();
    if (fs_mailbox_poll(net, fs_peer_learn)) {
        fs_mailbox_set_sleeping(net, false);
        return fail_to_arm(net, FS_WORKED);
    }
    if (net->ucx.lacks_events && net->ucx_users)
        return FS_UNARMED;
    bool armed = !net->ucx.worker || ucp_worker_arm(net->ucx.worker) == UCS_OK;
    return armed ? FS_ARMED : fail_to_arm(net, FS_UNARMED);
}

/* The wakeup is left for the helper, which would otherwise sleep on with nobody to wake it. */
void fs_net_sleep(fs_net_t *net, int64_t time)
{
    fs_arming_t outcome = fs_net_arm(net);
    if (outcome == FS_WORKED)
        return;
    int event_fd = outcome == FS_ARMED ? net->ucx.event_fd : -1;
    fs_mutex_unlock(&net->mutex);
    fs_wakeup_await(&net->helper, event_fd, time, !net->helper.running);
    fs_mutex_lock(&net->mutex);
}
