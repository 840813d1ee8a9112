#include "base/thread.h"

#include <errno.h>
#include <link.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#define SHORTEST_SLICE (100 * FS_MICROSECOND)
#define TIMER_SLACK (5 * FS_MICROSECOND)

/* What the C library gives a thread when stacks have no limit. */
enum { LEAST_STACK_BYTES = 2 << 20 };

/* A library starts its threads with the process's defaults, so those are raised for a while. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int preparers;
static size_t programs_default; /* zero unless it has been raised */

static int add_thread_locals(struct dl_phdr_info *object, size_t size, void *total)
{
    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)total += object->dlpi_phdr[i].p_memsz + object->dlpi_phdr[i].p_align;
    return 0;
}

/* The C library takes thread-local data out of each stack, and may leave as little as a page. */
static size_t needed_stack_bytes(void)
{
    size_t bytes = LEAST_STACK_BYTES;
    dl_iterate_phdr(add_thread_locals, &bytes);
    return bytes;
}

static size_t default_stack_bytes(void)
{
    pthread_attr_t defaults;
    size_t bytes = 0;
    if (pthread_getattr_default_np(&defaults) == 0) {
        pthread_attr_getstacksize(&defaults, &bytes);
        pthread_attr_destroy(&defaults);
    }
    return bytes;
}

static void set_default_stack_bytes(size_t bytes)
{
    pthread_attr_t defaults;
    if (pthread_getattr_default_np(&defaults) != 0)
        return;
    pthread_attr_setstacksize(&defaults, bytes);
    pthread_setattr_default_np(&defaults);
    pthread_attr_destroy(&defaults);
}

/* A fault whose signal is blocked kills the process, whatever handler the program has for it. */
static void block_all_but_faults(sigset_t *saved)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < FS_COUNT_OF(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, saved);
}

void fs_threads_prepare(sigset_t *saved)
{
    block_all_but_faults(saved);
    size_t needed = needed_stack_bytes();
    pthread_mutex_lock(&mutex);
    size_t usual = default_stack_bytes();
    if (preparers++ == 0 && usual < needed) {
        programs_default = usual;
        set_default_stack_bytes(needed);
    }
    pthread_mutex_unlock(&mutex);
}

void fs_threads_restore(const sigset_t *saved)
{
    pthread_mutex_lock(&mutex);
    if (--preparers == 0 && programs_default) {
        set_default_stack_bytes(programs_default);
        programs_default = 0;
    }
    pthread_mutex_unlock(&mutex);
    pthread_sigmask(SIG_SETMASK, saved, NULL);
}

bool fs_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg)
{
    sigset_t saved;
    fs_threads_prepare(&saved);
    int error = pthread_create(thread, NULL, run, arg);
    fs_threads_restore(&saved);
    if (error)
        errno = error;
    else
        pthread_setname_np(*thread, name);
    return !error;
}

/* A thread with a short time slice gets a busy core as soon as it wakes (from Linux 6.12). */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = SHORTEST_SLICE;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

void fs_thread_become_prompt(void)
{
    ask_for_short_slices();
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK, 0UL, 0UL, 0UL);
}
