/*
 * MPI_Alltoall_init and its kin: the ranks time a plan beside the host, and take the faster. MPI
 * lets nobody touch the buffers before a start, so that is done on others of the same kind and
 * shape.
 */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "mpi/host.h"
#include "mpi/portable/comm.h"
#include "mpi/predefined.h"
#include "pmpi/creation.h"
#include "pmpi/exchange.h"
#include "pmpi/host.h"
#include "pmpi/lifetime.h"
#include "pmpi/lookup.h"

enum {
    MOST_RUNS = 8,
    SPARSEST = 64, /* buffers that span more, for each byte that moves, get no stand-ins */
    SMALL_SPAN = 1 << 20
};

/* For the timed runs of each contender. */
#define TIME_ALLOWED (20 * FS_MILLISECOND)

typedef enum kind { UNIFORM, VARYING, TYPED } kind_t;
enum { SEND, RECEIVE, SIDES };

/* The arguments for one buffer. Unless the kind varies it, an array has one entry. */
typedef struct side {
    char *buffer;
    const int *counts;
    const int *displacements;
    const MPI_Datatype *types;
} side_t;

typedef struct call {
    kind_t kind;
    side_t sides[SIDES];
    MPI_Comm comm;
    MPI_Info info;
} call_t;

/* One side, as a plan takes it. */
typedef struct layout {
    farside_exchange_block_t *blocks;
    int64_t bytes, lower, upper; /* the data lies in that range of its buffer */
    void *scratch;
} layout_t;

typedef struct contest {
    const call_t *call;
    fs_mpi_comm_t comm;
    layout_t layouts[SIDES];
    bool on_device;
    uint64_t flags;
} contest_t;

static int ask_host(const call_t *call, MPI_Request *request)
{
    const side_t *s = &call->sides[SEND], *r = &call->sides[RECEIVE];
    if (call->kind == UNIFORM)
        return fs_host.Alltoall_init(s->buffer, *s->counts, *s->types, r->buffer, *r->counts,
                                     *r->types, call->comm, call->info, request);
    if (call->kind == VARYING)
        return fs_host.Alltoallv_init(s->buffer, s->counts, s->displacements, *s->types, r->buffer,
                                      r->counts, r->displacements, *r->types, call->comm,
                                      call->info, request);
    return fs_host.Alltoallw_init(s->buffer, s->counts, s->displacements, s->types, r->buffer,
                                  r->counts, r->displacements, r->types, call->comm, call->info,
                                  request);
}

static bool describe_block(kind_t kind, const side_t *side, int rank, layout_t *layout)
{
    int64_t count = side->counts[kind == UNIFORM ? 0 : rank];
    const farside_type_t *type;
    farside_type_t *whole;
    if (count == 0)
        return true;
    if (fs_mpi_type_find(side->types[kind == TYPED ? rank : 0], &type) != MPI_SUCCESS ||
        farside_type_contiguous(count, type, &whole) != FARSIDE_OK)
        return false;
    int64_t offset = kind == UNIFORM ? rank * count : side->displacements[rank];
    if (kind != TYPED)
        offset *= fs_mpi_type_info(type).extent;
    layout->blocks[rank] = (farside_exchange_block_t){offset, 1, whole};
    farside_type_info_t info = fs_mpi_type_info(whole);
    int64_t lower = offset + info.true_lower_bound, upper = lower + info.true_extent;
    if (info.size > 0) {
        layout->lower = layout->bytes ? fs_min(layout->lower, lower) : lower;
        layout->upper = layout->bytes ? fs_max(layout->upper, upper) : upper;
        layout->bytes += info.size;
    }
    return true;
}

static bool describe(contest_t *contest, int which)
{
    const side_t *side = &contest->call->sides[which];
    layout_t *layout = &contest->layouts[which];
    bool fine = (layout->blocks = calloc(contest->comm.group.size, sizeof *layout->blocks));
    for (int rank = 0; fine && rank < contest->comm.group.size; rank++)
        fine = describe_block(contest->call->kind, side, rank, layout);
    int64_t span = layout->upper - layout->lower;
    bool on_device = false;
    fine = fine && span <= SMALL_SPAN + SPARSEST * layout->bytes &&
           farside_scratch_alloc(fs_runtime.context, fs_offset(side->buffer, layout->lower), span,
                                 &layout->scratch, &on_device) == FARSIDE_OK;
    if (fine && !on_device)
        memset(layout->scratch, 0, (size_t)span);
    contest->on_device |= on_device;
    return fine;
}

static void release(contest_t *contest)
{
    for (layout_t *layout = contest->layouts; layout < contest->layouts + SIDES; layout++) {
        for (int rank = 0; layout->blocks && rank < contest->comm.group.size; rank++)
            (void)farside_type_free((farside_type_t *)layout->blocks[rank].type);
        free(layout->blocks);
        farside_scratch_free(fs_runtime.context, layout->scratch);
    }
}

/* Replaces each value by the largest of all ranks. */
static void take_largest(const contest_t *contest, int64_t *values, int count)
{
    PMPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_MAX, contest->call->comm);
}

/* Null on all ranks or on none. */
static farside_exchange_t *make_plan(const contest_t *contest, const call_t *call)
{
    farside_exchange_options_t options = {sizeof options, contest->flags};
    farside_exchange_t *plan = NULL;
    (void)farside_exchange_create(fs_runtime.context, &contest->comm.group,
                                  call->sides[SEND].buffer, contest->layouts[SEND].blocks,
                                  call->sides[RECEIVE].buffer, contest->layouts[RECEIVE].blocks,
                                  &options, &plan);
    return plan;
}

typedef struct contender {
    farside_exchange_t *plan; /* or else the host's: */
    MPI_Request request;
    int64_t best; /* of its runs, each as long as on its slowest rank */
} contender_t;

/* Returns the time of the run, which is beyond all bounds if it failed on any rank. */
static int64_t time_run(const contest_t *contest, contender_t *contender)
{
    int64_t start = fs_now();
    bool failed = contender->plan ? farside_exchange_run(contender->plan) != FARSIDE_OK
                                  : fs_host.Start(&contender->request) != MPI_SUCCESS ||
                                        fs_host.Wait(&contender->request, MPI_STATUS_IGNORE);
    int64_t time = failed ? INT64_MAX / 4 : fs_now() - start;
    take_largest(contest, &time, 1);
    contender->best = fs_min(contender->best, time);
    return time;
}

/* They take turns, and each has two runs at least, since a first one connects and maps. */
static bool plan_is_faster(const contest_t *contest, const call_t *rehearsal,
                           farside_exchange_t *plan)
{
    contender_t ours = {plan, .best = INT64_MAX}, host = {.best = INT64_MAX};
    int64_t refusal = ask_host(rehearsal, &host.request), refused = refusal != MPI_SUCCESS,
            spent = 0;
    take_largest(contest, &refused, 1);
    for (int run = 0; !refused && run < MOST_RUNS && (run < 2 || spent < 2 * TIME_ALLOWED); run++) {
        spent += time_run(contest, &ours);
        spent += time_run(contest, &host);
        spent = run == 0 ? 0 : spent;
    }
    if (!refusal)
        fs_host.Request_free(&host.request);
    return ours.best < host.best;
}

static farside_exchange_t *plan_if_faster(const contest_t *contest)
{
    call_t rehearsal = *contest->call;
    for (int i = 0; i < SIDES; i++)
        rehearsal.sides[i].buffer =
            fs_offset(contest->layouts[i].scratch, -contest->layouts[i].lower);
    farside_exchange_t *trial = make_plan(contest, &rehearsal), *plan = NULL;
    /* While the trial lives, the plan finds its communicator. */
    if (trial && plan_is_faster(contest, &rehearsal, trial))
        plan = make_plan(contest, contest->call);
    (void)farside_exchange_free(trial);
    return plan;
}

static bool host_knows_devices(void)
{
    static const char *const queries[] = {"MPIX_Query_cuda_support", "MPIX_Query_hip_support",
                                          "MPIX_Query_rocm_support"};
    for (size_t i = 0; i < FS_COUNT_OF(queries); i++) {
        int (*query)(void) = fs_lookup(queries[i]);
        if (query && query())
            return true;
    }
    return false;
}

/*
 * MPI lets ranks start their requests in any order, whereas NCCL and RCCL need one. So only one
 * request at a time gets those.
 */
static bool serve(const call_t *call, MPI_Request request, bool always)
{
    MPI_Comm comm = call->comm;
    contest_t contest = {call, fs_comm_describe(&comm), .flags = FARSIDE_EXCHANGE_RETIRES};
    if (fs_exchanges_use_collectives())
        contest.flags |= FARSIDE_EXCHANGE_NO_COLLECTIVES;
    fs_served_t *served = fs_served_new(request, comm);
    enum { UNABLE, UNCONTESTED, VOTES };
    int64_t votes[VOTES] = {!served || !describe(&contest, SEND) || !describe(&contest, RECEIVE)};
    votes[UNCONTESTED] = always || (contest.on_device && !host_knows_devices());
    take_largest(&contest, votes, VOTES);
    farside_exchange_t *plan = NULL;
    if (!votes[UNABLE])
        plan = votes[UNCONTESTED] ? make_plan(&contest, call) : plan_if_faster(&contest);
    release(&contest);
    if (served)
        fs_served_adopt(served, plan);
    return plan != NULL;
}

static bool hint_is(MPI_Info info, const char *wanted)
{
    char value[16];
    int found = 0;
    if (info != MPI_INFO_NULL)
        PMPI_Info_get(info, "farside_exchange", sizeof value - 1, value, &found);
    return found && strcmp(value, wanted) == 0;
}

/* The host checks the arguments. */
static int initialise(call_t call, MPI_Request *request)
{
    int error = ask_host(&call, request), is_inter = 0, size = 1;
    if (error || call.sides[SEND].buffer == MPI_IN_PLACE || hint_is(call.info, "never"))
        return error;
    PMPI_Comm_test_inter(call.comm, &is_inter);
    PMPI_Comm_size(call.comm, &size);
    if (!is_inter && size > 1 && fs_admit_without_window(call.comm) &&
        !serve(&call, *request, hint_is(call.info, "always")))
        fs_runtime_drop_window();
    return MPI_SUCCESS;
}

int fs_MPI_Alltoall_init(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                         int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                         MPI_Request *request)
{
    side_t send = {(char *)sendbuf, &sendcount, NULL, &sendtype};
    side_t receive = {recvbuf, &recvcount, NULL, &recvtype};
    return initialise((call_t){UNIFORM, {send, receive}, comm, info}, request);
}

int fs_MPI_Alltoallv_init(const void *sendbuf, const int sendcounts[], const int sdispls[],
                          MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                          const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
                          MPI_Request *request)
{
    side_t send = {(char *)sendbuf, sendcounts, sdispls, &sendtype};
    side_t receive = {recvbuf, recvcounts, rdispls, &recvtype};
    return initialise((call_t){VARYING, {send, receive}, comm, info}, request);
}

int fs_MPI_Alltoallw_init(const void *sendbuf, const int sendcounts[], const int sdispls[],
                          const MPI_Datatype sendtypes[], void *recvbuf, const int recvcounts[],
                          const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
                          MPI_Info info, MPI_Request *request)
{
    side_t send = {(char *)sendbuf, sendcounts, sdispls, sendtypes};
    side_t receive = {recvbuf, recvcounts, rdispls, recvtypes};
    return initialise((call_t){TYPED, {send, receive}, comm, info}, request);
}
