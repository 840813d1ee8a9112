#include "rma/link/epoch.h"

#include "rma/core/tally.h"
#include "rma/link/link_table.h"
#include "rma/link/region.h"

farside_status_t fs_check_assertions(unsigned assertions)
{
    const unsigned known = FARSIDE_MODE_NOCHECK | FARSIDE_MODE_NOSTORE | FARSIDE_MODE_NOPUT |
                           FARSIDE_MODE_NOPRECEDE | FARSIDE_MODE_NOSUCCEED;
    if (FS_UNLIKELY(assertions & ~known))
        return FS_FAIL(FARSIDE_ERR_ARG, "the assertions 0x%x are unknown", assertions & ~known);
    return FARSIDE_OK;
}

const char *fs_access_epoch_name(const farside_win_t *win)
{
    if (win->locked_all)
        return "lock_all";
    if (win->lock_count > 0)
        return "a lock";
    if (win->started)
        return "start";
    return win->fenced && fs_window_operations(win) != win->operations_at_fence ? "a fence" : NULL;
}

void fs_epoch_end_fence(farside_win_t *win)
{
    if (!win->fenced)
        return;
    win->fenced = false;
    FS_LIST_EACH (node, &win->active)
        fs_link_close(FS_CONTAINER_OF(node, fs_link_t, origin.active_node));
}

static bool is_open_to(const farside_win_t *win, int rank)
{
    const fs_link_t *link = fs_link_at(win, rank);
    return win->fenced || win->locked_all || (link && link->origin.epoch != FS_EPOCH_CLOSED);
}

farside_status_t fs_link_enter_slowly(farside_win_t *win, int rank, fs_link_t **entered)
{
    farside_status_t status = is_open_to(win, rank) ? fs_link_find(win, rank, entered) : FARSIDE_OK;
    if (status != FARSIDE_OK)
        return status;
    fs_link_t *link = *entered;
    if (!link || !is_open_to(win, rank))
        return FS_FAIL(FARSIDE_ERR_SYNC, "no epoch is open on rank %d", rank);
    if (link->broken.status)
        return fs_link_health(link);
    if (link->origin.epoch == FS_EPOCH_CLOSED) {
        bool locks = win->locked_all && !win->unchecked;
        fs_link_open(link, FS_EPOCH_IMPLIED, locks ? FS_GATE_LOCK : FS_GATE_NONE);
        link->origin.lock = locks ? FS_LOCK_LATE : FS_LOCK_NONE;
    }
    return fs_link_describe(link);
}
