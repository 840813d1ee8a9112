/* Coroutines on one real thread. A scheduler resumes them, and they suspend themselves. */
#ifndef SIM_FIBER_H
#define SIM_FIBER_H

#include <stdbool.h>
#include <stddef.h>

#if defined(__x86_64__)
typedef void *fiber_context_t; /* the stack pointer; the registers lie there */
#else
#include <ucontext.h>
typedef ucontext_t fiber_context_t;
#endif

enum { FIBER_STACK_BYTES = 512 << 10 };

typedef struct fiber {
    fiber_context_t context;
    const void *stack;
    size_t stack_bytes;
    void (*body)(struct fiber *fiber);
    bool finished;
} fiber_t;

/* The stack has FIBER_STACK_BYTES, aligned to 16. */
void fiber_init(fiber_t *fiber, void *stack, void (*body)(fiber_t *fiber));

/* Runs it until it suspends itself or finishes. */
void fiber_resume(fiber_t *fiber);
void fiber_suspend(void);

#endif
