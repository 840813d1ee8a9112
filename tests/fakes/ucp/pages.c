/*
 * Pinned pages, and each process's registration cache. A card keeps to the pages that were there
 * when they were pinned, and a cache hears only of munmap and madvise in its own process.
 */
#include <string.h>
#include <unistd.h>

#include "allocations.h"
#include "internal.h"

struct fake_pin {
    fs_list_t node;
    fs_list_t cache_node;
    uintptr_t start;
    uintptr_t end;
    int users;
    char **old_pages; /* null, or for each page what the card has instead */
};

static fs_list_t *pins, *caches; /* by host, and by process */
static uintptr_t page_bytes;

void fake_pages_start(int processes)
{
    page_bytes = (uintptr_t)getpagesize();
    pins = untracked_alloc(processes * sizeof *pins);
    caches = untracked_alloc(processes * sizeof *caches);
    for (int i = 0; i < processes; i++) {
        fs_list_init(&pins[i]);
        fs_list_init(&caches[i]);
    }
}

static fs_list_t *pins_of_host(void)
{
    return &pins[fake_ucp.network->this_process() / fake_ucp.network->per_host];
}

static fs_list_t *own_cache(void)
{
    return &caches[fake_ucp.network->this_process()];
}

fake_pin_t *fake_pin(const void *address, size_t bytes)
{
    uintptr_t start = (uintptr_t)address, end = fs_align_up(start + bytes, page_bytes);
    fs_list_t *cache = own_cache();
    FS_LIST_EACH (node, cache) {
        fake_pin_t *pin = FS_CONTAINER_OF(node, fake_pin_t, cache_node);
        if (pin->start <= start && end <= pin->end) {
            pin->users++;
            return pin;
        }
    }
    fake_pin_t *pin = untracked_alloc(sizeof *pin);
    *pin = (fake_pin_t){.start = start - start % page_bytes, .end = end, .users = 1};
    fs_list_append(pins_of_host(), &pin->node);
    fs_list_append(cache, &pin->cache_node);
    return pin;
}

static void free_if_unused(fake_pin_t *pin)
{
    if (pin->users > 0 || fs_list_linked(&pin->cache_node))
        return;
    for (uintptr_t i = 0; pin->old_pages && i < (pin->end - pin->start) / page_bytes; i++)
        untracked_free(pin->old_pages[i]);
    untracked_free(pin->old_pages);
    fs_list_remove(&pin->node);
    untracked_free(pin);
}

void fake_unpin(fake_pin_t *pin)
{
    if (!pin)
        return;
    pin->users--;
    free_if_unused(pin);
}

void fake_pages_forget(const void *address, size_t bytes)
{
    fs_list_t *cache = own_cache();
    FS_LIST_EACH (node, cache) {
        fake_pin_t *pin = FS_CONTAINER_OF(node, fake_pin_t, cache_node);
        if (pin->start < (uintptr_t)address + bytes && (uintptr_t)address < pin->end) {
            fs_list_remove(node);
            free_if_unused(pin);
        }
    }
}

static void keep_old_page(fake_pin_t *pin, uintptr_t page)
{
    if (!pin->old_pages)
        pin->old_pages = untracked_alloc((pin->end - pin->start) / page_bytes * sizeof(char *));
    char **old = &pin->old_pages[(page - pin->start) / page_bytes];
    if (!*old)
        *old = memcpy(untracked_alloc(page_bytes), (void *)page, page_bytes);
}

void fake_pages_replace(const void *address, size_t bytes)
{
    uintptr_t start = (uintptr_t)address, end = start + bytes;
    fs_list_t *all = pins_of_host();
    FS_LIST_EACH (node, all) {
        fake_pin_t *pin = FS_CONTAINER_OF(node, fake_pin_t, node);
        for (uintptr_t page = pin->start > start ? pin->start : start;
             page < end && page < pin->end; page += page_bytes)
            keep_old_page(pin, page);
    }
}

char *fake_pinned_at(const fake_pin_t *pin, uintptr_t address, size_t *bytes)
{
    if (!pin || !pin->old_pages)
        return (char *)address;
    *bytes = (size_t)fs_min((int64_t)*bytes, (int64_t)(page_bytes - address % page_bytes));
    char *old = pin->old_pages[(address - pin->start) / page_bytes];
    return old ? old + address % page_bytes : (char *)address;
}

void fake_pinned_read(const fake_pin_t *pin, void *to, uintptr_t from, size_t bytes)
{
    for (size_t at = 0, part; at < bytes; at += part) {
        part = bytes - at;
        const char *source = fake_pinned_at(pin, from + at, &part);
        memcpy((char *)to + at, source, part);
    }
}

void fake_pinned_write(const fake_pin_t *pin, uintptr_t to, const void *from, size_t bytes)
{
    for (size_t at = 0, part; at < bytes; at += part) {
        part = bytes - at;
        char *target = fake_pinned_at(pin, to + at, &part);
        memcpy(target, (const char *)from + at, part);
    }
}

void fake_host_sends(void *to, const void *from, size_t bytes)
{
    fake_pin_t *pin = fake_pin(from, bytes);
    fake_pinned_read(pin, to, (uintptr_t)from, bytes);
    fake_unpin(pin);
}
