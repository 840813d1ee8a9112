/*
 * Scattered words on the direct route. One at a time, each get waits for memory, and each
 * accumulate for its lock too. So a thread that issues many collects them in a queue. A tight loop
 * then waits for many at once, and takes each lock once.
 *
 * While a window has an open queue, no call takes a short way to mapped memory past this file. Any
 * but another such word first empties all queues, as every synchronisation does.
 */
#ifndef FS_RMA_ROUTE_SCATTER_H
#define FS_RMA_ROUTE_SCATTER_H

#include "rma/route/direct.h"

/* None of these is called with the mutex, but for the audit. */

/* Begins to watch whether the caller's words are scattered. */
void fs_scatter_open(farside_win_t *win, fs_tally_t *tally);

/* Each takes a word, or returns false. The window is scattering, and the arguments are in order. */
bool fs_scatter_get(farside_win_t *win, void *result, int64_t bytes, int rank, int64_t disp);
bool fs_scatter_accumulate(farside_win_t *win, const void *origin, farside_element_t element,
                           farside_op_t op, int rank, int64_t disp);

/* As fs_direct_try, but the operation may be left for later. */
FS_INLINE bool fs_scatter_try(farside_win_t *win, fs_action_t action, int64_t bytes, int rank,
                              int64_t disp)
{
    if (!fs_is_scattering(win) || !fs_is_word(&action, bytes))
        return false;
    return action.kind == FS_RECORD_GET
               ? fs_scatter_get(win, action.result.view.base, bytes, rank, disp)
               : fs_scatter_accumulate(win, action.origin.view.base, action.element, action.op,
                                       rank, disp);
}

void fs_scatter_drain(farside_win_t *win);

/* Executes all threads' words. Null is ignored. */
FS_INLINE void fs_scatter_complete(farside_win_t *win)
{
    if (fs_is_scattering(win))
        fs_scatter_drain(win);
}

/* Executes words that no call has come to complete. It never waits. */
void fs_scatter_audit(farside_win_t *win);

#endif
