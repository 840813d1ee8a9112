#include "mpi/report/figures.h"

#include <farside/farside.h>
#include <stdio.h>

#include "mpi/admission.h"
#include "mpi/context.h"

static _Atomic int64_t served_windows, declined_windows;

void fs_report_count_window(bool served)
{
    ++*(served ? &served_windows : &declined_windows);
}

void fs_report_read_figures(fs_summary_t *summary)
{
    summary->served = served_windows;
    summary->declined = declined_windows;
    snprintf(summary->objection, sizeof summary->objection, "%s", fs_mpi_first_objection());
    farside_context_t *context = fs_mpi_context;
    if (!context)
        return;
    farside_stats_t stats = {.struct_size = sizeof stats};
    summary->diagnosis.struct_size = sizeof summary->diagnosis;
    (void)farside_context_stats(context, &stats);
    (void)farside_context_diagnose(context, &summary->diagnosis);
    fs_summary_set_stats(summary, &stats);
}
