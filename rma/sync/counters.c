/* How many notification counters each rank has. */
#include <farside/notify.h>

#include "rma/link/flush.h"
#include "rma/link/link_table.h"
#include "rma/link/region.h"
#include "rma/sync/barrier.h"

static farside_status_t renew_counters(farside_win_t *win, int64_t counters)
{
    farside_status_t status = fs_check_counter_count(counters);
    if (status != FARSIDE_OK)
        return status;
    size_t more = (size_t)fs_max(counters - win->shape.counters, 0);
    void *words = more ? calloc(more, sizeof(uint64_t)) : NULL;
    if (more && !words)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for %zu more counters", more);
    free((void *)win->more_counters);
    win->more_counters = words;
    for (size_t i = 0; i < win->shape.counters; i++)
        atomic_store_explicit(fs_window_counter(win, i), 0, memory_order_relaxed);
    win->control->counters = (uint32_t)counters;
    return FARSIDE_OK;
}

/* Between the barriers no notification is under way. A rank that fails still takes part in both. */
static farside_status_t set_counters(farside_win_t *win, int64_t counters)
{
    fs_fault_t first = {0};
    fs_keep_first(&first, fs_window_flush(win, FS_REACH_REMOTE));
    farside_status_t status = fs_barrier(win, "new counters");
    fs_keep_first(&first, status == FARSIDE_OK ? renew_counters(win, counters) : status);
    win->recounts++;
    fs_keep_first(&first, fs_barrier(win, "new counters"));
    return fs_fault_take(&first);
}

farside_status_t farside_notify_set_counters(farside_win_t *win, int64_t counters)
{
    return FS_WINDOW_CALL(win, set_counters(win, counters));
}

static farside_status_t get_counters(farside_win_t *win, int rank, int64_t *counters)
{
    fs_link_t *link;
    uint32_t found;
    farside_status_t status =
        counters ? fs_link_find(win, rank, &link) : FS_NULL_ARGUMENT("pointer to the number");
    if (status == FARSIDE_OK)
        status = fs_link_count_counters(link, &found);
    if (status == FARSIDE_OK)
        *counters = found;
    return status;
}

farside_status_t farside_notify_get_counters(farside_win_t *win, int rank, int64_t *counters)
{
    return FS_WINDOW_CALL(win, get_counters(win, rank, counters));
}
