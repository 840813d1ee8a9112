/*
 * Atomic reads through the card. They take no lock, and so have two ways to see whole elements.
 *
 * An aligned word needs nothing: every accumulate stores it at once, and a card reads it at once.
 * Any other read is checked: it counts only if the accumulate locks of its stripes have the same
 * versions afterwards as before.
 */
#include "rma/link/card.h"
#include "rma/link/order.h"
#include "rma/route/pieces.h"

/* A region's route_data. */
typedef struct versions {
    uint64_t of[FS_STRIPES]; /* as last seen; a new window's are zeros */
} versions_t;

static fs_transfers_t *transfers_of(fs_link_t *link)
{
    return &fs_rdma_state(link, FS_ROUTE_READ)->transfers;
}

static bool is_idle(fs_link_t *link)
{
    return fs_list_empty(&transfers_of(link)->pendings);
}

static void flush(fs_link_t *link, fs_reach_t reach, bool waits)
{
    fs_rdma_state(link, FS_ROUTE_READ)->checked_reads = 0;
    if (waits)
        fs_transfers_await(link, transfers_of(link), reach);
}

static void await_reads(fs_link_t *link)
{
    fs_transfers_await(link, transfers_of(link), FS_REACH_REMOTE);
}

/* UCX orders nothing, and a later read of an element must not see an older value. */
static void await_turn(fs_link_t *link, const fs_operation_t *operation)
{
    if (link->win->hints & FARSIDE_HINT_UNORDERED_ACCUMULATES)
        return;
    fs_range_t span = fs_operation_range(operation);
    int count = 0;
    FS_LIST_EACH (node, &transfers_of(link)->pendings) {
        if (++count == FS_MOST_ATOMIC_READS ||
            fs_ranges_intersect(span, FS_CONTAINER_OF(node, fs_pending_t, node)->span)) {
            await_reads(link);
            return;
        }
    }
}

static bool has_aligned_runs(void *arg, const fs_runs_t *runs)
{
    int64_t mask = *(const int64_t *)arg;
    return !((runs->offset | runs->length | (runs->count > 1 ? runs->stride : 0)) & mask);
}

static bool reads_whole_words(const fs_link_t *link, const fs_region_t *region,
                              const fs_operation_t *operation)
{
    const fs_peer_t *peer = link->peer;
    int64_t mask = fs_element_bytes[operation->action.element] - 1;
    return fs_element_is_word(operation->action.element) &&
           (peer->address->flags & FS_ADDRESS_DMA) &&
           !(fs_region_address(region, operation->place.offset) & (uint64_t)mask) &&
           fs_type_walk(operation->type, 0, operation->span.bytes, has_aligned_runs, &mask);
}

/* Waits for the data, and then reads the versions. Sets whether they are still `before`. */
static farside_status_t check(fs_link_t *link, fs_stripes_t stripes, const versions_t *before,
                              versions_t *latest, bool *unchanged)
{
    fs_control_t image;
    if (stripes.first + stripes.count > FS_STRIPES)
        stripes = (fs_stripes_t){0, FS_STRIPES};
    /* No fence would do: on PCIe one read may pass another. */
    await_reads(link);
    farside_status_t status = fs_card_read(
        link, &image, offsetof(fs_acc_lock_t, version) + stripes.first * sizeof(fs_acc_lock_t),
        (stripes.count - 1) * sizeof(fs_acc_lock_t) + sizeof(uint64_t));
    *unchanged = status == FARSIDE_OK;
    for (unsigned i = stripes.first; i < stripes.first + stripes.count && status == FARSIDE_OK;
         i++) {
        latest->of[i] = image.acc_locks[i].version;
        *unchanged &= latest->of[i] == before->of[i] && latest->of[i] % 2 == 0;
    }
    return status;
}

static farside_status_t read_checked(fs_link_t *link, fs_region_t *region,
                                     fs_operation_t *operation)
{
    versions_t *latest = region->route_data[FS_ROUTE_READ];
    fs_range_t span = fs_operation_range(operation);
    fs_stripes_t stripes = fs_stripes_of(link->access.stripe_shift, span.start, span.bytes);
    farside_status_t status = FARSIDE_OK;
    bool whole = false;
    fs_rdma_state(link, FS_ROUTE_READ)->checked_reads++;
    for (int tries = 0; tries < FS_CHECKED_READ_TRIES && !whole; tries++) {
        versions_t before = *latest;
        operation->done = 0;
        status = fs_pieces_issue(link, FS_ROUTE_READ, region, operation);
        if (status == FARSIDE_OK && !operation->declined)
            status = check(link, stripes, &before, latest, &whole);
        if (status != FARSIDE_OK || operation->declined)
            break;
    }
    operation->declined = !whole;
    operation->done = 0;
    return fs_decline_if_refused(link, operation, status);
}

static farside_status_t issue(fs_link_t *link, fs_region_t *region, fs_operation_t *operation)
{
    await_turn(link, operation);
    return reads_whole_words(link, region, operation)
               ? fs_pieces_issue(link, FS_ROUTE_READ, region, operation)
               : read_checked(link, region, operation);
}

/* A checked read waits inside its call, whereas many records share one round trip. */
static bool is_worth_checking(fs_link_t *link)
{
    return fs_rdma_state(link, FS_ROUTE_READ)->checked_reads < FS_MOST_CHECKED_READS &&
           !fs_link_is_in_frames(link);
}

static bool suits(fs_link_t *link, const fs_region_t *region, const fs_operation_t *operation)
{
    return operation->action.kind == FS_RECORD_ATOMIC_GET && fs_pieces_suit(link, operation) &&
           (is_worth_checking(link) || reads_whole_words(link, region, operation));
}

/* What a GPU's kernel stores need not reach a card whole, or in order with the versions. */
static farside_status_t prepare(fs_link_t *link, fs_region_t *region, unsigned *kinds)
{
    void **versions = &region->route_data[FS_ROUTE_READ];
    if (!*versions && region->route_data[FS_ROUTE_RDMA] && fs_link_has_card(link) &&
        !region->description.on_device)
        *versions = calloc(1, sizeof(versions_t));
    *kinds &= *versions ? FS_ATOMICS : 0;
    return FARSIDE_OK;
}

static void release(void *versions)
{
    free(versions);
}

const fs_route_t fs_route_read = {FARSIDE_ROUTE_RDMA, .occasional = true, .prepare = prepare,
                                  .release = release, .suits = suits,     .issue = issue,
                                  .is_idle = is_idle, .flush = flush};
