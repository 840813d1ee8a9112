#include "rma/link/attachments.h"

#include "net/progress/poll.h"
#include "rma/link/gate.h"
#include "rma/link/pending.h"

/* Only once the peer is connected is it known whether a card leads to it. */
static fs_record_t query_for(fs_link_t *link, fs_query_t query, uint64_t address)
{
    fs_frame_connect(link->peer);
    return (fs_record_t){FS_RECORD_QUERY, query, fs_link_takes_rdma(link), .value = address};
}

static bool has_taken_all_revokes(const fs_link_t *link)
{
    return !link->access.detaches || *link->access.detaches <= fs_link_revokes_taken(link);
}

bool fs_regions_catch_up(fs_link_t *link)
{
    enum { MOST_POLLS = 64 };
    for (int i = 0; i < MOST_POLLS && !has_taken_all_revokes(link); i++)
        fs_net_poll(link->peer->net);
    return has_taken_all_revokes(link);
}

farside_status_t fs_region_find_slowly(fs_link_t *link, uint64_t address, fs_region_t **found,
                                       fs_range_t *gap)
{
    *gap = (fs_range_t){0};
    /* Behind the gate, since the target may attach at any time before it opens the epoch. */
    if (!fs_ranges_find(&link->origin.regions, address)) {
        fs_link_ask_gate(link);
        farside_status_t status =
            fs_link_ask(link, query_for(link, FS_QUERY_ADDRESS, address), "its keys", gap);
        if (status != FARSIDE_OK)
            return status;
    }
    fs_region_t *region = (fs_region_t *)fs_ranges_find(&link->origin.regions, address);
    if (!region && !fs_range_holds(gap, address, 1))
        return FS_FAIL(FARSIDE_ERR_RANGE, "rank %d has detached the address %p", link->rank,
                       (void *)(uintptr_t)address);
    *found = region;
    return !region || region->prepared ? FARSIDE_OK : fs_region_prepare(link, region);
}

void fs_region_inquire(fs_link_t *link, uint64_t address)
{
    if (link->origin.executed < link->origin.queried_at ||
        link->origin.unasked++ % FS_OPERATIONS_PER_QUERY)
        return;
    fs_link_ask_gate(link);
    if (!fs_link_ask_for_later(link, query_for(link, FS_QUERY_ATTACHMENT, address)))
        return;
    fs_link_mark_dirty(link);
    link->origin.queried_at = link->origin.sent;
}
