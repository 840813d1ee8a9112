#include "rma/window/addresses.h"

#include <string.h>

#include "net/progress/membership.h"
#include "net/progress/net.h"
#include "net/shm/mapping.h"
#include "rma/core/directory.h"
#include "rma/core/member.h"

/* In a large group, addresses go round in slices, so that no rank ever holds them all. */
enum { THINNEST_SLICE = 32, GATHERED_AT_ONCE = 1 << 20 };

_Static_assert(offsetof(fs_address_t, machine) + sizeof(uint64_t) <= THINNEST_SLICE,
               "the first slice tells neighbours from the rest");
_Static_assert(sizeof(fs_share_t) == FS_VOTE_BYTES, "a table is announced as a vote");

/* A rank on this machine. */
typedef struct neighbour {
    int rank;
    fs_address_t address;
} neighbour_t;

typedef struct exchange {
    fs_vote_t *vote;
    farside_win_t *win;
    fs_net_t *net;
    char *slices; /* one from each rank */
    size_t slice_bytes;
    neighbour_t *neighbours;
    int neighbour_count;
} exchange_t;

/* Takes the slices that start at `offset` in each address. */
typedef void take_slices_t(exchange_t *exchange, size_t offset, size_t bytes);

static farside_status_t no_memory(void)
{
    return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for addresses");
}

/* Another thread may have started the worker since the stride was agreed. */
static FS_NOINLINE farside_status_t gather(exchange_t *exchange, size_t stride, take_slices_t *take)
{
    char own[FARSIDE_MAX_ADDRESS_BYTES];
    fs_address_t address = *exchange->net->address;
    address.bytes = address.bytes <= stride ? address.bytes : sizeof address;
    memset(own, 0, stride);
    memcpy(mempcpy(own, &address, sizeof address), exchange->net->address + 1,
           address.bytes - sizeof address);
    for (size_t offset = 0, bytes; offset < stride; offset += bytes) {
        bytes = (size_t)fs_min((int64_t)exchange->slice_bytes, (int64_t)(stride - offset));
        farside_status_t status =
            fs_vote_gather(exchange->vote, own + offset, exchange->slices, bytes);
        if (status != FARSIDE_OK)
            return status;
        take(exchange, offset, bytes);
    }
    return FARSIDE_OK;
}

static bool is_neighbour(const exchange_t *exchange, int rank, size_t bytes)
{
    const char *address = exchange->slices + (size_t)rank * bytes;
    return memcmp(address + offsetof(fs_address_t, machine), &exchange->net->address->machine,
                  sizeof(uint64_t)) == 0;
}

static void take_neighbours(exchange_t *exchange, size_t offset, size_t bytes)
{
    if (offset == 0) {
        size_t count = 0;
        for (int rank = 0; rank < exchange->win->size; rank++)
            count += is_neighbour(exchange, rank, bytes);
        exchange->neighbours = count ? malloc(count * sizeof *exchange->neighbours) : NULL;
        for (int rank = 0; exchange->neighbours && rank < exchange->win->size; rank++)
            if (is_neighbour(exchange, rank, bytes))
                exchange->neighbours[exchange->neighbour_count++].rank = rank;
    }
    for (int i = 0; i < exchange->neighbour_count; i++) {
        neighbour_t *neighbour = &exchange->neighbours[i];
        memcpy((char *)&neighbour->address + offset,
               exchange->slices + (size_t)neighbour->rank * bytes, bytes);
    }
}

static void take_into_table(exchange_t *exchange, size_t offset, size_t bytes)
{
    const fs_directory_t *directory = exchange->win->directory;
    for (size_t rank = 0; !directory->mapped && rank < (size_t)exchange->win->size; rank++)
        memcpy(directory->table + rank * directory->stride + offset,
               exchange->slices + rank * bytes, bytes);
}

/* The table, once it is filled in, has the workers' addresses too. */
static farside_status_t learn(const exchange_t *exchange, int rank, const fs_address_t *address,
                              fs_peer_t **peer)
{
    const fs_directory_t *directory = exchange->win->directory;
    farside_status_t status = directory->table
                                  ? fs_directory_learn(exchange->net, directory, rank, peer)
                                  : fs_peer_learn(exchange->net, address, sizeof *address, peer);
    if (status != FARSIDE_OK)
        return FS_FAIL(status, "the address of rank %d: %s", rank, farside_last_error());
    return FARSIDE_OK;
}

static farside_status_t learn_neighbours(const exchange_t *exchange, bool *need_workers)
{
    *need_workers = exchange->neighbour_count < exchange->win->size;
    for (int i = 0; i < exchange->neighbour_count; i++) {
        const neighbour_t *neighbour = &exchange->neighbours[i];
        fs_peer_t *peer;
        farside_status_t status = learn(exchange, neighbour->rank, &neighbour->address, &peer);
        if (status != FARSIDE_OK)
            return status;
        *need_workers |=
            fs_peer_lacks_worker(peer) || !fs_member_peer(exchange->win, neighbour->rank);
    }
    return exchange->neighbours ? FARSIDE_OK : no_memory();
}

/* In a small group, no later contact can then fail for want of memory to record its peer. */
static farside_status_t learn_from_table(const exchange_t *exchange)
{
    const farside_win_t *win = exchange->win;
    if (win->size > win->context->settings.eager_ranks)
        return learn_neighbours(exchange, &(bool){0});
    farside_status_t status = FARSIDE_OK;
    for (int rank = 0; rank < win->size && status == FARSIDE_OK; rank++)
        status = learn(exchange, rank, NULL, &(fs_peer_t *){NULL});
    return status;
}

/* Gives all ranks the largest of their numbers. */
static farside_status_t agree_on_most(const exchange_t *exchange, farside_status_t status,
                                      uint64_t *number)
{
    uint64_t choice[FS_VOTE_BYTES / sizeof(uint64_t)] = {*number};
    status = fs_vote_agree(exchange->vote, status, choice);
    for (int rank = 0; rank < exchange->win->size && status == FARSIDE_OK; rank++) {
        fs_vote_read(exchange->vote, rank, choice);
        *number = choice[0] > *number ? choice[0] : *number;
    }
    return status;
}

/* The lowest rank whose heap this one can map, which may be itself. */
static int find_holder(const exchange_t *exchange)
{
    for (int i = 0; i < exchange->neighbour_count; i++) {
        int rank = exchange->neighbours[i].rank;
        const fs_peer_t *peer = fs_peer_find(exchange->net, exchange->neighbours[i].address.id);
        if (rank == exchange->win->rank || (peer && peer->local.attached))
            return rank;
    }
    return exchange->win->rank;
}

static void map_table(const exchange_t *exchange, int holder, size_t bytes)
{
    fs_directory_t *directory = exchange->win->directory;
    fs_peer_t *peer =
        fs_peer_find(exchange->net, fs_member_of(exchange->win, holder)->info.context);
    fs_share_t share;
    fs_vote_read(exchange->vote, holder, &share);
    if (!peer || !fs_range_holds(&(fs_range_t){0, share.extent_bytes}, share.offset, bytes))
        return;
    uint64_t before = share.offset % fs_page_bytes();
    directory->mapped_bytes = before + bytes;
    if (fs_peer_map_file(peer, share.extent_offset + share.offset - before, before + bytes,
                         &directory->mapped) == FARSIDE_OK)
        directory->table = (char *)directory->mapped + before;
}

/* A rank that can share none makes one of its own. */
static farside_status_t place_table(const exchange_t *exchange, size_t stride)
{
    fs_directory_t *directory = exchange->win->directory;
    size_t bytes = (size_t)exchange->win->size * stride;
    int holder = find_holder(exchange);
    fs_share_t share = {0};
    void *table;
    directory->stride = stride;
    if (holder == exchange->win->rank && exchange->neighbour_count > 1 &&
        fs_heap_alloc(&exchange->net->heap, bytes, 0, &table) == FARSIDE_OK) {
        directory->table = table;
        share = fs_heap_share(&exchange->net->heap, table, bytes);
    }
    farside_status_t status = fs_vote_agree(exchange->vote, FARSIDE_OK, &share);
    if (status != FARSIDE_OK)
        return status;
    if (holder != exchange->win->rank)
        map_table(exchange, holder, bytes);
    if (!directory->table)
        directory->table = malloc(bytes);
    return fs_vote_agree(exchange->vote, directory->table ? FARSIDE_OK : no_memory(), NULL);
}

static farside_status_t connect_by_ucx(exchange_t *exchange)
{
    farside_status_t status = fs_net_start_worker(exchange->net);
    uint64_t stride = exchange->net->address->bytes;
    status = agree_on_most(exchange, status, &stride);
    if (status == FARSIDE_OK && stride > FARSIDE_MAX_ADDRESS_BYTES)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "a rank announces an overlong address");
    if (status == FARSIDE_OK)
        status = place_table(exchange, stride);
    if (status == FARSIDE_OK)
        status = gather(exchange, stride, take_into_table);
    /* After this vote the holder has written all of it. */
    if (status == FARSIDE_OK)
        status = fs_vote_agree(exchange->vote, FARSIDE_OK, NULL);
    if (status == FARSIDE_OK)
        status = fs_vote_agree(exchange->vote, learn_from_table(exchange), NULL);
    return status;
}

/* Workers start only if some pair of ranks has no ring. */
static farside_status_t connect_group(exchange_t *exchange)
{
    farside_status_t status = gather(exchange, sizeof(fs_address_t), take_neighbours);
    if (status != FARSIDE_OK)
        return status;
    bool needed;
    status = learn_neighbours(exchange, &needed);
    uint64_t workers = needed;
    status = agree_on_most(exchange, status, &workers);
    return status == FARSIDE_OK && workers ? connect_by_ucx(exchange) : status;
}

farside_status_t fs_addresses_exchange(fs_vote_t *vote, farside_win_t *win)
{
    enum { WHOLE_ADDRESS = 4096 };
    exchange_t exchange = {vote, win, &win->context->net, vote->all, THINNEST_SLICE, NULL, 0};
    int64_t slice = fs_min(GATHERED_AT_ONCE / win->size, WHOLE_ADDRESS);
    char *room = NULL;
    if (slice > THINNEST_SLICE) {
        exchange.slice_bytes = (size_t)slice;
        exchange.slices = room = malloc((size_t)(slice * win->size));
    }
    bool ready = exchange.slices && win->directory;
    farside_status_t status = fs_vote_agree(vote, ready ? FARSIDE_OK : no_memory(), NULL);
    if (status == FARSIDE_OK && ready)
        status = connect_group(&exchange);
    free(exchange.neighbours);
    free(room);
    return status;
}
