/* Making and freeing windows. */
#include <inttypes.h>

#include "base/sized.h"
#include "net/progress/membership.h"
#include "net/progress/net.h"
#include "net/shm/mapping.h"
#include "rma/core/directory.h"
#include "rma/core/exposure.h"
#include "rma/core/tally.h"
#include "rma/link/card.h"
#include "rma/link/epoch.h"
#include "rma/link/flush.h"
#include "rma/link/pending.h"
#include "rma/link/type_cache.h"
#include "rma/sync/barrier.h"
#include "rma/target/dispatch.h"
#include "rma/window/parts.h"

/* Direct readers beyond one for each processor, or this many, hold the lock through the handler. */
enum { FEWEST_READER_SLOTS = 16 };

/* This rank's wishes, and then what came of them. */
typedef struct plan {
    farside_flavor_t flavor;
    void *base;
    int64_t bytes;
    int64_t disp_unit;
    bool has_results; /* the pointers for them are not null */
    farside_win_options_t options;
    farside_win_t *made;
} plan_t;

static farside_status_t check_plan(plan_t *plan, const farside_win_options_t *given)
{
    farside_win_options_t *options = &plan->options;
    farside_status_t status = fs_sized_read(options, sizeof *options, given, "window options");
    if (status == FARSIDE_OK)
        status = fs_check_allocation(plan->bytes, options->alignment);
    if (status == FARSIDE_OK && plan->flavor == FARSIDE_FLAVOR_CREATE)
        status = fs_check_memory(plan->base, plan->bytes);
    if (status != FARSIDE_OK)
        return status;
    if (plan->disp_unit <= 0)
        return FS_FAIL(FARSIDE_ERR_ARG, "the displacement unit %" PRId64 " is not positive",
                       plan->disp_unit);
    if ((status = fs_check_counter_count(options->counters)) != FARSIDE_OK)
        return status;
    if (options->flags & ~(uint64_t)(FARSIDE_WIN_PARTIAL_RECEIVES | FARSIDE_WIN_OPTIONAL_ATTACH))
        return FS_FAIL(FARSIDE_ERR_ARG, "the window options have unknown flags: %#" PRIx64,
                       options->flags);
    /* A hint from a later release is ignored, like any that MPI does not know. */
    options->hints &= 2 * FARSIDE_HINT_LAZY_LOCKS - 1;
    return plan->has_results ? FARSIDE_OK : FS_NULL_ARGUMENT("pointer to a result");
}

static farside_status_t new_window(const fs_vote_t *vote, const plan_t *plan, farside_win_t **made)
{
    const farside_group_t *group = vote->group;
    size_t size = (size_t)group->size,
           member_bytes = fs_member_bytes(vote->locked, group->size, plan->flavor);
    farside_win_t *win = calloc(1, sizeof *win + size * (sizeof *win->links + member_bytes));
    if (!win)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a window of %d ranks", group->size);
    win->links = (void *)(win + 1);
    win->members = (char *)(win->links + size);
    win->member_bytes = member_bytes;
    win->context = vote->locked;
    win->group = *group;
    win->rank = group->rank;
    win->size = group->size;
    win->holder = fs_holder_of(group->rank, fs_address_tag(vote->locked->net.address));
    win->flavor = plan->flavor;
    win->hints = plan->options.hints;
    win->partial_receives = plan->options.flags & FARSIDE_WIN_PARTIAL_RECEIVES;
    win->optional_attach = plan->options.flags & FARSIDE_WIN_OPTIONAL_ATTACH;
    win->disp_unit = plan->disp_unit;
    win->dead_rank = -1;
    win->tally.thread = fs_thread_id();
    win->stats = (farside_stats_t){.windows = 1};
    fs_list_t *lists[] = {&win->all_links,      &win->lock_queue,  &win->lock_holders,
                          &win->contended_node, &win->exposed,     &win->active,
                          &win->dirty,          &win->context_node};
    for (size_t i = 0; i < FS_COUNT_OF(lists); i++)
        fs_list_init(lists[i]);
    *made = win;
    return FARSIDE_OK;
}

static farside_status_t allocate_control(farside_win_t *win, int64_t counters)
{
    fs_net_t *net = &win->context->net;
    win->shape = (fs_control_shape_t){
        (uint32_t)fs_min(win->size, fs_max(FEWEST_READER_SLOTS, net->topology.processors)),
        fs_context_registers(win->context) && win->flavor != FARSIDE_FLAVOR_SHARED
            ? (uint32_t)win->size
            : 0,
        counters ? (uint32_t)counters : FARSIDE_DEFAULT_COUNTERS};
    size_t bytes = fs_control_bytes(&win->shape);
    void *control;
    farside_status_t status = fs_heap_alloc(&net->heap, bytes, _Alignof(fs_control_t), &control);
    if (status != FARSIDE_OK)
        return status;
    win->control = memset(control, 0, bytes);
    win->control->counters = win->shape.counters;
    win->control_share = fs_heap_share(&net->heap, control, bytes);
    return FARSIDE_OK;
}

static farside_status_t expose(farside_win_t *win, const plan_t *plan)
{
    fs_net_t *net = &win->context->net;
    void *base = plan->base;
    farside_status_t status = FARSIDE_OK;
    if (plan->flavor == FARSIDE_FLAVOR_SHARED && !(win->hints & FARSIDE_HINT_SHARED_NONCONTIG)) {
        win->exposure.range.bytes = (uint64_t)plan->bytes;
        return FARSIDE_OK;
    }
    if (plan->flavor == FARSIDE_FLAVOR_ALLOCATE || plan->flavor == FARSIDE_FLAVOR_SHARED) {
        fs_on_fork_t on_fork =
            plan->flavor == FARSIDE_FLAVOR_SHARED ? FS_FORK_SHARES : FS_FORK_VIEWS;
        status = fs_heap_alloc_zeros(&net->heap, (uint64_t)plan->bytes,
                                     (uint64_t)plan->options.alignment, on_fork, &win->allocation);
        base = win->allocation;
    }
    return status == FARSIDE_OK ? fs_exposure_open(win, &win->exposure, base, plan->bytes) : status;
}

/* Otherwise the group finds out together whether any of its ranks does. */
static bool surely_needs_worker(const fs_net_t *net)
{
    return !net->ucx.has_shared_memory || fs_peer_lacks_worker(net->self);
}

static farside_status_t enlist(farside_context_t *context, farside_win_t *win)
{
    if (context->window_count == FARSIDE_MAX_WINDOWS)
        return FS_FAIL(FARSIDE_ERR_LIMIT, "a context can have %d windows", FARSIDE_MAX_WINDOWS);
    farside_status_t status =
        fs_map_put(&context->windows_by_handle, context->latest_handle + 1, win);
    if (status == FARSIDE_OK) {
        win->handle = ++context->latest_handle;
        context->window_count++;
        fs_list_append(&context->windows, &win->context_node);
    }
    return status;
}

/* Afterwards the window can be served, which a peer may ask for before our allgather returns. */
static farside_status_t prepare(const fs_vote_t *vote, const plan_t *plan, farside_win_t **win)
{
    farside_context_t *context = vote->locked;
    farside_status_t status = fs_context_start(context);
    if (status == FARSIDE_OK && surely_needs_worker(&context->net))
        status = fs_net_start_worker(&context->net);
    if (status == FARSIDE_OK)
        status = new_window(vote, plan, win);
    if (status == FARSIDE_OK)
        status = allocate_control(*win, plan->options.counters);
    if (status == FARSIDE_OK)
        status = expose(*win, plan);
    return status == FARSIDE_OK ? enlist(context, *win) : status;
}

static void destroy_link(fs_link_t *link)
{
    fs_peer_stream_t *stream = fs_stream_of(link->peer);
    if (stream->sending == link)
        stream->sending = NULL;
    if (stream->receiving == link)
        stream->receiving = NULL;
    if (!fs_list_empty(&link->origin.replies))
        fs_link_break(link, FS_FAIL(FARSIDE_ERR_SYNC, "the window was freed"));
    fs_list_remove(&link->stream_node);
    fs_list_remove(&link->window_node);
    fs_target_drop(link);
    fs_list_remove(&link->target.lock_node);
    fs_regions_drop(link);
    fs_type_cache_free(link);
    fs_fault_clear(&link->broken);
    fs_fault_clear(&link->origin.fault);
    fs_fault_clear(&link->origin.refusal);
    fs_batch_discard(link);
    link->peer->users--;
    free(link);
}

/* At whatever stage its making ended. */
static void destroy(farside_win_t *win)
{
    farside_context_t *context = win->context;
    fs_map_remove(&context->windows_by_handle, win->handle);
    context->window_count -= win->handle != 0;
    fs_list_remove(&win->context_node);
    fs_list_remove(&win->contended_node);
    FS_LIST_EACH (node, &win->all_links)
        destroy_link(FS_CONTAINER_OF(node, fs_link_t, window_node));
    fs_directory_release(context, win->directory);
    fs_attachments_free(win);
    fs_window_deregister(win);
    fs_mapping_release(win->block_mapping);
    if (win->allocation)
        fs_heap_free(&context->net.heap, win->allocation);
    if (win->control)
        fs_heap_free(&context->net.heap, win->control);
    free((void *)win->more_counters);
    fs_tallies_free(win);
    free(win);
}

static void look_for_gpus(farside_win_t *win)
{
    farside_context_t *context = win->context;
    win->origin_may_be_device =
        !(win->hints & FARSIDE_HINT_HOST_ORIGINS) && fs_gpu_possible(context->gpu);
    if (win->origin_may_be_device && !context->host_memory.brk_start)
        context->host_memory = fs_host_memory_survey();
    if (win->origin_may_be_device)
        win->tally.stack = fs_own_stack();
    else
        win->unchecked_thread = win->tally.thread;
}

static void *start_of_own_part(const farside_win_t *win)
{
    return (void *)(uintptr_t)win->exposure.range.start;
}

static farside_status_t make_locked(fs_vote_t *vote, plan_t *plan,
                                    const farside_win_options_t *options)
{
    farside_win_t *win = NULL;
    farside_status_t own = check_plan(plan, options);
    if (own == FARSIDE_OK)
        own = prepare(vote, plan, &win);
    farside_status_t status = fs_bootstrap_exchange(
        vote, fs_member_bytes(vote->locked, vote->group->size, plan->flavor), win, own);
    if (status == FARSIDE_OK && own == FARSIDE_OK)
        look_for_gpus(win);
    if (status == FARSIDE_OK && plan->flavor == FARSIDE_FLAVOR_SHARED)
        status = fs_shared_assemble(vote, win, plan->options.alignment);
    if (status != FARSIDE_OK || own != FARSIDE_OK) {
        if (win)
            destroy(win);
        return status;
    }
    plan->base = start_of_own_part(win);
    win->placed =
        (win->allocation || win->block) &&
        fs_topology_place(&win->context->net.topology, plan->base, win->exposure.range.bytes);
    plan->made = win;
    return FARSIDE_OK;
}

static farside_status_t make(farside_context_t *context, const farside_group_t *given, plan_t *plan,
                             const farside_win_options_t *options, farside_win_t **win)
{
    farside_group_t group;
    fs_vote_t vote;
    farside_status_t status = context ? fs_group_read(&group, given) : FS_NULL_ARGUMENT("context");
    if (status == FARSIDE_OK)
        status = fs_vote_open(&vote, &group, fs_member_bytes(context, group.size, plan->flavor),
                              context);
    if (status != FARSIDE_OK)
        return status;
    fs_context_lock(context);
    int64_t began = fs_stats_clock(context);
    status = make_locked(&vote, plan, options);
    fs_stats_count_call(context, &context->history.making[plan->flavor], began);
    fs_context_unlock(context);
    fs_vote_close(&vote);
    if (status == FARSIDE_OK && win)
        *win = plan->made;
    return status;
}

farside_status_t farside_win_create(farside_context_t *context, const farside_group_t *group,
                                    void *base, int64_t bytes, int64_t disp_unit,
                                    const farside_win_options_t *options, farside_win_t **win)
{
    plan_t plan = {FARSIDE_FLAVOR_CREATE, base, bytes, disp_unit, .has_results = win != NULL};
    return fs_return(__func__, make(context, group, &plan, options, win));
}

static farside_status_t allocate(farside_context_t *context, const farside_group_t *group,
                                 plan_t plan, const farside_win_options_t *options, void **base,
                                 farside_win_t **win)
{
    plan.has_results = base && win;
    farside_status_t status = make(context, group, &plan, options, win);
    if (status == FARSIDE_OK && base)
        *base = plan.base;
    return status;
}

farside_status_t farside_win_allocate(farside_context_t *context, const farside_group_t *group,
                                      int64_t bytes, int64_t disp_unit,
                                      const farside_win_options_t *options, void **base,
                                      farside_win_t **win)
{
    plan_t plan = {FARSIDE_FLAVOR_ALLOCATE, .bytes = bytes, .disp_unit = disp_unit};
    return fs_return(__func__, allocate(context, group, plan, options, base, win));
}

farside_status_t farside_win_allocate_shared(farside_context_t *context,
                                             const farside_group_t *group, int64_t bytes,
                                             int64_t disp_unit,
                                             const farside_win_options_t *options, void **base,
                                             farside_win_t **win)
{
    plan_t plan = {FARSIDE_FLAVOR_SHARED, .bytes = bytes, .disp_unit = disp_unit};
    return fs_return(__func__, allocate(context, group, plan, options, base, win));
}

farside_status_t farside_win_create_dynamic(farside_context_t *context,
                                            const farside_group_t *group,
                                            const farside_win_options_t *options,
                                            farside_win_t **win)
{
    plan_t plan = {FARSIDE_FLAVOR_DYNAMIC, .disp_unit = 1, .has_results = win != NULL};
    return fs_return(__func__, make(context, group, &plan, options, win));
}

/* Keys and mappings go before the barrier, since their owners may free the memory right after. */
static void withdraw(farside_win_t *win, fs_fault_t *unreported)
{
    fs_epoch_end_fence(win);
    FS_LIST_EACH (node, &win->all_links)
        fs_card_await(FS_CONTAINER_OF(node, fs_link_t, window_node));
    fs_keep_first(unreported, fs_window_flush(win, FS_REACH_REMOTE));
    win->closing = true;
    fs_shared_withdraw(win);
    if (win->placed)
        fs_topology_unplace(&win->context->net.topology, start_of_own_part(win),
                            win->exposure.range.bytes);
    FS_LIST_EACH (node, &win->all_links) {
        const fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, window_node);
        if (link->peer->failed && win->dead_rank < 0)
            win->dead_rank = link->rank;
    }
    FS_LIST_EACH (node, &win->all_links) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, window_node);
        fs_regions_drop(link);
        fs_target_close(link);
    }
    fs_target_run_unblocked(win->context);
}

static void end_and_unlock(farside_win_t *win)
{
    farside_context_t *context = win->context;
    fs_frames_send_all(&context->net);
    fs_stats_retire(win);
    destroy(win);
    fs_context_unlock(context);
}

void fs_window_discard(farside_win_t *win)
{
    fs_context_lock(win->context);
    fs_fault_t unreported = {0};
    withdraw(win, &unreported);
    fs_fault_clear(&unreported);
    end_and_unlock(win);
}

farside_status_t farside_win_free(farside_win_t *win)
{
    if (!win)
        return fs_return(__func__, FS_NULL_ARGUMENT("window"));
    farside_context_t *context = win->context;
    fs_context_lock(context);
    const char *epoch = win->posted ? "post" : fs_access_epoch_name(win);
    if (epoch)
        return fs_window_return(__func__, win,
                                FS_FAIL(FARSIDE_ERR_SYNC, "the epoch of %s is still open", epoch));
    fs_fault_t failure = {0};
    int64_t began = fs_stats_clock(context);
    uint64_t sync_wait_ns = win->stats.sync_wait_ns;
    withdraw(win, &failure);
    farside_status_t status = fs_barrier(win, "the window's end");
    fs_keep_first(&failure, status);
    if (status != FARSIDE_OK)
        fs_barrier_among_survivors(win);
    win->stats.sync_wait_ns = sync_wait_ns; /* this waiting counts as freeing, and only once */
    fs_stats_count_call(context, &context->history.freeing, began);
    end_and_unlock(win);
    return fs_return(__func__, fs_fault_take(&failure));
}

farside_status_t farside_win_query(const farside_win_t *win, farside_win_info_t *info)
{
    if (!win)
        return fs_return(__func__, FS_NULL_ARGUMENT("window"));
    farside_win_info_t found = {
        .rank = win->rank,
        .size = win->size,
        .base = (void *)(uintptr_t)win->exposure.range.start,
        .bytes = (int64_t)win->exposure.range.bytes,
        .disp_unit = win->disp_unit,
        .counters = win->control->counters,
        .hints = win->hints,
        .flavor = win->flavor,
    };
    return fs_return(__func__, fs_sized_write(info, &found, sizeof found, "window info"));
}
