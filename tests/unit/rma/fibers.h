/*
 * Ranks as coroutines of one thread, under a simulated clock, so that a run is the same each time
 * and a deadlock is a failure instead of a hang.
 */
#ifndef FS_TESTS_FIBERS_H
#define FS_TESTS_FIBERS_H

enum { MOST_FIBERS = 8 };

/* Runs `count` calls of `body` in turns, until all have returned. */
void fibers_run(int count, void (*body)(int index));

/* Lets the others run. Outside fibers_run it only lets time pass. */
void fibers_yield(void);

int fibers_current(void);

#endif
