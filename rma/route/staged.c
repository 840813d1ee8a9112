/*
 * Short puts from a device that have to pass through host memory. Each queues its copy to the host,
 * and they are all issued from there later, so that the device is waited for once.
 */
#include "rma/link/device_queue.h"
#include "rma/link/flush.h"
#include "rma/route/choice.h"
#include "rma/route/direct.h"
#include "rma/route/rdma.h"

/* Its data follows it. */
typedef struct put {
    int64_t disp;
    fs_span_t span;
} put_t;

typedef struct puts {
    uint64_t failures_before; /* of the link's queue */
    size_t used;
    _Alignas(8) char bytes[256 << 10];
} puts_t;

typedef struct state {
    puts_t *puts;
    uintptr_t issuer; /* the thread that is issuing earlier ones; otherwise zero */
} state_t;

static size_t length_of(int64_t bytes)
{
    return sizeof(put_t) + fs_align_up((size_t)bytes, 8);
}

static farside_status_t prepare(fs_link_t *link, fs_region_t *region, unsigned *kinds)
{
    *kinds &=
        link->win->origin_may_be_device && !fs_region_is_direct(link, region) ? FS_TRANSFERS : 0;
    return FARSIDE_OK;
}

static bool suits(fs_link_t *link, const fs_region_t *region, const fs_operation_t *operation)
{
    return operation->action.origin.device && !operation->notifies && !operation->type &&
           !operation->wanted && operation->span.bytes <= FS_LARGEST_STAGED &&
           !(region && fs_rdma_puts_in_place(link, region, operation));
}

static bool stage(fs_link_t *link, state_t *state, const fs_operation_t *operation)
{
    if (!state->puts && (state->puts = malloc(sizeof *state->puts))) {
        state->puts->failures_before = link->origin.queue.failures;
        state->puts->used = 0;
        fs_link_mark_dirty(link);
    }
    puts_t *puts = state->puts;
    size_t length = length_of(operation->span.bytes);
    if (!puts || puts->used + length > sizeof puts->bytes)
        return false;
    put_t *put = (put_t *)(void *)(puts->bytes + puts->used);
    fs_buffer_t data = fs_host_bytes(put + 1);
    if (!fs_link_enqueue(link, NULL, &data, 0, &operation->action.origin, 0, operation->span.bytes))
        return false;
    *put = (put_t){operation->disp, operation->span};
    puts->used += length;
    return true;
}

static farside_status_t issue(fs_link_t *link, fs_region_t *region, fs_operation_t *operation)
{
    (void)region;
    operation->declined = !stage(link, FS_ROUTE_STATE(link, FS_ROUTE_STAGED, state_t), operation);
    return FARSIDE_OK;
}

static void issue_from_host(fs_link_t *link, const puts_t *puts)
{
    for (size_t at = 0; at < puts->used;) {
        const put_t *put = (const put_t *)(const void *)(puts->bytes + at);
        fs_operation_t operation;
        fs_operation_init(&operation, FS_RECORD_PUT, link->rank, put->disp, NULL);
        operation.action.origin = fs_host_bytes(put + 1);
        operation.span = put->span;
        fs_keep_first(&link->origin.fault, fs_route_operation(link->win, &operation));
        at += length_of(put->span.bytes);
    }
    /* A route may still be reading from them. */
    fs_link_flush_routes(link, ~FS_VIA_FRAMES, FS_REACH_LOCAL, true);
}

static bool is_idle(fs_link_t *link)
{
    const state_t *state = FS_ROUTE_STATE(link, FS_ROUTE_STAGED, state_t);
    return !state->puts && !state->issuer;
}

/* Issuing them changes the link's route, and so comes here again. */
static void flush(fs_link_t *link, fs_reach_t reach, bool waits)
{
    state_t *state = FS_ROUTE_STATE(link, FS_ROUTE_STAGED, state_t);
    (void)reach;
    if (!waits || state->issuer == fs_thread_id())
        return;
    fs_wait_t wait = fs_wait_on(link, "another thread's puts", &link->win->stats.direct.wait_ns);
    while (state->issuer)
        fs_wait_step(&wait);
    puts_t *puts = state->puts;
    if (!puts)
        return;
    *state = (state_t){.issuer = fs_thread_id()};
    fs_link_await_queue(link);
    /* After a failed copy the data is not there. */
    if (link->origin.queue.failures == puts->failures_before)
        issue_from_host(link, puts);
    state->issuer = 0;
    free(puts);
}

const fs_route_t fs_route_staged = {.occasional = true,
                                    .defers = true,
                                    .prepare = prepare,
                                    .suits = suits,
                                    .issue = issue,
                                    .is_idle = is_idle,
                                    .flush = flush};
