/* The general form of an operation, for any datatypes. */
#ifndef FS_NETMOD_OPERATION_H
#define FS_NETMOD_OPERATION_H

#include "netmod/glue.h"

typedef enum fs_mpich_kind {
    FS_MPICH_PUT,
    FS_MPICH_GET,
    FS_MPICH_ACCUMULATE,
    FS_MPICH_GET_ACCUMULATE
} fs_mpich_kind_t;

typedef struct fs_mpich_side {
    int64_t count;
    MPI_Datatype datatype;
    const farside_type_t *type; /* filled by fs_mpich_issue() */
} fs_mpich_side_t;

typedef struct fs_mpich_operation {
    fs_mpich_kind_t kind;
    int rank;
    MPI_Aint disp;
    const void *source;     /* what is sent: unused by a get, and with MPI_NO_OP */
    void *destination;      /* what is fetched: unused by a put and an accumulate */
    fs_mpich_side_t sent;   /* describes `source` */
    fs_mpich_side_t target; /* describes the window */
    fs_mpich_side_t got;    /* describes `destination` */
    MPI_Op op;
    const int *counter; /* null unless the operation notifies */
} fs_mpich_operation_t;

static inline bool fs_mpich_sends(const fs_mpich_operation_t *o)
{
    return o->kind != FS_MPICH_GET && !(o->kind == FS_MPICH_GET_ACCUMULATE && o->op == MPI_NO_OP);
}

static inline bool fs_mpich_fetches(const fs_mpich_operation_t *o)
{
    return o->kind == FS_MPICH_GET || o->kind == FS_MPICH_GET_ACCUMULATE;
}

/* The datatypes are valid and committed. `request` is null unless one is wanted. */
int fs_mpich_issue(fs_mpich_operation_t *o, MPIR_Win *win, MPIR_Request **request);

#endif
