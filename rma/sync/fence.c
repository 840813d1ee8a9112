/* The fence: a flush of the dirty targets, and a barrier. */
#include "rma/core/exposure.h"
#include "rma/core/tally.h"
#include "rma/link/epoch.h"
#include "rma/link/flush.h"
#include "rma/link/wait.h"
#include "rma/route/scatter.h"
#include "rma/sync/barrier.h"

/* Between two ranks the barrier's signal follows the records. Among more, it could go round them.
 */
static farside_status_t flush_before_barrier(farside_win_t *win)
{
    fs_link_t *link = FS_CONTAINER_OF(win->dirty.next, fs_link_t, origin.dirty_node);
    if (win->size == 2 && link->origin.dirty_node.next == &win->dirty)
        return fs_link_flush(link, fs_reach_before_signal(link));
    return fs_window_flush(win, FS_REACH_REMOTE);
}

static farside_status_t fence(farside_win_t *win, unsigned assertions)
{
    farside_status_t status = fs_check_assertions(assertions);
    if (status != FARSIDE_OK)
        return status;
    const char *epoch = win->fenced ? NULL : fs_access_epoch_name(win);
    if (epoch || win->posted)
        return FS_FAIL(FARSIDE_ERR_SYNC, "the epoch of %s is still open", epoch ? epoch : "post");
    fs_fault_t first = {0};
    if (!fs_list_empty(&win->dirty))
        fs_keep_first(&first, flush_before_barrier(win));
    const unsigned alone = FARSIDE_MODE_NOPRECEDE | FARSIDE_MODE_NOSUCCEED;
    if ((assertions & alone) != alone || win->flavor == FARSIDE_FLAVOR_SHARED)
        fs_keep_first(&first, fs_barrier(win, "a fence"));
    fs_keep_first(&first, fs_window_make_visible(win));
    win->fenced = true;
    win->operations_at_fence = fs_window_operations(win);
    if (assertions & FARSIDE_MODE_NOSUCCEED)
        fs_epoch_end_fence(win);
    return fs_fault_take(&first);
}

farside_status_t farside_win_fence(farside_win_t *win, unsigned assertions)
{
    if (!win)
        return fs_return(__func__, FS_NULL_ARGUMENT("window"));
    fs_scatter_complete(win);
    fs_context_lock(win->context);
    fs_window_count_down(win);
    return fs_window_return(__func__, win, fence(win, assertions));
}
