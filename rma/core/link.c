#include "rma/core/link.h"

#include "rma/core/pending.h"
#include "rma/core/type_cache.h"
#include "rma/epoch/region.h"
#include "rma/target/dispatch.h"
#include "rma/window/bootstrap.h"

farside_status_t fs_link_create(farside_win_t *win, int rank, fs_peer_t *peer,
                                uint64_t remote_window, fs_link_t **created)
{
    fs_link_t *link = calloc(1, sizeof *link);
    if (!link)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a link to rank %d", rank);
    link->win = win;
    link->rank = rank;
    link->peer = peer;
    link->remote_window = remote_window;
    link->target_state.refused_for = -1;
    fs_list_t *lists[] = {&link->retired_regions,
                          &link->replies,
                          &link->transfers,
                          &link->active_node,
                          &link->dirty_node,
                          &link->target_state.lock_node,
                          &link->target_state.unblocked_node,
                          &link->target_state.exposed_node};
    for (size_t i = 0; i < FS_COUNT_OF(lists); i++)
        fs_list_init(lists[i]);
    fs_list_append(&win->all_links, &link->window_node);
    fs_list_append(&fs_stream_of(peer)->links, &link->stream_node);
    if (peer->failed)
        fs_link_break(link, fs_link_lost(link));
    atomic_store_explicit(&win->links[rank], link, memory_order_release);
    *created = link;
    return FARSIDE_OK;
}

void fs_link_destroy(fs_link_t *link)
{
    fs_peer_stream_t *stream = fs_stream_of(link->peer);
    if (stream->sending == link)
        stream->sending = NULL;
    if (stream->receiving == link)
        stream->receiving = NULL;
    if (!fs_list_empty(&link->replies))
        fs_link_break(link, FS_FAIL(FARSIDE_ERR_SYNC, "the window was freed"));
    fs_list_remove(&link->stream_node);
    fs_list_remove(&link->window_node);
    fs_target_drop(link);
    fs_list_remove(&link->target_state.lock_node);
    fs_regions_drop(link);
    fs_type_cache_free(link);
    fs_fault_clear(&link->broken);
    fs_fault_clear(&link->fault);
    free(link);
}

static FS_NOINLINE farside_status_t look_up(farside_win_t *win, int rank, fs_peer_t **peer)
{
    char address[FARSIDE_MAX_ADDRESS_BYTES];
    size_t bytes = 0;
    fs_context_unlock(win->context);
    int error = win->group.lookup ? win->group.lookup(win->group.arg, rank, address, &bytes) : -1;
    fs_context_lock(win->context);
    if (error || bytes > sizeof address)
        return FS_FAIL(FARSIDE_ERR_HOST, "the host could not look up rank %d (%d)", rank, error);
    farside_status_t status = fs_peer_learn(&win->context->net, address, bytes, peer);
    if (status != FARSIDE_OK)
        return FS_FAIL(status, "the address of rank %d: %s", rank, farside_last_error());
    if ((*peer)->id != fs_member_of(win, rank)->info.context)
        return FS_FAIL(FARSIDE_ERR_HOST, "the host gave another context's address for rank %d",
                       rank);
    return FARSIDE_OK;
}

farside_status_t fs_link_find_slowly(farside_win_t *win, int rank, fs_link_t **link)
{
    const fs_rank_info_t *info = &fs_member_of(win, rank)->info;
    fs_peer_t *peer = fs_member_peer(win, rank);
    farside_status_t status = peer ? FARSIDE_OK : look_up(win, rank, &peer);
    *link = fs_link_at(win, rank);
    if (status != FARSIDE_OK || *link)
        return status;
    return fs_link_create(win, rank, peer, info->window, link);
}

farside_status_t fs_link_lost(const fs_link_t *link)
{
    farside_status_t status = fs_fault_raise(&link->peer->fault);
    if (status == FARSIDE_ERR_PEER_FAILED)
        return FS_FAIL(status, "rank %d has failed: %s", link->rank, farside_last_error());
    return FS_FAIL(status, "rank %d is out of reach: %s", link->rank, farside_last_error());
}

void fs_link_break(fs_link_t *link, farside_status_t status)
{
    fs_fault_keep(&link->broken, status);
    for (fs_list_t *node; (node = fs_list_pop(&link->replies));)
        fs_pending_finish(FS_CONTAINER_OF(node, fs_pending_t, node), fs_link_health(link));
    link->answered = link->asked;
}

bool fs_stream_bind(fs_peer_t *peer, uint64_t window, fs_binding_t binding)
{
    fs_record_t record = {FS_RECORD_BIND, .bytes = sizeof binding, .value = window};
    char *at = fs_frame_append(peer, sizeof record + sizeof binding);
    if (at)
        memcpy(mempcpy(at, &record, sizeof record), &binding, sizeof binding);
    fs_stream_of(peer)->sending = NULL;
    return at != NULL;
}

bool fs_link_bind(fs_link_t *link)
{
    fs_binding_t binding = {link->win->handle, link->win->rank, link->rank};
    if (!fs_stream_bind(link->peer, link->remote_window, binding))
        return false;
    fs_stream_of(link->peer)->sending = link;
    return true;
}

void fs_link_signal(fs_link_t *link, fs_record_kind_t kind, uint64_t value)
{
    fs_link_append(link, (fs_record_t){kind, .value = value}, 0);
}
