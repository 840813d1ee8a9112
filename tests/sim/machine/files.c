/* Descriptors, /proc, file locks and pipes. */
#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "allocations.h"
#include "arena.h"
#include "check.h"

enum { FIRST_DESCRIPTOR = 3, PIPE_BYTES = 64 << 10 };

static uint64_t last_inode;
static int heaps_used;

void files_reset(void)
{
    if (heaps_used)
        madvise(heap_of(0), (size_t)heaps_used * HEAP_BYTES, MADV_DONTNEED);
    heaps_used = 0;
    last_inode = 0;
}

static int fail_with(int error)
{
    errno = error;
    return -1;
}

static file_t *new_file(void)
{
    file_t *file = untracked_alloc(sizeof *file);
    *file = (file_t){.inode = ++last_inode, .maker = this_thread->process};
    fs_list_init(&file->openings);
    return file;
}

static int add_descriptor(opening_t *opening)
{
    opening_t **descriptors = this_thread->process->descriptors;
    int fd = FIRST_DESCRIPTOR;
    while (fd < MOST_DESCRIPTORS && descriptors[fd])
        fd++;
    CHECK(fd < MOST_DESCRIPTORS);
    descriptors[fd] = opening;
    opening->users++;
    return fd;
}

static int open_file(file_t *file)
{
    opening_t *opening = untracked_alloc(sizeof *opening);
    *opening = (opening_t){.file = file, .locked = -1};
    fs_list_append(&file->openings, &opening->node);
    return add_descriptor(opening);
}

static opening_t *find_opening(const process_t *process, long fd)
{
    return fd >= 0 && fd < MOST_DESCRIPTORS ? process->descriptors[fd] : NULL;
}

opening_t *opening_at(int fd)
{
    opening_t *opening = find_opening(this_thread->process, fd);
    if (!opening)
        FAIL("descriptor %d is not open", fd);
    return opening;
}

void opening_release(opening_t *opening)
{
    if (--opening->users > 0)
        return;
    fs_list_remove(&opening->node);
    untracked_free(opening);
}

int sim_close(int fd)
{
    opening_release(opening_at(fd));
    this_thread->process->descriptors[fd] = NULL;
    return 0;
}

int files_close_all(process_t *process)
{
    int count = 0;
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++) {
        if (!process->descriptors[fd])
            continue;
        opening_release(process->descriptors[fd]);
        process->descriptors[fd] = NULL;
        count++;
    }
    return count;
}

int sim_memfd_create(const char *name, unsigned flags)
{
    (void)name, (void)flags;
    file_t *file = new_file();
    file->memory = heap_of(file->maker->index);
    heaps_used = (int)fs_max(heaps_used, file->maker->index + 1);
    return open_file(file);
}

int sim_fchmod(int fd, mode_t mode)
{
    (void)mode;
    opening_at(fd);
    return 0;
}

/* The only paths are /proc/<process>/fd/<descriptor>. */
static file_t *find_path(const char *path)
{
    const process_t *process = this_thread->process;
    const char *tail = strstr(path, "/fd/");
    if (strncmp(path, "/proc/", strlen("/proc/")) != 0 || !tail)
        FAIL("the simulated machine has no %s", path);
    if (!strstr(path, "self/")) {
        long index = strtol(path + strlen("/proc/"), NULL, 10) - FIRST_PID;
        if (index < 0 || index >= machine.processes || processes[index].host != process->host)
            return NULL;
        process = &processes[index];
    }
    const opening_t *opening = find_opening(process, strtol(tail + strlen("/fd/"), NULL, 10));
    return opening ? opening->file : NULL;
}

int sim_open(const char *path, int flags, ...)
{
    (void)flags;
    file_t *file = find_path(path);
    return file ? open_file(file) : fail_with(ENOENT);
}

static int describe(const file_t *file, struct stat *facts)
{
    *facts = (struct stat){.st_ino = file->inode,
                           .st_mode = file->memory ? S_IFREG : S_IFIFO,
                           .st_size = file->memory ? file->bytes : 0};
    return 0;
}

int sim_stat(const char *path, struct stat *facts)
{
    const file_t *file = find_path(path);
    return file ? describe(file, facts) : fail_with(ENOENT);
}

int sim_fstat(int fd, struct stat *facts)
{
    const opening_t *opening = find_opening(this_thread->process, fd);
    return opening ? describe(opening->file, facts) : fail_with(EBADF);
}

static bool is_locked_by_another(const opening_t *opening, int64_t byte)
{
    FS_LIST_EACH (node, &opening->file->openings)
        if (node != &opening->node && FS_CONTAINER_OF(node, opening_t, node)->locked == byte)
            return true;
    return false;
}

int sim_fcntl(int fd, int command, ...)
{
    opening_t *opening = opening_at(fd);
    if (command == F_DUPFD_CLOEXEC)
        return add_descriptor(opening);
    CHECK(command == F_OFD_SETLK || command == F_OFD_GETLK);
    va_list args;
    va_start(args, command);
    struct flock *lock = va_arg(args, struct flock *);
    va_end(args);
    CHECK(lock->l_len == 1 && lock->l_type == (command == F_OFD_SETLK ? F_RDLCK : F_WRLCK));
    if (command == F_OFD_SETLK)
        opening->locked = lock->l_start;
    else
        lock->l_type = is_locked_by_another(opening, lock->l_start) ? F_RDLCK : F_UNLCK;
    return 0;
}

/* A pipe only counts its bytes, and never blocks. */
int sim_pipe2(int fds[2], int flags)
{
    (void)flags;
    file_t *file = new_file();
    fds[0] = open_file(file);
    fds[1] = open_file(file);
    return 0;
}

ssize_t sim_write(int fd, const void *data, size_t bytes)
{
    (void)data;
    file_t *file = opening_at(fd)->file;
    if (file->bytes >= PIPE_BYTES)
        return fail_with(EAGAIN);
    file->bytes += (int64_t)bytes;
    process_wake(file->maker, file, INT_MAX);
    return (ssize_t)bytes;
}

ssize_t sim_read(int fd, void *data, size_t bytes)
{
    file_t *file = opening_at(fd)->file;
    int64_t taken = fs_min(file->bytes, (int64_t)bytes);
    file->bytes -= taken;
    memset(data, 0, (size_t)taken);
    return taken ? taken : fail_with(EAGAIN);
}

static int count_readable(struct pollfd *fds, nfds_t count)
{
    int readable = 0;
    for (nfds_t i = 0; i < count; i++) {
        const opening_t *opening = find_opening(this_thread->process, fds[i].fd);
        fds[i].revents = fds[i].fd < 0          ? 0
                         : !opening             ? POLLNVAL
                         : opening->file->bytes ? POLLIN
                                                : 0;
        readable += fds[i].revents != 0;
    }
    return readable;
}

/* As in Linux, a thread that is woken and finds nothing readable sleeps on. */
int sim_ppoll(struct pollfd *fds, nfds_t count, const struct timespec *limit, const void *mask)
{
    (void)mask;
    CHECK(count <= FS_COUNT_OF(this_thread->awaited));
    bool endless = !limit || limit->tv_sec > INT32_MAX;
    int64_t end = endless ? INT64_MAX : virtual_now + limit->tv_sec * FS_SECOND + limit->tv_nsec;
    /* Others may run between a thread's last look and its sleep. */
    thread_sleep(machine.step_time);
    for (;;) {
        int readable = count_readable(fds, count);
        if (readable || virtual_now >= end)
            return readable;
        for (nfds_t i = 0; i < count; i++)
            this_thread->awaited[i] = fds[i].fd < 0 ? NULL : opening_at(fds[i].fd)->file;
        thread_block(endless ? INT64_MAX : end - virtual_now);
    }
}

int event_file_open(void)
{
    return open_file(new_file());
}

void event_file_set(int process, int fd, bool readable)
{
    file_t *file = processes[process].descriptors[fd]->file;
    file->bytes = readable;
    if (readable)
        process_wake(file->maker, file, INT_MAX);
}
