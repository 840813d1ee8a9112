/* A profiling tool. With BY_LOOKUP it finds the next library's calls, instead of linking to them.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#ifdef BY_LOOKUP
#define NEXT(name) ((__typeof__(MPI_##name) *)dlsym(RTLD_NEXT, "MPI_" #name))
#else
#define NEXT(name) PMPI_##name
#endif

static int inits, waits, puts_made, fences;

int MPI_Init(int *argc, char ***argv)
{
    inits++;
    return NEXT(Init)(argc, argv);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    waits++;
    return NEXT(Wait)(request, status);
}

int MPI_Put(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype,
            int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype,
            MPI_Win win)
{
    puts_made++;
    return NEXT(Put)(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                     target_count, target_datatype, win);
}

int MPI_Win_fence(int assert, MPI_Win win)
{
    fences++;
    return NEXT(Win_fence)(assert, win);
}

int MPI_Finalize(void)
{
    printf("the tool saw init=%d wait=%d put=%d fence=%d\n", inits, waits, puts_made, fences);
    return NEXT(Finalize)();
}
