/*
 * Making a plan without waiting for the other ranks. It is made on a fiber, which goes on whenever
 * the program starts, tests or waits for an all-to-all that has no plan yet.
 */
#ifndef FS_PMPI_SETUP_H
#define FS_PMPI_SETUP_H

#include "base/list.h"
#include "pmpi/channel.h"
#include "pmpi/fiber.h"
#include "pmpi/side.h"

typedef struct fs_setup {
    MPI_Comm comm;
    fs_side_t send, receive;
    fs_channel_t channel;
    bool has_collectives;     /* whether this is the request that may use NCCL or RCCL */
    atomic_bool under_way;    /* while it is, what follows is not the owner's */
    farside_exchange_t *plan; /* null on all ranks or on none */
    fs_list_t node;
    fs_fiber_t fiber;
    bool released;
    int anchor_count;
    MPI_Request anchors[]; /* never started; they keep the communicator and the types alive */
} fs_setup_t;

/* It counts as one of the runtime's windows. The caller fills in the sides. Null after an error. */
fs_setup_t *fs_setup_new(MPI_Comm comm, int size);

/*
 * Keeps a datatype for the host's runs, up to one for each block. Open MPI 5's own request outlives
 * neither that nor its communicator.
 */
void fs_setup_keep(fs_setup_t *setup, MPI_Datatype type);

/* For device buffers: takes NCCL or RCCL, unless another request has them. */
void fs_setup_claim_collectives(fs_setup_t *setup);

/* All ranks begin, or none. The channel must be open. */
void fs_setup_begin(fs_setup_t *setup);

/* Retires the plan and frees the rest. One that is under way goes on, as the others count on it. */
void fs_setup_release(fs_setup_t *setup);

/* Moves every set-up on by a step. */
void fs_setups_advance(void);

/* Waits for those that have been released: of `*comm`, or with null all. */
void fs_setups_finish(const MPI_Comm *comm);

#endif
