/* MPI's predefined datatypes and operations, and farside's for each. */
#ifndef FS_MPI_PREDEFINED_H
#define FS_MPI_PREDEFINED_H

#include <farside/atomic.h>

#include "mpi/error.h"

typedef struct fs_mpi_predefined {
    const farside_type_t *type; /* null in an empty slot */
    int64_t bytes;              /* of one element; zero for a pair with padding */
    MPI_Datatype handle;
    farside_element_t element;
    farside_element_t compared_as; /* by fs_mpi_compared_as() */
} __attribute__((aligned(32))) fs_mpi_predefined_t;

enum { FS_MPI_PREDEFINED_BITS = 9 };

extern __attribute__((visibility("hidden")))
fs_mpi_predefined_t fs_mpi_predefined_table[1 << FS_MPI_PREDEFINED_BITS];

/* Fills the table. Call it once the host's datatypes exist, before any look-up. */
int fs_mpi_predefined_init(void);

/* The element for a compare-and-swap. Open MPI compares the bits of reals, which MPICH refuses. */
farside_element_t fs_mpi_compared_as(farside_element_t element);

/* Handles are integers in some MPI libraries and pointers in others. */
#define FS_MPI_HASH(handle, bits) (((uint32_t)(uintptr_t)(handle)*0x9e3779b1U) >> (32 - (bits)))

/*
 * For fast paths: the entry of `datatype` if its `handle` equals `datatype`, which it does for the
 * common types. Otherwise ask fs_mpi_predefined(). An empty slot has a zero handle and no type.
 */
static inline const fs_mpi_predefined_t *fs_mpi_predefined_guess(MPI_Datatype datatype)
{
    return &fs_mpi_predefined_table[FS_MPI_HASH(datatype, FS_MPI_PREDEFINED_BITS)];
}

/* Null for a derived type, and for the few predefined ones that are not in the table. */
static inline const fs_mpi_predefined_t *fs_mpi_predefined(MPI_Datatype datatype)
{
    const fs_mpi_predefined_t *entry = fs_mpi_predefined_guess(datatype);
    while (entry->type && entry->handle != datatype) {
        size_t next = (size_t)(entry - fs_mpi_predefined_table) + 1;
        entry = &fs_mpi_predefined_table[next % FS_COUNT_OF(fs_mpi_predefined_table)];
    }
    return entry->type ? entry : NULL;
}

/* What an operation that is not predefined becomes. farside refuses it. */
#define FS_MPI_OP_INVALID ((farside_op_t)-1)

farside_op_t fs_mpi_rare_op(MPI_Op op);

static inline farside_op_t fs_mpi_op(MPI_Op op)
{
    if (FS_LIKELY(op == MPI_SUM))
        return FARSIDE_OP_SUM;
    if (op == MPI_REPLACE)
        return FARSIDE_OP_REPLACE;
    return op == MPI_NO_OP ? FARSIDE_OP_NO_OP : fs_mpi_rare_op(op);
}

#endif
