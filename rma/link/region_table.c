#include "rma/link/region_table.h"

#include <string.h>

#include "net/shm/mapping.h"

static void destroy(fs_link_t *link, fs_region_t *region)
{
    for (int route = 0; route < FS_ROUTE_COUNT; route++)
        if (region->route_data[route])
            fs_routes[route]->release(region->route_data[route]);
    if (region->handed_out && region->mapping)
        fs_forget_pages(region->memory.view.base, region->range.bytes);
    fs_mapping_release(region->mapping);
    if (region->ipc)
        fs_gpu_release(link->win->context->gpu, region->ipc);
    fs_list_remove(&region->retired_node);
    free(region);
}

static bool is_in_use(fs_link_t *link, const fs_region_t *region)
{
    for (int route = 0; route < FS_ROUTE_COUNT; route++)
        if (region->route_data[route] && !fs_routes[route]->is_idle(link))
            return true;
    return region->users > 0 || region == link->access.region ||
           !fs_device_queue_has_passed(&link->origin.queue.copies, region->queued_as);
}

void fs_regions_sweep(fs_link_t *link)
{
    FS_LIST_EACH (node, &link->origin.retired_regions) {
        fs_region_t *region = FS_CONTAINER_OF(node, fs_region_t, retired_node);
        if (!is_in_use(link, region))
            destroy(link, region);
    }
}

void fs_regions_revoke(fs_link_t *link, fs_range_t range)
{
    fs_range_t *known;
    while ((known = fs_ranges_overlap(&link->origin.regions, range.start, range.bytes))) {
        if ((fs_region_t *)known == link->access.region)
            fs_access_withdraw(&link->access);
        fs_ranges_remove(&link->origin.regions, known);
        fs_list_append(&link->origin.retired_regions, &((fs_region_t *)known)->retired_node);
    }
    fs_regions_sweep(link);
}

void fs_regions_drop(fs_link_t *link)
{
    for (fs_range_t *known; (known = fs_ranges_pop(&link->origin.regions));)
        destroy(link, (fs_region_t *)known);
    FS_LIST_EACH (node, &link->origin.retired_regions)
        destroy(link, FS_CONTAINER_OF(node, fs_region_t, retired_node));
    if (link->origin.whole)
        destroy(link, link->origin.whole);
    fs_mapping_release(link->origin.control_mapping);
    fs_key_destroy(link->origin.card.key);
    link->origin.card.key = NULL;
    link->origin.whole = link->access.region = NULL;
    link->origin.control_mapping = NULL;
    link->access.control = NULL;
    link->origin.described = false;
    link->origin.recounts = 0;
}

static bool is_sound(const farside_win_t *win, const fs_description_t *description, size_t bytes)
{
    return fs_description_bytes(description) <= bytes && description->bytes <= INT64_MAX &&
           description->address + description->bytes >= description->address &&
           description->disp_unit > 0 && description->shape.counters <= FARSIDE_MAX_COUNTERS &&
           description->counters <= FARSIDE_MAX_COUNTERS &&
           description->shape.readers <= (uint32_t)win->size &&
           description->shape.ranks == (description->control_key_bytes || description->shape.ranks
                                            ? (uint32_t)win->size
                                            : 0) &&
           (description->ipc_bytes == 0 || description->ipc_bytes == sizeof(fs_ipc_handle_t));
}

farside_status_t fs_region_learn(fs_link_t *link, const void *bytes, size_t count, bool attachment)
{
    fs_description_t description = {0};
    memcpy(&description, bytes, count < sizeof description ? count : sizeof description);
    if (!is_sound(link->win, &description, count))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "rank %d describes its memory wrongly", link->rank);
    if (!attachment && link->origin.whole) {
        link->origin.whole->description.counters = description.counters;
        return FARSIDE_OK;
    }
    size_t credentials = fs_description_bytes(&description) - sizeof description;
    fs_region_t *region = calloc(1, sizeof *region + credentials);
    if (!region)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to describe rank %d", link->rank);
    region->range = (fs_range_t){attachment ? description.address : 0, description.bytes};
    region->description = description;
    memcpy(region->credentials, (const char *)bytes + sizeof description, credentials);
    fs_list_init(&region->retired_node);
    if (!attachment) {
        link->origin.whole = region;
        return FARSIDE_OK;
    }
    fs_regions_revoke(link, region->range);
    farside_status_t status = fs_ranges_add(&link->origin.regions, &region->range);
    if (status != FARSIDE_OK)
        free(region);
    return status;
}
