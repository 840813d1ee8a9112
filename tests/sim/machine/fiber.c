#include "fiber.h"

#include <sanitizer/asan_interface.h>
#include <stdint.h>

/* Present only under AddressSanitizer, which must be told of every change of stack. */
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber

static fiber_t scheduler, *current;

#if defined(__x86_64__)

/* The C library's calls would each make a system call, for the signal mask. */
void fiber_swap(fiber_context_t *from, fiber_context_t *to);
__asm__(".pushsection .text\n"
        ".globl fiber_swap\n"
        "fiber_swap:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov (%rsi), %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n"
        ".popsection\n");

static void prepare(fiber_t *fiber, char *stack, void (*entry)(void))
{
    enum { REGISTERS = 6, WORDS = REGISTERS + 2 };
    uintptr_t *frame = (uintptr_t *)(void *)(stack + FIBER_STACK_BYTES) - WORDS;
    for (int i = 0; i < WORDS; i++)
        frame[i] = i == REGISTERS ? (uintptr_t)entry : 0;
    fiber->context = frame;
}

#else

/* Not swapcontext, for which AddressSanitizer clears what it knows of the whole stack. */
static void fiber_swap(fiber_context_t *from, fiber_context_t *to)
{
    volatile bool back = false;
    getcontext(from);
    if (!back) {
        back = true;
        setcontext(to);
    }
}

static void prepare(fiber_t *fiber, char *stack, void (*entry)(void))
{
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = FIBER_STACK_BYTES};
    makecontext(&fiber->context, entry, 0);
}

#endif

static void arrive(void *frames)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(frames, current ? &scheduler.stack : NULL,
                                        current ? &scheduler.stack_bytes : NULL);
}

static void switch_to(fiber_t *from, fiber_t *to)
{
    void *frames = NULL;
    current = to == &scheduler ? NULL : to;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(from->finished ? NULL : &frames, to->stack, to->stack_bytes);
    fiber_swap(&from->context, &to->context);
    arrive(frames);
}

static void start(void)
{
    arrive(NULL);
    current->body(current);
    current->finished = true;
    fiber_suspend();
}

void fiber_init(fiber_t *fiber, void *stack, void (*body)(fiber_t *fiber))
{
    *fiber = (fiber_t){.stack = stack, .stack_bytes = FIBER_STACK_BYTES, .body = body};
    /* Its last user may have been killed in the middle of a call. */
    ASAN_UNPOISON_MEMORY_REGION(stack, FIBER_STACK_BYTES);
    prepare(fiber, stack, start);
}

void fiber_resume(fiber_t *fiber)
{
    switch_to(&scheduler, fiber);
}

void fiber_suspend(void)
{
    switch_to(current, &scheduler);
}
