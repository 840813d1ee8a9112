#include "fibers.h"

#include <sanitizer/common_interface_defs.h>
#include <ucontext.h>

#include "base/clock.h"
#include "unit.h"

#define TURN (100 * FS_MICROSECOND)
#define LONGEST_RUN (10 * FS_SECOND)

/* Present only under AddressSanitizer, which must be told of every change of stack. */
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

enum { STACK_BYTES = 512 << 10 };

typedef struct fiber {
    ucontext_t context;
    const void *stack;
    size_t stack_bytes;
    bool finished;
} fiber_t;

static fiber_t fibers[MOST_FIBERS], scheduler;
static fiber_t *current;
static void (*fiber_body)(int index);
static int64_t now = FS_SECOND;

/* The linker sends the library's calls here. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    now += 100;
    *time = (struct timespec){now / FS_SECOND, now % FS_SECOND};
    return 0;
}

int __wrap_sched_yield(void)
{
    fibers_yield();
    return 0;
}

static void arrive(void *frames)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(frames, current ? &scheduler.stack : NULL,
                                        current ? &scheduler.stack_bytes : NULL);
}

static void switch_to(fiber_t *from, fiber_t *to)
{
    void *frames = NULL;
    volatile bool back = false;
    current = to == &scheduler ? NULL : to;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(from->finished ? NULL : &frames, to->stack, to->stack_bytes);
    /* Not swapcontext, for which AddressSanitizer clears what it knows of the whole stack. */
    getcontext(&from->context);
    if (!back) {
        back = true;
        setcontext(&to->context);
    }
    arrive(frames);
}

static void start(void)
{
    arrive(NULL);
    fiber_body(fibers_current());
    current->finished = true;
    switch_to(current, &scheduler);
}

void fibers_yield(void)
{
    now += TURN;
    if (current)
        switch_to(current, &scheduler);
}

int fibers_current(void)
{
    return current ? (int)(current - fibers) : 0;
}

static void prepare(fiber_t *fiber)
{
    static _Alignas(16) char stacks[MOST_FIBERS][STACK_BYTES];
    char *stack = stacks[fiber - fibers];
    *fiber = (fiber_t){.stack = stack, .stack_bytes = STACK_BYTES};
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&fiber->context, start, 0);
}

void fibers_run(int count, void (*body)(int index))
{
    REQUIRE(count <= MOST_FIBERS);
    fiber_body = body;
    for (int i = 0; i < count; i++)
        prepare(&fibers[i]);
    int64_t deadline = now + LONGEST_RUN;
    for (int i = 0, running = count; running > 0; i = (i + 1) % count) {
        if (fibers[i].finished)
            continue;
        if (now > deadline)
            FAIL_TEST("rank %d is still waiting after ten simulated seconds", i);
        switch_to(&scheduler, &fibers[i]);
        running -= fibers[i].finished;
    }
}
