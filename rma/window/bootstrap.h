/* The collective part of making a window: what the ranks tell each other. */
#ifndef FS_RMA_WINDOW_BOOTSTRAP_H
#define FS_RMA_WINDOW_BOOTSTRAP_H

#include "rma/core/member.h"
#include "rma/window/vote.h"

/* Small groups, and shared windows, describe their memory at once. */
static inline size_t fs_member_bytes(const farside_context_t *context, int ranks,
                                     farside_flavor_t flavor)
{
    bool eager = ranks <= context->settings.eager_ranks || flavor == FARSIDE_FLAVOR_SHARED;
    return eager ? sizeof(fs_member_t) : sizeof(fs_rank_info_t);
}

/*
 * Takes this rank's outcome so far, fills in the window's members and learns their addresses. After
 * a failure `win` may be null.
 */
farside_status_t fs_bootstrap_exchange(fs_vote_t *vote, size_t member_bytes, farside_win_t *win,
                                       farside_status_t status);

#endif
