/* Shared windows. */
#include "rma/window/parts.h"

#include <unistd.h>

#include "net/shm/mapping.h"
#include "rma/core/exposure.h"
#include "rma/link/link_table.h"
#include "rma/link/region.h"

_Static_assert(sizeof(fs_share_t) == FS_VOTE_BYTES, "rank 0 announces the block as its vote");

static farside_status_t find_neighbours(farside_win_t *win)
{
    for (int rank = 0; rank < win->size; rank++) {
        fs_link_t *link;
        farside_status_t status = fs_link_find(win, rank, &link);
        if (status != FARSIDE_OK)
            return status;
        if (!link->peer->same_host)
            return FS_FAIL(FARSIDE_ERR_UNSUPPORTED,
                           "ranks %d and %d are on different hosts, so they cannot share memory",
                           win->rank, rank);
    }
    return FARSIDE_OK;
}

/* Leaves each part's offset in the block in its description. */
static farside_status_t lay_out(farside_win_t *win, int64_t *total)
{
    *total = 0;
    for (int rank = 0; rank < win->size; rank++) {
        fs_description_t *description = &fs_member_of(win, rank)->description;
        description->memory = (fs_share_t){.extent_bytes = 1, .offset = (uint64_t)*total};
        if (__builtin_add_overflow(*total, description->bytes, total))
            return FS_FAIL(FARSIDE_ERR_OVERFLOW, "the sizes of all ranks overflow 64 bits");
    }
    return FARSIDE_OK;
}

static farside_status_t share_block(fs_vote_t *vote, farside_win_t *win, int64_t alignment,
                                    farside_status_t status)
{
    fs_heap_t *heap = &win->context->net.heap;
    fs_share_t share = {0};
    int64_t total = 0;
    if (win->allocation)
        fs_heap_free(heap, win->allocation);
    win->allocation = NULL;
    if (status == FARSIDE_OK)
        status = lay_out(win, &total);
    if (status == FARSIDE_OK && win->rank == 0)
        status = fs_heap_alloc_zeros(heap, (uint64_t)total, (uint64_t)alignment, FS_FORK_SHARES,
                                     &win->allocation);
    if (win->allocation)
        share = fs_heap_share(heap, win->allocation, (uint64_t)total);
    return fs_vote_agree(vote, status, &share);
}

static uint64_t block_bytes(const farside_win_t *win)
{
    const fs_description_t *last = &fs_member_of(win, win->size - 1)->description;
    return last->memory.offset + last->bytes;
}

static farside_status_t map_block(const fs_vote_t *vote, farside_win_t *win, int64_t alignment)
{
    fs_share_t share;
    fs_vote_read(vote, 0, &share);
    win->block = win->allocation;
    if (win->rank > 0 && share.extent_bytes) {
        farside_status_t status =
            fs_mapping_acquire_aligned(fs_link_at(win, 0)->peer, &share, block_bytes(win),
                                       (uint64_t)alignment, &win->block_mapping, &win->block);
        if (status != FARSIDE_OK)
            return status;
    }
    win->exposure.range.start =
        (uintptr_t)win->block + fs_member_of(win, win->rank)->description.memory.offset;
    return FARSIDE_OK;
}

farside_status_t fs_shared_assemble(fs_vote_t *vote, farside_win_t *win, int64_t alignment)
{
    farside_status_t status = find_neighbours(win);
    if (!(win->hints & FARSIDE_HINT_SHARED_NONCONTIG)) {
        /* If the block starts a page, each rank can map it at the alignment of its own choice. */
        alignment = fs_max(alignment, getpagesize());
        status = share_block(vote, win, alignment, status);
        if (status != FARSIDE_OK)
            return status;
        status = map_block(vote, win, alignment);
    }
    for (int rank = 0; rank < win->size && status == FARSIDE_OK; rank++)
        status = fs_link_describe(fs_link_at(win, rank));
    return fs_vote_agree(vote, status, NULL);
}

void fs_shared_withdraw(const farside_win_t *win)
{
    if (win->block_mapping)
        fs_forget_pages(win->block, block_bytes(win));
}

/* The region is null if the CPU cannot reach it here. */
static farside_status_t find_mapped(farside_win_t *win, int rank, fs_link_t **link,
                                    fs_region_t **region)
{
    *region = NULL;
    farside_status_t status = fs_link_find(win, rank, link);
    if (status != FARSIDE_OK || !(*link)->peer->same_host)
        return status;
    status = fs_link_describe(*link);
    if (status == FARSIDE_OK && (*link)->origin.whole->mapped &&
        !(*link)->origin.whole->memory.device && !fs_region_may_vanish((*link)->origin.whole))
        *region = (*link)->origin.whole;
    return status;
}

/* Rank 0 if none has any. */
static farside_status_t find_lowest(farside_win_t *win, int *lowest)
{
    *lowest = 0;
    for (int rank = 0; rank < win->size; rank++) {
        fs_link_t *link;
        fs_region_t *region;
        farside_status_t status = find_mapped(win, rank, &link, &region);
        if (status != FARSIDE_OK || (region && region->range.bytes)) {
            *lowest = rank;
            return status;
        }
    }
    return FARSIDE_OK;
}

static farside_status_t query(farside_win_t *win, int rank, void **base, int64_t *bytes,
                              int64_t *disp_unit)
{
    if (win->flavor == FARSIDE_FLAVOR_DYNAMIC)
        return FS_FAIL(FARSIDE_ERR_FLAVOR, "a dynamic window has no memory to query");
    fs_link_t *link;
    fs_region_t *region = NULL;
    farside_status_t status = rank == FARSIDE_ANY_RANK ? find_lowest(win, &rank) : FARSIDE_OK;
    if (status == FARSIDE_OK)
        status = find_mapped(win, rank, &link, &region);
    if (status == FARSIDE_OK)
        status = fs_link_describe(link);
    if (status != FARSIDE_OK)
        return status;
    if (region)
        region->handed_out = true;
    *base = region ? region->memory.view.base : NULL;
    *bytes = region ? (int64_t)region->range.bytes : 0;
    *disp_unit = link->access.disp_unit;
    return FARSIDE_OK;
}

farside_status_t farside_win_shared_query(farside_win_t *win, int rank, void **base, int64_t *bytes,
                                          int64_t *disp_unit)
{
    if (!win || !base || !bytes || !disp_unit)
        return fs_return(__func__, FS_NULL_ARGUMENT(win ? "pointer to a result" : "window"));
    fs_context_lock(win->context);
    return fs_window_return(__func__, win, query(win, rank, base, bytes, disp_unit));
}

farside_status_t farside_win_neighbours(farside_win_t *win, int *count)
{
    if (!win || !count)
        return fs_return(__func__, FS_NULL_ARGUMENT(win ? "pointer to a result" : "window"));
    fs_context_lock(win->context);
    *count = fs_window_neighbours(win);
    return fs_window_return(__func__, win, FARSIDE_OK);
}
