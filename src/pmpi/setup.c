#include "pmpi/setup.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "mpi/hardware.h"
#include "pmpi/host.h"
#include "pmpi/lifetime.h"
#include "pmpi/progress.h"

/* Whoever runs a fiber holds the lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fs_list_t under_way = {&under_way, &under_way};

/* MPI lets ranks start their requests in any order, whereas NCCL and RCCL need one. */
static atomic_bool collectives_taken;

void fs_setup_keep(fs_setup_t *setup, MPI_Datatype type)
{
    MPI_Request *anchor = &setup->anchors[setup->anchor_count];
    setup->anchor_count += PMPI_Recv_init(setup, 0, type, 0, 0, setup->comm, anchor) == MPI_SUCCESS;
}

fs_setup_t *fs_setup_new(MPI_Comm comm, int size)
{
    if (!fs_runtime_add_window(comm))
        return NULL;
    fs_setup_t *setup = malloc(sizeof *setup + (1 + 2 * (size_t)size) * sizeof(MPI_Request));
    if (!setup) {
        fs_runtime_drop_window();
        fs_mpi_set_error_text("no memory for a plan");
        return NULL;
    }
    *setup = (fs_setup_t){.comm = comm, .channel = FS_CLOSED_CHANNEL};
    fs_setup_keep(setup, MPI_BYTE);
    return setup;
}

void fs_setup_claim_collectives(fs_setup_t *setup)
{
    setup->has_collectives = !atomic_exchange(&collectives_taken, true);
}

static void give_up_collectives(fs_setup_t *setup)
{
    if (setup->has_collectives)
        collectives_taken = false;
    setup->has_collectives = false;
}

/* Never zero. */
static unsigned hash_of_host_name(void)
{
    char name[256] = "";
    unsigned hash = 0;
    gethostname(name, sizeof name - 1);
    for (const char *letter = name; *letter; letter++)
        hash = 131 * hash + (unsigned char)*letter;
    return hash ? hash : 1;
}

/* A rank without a fiber takes part in the first gather, with a zero. */
static bool all_are_willing(fs_setup_t *setup)
{
    unsigned least, most;
    fs_channel_range(&setup->channel, hash_of_host_name(), &least, &most);
    if (least == 0)
        return false;
    bool objects = setup->released || (least != most && fs_has_foreign_fabric(fs_mpi_context));
    fs_channel_range(&setup->channel, !objects, &least, &most);
    return least != 0;
}

static bool uses_collectives(const farside_exchange_t *plan)
{
    farside_exchange_info_t info = {.struct_size = sizeof info};
    return plan && farside_exchange_query(plan, &info) == FARSIDE_OK &&
           info.backend != FARSIDE_EXCHANGE_RMA;
}

static void make_plan(void *arg)
{
    fs_setup_t *setup = arg;
    farside_group_t group = {.struct_size = sizeof group,
                             .rank = setup->channel.rank,
                             .size = setup->channel.size,
                             .allgather = fs_channel_allgather,
                             .arg = &setup->channel};
    farside_exchange_options_t options = {sizeof options, FARSIDE_EXCHANGE_RETIRES};
    if (!setup->has_collectives)
        options.flags |= FARSIDE_EXCHANGE_NO_COLLECTIVES;
    if (all_are_willing(setup))
        (void)farside_exchange_create(fs_mpi_context, &group, setup->send.base, setup->send.blocks,
                                      setup->receive.base, setup->receive.blocks, &options,
                                      &setup->plan);
    if (!uses_collectives(setup->plan))
        give_up_collectives(setup);
    /* Retiring needs an answer from the peers' windows, so none may still be in the making. */
    if (setup->plan)
        fs_channel_barrier(&setup->channel);
}

void fs_setup_begin(fs_setup_t *setup)
{
    if (!fs_fiber_start(&setup->fiber, "farside-plan", make_plan, setup))
        setup->channel.gather_wanted = true;
    setup->under_way = true;
    pthread_mutex_lock(&lock);
    fs_list_append(&under_way, &setup->node);
    pthread_mutex_unlock(&lock);
}

static void destroy(fs_setup_t *setup)
{
    if (setup->plan) {
        /* Over TCP, MPICH hangs in MPI_Finalize if it has run its loop since a peer got there. */
        fs_progress_spare_host(true);
        (void)farside_exchange_retire(setup->plan);
        fs_progress_spare_host(false);
    }
    give_up_collectives(setup);
    fs_channel_close(&setup->channel);
    for (int i = 0; i < setup->anchor_count; i++)
        fs_host.Request_free(&setup->anchors[i]);
    fs_side_destroy(&setup->send);
    fs_side_destroy(&setup->receive);
    free(setup);
    fs_runtime_drop_window();
}

void fs_setup_release(fs_setup_t *setup)
{
    fs_side_drop_mirror(&setup->send);
    fs_side_drop_mirror(&setup->receive);
    pthread_mutex_lock(&lock);
    bool goes_on = setup->under_way;
    setup->released = true;
    pthread_mutex_unlock(&lock);
    if (!goes_on)
        destroy(setup);
}

static void advance(fs_setup_t *setup)
{
    if (!fs_channel_serve(&setup->channel))
        return;
    if (fs_fiber_resume(&setup->fiber)) {
        fs_channel_serve(&setup->channel);
        return;
    }
    fs_list_remove(&setup->node);
    if (setup->released)
        destroy(setup);
    else
        setup->under_way = false;
}

/* All of them, since another rank may be waiting for any. */
void fs_setups_advance(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    FS_LIST_EACH (node, &under_way)
        advance(FS_CONTAINER_OF(node, fs_setup_t, node));
    pthread_mutex_unlock(&lock);
}

static bool any_released(const MPI_Comm *comm)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    FS_LIST_EACH (node, &under_way) {
        const fs_setup_t *setup = FS_CONTAINER_OF(node, fs_setup_t, node);
        found |= setup->released && (!comm || setup->comm == *comm);
    }
    pthread_mutex_unlock(&lock);
    return found;
}

void fs_setups_finish(const MPI_Comm *comm)
{
    while (any_released(comm)) {
        fs_mpi_host_progress(NULL);
        fs_setups_advance();
        sched_yield();
    }
}
