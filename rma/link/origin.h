/* A link's state as an origin: what we have asked of the rank, and know about it. */
#ifndef FS_RMA_LINK_ORIGIN_H
#define FS_RMA_LINK_ORIGIN_H

#include "gpu/queue.h"
#include "rma/link/route.h"

/* Why operations on the rank are allowed. */
typedef enum fs_epoch {
    FS_EPOCH_CLOSED,
    FS_EPOCH_IMPLIED, /* by a fence or lock_all */
    FS_EPOCH_LOCKED,
    FS_EPOCH_STARTED
} fs_epoch_t;

/* What the target has to allow first, and has not been asked yet. */
typedef enum fs_gate { FS_GATE_NONE, FS_GATE_LOCK, FS_GATE_POST } fs_gate_t;

/* Short records that threads append without the context's mutex; stream.h has the rules. */
typedef struct fs_batch {
    _Alignas(FS_APART) fs_mutex_t lock;
    uint32_t used;
    _Atomic(char *) records; /* null while it is closed; it changes under both locks */
    farside_sizes_t sizes;
    /* These are under the context's mutex. */
    uintptr_t opener; /* a thread; zero while it is closed */
    int64_t opened_at;
    fs_list_t node;
} fs_batch_t;

/* Copies to or from a device; device_queue.h has the calls. */
typedef struct fs_link_queue {
    fs_device_queue_t copies;
    fs_list_t requests;
    fs_list_t node; /* while there are any requests */
    uint64_t failures;
} fs_link_queue_t;

/* RDMA operations in flight, which end in any order; transfers.h has the calls. */
typedef struct fs_transfers {
    fs_list_t pendings; /* by number */
    uint64_t begun;     /* the latest number */
    uint64_t borrowing; /* that of the latest which uses a buffer of the caller's */
    size_t in_flight;   /* at most so many of UCX's operations */
} fs_transfers_t;

/* The rank's control block, through its card; card.h has the calls. */
typedef struct fs_card {
    fs_key_t *key;
    fs_transfers_t transfers;
    uint64_t flushes; /* as in our notes there */

    /* Our claim there; claim.h has the calls. */
    uint8_t made;
    uint8_t ended;
    bool announced[2]; /* we have set that one of the block's `claimed` */
    bool claiming;     /* a thread is at it */
    bool holds;
    bool contended;   /* when we last looked */
    bool has_writers; /* it has had claims of writers, which readers then have to look for */
} fs_card_t;

typedef struct fs_origin {
    /* The rule of completion: all records are done when these two are equal. */
    uint64_t sent;      /* their weights */
    uint64_t executed;  /* as the target last said */
    fs_fault_t fault;   /* the first error since the last flush */
    fs_fault_t refusal; /* of this epoch's lock */

    /* What `sent` was after certain records. */
    uint64_t asked_at;   /* the latest that will be answered */
    uint64_t fetched_at; /* the latest that fills a buffer */
    uint64_t gate_at;    /* the latest request for a lock or a post */
    uint64_t queried_at; /* the latest query that nobody waits for */
    fs_list_t replies;   /* the pendings that answers will end, in order */

    fs_epoch_t epoch;
    fs_gate_t gate;
    fs_lock_mode_t lock;
    bool lock_asked;                /* of the target's handler */
    _Atomic fs_holder_t *lock_word; /* taken directly */
    uintptr_t locker;               /* the thread that has asked for a lock which was not free */
    int lock_holder;                /* one more than the rank that the target last named */
    uint64_t starts;
    uint64_t posts_seen;
    bool watched;          /* we have asked to hear when it frees the window */
    bool leaving;          /* it has begun to */
    fs_list_t active_node; /* while an epoch is open */
    fs_list_t dirty_node;  /* while a flush has to visit it */

    bool described;
    uint32_t recounts;       /* the window's, when `whole` last told its number of counters */
    uint8_t unasked;         /* operations on attachments that we do not know; wraps */
    struct fs_region *whole; /* in a dynamic window, all but the memory */
    fs_ranges_t regions;
    fs_list_t retired_regions;
    uint64_t revokes_taken; /* of those that the rank counts in its notes here */
    struct fs_mapping *control_mapping;
    struct fs_type_cache *types;
    bool types_busy; /* a thread is sending a definition */

    unsigned routes; /* that operations have taken; one that is idle may be left out */
    uint64_t route_states[FS_ROUTE_COUNT][FS_ROUTE_STATE_BYTES / sizeof(uint64_t)];
    fs_card_t card;
    fs_link_queue_t queue;
    fs_batch_t batch;
} fs_origin_t;

#endif
