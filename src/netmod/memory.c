/* MPI_Alloc_mem gives memory that other ranks on the host can map. */
#include "netmod/glue.h"

#include "mpi/hints.h"
#include "mpi/settings.h"

static void *allocate_shareable(MPI_Aint bytes, const MPIR_Info *info)
{
    fs_mpi_hints_t hints = {0};
    for (int i = 0; info && i < info->size; i++) {
        /* MPICH's own key, which asks for a special kind of memory. */
        if (strcmp(info->entries[i].key, "mpich_buf_type") == 0)
            return NULL;
        fs_mpi_hints_set(&hints, info->entries[i].key, info->entries[i].value, true);
    }
    return fs_mpi_settings()->disable ? NULL : fs_mpi_allocate(bytes, hints.alignment);
}

/* Ordinary memory is as correct, so it serves where shared memory has run out. */
void *fs_mpich_Alloc_mem(MPI_Aint bytes, MPIR_Info *info)
{
    void *memory = allocate_shareable(bytes, info);
    return memory ? memory : MPID_Alloc_mem(bytes, info);
}

int fs_mpich_Free_mem(void *memory)
{
    return fs_mpi_free(memory) ? MPI_SUCCESS : MPID_Free_mem(memory);
}
