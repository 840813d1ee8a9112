/* A put, get or accumulate with any datatypes, as MPI gives it, and the call of farside for it. */
#ifndef FS_MPI_OPERATION_H
#define FS_MPI_OPERATION_H

#include <farside/farside.h>

#include "mpi/predefined.h"

typedef enum fs_mpi_verb {
    FS_MPI_PUT,
    FS_MPI_GET,
    FS_MPI_ACCUMULATE,
    FS_MPI_GET_ACCUMULATE
} fs_mpi_verb_t;

typedef struct fs_mpi_side {
    const void *address; /* null for the target */
    int64_t count;
    MPI_Datatype datatype;
    const farside_type_t *type; /* set by fs_mpi_translate */
} fs_mpi_side_t;

typedef struct fs_mpi_operation {
    fs_mpi_verb_t verb;
    int rank;
    MPI_Aint disp;
    MPI_Op op;
    const int *counter; /* null unless the operation notifies */
    fs_mpi_side_t origin, result, target;
} fs_mpi_operation_t;

/* The parameters of MPI's calls, as declarations and as arguments. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are types */
#define FS_ORIGIN(buffer_t, count_t) \
    buffer_t *origin_addr, count_t origin_count, MPI_Datatype origin_datatype
#define FS_RESULT(count_t) void *result_addr, count_t result_count, MPI_Datatype result_datatype
#define FS_TARGET(count_t) \
    int rank, MPI_Aint disp, count_t target_count, MPI_Datatype target_datatype
#define FS_FETCH_AND_OP \
    const void *origin_addr, void *result_addr, MPI_Datatype datatype, int rank, MPI_Aint disp, \
        MPI_Op op
#define FS_COMPARE_AND_SWAP \
    const void *origin_addr, const void *compare_addr, void *result_addr, MPI_Datatype datatype, \
        int rank, MPI_Aint disp

#define FS_ORIGIN_ARGS origin_addr, origin_count, origin_datatype
#define FS_RESULT_ARGS result_addr, result_count, result_datatype
#define FS_TARGET_ARGS rank, disp, target_count, target_datatype
#define FS_FETCH_AND_OP_ARGS origin_addr, result_addr, datatype, rank, disp, op
#define FS_COMPARE_AND_SWAP_ARGS origin_addr, compare_addr, result_addr, datatype, rank, disp

/* An operation's initialiser, from those parameters. */
#define FS_MPI_OPERATION(target_rank, target_disp, ...) \
    (&(fs_mpi_operation_t){.rank = (target_rank), \
                           .disp = (target_disp), \
                           .origin = {FS_ORIGIN_ARGS, NULL}, \
                           .target = {NULL, target_count, target_datatype, NULL}, \
                           __VA_ARGS__})
#define FS_MPI_WITH_RESULT .result = {FS_RESULT_ARGS, NULL}

/* These return an error class. The flavour is MPI's. */
int fs_mpi_check_target(int flavor, int rank, MPI_Aint disp);
int fs_mpi_check_op(MPI_Op op, bool fetches);
int fs_mpi_check(const fs_mpi_operation_t *operation, int flavor);

/* A compare-and-swap has no operation to blame for an element that cannot be compared. */
static inline farside_status_t fs_mpi_swap_status(farside_status_t status)
{
    return status == FARSIDE_ERR_OP ? FARSIDE_ERR_TYPE : status;
}

/* Checks the counts and finds the types of the sides that are used. */
int fs_mpi_translate(fs_mpi_operation_t *operation);

/* Issues it, once translated. `pending` is null unless a request is wanted. It may wait. */
farside_status_t fs_mpi_start(farside_win_t *win, const fs_mpi_operation_t *operation,
                              farside_request_t **pending);

/* The atomics, on any datatype that is one element. They return an error class, and may wait. */
int fs_mpi_fetch_and_op(farside_win_t *win, FS_FETCH_AND_OP);
int fs_mpi_compare_and_swap(farside_win_t *win, FS_COMPARE_AND_SWAP);

#endif
