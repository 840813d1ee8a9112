/* Adding the counters up, and the report that FARSIDE_STATS asks for. */
#include "rma/window/parts.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/sized.h"
#include "rma/core/tally.h"

enum { ROUTES = FARSIDE_ROUTE_FRAMES + 1 };

const char *farside_route_name(farside_route_t route)
{
    static const char *const names[ROUTES] = {"direct", "rdma", "frames"};
    return (unsigned)route < ROUTES ? names[route] : "an unknown route";
}

static void add(farside_stats_t *total, farside_stats_t part)
{
    for (farside_route_t route = 0; route < (farside_route_t)ROUTES; route++) {
        farside_traffic_t *sum = fs_stats_traffic(total, route);
        const farside_traffic_t *traffic = fs_stats_traffic(&part, route);
        sum->operations += traffic->operations;
        sum->bytes += traffic->bytes;
        sum->wait_ns += traffic->wait_ns;
    }
    total->ucx_atomics += part.ucx_atomics;
    total->single_copies += part.single_copies;
    total->sync_wait_ns += part.sync_wait_ns;
    total->windows += part.windows;
}

static void remember(fs_history_t *history, const farside_win_t *win)
{
    farside_stats_t stats = fs_window_stats(win);
    add(&history->total, stats);
    uint64_t operations = fs_stats_operations(&stats);
    if (operations == 0 || !win->context->settings.stats)
        return;
    fs_window_summary_t *busiest = history->busiest;
    int at = history->count;
    history->count += at < FS_REPORTED_WINDOWS;
    for (; at > 0 && fs_stats_operations(&busiest[at - 1].stats) < operations; at--)
        if (at < FS_REPORTED_WINDOWS)
            busiest[at] = busiest[at - 1];
    if (at < FS_REPORTED_WINDOWS)
        busiest[at] = (fs_window_summary_t){
            win->handle,       win->flavor, win->rank, win->size, win->exposure.range.bytes,
            win->slow_reasons, stats};
}

void fs_stats_retire(const farside_win_t *win)
{
    remember(&win->context->history, win);
}

static void remember_live(fs_history_t *history, const farside_context_t *context)
{
    *history = context->history;
    FS_LIST_EACH (node, &context->windows)
        remember(history, FS_CONTAINER_OF(node, farside_win_t, context_node));
}

static farside_status_t hand_over(farside_context_t *context, farside_stats_t found,
                                  farside_stats_t *stats)
{
    found.frames_sent = context->net.frames_sent;
    found.endpoints = context->net.endpoints;
    fs_context_unlock(context);
    return fs_sized_write(stats, &found, sizeof found, "counters");
}

farside_status_t farside_win_stats(farside_win_t *win, farside_stats_t *stats)
{
    if (!win)
        return fs_return(__func__, FS_NULL_ARGUMENT("window"));
    fs_context_lock(win->context);
    return fs_return(__func__, hand_over(win->context, fs_window_stats(win), stats));
}

farside_status_t farside_context_stats(farside_context_t *context, farside_stats_t *stats)
{
    if (!context)
        return fs_return(__func__, FS_NULL_ARGUMENT("context"));
    fs_history_t history;
    fs_context_lock(context);
    remember_live(&history, context);
    return fs_return(__func__, hand_over(context, history.total, stats));
}

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / FS_SECOND;
}

static void report_hints(const fs_window_summary_t *window)
{
    static const struct {
        unsigned reason;
        const char *text;
    } hints[] = {
        {FS_SLOW_PRIVATE_MEMORY,
         "ranks on this host cannot map its memory; allocate the window (MPI_Win_allocate), or "
         "take its memory from farside_alloc (MPI_Alloc_mem)"},
        {FS_SLOW_NO_SHM, "UCX_TLS allows no shared memory, so ranks on this host use the "
                         "network; add sm to it"},
        {FS_SLOW_ROUTES, "FARSIDE_ROUTES leaves out the direct route"},
        {FS_SLOW_DEVICE, "its device memory could not be shared and was staged; memory from "
                         "cudaMalloc or hipMalloc can be"},
        {FS_SLOW_NO_HARDWARE, "it had no hardware RDMA to some host; if there is a card, see "
                              "UCX_TLS, UCX_NET_DEVICES and FARSIDE_ROUTES"},
    };
    if (window->stats.frames.operations + window->stats.rdma.operations == 0)
        return;
    for (size_t i = 0; i < FS_COUNT_OF(hints); i++)
        if (window->slow_reasons & hints[i].reason)
            fs_log("  hint: %s", hints[i].text);
}

static void report_window(fs_window_summary_t *window)
{
    static const char *const flavors[] = {"created", "allocated", "shared", "dynamic"};
    fs_log("window %" PRIu64 " (%s, %" PRIu64
           " bytes, rank %d of %d): %.6f s waiting to synchronise",
           window->number, flavors[window->flavor], window->bytes, window->rank, window->size,
           seconds(window->stats.sync_wait_ns));
    for (farside_route_t route = 0; route < (farside_route_t)ROUTES; route++) {
        const farside_traffic_t *traffic = fs_stats_traffic(&window->stats, route);
        if (traffic->operations)
            fs_log("  %-6s %" PRIu64 " operations, %" PRIu64 " bytes, %.6f s waiting",
                   farside_route_name(route), traffic->operations, traffic->bytes,
                   seconds(traffic->wait_ns));
    }
    if (window->stats.single_copies)
        fs_log("  %" PRIu64 " of those in frames were single copies", window->stats.single_copies);
    report_hints(window);
}

void fs_stats_report(const farside_context_t *context)
{
    fs_history_t history;
    remember_live(&history, context);
    if (history.count == FS_REPORTED_WINDOWS)
        fs_log("the %d busiest windows:", FS_REPORTED_WINDOWS);
    for (int i = 0; i < history.count; i++)
        report_window(&history.busiest[i]);
    const farside_stats_t *total = &history.total;
    fs_log("total: windows=%" PRIu64 " direct=%" PRIu64 " rdma=%" PRIu64 " frames=%" PRIu64,
           total->windows, total->direct.operations, total->rdma.operations,
           total->frames.operations);
}
