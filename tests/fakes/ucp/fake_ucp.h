/*
 * A ucp for workers of one process and one thread, as unkind as UCX's contract allows. It aborts
 * when its caller breaks that contract. Traffic moves with each call of progress, or else over a
 * network in virtual time.
 */
#ifndef FS_TESTS_FAKE_UCP_H
#define FS_TESTS_FAKE_UCP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ucp_worker;

typedef enum fake_timing {
    /* Whatever can complete inside its call does, and in order. */
    FAKE_PROMPT,
    /*
     * Nothing does. A source is read when its operation completes, a put lands only when it is
     * flushed, and the newest operation or message goes first.
     */
    FAKE_LATE,
    /* A seeded mixture of the two, in any order. */
    FAKE_RANDOM
} fake_timing_t;

/* The calls that can fail. */
typedef enum fake_call {
    FAKE_SETUP, /* of a context or worker */
    FAKE_EP_CREATE,
    FAKE_MEM_MAP,
    FAKE_RKEY_PACK,
    FAKE_RKEY_UNPACK,
    FAKE_PUT_NBI,
    FAKE_GET_NBI,
    FAKE_PUT_NBX,
    FAKE_GET_NBX,
    FAKE_FLUSH,
    FAKE_AM_SEND,
    FAKE_CALLS
} fake_call_t;

/* A network in virtual time, between simulated processes. Times are in nanoseconds. */
typedef struct fake_network {
    int processes;
    int per_host;
    bool hardware; /* otherwise the target's progress serves every access */
    bool has_shared_memory;
    bool has_cma;
    int64_t latency;
    int64_t bytes_per_microsecond; /* of a card */
    int64_t gap;                   /* between two operations of a card */
    int64_t jitter;                /* the most that is added to the latency */
    bool reorders;                 /* even on one lane, but for a fence */
    int64_t lag;        /* the most from a card's acknowledgement until processors see the data */
    bool relaxed;       /* a put may be seen before earlier ones through its card */
    int64_t retry_time; /* until a card gives up on a dead peer */
    int queue_depth;    /* of an endpoint; further operations wait for the origin's progress */
    int refusal_odds;   /* one registration in so many is refused; zero for none */

    /* The simulated kernel. */
    int (*this_process)(void);
    int (*open_event)(void);
    int (*close_event)(int fd);
    void (*set_event)(int process, int fd, bool readable);
    void (*stir)(int process); /* its progress would now find something */
} fake_network_t;

typedef struct fake_ucp {
    const fake_network_t *network; /* set by fake_network_start */

    /* Set by tests. */
    fake_timing_t timing;
    uint64_t seed;
    unsigned minor_version;
    const char *resource;        /* as UCX prints it, such as "tcp/lo" */
    const char *second_resource; /* another card; may be null */
    bool splits_lanes;           /* the new protocols take two queues even of one card */
    int64_t fail_in;             /* if positive, counts down to the call that fails */
    bool fail_late;              /* that call fails through its request, if it can have one */
    size_t most_registered;      /* bytes at once, as under ulimit -l; zero for no limit */
    /* Sees each active message as it leaves, and may change it. False drops it. */
    bool (*tap)(struct ucp_worker *from, uint64_t to, void *payload, size_t bytes);
    /* Runs whenever a worker is about to make progress. */
    void (*before_progress)(struct ucp_worker *worker);

    /* Device memory. The first gives the bytes behind it, or null for the host's. */
    void *(*device_view)(const void *address, size_t bytes);
    int device_type;            /* a ucs_memory_type_t that UCX detects */
    bool cards_reach_devices;   /* otherwise UCX leaves each access to the owner, which is fatal */
    bool second_card_is_blind;  /* its memory domain alone takes no device memory */
    bool device_orders_writes;  /* its own work sees what a get has brought */
    bool device_holds_writes;   /* what has reached it stays unseen until the driver's flush */
    const void *refused_memory; /* which UCX cannot register */
    const void *skipped_memory; /* which it registers, but with no card */

    /* Read by tests. */
    int64_t device_writes[2]; /* by card */
    int64_t device_reads[2];
    int64_t device_buffers; /* that puts and gets have had on their own side */
    bool new_protocols;     /* of the latest context */
    int64_t calls[FAKE_CALLS];
    const char *failed_call;
    const void *last_buffer; /* of a put or get */
    int64_t live_objects;
    int64_t registered_bytes;
    int64_t contexts;           /* that have been made */
    size_t estimated_endpoints; /* as the latest was told */
    int64_t remote_faults;      /* accesses through a key whose memory is gone */
} fake_ucp_t;

extern fake_ucp_t fake_ucp;

/* Back to the defaults: prompt, UCX 1.13, an RDMA card, and no counts. */
void fake_ucp_reset(void);

/* The driver's flush. It is a fence for what has reached the device, and drains no card. */
void fake_ucp_flush_writes(void);

/* A worker's address is this number. One that no worker has swallows messages. */
uint64_t fake_worker_id(const struct ucp_worker *worker);

/* Nothing that is aimed at a stalled worker completes. */
void fake_worker_stall(struct ucp_worker *worker, bool stalled);

/* All of its connections break. */
void fake_worker_cut(struct ucp_worker *worker);

/* Queues an active message for it, from nowhere. */
void fake_worker_inject(struct ucp_worker *worker, const void *payload, size_t bytes);

/* After fake_ucp_reset. It forgets all objects, whose memory is the caller's to take back. */
void fake_network_start(const fake_network_t *network);

/* The rest needs that network. */

void fake_process_kill(int process);

/* Something else comes through the card, so all that it has acknowledged becomes visible. */
void fake_card_drain(int host, int card);

/* The calling process's registration cache hears that these pages may change. */
void fake_pages_forget(const void *address, size_t bytes);

/* They are about to be replaced, in all processes, and no cache hears of it. */
void fake_pages_replace(const void *address, size_t bytes);

/* Copies what a card would send for the host's own library, which shares that cache. */
void fake_host_sends(void *to, const void *from, size_t bytes);

#endif
