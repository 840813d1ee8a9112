/*
 * MPI_Alltoall_init and its kin. A plan serves them if all ranks ask for that, or if one has
 * buffers that the host cannot take. Ranks may disagree, so each votes. Nobody waits here:
 * handover.c takes the outcome from the first run.
 */
#include <stdlib.h>
#include <string.h>

#include "mpi/hardware.h"
#include "mpi/host.h"
#include "mpi/portable/comm.h"
#include "mpi/predefined.h"
#include "pmpi/devices.h"
#include "pmpi/errors.h"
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
    bool votes;
    unsigned vote;
    fs_setup_t *setup; /* if this rank would take part in a plan */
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

/* A translated type lasts only until the next, so each block gets its own. Returns an error class.
 */
static int translate(const call_t *call, int which, fs_side_t *side)
{
    *side = (fs_side_t){.base = (void *)call->sides[which].buffer,
                        .count = call->size,
                        .blocks = calloc(call->size, sizeof *side->blocks),
                        .lower = INT64_MAX,
                        .upper = INT64_MIN};
    if (!side->blocks)
        return FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory for %d blocks", call->size);
    for (int rank = 0; rank < call->size; rank++) {
        block_t block = block_of(call, which, rank);
        const farside_type_t *type;
        farside_type_t *whole;
        if (block.bytes == 0)
            continue;
        int error = fs_mpi_type_find(block.type, &type);
        if (error || (error = fs_mpi_result(farside_type_contiguous(block.count, type, &whole))))
            return error;
        side->blocks[rank] = (farside_exchange_block_t){block.offset_bytes, 1, whole};
        side->lower = fs_min(side->lower, block.lower);
        side->upper = fs_max(side->upper, block.upper);
    }
    return MPI_SUCCESS;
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

/* The host has not seen the arguments yet. It is left to refuse those that cannot be read. */
static bool is_readable(const call_t *call, const side_t *side)
{
    if (!side->counts || !side->types || (call->kind != UNIFORM && !side->displacements))
        return false;
    for (int rank = 0; rank < call->size; rank++) {
        int64_t count = count_at(call, side, call->kind == UNIFORM ? 0 : rank);
        MPI_Datatype type = side->types[call->kind == TYPED ? rank : 0];
        if (count < 0 || (count > 0 && (!type || type == MPI_DATATYPE_NULL)))
            return false;
    }
    return true;
}

/* All ranks give the same answer. */
static bool could_have_plan(call_t *call)
{
    int is_inter = 0;
    if (!call->comm || call->comm == MPI_COMM_NULL || call->sides[SEND].buffer == MPI_IN_PLACE)
        return false;
    PMPI_Comm_test_inter(call->comm, &is_inter);
    PMPI_Comm_size(call->comm, &call->size);
    return !is_inter && call->size > 1;
}

static void keep_types(const call_t *call, int which, fs_setup_t *setup)
{
    MPI_Datatype latest = MPI_DATATYPE_NULL;
    for (int rank = 0; rank < call->size; rank++) {
        block_t block = block_of(call, which, rank);
        if (block.count > 0 && block.type != latest)
            fs_setup_keep(setup, latest = block.type);
    }
}

/* Keeps what a plan needs of the arguments, which the program may free. Returns an error class. */
static int keep_arguments(call_t *call, const bool mirrored[SIDES])
{
    fs_setup_t *setup = fs_setup_new(call->comm, call->size);
    if (!setup)
        return MPI_ERR_OTHER;
    fs_side_t *sides[SIDES] = {&setup->send, &setup->receive};
    for (int which = 0; which < SIDES; which++) {
        int error = translate(call, which, sides[which]);
        if (error || (mirrored[which] && (error = fs_side_add_mirror(sides[which])))) {
            fs_setup_release(setup);
            return error;
        }
    }
    if (is_on_device(call, SEND) || is_on_device(call, RECEIVE))
        fs_setup_claim_collectives(setup);
    call->setup = setup;
    return MPI_SUCCESS;
}

static unsigned vote_of(call_t *call, bool asks, bool suits_host)
{
    if (fs_comm_describe(&call->comm).verdict == FS_MPI_DECLINE || fs_has_foreign_gpu()) {
        if (asks || !suits_host)
            fs_handover_explain("farside would not serve a window there either");
        return 0;
    }
    return FS_JOINS | (asks ? FS_ASKS : 0) | (suits_host ? FS_SUITS_HOST : 0) |
           (is_too_sparse(call) ? 0 : FS_SUITS_PLAN);
}

/*
 * Before the host's call. A rank that has a GPU library joins in without asking, since another may
 * have device buffers. It is an error only if the host could not serve the request either.
 */
static int prepare(call_t *call, const char *name)
{
    /* The set-up's own collectives, which ranks start at any time, would meet the program's. */
    if (fs_host.matches_by_start) {
        if (wish_of(call->info) == ALWAYS)
            fs_handover_explain("it needs persistent collectives to be started in one order");
        return MPI_SUCCESS;
    }
    call->votes = could_have_plan(call);
    wish_t wish = call->votes ? wish_of(call->info) : NEVER;
    bool in_doubt = wish != NEVER && fs_host_lacks_devices();
    if ((wish != ALWAYS && !in_doubt) || !is_readable(call, &call->sides[SEND]) ||
        !is_readable(call, &call->sides[RECEIVE]))
        return MPI_SUCCESS;
    bool mirrored[SIDES] = {in_doubt && is_on_device(call, SEND),
                            in_doubt && is_on_device(call, RECEIVE)};
    bool suits_host = !mirrored[SEND] && !mirrored[RECEIVE];
    int error = keep_arguments(call, mirrored);
    if (!error)
        call->vote = vote_of(call, wish == ALWAYS, suits_host);
    else if (!suits_host)
        return fs_raise_on_comm(call->comm, name, error);
    else if (wish == ALWAYS)
        fs_handover_explain(fs_mpi_error_text());
    return MPI_SUCCESS;
}

static void *for_host(const call_t *call, int which)
{
    if (!call->setup)
        return (void *)call->sides[which].buffer;
    return fs_side_for_host(which == SEND ? &call->setup->send : &call->setup->receive);
}

/* The collectives of join(), for a rank that wants nothing of them. */
static void abstain(MPI_Comm comm)
{
    fs_channel_t channel;
    fs_channel_open(&channel, comm);
    fs_channel_close(&channel);
    fs_ballot_t *ballot = fs_ballot_cast(comm, 0);
    if (ballot)
        fs_ballot_abandon(ballot);
}

static void join(const call_t *call, fs_handover_t *handover, MPI_Request request)
{
    unsigned vote = fs_channel_open(&call->setup->channel, call->comm) ? call->vote : 0;
    fs_ballot_t *ballot = fs_ballot_cast(call->comm, vote);
    *handover = (fs_handover_t){.setup = call->setup,
                                .hosts.request = request,
                                .ballot = ballot,
                                .explains = vote && (vote & FS_ASKS || !(vote & FS_SUITS_HOST)),
                                .settled = !ballot};
}

/* After the host's call, which has returned `error`. */
static int conclude(const call_t *call, const char *name, int error, MPI_Request *request)
{
    fs_handover_t *handover = !error && call->setup ? fs_exchange_add(*request) : NULL;
    if (handover) {
        keep_types(call, SEND, call->setup);
        keep_types(call, RECEIVE, call->setup);
        join(call, handover, *request);
        return MPI_SUCCESS;
    }
    if (call->setup)
        fs_setup_release(call->setup);
    if (!error && call->votes)
        abstain(call->comm);
    if (error || !call->setup)
        return error;
    fs_host.Request_free(request);
    return fs_raise_on_comm(call->comm, name,
                            FS_MPI_FAIL(MPI_ERR_NO_MEM, "no room for another request"));
}

/* One definition serves a call and its large-count form, which ranks may mix. */
#define DEFINE_UNIFORM(name, large, count_t) \
    int fs_MPI_##name(const void *sendbuf, count_t sendcount, MPI_Datatype sendtype, \
                      void *recvbuf, count_t recvcount, MPI_Datatype recvtype, MPI_Comm comm, \
                      MPI_Info info, MPI_Request *request) \
    { \
        side_t send = {sendbuf, &sendcount, NULL, &sendtype}; \
        side_t receive = {recvbuf, &recvcount, NULL, &recvtype}; \
        call_t call = {UNIFORM, large, {send, receive}, comm, .info = info}; \
        int error = prepare(&call, __func__); \
        if (!error) \
            error = \
                fs_host.name(for_host(&call, SEND), sendcount, sendtype, for_host(&call, RECEIVE), \
                             recvcount, recvtype, comm, info, request); \
        return conclude(&call, __func__, error, request); \
    }

#define DEFINE_VARYING(name, large, count_t, displacement_t) \
    int fs_MPI_##name(const void *sendbuf, const count_t sendcounts[], \
                      const displacement_t sdispls[], MPI_Datatype sendtype, void *recvbuf, \
                      const count_t recvcounts[], const displacement_t rdispls[], \
                      MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request *request) \
    { \
        side_t send = {sendbuf, sendcounts, sdispls, &sendtype}; \
        side_t receive = {recvbuf, recvcounts, rdispls, &recvtype}; \
        call_t call = {VARYING, large, {send, receive}, comm, .info = info}; \
        int error = prepare(&call, __func__); \
        if (!error) \
            error = fs_host.name(for_host(&call, SEND), sendcounts, sdispls, sendtype, \
                                 for_host(&call, RECEIVE), recvcounts, rdispls, recvtype, comm, \
                                 info, request); \
        return conclude(&call, __func__, error, request); \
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
        call_t call = {TYPED, large, {send, receive}, comm, .info = info}; \
        int error = prepare(&call, __func__); \
        if (!error) \
            error = fs_host.name(for_host(&call, SEND), sendcounts, sdispls, sendtypes, \
                                 for_host(&call, RECEIVE), recvcounts, rdispls, recvtypes, comm, \
                                 info, request); \
        return conclude(&call, __func__, error, request); \
    }

DEFINE_UNIFORM(Alltoall_init, false, int)
DEFINE_VARYING(Alltoallv_init, false, int, int)
DEFINE_TYPED(Alltoallw_init, false, int, int)
#if MPI_VERSION >= 4
DEFINE_UNIFORM(Alltoall_init_c, true, MPI_Count)
DEFINE_VARYING(Alltoallv_init_c, true, MPI_Count, MPI_Aint)
DEFINE_TYPED(Alltoallw_init_c, true, MPI_Count, MPI_Aint)
#endif
