#include "mpi/operation.h"

#include "mpi/host.h"

int fs_mpi_check_target(int flavor, int rank, MPI_Aint disp)
{
    if (rank < 0)
        return FS_MPI_FAIL(MPI_ERR_RANK, "the target rank %d is negative", rank);
    if (disp < 0 && flavor != MPI_WIN_FLAVOR_DYNAMIC)
        return FS_MPI_FAIL(MPI_ERR_DISP, "the displacement %td is negative", (ptrdiff_t)disp);
    return MPI_SUCCESS;
}

int fs_mpi_check_op(MPI_Op op, bool fetches)
{
    if (fs_mpi_op(op) == FS_MPI_OP_INVALID)
        return FS_MPI_FAIL(MPI_ERR_OP, "the operation is not a predefined one");
    if (op == MPI_NO_OP && !fetches)
        return FS_MPI_FAIL(MPI_ERR_OP, "MPI_NO_OP is only for calls that fetch");
    return MPI_SUCCESS;
}

int fs_mpi_check(const fs_mpi_operation_t *operation, int flavor)
{
    int error = fs_mpi_check_target(flavor, operation->rank, operation->disp);
    if (!error && operation->verb >= FS_MPI_ACCUMULATE)
        error = fs_mpi_check_op(operation->op, operation->verb == FS_MPI_GET_ACCUMULATE);
    return error;
}

/* Most calls name one datatype twice, so that of the `known` side, if any, is tried first. */
static inline int translate_side(fs_mpi_side_t *side, const fs_mpi_side_t *known)
{
    if (FS_UNLIKELY(side->count < 0))
        return FS_MPI_FAIL(MPI_ERR_COUNT, "the count %lld is negative", (long long)side->count);
    if (!known || side->datatype != known->datatype)
        return fs_mpi_type_find(side->datatype, &side->type);
    side->type = known->type;
    return MPI_SUCCESS;
}

int fs_mpi_translate(fs_mpi_operation_t *o)
{
    bool fetches = o->verb == FS_MPI_GET_ACCUMULATE;
    int error = translate_side(&o->target, NULL);
    if (!error && fetches)
        error = translate_side(&o->result, &o->target);
    if (fetches && o->op == MPI_NO_OP)
        o->origin = o->target;
    else if (!error)
        error = translate_side(&o->origin, &o->target);
    return error;
}

/* The arguments that all calls share. */
#define LOCAL(side) (void *)(side).address, (side).count, (side).type
#define TARGET(o) (o)->rank, (o)->disp, (o)->target.count, (o)->target.type

static farside_status_t put(farside_win_t *win, const fs_mpi_operation_t *o,
                            farside_request_t **pending)
{
    if (o->counter)
        return farside_put_notify(win, LOCAL(o->origin), TARGET(o), *o->counter, pending);
    return pending ? farside_rput(win, LOCAL(o->origin), TARGET(o), pending)
                   : farside_put(win, LOCAL(o->origin), TARGET(o));
}

static farside_status_t get(farside_win_t *win, const fs_mpi_operation_t *o,
                            farside_request_t **pending)
{
    if (o->counter)
        return farside_get_notify(win, LOCAL(o->origin), TARGET(o), *o->counter, pending);
    return pending ? farside_rget(win, LOCAL(o->origin), TARGET(o), pending)
                   : farside_get(win, LOCAL(o->origin), TARGET(o));
}

static farside_status_t accumulate(farside_win_t *win, const fs_mpi_operation_t *o,
                                   farside_request_t **pending)
{
    farside_op_t op = fs_mpi_op(o->op);
    if (o->counter)
        return farside_accumulate_notify(win, LOCAL(o->origin), TARGET(o), op, *o->counter,
                                         pending);
    return pending ? farside_raccumulate(win, LOCAL(o->origin), TARGET(o), op, pending)
                   : farside_accumulate(win, LOCAL(o->origin), TARGET(o), op);
}

static farside_status_t get_accumulate(farside_win_t *win, const fs_mpi_operation_t *o,
                                       farside_request_t **pending)
{
    farside_op_t op = fs_mpi_op(o->op);
    if (o->counter)
        return farside_get_accumulate_notify(win, LOCAL(o->origin), LOCAL(o->result), TARGET(o), op,
                                             *o->counter, pending);
    if (pending)
        return farside_rget_accumulate(win, LOCAL(o->origin), LOCAL(o->result), TARGET(o), op,
                                       pending);
    return farside_get_accumulate(win, LOCAL(o->origin), LOCAL(o->result), TARGET(o), op);
}

farside_status_t fs_mpi_start(farside_win_t *win, const fs_mpi_operation_t *o,
                              farside_request_t **pending)
{
    switch (o->verb) {
    case FS_MPI_PUT:
        return put(win, o, pending);
    case FS_MPI_GET:
        return get(win, o, pending);
    case FS_MPI_ACCUMULATE:
        return accumulate(win, o, pending);
    default:
        return get_accumulate(win, o, pending);
    }
}

/* The types of MPI_Type_create_f90_* are in no table. */
static int find_element(MPI_Datatype datatype, farside_element_t *element)
{
    const fs_mpi_predefined_t *predefined = fs_mpi_predefined(datatype);
    if (predefined) {
        *element = predefined->element;
        return MPI_SUCCESS;
    }
    const farside_type_t *type;
    int error = fs_mpi_host_type(datatype, &type);
    if (error)
        return error;
    farside_type_info_t info = fs_mpi_type_info(type);
    *element = info.element;
    if (info.element == FARSIDE_ELEMENT_MIXED || info.true_lower_bound != 0 ||
        info.size != fs_mpi_type_info(farside_type_of(info.element)).size)
        return FS_MPI_FAIL(MPI_ERR_TYPE, "the datatype is not one predefined element");
    return MPI_SUCCESS;
}

int fs_mpi_fetch_and_op(farside_win_t *win, FS_FETCH_AND_OP)
{
    farside_element_t element;
    int error = find_element(datatype, &element);
    if (error)
        return error;
    return fs_mpi_result(
        farside_fetch_and_op(win, origin_addr, result_addr, element, rank, disp, fs_mpi_op(op)));
}

int fs_mpi_compare_and_swap(farside_win_t *win, FS_COMPARE_AND_SWAP)
{
    farside_element_t element;
    int error = find_element(datatype, &element);
    if (error)
        return error;
    farside_status_t status = farside_compare_and_swap(win, origin_addr, compare_addr, result_addr,
                                                       fs_mpi_compared_as(element), rank, disp);
    return fs_mpi_result(fs_mpi_swap_status(status));
}
