#include "scheduler.h"

#include <errno.h>
#include <limits.h>

#include "allocations.h"
#include "arena.h"
#include "fake_ucp.h"
#include "files.h"

#define SHORTEST_DOZE (10 * FS_MICROSECOND)
#define LONG_TIMEOUT (50 * FS_MILLISECOND)
#define LONGEST_DOZE (20 * FS_MILLISECOND)

machine_t machine;
process_t *processes;
thread_t *this_thread;
random_t machine_random;
uint64_t machine_digest;
int steps_left = INT_MAX;

static int turn_steps, living_threads;

void machine_start(const machine_t *wanted, uint64_t seed)
{
    machine = *wanted;
    machine_random = (random_t){seed};
    machine_digest = 0;
    living_threads = 0;
    events_reset();
    memory_reset();
    files_reset();
    processes = untracked_alloc(machine.processes * sizeof *processes);
    for (int i = 0; i < machine.processes; i++) {
        processes[i] = (process_t){.index = i, .host = i / machine.per_host};
        fs_list_init(&processes[i].threads);
        fs_list_init(&processes[i].mappings);
    }
}

bool machine_run(const int64_t *deadline)
{
    while (living_threads > 0 && events_next_time() <= *deadline)
        events_run_next();
    return living_threads == 0;
}

static void begin_turn(void)
{
    steps_left = turn_steps = 1 + (int)random_below(&machine_random, machine.longest_turn);
}

static void end_thread(thread_t *thread)
{
    event_cancel(&thread->wake);
    fs_list_remove(&thread->node);
    living_threads--;
}

/* errno and the library's message are thread-local, and all fibers share one real thread. */
static void take_turn(event_t *wake)
{
    thread_t *thread = FS_CONTAINER_OF(wake, thread_t, wake);
    thread->due = thread->process->stops > 0;
    if (thread->due)
        return;
    machine_digest = (machine_digest ^ (uint64_t)virtual_now) * 0x100000001b3U +
                     (uint64_t)thread->process->index;
    char *error = (char *)farside_last_error();
    memcpy(error, thread->saved_error, strlen(thread->saved_error) + 1);
    errno = thread->saved_errno;
    thread->state = RUNNING;
    this_thread = thread;
    begin_turn();
    fiber_resume(&thread->fiber);
    this_thread = NULL;
    steps_left = INT_MAX;
    thread->saved_errno = errno;
    memcpy(thread->saved_error, error, strlen(error) + 1);
    if (thread->fiber.finished) {
        end_thread(thread);
        stack_free((void *)thread->fiber.stack);
        process_wake(thread->process, thread, INT_MAX);
    }
}

static void run_thread(fiber_t *fiber)
{
    thread_t *thread = FS_CONTAINER_OF(fiber, thread_t, fiber);
    thread->body(thread->arg);
}

thread_t *thread_start(process_t *process, const char *name, void *(*body)(void *), void *arg)
{
    thread_t *thread = untracked_alloc(sizeof *thread);
    fiber_init(&thread->fiber, stack_alloc(), run_thread);
    thread->wake.run = take_turn;
    thread->process = process;
    thread->name = name;
    thread->body = body;
    thread->arg = arg;
    thread->step = -1;
    fs_list_append(&process->threads, &thread->node);
    living_threads++;
    event_schedule(&thread->wake, virtual_now + random_below(&machine_random, machine.wake_time));
    return thread;
}

/* The clock stands still during a turn, whose steps are paid for at its end. */
static void pause_as(thread_state_t state, int64_t time)
{
    int64_t spent = (turn_steps - steps_left) * machine.step_time;
    this_thread->state = state;
    if (time != INT64_MAX)
        event_schedule(&this_thread->wake, virtual_now + spent + time);
    fiber_suspend();
}

void thread_join(thread_t *thread)
{
    while (!thread->fiber.finished) {
        this_thread->awaited[0] = thread;
        thread_block(INT64_MAX);
    }
}

void thread_begin(const char *doing)
{
    this_thread->doing = doing;
    this_thread->since = virtual_now;
    this_thread->yields = 0;
}

void thread_sleep(int64_t time)
{
    pause_as(RUNNING, time);
}

void thread_block(int64_t time)
{
    thread_t *thread = this_thread;
    /* It was woken for some work, whose end a poller of its process may be waiting for. */
    if (thread->was_signalled)
        process_stir(thread->process);
    thread->was_signalled = false;
    thread->yields = 0;
    pause_as(BLOCKED, machine.late_timers && time > LONG_TIMEOUT ? INT64_MAX : time);
    memset(thread->awaited, 0, sizeof thread->awaited);
}

void thread_doze(void)
{
    this_thread->yields = 0;
    int64_t waited = virtual_now - this_thread->since;
    int64_t extra = waited < machine.watchful_time ? 0 : waited / 2;
    pause_as(DOZING, fs_min(SHORTEST_DOZE + extra, LONGEST_DOZE));
}

void thread_yield(void)
{
    int doublings = (int)fs_min(this_thread->yields++ / 2, 20);
    pause_as(DOZING, fs_min(INT64_C(200) << doublings, LONGEST_DOZE));
}

void thread_preempt(void)
{
    if (!this_thread) {
        steps_left = INT_MAX;
        return;
    }
    bool loses_processor = one_in(&machine_random, 64);
    pause_as(RUNNING, loses_processor ? random_below(&machine_random, machine.longest_pause) : 0);
}

void thread_count_step(void)
{
    if (--steps_left <= 0)
        thread_preempt();
}

void thread_will_write(const volatile void *address)
{
    thread_count_step();
    int owner = heap_owner((uintptr_t)address);
    if (owner >= 0 && this_thread && owner != this_thread->process->index)
        process_stir(&processes[owner]);
}

static void wake_within(thread_t *thread, int64_t time)
{
    thread->state = RUNNING;
    if (!thread->due && (!thread->wake.place || thread->wake.time > virtual_now + time))
        event_schedule(&thread->wake, virtual_now + time);
}

static bool awaits(const thread_t *thread, const void *awaited)
{
    for (size_t i = 0; i < FS_COUNT_OF(thread->awaited); i++)
        if (thread->awaited[i] == awaited)
            return thread->state == BLOCKED;
    return false;
}

int process_wake(process_t *process, const void *awaited, int most)
{
    int woken = 0;
    FS_LIST_EACH (node, &process->threads) {
        thread_t *thread = FS_CONTAINER_OF(node, thread_t, node);
        if (woken < most && awaits(thread, awaited)) {
            thread->was_signalled = true;
            wake_within(thread, machine.wake_time);
            woken++;
        }
    }
    return woken;
}

void process_stir(process_t *process)
{
    enum { STEPS_TO_NOTICE = 16 };
    FS_LIST_EACH (node, &process->threads) {
        thread_t *thread = FS_CONTAINER_OF(node, thread_t, node);
        if (thread->state == DOZING)
            wake_within(thread, STEPS_TO_NOTICE * machine.step_time);
    }
}

void process_stop(process_t *process)
{
    process->stops++;
}

void process_continue(process_t *process)
{
    if (--process->stops > 0)
        return;
    FS_LIST_EACH (node, &process->threads) {
        thread_t *thread = FS_CONTAINER_OF(node, thread_t, node);
        if (thread->due)
            event_schedule(&thread->wake,
                           virtual_now + random_below(&machine_random, machine.wake_time));
    }
}

void process_kill(process_t *process)
{
    process->dead = true;
    FS_LIST_EACH (node, &process->threads)
        end_thread(FS_CONTAINER_OF(node, thread_t, node));
    mappings_drop_all(process);
    files_close_all(process);
    fake_process_kill(process->index);
    if (this_thread && this_thread->process == process)
        fiber_suspend();
}
