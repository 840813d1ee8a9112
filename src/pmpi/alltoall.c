/*
 * MPI_Alltoall_init and its kin. A plan serves them if all ranks ask for that, or if one has
 * buffers that the host cannot take. Ranks may disagree, so each votes; but one that has no reason
 * to expect a plan does not wait for the outcome.
 */
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "mpi/host.h"
#include "mpi/portable/comm.h"
#include "mpi/predefined.h"
#include "pmpi/ballot.h"
#include "pmpi/creation.h"
#include "pmpi/devices.h"
#include "pmpi/exchange.h"
#include "pmpi/host.h"
#include "pmpi/lifetime.h"

/* A network card pins all that the receive blocks span, so that is bounded by their data. */
enum { SPARSEST = 64, SMALL_SPAN = 1 << 20 };

typedef enum kind { UNIFORM, VARYING, TYPED } kind_t;
enum { SEND, RECEIVE, SIDES };

/* The arguments for one buffer. Unless the kind varies it, an array has one entry. */
typedef struct side {
    const void *buffer;
    const void *counts;        /* int, or in a large-count call MPI_Count */
    const void *displacements; /* int, or MPI_Aint */
    const MPI_Datatype *types;
} side_t;

typedef struct call {
    kind_t kind;
    bool large_counts;
    side_t sides[SIDES];
    MPI_Comm comm;
    MPI_Info info;
    int size;
} call_t;

/* What goes to one rank, or comes from it. */
typedef struct block {
    int64_t offset_bytes, count;
    MPI_Datatype type;
    int64_t bytes, lower, upper; /* the data lies in that range of its buffer */
} block_t;

static int64_t count_at(const call_t *call, const side_t *side, int index)
{
    return call->large_counts ? ((const MPI_Count *)side->counts)[index]
                              : ((const int *)side->counts)[index];
}

static int64_t displacement_at(const call_t *call, const side_t *side, int index)
{
    return call->large_counts ? ((const MPI_Aint *)side->displacements)[index]
                              : ((const int *)side->displacements)[index];
}

/* It asks only the host, since farside may not have started. */
static block_t block_of(const call_t *call, int which, int rank)
{
    const side_t *side = &call->sides[which];
    int64_t count = count_at(call, side, call->kind == UNIFORM ? 0 : rank);
    if (count == 0)
        return (block_t){0};
    MPI_Datatype type = side->types[call->kind == TYPED ? rank : 0];
    MPI_Count size, lower, extent, true_lower, true_extent;
    PMPI_Type_size_x(type, &size);
    PMPI_Type_get_extent_x(type, &lower, &extent);
    PMPI_Type_get_true_extent_x(type, &true_lower, &true_extent);
    int64_t offset = call->kind == UNIFORM ? rank * count : displacement_at(call, side, rank);
    if (call->kind != TYPED)
        offset *= extent;
    int64_t first = offset + true_lower, last = first + (count - 1) * extent;
    return (block_t){
        offset, count, type, count * size, fs_min(first, last), fs_max(first, last) + true_extent};
}

static bool is_on_device(const call_t *call, int which)
{
    for (int rank = 0; rank < call->size; rank++) {
        block_t block = block_of(call, which, rank);
        if (block.bytes &&
            fs_runtime_is_on_device(fs_offset(call->sides[which].buffer, block.lower)))
            return true;
    }
    return false;
}

static bool is_too_sparse(const call_t *call)
{
    int64_t bytes = 0, lower = INT64_MAX, upper = INT64_MIN;
    for (int rank = 0; rank < call->size; rank++) {
        block_t block = block_of(call, RECEIVE, rank);
        if (block.bytes) {
            bytes += block.bytes;
            lower = fs_min(lower, block.lower);
            upper = fs_max(upper, block.upper);
        }
    }
    return bytes && upper - lower > SMALL_SPAN + SPARSEST * bytes;
}

/* `blocks` starts as zeros. A translated type is only on loan, so each block gets its own. */
static bool translate(const call_t *call, int which, farside_exchange_block_t *blocks)
{
    for (int rank = 0; rank < call->size; rank++) {
        block_t block = block_of(call, which, rank);
        const farside_type_t *type;
        farside_type_t *whole;
        if (block.bytes == 0)
            continue;
        if (fs_mpi_type_find(block.type, &type) != MPI_SUCCESS ||
            farside_type_contiguous(block.count, type, &whole) != FARSIDE_OK)
            return false;
        blocks[rank] = (farside_exchange_block_t){block.offset_bytes, 1, whole};
    }
    return true;
}

/*
 * Null on all ranks or on none. MPI lets ranks start their requests in any order, whereas NCCL and
 * RCCL need one. So only one request at a time gets those.
 */
static farside_exchange_t *make_plan(const call_t *call, bool able)
{
    farside_exchange_options_t options = {sizeof options, FARSIDE_EXCHANGE_RETIRES};
    if (fs_exchanges_use_collectives())
        options.flags |= FARSIDE_EXCHANGE_NO_COLLECTIVES;
    MPI_Comm comm = call->comm;
    farside_group_t group = fs_comm_describe(&comm).group;
    farside_exchange_block_t *blocks = calloc(call->size, SIDES * sizeof *blocks);
    able = able && blocks && translate(call, SEND, blocks) &&
           translate(call, RECEIVE, blocks + call->size);
    farside_exchange_t *plan = NULL;
    if (fs_ballot_count(comm, able) && able)
        (void)farside_exchange_create(fs_runtime.context, &group, call->sides[SEND].buffer, blocks,
                                      (void *)call->sides[RECEIVE].buffer, blocks + call->size,
                                      &options, &plan);
    for (int i = 0; blocks && i < SIDES * call->size; i++)
        (void)farside_type_free((farside_type_t *)blocks[i].type);
    free(blocks);
    return plan;
}

/* Collective. */
static bool serve(const call_t *call, MPI_Request request)
{
    if (!fs_admit_without_window(call->comm))
        return false;
    fs_served_t *served = fs_served_new(request, call->comm);
    farside_exchange_t *plan = make_plan(call, served != NULL);
    if (served)
        fs_served_adopt(served, plan);
    if (!plan)
        fs_runtime_drop_window();
    return plan != NULL;
}

typedef enum wish { NO_WISH, ALWAYS, NEVER } wish_t;

static wish_t wish_of(MPI_Info info)
{
    char value[16] = "";
    int found = 0;
    if (info != MPI_INFO_NULL)
        PMPI_Info_get(info, "farside_exchange", sizeof value - 1, value, &found);
    if (strcmp(value, "never") == 0)
        return NEVER;
    return strcmp(value, "always") == 0 || fs_runtime_settings()->alltoall ? ALWAYS : NO_WISH;
}

/* A program may make thousands of requests, so a process speaks once. */
static void explain(const char *why)
{
    static atomic_flag spoken = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&spoken))
        farside_log("an all-to-all is left to the MPI library: %s", why);
}

/* The bits of a rank's vote. */
enum { WAITS = 1 << 0, ASKS = 1 << 1, SUITS_HOST = 1 << 2, SUITS_PLAN = 1 << 3 };

/* A rank that has a GPU library waits, since another may have device buffers. */
static unsigned vote_of(const call_t *call)
{
    wish_t wish = wish_of(call->info);
    if (wish == NEVER)
        return 0;
    bool in_doubt = fs_host_lacks_devices();
    if (wish == NO_WISH && !in_doubt)
        return 0;
    bool on_device = in_doubt && (is_on_device(call, SEND) || is_on_device(call, RECEIVE));
    return WAITS | (wish == ALWAYS ? ASKS : 0) | (on_device ? 0 : SUITS_HOST) |
           (is_too_sparse(call) ? 0 : SUITS_PLAN);
}

/* Returns why the host keeps the request; null if it does not. */
static const char *vote_and_serve(const call_t *call, unsigned own, MPI_Request request)
{
    unsigned all = fs_ballot_count(call->comm, own);
    if (!(all & WAITS) || (all & SUITS_HOST && !(all & ASKS)))
        return "not every rank asks for a plan, by FARSIDE_ALLTOALL or the key farside_exchange";
    if (all & SUITS_HOST && !(all & SUITS_PLAN))
        return "the receive blocks of a rank lie too far apart";
    return serve(call, request) ? NULL : "farside cannot make a plan for it";
}

/* The host has checked the arguments, and made `request`. */
static void consider(call_t call, MPI_Request request)
{
    int is_inter = 0;
    PMPI_Comm_test_inter(call.comm, &is_inter);
    PMPI_Comm_size(call.comm, &call.size);
    if (is_inter || call.size == 1 || call.sides[SEND].buffer == MPI_IN_PLACE)
        return;
    unsigned own = vote_of(&call);
    if (!(own & WAITS)) {
        fs_ballot_cast_blank(call.comm);
        return;
    }
    const char *obstacle = vote_and_serve(&call, own, request);
    if (obstacle && (own & ASKS || !(own & SUITS_HOST)))
        explain(obstacle);
}

/* One definition serves a call and its large-count form, which ranks may mix. */
#define DEFINE_UNIFORM(name, large, count_t) \
    int fs_MPI_##name(const void *sendbuf, count_t sendcount, MPI_Datatype sendtype, \
                      void *recvbuf, count_t recvcount, MPI_Datatype recvtype, MPI_Comm comm, \
                      MPI_Info info, MPI_Request *request) \
    { \
        side_t send = {sendbuf, &sendcount, NULL, &sendtype}; \
        side_t receive = {recvbuf, &recvcount, NULL, &recvtype}; \
        int error = fs_host.name(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, \
                                 info, request); \
        if (!error) \
            consider((call_t){UNIFORM, large, {send, receive}, comm, .info = info}, *request); \
        return error; \
    }

#define DEFINE_VARYING(name, large, count_t, displacement_t) \
    int fs_MPI_##name(const void *sendbuf, const count_t sendcounts[], \
                      const displacement_t sdispls[], MPI_Datatype sendtype, void *recvbuf, \
                      const count_t recvcounts[], const displacement_t rdispls[], \
                      MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request *request) \
    { \
        side_t send = {sendbuf, sendcounts, sdispls, &sendtype}; \
        side_t receive = {recvbuf, recvcounts, rdispls, &recvtype}; \
        int error = fs_host.name(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, \
                                 rdispls, recvtype, comm, info, request); \
        if (!error) \
            consider((call_t){VARYING, large, {send, receive}, comm, .info = info}, *request); \
        return error; \
    }

#define DEFINE_TYPED(name, large, count_t, displacement_t) \
    int fs_MPI_##name(const void *sendbuf, const count_t sendcounts[], \
                      const displacement_t sdispls[], const MPI_Datatype sendtypes[], \
                      void *recvbuf, const count_t recvcounts[], const displacement_t rdispls[], \
                      const MPI_Datatype recvtypes[], MPI_Comm comm, MPI_Info info, \
                      MPI_Request *request) \
    { \
        side_t send = {sendbuf, sendcounts, sdispls, sendtypes}; \
        side_t receive = {recvbuf, recvcounts, rdispls, recvtypes}; \
        int error = fs_host.name(sendbuf, sendcounts, sdispls, sendtypes, recvbuf, recvcounts, \
                                 rdispls, recvtypes, comm, info, request); \
        if (!error) \
            consider((call_t){TYPED, large, {send, receive}, comm, .info = info}, *request); \
        return error; \
    }

DEFINE_UNIFORM(Alltoall_init, false, int)
DEFINE_VARYING(Alltoallv_init, false, int, int)
DEFINE_TYPED(Alltoallw_init, false, int, int)
#if MPI_VERSION >= 4
DEFINE_UNIFORM(Alltoall_init_c, true, MPI_Count)
DEFINE_VARYING(Alltoallv_init_c, true, MPI_Count, MPI_Aint)
DEFINE_TYPED(Alltoallw_init_c, true, MPI_Count, MPI_Aint)
#endif
