/* A link is one window's state for one rank, in both roles: as our target and as our origin. */
#ifndef FS_RMA_LINK_LINK_H
#define FS_RMA_LINK_LINK_H

#include "rma/core/protocol.h"
#include "rma/link/access.h"
#include "rma/link/origin.h"
#include "rma/link/target.h"

/* What all windows share about a peer. */
typedef struct fs_peer_stream {
    fs_peer_t peer;
    fs_link_t *sending;   /* that our stream is bound to */
    fs_link_t *receiving; /* that its stream is bound to; null if that window is gone */
    fs_binding_t binding; /* its latest */
    uint64_t bound_window;
    uint64_t revokes_taken; /* of those that it has sent us, for any window */
    bool told_gone;
    bool corrupt;
    size_t pendings;
    fs_list_t awaited_node;
    fs_list_t links;
} fs_peer_stream_t;

struct fs_link {
    fs_access_t access;
    atomic_bool flush_is_noop; /* under a lock, and a flush has nothing to do */
    bool in_group;             /* a passing mark, to find ranks that are named twice */
    int rank;
    farside_win_t *win;
    fs_peer_t *peer;
    uint64_t remote_window;
    fs_fault_t broken; /* for good */
    fs_list_t window_node;
    fs_list_t stream_node;
    fs_list_t typed_node;
    fs_origin_t origin;
    fs_target_t target;
};

static inline fs_peer_stream_t *fs_stream_of(fs_peer_t *peer)
{
    return (fs_peer_stream_t *)peer;
}

static inline fs_link_t *fs_link_at(const farside_win_t *win, int rank)
{
    return atomic_load_explicit(&win->links[(unsigned)rank], memory_order_acquire);
}

static inline farside_status_t fs_link_health(const fs_link_t *link)
{
    farside_status_t status = link->broken.status;
    if (FS_UNLIKELY(status != FARSIDE_OK))
        fs_fault_raise(&link->broken);
    return status;
}

/* Whether the target has executed all our records. */
FS_INLINE bool fs_link_is_executed(const fs_link_t *link)
{
    return link->origin.executed == link->origin.sent && !link->origin.batch.opener;
}

/* Whether it may not have given our latest lock or post yet. Records that we send then wait there.
 */
FS_INLINE bool fs_link_is_gated(const fs_link_t *link)
{
    return link->origin.executed < link->origin.gate_at;
}

/* Of those that access.detaches counts: on a ring for all windows, and else for this one. */
static inline uint64_t fs_link_revokes_taken(const fs_link_t *link)
{
    return link->peer->writer ? fs_stream_of(link->peer)->revokes_taken
                              : link->origin.revokes_taken;
}

/* A route's own state, as a pointer to `type`. */
#define FS_ROUTE_STATE(link, route, type) \
    __extension__({ \
        _Static_assert(sizeof(type) <= FS_ROUTE_STATE_BYTES, "a link has no room for it"); \
        (type *)(void *)(link)->origin.route_states[route]; \
    })

/* The next flush has to visit it. */
FS_INLINE void fs_link_mark_dirty(fs_link_t *link)
{
    if (FS_UNLIKELY(!fs_list_linked(&link->origin.dirty_node))) {
        fs_list_append(&link->win->dirty, &link->origin.dirty_node);
        atomic_store_explicit(&link->flush_is_noop, false, memory_order_relaxed);
        atomic_store_explicit(&link->win->flush_is_noop, false, memory_order_relaxed);
    }
}

#endif
