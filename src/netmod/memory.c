/* MPI_Alloc_mem gives memory that other ranks on the host can map. */
#include "netmod/glue.h"

#include "mpi/hints.h"
#include "mpi/settings.h"

_Atomic int64_t fs_mpich_allocations;

static void *allocate_shareable(MPI_Aint bytes, const MPIR_Info *info)
{
    fs_mpi_hints_t hints = {0};
    for (int i = 0; info && i < info->size; i++) {
        /* MPICH's own key, which asks for a special kind of memory. */
        if (strcmp(info->entries[i].key, "mpich_buf_type") == 0)
            return NULL;
        fs_mpi_hints_set(&hints, info->entries[i].key, info->entries[i].value, true);
    }
    farside_context_t *context = fs_mpi_settings()->disable ? NULL : fs_mpich_context();
    void *memory;
    if (!context || farside_alloc(context, bytes, hints.alignment, &memory) != FARSIDE_OK)
        return NULL;
    fs_mpich_allocations += memory != NULL;
    return memory;
}

/* Ordinary memory is as correct, so it serves where shared memory has run out. */
void *fs_mpich_Alloc_mem(MPI_Aint bytes, MPIR_Info *info)
{
    void *memory = allocate_shareable(bytes, info);
    return memory ? memory : MPID_Alloc_mem(bytes, info);
}

int fs_mpich_Free_mem(void *memory)
{
    if (!memory || !fs_mpich_allocations || farside_free(fs_mpich_context(), memory) != FARSIDE_OK)
        return MPID_Free_mem(memory);
    fs_mpich_allocations--;
    return MPI_SUCCESS;
}
