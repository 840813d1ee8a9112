/* What an origin knows of the attachments of a dynamic window, and how it asks for more. */
#ifndef FS_RMA_LINK_ATTACHMENTS_H
#define FS_RMA_LINK_ATTACHMENTS_H

#include "rma/link/region.h"

/*
 * A detach does not wait for an origin that is stopped: it only sends the news, and raises a count
 * in the origin's memory. So this comes before an attachment is used. If it returns false, more
 * news is on its way.
 */
bool fs_regions_catch_up(fs_link_t *link);

/*
 * For an operation that goes in frames to an attachment that we do not know. Now and then it asks
 * about that one, without waiting: so those in use become known, and the others cost little.
 */
void fs_region_inquire(fs_link_t *link, uint64_t address);

farside_status_t fs_region_find_slowly(fs_link_t *link, uint64_t address, fs_region_t **found,
                                       fs_range_t *gap);

/*
 * The attachment of a dynamic window that holds `address`; or null and the gap that does, where the
 * target serves those. It may wait for the target. No gap is kept, since no attach announces
 * itself.
 */
static inline farside_status_t fs_region_find(fs_link_t *link, uint64_t address,
                                              fs_region_t **region, fs_range_t *gap)
{
    *region = (fs_region_t *)fs_ranges_find(&link->origin.regions, address);
    if (FS_LIKELY(*region && (*region)->prepared))
        return FARSIDE_OK;
    return fs_region_find_slowly(link, address, region, gap);
}

#endif
