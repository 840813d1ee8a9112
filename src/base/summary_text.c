#include "base/summary_text.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/advice.h"
#include "base/compiler.h"

const char *farside_route_name(farside_route_t route)
{
    static const char *const names[] = {"direct", "rdma", "frames"};
    return (unsigned)route < FS_COUNT_OF(names) ? names[route] : "an unknown route";
}

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static double for_each_rank(const fs_summary_t *s, uint64_t ns)
{
    return seconds(ns) / (double)s->ranks;
}

static const char *each(const fs_summary_t *s)
{
    return s->ranks > 1 ? " for each rank" : "";
}

static double percent(const fs_summary_t *s, uint64_t ns)
{
    return 100 * for_each_rank(s, ns) / seconds(s->run_ns + 1);
}

static void write_amount(FILE *out, fs_amount_t amount)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    char cell[48] = "-";
    double bytes = (double)amount.bytes;
    int unit = 0;
    for (; bytes >= 999.5; unit++)
        bytes /= 1000;
    if (amount.operations)
        snprintf(cell, sizeof cell, "%.3g %s in %" PRIu64, bytes, units[unit], amount.operations);
    fprintf(out, "  %20s", cell);
}

static void write_share(FILE *out, const fs_summary_t *s)
{
    uint64_t ns = fs_summary_total(s, FS_ONE_SIDED).ns, mixed = s->calls[FS_CALL_MIXED].ns;
    fprintf(out,
            "  in one-sided calls: %.3f s%s (%.0f%%); the most is %.3f s, on rank "
            "%" PRId64 "\n",
            for_each_rank(s, ns), each(s), percent(s, ns), seconds(s->busiest_call_ns),
            s->busiest_rank);
    if (s->calls[FS_CALL_MIXED].count)
        fprintf(out, "  besides, in waits for other requests too: %.3f s%s (%.0f%%)\n",
                for_each_rank(s, mixed), each(s), percent(s, mixed));
}

static void write_windows(FILE *out, const fs_summary_t *s)
{
    if (s->disabled)
        fprintf(out, "  FARSIDE_DISABLE left every window to the MPI library\n");
    else if (!s->metered)
        fprintf(out, "  windows: %" PRId64 " served\n", s->served);
    else
        fprintf(out, "  windows: %" PRId64 " served, %" PRId64 " left to the MPI library%s%s\n",
                s->served, s->declined, *s->objection ? ": " : "", s->objection);
    fs_call_figures_t life = fs_summary_total(s, FS_MAKING_AND_FREEING);
    if (life.count)
        fprintf(out, "  making and freeing windows: %.3f s%s (%.0f%%)\n", for_each_rank(s, life.ns),
                each(s), percent(s, life.ns));
}

static void write_call(FILE *out, const fs_summary_t *s, fs_call_t call)
{
    const fs_call_figures_t *figures = &s->calls[call];
    fprintf(out, "  %-23s  %10" PRIu64 "  %9.3f s  %4.0f%%", fs_call_name(call), figures->count,
            for_each_rank(s, figures->ns), percent(s, figures->ns));
    if (call <= FS_OPERATIONS.last) {
        write_amount(out, figures->others);
        write_amount(out, figures->own);
    }
    fputc('\n', out);
}

static void write_calls(FILE *out, const fs_summary_t *s)
{
    if (!fs_summary_total(s, FS_ONE_SIDED).count)
        return;
    fprintf(out, "  %-23s  %10s  %11s  %5s  %20s  %20s\n", "call", "count", "each rank", "share",
            "others' memory", "own memory");
    for (fs_call_t call = 0; call <= FS_ONE_SIDED.last; call++)
        if (s->calls[call].count)
            write_call(out, s, call);
}

static void write_sizes(FILE *out, const char *title, const farside_sizes_t *sizes)
{
    if (!fs_sizes_total(sizes).operations)
        return;
    fprintf(out, "  %-12s", title);
    for (int i = 0; i < FARSIDE_SIZE_CLASSES; i++)
        write_amount(out, (fs_amount_t){sizes->operations[i], sizes->bytes[i]});
    fputc('\n', out);
}

static void write_routes(FILE *out, const fs_summary_t *s)
{
    uint64_t operations = 0;
    for (size_t route = 0; route < FS_COUNT_OF(s->sizes); route++)
        operations += fs_sizes_total(&s->sizes[route]).operations;
    if (!operations)
        return;
    fprintf(out, "  %-12s  %20s  %20s  %20s  %20s\n", "route", "under 64 B each", "under 4 KiB",
            "under 256 KiB", "larger");
    for (size_t route = 0; route < FS_COUNT_OF(s->sizes); route++)
        write_sizes(out, farside_route_name((farside_route_t)route), &s->sizes[route]);
    write_sizes(out, "of which own", &s->own_sizes);
}

static void write_wait(FILE *out, const farside_wait_t *wait)
{
    fprintf(out, "  long wait: %.3f s by rank %d of window ", seconds(wait->ns), wait->rank);
    for (const char *at = wait->window; *at; at++)
        fputc(iscntrl((unsigned char)*at) ? ' ' : *at, out);
    fprintf(out, ", for %s", wait->what);
    if (wait->target != FARSIDE_ANY_RANK)
        fprintf(out, " from rank %d", wait->target);
    fputc('\n', out);
}

void fs_summary_write_traffic(FILE *out, const fs_summary_t *s)
{
    write_routes(out, s);
    fprintf(out, "  waiting%s: %.3f s for answers, %.3f s for locks and other ranks\n", each(s),
            for_each_rank(s, s->answer_wait_ns), for_each_rank(s, s->sync_wait_ns));
    for (size_t i = 0; i < FS_COUNT_OF(s->diagnosis.longest) && s->diagnosis.longest[i].ns; i++)
        write_wait(out, &s->diagnosis.longest[i]);
}

void fs_summary_write(FILE *out, const fs_summary_t *s)
{
    if (s->metered)
        write_share(out, s);
    write_windows(out, s);
    if (s->metered)
        write_calls(out, s);
    if (s->served) {
        fs_summary_write_traffic(out, s);
        fprintf(out, "  transports: %s\n",
                *s->diagnosis.transports ? s->diagnosis.transports : "shared memory alone");
    }
    fprintf(out, "  what would help most: %s\n", fs_advise(s).text);
}
