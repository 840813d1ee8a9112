#include "rma/link/order.h"

#include "rma/link/device_queue.h"
#include "rma/link/flush.h"
#include "rma/link/gate.h"

/* A path stays noted if another thread has used it in the meantime. */
static void forget_finished(fs_link_t *link)
{
    unsigned finished = FS_PATH_DIRECT;
    if (!fs_link_frames_unfinished(link))
        finished |= FS_PATH_FRAMES;
    if (!(link->owed & FS_OWES_RDMA) && fs_list_empty(&link->transfers))
        finished |= FS_PATH_RDMA | FS_PATH_WORD;
    if (!fs_link_has_device_work(link))
        finished |= FS_PATH_QUEUED;
    link->paths &= ~finished;
    fs_access_withdraw(&link->access);
}

/* Errors of the earlier operations stay for the next flush. */
static farside_status_t finish_other_paths(fs_link_t *link, fs_path_t path)
{
    /* Staged puts go on by other paths. */
    if (path != FS_PATH_QUEUED || link->staged)
        fs_link_finish_device_work(link);
    unsigned others = link->paths & ~path;
    if (others & FS_PATH_FRAMES)
        fs_link_flush_frames(link);
    if (others & (FS_PATH_RDMA | FS_PATH_WORD))
        fs_link_flush_rdma(link);
    forget_finished(link);
    return fs_link_health(link);
}

farside_status_t fs_link_open_path(fs_link_t *link, fs_path_t path)
{
    farside_status_t status =
        link->paths & ~path || link->staged ? finish_other_paths(link, path) : FARSIDE_OK;
    if (status == FARSIDE_OK && path != FS_PATH_FRAMES)
        return fs_link_pass_gate(link);
    fs_link_ask_gate(link);
    return status;
}

void fs_link_set_region(fs_link_t *link, fs_region_t *region)
{
    const memory_order release = memory_order_release;
    fs_access_t *access = &link->access;
    fs_access_withdraw(access);
    atomic_store_explicit(&access->start, region->range.start, release);
    atomic_store_explicit(&access->bytes, region->range.bytes, release);
    atomic_store_explicit(&access->base, (uintptr_t)region->memory.view.base, release);
    access->region = region;
    if (FS_UNLIKELY(!fs_list_empty(&link->retired_regions)))
        fs_regions_sweep(link);
}
