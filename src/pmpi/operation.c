#include "pmpi/operation.h"

#include <farside/notify.h>

#include "pmpi/types.h"

typedef struct typed {
    int64_t count;
    const farside_type_t *type;
} typed_t;

typedef struct sides {
    typed_t origin, result, target;
} sides_t;

int fs_check_target(const fs_window_t *window, int rank, MPI_Aint disp)
{
    if (rank < 0)
        return FS_MPI_FAIL(MPI_ERR_RANK, "the target rank %d is negative", rank);
    if (disp < 0 && window->flavor != MPI_WIN_FLAVOR_DYNAMIC)
        return FS_MPI_FAIL(MPI_ERR_DISP, "the displacement %td is negative", (ptrdiff_t)disp);
    return MPI_SUCCESS;
}

int fs_check_op(MPI_Op op, bool fetches)
{
    if (fs_mpi_op(op) == FS_MPI_OP_INVALID)
        return FS_MPI_FAIL(MPI_ERR_OP, "the operation is not a predefined one");
    if (op == MPI_NO_OP && !fetches)
        return FS_MPI_FAIL(MPI_ERR_OP, "MPI_NO_OP is only for calls that fetch");
    return MPI_SUCCESS;
}

/* Most calls name one datatype twice, so the target's is tried first. */
static inline int translate(fs_side_t side, MPI_Datatype known, const farside_type_t *known_type,
                            typed_t *typed)
{
    if (FS_UNLIKELY(side.count < 0))
        return FS_MPI_FAIL(MPI_ERR_COUNT, "the count %lld is negative", (long long)side.count);
    *typed = (typed_t){side.count, known_type};
    if (known_type && side.datatype == known)
        return MPI_SUCCESS;
    return fs_types_find(side.datatype, &typed->type);
}

static int prepare(const fs_window_t *window, const fs_mpi_operation_t *o, sides_t *sides)
{
    bool fetches = o->verb == FS_GET_ACCUMULATE;
    int error = fs_check_target(window, o->rank, o->disp);
    if (!error && o->verb >= FS_ACCUMULATE)
        error = fs_check_op(o->op, fetches);
    if (!error)
        error = translate(o->target, o->target.datatype, NULL, &sides->target);
    if (error)
        return error;
    sides->origin = sides->result = sides->target;
    if (fetches)
        error = translate(o->result, o->target.datatype, sides->target.type, &sides->result);
    if (!error && !(fetches && o->op == MPI_NO_OP))
        error = translate(o->origin, o->target.datatype, sides->target.type, &sides->origin);
    return error;
}

static farside_status_t dispatch_notified(farside_win_t *core, const fs_mpi_operation_t *o,
                                          typed_t origin, typed_t target,
                                          farside_request_t **pending)
{
    if (o->verb == FS_PUT)
        return farside_put_notify(core, o->origin_addr, origin.count, origin.type, o->rank, o->disp,
                                  target.count, target.type, o->counter, pending);
    if (o->verb == FS_GET)
        return farside_get_notify(core, o->origin_addr, origin.count, origin.type, o->rank, o->disp,
                                  target.count, target.type, o->counter, pending);
    return farside_accumulate_notify(core, o->origin_addr, origin.count, origin.type, o->rank,
                                     o->disp, target.count, target.type, fs_mpi_op(o->op),
                                     o->counter, pending);
}

static farside_status_t dispatch_with_request(farside_win_t *core, const fs_mpi_operation_t *o,
                                              const sides_t *sides, farside_request_t **pending)
{
    typed_t origin = sides->origin, result = sides->result, target = sides->target;
    switch (o->verb) {
    case FS_PUT:
        return farside_rput(core, o->origin_addr, origin.count, origin.type, o->rank, o->disp,
                            target.count, target.type, pending);
    case FS_GET:
        return farside_rget(core, o->origin_addr, origin.count, origin.type, o->rank, o->disp,
                            target.count, target.type, pending);
    case FS_ACCUMULATE:
        return farside_raccumulate(core, o->origin_addr, origin.count, origin.type, o->rank,
                                   o->disp, target.count, target.type, fs_mpi_op(o->op), pending);
    default:
        return farside_rget_accumulate(core, o->origin_addr, origin.count, origin.type,
                                       o->result_addr, result.count, result.type, o->rank, o->disp,
                                       target.count, target.type, fs_mpi_op(o->op), pending);
    }
}

static farside_status_t dispatch(farside_win_t *core, const fs_mpi_operation_t *o,
                                 const sides_t *sides, farside_request_t **pending)
{
    typed_t origin = sides->origin, result = sides->result, target = sides->target;
    if (o->notifies)
        return dispatch_notified(core, o, origin, target, o->wants_request ? pending : NULL);
    if (o->wants_request)
        return dispatch_with_request(core, o, sides, pending);
    switch (o->verb) {
    case FS_PUT:
        return farside_put(core, o->origin_addr, origin.count, origin.type, o->rank, o->disp,
                           target.count, target.type);
    case FS_GET:
        return farside_get(core, o->origin_addr, origin.count, origin.type, o->rank, o->disp,
                           target.count, target.type);
    case FS_ACCUMULATE:
        return farside_accumulate(core, o->origin_addr, origin.count, origin.type, o->rank, o->disp,
                                  target.count, target.type, fs_mpi_op(o->op));
    default:
        return farside_get_accumulate(core, o->origin_addr, origin.count, origin.type,
                                      o->result_addr, result.count, result.type, o->rank, o->disp,
                                      target.count, target.type, fs_mpi_op(o->op));
    }
}

static bool trim(typed_t from, typed_t *into)
{
    return fs_mpi_trim_count(from.count, from.type, &into->count, into->type);
}

/* Shortens a receiving side that has more room than is sent. */
static FS_COLD bool trim_receivers(fs_verb_t verb, sides_t *sides)
{
    if (verb == FS_GET)
        return trim(sides->target, &sides->origin);
    bool trimmed = trim(sides->origin, &sides->target);
    return (verb == FS_GET_ACCUMULATE && trim(sides->target, &sides->result)) || trimmed;
}

int fs_mpi_issue(const fs_window_t *window, const fs_mpi_operation_t *o)
{
    if (o->wants_request) {
        if (!o->request)
            return fs_raise_null(window, o->call, "request");
        *o->request = o->rank == MPI_PROC_NULL ? FS_REQUEST_DONE : MPI_REQUEST_NULL;
    }
    if (o->rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    sides_t sides;
    int error = prepare(window, o, &sides);
    if (error)
        return fs_raise(window, o->call, error);
    farside_request_t *pending = NULL;
    farside_status_t status = dispatch(window->core, o, &sides, &pending);
    if (FS_UNLIKELY(status == FARSIDE_ERR_SIZE) && trim_receivers(o->verb, &sides))
        status = dispatch(window->core, o, &sides, &pending);
    if (o->wants_request)
        return fs_finish_request(window, o->call, status, pending, o->request);
    return fs_finish(window, o->call, status);
}
