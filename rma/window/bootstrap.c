#include "rma/window/bootstrap.h"

#include <string.h>

#include "rma/core/directory.h"
#include "rma/core/exposure.h"
#include "rma/window/addresses.h"

static uint64_t shape_of(const farside_win_t *win)
{
    return (uint64_t)win->size << 32 | (uint64_t)win->rank;
}

static void describe_self(const farside_win_t *win, fs_member_t *own, bool registered)
{
    farside_context_t *context = win->context;
    const fs_exposure_t *exposure = &win->exposure;
    const fs_ucx_t *ucx = &context->net.ucx;
    bool eager = win->member_bytes == sizeof *own;
    bool shares_memory = ucx->has_shared_memory && !fs_rdma_is_forced(&context->settings);
    unsigned flags = win->shape.ranks ? FS_RANK_REGISTERS : 0;
    if (registered || !win->shape.ranks)
        flags |= FS_RANK_HAS_REGISTERED;
    if (ucx->card_count > 1 || ucx->shares_cards)
        flags |= FS_RANK_SEVERAL_CARDS;
    if (ucx->takes_dc)
        flags |= FS_RANK_TAKES_DC;
    if (win->hints & FARSIDE_HINT_SHARED_NONCONTIG)
        flags |= FS_RANK_NONCONTIG;
    if (eager && fs_exposure_describe(win, exposure, (char *)own + sizeof own->info,
                                      FS_INLINE_DESCRIPTION) <= FS_INLINE_DESCRIPTION)
        flags |= FS_RANK_DESCRIBED;
    own->info = (fs_rank_info_t){
        .flavor = (uint8_t)win->flavor,
        .flags = (uint8_t)flags,
        .address_bytes = context->net.address->bytes,
        .host = shares_memory ? (uint32_t)context->net.address->host << 1 | 1 : 0,
        .card = ucx->card_count ? fs_hash(0, *ucx->cards, strlen(*ucx->cards)) | 1 : 0,
        .context = context->net.address->id,
        .window = win->handle,
        .known_group = win->directory ? win->directory->instance : 0,
    };
}

/* What the rank infos add up to, which is the same on all ranks. */
typedef struct census {
    uint64_t group; /* never zero */
    bool addresses_known;
    bool lacks_keys; /* some rank has yet to register its memory */
} census_t;

static farside_status_t take_census(farside_win_t *win, census_t *census)
{
    unsigned of_all = ~0U;
    unsigned of_any = 0, of_all_with_cards = ~0U;
    bool needs_rdma = false;
    *census = (census_t){.addresses_known = true};
    const fs_rank_info_t *first = &fs_member_of(win, 0)->info;
    for (int rank = 0; rank < win->size; rank++) {
        const fs_rank_info_t *info = &fs_member_of(win, rank)->info;
        if (info->flavor != first->flavor)
            return FS_FAIL(FARSIDE_ERR_FLAVOR, "ranks 0 and %d make different flavours of window",
                           rank);
        of_all &= info->flags;
        of_all_with_cards &= info->card ? info->flags : ~0U;
        of_any |= info->flags | (info->card != first->card ? FS_RANK_SEVERAL_CARDS : 0);
        needs_rdma |= !info->host || info->host != first->host;
        uint64_t address[] = {info->context, info->address_bytes};
        census->group = fs_hash(census->group, address, sizeof address) | 1;
        census->addresses_known &= info->known_group == first->known_group;
    }
    if (needs_rdma && (of_any & ~of_all_with_cards & FS_RANK_TAKES_DC))
        return FS_FAIL(
            FARSIDE_ERR_UNSUPPORTED,
            "UCX has chosen DC on some ranks and RC on others, whose jobs differ in size "
            "or whose cards differ; set FARSIDE_UCX_NUM_EPS=1 on all");
    census->addresses_known &= win->directory && win->directory->group == census->group;
    win->uses_rdma = needs_rdma && (of_any & FS_RANK_REGISTERS);
    win->several_cards = of_any & FS_RANK_SEVERAL_CARDS;
    census->lacks_keys = win->uses_rdma && !(of_all & FS_RANK_HAS_REGISTERED);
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
            .instance = fs_hash(census->group, first, sizeof *first) | 1,
            .users = 1,
        };
        fs_list_init(&directory->node);
    }
    farside_status_t status = fs_addresses_exchange(vote, win);
    if (status == FARSIDE_OK)
        fs_directory_keep(win->context, directory);
    return status;
}

static farside_status_t introduce(fs_vote_t *vote, farside_win_t *win, bool registered,
                                  census_t *census)
{
    fs_member_t own = {0};
    describe_self(win, &own, registered);
    farside_status_t status = fs_vote_gather_outcomes(vote, FARSIDE_OK, &own, win->member_bytes);
    if (status != FARSIDE_OK)
        return status;
    memcpy(win->members, vote->all, (size_t)win->size * win->member_bytes);
    return take_census(win, census);
}

/*
 * Registering pins every page, which a window on one host should be spared. Only the allgather
 * tells, so a window of the size of the latest that needed RDMA is taken for another such. After
 * a wrong guess, keys take a second allgather or are given up.
 */
static farside_status_t introduce_with_keys(fs_vote_t *vote, farside_win_t *win, census_t *census)
{
    farside_context_t *context = win->context;
    bool registers = win->shape.ranks, early = win->size == context->ranks_across_hosts;
    if (registers && early)
        fs_window_register(win);
    farside_status_t status = introduce(vote, win, early, census);
    if (status == FARSIDE_OK && census->lacks_keys) {
        if (registers && !early)
            fs_window_register(win);
        status = introduce(vote, win, true, census);
    }
    if (win->uses_rdma) {
        context->ranks_across_hosts = win->size;
    } else if (registers && early) {
        context->ranks_across_hosts = 0;
        fs_window_deregister(win);
    }
    return status;
}

farside_status_t fs_bootstrap_exchange(fs_vote_t *vote, size_t member_bytes, farside_win_t *win,
                                       farside_status_t status)
{
    if (status != FARSIDE_OK)
        return fs_vote_gather_outcomes(vote, status, &(fs_member_t){0}, member_bytes);
    if (!win->group.lookup)
        win->directory = fs_directory_find(win->context, shape_of(win));
    census_t census;
    status = introduce_with_keys(vote, win, &census);
    win->bootstrapped = status == FARSIDE_OK;
    if (status != FARSIDE_OK || census.addresses_known || win->group.lookup || win->size == 1)
        return status;
    return open_directory(vote, win, &census);
}
