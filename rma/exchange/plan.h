/* Exchange plans: what their files share. */
#ifndef FS_RMA_EXCHANGE_PLAN_H
#define FS_RMA_EXCHANGE_PLAN_H

#include "gpu/collective.h"
#include "rma/link/wait.h"
#include "rma/window/vote.h"

/*
 * Each block is one copy of a type that has the block's offset and count built in. An empty block
 * has none.
 */
typedef struct fs_exchange_peer {
    farside_type_t *send;    /* from the send buffer */
    farside_type_t *receive; /* from the receive buffer */
    farside_type_t *target;  /* where `send` lands, from the start of the peer's blocks */
    int64_t disp;            /* the address of that start */
} fs_exchange_peer_t;

/* What moves a plan's data. No call waits for a peer to start. */
typedef struct fs_exchange_ops {
    farside_status_t (*start)(farside_exchange_t *plan);
    farside_status_t (*advance)(farside_exchange_t *plan, bool *done);
    /* Sends the blocks whose peers have started since. Null if that needs no call. */
    farside_status_t (*catch_up)(farside_exchange_t *plan, bool *behind);
    void (*cancel)(farside_exchange_t *plan); /* after an error; no run follows */
    void (*destroy)(farside_exchange_t *plan);
} fs_exchange_ops_t;

struct farside_exchange {
    farside_context_t *context;
    int rank;
    int size;
    const char *send;
    char *receive;
    int64_t receive_lower; /* the receive blocks lie in [receive_lower, receive_upper) */
    int64_t receive_upper;
    fs_device_t *device; /* the one that holds every block, if there is one */
    bool on_host;        /* no block is on a device */
    bool may_retire;
    bool attaches; /* the window is dynamic, so that a rank can take its device memory back alone */
    bool retired;
    uint64_t partners;  /* once it is retired */
    farside_win_t *win; /* under NCCL or RCCL it is empty, and only tells of failures */

    farside_exchange_backend_t backend;
    char reason[FS_MESSAGE_BYTES];
    const fs_exchange_ops_t *ops;
    void *state; /* the back end's */

    bool running;
    atomic_bool unattended; /* its start has left blocks behind, and nobody waits for it yet */
    farside_exchange_t *next_running; /* or retired */
    fs_mutex_t advancing; /* held by whichever thread moves the run on; it guards what follows */
    bool done;
    int64_t watched_at; /* when the peers were last seen alive in this run, or zero */
    fs_fault_t fault;

    fs_exchange_peer_t peers[];
};

/* The counters of a plan's window: these, then those of the back end. */
enum { FS_EXCHANGE_FAILURES, FS_EXCHANGE_RETIRED, FS_EXCHANGE_OWN_COUNTERS };

static inline int64_t fs_block_bytes(const farside_type_t *block)
{
    return block ? block->size : 0;
}

/* Unlike farside_notify_read it neither polls nor flushes devices, which a run does once. */
static inline uint64_t fs_exchange_counter(const farside_exchange_t *plan, int counter)
{
    return atomic_load(fs_control_counter(plan->win->control, &plan->win->shape, (size_t)counter));
}

/* Raises a counter of `rank`, and moves no data. */
static inline farside_status_t fs_exchange_signal(farside_exchange_t *plan, int rank, int counter)
{
    const farside_type_t *byte = FARSIDE_TYPE(BYTE);
    return farside_put_notify(plan->win, NULL, 0, byte, rank, 0, 0, byte, counter, NULL);
}

/* Only such ranks ever address each other. */
static inline bool fs_exchange_is_partner(const farside_exchange_t *plan, int rank)
{
    return rank != plan->rank && (plan->peers[rank].send || plan->peers[rank].receive);
}

/* Returns the number of partners. One that has failed is passed over. */
static inline uint64_t fs_exchange_tell_partners(farside_exchange_t *plan, int counter)
{
    uint64_t partners = 0;
    for (int rank = 0; rank < plan->size; rank++) {
        if (fs_exchange_is_partner(plan, rank)) {
            (void)fs_exchange_signal(plan, rank, counter);
            partners++;
        }
    }
    return partners;
}

/* create.c: frees all but the window. */
void fs_exchange_destroy(farside_exchange_t *plan);

/* run.c: an error if a partner has died. */
farside_status_t fs_exchange_watch_partners(farside_exchange_t *plan);

/* retire.c: frees the retired plans that their partners have retired too. */
void fs_exchange_reap(farside_context_t *context);

/* blocks.c */

/* Checks the caller's blocks and keeps them, locally. */
farside_status_t fs_exchange_take_blocks(farside_exchange_t *plan,
                                         const farside_exchange_block_t *send_blocks,
                                         const farside_exchange_block_t *receive_blocks);

/* match.c */

/* Collective: checks each block's size against its counterpart's, and fetches the targets. */
farside_status_t fs_exchange_match(farside_exchange_t *plan, fs_vote_t *vote);

/* gate.c */

/*
 * Collective: gives the plan the collective library as its back end if every rank can use it, and
 * otherwise none. Either way it records the reason. Only the group's allgather can make it fail.
 */
farside_status_t fs_exchange_try_collective(farside_exchange_t *plan, fs_vote_t *vote, bool wanted);

/* communicator.c: communicators, shared by the plans that have the same devices. */

typedef struct fs_participant {
    uint64_t machine;
    fs_identity_t device;
} fs_participant_t;

typedef struct fs_communicator {
    struct fs_communicator *next;
    fs_collective_t *collective;
    atomic_int users;
    fs_collective_id_t id;
    int size;
    fs_participant_t members[];
} fs_communicator_t;

/* Collective: finds the communicator of `members`, or makes it. */
farside_status_t fs_communicator_get(farside_exchange_t *plan, fs_vote_t *vote,
                                     const fs_participant_t *members,
                                     fs_communicator_t **communicator);
void fs_communicator_release(farside_context_t *context, fs_communicator_t *communicator);

/* The back ends. Each call is local, and sets the plan's back end on success. */

farside_status_t fs_exchange_use_puts(farside_exchange_t *plan);
int64_t fs_exchange_put_counters(int ranks);

/* On success the plan owns the caller's reference to the communicator. */
farside_status_t fs_exchange_use_collective(farside_exchange_t *plan,
                                            fs_communicator_t *communicator);

#endif
