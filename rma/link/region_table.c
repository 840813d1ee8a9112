#include "rma/link/region_table.h"

#include <string.h>

#include "net/shm/mapping.h"

static void destroy(fs_link_t *link, fs_region_t *region)
{
    fs_key_destroy(region->key);
    fs_key_destroy(region->atomic_key);
    if (region->lent && region->mapping)
        fs_forget_pages(region->memory.view.base, region->range.bytes);
    fs_mapping_release(region->mapping);
    if (region->ipc)
        fs_gpu_release(link->win->context->gpu, region->ipc);
    fs_list_remove(&region->retired_node);
    free(region);
}

void fs_regions_sweep(fs_link_t *link)
{
    bool keys_in_use = (link->owed & FS_OWES_RDMA) || !fs_list_empty(&link->transfers);
    FS_LIST_EACH (node, &link->retired_regions) {
        fs_region_t *region = FS_CONTAINER_OF(node, fs_region_t, retired_node);
        if (region->users == 0 && region != link->access.region && !(region->key && keys_in_use) &&
            fs_device_queue_has_passed(&link->queued, region->queued_as))
            destroy(link, region);
    }
}

void fs_regions_revoke(fs_link_t *link, fs_range_t range)
{
    fs_range_t *known;
    while ((known = fs_ranges_overlap(&link->regions, range.start, range.bytes))) {
        if ((fs_region_t *)known == link->access.region)
            fs_access_withdraw(&link->access);
        fs_ranges_remove(&link->regions, known);
        fs_list_append(&link->retired_regions, &((fs_region_t *)known)->retired_node);
    }
    fs_regions_sweep(link);
}

void fs_regions_drop(fs_link_t *link)
{
    for (fs_range_t *known; (known = fs_ranges_pop(&link->regions));)
        destroy(link, (fs_region_t *)known);
    FS_LIST_EACH (node, &link->retired_regions)
        destroy(link, FS_CONTAINER_OF(node, fs_region_t, retired_node));
    if (link->whole)
        destroy(link, link->whole);
    fs_mapping_release(link->control_mapping);
    link->whole = link->access.region = NULL;
    link->control_mapping = NULL;
    link->access.control = NULL;
    link->described = false;
}

static bool is_sound(const fs_description_t *description, size_t bytes)
{
    return fs_description_bytes(description) <= bytes && description->bytes <= INT64_MAX &&
           description->address + description->bytes >= description->address &&
           description->disp_unit > 0 && description->counters <= FARSIDE_MAX_COUNTERS &&
           (description->ipc_bytes == 0 || description->ipc_bytes == sizeof(fs_ipc_handle_t));
}

farside_status_t fs_region_learn(fs_link_t *link, const void *bytes, size_t count, bool attachment)
{
    fs_description_t description = {0};
    memcpy(&description, bytes, count < sizeof description ? count : sizeof description);
    if (!is_sound(&description, count))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "rank %d describes its memory wrongly", link->rank);
    if (!attachment && link->whole)
        return FARSIDE_OK;
    size_t credentials = fs_description_bytes(&description) - sizeof description;
    fs_region_t *region = calloc(1, sizeof *region + credentials);
    if (!region)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to describe rank %d", link->rank);
    region->range = (fs_range_t){attachment ? description.address : 0, description.bytes};
    region->description = description;
    memcpy(region->credentials, (const char *)bytes + sizeof description, credentials);
    fs_list_init(&region->retired_node);
    if (!attachment) {
        link->whole = region;
        return FARSIDE_OK;
    }
    fs_regions_revoke(link, region->range);
    farside_status_t status = fs_ranges_add(&link->regions, &region->range);
    if (status != FARSIDE_OK)
        free(region);
    return status;
}
