#include "rma/link/order.h"

void fs_link_set_region(fs_link_t *link, fs_region_t *region)
{
    const memory_order release = memory_order_release;
    fs_access_t *access = &link->access;
    fs_access_withdraw(access);
    atomic_store_explicit(&access->start, region->range.start, release);
    atomic_store_explicit(&access->bytes, region->range.bytes, release);
    atomic_store_explicit(&access->base, (uintptr_t)region->memory.view.base, release);
    access->detaches_known = fs_link_revokes_taken(link);
    access->region = region;
    if (FS_UNLIKELY(!fs_list_empty(&link->origin.retired_regions)))
        fs_regions_sweep(link);
}
