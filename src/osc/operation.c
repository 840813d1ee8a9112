/* Operations. One predefined type and one count on all sides go straight to farside. */
#include "osc/osc.h"

#include "mpi/operation.h"

static FS_NOINLINE int issue(fs_mpi_operation_t *operation, ompi_win_t *win, MPI_Request *request)
{
    farside_request_t *pending = NULL;
    int error = fs_mpi_translate(operation);
    if (!error)
        error = fs_mpi_result(fs_mpi_start(fs_osc_core(win), operation, request ? &pending : NULL));
    if (error)
        return fs_osc_fail(win, error);
    return request ? fs_osc_request(win, pending, request) : OMPI_SUCCESS;
}

#define ORIGIN(buffer_t) buffer_t *origin_addr, int origin_count, MPI_Datatype origin_datatype
#define RESULT void *result_addr, int result_count, MPI_Datatype result_datatype
#define TARGET int rank, ptrdiff_t disp, int target_count, MPI_Datatype target_datatype
#define ORIGIN_ARGS origin_addr, origin_count, origin_datatype
#define TARGET_ARGS rank, disp, target_count, target_datatype
#define ISSUE(...) issue(FS_MPI_OPERATION(rank, disp, __VA_ARGS__), win, request)
#define PLAIN(side) fs_mpi_plain(side##_count, side##_datatype, target_count, target_datatype)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define DEFINE_TRANSFER(name, buffer_t, VERB) \
    static FS_NOINLINE int general_##name(ORIGIN(buffer_t), TARGET, ompi_win_t *win, \
                                          MPI_Request *request) \
    { \
        return ISSUE(.verb = VERB); \
    } \
    static int on_##name(ORIGIN(buffer_t), TARGET, ompi_win_t *win) \
    { \
        const fs_mpi_predefined_t *type = PLAIN(origin); \
        if (!type) \
            return general_##name(ORIGIN_ARGS, TARGET_ARGS, win, NULL); \
        return fs_osc_finish(win, farside_##name##_bytes(fs_osc_core(win), origin_addr, \
                                                         origin_count * type->bytes, rank, disp)); \
    } \
    static int on_r##name(ORIGIN(buffer_t), TARGET, ompi_win_t *win, MPI_Request *request) \
    { \
        const fs_mpi_predefined_t *type = PLAIN(origin); \
        if (!type) \
            return general_##name(ORIGIN_ARGS, TARGET_ARGS, win, request); \
        farside_request_t *pending = NULL; \
        farside_status_t status = farside_r##name##_bytes( \
            fs_osc_core(win), origin_addr, origin_count * type->bytes, rank, disp, &pending); \
        return status == FARSIDE_OK ? fs_osc_request(win, pending, request) \
                                    : fs_osc_finish(win, status); \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_TRANSFER(put, const void, FS_MPI_PUT)
DEFINE_TRANSFER(get, void, FS_MPI_GET)

static FS_NOINLINE int on_raccumulate(ORIGIN(const void), TARGET, MPI_Op op, ompi_win_t *win,
                                      MPI_Request *request)
{
    return ISSUE(.verb = FS_MPI_ACCUMULATE, .op = op);
}

static int on_accumulate(ORIGIN(const void), TARGET, MPI_Op op, ompi_win_t *win)
{
    const fs_mpi_predefined_t *type = PLAIN(origin);
    if (!type)
        return on_raccumulate(ORIGIN_ARGS, TARGET_ARGS, op, win, NULL);
    return fs_osc_finish(win,
                         farside_accumulate(fs_osc_core(win), origin_addr, origin_count, type->type,
                                            rank, disp, origin_count, type->type, fs_mpi_op(op)));
}

static FS_NOINLINE int on_rget_accumulate(ORIGIN(const void), RESULT, TARGET, MPI_Op op,
                                          ompi_win_t *win, MPI_Request *request)
{
    return ISSUE(.verb = FS_MPI_GET_ACCUMULATE, .op = op, FS_MPI_WITH_RESULT);
}

static int on_get_accumulate(ORIGIN(const void), RESULT, TARGET, MPI_Op op, ompi_win_t *win)
{
    const fs_mpi_predefined_t *type = PLAIN(result);
    if (!type || (op != MPI_NO_OP && !PLAIN(origin)))
        return on_rget_accumulate(ORIGIN_ARGS, result_addr, result_count, result_datatype,
                                  TARGET_ARGS, op, win, NULL);
    return fs_osc_finish(win, farside_get_accumulate(fs_osc_core(win), origin_addr, result_count,
                                                     type->type, result_addr, result_count,
                                                     type->type, rank, disp, result_count,
                                                     type->type, fs_mpi_op(op)));
}

static int on_fetch_and_op(const void *origin_addr, void *result_addr, MPI_Datatype datatype,
                           int rank, ptrdiff_t disp, MPI_Op op, ompi_win_t *win)
{
    farside_element_t element;
    int error = fs_mpi_find_element(datatype, &element);
    if (error)
        return fs_osc_fail(win, error);
    return fs_osc_finish(win, farside_fetch_and_op(fs_osc_core(win), origin_addr, result_addr,
                                                   element, rank, disp, fs_mpi_op(op)));
}

static int on_compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
                               MPI_Datatype datatype, int rank, ptrdiff_t disp, ompi_win_t *win)
{
    const fs_mpi_predefined_t *predefined = fs_mpi_predefined(datatype);
    farside_element_t element = FARSIDE_ELEMENT_MIXED;
    int error = predefined ? MPI_SUCCESS : fs_mpi_find_element(datatype, &element);
    if (error)
        return fs_osc_fail(win, error);
    farside_status_t status = farside_compare_and_swap(
        fs_osc_core(win), origin_addr, compare_addr, result_addr,
        predefined ? predefined->compared_as : fs_mpi_compared_as(element), rank, disp);
    return fs_osc_finish(win, fs_mpi_swap_status(status));
}

void fs_osc_set_operations(ompi_osc_base_module_t *module)
{
    module->osc_put = on_put;
    module->osc_get = on_get;
    module->osc_accumulate = on_accumulate;
    module->osc_get_accumulate = on_get_accumulate;
    module->osc_rput = on_rput;
    module->osc_rget = on_rget;
    module->osc_raccumulate = on_raccumulate;
    module->osc_rget_accumulate = on_rget_accumulate;
    module->osc_fetch_and_op = on_fetch_and_op;
    module->osc_compare_and_swap = on_compare_and_swap;
}
