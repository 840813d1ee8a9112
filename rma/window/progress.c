/* farside_progress. It runs inside the host's own loop, so it never sleeps. */
#include <sched.h>

#include "net/progress/poll.h"
#include "rma/link/request.h"

/* A same-host origin's next frame often comes sooner than the host's loop would come back. */
static void linger(farside_context_t *context)
{
    fs_net_t *net = &context->net;
    if (net->ucx_users || net->oversubscribed)
        return;
    for (int idle = 0, polls = 0;
         idle < FS_LINGERING_POLLS && polls < FS_MOST_LINGERING_POLLS &&
         fs_list_empty(&context->finished) && !fs_mutex_contended(&net->mutex);
         polls++)
        idle = fs_net_poll(net) ? 0 : idle + 1;
}

static bool progress(farside_context_t *context)
{
    /* Whoever has the mutex may be waiting for this core. */
    if (!fs_mutex_try(&context->net.mutex)) {
        sched_yield();
        return false;
    }
    bool worked = fs_net_poll(&context->net);
    if (worked || ++context->idle_calls % FS_IDLE_CALLS_PER_VISIT == 0)
        fs_net_note_visit(&context->net);
    if (worked)
        linger(context);
    fs_pause_t pause = fs_backoff_after_poll(&context->progress_backoff, &context->net, worked);
    if (!fs_list_empty(&context->finished))
        worked |= fs_requests_call_back(context);
    fs_context_unlock(context);
    if (pause != FS_PAUSE_NONE)
        sched_yield();
    return worked;
}

void fs_log_stalled_creation(farside_context_t *context)
{
    int64_t since = context->gathering.since, waited = since ? fs_now() - since : 0;
    if (!context->settings.stall_time || waited <= context->settings.stall_time)
        return;
    farside_log("rank %d of %d has waited %.1f s for the other ranks to make a window",
                context->gathering.rank, context->gathering.size, (double)waited / FS_SECOND);
    context->gathering.since = 0;
}

farside_status_t farside_progress(farside_context_t *context, bool *busy)
{
    if (!context)
        return fs_return(__func__, FS_NULL_ARGUMENT("context"));
    bool worked = false;
    if (atomic_load_explicit(&context->started, memory_order_acquire)) {
        worked = progress(context);
    } else if (context->gathering.since) {
        fs_context_lock(context);
        fs_log_stalled_creation(context);
        fs_context_unlock(context);
    }
    if (busy)
        *busy = worked;
    return FARSIDE_OK;
}
