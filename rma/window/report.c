/* Adding the counters up, and the report that FARSIDE_STATS asks for. */
#include "rma/window/parts.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/sized.h"
#include "base/summary_text.h"
#include "rma/core/tally.h"

static void add(farside_stats_t *total, farside_stats_t part)
{
    for (farside_route_t route = 0; route < (farside_route_t)FS_ROUTES; route++) {
        farside_traffic_t *sum = fs_stats_traffic(total, route);
        const farside_traffic_t *traffic = fs_stats_traffic(&part, route);
        sum->operations += traffic->operations;
        sum->bytes += traffic->bytes;
        sum->wait_ns += traffic->wait_ns;
        fs_sizes_add(&total->sizes[route], &part.sizes[route]);
    }
    total->single_copies += part.single_copies;
    total->sync_wait_ns += part.sync_wait_ns;
    total->waits += part.waits;
    total->windows += part.windows;
}

static void remember(fs_history_t *history, const farside_win_t *win)
{
    farside_stats_t stats = fs_window_stats(win);
    add(&history->total, stats);
    for (int reason = 0; reason < FS_SLOW_REASONS && win->slow_reasons; reason++)
        if (win->slow_reasons >> reason & 1)
            history->slowed_ns[reason] += stats.frames.wait_ns + stats.rdma.wait_ns;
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
        busiest[at] =
            (fs_window_summary_t){fs_window_label(win),      win->flavor, win->rank, win->size,
                                  win->exposure.range.bytes, stats};
}

void fs_stats_retire(const farside_win_t *win)
{
    remember(&win->context->history, win);
}

int64_t fs_stats_clock(const farside_context_t *context)
{
    return context->settings.stats ? fs_now() : 0;
}

void fs_stats_count_call(farside_context_t *context, fs_call_figures_t *figures, int64_t began)
{
    if (!began)
        return;
    if (!context->history.began)
        context->history.began = began;
    figures->count++;
    figures->ns += (uint64_t)(fs_now() - began);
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

/* By the bit of each fs_slow_reasons. */
static const char *const hints[FS_SLOW_REASONS] = {
    "ranks on this host cannot map its memory; allocate the window (MPI_Win_allocate), or take "
    "its memory from farside_alloc (MPI_Alloc_mem)",
    "UCX_TLS allows no shared memory, so ranks on this host use the network; add sm to it",
    "FARSIDE_ROUTES leaves out the direct route",
    "its device memory could not be shared and was staged; memory from cudaMalloc or hipMalloc "
    "can be",
    "it had no hardware RDMA to some host; if there is a card, see UCX_TLS, UCX_NET_DEVICES and "
    "FARSIDE_ROUTES",
    "the network card refused some memory, which must be writable and within ulimit -l",
};

static farside_diagnosis_t diagnose(const farside_context_t *context, const fs_history_t *history)
{
    farside_diagnosis_t found = {0};
    memcpy(found.longest, context->longest_waits, sizeof found.longest);
    snprintf(found.transports, sizeof found.transports, "%s", context->net.ucx.lanes);
    for (int reason = 0; reason < FS_SLOW_REASONS; reason++) {
        if (history->slowed_ns[reason] <= found.advice_ns)
            continue;
        found.advice_ns = history->slowed_ns[reason];
        snprintf(found.advice, sizeof found.advice, "%s", hints[reason]);
    }
    return found;
}

farside_status_t farside_context_diagnose(farside_context_t *context,
                                          farside_diagnosis_t *diagnosis)
{
    if (!context)
        return fs_return(__func__, FS_NULL_ARGUMENT("context"));
    fs_history_t history;
    fs_context_lock(context);
    remember_live(&history, context);
    farside_diagnosis_t found = diagnose(context, &history);
    fs_context_unlock(context);
    return fs_return(__func__, fs_sized_write(diagnosis, &found, sizeof found, "diagnosis"));
}

static farside_status_t set_name(farside_win_t *win, const char *name)
{
    win->name = name;
    return FARSIDE_OK;
}

farside_status_t farside_win_set_name(farside_win_t *win, const char *name)
{
    return FS_WINDOW_CALL(win, set_name(win, name));
}

/* Each line gets the process's mark, since every rank writes. */
static void log_lines(void (*write)(FILE *, const fs_summary_t *), const fs_summary_t *summary)
{
    char *text = NULL, *rest;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    write(out, summary);
    if (fclose(out) == 0)
        for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
            farside_log("%s", line);
    free(text);
}

static void report_window(const fs_window_summary_t *window)
{
    static const char *const flavors[] = {"created", "allocated", "shared", "dynamic"};
    farside_log("window %s (%s, %" PRIu64 " bytes, rank %d of %d):", window->label.text,
                flavors[window->flavor], window->bytes, window->rank, window->size);
    fs_summary_t summary = {.ranks = 1};
    fs_summary_set_stats(&summary, &window->stats);
    log_lines(fs_summary_write_traffic, &summary);
    if (window->stats.single_copies)
        farside_log("  %" PRIu64 " of those in frames were single copies",
                    window->stats.single_copies);
}

static void report_process(const farside_context_t *context, const fs_history_t *history)
{
    fs_summary_t summary = {.ranks = 1,
                            .served = (int64_t)history->total.windows,
                            .run_ns = (uint64_t)(fs_now() - history->began),
                            .diagnosis = diagnose(context, history)};
    fs_summary_set_stats(&summary, &history->total);
    memcpy(&summary.calls[FS_MAKING.first], history->making, sizeof history->making);
    summary.calls[FS_CALL_Win_free] = history->freeing;
    farside_log("this rank, in the %.3f s since its first window:",
                (double)summary.run_ns / FS_SECOND);
    log_lines(fs_summary_write, &summary);
}

void fs_stats_report(const farside_context_t *context)
{
    fs_history_t history;
    remember_live(&history, context);
    if (history.count == FS_REPORTED_WINDOWS)
        farside_log("the %d busiest windows:", FS_REPORTED_WINDOWS);
    for (int i = 0; i < history.count; i++)
        report_window(&history.busiest[i]);
    if (history.began)
        report_process(context, &history);
    const farside_stats_t *total = &history.total;
    farside_log("total: windows=%" PRIu64 " direct=%" PRIu64 " rdma=%" PRIu64 " frames=%" PRIu64,
                total->windows, total->direct.operations, total->rdma.operations,
                total->frames.operations);
}
