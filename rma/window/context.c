/* Making, starting and ending a context. */
#include "rma/window/parts.h"

#include <inttypes.h>

#include "base/sized.h"
#include "net/progress/membership.h"
#include "net/progress/net.h"
#include "rma/core/directory.h"
#include "rma/core/gpudirect.h"
#include "rma/link/device_queue.h"
#include "rma/link/pending.h"
#include "rma/route/scatter.h"
#include "rma/target/dispatch.h"
#include "rma/target/lock_queue.h"

static void on_peer_added(fs_peer_t *peer)
{
    fs_list_init(&fs_stream_of(peer)->links);
    fs_list_init(&fs_stream_of(peer)->awaited_node);
}

static void on_peer_failed(fs_peer_t *peer)
{
    FS_LIST_EACH (node, &fs_stream_of(peer)->links) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, stream_node);
        fs_link_break(link, fs_link_lost(link));
        fs_target_drop(link);
        fs_lock_queue_advance(link->win);
    }
    fs_target_run_unblocked(FS_CONTAINER_OF(peer->net, farside_context_t, net));
}

/* A few in each audit, in a circle. One that is in a window stays, to be named in errors. */
static void tidy_peers(fs_net_t *net)
{
    enum { PEERS_PER_AUDIT = 8 };
    for (int i = 0; i < PEERS_PER_AUDIT; i++) {
        fs_peer_t *peer = FS_CONTAINER_OF(fs_list_pop(&net->peers), fs_peer_t, node);
        fs_list_append(&net->peers, &peer->node);
        if (!fs_list_linked(&fs_stream_of(peer)->awaited_node))
            fs_peer_tidy(peer);
    }
}

/* Finds the dead where no call is waiting for them: behind a callback, or holding our locks. */
static void audit(fs_net_t *net)
{
    farside_context_t *context = FS_CONTAINER_OF(net, farside_context_t, net);
    FS_LIST_EACH (node, &context->awaited) {
        fs_peer_stream_t *stream = FS_CONTAINER_OF(node, fs_peer_stream_t, awaited_node);
        if (stream->pendings > 0)
            fs_peer_watch(&stream->peer);
        else
            fs_list_remove(node);
    }
    tidy_peers(net);
    fs_log_stalled_creation(context);
    FS_LIST_EACH (node, &context->retrying) {
        const fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, target.blocked_node);
        if (link->target.awaited_lock)
            fs_evict_if_dead(&link->target.awaited_lock->holder, net->self);
        else
            fs_peer_watch(link->peer);
    }
    FS_LIST_EACH (node, &context->contended)
        fs_lock_queue_audit(FS_CONTAINER_OF(node, farside_win_t, contended_node));
    FS_LIST_EACH (node, &context->windows)
        fs_scatter_audit(FS_CONTAINER_OF(node, farside_win_t, context_node));
    fs_target_run_unblocked(context);
}

static bool retry(fs_net_t *net)
{
    farside_context_t *context = FS_CONTAINER_OF(net, farside_context_t, net);
    bool ran = fs_target_retry(context);
    net->retries |= fs_batches_collect(context);
    return fs_queues_poll(context) || ran;
}

static bool run_deferred(fs_net_t *net)
{
    farside_context_t *context = FS_CONTAINER_OF(net, farside_context_t, net);
    return context->exchanges.catch_up && context->exchanges.catch_up(context);
}

static const fs_net_client_t client = {sizeof(fs_peer_stream_t),
                                       on_peer_added,
                                       fs_target_deliver,
                                       on_peer_failed,
                                       audit,
                                       retry,
                                       run_deferred};

static farside_status_t configure(farside_context_t *context,
                                  const farside_context_options_t *options)
{
    const uint64_t known = FARSIDE_CONTEXT_THREADS | FARSIDE_CONTEXT_MANUAL_PROGRESS;
    farside_status_t status =
        fs_sized_read(&context->options, sizeof context->options, options, "context options");
    if (status != FARSIDE_OK)
        return status;
    if (context->options.flags & ~known)
        return FS_FAIL(FARSIDE_ERR_ARG, "the context flags 0x%" PRIx64 " are unknown",
                       context->options.flags & ~known);
    if (context->options.job_size < 0)
        return FS_FAIL(FARSIDE_ERR_ARG, "the job's size %" PRId64 " is negative",
                       context->options.job_size);
    context->threaded = context->options.flags & FARSIDE_CONTEXT_THREADS;
    status = fs_settings_read(&context->settings);
    return status == FARSIDE_OK ? fs_gpu_create(&context->settings, &context->gpu) : status;
}

static bool allows_threads(const farside_context_t *context)
{
    return context->settings.progress == FS_PROGRESS_THREAD &&
           !(context->options.flags & FARSIDE_CONTEXT_MANUAL_PROGRESS);
}

farside_status_t farside_context_create(const farside_context_options_t *options,
                                        farside_context_t **created)
{
    if (!created)
        return fs_return(__func__, FS_NULL_ARGUMENT("pointer to the context"));
    farside_context_t *context = calloc(1, sizeof *context);
    if (!context)
        return fs_return(__func__, FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a context"));
    farside_status_t status = configure(context, options);
    if (status != FARSIDE_OK) {
        free(context);
        return fs_return(__func__, status);
    }
    fs_net_init(&context->net, &context->settings, &client);
    context->net.heap.wants_large_pages = context->settings.large_pages && allows_threads(context);
    fs_list_init(&context->windows);
    fs_list_init(&context->directories);
    fs_list_init(&context->awaited);
    fs_list_init(&context->typed);
    fs_list_init(&context->contended);
    fs_list_init(&context->unblocked);
    fs_list_init(&context->retrying);
    fs_list_init(&context->sending);
    fs_list_init(&context->batching);
    fs_list_init(&context->queuing);
    fs_list_init(&context->finished);
    context->batches = fs_pool_of(FS_BATCH_BYTES, SIZE_MAX);
    /* A program that once has so many in flight will again, so all are kept. */
    context->pendings = fs_pool_of(sizeof(fs_pending_t), SIZE_MAX);
    context->requests = fs_pool_of(sizeof(farside_request_t), SIZE_MAX);
    *created = context;
    return FARSIDE_OK;
}

farside_status_t fs_context_start(farside_context_t *context)
{
    farside_status_t status =
        fs_net_start(&context->net, allows_threads(context), context->options.job_size);
    if (status == FARSIDE_OK)
        atomic_store_explicit(&context->started, true, memory_order_release);
    return status;
}

farside_status_t farside_context_destroy(farside_context_t *context)
{
    if (!context)
        return fs_return(__func__, FS_NULL_ARGUMENT("context"));
    if (context->exchanges.reap)
        context->exchanges.reap(context);
    fs_context_lock(context);
    size_t windows = context->window_count;
    if (context->settings.stats)
        fs_stats_report(context);
    fs_requests_call_back(context);
    fs_context_unlock(context);
    if (windows > 0)
        return fs_return(__func__,
                         FS_FAIL(FARSIDE_ERR_SYNC, "the context still has %zu windows", windows));
    fs_context_lock(context);
    fs_directories_free(context);
    fs_gpudirect_free_all(context);
    fs_context_unlock(context);
    fs_net_destroy(&context->net);
    fs_gpu_destroy(context->gpu);
    fs_pool_drain(&context->batches);
    fs_pool_drain(&context->pendings);
    fs_pool_drain(&context->requests);
    fs_map_destroy(&context->windows_by_handle);
    free(context);
    return FARSIDE_OK;
}

static farside_status_t start_unlocked(farside_context_t *context, bool with_worker)
{
    fs_context_lock(context);
    farside_status_t status = fs_context_start(context);
    if (status == FARSIDE_OK && with_worker)
        status = fs_net_start_worker(&context->net);
    fs_context_unlock(context);
    return status;
}

farside_status_t farside_context_address(farside_context_t *context, const void **address,
                                         size_t *bytes)
{
    if (!context || !address || !bytes)
        return fs_return(__func__, FS_NULL_ARGUMENT(context ? "pointer to a result" : "context"));
    farside_status_t status = start_unlocked(context, true);
    if (status == FARSIDE_OK) {
        *address = context->net.address;
        *bytes = context->net.address->bytes;
    }
    return fs_return(__func__, status);
}

farside_status_t farside_context_describe(farside_context_t *context, fs_describe_t visit,
                                          void *arg)
{
    if (!context || !visit)
        return fs_return(__func__, FS_NULL_ARGUMENT(context ? "visitor" : "context"));
    farside_status_t status = start_unlocked(context, false);
    if (status != FARSIDE_OK)
        return fs_return(__func__, status);
    visit(arg, "versions", "farside", farside_version());
    fs_net_describe(&context->net, visit, arg);
    fs_gpu_describe(context->gpu, visit, arg);
    return FARSIDE_OK;
}

farside_status_t fs_check_allocation(int64_t bytes, int64_t alignment)
{
    if (bytes < 0)
        return FS_FAIL(FARSIDE_ERR_ARG, "the size %" PRId64 " is negative", bytes);
    if (alignment < 0 || (alignment & (alignment - 1)))
        return FS_FAIL(FARSIDE_ERR_ARG, "the alignment %" PRId64 " is not a power of two",
                       alignment);
    return FARSIDE_OK;
}

farside_status_t farside_alloc(farside_context_t *context, int64_t bytes, int64_t alignment,
                               void **memory)
{
    if (!context || !memory)
        return fs_return(__func__, FS_NULL_ARGUMENT(context ? "pointer to the memory" : "context"));
    farside_status_t status = fs_check_allocation(bytes, alignment);
    if (status != FARSIDE_OK)
        return fs_return(__func__, status);
    status =
        fs_heap_alloc_private(&context->net.heap, (uint64_t)bytes, (uint64_t)alignment, memory);
    return fs_return(__func__, status);
}

farside_status_t farside_free(farside_context_t *context, void *memory)
{
    if (!context)
        return fs_return(__func__, FS_NULL_ARGUMENT("context"));
    if (!memory || fs_heap_free(&context->net.heap, memory))
        return FARSIDE_OK;
    return fs_return(__func__,
                     FS_FAIL(FARSIDE_ERR_ARG, "%p is not memory from farside_alloc", memory));
}
