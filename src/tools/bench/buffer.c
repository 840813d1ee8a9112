#include "buffer.h"

#include <stdlib.h>
#include <string.h>

#include "device.h"

enum { PAGE = 4096 };

buffer_t buffer_create(const bench_t *bench, memory_kind_t kind, int64_t bytes)
{
    if (bytes == 0)
        return (buffer_t){0};
    void *data = NULL;
    if (kind == MEMORY_ALLOC)
        must(farside_alloc(bench->context, bytes, PAGE, &data));
    else if (kind != MEMORY_HOST)
        data = device_allocate(bench->device, kind, bytes);
    else if (posix_memalign(&data, PAGE, (size_t)bytes) != 0)
        die(EXIT_FAILURE, "no memory for a buffer of %lld bytes", (long long)bytes);
    return (buffer_t){data, bytes, kind};
}

void buffer_destroy(const bench_t *bench, buffer_t *buffer)
{
    if (buffer->kind == MEMORY_ALLOC)
        must(farside_free(bench->context, buffer->data));
    else if (buffer->kind != MEMORY_HOST)
        device_free(bench->device, buffer->kind, buffer->data);
    else
        free(buffer->data);
    *buffer = (buffer_t){0};
}

char *buffer_map(const bench_t *bench, const buffer_t *buffer)
{
    if (!is_device(buffer->kind))
        return buffer->data;
    char *copy = allocate((size_t)buffer->bytes, 1);
    device_copy(bench->device, copy, MEMORY_HOST, buffer->data, buffer->kind, buffer->bytes);
    return copy;
}

void buffer_unmap(const bench_t *bench, const buffer_t *buffer, char *contents, bool changed)
{
    if (!is_device(buffer->kind))
        return;
    if (changed)
        device_copy(bench->device, buffer->data, buffer->kind, contents, MEMORY_HOST,
                    buffer->bytes);
    free(contents);
}

void buffer_clear(const bench_t *bench, const buffer_t *buffer)
{
    char *contents = buffer_map(bench, buffer);
    if (buffer->bytes)
        memset(contents, 0, (size_t)buffer->bytes);
    buffer_unmap(bench, buffer, contents, true);
}

static void make_window(const bench_t *bench, window_t *window, int64_t bytes, uint64_t hints)
{
    farside_win_options_t options = {.struct_size = sizeof options, .hints = hints};
    if (window->flavor == FARSIDE_FLAVOR_ALLOCATE || window->flavor == FARSIDE_FLAVOR_SHARED) {
        void *base;
        options.alignment = PAGE;
        must((window->flavor == FARSIDE_FLAVOR_SHARED ? farside_win_allocate_shared
                                                      : farside_win_allocate)(
            bench->context, bench->group, bytes, 1, &options, &base, &window->win));
        window->memory = (buffer_t){base, bytes, MEMORY_HOST};
        return;
    }
    window->memory = buffer_create(bench, bench->options.memory[TARGET], bytes);
    if (window->flavor == FARSIDE_FLAVOR_CREATE) {
        must(farside_win_create(bench->context, bench->group, window->memory.data, bytes, 1,
                                &options, &window->win));
        return;
    }
    must(farside_win_create_dynamic(bench->context, bench->group, &options, &window->win));
    if (bytes)
        must(farside_win_attach(window->win, window->memory.data, bytes));
    int64_t address = (int64_t)(intptr_t)window->memory.data;
    allgather(bench, &address, window->starts, sizeof address);
}

window_t window_create(const bench_t *bench, int64_t bytes, uint64_t hints)
{
    window_t window = {.flavor = bench->options.flavor,
                       .starts = allocate((size_t)bench->ranks, sizeof(int64_t))};
    make_window(bench, &window, bytes, hints);
    window.at_partner = window.starts[bench->partner];
    buffer_clear(bench, &window.memory);
    window_settle(bench, &window);
    return window;
}

void window_destroy(const bench_t *bench, window_t *window)
{
    must(farside_win_free(window->win));
    if (window->flavor == FARSIDE_FLAVOR_CREATE || window->flavor == FARSIDE_FLAVOR_DYNAMIC)
        buffer_destroy(bench, &window->memory);
    free(window->starts);
}

void window_settle(const bench_t *bench, const window_t *window)
{
    must(farside_win_sync(window->win));
    barrier(bench);
    must(farside_win_sync(window->win));
}

uint64_t window_word(const bench_t *bench, const window_t *window, int64_t index)
{
    uint64_t word;
    const char *address = window->memory.data + index * (int64_t)sizeof word;
    if (is_device(window->memory.kind))
        device_copy(bench->device, &word, MEMORY_HOST, address, window->memory.kind, sizeof word);
    else
        memcpy(&word, address, sizeof word);
    return word;
}

const char *window_route(const window_t *window)
{
    farside_stats_t stats = {.struct_size = sizeof stats};
    must(farside_win_stats(window->win, &stats));
    if (stats.frames.operations > stats.direct.operations &&
        stats.frames.operations > stats.rdma.operations)
        return farside_route_name(FARSIDE_ROUTE_FRAMES);
    return farside_route_name(stats.rdma.operations > stats.direct.operations
                                  ? FARSIDE_ROUTE_RDMA
                                  : FARSIDE_ROUTE_DIRECT);
}
