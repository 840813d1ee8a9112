/* Preloaded, it gives a process the surroundings that the macro names. Without one it is empty. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef NO_MEMORY_FILES
int memfd_create(const char *name, unsigned flags)
{
    (void)name, (void)flags;
    errno = ENOSYS;
    return -1;
}
#endif

#ifdef OPEN_FABRIC
ssize_t readlinkat(int folder, const char *path, char *target, size_t room)
{
    (void)folder, (void)path;
    return snprintf(target, room, "/dev/cxi0");
}
#endif

#ifdef SEPARATE_HOSTS
int PMPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *part)
{
    (void)type, (void)info;
    int rank;
    PMPI_Comm_rank(comm, &rank);
    return PMPI_Comm_split(comm, rank, key, part);
}
#endif
