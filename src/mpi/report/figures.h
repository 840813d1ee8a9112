/* What a report needs of the copy of farside that serves the windows. */
#ifndef FS_MPI_REPORT_FIGURES_H
#define FS_MPI_REPORT_FIGURES_H

#include <mpi.h>

#include "base/summary.h"

/* For the first rank of each window. */
void fs_report_count_window(bool served);

/* Fills in the windows, the routes and the waiting. Any thread may call it. */
void fs_report_read_figures(fs_summary_t *summary);

/*
 * The component sees no call but those on its windows. So a preload library does the measuring, and
 * finds this in the component. The two must be of one release.
 */
typedef struct fs_report_source {
    const char *(*version)(void);
    void (*read_figures)(fs_summary_t *summary);
    bool (*serves)(MPI_Win win);
} fs_report_source_t;

extern const fs_report_source_t farside_report_source;

#endif
