#include "rma/window/bootstrap.h"

#include <string.h>

#include "rma/core/directory.h"
#include "rma/core/exposure.h"
#include "rma/window/addresses.h"

static uint64_t shape_of(const farside_win_t *win)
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
        (exposure->registration.handle || !exposure->range.bytes) &&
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
        .known_group = win->directory ? win->directory->instance : 0,
    };
}

/* What the rank infos add up to, which is the same on all ranks. */
typedef struct census {
    uint64_t group; /* never zero */
    bool addresses_known;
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
    }
    census->addresses_known &= win->directory && win->directory->group == census->group;
    win->uses_rdma = of_any & FS_RANK_REGISTERS;
    win->word_atomics = of_all & FS_RANK_WORD_ATOMICS;
    if (!(of_all & FS_RANK_NONCONTIG))
        win->hints &= ~(uint64_t)FARSIDE_HINT_SHARED_NONCONTIG;
    return FARSIDE_OK;
}

static farside_status_t open_directory(fs_vote_t *vote, farside_win_t *win, const census_t *census)
{
    const fs_rank_info_t *first = &fs_member_of(win, 0)->info;
    fs_directory_release(win->context, win->directory);
    fs_directory_t *directory = win->directory = malloc(sizeof *directory);
    if (directory) {
        *directory = (fs_directory_t){
            .shape = shape_of(win),
            .group = census->group,
            .instance = fs_hash(census->group, &first->window, sizeof first->window) | 1,
            .users = 1,
        };
        fs_list_init(&directory->node);
    }
    farside_status_t status = fs_addresses_exchange(vote, win);
    if (status == FARSIDE_OK)
        fs_directory_keep(win->context, directory);
    return status;
}

farside_status_t fs_bootstrap_exchange(fs_vote_t *vote, size_t member_bytes, farside_win_t *win,
                                       farside_status_t status)
{
    fs_member_t own = {0};
    bool ready = status == FARSIDE_OK;
    if (ready) {
        if (!win->group.lookup)
            win->directory = fs_directory_find(win->context, shape_of(win));
        describe_self(win, &own, member_bytes == sizeof own);
    }
    status = fs_vote_gather_outcomes(vote, status, &own, member_bytes);
    if (status != FARSIDE_OK || !ready)
        return status;
    memcpy(win->members, vote->all, (size_t)win->size * win->member_bytes);
    win->bootstrapped = true;
    census_t census;
    status = take_census(win, &census);
    if (status != FARSIDE_OK || census.addresses_known || win->group.lookup || win->size == 1)
        return status;
    return open_directory(vote, win, &census);
}
