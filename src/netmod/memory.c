/* MPI_Alloc_mem gives memory that other ranks on the host can map. */
#include "netmod/glue.h"

#include "mpi/hints.h"

int64_t fs_mpich_allocations;

FS_DECLARE_WRAPPER(MPID_Alloc_mem);
FS_DECLARE_WRAPPER(MPID_Free_mem);

/* MPICH has keys of its own that ask for a special kind of memory. */
static bool is_mpich_key(const char *key)
{
    return strcmp(key, "mpich_buf_type") == 0 || strcmp(key, "bind_memory") == 0;
}

static void *allocate_shareable(MPI_Aint bytes, const MPIR_Info *info)
{
    fs_mpi_hints_t hints = {0};
    for (const MPIR_Info *entry = info ? info->next : NULL; entry; entry = entry->next) {
        if (is_mpich_key(entry->key))
            return NULL;
        fs_mpi_hints_set(&hints, entry->key, entry->value, true);
    }
    farside_context_t *context;
    void *memory;
    if (fs_mpich_context(&context) != MPI_SUCCESS ||
        farside_alloc(context, bytes, hints.alignment, &memory) != FARSIDE_OK)
        return NULL;
    fs_mpich_allocations += memory != NULL;
    return memory;
}

/* Ordinary memory is as correct, so it serves where shared memory has run out. */
void *FS_WRAPPER(MPID_Alloc_mem)(MPI_Aint bytes, MPIR_Info *info)
{
    void *memory = allocate_shareable(bytes, info);
    return memory ? memory : FS_WRAPPED(MPID_Alloc_mem)(bytes, info);
}

int FS_WRAPPER(MPID_Free_mem)(void *memory)
{
    farside_context_t *context;
    if (fs_mpich_allocations == 0 || fs_mpich_context(&context) != MPI_SUCCESS)
        return FS_WRAPPED(MPID_Free_mem)(memory);
    farside_status_t status = farside_free(context, memory);
    if (status == FARSIDE_ERR_ARG)
        return FS_WRAPPED(MPID_Free_mem)(memory);
    fs_mpich_allocations -= status == FARSIDE_OK;
    return fs_mpich_code(status);
}
