#include "window.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static void *allocate_heap(int64_t bytes)
{
    void *memory = malloc(bytes ? (size_t)bytes : 1);
    CHECK(memory != NULL);
    return memory;
}

static void *allocate_mapped(int64_t bytes)
{
    void *memory = NULL;
    OK(farside_alloc(world.context, bytes, 0, &memory));
    return memory;
}

static void release_mapped(void *memory)
{
    OK(farside_free(world.context, memory));
}

/* Behind its size, so that it starts no page. */
static void *allocate_for_fake(int64_t bytes)
{
    void *(*allocate)(size_t) = dlsym(RTLD_DEFAULT, "fake_xpmem_alloc");
    size_t *memory = allocate((size_t)bytes + 2 * sizeof *memory);
    CHECK(memory != MAP_FAILED);
    *memory = (size_t)bytes + 2 * sizeof *memory;
    return memory + 2;
}

static void release_for_fake(void *memory)
{
    size_t *start = (size_t *)memory - 2;
    CHECK_EQ(munmap(start, *start), 0);
}

static void copy(void *to, const void *from, int64_t bytes)
{
    memcpy(to, from, (size_t)bytes);
}

const memory_t heap_memory = {allocate_heap, free, copy, copy};
const memory_t mapped_memory = {allocate_mapped, release_mapped, copy, copy};

bool is_dynamic(void)
{
    return world.flavor == DYNAMIC_HEAP || world.flavor == DYNAMIC_MAPPED;
}

static bool is_on_heap(void)
{
    return world.flavor == CREATE_HEAP || world.flavor == DYNAMIC_HEAP;
}

static const memory_t *private_memory(void)
{
    static const memory_t for_fake = {allocate_for_fake, release_for_fake, copy, copy};
    return dlsym(RTLD_DEFAULT, "fake_xpmem_alloc") ? &for_fake : &heap_memory;
}

static void expose(window_t *w, window_spec_t spec, const farside_win_options_t *options)
{
    const memory_t *usual = is_on_heap() ? private_memory() : &mapped_memory;
    w->memory = spec.memory ? spec.memory : usual;
    w->base = w->memory->allocate(spec.bytes);
    if (is_dynamic()) {
        OK(farside_win_create_dynamic(world.context, &world.group, options, &w->win));
        OK(farside_win_attach(w->win, w->base, spec.bytes));
    } else {
        OK(farside_win_create(world.context, &world.group, w->base, spec.bytes, 1, options,
                              &w->win));
    }
}

static void zero(const window_t *w, int64_t bytes)
{
    static const uint8_t zeros[64 * KIB];
    const memory_t *memory = w->memory ? w->memory : &heap_memory;
    for (int64_t at = 0; at < bytes; at += 64 * KIB)
        memory->write((uint8_t *)w->base + at, zeros,
                      bytes - at < 64 * KIB ? bytes - at : 64 * KIB);
}

window_t open_as(window_spec_t spec)
{
    farside_win_options_t options = {.struct_size = sizeof options,
                                     .hints = spec.hints,
                                     .counters = spec.counters,
                                     .flags = spec.flags};
    window_t w = {0};
    if (world.flavor == ALLOCATE)
        OK(farside_win_allocate(world.context, &world.group, spec.bytes, 1, &options, &w.base,
                                &w.win));
    else if (world.flavor == SHARED)
        OK(farside_win_allocate_shared(world.context, &world.group, spec.bytes, 1, &options,
                                       &w.base, &w.win));
    else
        expose(&w, spec, &options);
    zero(&w, spec.bytes);
    OK(farside_win_sync(w.win));
    int64_t mine = is_dynamic() ? (int64_t)(intptr_t)w.base : 0, all[MAX_RANKS] = {0};
    allgather(&mine, all, sizeof mine);
    memcpy(w.at, all, sizeof all);
    return w;
}

window_t open_window(int64_t bytes)
{
    return open_as((window_spec_t){.bytes = bytes});
}

window_t open_locked(int64_t bytes)
{
    window_t w = open_window(bytes);
    OK(farside_win_lock_all(w.win, 0));
    return w;
}

void close_window(window_t *w)
{
    OK(farside_win_free(w->win));
    if (w->memory)
        w->memory->release(w->base);
}

void close_locked(window_t *w)
{
    OK(farside_win_unlock_all(w->win));
    close_window(w);
}

void meet(const window_t *w)
{
    OK(farside_win_sync(w->win));
    barrier();
    OK(farside_win_sync(w->win));
}

void settle(const window_t *w)
{
    OK(farside_win_flush_all(w->win));
    meet(w);
}

farside_route_t expected_route(int rank)
{
    bool neighbour = !with(WITH_TCP | WITH_VERBS) && host_of(rank) == host_of(world.rank);
    /* The memory of a shared window is never registered. */
    if (with(WITH_RDMA))
        return world.flavor == SHARED ? FARSIDE_ROUTE_FRAMES : FARSIDE_ROUTE_RDMA;
    if (with(WITH_FRAMES))
        return FARSIDE_ROUTE_FRAMES;
    if (rank == world.rank || world.flavor == SHARED ||
        (neighbour && (with(WITH_XPMEM) || !is_on_heap())))
        return FARSIDE_ROUTE_DIRECT;
    return with(WITH_VERBS) ? FARSIDE_ROUTE_RDMA : FARSIDE_ROUTE_FRAMES;
}

farside_stats_t stats_of(const window_t *w)
{
    farside_stats_t stats = {.struct_size = sizeof stats};
    OK(farside_win_stats(w->win, &stats));
    return stats;
}

farside_traffic_t traffic_of(const window_t *w, farside_route_t route)
{
    farside_stats_t stats = stats_of(w);
    if (route == FARSIDE_ROUTE_DIRECT)
        return stats.direct;
    return route == FARSIDE_ROUTE_RDMA ? stats.rdma : stats.frames;
}

void put_word(const window_t *w, const int64_t *value, int rank, int64_t word)
{
    OK(farside_put_bytes(w->win, value, 8, rank, w->at[rank] + 8 * word));
}

int64_t get_word(const window_t *w, int rank, int64_t word)
{
    int64_t value = -1;
    OK(farside_get_bytes(w->win, &value, 8, rank, w->at[rank] + 8 * word));
    OK(farside_win_flush(w->win, rank));
    return value;
}

int64_t fetch_word(const window_t *w, int64_t operand, int rank, int64_t word, farside_op_t op)
{
    int64_t old = -1;
    OK(farside_fetch_and_op(w->win, &operand, &old, FARSIDE_ELEMENT_INT64, rank,
                            w->at[rank] + 8 * word, op));
    OK(farside_win_flush(w->win, rank));
    return old;
}

void hold_lock(const window_t *w, farside_lock_kind_t kind, int rank)
{
    OK(farside_win_lock(w->win, kind, rank, 0));
    get_word(w, rank, 0);
}

int64_t *series(int64_t count, int64_t first, int64_t step)
{
    int64_t *words = allocate_heap(8 * count);
    for (int64_t i = 0; i < count; i++)
        words[i] = first + i * step;
    return words;
}

farside_type_t *strided(int64_t count, int64_t step, const farside_type_t *element)
{
    farside_type_info_t info = {.struct_size = sizeof info};
    farside_type_t *type = NULL;
    OK(farside_type_query(element, &info));
    OK(farside_type_vector(count, 1, step * info.extent, element, &type));
    return type;
}
