#include "rma/window/bootstrap.h"

#include <string.h>

#include "base/map.h"
#include "base/sized.h"
#include "net/frame.h"

enum { CAUSE_BYTES = 256 };

/* It has the size of a info, and its status in the same place. */
typedef struct ballot {
    uint8_t protocol;
    uint8_t status;
    uint8_t unused[6];
    char vote[FS_VOTE_BYTES];
} ballot_t;

_Static_assert(sizeof(ballot_t) == sizeof(fs_rank_info_t),
               "ballots are gathered where rank infos were");

farside_status_t fs_group_read(farside_group_t *group, const farside_group_t *given)
{
    if (!given)
        return FS_NULL_ARGUMENT("group");
    farside_status_t status = fs_sized_read(group, sizeof *group, given, "group");
    if (status != FARSIDE_OK)
        return status;
    if (group->rank < 0 || group->rank >= group->size)
        return FS_FAIL(FARSIDE_ERR_ARG, "there is no rank %d in a group of %d", group->rank,
                       group->size);
    return group->allgather ? FARSIDE_OK : FS_NULL_ARGUMENT("group's allgather");
}

farside_status_t fs_bootstrap_open(fs_bootstrap_t *bootstrap, farside_context_t *context,
                                   const farside_group_t *group, farside_flavor_t flavor)
{
    bool eager = group->size <= context->settings.eager_ranks || flavor == FARSIDE_FLAVOR_SHARED;
    bootstrap->context = context;
    bootstrap->group = group;
    bootstrap->member_bytes = eager ? sizeof(fs_member_t) : sizeof(fs_rank_info_t);
    size_t bytes = (size_t)group->size * bootstrap->member_bytes;
    bootstrap->gathered = bytes <= sizeof bootstrap->room ? bootstrap->room : malloc(bytes);
    if (!bootstrap->gathered)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to hear from %d ranks", group->size);
    return FARSIDE_OK;
}

void fs_bootstrap_close(fs_bootstrap_t *bootstrap)
{
    if (bootstrap->gathered != bootstrap->room)
        free(bootstrap->gathered);
}

static farside_status_t gather(fs_bootstrap_t *bootstrap, const void *mine, void *all, size_t bytes)
{
    const farside_group_t *group = bootstrap->group;
    fs_frames_send_all(&bootstrap->context->net);
    fs_context_unlock(bootstrap->context);
    int error = group->allgather(group->arg, mine, all, bytes);
    fs_context_lock(bootstrap->context);
    if (error)
        return FS_FAIL(FARSIDE_ERR_HOST, "the host's allgather failed on rank %d (%d)", group->rank,
                       error);
    return FARSIDE_OK;
}

/* In pieces, so that it needs no memory beyond what is there. */
static FS_COLD farside_status_t share_cause(fs_bootstrap_t *bootstrap, int rank,
                                            farside_status_t status, const char *own_cause)
{
    char cause[CAUSE_BYTES + 1] = "";
    for (size_t at = 0; at < CAUSE_BYTES && strlen(cause) == at; at += sizeof(fs_rank_info_t)) {
        if (gather(bootstrap, own_cause + at, bootstrap->gathered, sizeof(fs_rank_info_t)) !=
            FARSIDE_OK)
            return FARSIDE_ERR_HOST;
        memcpy(cause + at, bootstrap->gathered + (size_t)rank * sizeof(fs_rank_info_t),
               sizeof(fs_rank_info_t));
    }
    return FS_FAIL(status, "on rank %d: %s", rank, cause);
}

/* Gathers entries that start like a ballot. The lowest rank that has failed speaks for all. */
static farside_status_t gather_outcomes(fs_bootstrap_t *bootstrap, farside_status_t status,
                                        void *mine, size_t bytes)
{
    char own_cause[CAUSE_BYTES] = "";
    if (status != FARSIDE_OK)
        memcpy(own_cause, farside_last_error(), strnlen(farside_last_error(), CAUSE_BYTES));
    memcpy(mine, (uint8_t[]){FS_PROTOCOL, (uint8_t)status}, 2);
    farside_status_t gathered = gather(bootstrap, mine, bootstrap->gathered, bytes);
    if (gathered != FARSIDE_OK)
        return gathered;
    int failed = -1;
    for (int rank = bootstrap->group->size - 1; rank >= 0; rank--) {
        const uint8_t *entry = (uint8_t *)bootstrap->gathered + (size_t)rank * bytes;
        if (entry[offsetof(ballot_t, protocol)] != FS_PROTOCOL)
            return FS_FAIL(FARSIDE_ERR_PROTOCOL,
                           "rank %d speaks protocol version %d, and this library version %d", rank,
                           entry[offsetof(ballot_t, protocol)], FS_PROTOCOL);
        if (entry[offsetof(ballot_t, status)] != FARSIDE_OK) {
            failed = rank;
            status = entry[offsetof(ballot_t, status)];
        }
    }
    return failed < 0 ? status : share_cause(bootstrap, failed, status, own_cause);
}

farside_status_t fs_bootstrap_agree(fs_bootstrap_t *bootstrap, farside_status_t status,
                                    const void *vote)
{
    ballot_t ballot = {0};
    if (vote)
        memcpy(ballot.vote, vote, sizeof ballot.vote);
    return gather_outcomes(bootstrap, status, &ballot, sizeof ballot);
}

void fs_bootstrap_read_vote(const fs_bootstrap_t *bootstrap, int rank, void *vote)
{
    memcpy(vote, bootstrap->gathered + (size_t)rank * sizeof(ballot_t) + offsetof(ballot_t, vote),
           FS_VOTE_BYTES);
}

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

fs_peer_t *fs_member_peer(const farside_win_t *win, int rank)
{
    const fs_rank_info_t *info = &fs_member_of(win, rank)->info;
    fs_peer_t *peer = fs_peer_find(&win->context->net, info->context);
    return peer && (peer->worker_address || info->address_bytes <= sizeof(fs_address_t)) ? peer
                                                                                         : NULL;
}

/* What some rank still needs. */
typedef struct needs {
    uint32_t address_bytes; /* of the largest address */
    bool addresses;
    bool workers;
    char unused[FS_VOTE_BYTES - sizeof(uint32_t) - 2];
} needs_t;

static farside_status_t agree_on_needs(fs_bootstrap_t *bootstrap, const farside_win_t *win,
                                       farside_status_t status, needs_t *needs)
{
    *needs = (needs_t){.address_bytes = win->context->net.address->bytes};
    for (int rank = 0; rank < win->size; rank++) {
        const fs_peer_t *peer = fs_member_peer(win, rank);
        needs->addresses |= !peer;
        needs->workers |= peer && fs_peer_lacks_worker(peer);
    }
    status = fs_bootstrap_agree(bootstrap, status, needs);
    for (int rank = 0; rank < win->size && status == FARSIDE_OK; rank++) {
        needs_t theirs;
        fs_bootstrap_read_vote(bootstrap, rank, &theirs);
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

static farside_status_t exchange_addresses(fs_bootstrap_t *bootstrap, farside_win_t *win,
                                           size_t stride, needs_t *needs)
{
    char *addresses = malloc(((size_t)win->size + 1) * stride);
    farside_status_t status = agree_on_needs(
        bootstrap, win,
        addresses ? FARSIDE_OK : FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for addresses"), needs);
    if (status == FARSIDE_OK && addresses && (needs->addresses || needs->workers)) {
        char *own = addresses + (size_t)win->size * stride;
        write_own_address(&win->context->net, own, stride);
        status = gather(bootstrap, own, addresses, stride);
        if (status == FARSIDE_OK)
            status = agree_on_needs(bootstrap, win, learn_peers(win, addresses, stride), needs);
    }
    free(addresses);
    return status;
}

/* Workers start only if some pair of ranks has no ring, and then the addresses go round again. */
static farside_status_t connect_group(fs_bootstrap_t *bootstrap, farside_win_t *win, size_t stride)
{
    needs_t needs;
    farside_status_t status = exchange_addresses(bootstrap, win, stride, &needs);
    if (status != FARSIDE_OK || !needs.workers)
        return status;
    status = agree_on_needs(bootstrap, win, fs_net_start_worker(&win->context->net), &needs);
    return status == FARSIDE_OK ? exchange_addresses(bootstrap, win, needs.address_bytes, &needs)
                                : status;
}

farside_status_t fs_bootstrap_exchange(fs_bootstrap_t *bootstrap, farside_win_t *win,
                                       farside_status_t status)
{
    fs_member_t own = {0};
    bool ready = status == FARSIDE_OK;
    if (ready)
        describe_self(win, &own, bootstrap->member_bytes == sizeof own);
    status = gather_outcomes(bootstrap, status, &own, bootstrap->member_bytes);
    if (status != FARSIDE_OK || !ready)
        return status;
    memcpy(win->members, bootstrap->gathered, (size_t)win->size * win->member_bytes);
    win->bootstrapped = true;
    census_t census;
    status = take_census(win, &census);
    if (status != FARSIDE_OK || census.addresses_known || win->group.lookup || win->size == 1)
        return status;
    status = connect_group(bootstrap, win, census.largest_address);
    fs_map_t *known = &win->context->known_groups;
    if (status == FARSIDE_OK && fs_map_reserve(known) == FARSIDE_OK)
        fs_map_add(known, group_key(win), (void *)(uintptr_t)census.group);
    return status;
}
