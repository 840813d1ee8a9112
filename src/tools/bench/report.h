/* The output, as tables or as JSON. Every rank makes these calls, and rank 0 writes. */
#ifndef FS_BENCH_REPORT_H
#define FS_BENCH_REPORT_H

#include "../json.h"
#include "options.h"

typedef struct report {
    bool writes;
    bool as_json;
    bool shows_progress;
    bool on_terminal; /* standard error is, so one line of progress can be rewritten */
    bool progress_visible;
    json_t json;
    const char *benchmark; /* of the open table */
    int rows;              /* written to it */
    double started;
    double last_output;
} report_t;

typedef struct cell {
    const char *key;     /* in JSON */
    const char *heading; /* in a table; null to leave it out there */
    const char *text;    /* null for a number */
    double number;
    int decimals;
} cell_t;

#define TEXT_CELL(key, heading, text) ((cell_t){key, heading, text, 0, 0})
#define NUMBER_CELL(key, heading, number, decimals) \
    ((cell_t){key, heading, NULL, (double)(number), decimals})

void report_begin(report_t *report, const options_t *options, int rank, int ranks);
void report_end(report_t *report);

/* `details` names the options that shape the table. */
void report_begin_table(report_t *report, const char *benchmark, const char *summary,
                        const cell_t *details, int count);
void report_end_table(report_t *report);

/* All rows of a table have the same keys. */
void report_row(report_t *report, const cell_t *cells, int count);

/* Tells standard error, now and then, that the run is alive. */
void report_progress(report_t *report);

#endif
