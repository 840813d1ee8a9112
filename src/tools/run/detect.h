/* Finding out which MPI a program uses, without running it. */
#ifndef FS_RUN_DETECT_H
#define FS_RUN_DETECT_H

#include "../preloads.h"

/* As env(1) has them. */
enum { EXIT_NOT_STARTED = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* `command` is looked up as a shell would. Exits, with advice, if there is no telling. */
const preload_t *detect_mpi(const char *command);

#endif
