/* Adding the counters up, and the report that FARSIDE_STATS asks for. */
#ifndef FS_RMA_WINDOW_REPORT_H
#define FS_RMA_WINDOW_REPORT_H

#include "rma/core/window.h"

void fs_stats_retire(const farside_win_t *win);
void fs_stats_report(const farside_context_t *context);

#endif
