#include "rma/link/region.h"

#include "net/shm/mapping.h"
#include "net/shm/ring.h"
#include "rma/core/exposure.h"
#include "rma/core/member.h"
#include "rma/link/pending.h"

static bool is_self(const fs_link_t *link)
{
    return link->rank == link->win->rank;
}

static bool may_map(const fs_link_t *link)
{
    if (!fs_link_allows(link, FARSIDE_ROUTE_DIRECT))
        return false;
    return link->win->flavor == FARSIDE_FLAVOR_SHARED ? link->peer->same_host
                                                      : link->peer->shm_allowed;
}

static farside_status_t map_memory(fs_link_t *link, fs_region_t *region)
{
    const fs_description_t *description = &region->description;
    farside_win_t *win = link->win;
    fs_gpu_t *gpu = win->context->gpu;
    char **base = &region->memory.view.base;
    if (win->block) {
        *base = win->block + description->memory.offset;
        return FARSIDE_OK;
    }
    if (is_self(link)) {
        *base = (char *)(uintptr_t)description->address;
        return description->on_device ? fs_gpu_locate(gpu, *base, &region->memory.device)
                                      : FARSIDE_OK;
    }
    if (description->memory.extent_bytes)
        return fs_mapping_acquire(link->peer, &description->memory, description->bytes,
                                  &region->mapping, base);
    if (description->ipc_bytes && fs_gpu_possible(gpu)) {
        fs_ipc_handle_t handle;
        memcpy(&handle, region->credentials, sizeof handle);
        return fs_gpu_import(gpu, link->peer->id, &handle, &region->ipc, &region->memory);
    }
    return description->bytes ? FARSIDE_ERR_UNSUPPORTED : FARSIDE_OK;
}

static unsigned why_slow(const fs_link_t *link, const fs_region_t *region)
{
    const fs_peer_t *peer = link->peer;
    bool on_device = region->description.on_device;
    if (region->usual[0] == FS_ROUTE_DIRECT || region->range.bytes == 0)
        return 0;
    if (peer->same_host && !fs_link_allows(link, FARSIDE_ROUTE_DIRECT))
        return FS_SLOW_ROUTES;
    if (peer->same_host && !peer->shm_allowed)
        return FS_SLOW_NO_SHM;
    if (peer->same_host)
        return on_device ? FS_SLOW_DEVICE : FS_SLOW_PRIVATE_MEMORY;
    if (region->usual[0] != FS_ROUTE_FRAMES)
        return 0;
    return fs_link_takes_rdma(link) && !on_device ? FS_SLOW_UNREGISTERED : FS_SLOW_NO_HARDWARE;
}

static void add_route(fs_region_t *region, fs_route_id_t route, bool atomic)
{
    region->routes[atomic] |= 1U << route;
    if (region->usual[atomic] == FS_ROUTE_COUNT && !fs_routes[route]->occasional)
        region->usual[atomic] = route;
}

/* Behind a route that takes all operations of a kind, no other is asked about that kind. */
static farside_status_t find_routes(fs_link_t *link, fs_region_t *region)
{
    unsigned wanted = FS_TRANSFERS | FS_ATOMICS;
    region->routes[0] = region->routes[1] = 0;
    region->usual[0] = region->usual[1] = FS_ROUTE_COUNT;
    for (fs_route_id_t route = 0; wanted; route++) {
        unsigned kinds = wanted;
        farside_status_t status = fs_routes[route]->prepare
                                      ? fs_routes[route]->prepare(link, region, &kinds)
                                      : FARSIDE_OK;
        if (status != FARSIDE_OK)
            return FS_FAIL(status, "cannot reach rank %d: %s", link->rank, farside_last_error());
        if (kinds & FS_TRANSFERS)
            add_route(region, route, false);
        if (kinds & FS_ATOMICS)
            add_route(region, route, true);
        if (!fs_routes[route]->suits)
            wanted &= ~kinds;
    }
    return FARSIDE_OK;
}

/* Memory that cannot be mapped takes another route, unless the window is shared. */
farside_status_t fs_region_prepare(fs_link_t *link, fs_region_t *region)
{
    bool shared = link->win->flavor == FARSIDE_FLAVOR_SHARED;
    if (!region->mapped && (link->access.control || shared)) {
        farside_status_t status = map_memory(link, region);
        if (status != FARSIDE_OK && shared)
            return status;
        region->mapped = status == FARSIDE_OK;
    }
    farside_status_t status = find_routes(link, region);
    region->prepared = status == FARSIDE_OK;
    if (region->prepared)
        link->win->slow_reasons |= why_slow(link, region);
    return status;
}

/* Null if it cannot be mapped. */
static fs_control_t *map_control(fs_link_t *link)
{
    const fs_description_t *description = &link->origin.whole->description;
    char *control = NULL;
    if (is_self(link))
        control = (char *)link->win->control;
    else
        (void)fs_mapping_acquire(link->peer, &description->control,
                                 fs_control_bytes(&description->shape),
                                 &link->origin.control_mapping, &control);
    return (fs_control_t *)(void *)control;
}

static farside_status_t learn_whole(fs_link_t *link)
{
    const farside_win_t *win = link->win;
    const fs_member_t *member = fs_member_of(win, link->rank);
    if (member->info.flags & FS_RANK_DESCRIBED)
        return fs_region_learn(link, &member->description, FS_INLINE_DESCRIPTION, false);
    if (!is_self(link))
        return fs_link_ask(link, (fs_record_t){.kind = FS_RECORD_QUERY}, "its keys", NULL);
    char own[FS_LARGEST_DESCRIPTION];
    return fs_region_learn(link, own, fs_exposure_describe(win, &win->exposure, own, sizeof own),
                           false);
}

static const _Atomic uint64_t *count_of_detaches(const fs_link_t *link)
{
    farside_win_t *win = link->win;
    if (link->peer->writer || !win->control_registration.handle)
        return fs_ring_notices(link->peer);
    const fs_notes_t *notes =
        fs_control_at(win->control, fs_notes_offset(&win->shape, (size_t)link->rank));
    return &notes->detaches;
}

farside_status_t fs_link_describe_slowly(fs_link_t *link)
{
    farside_status_t status = link->origin.whole ? FARSIDE_OK : learn_whole(link);
    if (status != FARSIDE_OK || link->origin.described)
        return status;
    if (!link->origin.whole)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "rank %d did not describe its window", link->rank);
    if (may_map(link) && !link->access.control)
        link->access.control = map_control(link);
    link->access.is_dynamic = link->win->flavor == FARSIDE_FLAVOR_DYNAMIC;
    if (link->access.is_dynamic)
        link->access.detaches = count_of_detaches(link);
    link->access.disp_unit = link->origin.whole->description.disp_unit;
    link->access.stripe_shift = fs_stripe_shift(link->origin.whole->description.bytes);
    status = fs_region_prepare(link, link->origin.whole);
    link->origin.described = status == FARSIDE_OK;
    return status;
}

farside_status_t fs_link_count_counters(fs_link_t *link, uint32_t *counters)
{
    farside_status_t status = fs_link_describe(link);
    const fs_control_t *control = is_self(link) ? link->win->control : link->access.control;
    uint32_t recounts = link->win->recounts;
    if (status == FARSIDE_OK && !control && link->origin.recounts != recounts)
        status = fs_link_ask(link, (fs_record_t){.kind = FS_RECORD_QUERY}, "its counters", NULL);
    if (status != FARSIDE_OK)
        return status;
    link->origin.recounts = recounts;
    *counters = control ? control->counters : link->origin.whole->description.counters;
    return FARSIDE_OK;
}
