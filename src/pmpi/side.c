#include "pmpi/side.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "pmpi/runtime.h"

/* Gaps between the blocks are never touched, and take no pages. */
int fs_side_add_mirror(fs_side_t *side)
{
    int64_t bytes = side->upper - side->lower;
    void *mirror = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mirror == MAP_FAILED)
        return FS_MPI_FAIL(MPI_ERR_NO_MEM, "no room on the host for %" PRId64 " bytes of a device",
                           bytes);
    side->mirror = mirror;
    return MPI_SUCCESS;
}

void *fs_side_for_host(const fs_side_t *side)
{
    return side->mirror ? fs_offset(side->mirror, -side->lower) : side->base;
}

static int copy(const fs_side_t *side, void *to, const void *from)
{
    farside_status_t status = FARSIDE_OK;
    for (int i = 0; side->mirror && i < side->count && status == FARSIDE_OK; i++)
        status = farside_exchange_copy_block(fs_mpi_context, to, from, &side->blocks[i]);
    return fs_mpi_result(status);
}

int fs_side_to_mirror(const fs_side_t *side)
{
    return copy(side, fs_side_for_host(side), side->base);
}

int fs_side_from_mirror(const fs_side_t *side)
{
    return copy(side, side->base, fs_side_for_host(side));
}

void fs_side_drop_mirror(fs_side_t *side)
{
    if (side->mirror)
        munmap(side->mirror, side->upper - side->lower);
    side->mirror = NULL;
}

void fs_side_destroy(fs_side_t *side)
{
    fs_side_drop_mirror(side);
    for (int i = 0; side->blocks && i < side->count; i++)
        (void)farside_type_free((farside_type_t *)side->blocks[i].type);
    free(side->blocks);
}
