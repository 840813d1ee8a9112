/* Finding out which MPI a program uses, without running it. */
#ifndef FS_RUN_DETECT_H
#define FS_RUN_DETECT_H

#include "../preloads.h"

/* The first word is looked up as a shell would. Exits, with advice, if there is no telling. */
const preload_t *detect_mpi(char *const *words);

#endif
