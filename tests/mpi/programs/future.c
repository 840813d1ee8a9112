/*
 * In front of an MPI library, makes it pass for a release that does not exist yet; or with RENAMED,
 * for a vendor's library that differs in its name alone.
 */
#include <mpi.h>
#include <stdio.h>

#if defined(RENAMED)
#define BANNER "Acme MPI 2031"
#elif defined(OPEN_MPI)
#define BANNER "Open MPI v99.0.0, package: none"
#else
#define BANNER "MPICH Version:\t99.0\n"
#endif

int PMPI_Get_library_version(char *version, int *resultlen)
{
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, BANNER);
    return MPI_SUCCESS;
}

#ifndef RENAMED
int PMPI_Get_version(int *version, int *subversion)
{
    *version = 99;
    *subversion = 0;
    return MPI_SUCCESS;
}
#endif

#if defined(MPI_ABI_VERSION) && !defined(RENAMED)
int PMPI_Abi_get_version(int *major, int *minor)
{
    *major = 99;
    *minor = 0;
    return MPI_SUCCESS;
}
#endif
