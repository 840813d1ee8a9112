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

/* The type of the commonest call, with one count of one predefined type on two sides; else null. */
FS_INLINE const fs_mpi_predefined_t *fs_mpi_plain(int64_t count, MPI_Datatype datatype,
                                                  int64_t other_count, MPI_Datatype other_datatype)
{
    const fs_mpi_predefined_t *type = fs_mpi_predefined_guess(datatype);
    if (FS_LIKELY(datatype == other_datatype) && FS_LIKELY(count == other_count) &&
        FS_LIKELY(type->handle == datatype) && FS_LIKELY(type->bytes) &&
        FS_LIKELY((uint64_t)count < INT64_MAX / 64))
        return type;
    return NULL;
}

int fs_mpi_find_rare_element(MPI_Datatype datatype, farside_element_t *element);

/* For an atomic on one element. The types of MPI_Type_create_f90_* are in no table. */
static inline int fs_mpi_find_element(MPI_Datatype datatype, farside_element_t *element)
{
    const fs_mpi_predefined_t *predefined = fs_mpi_predefined(datatype);
    if (FS_UNLIKELY(!predefined))
        return fs_mpi_find_rare_element(datatype, element);
    *element = predefined->element;
    return MPI_SUCCESS;
}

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

#endif
