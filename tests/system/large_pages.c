/*
 * Linked around the system tests, this shows farside a kernel with pages of 64 KiB: mappings start
 * and end on those, and a call with an address or an offset that does not ends the test.
 */
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/check.h"

enum { PAGE = 64 << 10 };

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(sysconf) __real_sysconf, __wrap_sysconf;
__typeof__(getpagesize) __wrap_getpagesize;
__typeof__(mmap) __real_mmap, __wrap_mmap;
__typeof__(munmap) __real_munmap, __wrap_munmap;
__typeof__(madvise) __real_madvise, __wrap_madvise;
__typeof__(mincore) __real_mincore, __wrap_mincore;

static size_t whole_pages(size_t bytes)
{
    return (bytes + PAGE - 1) / PAGE * PAGE;
}

long __wrap_sysconf(int name)
{
    return name == _SC_PAGESIZE ? PAGE : __real_sysconf(name);
}

int __wrap_getpagesize(void)
{
    return PAGE;
}

void *__wrap_mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    CHECK_EQ(((uintptr_t)address | (uintptr_t)offset) % PAGE, 0);
    bytes = whole_pages(bytes);
    if (flags & (MAP_FIXED | MAP_FIXED_NOREPLACE))
        return __real_mmap(address, bytes, protection, flags, fd, offset);
    char *room = __real_mmap(NULL, bytes + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return room;
    size_t before = -(uintptr_t)room % PAGE;
    void *mapped = __real_mmap(room + before, bytes, protection, flags | MAP_FIXED, fd, offset);
    __real_munmap(room, mapped == MAP_FAILED ? before + bytes : before);
    __real_munmap(room + before + bytes, PAGE - before);
    return mapped;
}

int __wrap_munmap(void *address, size_t bytes)
{
    CHECK_EQ((uintptr_t)address % PAGE, 0);
    return __real_munmap(address, whole_pages(bytes));
}

int __wrap_madvise(void *address, size_t bytes, int advice)
{
    CHECK_EQ((uintptr_t)address % PAGE, 0);
    return __real_madvise(address, whole_pages(bytes), advice);
}

int __wrap_mincore(void *address, size_t bytes, unsigned char *resident)
{
    CHECK_EQ((uintptr_t)address % PAGE, 0);
    for (size_t at = 0; at < bytes; at += PAGE)
        if (__real_mincore((char *)address + at, 1, &resident[at / PAGE]) != 0)
            return -1;
    return 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
