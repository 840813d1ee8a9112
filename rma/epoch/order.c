#include "rma/epoch/order.h"

#include "rma/epoch/flush.h"

/* A path stays noted if another thread has used it in the meantime. */
static void forget_finished(fs_link_t *link)
{
    unsigned finished = FS_PATH_DIRECT;
    if (!fs_link_frames_unfinished(link))
        finished |= FS_PATH_FRAMES;
    if (!(link->owed & FS_OWES_RDMA) && fs_list_empty(&link->transfers))
        finished |= FS_PATH_RDMA | FS_PATH_WORD;
    link->paths &= ~finished;
    link->plain_path = FS_PATH_NONE;
}

farside_status_t fs_link_finish_other_paths(fs_link_t *link, fs_path_t path)
{
    unsigned others = link->paths & ~path;
    if (others & FS_PATH_FRAMES)
        fs_link_flush_frames(link);
    if (others & (FS_PATH_RDMA | FS_PATH_WORD))
        fs_link_flush_rdma(link);
    forget_finished(link);
    return fs_link_health(link);
}
