/* What making and freeing a window needs from the other files of this room. */
#ifndef FS_RMA_WINDOW_PARTS_H
#define FS_RMA_WINDOW_PARTS_H

#include "rma/window/bootstrap.h"

/* With the mutex held. The first window does this. */
farside_status_t fs_context_start(farside_context_t *context);

farside_status_t fs_check_allocation(int64_t bytes, int64_t alignment);

/*
 * Collective, after the introduction: maps every rank's part, side by side unless all said that
 * they need not be. A rank that did not say so has exposed no memory yet, only its size.
 */
farside_status_t fs_shared_assemble(fs_vote_t *vote, farside_win_t *win, int64_t alignment);

/* Before rank 0 can free the block of a shared window, whose mapping may stay. */
void fs_shared_withdraw(const farside_win_t *win);

void fs_attachments_free(farside_win_t *win);
void fs_stats_retire(const farside_win_t *win);
/* For timing a call. The clock reads zero without FARSIDE_STATS; counting needs the mutex. */
int64_t fs_stats_clock(const farside_context_t *context);
void fs_stats_count_call(farside_context_t *context, fs_call_figures_t *figures, int64_t began);
void fs_stats_report(const farside_context_t *context);

/* Frees a window with no epoch, locally. The caller knows that no rank will address it again. */
void fs_window_discard(farside_win_t *win);

#endif
