#include "rma/link/link_table.h"

#include "net/progress/membership.h"
#include "rma/core/directory.h"
#include "rma/core/member.h"
#include "rma/link/pending.h"

farside_status_t fs_link_create(farside_win_t *win, int rank, fs_peer_t *peer,
                                uint64_t remote_window, fs_link_t **created)
{
    fs_link_t *link = aligned_alloc(_Alignof(fs_link_t), sizeof *link);
    if (!link)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a link to rank %d", rank);
    memset(link, 0, sizeof *link);
    link->win = win;
    link->rank = rank;
    link->peer = peer;
    link->remote_window = remote_window;
    link->target.refused_for = -1;
    fs_list_t *lists[] = {&link->origin.retired_regions, &link->typed_node,
                          &link->origin.batch.node,      &link->origin.queue.requests,
                          &link->origin.queue.node,      &link->origin.replies,
                          &link->origin.active_node,     &link->origin.dirty_node,
                          &link->target.lock_node,       &link->target.blocked_node,
                          &link->target.exposed_node,    &link->origin.card.transfers.pendings};
    for (size_t i = 0; i < FS_COUNT_OF(lists); i++)
        fs_list_init(lists[i]);
    fs_list_append(&win->all_links, &link->window_node);
    fs_list_append(&fs_stream_of(peer)->links, &link->stream_node);
    peer->users++;
    if (peer->failed)
        fs_link_break(link, fs_link_lost(link));
    atomic_store_explicit(&win->links[rank], link, memory_order_release);
    *created = link;
    return FARSIDE_OK;
}

static FS_NOINLINE farside_status_t ask_host(farside_win_t *win, int rank, fs_peer_t **peer)
{
    char address[FARSIDE_MAX_ADDRESS_BYTES];
    size_t bytes = 0;
    fs_context_unlock(win->context);
    int error = win->group.lookup(win->group.arg, rank, address, &bytes);
    fs_context_lock(win->context);
    if (error || bytes > sizeof address)
        return FS_FAIL(FARSIDE_ERR_HOST, "the host could not look it up (%d)", error);
    return fs_peer_learn(&win->context->net, address, bytes, peer);
}

static farside_status_t look_up(farside_win_t *win, int rank, fs_peer_t **peer)
{
    const fs_directory_t *directory = win->directory;
    /* All ranks were peers, and only one that has ended is forgotten. */
    if (!win->group.lookup && !(directory && directory->table))
        return FS_FAIL(FARSIDE_ERR_PEER_FAILED, "rank %d has failed: its process has ended", rank);
    farside_status_t status = win->group.lookup
                                  ? ask_host(win, rank, peer)
                                  : fs_directory_learn(&win->context->net, directory, rank, peer);
    if (status != FARSIDE_OK)
        return FS_FAIL(status, "the address of rank %d: %s", rank, farside_last_error());
    if ((*peer)->id != fs_member_of(win, rank)->info.context)
        return FS_FAIL(FARSIDE_ERR_HOST, "the host gave another context's address for rank %d",
                       rank);
    return FARSIDE_OK;
}

farside_status_t fs_link_find_slowly(farside_win_t *win, int rank, fs_link_t **link)
{
    if (fs_window_check_rank(win, rank) != FARSIDE_OK)
        return FARSIDE_ERR_RANK;
    const fs_rank_info_t *info = &fs_member_of(win, rank)->info;
    fs_peer_t *peer = fs_member_peer(win, rank);
    farside_status_t status = peer ? FARSIDE_OK : look_up(win, rank, &peer);
    *link = fs_link_at(win, rank);
    if (status != FARSIDE_OK || *link)
        return status;
    return fs_link_create(win, rank, peer, info->window, link);
}
