/* MPI_Alloc_mem. Whatever farside cannot give, or need not, the host gives or refuses. */
#include <string.h>

#include "mpi/hardware.h"
#include "pmpi/host.h"
#include "pmpi/info.h"
#include "pmpi/runtime.h"

/* The launchers of MPICH and Open MPI say so. */
static bool is_alone_on_host(void)
{
    static const char *const names[] = {"MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE"};
    for (size_t i = 0; i < FS_COUNT_OF(names); i++)
        if (fs_environment(names[i]))
            return strcmp(fs_environment(names[i]), "1") == 0;
    return false;
}

/* Decided once, as programs call MPI_Alloc_mem often. */
static bool might_be_mapped(void)
{
    static atomic_int known; /* 1 or -1 */
    if (!known)
        known = fs_route_allowed(fs_runtime_settings(), FARSIDE_ROUTE_DIRECT) &&
                        !is_alone_on_host() && !fs_has_foreign_gpu()
                    ? 1
                    : -1;
    return known > 0;
}

/* Not every host honours an alignment, so that is a reason of its own. */
int fs_MPI_Alloc_mem(MPI_Aint size, MPI_Info info, void *baseptr)
{
    fs_mpi_hints_t hints = {0};
    void *memory = NULL;
    if (size > 0 && baseptr && fs_info_read(info, true, &hints) == MPI_SUCCESS &&
        (hints.alignment || might_be_mapped()))
        memory = fs_mpi_allocate(size, hints.alignment);
    if (!memory)
        return fs_host.Alloc_mem(size, info, baseptr);
    *(void **)baseptr = memory;
    return MPI_SUCCESS;
}

int fs_MPI_Free_mem(void *base)
{
    return fs_mpi_free(base) ? MPI_SUCCESS : fs_host.Free_mem(base);
}
