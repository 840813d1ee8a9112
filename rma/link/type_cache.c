#include "rma/link/type_cache.h"

#include <inttypes.h>

#include "rma/link/stream.h"

/* Programs make the same small type again and again; up to this size it is recognised. */
enum { COMPARED_BYTES = 512 };

typedef struct entry {
    const farside_type_t *type; /* retained, so that its address cannot come back as another's */
    const void *encoding;
    size_t bytes;
    uint64_t used_at; /* zero if the slot is empty */
} entry_t;

typedef struct fs_type_cache {
    entry_t entries[FS_TYPE_SLOTS];
    entry_t *latest;
    size_t bytes;
    uint64_t clock;
} cache_t;

typedef struct fs_type_store {
    farside_type_t *types[FS_TYPE_SLOTS];
    size_t type_bytes[FS_TYPE_SLOTS];
    size_t bytes;
    /* A definition that spans frames. */
    char *partial;
    size_t partial_bytes;
    size_t received;
} store_t;

static entry_t *find(cache_t *cache, const farside_type_t *type)
{
    if (!cache)
        return NULL;
    if (cache->latest && cache->latest->type == type)
        return cache->latest;
    size_t bytes;
    const void *encoding = fs_type_encoding(type, &bytes);
    for (entry_t *entry = cache->entries; entry < cache->entries + FS_TYPE_SLOTS; entry++)
        if (entry->type == type ||
            (entry->type && entry->bytes == bytes && bytes <= COMPARED_BYTES &&
             memcmp(entry->encoding, encoding, bytes) == 0))
            return entry;
    return NULL;
}

static uint8_t slot_of(const cache_t *cache, const entry_t *entry)
{
    return (uint8_t)(entry - cache->entries + 1);
}

static void clear(fs_link_t *link, entry_t *entry)
{
    cache_t *cache = link->origin.types;
    link->win->context->cached_type_bytes -= entry->bytes;
    if (entry->type)
        fs_type_release(entry->type);
    cache->bytes -= entry->bytes;
    *entry = (entry_t){0};
}

static entry_t *least_used(cache_t *cache, bool may_be_empty)
{
    entry_t *oldest = NULL;
    for (entry_t *entry = cache->entries; entry < cache->entries + FS_TYPE_SLOTS; entry++)
        if ((may_be_empty || entry->bytes) && (!oldest || entry->used_at < oldest->used_at))
            oldest = entry;
    return oldest;
}

static void make_room(fs_link_t *link, size_t bytes)
{
    cache_t *cache = link->origin.types;
    while (cache->bytes > 0 && cache->bytes + bytes > FS_CACHED_TYPE_BYTES) {
        entry_t *oldest = least_used(cache, false);
        clear(link, oldest);
        fs_link_append(link, (fs_record_t){FS_RECORD_TYPE, .slot = slot_of(cache, oldest)}, 0);
    }
}

void fs_type_cache_empty(fs_link_t *link)
{
    if (link->origin.types && !link->origin.types_busy)
        make_room(link, FS_CACHED_TYPE_BYTES);
}

/*
 * Above the context's bound, the links that have gone longest without a new type give theirs up.
 * What we hold as a target is the origin's to empty, so that takes a moment.
 */
static void count_new_type(fs_link_t *link, size_t bytes)
{
    enum { MOST_EMPTIED = 4 };
    farside_context_t *context = link->win->context;
    context->cached_type_bytes += bytes;
    fs_list_remove(&link->typed_node);
    for (int i = 0; i < MOST_EMPTIED && !fs_list_empty(&context->typed) &&
                    context->cached_type_bytes > (size_t)context->settings.peer_memory;
         i++) {
        fs_link_t *oldest = FS_CONTAINER_OF(fs_list_pop(&context->typed), fs_link_t, typed_node);
        if (oldest->win->closing)
            continue;
        fs_type_cache_empty(oldest);
        if (oldest->target.types && oldest->target.types->bytes)
            fs_link_signal(oldest, FS_RECORD_SHED, 0);
    }
    fs_list_append(&context->typed, &link->typed_node);
}

static farside_status_t send_definition(fs_link_t *link, const entry_t *entry,
                                        fs_await_room_t *await_room)
{
    for (size_t sent = 0, piece; sent < entry->bytes; sent += piece) {
        farside_status_t status = await_room(
            link, (size_t)fs_min((int64_t)(entry->bytes - sent), (int64_t)link->peer->frame_bytes));
        if (status != FARSIDE_OK)
            return status;
        piece = (size_t)fs_link_piece(link, (int64_t)(entry->bytes - sent), 1);
        fs_record_t record = {FS_RECORD_TYPE, .op = sent > 0,
                              .slot = slot_of(link->origin.types, entry), .bytes = (uint32_t)piece,
                              .value = entry->bytes};
        char *body = fs_link_append(link, record, piece);
        if (!body)
            return fs_link_lost(link);
        memcpy(body, (const char *)entry->encoding + sent, piece);
    }
    return FARSIDE_OK;
}

static farside_status_t add(fs_link_t *link, const farside_type_t *type, entry_t **added)
{
    size_t bytes;
    const void *encoding = fs_type_encoding(type, &bytes);
    if (bytes > FS_LARGEST_TYPE)
        return FS_FAIL(FARSIDE_ERR_LIMIT, "the type for rank %d takes %zu bytes to describe, of %d",
                       link->rank, bytes, FS_LARGEST_TYPE);
    if (!link->origin.types && !(link->origin.types = calloc(1, sizeof *link->origin.types)))
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for the types of rank %d", link->rank);
    make_room(link, bytes);
    entry_t *entry = *added = least_used(link->origin.types, true);
    clear(link, entry);
    fs_type_retain(type);
    *entry = (entry_t){type, encoding, bytes, 0};
    link->origin.types->bytes += bytes;
    count_new_type(link, bytes);
    return FARSIDE_OK;
}

static farside_status_t add_and_send(fs_link_t *link, const farside_type_t *type,
                                     fs_await_room_t *await_room, entry_t **added)
{
    farside_status_t status = add(link, type, added);
    if (status != FARSIDE_OK)
        return status;
    link->origin.types_busy = true;
    status = send_definition(link, *added, await_room);
    link->origin.types_busy = false;
    if (status != FARSIDE_OK)
        fs_type_cache_forget(link);
    return status;
}

farside_status_t fs_type_cache_define(fs_link_t *link, const farside_type_t *type,
                                      fs_await_room_t *await_room, uint8_t *slot)
{
    entry_t *entry = find(link->origin.types, type);
    farside_status_t status = entry ? FARSIDE_OK : add_and_send(link, type, await_room, &entry);
    if (status != FARSIDE_OK)
        return status;
    entry->used_at = ++link->origin.types->clock;
    link->origin.types->latest = entry;
    *slot = slot_of(link->origin.types, entry);
    return FARSIDE_OK;
}

void fs_type_cache_trim(fs_link_t *link)
{
    if (link->origin.types && !link->origin.types_busy)
        make_room(link, 0);
}

/* The sizes stay, since the target may hold that much all the same. */
void fs_type_cache_forget(fs_link_t *link)
{
    for (int i = 0; link->origin.types && i < FS_TYPE_SLOTS; i++) {
        entry_t *entry = &link->origin.types->entries[i];
        if (entry->type)
            fs_type_release(entry->type);
        entry->type = NULL;
    }
}

static void drop_partial(store_t *store)
{
    free(store->partial);
    store->partial = NULL;
}

static farside_status_t install(fs_link_t *link, unsigned index, const char *encoding, size_t bytes)
{
    store_t *store = link->target.types;
    farside_status_t status = fs_type_decode(encoding, bytes, &store->types[index]);
    if (status == FARSIDE_OK) {
        store->type_bytes[index] = bytes;
        store->bytes += bytes;
        count_new_type(link, bytes);
    }
    return status;
}

static farside_status_t begin(fs_link_t *link, unsigned index, uint64_t bytes)
{
    store_t *store = link->target.types;
    link->win->context->cached_type_bytes -= store->type_bytes[index];
    drop_partial(store);
    (void)farside_type_free(store->types[index]);
    store->types[index] = NULL;
    store->bytes -= store->type_bytes[index];
    store->type_bytes[index] = 0;
    if (bytes > FS_LARGEST_TYPE ||
        (bytes > 0 && store->bytes > 0 && store->bytes + bytes > FS_CACHED_TYPE_BYTES))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "a type of %" PRIu64 " bytes overfills the cache",
                       bytes);
    store->partial_bytes = bytes;
    store->received = 0;
    return FARSIDE_OK;
}

/* The buffer grows with what has come, not with what is claimed. */
static farside_status_t extend(store_t *store, const char *piece, size_t bytes)
{
    char *grown = realloc(store->partial, store->received + bytes);
    if (!grown)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a type of %zu bytes",
                       store->partial_bytes);
    memcpy(grown + store->received, piece, bytes);
    store->partial = grown;
    store->received += bytes;
    return FARSIDE_OK;
}

farside_status_t fs_type_store_define(fs_link_t *link, const fs_record_t *record, const char *body)
{
    unsigned index = record->slot - 1U;
    if (index >= FS_TYPE_SLOTS)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "there is no type slot %u", record->slot);
    if (!link->target.types && !(link->target.types = calloc(1, sizeof(store_t))))
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for the types of rank %d", link->rank);
    store_t *store = link->target.types;
    bool continues = record->op;
    farside_status_t status = continues ? FARSIDE_OK : begin(link, index, record->value);
    if (status != FARSIDE_OK || (!continues && record->value == 0))
        return status;
    if ((continues && !store->partial) || store->types[index] || record->bytes == 0 ||
        record->bytes > store->partial_bytes - store->received)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "a piece of a type does not fit its definition");
    if (record->bytes == store->partial_bytes)
        return install(link, index, body, record->bytes);
    status = extend(store, body, record->bytes);
    if (status == FARSIDE_OK && store->received < store->partial_bytes)
        return FARSIDE_OK;
    if (status == FARSIDE_OK)
        status = install(link, index, store->partial, store->partial_bytes);
    drop_partial(store);
    return status;
}

const farside_type_t *fs_type_store_find(const fs_link_t *link, unsigned slot)
{
    const store_t *store = link->target.types;
    return store && slot - 1 < FS_TYPE_SLOTS ? store->types[slot - 1] : NULL;
}

void fs_type_cache_free(fs_link_t *link)
{
    store_t *store = link->target.types;
    link->win->context->cached_type_bytes -=
        (link->origin.types ? link->origin.types->bytes : 0) + (store ? store->bytes : 0);
    fs_list_remove(&link->typed_node);
    fs_type_cache_forget(link);
    free(link->origin.types);
    for (int i = 0; store && i < FS_TYPE_SLOTS; i++)
        (void)farside_type_free(store->types[i]);
    if (store)
        drop_partial(store);
    free(store);
}
