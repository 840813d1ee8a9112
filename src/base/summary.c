#include "base/summary.h"

#include <stdio.h>
#include <string.h>

#include "base/compiler.h"

const char *fs_call_name(fs_call_t call)
{
#define NAME(name) "MPI_" #name,
    static const char *const names[] = {FS_EACH_CALL(NAME)};
    return names[call];
}

void fs_call_figures_add(fs_call_figures_t *sum, const fs_call_figures_t *part)
{
    sum->count += part->count;
    sum->ns += part->ns;
    sum->others.operations += part->others.operations;
    sum->others.bytes += part->others.bytes;
    sum->own.operations += part->own.operations;
    sum->own.bytes += part->own.bytes;
}

fs_amount_t fs_sizes_total(const farside_sizes_t *sizes)
{
    fs_amount_t sum = {0};
    for (int i = 0; i < FARSIDE_SIZE_CLASSES; i++) {
        sum.operations += sizes->operations[i];
        sum.bytes += sizes->bytes[i];
    }
    return sum;
}

fs_call_figures_t fs_summary_total(const fs_summary_t *summary, fs_calls_t calls)
{
    fs_call_figures_t sum = {0};
    for (fs_call_t call = calls.first; call <= calls.last; call++)
        fs_call_figures_add(&sum, &summary->calls[call]);
    return sum;
}

void fs_summary_set_stats(fs_summary_t *summary, const farside_stats_t *stats)
{
    memcpy(summary->sizes, stats->sizes, sizeof summary->sizes);
    summary->answer_wait_ns = stats->rdma.wait_ns + stats->frames.wait_ns;
    summary->sync_wait_ns = stats->sync_wait_ns + stats->direct.wait_ns;
    summary->waits = stats->waits;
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
    if (part->busiest_call_ns > sum->busiest_call_ns) {
        sum->busiest_call_ns = part->busiest_call_ns;
        sum->busiest_rank = part->busiest_rank;
    }
    sum->answer_wait_ns += part->answer_wait_ns;
    sum->sync_wait_ns += part->sync_wait_ns;
    sum->waits += part->waits;
    for (int call = 0; call < FS_CALLS; call++)
        fs_call_figures_add(&sum->calls[call], &part->calls[call]);
    for (size_t route = 0; route < FS_COUNT_OF(sum->sizes); route++)
        fs_sizes_add(&sum->sizes[route], &part->sizes[route]);
    fs_sizes_add(&sum->own_sizes, &part->own_sizes);
    merge_diagnosis(&sum->diagnosis, &part->diagnosis);
    if (!*sum->objection)
        memcpy(sum->objection, part->objection, sizeof sum->objection);
}
