/* XPMEM. All processes have one address space, so memory is mapped where it lies. */
#include "base/guard.h"
#include "check.h"
#include "net/shm/xpmem_library.h"
#include "scheduler.h"

static int64_t make(void *start, size_t bytes, int permit_type, void *permit_value)
{
    CHECK(!start && bytes == SIZE_MAX && permit_type == FS_XPMEM_PERMIT_MODE && permit_value);
    return 1 + this_thread->process->index;
}

static int64_t get(int64_t segment, int flags, int permit_type, void *permit_value)
{
    CHECK(flags == FS_XPMEM_RDWR && permit_type == FS_XPMEM_PERMIT_MODE && !permit_value);
    CHECK(processes[segment - 1].host == this_thread->process->host);
    return processes[segment - 1].dead ? -1 : segment;
}

static void *attach(fs_xpmem_address_t address, size_t bytes, void *at)
{
    CHECK(!at && bytes > 0 && address.offset % 4096 == 0);
    if (processes[address.permit - 1].dead || one_in(&machine_random, 8))
        return (void *)-1;
    return (void *)address.offset;
}

static int end(int64_t handle)
{
    CHECK(handle > 0);
    return 0;
}

static int detach(void *memory)
{
    return end((intptr_t)memory);
}

/* Where only some processes have it, the others must get by in frames. */
const fs_xpmem_library_t *__wrap_fs_xpmem_library(void)
{
    static const fs_xpmem_library_t library = {make, end, get, end, attach, detach};
    return machine.has_xpmem && !one_in(&machine_random, 8) ? &library : NULL;
}

/* A dead process's memory stays. */
void __wrap_fs_guard_add(fs_guard_t *guard)
{
    (void)guard;
}

void __wrap_fs_guard_remove(fs_guard_t *guard)
{
    (void)guard;
}
