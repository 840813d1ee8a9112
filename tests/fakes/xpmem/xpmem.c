/*
 * libxpmem without its module. It reaches only the memory of fake_xpmem_alloc, which lies in a file
 * at the offset that equals its address. A segment is named by its process and that file.
 *
 * As with the module, a mapping's pages vanish with their owner, and a child inherits none.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ADDRESS_LIMIT (INT64_C(1) << 48)

enum { MOST_MAPPINGS = 1024 };

struct xpmem_addr {
    int64_t apid;
    off_t offset;
};

typedef struct watch {
    int process;
    int file;
} watch_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    void *memory;
    size_t bytes;
} mappings[MOST_MAPPINGS];

static int own_file(void)
{
    static int file, owner;
    pthread_mutex_lock(&lock);
    if (owner != getpid()) {
        owner = getpid();
        file = memfd_create("xpmem", MFD_CLOEXEC);
        if (ftruncate(file, ADDRESS_LIMIT) != 0)
            abort();
    }
    pthread_mutex_unlock(&lock);
    return file;
}

/* For munmap to free. */
void *fake_xpmem_alloc(size_t bytes)
{
    void *at = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mmap(at, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, own_file(), (off_t)at);
}

int64_t xpmem_make(void *start, size_t bytes, int permit_type, void *permit_value)
{
    if (start || bytes != SIZE_MAX || permit_type != 1 || (uintptr_t)permit_value & ~0777U)
        return -1;
    return (int64_t)own_file() << 32 | getpid();
}

int xpmem_remove(int64_t segment)
{
    return (int32_t)segment == getpid() ? 0 : -1;
}

static void *empty_after_death(void *arg)
{
    watch_t *watch = arg;
    while (poll(&(struct pollfd){.fd = watch->process, .events = POLLIN}, 1, -1) != 1)
        continue;
    if (ftruncate(watch->file, 0) != 0)
        abort();
    close(watch->process);
    close(watch->file);
    free(watch);
    return NULL;
}

int64_t xpmem_get(int64_t segment, int flags, int permit_type, void *permit_value)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int32_t)segment, (int)(segment >> 32));
    int file =
        flags == 2 && permit_type == 1 && !permit_value ? open(path, O_RDWR | O_CLOEXEC) : -1;
    watch_t *watch = file < 0 ? NULL : malloc(sizeof *watch);
    if (!watch)
        return -1;
    *watch = (watch_t){(int)syscall(SYS_pidfd_open, (int32_t)segment, 0), dup(file)};
    pthread_t thread;
    if (watch->process < 0 || pthread_create(&thread, NULL, empty_after_death, watch) != 0)
        abort();
    pthread_detach(thread);
    return file;
}

int xpmem_release(int64_t permit)
{
    return close((int)permit);
}

/* Returns the size that `old` had. */
static size_t replace_entry(const void *old, void *memory, size_t bytes)
{
    int i = 0;
    pthread_mutex_lock(&lock);
    while (mappings[i].memory != old)
        if (++i == MOST_MAPPINGS)
            abort();
    size_t before = mappings[i].bytes;
    mappings[i].memory = memory;
    mappings[i].bytes = bytes;
    pthread_mutex_unlock(&lock);
    return before;
}

void *xpmem_attach(struct xpmem_addr address, size_t bytes, void *at)
{
    void *memory =
        mmap(at, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, (int)address.apid, address.offset);
    if (memory != MAP_FAILED) {
        madvise(memory, bytes, MADV_DONTFORK);
        replace_entry(NULL, memory, bytes);
    }
    return memory;
}

int xpmem_detach(void *memory)
{
    return munmap(memory, replace_entry(memory, NULL, 0));
}
