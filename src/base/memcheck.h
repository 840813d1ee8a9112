/* Valgrind's Memcheck, which knows only of the stores that its own process makes. */
#ifndef FS_BASE_MEMCHECK_H
#define FS_BASE_MEMCHECK_H

#include "base/compiler.h"

/* False under Valgrind's other tools, which should see the routes that a plain run takes. */
bool fs_memcheck_is_running(void);

#endif
