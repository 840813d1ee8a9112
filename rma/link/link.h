/* A link is one window's state for one rank, in both roles: as our target and as our origin. */
#ifndef FS_RMA_LINK_LINK_H
#define FS_RMA_LINK_LINK_H

#include "gpu/queue.h"
#include "rma/core/protocol.h"
#include "rma/core/window.h"
#include "rma/link/access.h"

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

/* Why operations on the rank are allowed. */
typedef enum fs_epoch {
    FS_EPOCH_CLOSED,
    FS_EPOCH_IMPLIED, /* by a fence or lock_all */
    FS_EPOCH_LOCKED,
    FS_EPOCH_STARTED
} fs_epoch_t;

/* What the target has to allow first, and has not been asked yet. */
typedef enum fs_gate { FS_GATE_NONE, FS_GATE_LOCK, FS_GATE_POST } fs_gate_t;

enum fs_owed {
    FS_OWES_FRAMES = 1 << 0,      /* records that no coming answer will confirm */
    FS_OWES_RDMA = 1 << 1,        /* operations that only a flush of the endpoint completes */
    FS_OWES_BUFFERS = 1 << 2,     /* some of those still use the caller's buffers */
    FS_OWES_LOCK = 1 << 3,        /* a lock that a flush must take */
    FS_OWES_DEVICE_FLUSH = 1 << 4 /* puts that the target has to make visible to its neighbours */
};

typedef enum fs_blocked {
    FS_RUNNING,
    FS_BLOCKED_ON_LOCK,
    FS_BLOCKED_ON_POST,
    FS_BLOCKED_ON_FREE,
    FS_BLOCKED_ON_ANOTHER, /* process, for an accumulate lock or for room to answer */
    FS_BLOCKED_ON_LOAN,
    FS_UNBLOCKED /* its parked records are about to run */
} fs_blocked_t;

/* The rank as an origin, which the frame handler serves. */
typedef struct fs_target_state {
    fs_blocked_t blocked;
    fs_acc_lock_t *awaited_lock; /* by its next record; otherwise null */
    uint64_t awaited_loan;
    bool error_sent; /* since the latest answer */
    bool watches;    /* it wants to hear when we free the window */
    bool has_lock;
    bool passed;         /* a waiting writer, to get its lock */
    fs_lock_mode_t lock; /* held or waited for */
    /* The dead holder because of which it has no lock, or our own rank if we will not post. */
    int refused_for; /* -1 for none */
    fs_list_t lock_node;
    fs_list_t unblocked_node; /* or among the retrying or lending */
    char *parked;
    size_t parked_start;
    size_t parked_end;
    size_t parked_capacity;
    uint64_t posts;
    uint64_t awaited_post;
    uint64_t completes;
    fs_list_t exposed_node;
    uint64_t barriers;
    uint64_t barriers_awaited;
    bool uses_keys; /* to our attachments */
    size_t revokes; /* not acknowledged yet */
    struct fs_type_store *types;
    fs_device_queue_t landing; /* its latest puts, on their way into a device */
} fs_target_state_t;

/* Short records that threads append without the context's mutex; stream.h has the rules. */
typedef struct fs_batch {
    _Alignas(FS_APART) fs_mutex_t lock;
    uint32_t used;
    _Atomic(char *) records; /* null while it is closed; it changes under both locks */
    farside_sizes_t sizes;
} fs_batch_t;

struct fs_link {
    fs_access_t access;
    atomic_bool flush_is_noop; /* under a lock, and a flush has nothing to do */

    uint8_t paths; /* of this epoch's operations; one that has finished may be left out */
    bool described;
    bool in_group; /* a passing mark, to find ranks that are named twice */
    int rank;
    farside_win_t *win;
    fs_peer_t *peer;
    uint64_t remote_window;
    fs_fault_t broken; /* for good */
    fs_fault_t fault;  /* for the next flush */

    struct fs_region *whole; /* in a dynamic window, all but the memory */
    fs_ranges_t regions;
    fs_list_t retired_regions;
    struct fs_mapping *control_mapping;
    struct fs_type_cache *types;
    bool types_busy; /* a thread is sending a definition */
    fs_list_t typed_node;

    fs_epoch_t epoch;
    fs_gate_t gate;
    fs_lock_mode_t lock;
    uintptr_t locker; /* the thread that has asked for a lock which was not free at once */
    bool lock_asked;  /* of the target's handler */
    _Atomic fs_holder_t *lock_word; /* taken directly */
    int lock_holder;                /* one more than the rank that the target last named */
    uint64_t starts;
    uint64_t posts_seen;
    bool watched; /* we have asked to hear when it frees the window */
    bool leaving; /* it has begun to */

    /* Answers come in order, so counting them is enough. */
    unsigned owed;
    uint64_t asked;
    uint64_t answered;
    uint64_t gate_ticket;  /* the answer that shows our latest gate to be passed */
    uint64_t sent;         /* bytes of records */
    uint64_t gate_limit;   /* for those, until the gate is seen open */
    uint64_t mark_at;      /* the same after that, until the next flush record */
    uint64_t mark_ticket;  /* the answer to the latest such */
    uint64_t query_ticket; /* the answer to the latest query that nobody waits for */
    uint8_t unasked;       /* operations on attachments that we do not know; wraps */
    int64_t copied_at;     /* the end of the latest single copy */
    size_t reply_bytes;    /* on their way to us */
    fs_list_t replies;
    fs_list_t transfers;
    uint64_t transfers_begun;
    uint64_t local_ticket; /* the latest transfer that uses the caller's buffers */
    size_t rdma_in_flight;

    fs_device_queue_t queued; /* copies to or from a device */
    fs_list_t queued_requests;
    fs_list_t queuing_node;
    uint64_t queue_failures;
    struct fs_staged_puts *staged;
    uintptr_t staged_sender; /* the thread that is issuing such puts; otherwise zero */

    uintptr_t batch_opener; /* a thread; zero while the batch is closed */
    int64_t batch_opened_at;
    fs_list_t batch_node;
    fs_batch_t batch;

    fs_list_t active_node;
    fs_list_t dirty_node;
    fs_list_t window_node;
    fs_list_t stream_node;
    fs_target_state_t target_state;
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

FS_INLINE void fs_link_owe(fs_link_t *link, unsigned owed)
{
    link->owed |= owed;
    if (FS_UNLIKELY(!fs_list_linked(&link->dirty_node))) {
        fs_list_append(&link->win->dirty, &link->dirty_node);
        atomic_store_explicit(&link->flush_is_noop, false, memory_order_relaxed);
        atomic_store_explicit(&link->win->flush_is_noop, false, memory_order_relaxed);
    }
}

#endif
