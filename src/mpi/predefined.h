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

extern FS_HIDDEN fs_mpi_predefined_t fs_mpi_predefined_table[1 << FS_MPI_PREDEFINED_BITS];

typedef enum fs_mpi_kind {
    FS_MPI_BYTE,
    FS_MPI_BOOL,
    FS_MPI_SIGNED,
    FS_MPI_UNSIGNED,
    FS_MPI_REAL,
    FS_MPI_BRAIN_REAL, /* bfloat16 */
    FS_MPI_COMPLEX,
    FS_MPI_EXTENDED, /* long double */
    FS_MPI_EXTENDED_COMPLEX,
    FS_MPI_INTEGER_AND_INT,
    FS_MPI_REAL_AND_INT,
    FS_MPI_TWO_REALS
} fs_mpi_kind_t;

/* FARSIDE_ELEMENT_MIXED if farside has none of that kind and size. */
farside_element_t fs_mpi_element(fs_mpi_kind_t kind, int64_t size);

/* The kind of a named type that the host may lack; else FS_MPI_BYTE. */
fs_mpi_kind_t fs_mpi_optional_kind(MPI_Datatype datatype);

static inline farside_type_info_t fs_mpi_type_info(const farside_type_t *type)
{
    farside_type_info_t info = {.struct_size = sizeof info};
    farside_type_query(type, &info);
    return info;
}

/* From the integration: as MPI_Type_size and MPI_Type_get_extent, for any datatype. */
int fs_mpi_host_measures(MPI_Datatype datatype, int64_t *size, int64_t *lower_bound,
                         int64_t *extent);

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
