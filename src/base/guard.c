#include "base/guard.h"

#include <signal.h>

#include "base/mutex.h"

static fs_mutex_t mutex;
static fs_list_t guards = {&guards, &guards};
static struct sigaction earlier;
static bool catching;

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
    fs_guard_t *guard = info->si_code == BUS_ADRERR ? guard_of(info->si_addr) : NULL;
    if (guard && guard->on_fault(guard))
        return;
    if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
        sigaction(number, &earlier, NULL);
        raise(number);
    } else if (earlier.sa_flags & SA_SIGINFO) {
        earlier.sa_sigaction(number, info, context);
    } else {
        earlier.sa_handler(number);
    }
}

void fs_guard_add(fs_guard_t *guard)
{
    struct sigaction ours = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    fs_mutex_lock(&mutex);
    fs_list_append(&guards, &guard->node);
    if (!catching)
        catching = sigaction(SIGBUS, &ours, &earlier) == 0;
    fs_mutex_unlock(&mutex);
}

/* A handler that came after ours may pass signals on to it, so ours then stays in the chain. */
void fs_guard_remove(fs_guard_t *guard)
{
    struct sigaction present;
    fs_mutex_lock(&mutex);
    fs_list_remove(&guard->node);
    if (fs_list_empty(&guards) && sigaction(SIGBUS, NULL, &present) == 0 &&
        present.sa_sigaction == on_signal)
        catching = sigaction(SIGBUS, &earlier, NULL) != 0;
    fs_mutex_unlock(&mutex);
}
