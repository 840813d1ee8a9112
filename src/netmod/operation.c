/* Operations as MPICH's bindings hand them over, with their arguments checked. */
#include "netmod/operation.h"

#include "mpi/datatype.h"

static void complete(void *arg, farside_status_t status)
{
    MPIR_Request *request = arg;
    request->status.MPI_ERROR = fs_mpich_code(status);
    MPID_Request_complete(request);
    fs_mpich_users--;
}

/* The callback runs here or in MPICH's progress, so always under the lock. */
int fs_mpich_request(farside_request_t *pending, MPIR_Request **request)
{
    if (!pending) {
        *request = MPIR_Request_create_complete(MPIR_REQUEST_KIND__RMA);
        return MPI_SUCCESS;
    }
    /* One reference is the caller's, the other the callback's. */
    *request = MPIR_Request_create_from_pool(MPIR_REQUEST_KIND__RMA, 0, 2);
    if (!*request) {
        /* MPICH has a fixed number of handles. A finished operation needs none. */
        *request = MPIR_Request_create_complete(MPIR_REQUEST_KIND__RMA);
        fs_mpich_leave();
        return fs_mpich_return(farside_request_wait(pending));
    }
    MPIR_Status_set_empty(&(*request)->status);
    fs_mpich_users++;
    return fs_mpich_code(farside_request_on_completion(pending, complete, *request));
}

FS_DECLARE_WRAPPER(MPIR_Request_free_impl);

/* MPICH refuses MPI_Request_free here. Other MPIs accept it, and the operation just goes on. */
int FS_WRAPPER(MPIR_Request_free_impl)(MPIR_Request *request)
{
    if (request->kind != MPIR_REQUEST_KIND__RMA)
        return FS_WRAPPED(MPIR_Request_free_impl)(request);
    MPIR_Request_free(request);
    return MPI_SUCCESS;
}

FS_DECLARE_WRAPPER(MPIR_Request_get_status_impl);

/* Unlike MPI_Test, MPICH's MPI_Request_get_status leaves such a request's status unwritten. */
int FS_WRAPPER(MPIR_Request_get_status_impl)(MPIR_Request *request, int *done, MPI_Status *status)
{
    int code = FS_WRAPPED(MPIR_Request_get_status_impl)(request, done, status);
    if (request->kind == MPIR_REQUEST_KIND__RMA && MPIR_Request_is_complete(request))
        MPIR_Request_extract_status(request, status);
    return code;
}

static farside_status_t put(const fs_mpich_operation_t *o, farside_win_t *win,
                            farside_request_t **pending)
{
    if (o->counter)
        return farside_put_notify(win, o->source, o->sent.count, o->sent.type, o->rank, o->disp,
                                  o->target.count, o->target.type, *o->counter, pending);
    if (pending)
        return farside_rput(win, o->source, o->sent.count, o->sent.type, o->rank, o->disp,
                            o->target.count, o->target.type, pending);
    return farside_put(win, o->source, o->sent.count, o->sent.type, o->rank, o->disp,
                       o->target.count, o->target.type);
}

static farside_status_t get(const fs_mpich_operation_t *o, farside_win_t *win,
                            farside_request_t **pending)
{
    if (o->counter)
        return farside_get_notify(win, o->destination, o->got.count, o->got.type, o->rank, o->disp,
                                  o->target.count, o->target.type, *o->counter, pending);
    if (pending)
        return farside_rget(win, o->destination, o->got.count, o->got.type, o->rank, o->disp,
                            o->target.count, o->target.type, pending);
    return farside_get(win, o->destination, o->got.count, o->got.type, o->rank, o->disp,
                       o->target.count, o->target.type);
}

static farside_status_t accumulate(const fs_mpich_operation_t *o, farside_win_t *win,
                                   farside_request_t **pending)
{
    farside_op_t op = fs_mpi_op(o->op);
    if (o->counter)
        return farside_accumulate_notify(win, o->source, o->sent.count, o->sent.type, o->rank,
                                         o->disp, o->target.count, o->target.type, op, *o->counter,
                                         pending);
    if (pending)
        return farside_raccumulate(win, o->source, o->sent.count, o->sent.type, o->rank, o->disp,
                                   o->target.count, o->target.type, op, pending);
    return farside_accumulate(win, o->source, o->sent.count, o->sent.type, o->rank, o->disp,
                              o->target.count, o->target.type, op);
}

static farside_status_t get_accumulate(const fs_mpich_operation_t *o, farside_win_t *win,
                                       farside_request_t **pending)
{
    farside_op_t op = fs_mpi_op(o->op);
    if (pending)
        return farside_rget_accumulate(win, o->source, o->sent.count, o->sent.type, o->destination,
                                       o->got.count, o->got.type, o->rank, o->disp, o->target.count,
                                       o->target.type, op, pending);
    return farside_get_accumulate(win, o->source, o->sent.count, o->sent.type, o->destination,
                                  o->got.count, o->got.type, o->rank, o->disp, o->target.count,
                                  o->target.type, op);
}

static farside_status_t start(const fs_mpich_operation_t *o, farside_win_t *win,
                              farside_request_t **pending)
{
    switch (o->kind) {
    case FS_MPICH_PUT:
        return put(o, win, pending);
    case FS_MPICH_GET:
        return get(o, win, pending);
    case FS_MPICH_ACCUMULATE:
        return accumulate(o, win, pending);
    default:
        return get_accumulate(o, win, pending);
    }
}

static int translate(fs_mpich_side_t *side, const fs_mpich_side_t *target)
{
    side->type = target->type;
    return side->datatype == target->datatype ? MPI_SUCCESS
                                              : fs_mpich_type(side->datatype, &side->type);
}

static int translate_all(fs_mpich_operation_t *o)
{
    int error_class = fs_mpich_type(o->target.datatype, &o->target.type);
    if (!error_class && fs_mpich_sends(o))
        error_class = translate(&o->sent, &o->target);
    if (!error_class && fs_mpich_fetches(o))
        error_class = translate(&o->got, &o->target);
    return error_class;
}

static bool trim(const fs_mpich_side_t *from, fs_mpich_side_t *to)
{
    return fs_mpi_trim_count(from->count, from->type, &to->count, to->type);
}

/* MPI lets a receiving side describe more than arrives. */
static bool trim_all(fs_mpich_operation_t *o)
{
    bool target_trimmed = fs_mpich_sends(o) && trim(&o->sent, &o->target);
    bool result_trimmed = fs_mpich_fetches(o) && trim(&o->target, &o->got);
    return target_trimmed || result_trimmed;
}

int fs_mpich_issue(fs_mpich_operation_t *o, MPIR_Win *win, MPIR_Request **request)
{
    int error_class = translate_all(o);
    if (error_class)
        return fs_mpich_error(error_class);

    farside_request_t *pending = NULL;
    farside_status_t status;
    fs_mpich_leave();
    do
        status = start(o, fs_mpich_farside(win), request ? &pending : NULL);
    while (FS_UNLIKELY(status == FARSIDE_ERR_SIZE) && trim_all(o));
    int code = fs_mpich_return(status);
    return code || !request ? code : fs_mpich_request(pending, request);
}

int fs_mpich_rput(const void *origin, MPI_Aint origin_count, MPI_Datatype origin_type, int rank,
                  MPI_Aint disp, MPI_Aint target_count, MPI_Datatype target_type, MPIR_Win *win,
                  MPIR_Request **request)
{
    fs_mpich_operation_t o = {.kind = FS_MPICH_PUT,
                              .rank = rank,
                              .disp = disp,
                              .source = origin,
                              .sent = {origin_count, origin_type, NULL},
                              .target = {target_count, target_type, NULL}};
    return fs_mpich_issue(&o, win, request);
}

int fs_mpich_rget(void *origin, MPI_Aint origin_count, MPI_Datatype origin_type, int rank,
                  MPI_Aint disp, MPI_Aint target_count, MPI_Datatype target_type, MPIR_Win *win,
                  MPIR_Request **request)
{
    fs_mpich_operation_t o = {.kind = FS_MPICH_GET,
                              .rank = rank,
                              .disp = disp,
                              .destination = origin,
                              .target = {target_count, target_type, NULL},
                              .got = {origin_count, origin_type, NULL}};
    return fs_mpich_issue(&o, win, request);
}

int fs_mpich_raccumulate(const void *origin, MPI_Aint origin_count, MPI_Datatype origin_type,
                         int rank, MPI_Aint disp, MPI_Aint target_count, MPI_Datatype target_type,
                         MPI_Op op, MPIR_Win *win, MPIR_Request **request)
{
    fs_mpich_operation_t o = {.kind = FS_MPICH_ACCUMULATE,
                              .rank = rank,
                              .disp = disp,
                              .source = origin,
                              .sent = {origin_count, origin_type, NULL},
                              .target = {target_count, target_type, NULL},
                              .op = op};
    return fs_mpich_issue(&o, win, request);
}

int fs_mpich_rget_accumulate(const void *origin, MPI_Aint origin_count, MPI_Datatype origin_type,
                             void *result, MPI_Aint result_count, MPI_Datatype result_type,
                             int rank, MPI_Aint disp, MPI_Aint target_count,
                             MPI_Datatype target_type, MPI_Op op, MPIR_Win *win,
                             MPIR_Request **request)
{
    fs_mpich_operation_t o = {.kind = FS_MPICH_GET_ACCUMULATE,
                              .rank = rank,
                              .disp = disp,
                              .source = origin,
                              .destination = result,
                              .sent = {origin_count, origin_type, NULL},
                              .target = {target_count, target_type, NULL},
                              .got = {result_count, result_type, NULL},
                              .op = op};
    return fs_mpich_issue(&o, win, request);
}

int fs_mpich_put(const void *origin, MPI_Aint origin_count, MPI_Datatype origin_type, int rank,
                 MPI_Aint disp, MPI_Aint target_count, MPI_Datatype target_type, MPIR_Win *win)
{
    return fs_mpich_rput(origin, origin_count, origin_type, rank, disp, target_count, target_type,
                         win, NULL);
}

int fs_mpich_get(void *origin, MPI_Aint origin_count, MPI_Datatype origin_type, int rank,
                 MPI_Aint disp, MPI_Aint target_count, MPI_Datatype target_type, MPIR_Win *win)
{
    return fs_mpich_rget(origin, origin_count, origin_type, rank, disp, target_count, target_type,
                         win, NULL);
}

int fs_mpich_accumulate(const void *origin, MPI_Aint origin_count, MPI_Datatype origin_type,
                        int rank, MPI_Aint disp, MPI_Aint target_count, MPI_Datatype target_type,
                        MPI_Op op, MPIR_Win *win)
{
    return fs_mpich_raccumulate(origin, origin_count, origin_type, rank, disp, target_count,
                                target_type, op, win, NULL);
}

int fs_mpich_get_accumulate(const void *origin, MPI_Aint origin_count, MPI_Datatype origin_type,
                            void *result, MPI_Aint result_count, MPI_Datatype result_type, int rank,
                            MPI_Aint disp, MPI_Aint target_count, MPI_Datatype target_type,
                            MPI_Op op, MPIR_Win *win)
{
    return fs_mpich_rget_accumulate(origin, origin_count, origin_type, result, result_count,
                                    result_type, rank, disp, target_count, target_type, op, win,
                                    NULL);
}

int fs_mpich_fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank,
                          MPI_Aint disp, MPI_Op op, MPIR_Win *win)
{
    return fs_mpich_get_accumulate(origin, 1, type, result, 1, type, rank, disp, 1, type, op, win);
}

int fs_mpich_compare_and_swap(const void *origin, const void *compare, void *result,
                              MPI_Datatype type, int rank, MPI_Aint disp, MPIR_Win *win)
{
    const fs_mpi_predefined_t *predefined = fs_mpi_predefined(type);
    farside_element_t element = predefined ? predefined->element : FARSIDE_ELEMENT_MIXED;
    fs_mpich_leave();
    return fs_mpich_return(farside_compare_and_swap(fs_mpich_farside(win), origin, compare, result,
                                                    element, rank, disp));
}
