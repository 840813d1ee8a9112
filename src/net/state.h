/*
 * A context's connection to its peers. One mutex guards it and all that is built on it; unless a
 * function of this layer says otherwise, its caller holds that mutex. None of them waits.
 */
#ifndef FS_NET_STATE_H
#define FS_NET_STATE_H

#include <pthread.h>

#include "base/heap.h"
#include "base/map.h"
#include "base/mutex.h"
#include "base/pool.h"
#include "base/settings.h"
#include "base/topology.h"
#include "net/address.h"
#include "net/shm/fd_server.h"
#include "net/shm/outbox.h"
#include "net/thresholds.h"

typedef struct fs_net fs_net_t;
typedef struct fs_peer fs_peer_t;

/* The layer above. Its functions may run on the helper thread, and never wait. */
typedef struct fs_net_client {
    size_t peer_bytes; /* of its own struct, which starts with an fs_peer_t */
    void (*peer_added)(fs_peer_t *peer);
    /* A peer's frames come in order, at any alignment. Returns whether this one was awaited. */
    bool (*deliver)(fs_peer_t *from, const char *frame, size_t bytes);
    /* Comes once, after the last frame. */
    void (*peer_failed)(fs_peer_t *peer);
    /* Comes every FS_AUDIT_PERIOD while anybody polls. */
    void (*audit)(fs_net_t *net);
    /* Comes at each poll while `retries` is set. Returns whether it got anywhere. */
    bool (*retry)(fs_net_t *net);
    /* This one may wait: the helper calls it without the mutex. True asks for another call soon. */
    bool (*run_deferred)(fs_net_t *net);
} fs_net_client_t;

enum { FS_MOST_CARDS = 32 };

/* UCX, and what it offers here. */
typedef struct fs_ucx {
    struct ucp_context *context;
    struct ucp_worker *worker; /* null until a peer needs it, since it listens on the network */
    int event_fd;              /* -1 until then */
    bool has_tcp;
    bool has_shared_memory;
    bool has_cma;
    bool has_hardware; /* a network card that does RDMA */
    bool has_rc;
    bool has_dc;
    bool takes_dc;     /* because of the job's size */
    bool has_only_dma; /* no card might be one like Soft-RoCE, which copies with the processor */
    bool shares_cards; /* the host's own messages may take a card that ours do not */
    bool lacks_events; /* on EFA a worker arms, but its descriptor never fires */
    bool new_protocols;
    unsigned release; /* such as 113 for 1.13 */
    uint64_t memory_types;
    char cards[FS_MOST_CARDS][32]; /* the devices that do RDMA, with their ports */
    int card_count;                /* it may exceed the room */
    char transports[256];
    char lanes[160]; /* those that endpoints have used, where that has been looked at */
} fs_ucx_t;

/* What carries frames on this host. */
typedef struct fs_mailbox {
    struct fs_mailbox_head *head;    /* null if there is none */
    struct fs_ring_reader **readers; /* by ring */
    fs_list_t watched;               /* the readers of rings that were used lately */
    int watched_count;
    fs_list_t backlogged;     /* writers */
    fs_peer_t *latest_reader; /* of our frames */
    int64_t next_wake;
    fs_outbox_t outbox;
    fs_pool_t drafts;
} fs_mailbox_t;

typedef struct fs_xpmem {
    const struct fs_xpmem_library *library; /* null if there is none, or it is not wanted */
    bool (*poll)(fs_net_t *net);
    int64_t
        segment; /* of all our addresses; zero until it is needed, and negative if that failed */
} fs_xpmem_t;

typedef struct fs_helper {
    _Atomic int64_t *application_polled_at; /* in the mailbox, for peers to see, or else here: */
    _Atomic int64_t privately_polled_at;
    atomic_bool application_served; /* something from UCX, since the helper last looked */
    atomic_int
        listening_for;       /* messages that the application may take before it wakes the thread */
    int64_t served_at;       /* the first time in this absence; zero if it has not */
    atomic_int vain_wakings; /* in a row, at which the application was back or nearly so */
    atomic_bool stopping;
    bool running;
    int pid;
    int wakeup_fd[2]; /* a pipe, which peers can open anew, unlike an eventfd */
    pthread_t thread;
} fs_helper_t;

struct fs_net {
    fs_mutex_t mutex;
    unsigned polls;
    int64_t now; /* as of a recent poll */
    int64_t next_audit;
    atomic_size_t ucx_users; /* endpoints and registrations */
    fs_list_t open_frames;
    size_t open_frame_count;
    fs_list_t holding; /* peers with messages that could not be delivered on arrival */
    fs_list_t failing; /* peers whose failure the client has not been told yet */
    bool retries;   /* a zero-copy send has ended, or the client waits for a process that will wake
                       nobody */
    bool congested; /* the client holds too much, so frames stay unread until it retries again */
    fs_mailbox_t mailbox;
    fs_ucx_t ucx;

    const fs_net_client_t *client;
    const fs_settings_t *settings;
    fs_address_t *address; /* null until started */
    fs_peer_t *self;
    fs_map_t peers_by_id;
    fs_list_t peers;
    int on_this_machine;
    bool endpoints_closed; /* its endpoints are closed, so nothing that comes can be answered */
    bool oversubscribed;   /* ranks outnumber processors */

    size_t message_bytes;
    fs_pool_t small_messages;
    fs_pool_t large_messages;
    fs_pool_t transfers;
    size_t bounce_bytes;
    size_t bounce_count;
    fs_list_t free_bounces;
    fs_list_t idle_mappings;
    size_t idle_mapping_count;
    int64_t idle_mapping_bytes;
    size_t queued_bytes; /* of frames that wait in their carriers */
    uint64_t frames_sent;
    uint64_t bytes_moved; /* in frames, either way */
    uint64_t endpoints;

    fs_topology_t topology;
    fs_heap_t heap;
    fs_xpmem_t xpmem;
    void *presence; /* in our own heap */
    fs_fd_server_t fd_server;
    fs_helper_t helper;
};

#endif
