#ifndef SIM_RUN_H
#define SIM_RUN_H

#include "program.h"

/* Returns a digest of the run. A failure ends the process, with a message. */
uint64_t program_run(const program_t *program);

/* Runs it in a child, and returns zero or a wait status that tells one failure from another. */
int program_try(const program_t *program, bool quietly);

/* Leaves out steps for as long as it fails in that way, or until the time is up. */
void program_shrink(program_t *program, int failure, int64_t seconds);

#endif
