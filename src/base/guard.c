#include "base/guard.h"

#include <signal.h>

#include "base/mutex.h"

typedef struct fault {
    int signal;
    int code;
    bool is_caught;
    struct sigaction earlier;
} fault_t;

enum { VANISHED, UNMAPPED };

static fs_mutex_t mutex;
static fs_list_t guards = {&guards, &guards};
static fault_t faults[] = {[VANISHED] = {.signal = SIGBUS, .code = BUS_ADRERR},
                           [UNMAPPED] = {.signal = SIGSEGV, .code = SEGV_MAPERR}};

/* Whoever holds the mutex touches no guarded memory, so the faulting thread cannot be that one. */
static fs_guard_t *guard_of(const void *address)
{
    fs_guard_t *found = NULL;
    fs_mutex_lock(&mutex);
    FS_LIST_EACH (node, &guards) {
        fs_guard_t *guard = FS_CONTAINER_OF(node, fs_guard_t, node);
        if (fs_range_holds(&guard->range, (uintptr_t)address, 1))
            found = guard;
    }
    fs_mutex_unlock(&mutex);
    return found;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    const fault_t *fault = &faults[number == SIGBUS ? VANISHED : UNMAPPED];
    const struct sigaction *earlier = &fault->earlier;
    fs_guard_t *guard = info->si_code == fault->code ? guard_of(info->si_addr) : NULL;
    if (guard && guard->on_fault(guard))
        return;
    if (earlier->sa_handler == SIG_DFL || earlier->sa_handler == SIG_IGN) {
        sigaction(number, earlier, NULL);
        raise(number);
    } else if (earlier->sa_flags & SA_SIGINFO) {
        earlier->sa_sigaction(number, info, context);
    } else {
        earlier->sa_handler(number);
    }
}

static void start_catching(fault_t *fault)
{
    struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    if (!fault->is_caught)
        fault->is_caught = sigaction(fault->signal, &ours, &fault->earlier) == 0;
}

/* A handler that came after ours may pass signals on to it, so ours then stays in the chain. */
static void stop_catching(fault_t *fault)
{
    struct sigaction present;
    if (sigaction(fault->signal, NULL, &present) == 0 && present.sa_sigaction == on_signal)
        fault->is_caught = sigaction(fault->signal, &fault->earlier, NULL) != 0;
}

void fs_guard_add(fs_guard_t *guard)
{
    fs_mutex_lock(&mutex);
    fs_list_append(&guards, &guard->node);
    start_catching(&faults[VANISHED]);
    fs_mutex_unlock(&mutex);
}

void fs_guards_expect_unmapping(void)
{
    fs_mutex_lock(&mutex);
    start_catching(&faults[UNMAPPED]);
    fs_mutex_unlock(&mutex);
}

void fs_guard_remove(fs_guard_t *guard)
{
    fs_mutex_lock(&mutex);
    fs_list_remove(&guard->node);
    for (size_t i = 0; i < FS_COUNT_OF(faults) && fs_list_empty(&guards); i++)
        stop_catching(&faults[i]);
    fs_mutex_unlock(&mutex);
}
