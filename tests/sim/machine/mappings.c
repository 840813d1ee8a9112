/* Shared memory and cross-memory attach. A file has one address, in all processes that map it. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "allocations.h"
#include "arena.h"
#include "check.h"
#include "fake_ucp.h"
#include "files.h"

typedef struct mapping {
    fs_list_t node;
    opening_t *opening;
    void *address;
    size_t bytes;
} mapping_t;

int sim_ftruncate(int fd, off_t bytes)
{
    CHECK(bytes <= HEAP_BYTES);
    opening_at(fd)->file->bytes = bytes;
    return 0;
}

/* No registration cache hears of this. */
int sim_fallocate(int fd, int mode, off_t offset, off_t bytes)
{
    CHECK(mode == (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE));
    char *start = opening_at(fd)->file->memory + offset;
    fake_pages_replace(start, (size_t)bytes);
    return madvise(start, (size_t)bytes, MADV_DONTNEED);
}

ssize_t sim_pread(int fd, void *to, size_t bytes, off_t offset)
{
    const file_t *file = opening_at(fd)->file;
    int64_t there = fs_max(0, fs_min((int64_t)bytes, file->bytes - offset));
    memcpy(to, file->memory + offset, (size_t)there);
    return there;
}

void *sim_mmap(void *wanted, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    CHECK(!wanted && flags == MAP_SHARED);
    opening_t *opening = opening_at(fd);
    CHECK(protection == PROT_NONE || offset + (int64_t)bytes <= opening->file->bytes);
    mapping_t *mapping = untracked_alloc(sizeof *mapping);
    void *address = protection == PROT_NONE ? (void *)mapping : opening->file->memory + offset;
    *mapping = (mapping_t){.opening = opening, .address = address, .bytes = bytes};
    opening->users++;
    fs_list_append(&this_thread->process->mappings, &mapping->node);
    return address;
}

void *__wrap_fs_map_for_large_pages(int fd, uint64_t file_offset, uint64_t bytes)
{
    return sim_mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)file_offset);
}

static void drop(mapping_t *mapping)
{
    fs_list_remove(&mapping->node);
    opening_release(mapping->opening);
    untracked_free(mapping);
}

int sim_munmap(void *address, size_t bytes)
{
    FS_LIST_EACH (node, &this_thread->process->mappings) {
        mapping_t *mapping = FS_CONTAINER_OF(node, mapping_t, node);
        if (mapping->address == address && mapping->bytes == bytes) {
            fake_pages_forget(address, bytes);
            drop(mapping);
            return 0;
        }
    }
    FAIL("%zu bytes at %p are not a mapping", bytes, address);
}

int mappings_drop_all(process_t *process)
{
    int count = 0;
    FS_LIST_EACH (node, &process->mappings) {
        drop(FS_CONTAINER_OF(node, mapping_t, node));
        count++;
    }
    return count;
}

/* A shared mapping keeps its contents, whatever the advice. */
int sim_madvise(void *address, size_t bytes, int advice)
{
    CHECK(advice != MADV_REMOVE);
    if (advice == MADV_DONTNEED)
        fake_pages_forget(address, bytes);
    return 0;
}

/* Any page may have been left untouched, or swapped out. */
int sim_mincore(void *address, size_t bytes, unsigned char *resident)
{
    (void)address;
    size_t pages = bytes / (size_t)getpagesize();
    size_t present = (size_t)random_below(&machine_random, 2 * (int64_t)pages);
    for (size_t i = 0; i < pages; i++)
        resident[i] = i < present;
    return 0;
}

static ssize_t copy_across(pid_t pid, const struct iovec *to, const struct iovec *from)
{
    int index = pid - FIRST_PID;
    CHECK(index >= 0 && index < machine.processes && to->iov_len == from->iov_len);
    CHECK(processes[index].host == this_thread->process->host);
    thread_sleep(FS_MICROSECOND);
    errno = processes[index].dead ? ESRCH : EPERM;
    if (processes[index].dead || machine.refuses_cma)
        return -1;
    memcpy(to->iov_base, from->iov_base, to->iov_len);
    return (ssize_t)to->iov_len;
}

ssize_t sim_process_vm_readv(pid_t pid, const struct iovec *local, unsigned long local_count,
                             const struct iovec *remote, unsigned long remote_count,
                             unsigned long flags)
{
    CHECK(local_count == 1 && remote_count == 1 && !flags);
    return copy_across(pid, local, remote);
}

ssize_t sim_process_vm_writev(pid_t pid, const struct iovec *local, unsigned long local_count,
                              const struct iovec *remote, unsigned long remote_count,
                              unsigned long flags)
{
    CHECK(local_count == 1 && remote_count == 1 && !flags);
    return copy_across(pid, remote, local);
}
