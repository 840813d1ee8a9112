#include "pmpi/summary.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"

enum { ROUTES = FARSIDE_ROUTE_FRAMES + 1 };

void fs_summary_read(fs_summary_t *summary, farside_context_t *context)
{
    farside_stats_t stats = {.struct_size = sizeof stats};
    summary->diagnosis.struct_size = sizeof summary->diagnosis;
    (void)farside_context_stats(context, &stats);
    (void)farside_context_diagnose(context, &summary->diagnosis);
    memcpy(summary->sizes, stats.sizes, sizeof summary->sizes);
    summary->answer_wait_ns = stats.rdma.wait_ns + stats.frames.wait_ns;
    summary->sync_wait_ns = stats.sync_wait_ns + stats.direct.wait_ns;
    summary->waits = stats.waits;
}

static void merge_wait(farside_diagnosis_t *sum, const farside_wait_t *wait)
{
    size_t at = FS_COUNT_OF(sum->longest) - 1;
    if (wait->ns <= sum->longest[at].ns)
        return;
    for (; at > 0 && sum->longest[at - 1].ns < wait->ns; at--)
        sum->longest[at] = sum->longest[at - 1];
    sum->longest[at] = *wait;
}

static void merge_words(char *list, size_t bytes, const char *more)
{
    for (int length; (length = (int)strcspn(more += strspn(more, " "), " ")); more += length) {
        size_t used = strlen(list);
        if (!memmem(list, used, more, (size_t)length))
            snprintf(list + used, bytes - used, "%s%.*s", used ? " " : "", length, more);
    }
}

static void merge_diagnosis(farside_diagnosis_t *sum, const farside_diagnosis_t *part)
{
    for (size_t i = 0; i < FS_COUNT_OF(part->longest); i++)
        merge_wait(sum, &part->longest[i]);
    merge_words(sum->transports, sizeof sum->transports, part->transports);
    if (strcmp(sum->advice, part->advice) == 0) {
        sum->advice_ns += part->advice_ns;
    } else if (part->advice_ns > sum->advice_ns) {
        sum->advice_ns = part->advice_ns;
        memcpy(sum->advice, part->advice, sizeof sum->advice);
    }
}

void fs_summary_merge(fs_summary_t *sum, const fs_summary_t *part)
{
    sum->ranks += part->ranks;
    sum->hosts += part->hosts;
    sum->served += part->served;
    sum->declined += part->declined;
    sum->run_ns = part->run_ns > sum->run_ns ? part->run_ns : sum->run_ns;
    sum->call_ns += part->call_ns;
    if (part->busiest_call_ns > sum->busiest_call_ns) {
        sum->busiest_call_ns = part->busiest_call_ns;
        sum->busiest_rank = part->busiest_rank;
    }
    sum->answer_wait_ns += part->answer_wait_ns;
    sum->sync_wait_ns += part->sync_wait_ns;
    sum->waits += part->waits;
    for (int route = 0; route < ROUTES; route++) {
        for (int i = 0; i < FARSIDE_SIZE_CLASSES; i++) {
            sum->sizes[route].operations[i] += part->sizes[route].operations[i];
            sum->sizes[route].bytes[i] += part->sizes[route].bytes[i];
        }
    }
    merge_diagnosis(&sum->diagnosis, &part->diagnosis);
    if (!*sum->objection)
        memcpy(sum->objection, part->objection, sizeof sum->objection);
}

static uint64_t operations_of(const farside_sizes_t *sizes)
{
    uint64_t sum = 0;
    for (int i = 0; i < FARSIDE_SIZE_CLASSES; i++)
        sum += sizes->operations[i];
    return sum;
}

/* The largest part of the time in one-sided calls decides. */
static const char *advice_for(const fs_summary_t *s)
{
    uint64_t waiting = s->answer_wait_ns + s->sync_wait_ns;
    uint64_t working = s->call_ns > waiting ? s->call_ns - waiting : 0;
    uint64_t remote = operations_of(&s->sizes[FARSIDE_ROUTE_RDMA]) +
                      operations_of(&s->sizes[FARSIDE_ROUTE_FRAMES]);
    uint64_t small = 0, all = remote + operations_of(&s->sizes[FARSIDE_ROUTE_DIRECT]);
    for (int route = 0; route < ROUTES; route++)
        small += s->sizes[route].operations[0];
    if (s->call_ns < s->run_ns * (uint64_t)s->ranks / 20)
        return "nothing in farside; one-sided calls take little of the run";
    if (s->declined > s->served)
        return "let farside serve the windows; see why they were left, above";
    if (s->sync_wait_ns >= s->answer_wait_ns && s->sync_wait_ns >= working)
        return "ranks mostly wait for each other; even out their work, or hold locks more briefly";
    if (*s->diagnosis.advice && 2 * s->diagnosis.advice_ns >= s->answer_wait_ns &&
        s->answer_wait_ns >= working)
        return s->diagnosis.advice;
    if (s->answer_wait_ns >= working && 4 * s->waits >= remote)
        return "most operations are waited for singly; issue several before a flush, or use "
               "MPI_Rget";
    if (2 * small > all)
        return "most operations are under 64 bytes; join neighbouring ones with a count or a "
               "datatype";
    return "move less data; the time goes into the transfers themselves";
}

static double seconds(uint64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

static void print_amount(FILE *out, uint64_t operations, uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    char cell[48] = "-";
    double amount = (double)bytes;
    int unit = 0;
    for (; amount >= 999.5; unit++)
        amount /= 1000;
    if (operations)
        snprintf(cell, sizeof cell, "%.3g %s in %" PRIu64, amount, units[unit], operations);
    fprintf(out, "  %20s", cell);
}

static void print_traffic(FILE *out, const fs_summary_t *s)
{
    fprintf(out, "  %-8s  %20s  %20s  %20s  %20s\n", "route", "under 64 B each", "under 4 KiB",
            "under 256 KiB", "larger");
    for (int route = 0; route < ROUTES; route++) {
        if (!operations_of(&s->sizes[route]))
            continue;
        fprintf(out, "  %-8s", farside_route_name((farside_route_t)route));
        for (int i = 0; i < FARSIDE_SIZE_CLASSES; i++)
            print_amount(out, s->sizes[route].operations[i], s->sizes[route].bytes[i]);
        fputc('\n', out);
    }
    fprintf(out, "  transports: %s\n",
            *s->diagnosis.transports ? s->diagnosis.transports : "shared memory alone");
}

static void print_waits(FILE *out, const fs_summary_t *s)
{
    fprintf(out, "  waiting, for each rank: %.3f s for answers, %.3f s for locks and other ranks\n",
            seconds(s->answer_wait_ns) / (double)s->ranks,
            seconds(s->sync_wait_ns) / (double)s->ranks);
    const farside_wait_t *wait = s->diagnosis.longest;
    for (size_t i = 0; i < FS_COUNT_OF(s->diagnosis.longest) && wait->ns; i++, wait++) {
        fprintf(out, "  long wait: %.3f s by rank %d of window ", seconds(wait->ns), wait->rank);
        for (const char *at = wait->window; *at; at++)
            fputc(iscntrl((unsigned char)*at) ? ' ' : *at, out);
        fprintf(out, ", for %s", wait->what);
        if (wait->target != FARSIDE_ANY_RANK)
            fprintf(out, " from rank %d", wait->target);
        fputc('\n', out);
    }
}

void fs_summary_print(const fs_summary_t *s, bool disabled, const char *ending)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return;
    double each = seconds(s->call_ns) / (double)s->ranks, run = seconds(s->run_ns + 1);
    fprintf(out, "farside report: %" PRId64 " ranks on %" PRId64 " host%s, %.3f s%s\n", s->ranks,
            s->hosts, s->hosts == 1 ? "" : "s", run, ending);
    fprintf(out,
            "  in one-sided calls: %.3f s for each rank (%.0f%%); the most is %.3f s, on rank "
            "%" PRId64 "\n",
            each, 100 * each / run, seconds(s->busiest_call_ns), s->busiest_rank);
    if (disabled) {
        fprintf(out, "  FARSIDE_DISABLE left every window to the MPI library\n");
    } else {
        fprintf(out, "  windows: %" PRId64 " served, %" PRId64 " left to the MPI library%s%s\n",
                s->served, s->declined, *s->objection ? ": " : "", s->objection);
        if (s->served) {
            print_traffic(out, s);
            print_waits(out, s);
        }
        fprintf(out, "  what would help most: %s\n", advice_for(s));
    }
    if (fclose(out) == 0)
        fwrite(text, 1, length, stderr);
    free(text);
}
