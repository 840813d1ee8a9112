#include "rma/window/bootstrap.h"

#include <string.h>

#include "net/membership.h"
#include "net/net.h"
#include "rma/core/exposure.h"

static uint64_t group_key(const farside_win_t *win)
{
    return (uint64_t)win->size << 32 | (uint64_t)win->rank;
}

static void describe_self(const farside_win_t *win, fs_member_t *own, bool eager)
{
    farside_context_t *context = win->context;
    const fs_exposure_t *exposure = &win->exposure;
    bool registers = fs_context_registers(context) && win->flavor != FARSIDE_FLAVOR_SHARED;
    unsigned flags = registers ? FS_RANK_REGISTERS : 0;
    if (registers && (win->hints & FARSIDE_HINT_WORD_ATOMICS) && !exposure->device &&
        win->flavor != FARSIDE_FLAVOR_DYNAMIC)
        flags |= FS_RANK_WORD_ATOMICS;
    if (win->hints & FARSIDE_HINT_SHARED_NONCONTIG)
        flags |= FS_RANK_NONCONTIG;
    if (eager && fs_exposure_describe(win, exposure, (char *)own + sizeof own->info,
                                      FS_INLINE_DESCRIPTION) <= FS_INLINE_DESCRIPTION)
        flags |= FS_RANK_DESCRIBED;
    own->info = (fs_rank_info_t){
        .flavor = (uint8_t)win->flavor,
        .flags = (uint8_t)flags,
        .address_bytes = context->net.address->bytes,
        .context = context->net.address->id,
        .window = win->handle,
        .known_group = (uintptr_t)fs_map_find(&context->known_groups, group_key(win)),
    };
}

/* What the rank infos add up to, which is the same on all ranks. */
typedef struct census {
    uint64_t group; /* never zero */
    bool addresses_known;
    size_t largest_address;
} census_t;

static farside_status_t take_census(farside_win_t *win, census_t *census)
{
    unsigned of_all = ~0U;
    unsigned of_any = 0;
    *census = (census_t){.addresses_known = true};
    const fs_rank_info_t *first = &fs_member_of(win, 0)->info;
    for (int rank = 0; rank < win->size; rank++) {
        const fs_rank_info_t *info = &fs_member_of(win, rank)->info;
        if (info->flavor != first->flavor)
            return FS_FAIL(FARSIDE_ERR_FLAVOR, "ranks 0 and %d make different flavours of window",
                           rank);
        of_all &= info->flags;
        of_any |= info->flags;
        uint64_t address[] = {info->context, info->address_bytes};
        census->group = fs_hash(census->group, address, sizeof address) | 1;
        census->addresses_known &= info->known_group == first->known_group;
        census->largest_address =
            (size_t)fs_max((int64_t)census->largest_address, info->address_bytes);
    }
    census->addresses_known &= first->known_group == census->group;
    win->uses_rdma = of_any & FS_RANK_REGISTERS;
    win->word_atomics = of_all & FS_RANK_WORD_ATOMICS;
    if (!(of_all & FS_RANK_NONCONTIG))
        win->hints &= ~(uint64_t)FARSIDE_HINT_SHARED_NONCONTIG;
    return FARSIDE_OK;
}

static farside_status_t learn_peers(farside_win_t *win, const char *addresses, size_t stride)
{
    for (int rank = 0; rank < win->size; rank++) {
        fs_peer_t *peer;
        farside_status_t status =
            fs_peer_learn(&win->context->net, addresses + (size_t)rank * stride, stride, &peer);
        if (status != FARSIDE_OK)
            return FS_FAIL(status, "the address of rank %d: %s", rank, farside_last_error());
    }
    return FARSIDE_OK;
}

/* What some rank still needs. */
typedef struct needs {
    uint32_t address_bytes; /* of the largest address */
    bool addresses;
    bool workers;
    char unused[FS_VOTE_BYTES - sizeof(uint32_t) - 2];
} needs_t;

static farside_status_t agree_on_needs(fs_vote_t *vote, const farside_win_t *win,
                                       farside_status_t status, needs_t *needs)
{
    *needs = (needs_t){.address_bytes = win->context->net.address->bytes};
    for (int rank = 0; rank < win->size; rank++) {
        const fs_peer_t *peer = fs_member_peer(win, rank);
        needs->addresses |= !peer;
        needs->workers |= peer && fs_peer_lacks_worker(peer);
    }
    status = fs_vote_agree(vote, status, needs);
    for (int rank = 0; rank < win->size && status == FARSIDE_OK; rank++) {
        needs_t theirs;
        fs_vote_read(vote, rank, &theirs);
        needs->address_bytes = (uint32_t)fs_max(needs->address_bytes, theirs.address_bytes);
        needs->addresses |= theirs.addresses;
        needs->workers |= theirs.workers;
    }
    return status;
}

/* Another thread may have started the worker since the stride was agreed. */
static void write_own_address(const fs_net_t *net, char *to, size_t stride)
{
    fs_address_t address = *net->address;
    address.bytes = address.bytes <= stride ? address.bytes : sizeof address;
    memset(to, 0, stride);
    memcpy(mempcpy(to, &address, sizeof address), net->address + 1, address.bytes - sizeof address);
}

static farside_status_t exchange_addresses(fs_vote_t *vote, farside_win_t *win, size_t stride,
                                           needs_t *needs)
{
    char *addresses = malloc(((size_t)win->size + 1) * stride);
    farside_status_t status = agree_on_needs(
        vote, win,
        addresses ? FARSIDE_OK : FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for addresses"), needs);
    if (status == FARSIDE_OK && addresses && (needs->addresses || needs->workers)) {
        char *own = addresses + (size_t)win->size * stride;
        write_own_address(&win->context->net, own, stride);
        status = fs_vote_gather(vote, own, addresses, stride);
        if (status == FARSIDE_OK)
            status = agree_on_needs(vote, win, learn_peers(win, addresses, stride), needs);
    }
    free(addresses);
    return status;
}

/* Workers start only if some pair of ranks has no ring, and then the addresses go round again. */
static farside_status_t connect_group(fs_vote_t *vote, farside_win_t *win, size_t stride)
{
    needs_t needs;
    farside_status_t status = exchange_addresses(vote, win, stride, &needs);
    if (status != FARSIDE_OK || !needs.workers)
        return status;
    status = agree_on_needs(vote, win, fs_net_start_worker(&win->context->net), &needs);
    return status == FARSIDE_OK ? exchange_addresses(vote, win, needs.address_bytes, &needs)
                                : status;
}

farside_status_t fs_bootstrap_exchange(fs_vote_t *vote, size_t member_bytes, farside_win_t *win,
                                       farside_status_t status)
{
    fs_member_t own = {0};
    bool ready = status == FARSIDE_OK;
    if (ready)
        describe_self(win, &own, member_bytes == sizeof own);
    status = fs_vote_gather_outcomes(vote, status, &own, member_bytes);
    if (status != FARSIDE_OK || !ready)
        return status;
    memcpy(win->members, vote->all, (size_t)win->size * win->member_bytes);
    win->bootstrapped = true;
    census_t census;
    status = take_census(win, &census);
    if (status != FARSIDE_OK || census.addresses_known || win->group.lookup || win->size == 1)
        return status;
    status = connect_group(vote, win, census.largest_address);
    if (status == FARSIDE_OK)
        (void)fs_map_put(&win->context->known_groups, group_key(win),
                         (void *)(uintptr_t)census.group);
    return status;
}
