/* The words of FARSIDE_REPORT and FARSIDE_STATS. Each line is indented, to go under a heading. */
#ifndef FS_BASE_SUMMARY_TEXT_H
#define FS_BASE_SUMMARY_TEXT_H

#include <stdio.h>

#include "base/summary.h"

void fs_summary_write(FILE *out, const fs_summary_t *summary);

/* Only the routes and the waiting, which is what is known of a single window. */
void fs_summary_write_traffic(FILE *out, const fs_summary_t *summary);

#endif
