#include "report.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "clock.h"

enum { LABEL_COLUMN = 30, SIZE_COLUMN = 12, NARROWEST_COLUMN = 9 };

#define TERMINAL_INTERVAL 0.5
#define LOG_INTERVAL 10.0

static void erase_progress(report_t *report)
{
    if (report->progress_visible)
        fputs("\r\033[K", stderr);
    report->progress_visible = false;
}

void report_progress(report_t *report)
{
    if (!report->shows_progress)
        return;
    double now = seconds_now();
    if (now - report->last_output < (report->on_terminal ? TERMINAL_INTERVAL : LOG_INTERVAL))
        return;
    erase_progress(report);
    fprintf(stderr, "farside-bench: %s, row %d, after %.0f s%s", report->benchmark,
            report->rows + 1, now - report->started, report->on_terminal ? "" : "\n");
    report->progress_visible = report->on_terminal;
    report->last_output = now;
}

void report_begin(report_t *report, const options_t *options, int rank, int ranks)
{
    *report = (report_t){.writes = rank == 0,
                         .as_json = options->json,
                         .shows_progress = rank == 0 && !options->quiet,
                         .on_terminal = isatty(STDERR_FILENO)};
    report->started = report->last_output = seconds_now();
    if (!report->writes)
        return;
    if (!report->as_json) {
        printf("# farside-bench %s, %d rank%s, network %s\n", farside_version(), ranks,
               ranks == 1 ? "" : "s", network_names[options->network]);
        return;
    }
    json_open(&report->json, NULL, '{');
    json_text(&report->json, "version", farside_version());
    json_number(&report->json, "ranks", ranks);
    json_text(&report->json, "network", network_names[options->network]);
    json_open(&report->json, "tables", '[');
}

void report_end(report_t *report)
{
    if (!report->writes)
        return;
    erase_progress(report);
    if (report->as_json) {
        json_close(&report->json, ']');
        json_close(&report->json, '}');
    } else {
        printf("\n# All data checked; %.1f s.\n", seconds_now() - report->started);
    }
}

static void write_members(json_t *json, const cell_t *cells, int count)
{
    for (const cell_t *cell = cells; cell < cells + count; cell++) {
        if (cell->text)
            json_text(json, cell->key, cell->text);
        else
            json_number(json, cell->key, cell->number);
    }
}

static void print_value(const cell_t *cell, int width)
{
    if (cell->text || !isfinite(cell->number))
        printf("%*s", width, cell->text ? cell->text : "-");
    else
        printf("%*.*f", width, cell->decimals, cell->number);
}

void report_begin_table(report_t *report, const char *benchmark, const char *summary,
                        const cell_t *details, int count)
{
    report->benchmark = benchmark;
    report->rows = 0;
    if (!report->writes)
        return;
    erase_progress(report);
    if (report->as_json) {
        json_open(&report->json, NULL, '{');
        json_text(&report->json, "benchmark", benchmark);
        write_members(&report->json, details, count);
        json_open(&report->json, "rows", '[');
        return;
    }
    printf("\n# %s: %s\n", benchmark, summary);
    for (int i = 0; i < count; i++) {
        printf("%s %s ", i ? "," : "#", details[i].heading);
        print_value(&details[i], 0);
    }
    if (count)
        putchar('\n');
    fflush(stdout);
}

void report_end_table(report_t *report)
{
    if (report->writes && report->as_json) {
        json_close(&report->json, ']');
        json_close(&report->json, '}');
    }
}

/* Negative for the first column, which is set flush left. */
static int column_width(const cell_t *cells, int column)
{
    if (column == 0)
        return cells->text ? -LABEL_COLUMN : -SIZE_COLUMN;
    int width = (int)strlen(cells[column].heading);
    return 2 + (width > NARROWEST_COLUMN ? width : NARROWEST_COLUMN);
}

static void print_row(const cell_t *cells, int count, bool with_headings)
{
    if (with_headings) {
        printf("# %*s", column_width(cells, 0) + 2, cells->heading);
        for (int i = 1; i < count; i++)
            if (cells[i].heading)
                printf("%*s", column_width(cells, i), cells[i].heading);
        putchar('\n');
    }
    for (int i = 0; i < count; i++)
        if (cells[i].heading)
            print_value(&cells[i], column_width(cells, i));
    putchar('\n');
    fflush(stdout);
}

void report_row(report_t *report, const cell_t *cells, int count)
{
    if (!report->writes)
        return;
    erase_progress(report);
    if (report->as_json) {
        json_open(&report->json, NULL, '{');
        write_members(&report->json, cells, count);
        json_close(&report->json, '}');
    } else {
        print_row(cells, count, report->rows == 0);
        if (isatty(STDOUT_FILENO))
            report->last_output = seconds_now();
    }
    report->rows++;
}
