/*
 * The host's mpi.h, adjusted so that one build serves every release of its ABI. The compiler puts
 * this header in front of each file of a preload library, those of src/mpi included.
 */
#ifndef FS_PMPI_ABI_H
#define FS_PMPI_ABI_H

#include <mpi.h>

#if defined(MPI_ABI_VERSION)

/* Any MPI may be behind it, whichever made the header. */
#define FS_STANDARD_ABI
#undef OPEN_MPI

#elif defined(OPEN_MPI)

/* Its handles are addresses in libmpi. Here each is read from a variable; see imports.h. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) ((type)(*(void **)&(global)))

#ifndef MPI_ERRORS_ABORT
extern struct ompi_predefined_errhandler_t ompi_mpi_errors_abort;
#define MPI_ERRORS_ABORT OMPI_PREDEFINED_GLOBAL(MPI_Errhandler, ompi_mpi_errors_abort)
#endif

#if OMPI_MAJOR_VERSION < 5
int PMPI_Allreduce_init(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Info,
                        MPI_Request *);
int PMPI_Alltoall_init(const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm,
                       MPI_Info, MPI_Request *);
int PMPI_Alltoallv_init(const void *, const int[], const int[], MPI_Datatype, void *, const int[],
                        const int[], MPI_Datatype, MPI_Comm, MPI_Info, MPI_Request *);
int PMPI_Alltoallw_init(const void *, const int[], const int[], const MPI_Datatype[], void *,
                        const int[], const int[], const MPI_Datatype[], MPI_Comm, MPI_Info,
                        MPI_Request *);
#endif

#else

#if MPI_VERSION * 10 + MPI_SUBVERSION < 41
int PMPI_Request_get_status_all(int count, const MPI_Request *requests, int *flag,
                                MPI_Status *statuses);
int PMPI_Request_get_status_any(int count, const MPI_Request *requests, int *index, int *flag,
                                MPI_Status *status);
int PMPI_Request_get_status_some(int count, const MPI_Request *requests, int *outcount,
                                 int *indices, MPI_Status *statuses);
#endif

/* MPICH 4 refuses to be asked about these types. They are recognised when first used. */
#undef MPI_LOGICAL8

#endif

#endif
