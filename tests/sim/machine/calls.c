/* The rest of what the library asks of the system: time, threads, and facts about the host. */
#include <errno.h>
#include <glob.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "base/fork.h"
#include "base/thread.h"
#include "base/topology.h"
#include "check.h"
#include "scheduler.h"

int sim_clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    thread_count_step();
    *time = (struct timespec){virtual_now / FS_SECOND, virtual_now % FS_SECOND};
    return 0;
}

static int64_t nanoseconds(const struct timespec *time)
{
    return time ? time->tv_sec * FS_SECOND + time->tv_nsec : INT64_MAX;
}

int sim_nanosleep(const struct timespec *time, struct timespec *left)
{
    (void)left;
    thread_sleep(nanoseconds(time));
    return 0;
}

int sim_sched_yield(void)
{
    thread_yield();
    return 0;
}

static long futex(va_list args)
{
    const uint32_t *word = va_arg(args, uint32_t *);
    int operation = va_arg(args, int);
    uint32_t value = va_arg(args, uint32_t);
    if (operation == FUTEX_WAKE_PRIVATE)
        return process_wake(this_thread->process, word, (int)value);
    /* The library asks with these whether memory is mapped, and programs name no other. */
    if (operation == FUTEX_CMP_REQUEUE_PRIVATE || operation == FUTEX_WAKE_OP_PRIVATE)
        return 0;
    CHECK(operation == FUTEX_WAIT_PRIVATE);
    int64_t limit = nanoseconds(va_arg(args, struct timespec *));
    errno = EAGAIN;
    if (*word != value)
        return -1;
    this_thread->awaited[0] = word;
    thread_block(limit);
    errno = ETIMEDOUT;
    return this_thread->was_signalled ? 0 : -1;
}

long sim_syscall(long number, ...)
{
    errno = ENOSYS;
    if (number == SYS_sched_getattr)
        return -1;
    if (number != SYS_futex)
        FAIL("the simulated machine has no system call %ld", number);
    va_list args;
    va_start(args, number);
    long result = futex(args);
    va_end(args);
    return result;
}

int sim_prctl(int option, ...)
{
    (void)option;
    return 0;
}

pid_t sim_getpid(void)
{
    return FIRST_PID + this_thread->process->index;
}

char *sim_getenv(const char *name)
{
    size_t length = strlen(name);
    for (const char **entry = machine.environment; *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return (char *)*entry + length + 1;
    return NULL;
}

ssize_t sim_getrandom(void *buffer, size_t bytes, unsigned flags)
{
    (void)flags;
    random_fill(&machine_random, buffer, (int64_t)bytes);
    return (ssize_t)bytes;
}

int sim_getrlimit(int resource, struct rlimit *limit)
{
    (void)resource;
    *limit = (struct rlimit){RLIM_INFINITY, RLIM_INFINITY};
    return 0;
}

int sim_uname(struct utsname *system)
{
    *system = (struct utsname){.sysname = "Linux", .release = "6.1.0"};
    return 0;
}

pthread_t sim_pthread_self(void)
{
    return (pthread_t)this_thread;
}

int sim_pthread_join(pthread_t thread, void **result)
{
    CHECK(!result);
    thread_join((thread_t *)thread);
    return 0;
}

/* No simulated process calls exit, or forks. */
int sim_cxa_atexit(void (*handler)(void *), void *arg, void *handle)
{
    (void)handler, (void)arg, (void)handle;
    return 0;
}

void sim_cxa_finalize(void *handle)
{
    (void)handle;
}

/* The linker sends calls of src/base here, where they would concern the real process. */

void __wrap_fs_fork_hook_add(fs_fork_hook_t *hook)
{
    (void)hook;
}

void __wrap_fs_fork_hook_remove(fs_fork_hook_t *hook)
{
    (void)hook;
}

void __wrap_fs_threads_prepare(sigset_t *saved)
{
    (void)saved;
}

void __wrap_fs_threads_restore(const sigset_t *saved)
{
    (void)saved;
}

bool __wrap_fs_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg)
{
    *thread = (pthread_t)thread_start(this_thread->process, name, run, arg);
    return true;
}

/* The simulated hosts list no cards. */
int sim_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
    (void)pattern;
    (void)flags;
    (void)on_error;
    (void)found;
    return GLOB_NOMATCH;
}

void __wrap_fs_topology_load(fs_topology_t *topology)
{
    uint64_t host = 1 + (uint64_t)this_thread->process->host;
    *topology = (fs_topology_t){.l2_bytes = machine.l2_bytes,
                                .processors = machine.processors,
                                .numa_nodes = 1,
                                .machine = host,
                                .host = host};
}
