/*
 * A context's connection to its peers. One mutex guards it and all that is built on it; unless a
 * function of this layer says otherwise, its caller holds that mutex. None of them waits.
 */
#ifndef FS_NET_NET_H
#define FS_NET_NET_H

#include "base/clock.h"
#include "base/heap.h"
#include "base/map.h"
#include "base/mutex.h"
#include "base/pool.h"
#include "base/settings.h"
#include "net/address.h"
#include "net/fd_server.h"
#include "net/helper.h"
#include "net/peer.h"

/* How often slow checks, such as those for dead peers, are made. */
#define FS_AUDIT_PERIOD (100 * FS_MILLISECOND)

/* The layer above. Its functions may run on the helper thread, and never wait. */
typedef struct fs_net_client {
    size_t peer_bytes; /* of its own struct, which starts with an fs_peer_t */
    void (*peer_added)(fs_peer_t *peer);
    /* A peer's frames come in the order of sending, at any alignment. */
    void (*deliver)(fs_peer_t *from, const char *frame, size_t bytes);
    /* Comes once, after the last frame. */
    void (*peer_failed)(fs_peer_t *peer);
    /* Comes every FS_AUDIT_PERIOD while anybody polls. */
    void (*audit)(fs_net_t *net);
    /* This one may wait: the helper calls it without the mutex. True asks for another call soon. */
    bool (*run_deferred)(fs_net_t *net);
} fs_net_client_t;

/* UCX, and what it offers here. */
typedef struct fs_ucx {
    struct ucp_context *context;
    struct ucp_worker *worker; /* null until a peer needs it, since it listens on the network */
    int event_fd;              /* -1 until then */
    bool has_tcp;
    bool has_shared_memory;
    bool has_hardware; /* a network card that does RDMA */
    bool new_protocols;
    uint64_t memory_types;
    char transports[256];
} fs_ucx_t;

/* The rings that same-host peers write to. */
typedef struct fs_mailbox {
    struct fs_mailbox_head *head; /* null if there is none */
    uint32_t accepted;
    fs_list_t readers;
    fs_list_t backlogged;
} fs_mailbox_t;

struct fs_net {
    fs_mutex_t mutex;
    unsigned polls;
    int64_t now; /* as of a recent poll */
    int64_t next_audit;
    size_t ucx_users; /* endpoints and registrations */
    fs_list_t open_frames;
    size_t open_frame_count;
    fs_list_t holding; /* peers with messages that could not be delivered on arrival */
    fs_list_t failing; /* peers whose failure the client has not been told yet */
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
    uint64_t frames_sent;
    uint64_t endpoints;

    fs_topology_t topology;
    fs_heap_t heap;
    void *presence; /* in our own heap */
    fs_fd_server_t fd_server;
    fs_helper_t helper;
};

/* Cheap, and cannot fail. After it the heap can be used. */
void fs_net_init(fs_net_t *net, const fs_settings_t *settings, const fs_net_client_t *client);

/* Starts the mailbox, the helper and UCX's context, unless that is done. */
farside_status_t fs_net_start(fs_net_t *net, bool with_helper);

/* After that: starts UCX's worker, unless that is done. The address grows by its address, and
 * moves.
 */
farside_status_t fs_net_start_worker(fs_net_t *net);

/* Has the client's audit come by then, if it would come later. */
void fs_net_audit_by(fs_net_t *net, int64_t time);

/* Called without the mutex. It waits a little for what has been sent to leave. */
void fs_net_destroy(fs_net_t *net);

/* Sends the open frames and takes in what has come. Returns whether there was any work. */
bool fs_net_poll(fs_net_t *net);

/* The same for the helper, which leaves no sign that the application is polling. */
bool fs_net_serve(fs_net_t *net);

/* The one call that waits: sleeps without the mutex until something comes, for `time` at most. */
void fs_net_sleep(fs_net_t *net, int64_t time);

typedef void (*fs_describe_t)(void *arg, const char *section, const char *key, const char *value);
void fs_net_describe(const fs_net_t *net, fs_describe_t visit, void *arg);

#endif
