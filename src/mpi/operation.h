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

/* Its initialiser, from parameters that have the names that MPI gives them. */
#define FS_MPI_OPERATION(target_rank, target_disp, ...) \
    (&(fs_mpi_operation_t){.rank = (target_rank), \
                           .disp = (target_disp), \
                           .origin = {origin_addr, origin_count, origin_datatype, NULL}, \
                           .target = {NULL, target_count, target_datatype, NULL}, \
                           __VA_ARGS__})
#define FS_MPI_WITH_RESULT .result = {result_addr, result_count, result_datatype, NULL}

/* These return an error class. The flavour is MPI's. */
int fs_mpi_check_target(int flavor, int rank, MPI_Aint disp);
int fs_mpi_check_op(MPI_Op op, bool fetches);
int fs_mpi_check(const fs_mpi_operation_t *operation, int flavor);

/* Checks the counts and finds the types of the sides that are used. */
int fs_mpi_translate(fs_mpi_operation_t *operation);

/* Issues it, once translated. `pending` is null unless a request is wanted. It may wait. */
farside_status_t fs_mpi_start(farside_win_t *win, const fs_mpi_operation_t *operation,
                              farside_request_t **pending);

#endif
