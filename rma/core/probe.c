/*
 * Futex calls do it on every kernel and under every container's filter, unlike
 * MADV_POPULATE_WRITE and process_vm_readv. They give EFAULT where an access would give a signal.
 */
#include "rma/core/probe.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

/* It compares the word, and then wakes and moves nobody. */
static bool can_read(uint64_t word)
{
    uint32_t unused = 0;
    return syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &unused, 0) >= 0 ||
           errno == EAGAIN;
}

/* It adds zero atomically. A waiter on the word is woken only if the word has an unlikely value. */
static bool can_write(uint64_t word)
{
    enum { UNLIKELY_VALUE = 0x7a5 };
    uint32_t unused = 0;
    return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0L, word,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, UNLIKELY_VALUE)) >= 0;
}

bool fs_probe_page(uint64_t address, bool writes, fs_range_t *page)
{
    uint64_t bytes = (uint64_t)getpagesize(), word = address - address % sizeof(uint32_t);
    *page = (fs_range_t){address - address % bytes, bytes};
    return writes ? can_write(word) : can_read(word);
}
