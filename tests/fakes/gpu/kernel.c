/* The real kernel's source on the CPU, with each access checked as a GPU would check it. */
#include <string.h>

#include "model.h"

/* An allocation that this launch has been allowed into. */
typedef struct region {
    unsigned long base;
    size_t bytes;
    char *view;
} region_t;

enum { REGIONS = 4 };

static _Thread_local struct {
    const context_t *context;
    unsigned long thread;
    region_t regions[REGIONS];
    unsigned admitted;
} launch;

static void *admit(unsigned long address, size_t bytes)
{
    const block_t *block = memory_find((void *)address);
    char *view = block ? memory_view((void *)address, bytes) : NULL;
    if (!view)
        misuse("the kernel touches %#lx, which no allocation holds", address);
    if (block->context != launch.context && block->residence != MANAGED &&
        block->residence != PINNED)
        misuse("the kernel touches %#lx, which is another context's", address);
    launch.regions[launch.admitted++ % REGIONS] =
        (region_t){(uintptr_t)block->base, block->bytes, memory_view(block->base, block->bytes)};
    return view;
}

static inline void *reach(unsigned long address, size_t bytes, size_t alignment)
{
    if (address % alignment)
        misuse("the kernel touches %zu misaligned bytes at %#lx", bytes, address);
    for (const region_t *region = launch.regions; region < launch.regions + REGIONS; region++)
        if (address >= region->base && address + bytes <= region->base + region->bytes)
            return region->view + (address - region->base);
    return admit(address, bytes);
}

#define DEVICE static inline
#define KERNEL static
#define GLOBAL
#define THREAD (launch.thread)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the first is a type. */
#define AT(type, address) ((type *)reach(address, sizeof(type), _Alignof(type)))
#include "gpu/kernel/kernel.c" /* NOLINT(bugprone-suspicious-include) */

/* Backwards, so that nothing comes to rely on an order. */
void kernel_run(const context_t *context, const fs_job_t *job, size_t threads)
{
    memset(&launch, 0, sizeof launch);
    launch.context = context;
    for (launch.thread = threads; launch.thread-- > 0;)
        fs_kernel(*job);
}
