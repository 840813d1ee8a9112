/* What the kernel says about a process, and control over a rank's. */
#ifndef SYSTEM_PROCESS_H
#define SYSTEM_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

/* A number from a file of "Name: value" lines, such as /proc/self/status. */
int64_t field_of(const char *path, const char *name);

int64_t count_entries(const char *folder);
int64_t cpu_microseconds(void);

/* Forgets the peak of resident memory, and gives the present amount. */
int64_t mark_memory(void);

/*
 * The peak must be less than `limit` above the mark. A sanitizer's quarantine and shadow grow by
 * themselves, so under one there is no bound.
 */
#define CHECK_GROWTH(mark, limit) check_growth(__FILE__, __LINE__, mark, limit)
void check_growth(const char *file, int line, int64_t mark, int64_t limit);

/* Tells LeakSanitizer that this process will end without cleaning up, on purpose. */
void disown_memory(void);

/* Stops all threads of a rank, and returns when they stand still. */
void freeze(int rank);
void thaw(int rank);

/* Returns when the process of a rank is gone. */
void await_death(int rank);

/* Diverts standard error. The end gives what was written, from malloc. */
void capture_begin(void);
char *capture_end(void);

/* Whether a rank that is capturing has written anything. */
bool has_logged(int rank);

#endif
