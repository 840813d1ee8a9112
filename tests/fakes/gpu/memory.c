/*
 * All memory is one file, mapped twice. Programs get addresses in the front mapping, which faults
 * unless the memory is pinned or managed; the fake works through the back one. The page before
 * each block guards it, and holds what other processes need to know of it.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model.h"

#define ARENA_BYTES ((size_t)4 << 30)

enum { POISON = 0xdd, POISONED_BYTES = 64 << 10 };

typedef struct header {
    _Atomic uint64_t id;
    atomic_int importers;
} header_t;

typedef struct handle {
    pid_t pid;
    int file;
    int ordinal;
    size_t offset;
    size_t bytes;
    uint64_t id;
} handle_t;

_Static_assert(sizeof(handle_t) <= HANDLE_BYTES, "a handle fits the vendors' own");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(char *) front;
static char *back;
static int file;
static pid_t creator;
static size_t page;
static _Atomic(block_t *) *block_of_page;
static block_t *blocks; /* by address */
static uint64_t last_id;

static void make_arena(void)
{
    creator = getpid();
    page = (size_t)sysconf(_SC_PAGESIZE);
    file = memfd_create("fake-gpu", MFD_CLOEXEC);
    block_of_page = calloc(ARENA_BYTES / page, sizeof *block_of_page);
    if (file < 0 || ftruncate(file, (off_t)ARENA_BYTES) != 0 || !block_of_page)
        misuse("cannot make the arena: %m");
    back = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    front = mmap(NULL, ARENA_BYTES, PROT_NONE, MAP_SHARED, file, 0);
    if (back == MAP_FAILED || front == MAP_FAILED)
        misuse("cannot map the arena: %m");
    madvise(back, ARENA_BYTES, MADV_DONTDUMP);
    madvise(front, ARENA_BYTES, MADV_DONTDUMP);
}

static size_t whole_pages(size_t bytes)
{
    return (bytes + page - 1) / page * page;
}

static size_t offset_of(const void *address)
{
    return (uintptr_t)address - (uintptr_t)front;
}

static header_t *header_of(const block_t *block)
{
    return (header_t *)(void *)(back + offset_of(block->base) - page);
}

static void mark_pages(const block_t *block, block_t *owner)
{
    for (size_t at = 0; at < block->bytes; at += page)
        block_of_page[(offset_of(block->base) + at) / page] = owner;
}

/* Puts a block in the lowest gap that fits. */
static block_t *place(context_t *context, residence_t residence, size_t bytes)
{
    if (!front)
        make_arena();
    if (creator != getpid())
        misuse("the driver was in use before fork()");
    size_t offset = page;
    block_t **link = &blocks;
    for (; *link && offset_of((*link)->base) < offset + bytes + page; link = &(*link)->next)
        offset = offset_of((*link)->base) + whole_pages((*link)->bytes) + page;
    block_t *block = bytes <= ARENA_BYTES - offset ? malloc(sizeof *block) : NULL;
    if (!block)
        return NULL;
    *block = (block_t){*link, front + offset, bytes, ++last_id, residence, context};
    *link = block;
    mark_pages(block, block);
    activate(context);
    fake_gpu.live_objects++;
    return block;
}

static bool is_touchable(const block_t *block)
{
    return block->residence == PINNED || block->residence == MANAGED;
}

static void map_back(const block_t *block, int from_file, size_t offset)
{
    if (mmap(header_of(block), page + block->bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
             from_file, (off_t)(offset - page)) == MAP_FAILED)
        misuse("cannot map %zu bytes: %m", block->bytes);
}

static void discard(block_t *block)
{
    if (block->residence == IMPORTED) {
        header_of(block)->importers--;
        map_back(block, file, offset_of(block->base));
    } else if (header_of(block)->importers) {
        misuse("%p is freed while another process has it open", (void *)block->base);
    } else {
        header_of(block)->id = 0;
    }
    if (is_touchable(block))
        mprotect(block->base, block->bytes, PROT_NONE);
    mark_pages(block, NULL);
    block_t **link = &blocks;
    while (*link != block)
        link = &(*link)->next;
    *link = block->next;
    free(block);
    fake_gpu.live_objects--;
}

static bool is_in_arena(const void *address)
{
    return front && offset_of(address) < ARENA_BYTES;
}

static block_t *find(const void *address)
{
    block_t *block = is_in_arena(address) ? block_of_page[offset_of(address) / page] : NULL;
    return block && (size_t)((const char *)address - block->base) < block->bytes ? block : NULL;
}

const block_t *memory_find(const void *address)
{
    return find(address);
}

char *memory_view(const void *address, size_t bytes)
{
    if (!is_in_arena(address))
        return (char *)address;
    const block_t *block = find(address);
    if (!block || bytes > block->bytes - (size_t)((const char *)address - block->base))
        return NULL;
    return is_touchable(block) ? (char *)address : back + offset_of(address);
}

bool memory_range(const void *address, char **base, size_t *bytes)
{
    const block_t *block = find(address);
    if (!block)
        return false;
    char *end = block->base + block->bytes;
    *base = block->base;
    if (find(fake_gpu.seam) == block)
        *((const char *)address < fake_gpu.seam ? &end : base) = (char *)fake_gpu.seam;
    *bytes = (size_t)(end - *base);
    return true;
}

void *fake_gpu_host_view(const void *device_address, size_t bytes)
{
    return is_in_arena(device_address) ? memory_view(device_address, bytes) : NULL;
}

outcome_t memory_alloc(context_t *context, residence_t residence, size_t bytes, void **memory)
{
    check_not_capturing("an allocation");
    if (bytes == 0)
        return BAD_VALUE;
    pthread_mutex_lock(&lock);
    block_t *block = bytes < ARENA_BYTES ? place(context, residence, bytes) : NULL;
    if (block) {
        header_of(block)->id = block->id;
        header_of(block)->importers = 0;
        memset(back + offset_of(block->base), POISON,
               bytes < POISONED_BYTES ? bytes : POISONED_BYTES);
        if (is_touchable(block))
            mprotect(block->base, bytes, PROT_READ | PROT_WRITE);
        *memory = block->base;
    }
    pthread_mutex_unlock(&lock);
    return block ? DONE : NO_MEMORY;
}

outcome_t memory_free(void *memory, bool pinned)
{
    check_not_capturing("a free");
    if (!memory)
        return DONE;
    pthread_mutex_lock(&lock);
    block_t *block = find(memory);
    if (!block || block->base != memory || block->residence == IMPORTED ||
        (block->residence == PINNED) != pinned)
        misuse("%p is freed, but is no such allocation", memory);
    discard(block);
    pthread_mutex_unlock(&lock);
    return DONE;
}

void memory_reset(const context_t *context)
{
    pthread_mutex_lock(&lock);
    for (block_t *block = blocks, *next; block; block = next) {
        next = block->next;
        if (block->context == context)
            discard(block);
    }
    pthread_mutex_unlock(&lock);
}

outcome_t memory_export(const void *base, char *handle)
{
    const block_t *block = find(base);
    if (!block || block->residence != ON_DEVICE)
        return BAD_VALUE;
    if (block->base != base)
        misuse("%p is exported, but is not the base of its allocation", base);
    handle_t made = {getpid(),        file,         block->context->ordinal,
                     offset_of(base), block->bytes, block->id};
    memset(handle, 0, HANDLE_BYTES);
    memcpy(handle, &made, sizeof made);
    return DONE;
}

static outcome_t map_peer(context_t *context, const handle_t *handle, int peer_file, void **memory)
{
    block_t *block = place(context, IMPORTED, handle->bytes);
    if (!block)
        return NO_MEMORY;
    map_back(block, peer_file, handle->offset);
    if (header_of(block)->id != handle->id)
        misuse("a handle is opened after its memory was freed");
    header_of(block)->importers++;
    fake_gpu.counts.opens++;
    *memory = block->base;
    return DONE;
}

/* As in HIP, each open gives another address. */
outcome_t memory_open(context_t *context, const char *handle, void **memory)
{
    handle_t given;
    char path[64];
    memcpy(&given, handle, sizeof given);
    if (given.pid == getpid())
        return BAD_CONTEXT;
    if (fake_gpu.lacks_peer_access && given.ordinal != context->ordinal)
        return NO_PEER_ACCESS;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)given.pid, given.file);
    int peer_file = open(path, O_RDWR | O_CLOEXEC);
    if (peer_file < 0)
        return BAD_HANDLE;
    pthread_mutex_lock(&lock);
    outcome_t outcome = map_peer(context, &given, peer_file, memory);
    pthread_mutex_unlock(&lock);
    close(peer_file);
    return outcome;
}

outcome_t memory_close(const context_t *context, void *memory)
{
    pthread_mutex_lock(&lock);
    block_t *block = find(memory);
    if (!block || block->base != memory || block->residence != IMPORTED ||
        block->context != context)
        misuse("%p is closed, but this context did not open it", memory);
    discard(block);
    pthread_mutex_unlock(&lock);
    return DONE;
}
