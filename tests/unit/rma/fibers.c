#include "fibers.h"

#include "base/clock.h"
#include "events.h"
#include "fiber.h"
#include "unit.h"

#define TURN (100 * FS_MICROSECOND)
#define LONGEST_RUN (10 * FS_SECOND)

static fiber_t fibers[MOST_FIBERS], *current;
static void (*fiber_body)(int index);

/* The linker sends the library's calls here. */
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    virtual_now += 100;
    *time = (struct timespec){virtual_now / FS_SECOND, virtual_now % FS_SECOND};
    return 0;
}

int __wrap_sched_yield(void)
{
    fibers_yield();
    return 0;
}

static void start(fiber_t *fiber)
{
    fiber_body((int)(fiber - fibers));
}

void fibers_yield(void)
{
    virtual_now += TURN;
    if (current)
        fiber_suspend();
}

int fibers_current(void)
{
    return current ? (int)(current - fibers) : 0;
}

void fibers_run(int count, void (*body)(int index))
{
    static _Alignas(16) char stacks[MOST_FIBERS][FIBER_STACK_BYTES];
    REQUIRE(count <= MOST_FIBERS);
    fiber_body = body;
    for (int i = 0; i < count; i++)
        fiber_init(&fibers[i], stacks[i], start);
    int64_t deadline = virtual_now + LONGEST_RUN;
    for (int i = 0, running = count; running > 0; i = (i + 1) % count) {
        if (fibers[i].finished)
            continue;
        if (virtual_now > deadline)
            FAIL_TEST("rank %d is still waiting after ten simulated seconds", i);
        fiber_resume(current = &fibers[i]);
        current = NULL;
        running -= fibers[i].finished;
    }
}
