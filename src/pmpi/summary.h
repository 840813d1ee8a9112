/* What FARSIDE_REPORT says of one rank or of many, and its text. */
#ifndef FS_PMPI_SUMMARY_H
#define FS_PMPI_SUMMARY_H

#include <farside/inspect.h>

typedef struct fs_summary {
    int64_t ranks;
    int64_t hosts;
    int64_t served;   /* windows, each counted by its first rank */
    int64_t declined; /* likewise */
    uint64_t run_ns;  /* the longest */
    uint64_t call_ns; /* in one-sided calls; like the other times, a sum over the ranks */
    uint64_t busiest_call_ns;
    int64_t busiest_rank;
    uint64_t answer_wait_ns;
    uint64_t sync_wait_ns;
    uint64_t waits;
    farside_sizes_t sizes[FARSIDE_ROUTE_FRAMES + 1];
    farside_diagnosis_t diagnosis;
    char objection[256];
} fs_summary_t;

/* Adds what a context has done. */
void fs_summary_read(fs_summary_t *summary, farside_context_t *context);

void fs_summary_merge(fs_summary_t *sum, const fs_summary_t *part);

/* To standard error, in one piece. `ending` follows the first line's text. */
void fs_summary_print(const fs_summary_t *summary, bool disabled, const char *ending);

#endif
