#include "rma/sync/barrier.h"

#include "rma/core/member.h"
#include "rma/link/link_table.h"
#include "rma/link/pending.h"
#include "rma/link/wait.h"

/* Once a rank is known to be dead, the others may be in different barriers, or in none. */
static farside_status_t await_signal(fs_link_t *link, const char *what)
{
    uint64_t awaited = ++link->target.barriers_awaited;
    fs_wait_t wait = fs_wait_for_sync(link, what);
    while (link->target.barriers < awaited && !link->broken.status && link->win->dead_rank < 0)
        fs_wait_step(&wait);
    return link->target.barriers < awaited ? fs_link_health(link) : FARSIDE_OK;
}

/* A rank that cannot be signalled would otherwise wait for ever. */
static FS_COLD void give_up_on(farside_win_t *win, int rank, farside_status_t status)
{
    fs_peer_t *peer = fs_peer_find(&win->context->net, fs_member_of(win, rank)->info.context);
    if (peer)
        fs_peer_mark_failed(peer, status);
}

/* Every round runs even after a failure, so that the news reaches all who wait. */
static farside_status_t run_round(farside_win_t *win, int64_t distance, const char *what)
{
    int64_t ahead = win->rank + distance;
    int64_t behind = win->rank - distance;
    int to_rank = (int)(ahead < win->size ? ahead : ahead - win->size);
    int from_rank = (int)(behind >= 0 ? behind : behind + win->size);
    fs_link_t *to;
    fs_link_t *from;
    fs_fault_t first = {0};
    fs_keep_first(&first, fs_link_find(win, to_rank, &to));
    if (to) {
        fs_link_signal(to, FS_RECORD_BARRIER, (uint64_t)win->dead_rank + 1);
        fs_frame_send(to->peer);
    } else {
        give_up_on(win, to_rank, first.status);
    }
    farside_status_t status = fs_link_find(win, from_rank, &from);
    if (status == FARSIDE_OK)
        status = await_signal(from, what);
    if (status != FARSIDE_OK && win->dead_rank < 0)
        win->dead_rank = from_rank;
    fs_keep_first(&first, status);
    if (to)
        fs_link_drain(to);
    return fs_fault_take(&first);
}

/* The rank that holds the directory may be gone before our later rounds. They report any error. */
static void find_partners(farside_win_t *win)
{
    fs_link_t *link;
    for (int64_t distance = 1; distance < win->size; distance *= 2) {
        (void)fs_link_find(win, (int)((win->rank + distance) % win->size), &link);
        (void)fs_link_find(win, (int)((win->rank + win->size - distance) % win->size), &link);
    }
}

farside_status_t fs_barrier(farside_win_t *win, const char *what)
{
    fs_fault_t first = {0};
    if (win->closing && win->size > 2)
        find_partners(win);
    for (int64_t distance = 1; distance < win->size; distance *= 2)
        fs_keep_first(&first, run_round(win, distance, what));
    if (win->dead_rank >= 0 && !first.status)
        return FS_FAIL(FARSIDE_ERR_PEER_FAILED, "rank %d has failed", win->dead_rank);
    return fs_fault_take(&first);
}

static void await_farewell(fs_link_t *link)
{
    fs_wait_t wait = fs_wait_for_sync(link, "the window's end");
    while (link->origin.executed < link->origin.asked_at && !link->broken.status)
        fs_wait_step(&wait);
}

/* An answer, the news that the window is gone, and the rank's death all mean the same here. */
void fs_barrier_among_survivors(farside_win_t *win)
{
    for (int rank = 0; rank < win->size; rank++) {
        fs_link_t *link;
        if (rank != win->rank && fs_link_find(win, rank, &link) == FARSIDE_OK) {
            fs_link_signal(link, FS_RECORD_FAREWELL, (uint64_t)win->dead_rank + 1);
            /* Each rank that has left takes a timeout to notice, so all are asked at once. */
            if (!fs_link_ask_for_later(link, (fs_record_t){.kind = FS_RECORD_FLUSH}))
                fs_link_ask_for_report(link);
        }
    }
    for (int rank = 0; rank < win->size; rank++) {
        fs_link_t *link = fs_link_at(win, rank);
        if (rank != win->rank && link)
            await_farewell(link);
    }
}
