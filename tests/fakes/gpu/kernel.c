/* The real kernel's source on the CPU, with each access checked as a GPU would check it. */
#include "model.h"

static _Thread_local const context_t *running_in;
static _Thread_local unsigned long thread;

static void *reach(unsigned long address, size_t bytes, size_t alignment)
{
    const block_t *block = memory_find((void *)address);
    char *view = block ? memory_view((void *)address, bytes) : NULL;
    if (!view)
        misuse("the kernel touches %#lx, which no allocation holds", address);
    if (block->context != running_in && block->residence != MANAGED && block->residence != PINNED)
        misuse("the kernel touches %#lx, which is another context's", address);
    if (address % alignment)
        misuse("the kernel touches %zu misaligned bytes at %#lx", bytes, address);
    return view;
}

#define DEVICE static inline
#define KERNEL static
#define GLOBAL
#define THREAD thread
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the first is a type. */
#define AT(type, address) ((type *)reach(address, sizeof(type), _Alignof(type)))
#include "gpu/kernel/kernel.c" /* NOLINT(bugprone-suspicious-include) */

/* Backwards, so that nothing comes to rely on an order. */
void kernel_run(const context_t *context, const fs_job_t *job, size_t threads)
{
    running_in = context;
    for (thread = threads; thread-- > 0;)
        fs_kernel(*job);
}
