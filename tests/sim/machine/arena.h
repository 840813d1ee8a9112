/*
 * All memory of a run. It lies at the same addresses each time, since the library hashes some, and
 * is taken back at once, since killed processes free nothing.
 */
#ifndef SIM_ARENA_H
#define SIM_ARENA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The room for one process's shared file. */
enum { HEAP_BYTES = 1 << 28 };

void memory_reset(void);

char *heap_of(int process);

/* The process whose file holds the address, or -1. */
int heap_owner(uintptr_t address);

void *stack_alloc(void);
void stack_free(void *stack);

/* They count the blocks of the calling thread's process. */
void *sim_malloc(size_t bytes);
void sim_free(void *memory);

#endif
