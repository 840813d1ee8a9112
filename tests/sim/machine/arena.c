#include "arena.h"

#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "allocations.h"
#include "check.h"
#include "scheduler.h"

#define WANTED_ADDRESS ((void *)0x200000000000)
#define HEAPS_BYTES ((size_t)MOST_PROCESSES * HEAP_BYTES)
#define STACKS_BYTES ((size_t)8 * MOST_PROCESSES * FIBER_STACK_BYTES)
#define BLOCKS_BYTES ((size_t)16 << 30)

enum {
    KEPT_BYTES = 128 << 20, /* of blocks, resident from one run to the next */
    CLASSES = 128,
    FILLED_BYTES = 512, /* of a new block and of a freed one */
    NEW_BYTE = 0xa5,
    FREED_BYTE = 0xdd,
    IN_USE = 0x5a,
    NOBODY = -1
};

/* It lies just before the caller's memory. */
typedef struct header {
    struct header *next_free;
    uint32_t bytes;
    int16_t owner;
    uint8_t size_class;
    uint8_t state;
} header_t;

static char *heaps, *stacks, *blocks;
static size_t stacks_used, blocks_used;
static header_t *free_blocks[CLASSES];
static void *free_stacks;

static void reserve(void)
{
    size_t bytes = HEAPS_BYTES + STACKS_BYTES + BLOCKS_BYTES;
    heaps = mmap(WANTED_ADDRESS, bytes, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (heaps == MAP_FAILED)
        FAIL("cannot reserve %zu GiB of addresses", bytes >> 30);
    madvise(heaps, HEAPS_BYTES + STACKS_BYTES, MADV_NOHUGEPAGE);
    madvise(heaps, bytes, MADV_DONTDUMP);
    stacks = heaps + HEAPS_BYTES;
    blocks = stacks + STACKS_BYTES;
}

void memory_reset(void)
{
    if (!heaps)
        reserve();
    if (blocks_used > KEPT_BYTES)
        madvise(blocks + KEPT_BYTES, blocks_used - KEPT_BYTES, MADV_DONTNEED);
    ASAN_UNPOISON_MEMORY_REGION(blocks, blocks_used);
    stacks_used = blocks_used = 0;
    free_stacks = NULL;
    memset(free_blocks, 0, sizeof free_blocks);
}

char *heap_of(int process)
{
    return heaps + (size_t)process * HEAP_BYTES;
}

int heap_owner(uintptr_t address)
{
    uintptr_t offset = address - (uintptr_t)heaps;
    return offset < HEAPS_BYTES ? (int)(offset / HEAP_BYTES) : NOBODY;
}

void *stack_alloc(void)
{
    void *stack = free_stacks;
    if (stack) {
        free_stacks = *(void **)stack;
        return stack;
    }
    stacks_used += FIBER_STACK_BYTES;
    CHECK(stacks_used <= STACKS_BYTES);
    return stacks + stacks_used - FIBER_STACK_BYTES;
}

void stack_free(void *stack)
{
    *(void **)stack = free_stacks;
    free_stacks = stack;
}

/* Four classes to each doubling. It rounds `*room` up. */
static int class_of(size_t *room)
{
    int shift = 61 - __builtin_clzll((*room - 1) | 64);
    size_t quarters = (((*room - 1) | (*room <= 64 ? 64 : 0)) >> shift) + 1;
    *room = quarters << shift;
    return 4 * (shift - 4) + (int)quarters - 5;
}

static size_t filled_bytes(const header_t *header)
{
    return header->bytes < FILLED_BYTES ? header->bytes : FILLED_BYTES;
}

static header_t *take_freed(int size_class, size_t alignment)
{
    header_t *header = free_blocks[size_class];
    if (!header || (uintptr_t)(header + 1) % alignment)
        return NULL;
    free_blocks[size_class] = header->next_free;
    const void *freed_block = header + 1;
    ASAN_UNPOISON_MEMORY_REGION(freed_block, filled_bytes(header));
    CHECK_FILLED(freed_block, FREED_BYTE, (int64_t)filled_bytes(header));
    return header;
}

static void *allocate(size_t bytes, size_t alignment, int owner)
{
    CHECK(bytes < UINT32_MAX);
    size_t room = bytes + 1;
    int size_class = class_of(&room);
    header_t *header = take_freed(size_class, alignment);
    if (!header) {
        size_t start = fs_align_up(blocks_used + sizeof *header, alignment);
        blocks_used = start + room;
        CHECK(blocks_used <= BLOCKS_BYTES);
        header = (header_t *)(void *)(blocks + start) - 1;
    }
    *header = (header_t){NULL, (uint32_t)bytes, (int16_t)owner, (uint8_t)size_class, IN_USE};
    if (owner != NOBODY) {
        processes[owner].blocks++;
        processes[owner].bytes += (int64_t)bytes;
    }
    ASAN_POISON_MEMORY_REGION(header + 1, room);
    ASAN_UNPOISON_MEMORY_REGION(header + 1, bytes);
    return header + 1;
}

void *sim_aligned_alloc(size_t alignment, size_t bytes)
{
    header_t *memory = allocate(bytes, (size_t)fs_max((int64_t)alignment, sizeof(header_t)),
                                this_thread ? this_thread->process->index : NOBODY);
    return memset(memory, NEW_BYTE, filled_bytes(memory - 1));
}

void *sim_malloc(size_t bytes)
{
    return sim_aligned_alloc(1, bytes);
}

void *sim_calloc(size_t count, size_t bytes)
{
    return memset(sim_malloc(count * bytes), 0, count * bytes);
}

char *sim_strdup(const char *text)
{
    return memcpy(sim_malloc(strlen(text) + 1), text, strlen(text) + 1);
}

void *sim_realloc(void *memory, size_t bytes)
{
    void *moved = sim_malloc(bytes);
    if (memory)
        memcpy(moved, memory, (size_t)fs_min(((header_t *)memory - 1)->bytes, (int64_t)bytes));
    sim_free(memory);
    return moved;
}

void sim_free(void *memory)
{
    /* The C library allocates some text by itself. */
    if (!memory || (uintptr_t)memory - (uintptr_t)blocks >= BLOCKS_BYTES) {
        free(memory);
        return;
    }
    header_t *header = (header_t *)memory - 1;
    if (header->state != IN_USE)
        FAIL("a block is freed twice, or the one before it has overflowed");
    header->state = 0;
    if (header->owner != NOBODY) {
        processes[header->owner].blocks--;
        processes[header->owner].bytes -= header->bytes;
    }
    memset(memory, FREED_BYTE, filled_bytes(header));
    ASAN_POISON_MEMORY_REGION(memory, header->bytes);
    header->next_free = free_blocks[header->size_class];
    free_blocks[header->size_class] = header;
}

void *untracked_alloc(uint64_t bytes)
{
    return memset(allocate(bytes, sizeof(header_t), NOBODY), 0, bytes);
}

void untracked_free(void *memory)
{
    sim_free(memory);
}
