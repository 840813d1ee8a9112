/* Other contexts, and this one as its own peer. */
#ifndef FS_NET_PEER_H
#define FS_NET_PEER_H

#include "net/state.h"

/* With a ring's 8-byte header, two cache lines. */
enum { FS_SMALL_FRAME = 120 };

/* Our way to a peer on this host. It does not change once its address is known. */
typedef struct fs_local {
    bool attached; /* its heap can be mapped */
    bool departed; /* before we could attach */
    int error;     /* why we are not attached */
    bool keeps_fds;
    int fds[FS_ADDRESS_FILES];
    void *presence;
} fs_local_t;

struct fs_peer {
    /* The open frame; all three are null if there is none. */
    char *cursor;
    char *limit;
    char *frame;
    fs_list_t open_node;
    const struct fs_carrier *carrier;             /* null until connected */
    farside_status_t (*connect)(fs_peer_t *peer); /* sets it; known with the address */
    size_t frame_bytes;
    /* A frame leaves at this size already, so that its reader works while the next is written. */
    size_t batch;
    size_t first_batch; /* of a burst */
    size_t window;      /* how far a link may run ahead of it, in bytes either way */
    fs_net_t *net;

    fs_fault_t fault; /* once set, nothing more is sent */
    bool failed;      /* nor received, and the client knows */
    bool same_host;
    bool shm_allowed;     /* on this host, and both sides allow shared memory */
    bool only_frames;     /* one side is under Memcheck, and must store what it gets by itself */
    bool hardware;        /* its endpoint has real RDMA */
    bool card_reads;      /* for gets too */
    bool fence_orders;    /* no get passes a put that a fence lies behind */
    bool abortable;       /* its endpoint reports errors, and can be closed by force */
    bool connection_lost; /* as UCX has reported */
    bool closing;         /* a flush of its endpoint is under way, and then that is closed */
    size_t users;         /* links */
    uint64_t id;
    fs_address_t *address; /* without the worker's; null if its first message was overtaken */
    void *worker_address;  /* of its worker, once it has one and we know */
    fs_local_t local;
    fs_list_t node;
    fs_list_t failing_node;
    int64_t next_check;
    int64_t probed_at; /* zero if it has been heard since */

    struct fs_ring_writer *writer; /* from when it is known, if it has a ring for us */
    struct fs_ring_reader *reader;
    const atomic_bool *sleeping; /* whether a frame would have to wake it; null without a ring */
    const char *outbox;          /* its own, if that is mapped here */
    int64_t cma_until; /* its process may be taken to live; negative if CMA does not reach it */
    int looks_left;    /* operations that still check whether it is away, since it lately was */
    fs_ranges_t mappings;
    const _Atomic int64_t *segment; /* of XPMEM, in its mailbox; null without a ring */
    int64_t permit;                 /* to that, if positive */
    atomic_bool vanished;           /* some of its mapped memory has, and reads as zeros */

    struct ucp_ep *endpoint;
    uint64_t messages_sent;
    uint64_t messages_delivered;
    fs_list_t sending;
    size_t sending_count;
    /* Payloads that are sent from where they lie. */
    struct {
        size_t most_bytes; /* of one; zero if there can be none */
        const void *data;  /* of the frame that is being sent */
        size_t bytes;
        uint64_t begun;
        uint64_t ended;
    } zero_copy;
    fs_list_t held;
    size_t held_bytes;
    fs_list_t holding_node;
    fs_list_t transfers;
    struct fs_rdma_op *publishing; /* the latest of those that go one after another */

    _Alignas(8) char small_frame[FS_SMALL_FRAME];
};

/* Null unless its address is known. */
fs_peer_t *fs_peer_find(const fs_net_t *net, uint64_t id);

/* Finds or adds a peer, with or without an address. */
farside_status_t fs_peer_add(fs_net_t *net, uint64_t id, fs_peer_t **added);

/* What a carrier does with the address by which a new peer announces itself. */
typedef farside_status_t fs_peer_learn_t(fs_net_t *net, const void *bytes, size_t most,
                                         fs_peer_t **known);

/* Gives up on a peer, for `status` and this thread's last error. */
void fs_peer_mark_failed(fs_peer_t *peer, farside_status_t status);

#endif
