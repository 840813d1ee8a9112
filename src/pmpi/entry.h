/*
 * The exported functions. Each is a jump, whose target is chosen when it is first called: our
 * version, or the next library's if that is a profiling tool or farside has no part in this run.
 *
 * Both MPI_X and PMPI_X are exported. The hosts' Fortran bindings call one or the other, and a
 * profiling tool calls PMPI_X, so all of them arrive here.
 */
#ifndef FS_PMPI_ENTRY_H
#define FS_PMPI_ENTRY_H

#include "base/compiler.h"
#include "mpi/portable/forward.h"

/* Returns where this call of `symbol` goes, and leaves in `target` where later ones do. */
FS_COLD void *fs_entry_choose(const char *symbol, void *ours, void **target);

/*
 * Exports `symbol`, which has `count` parameters, for the function `ours`. The target is read
 * plainly, like a slot of the dynamic linker's: around an atomic load, gcc copies the arguments.
 */
#define FS_ENTRY(symbol, count, ours) \
    static intptr_t first_##symbol(FS_WORDS(count)); \
    static void *target_of_##symbol = first_##symbol; \
    FS_FORWARD(first_##symbol, count, fs_entry_choose(#symbol, ours, &target_of_##symbol)) \
    intptr_t entry_##symbol(FS_WORDS(count)) __asm__(#symbol); \
    FS_FORWARD(entry_##symbol, count, target_of_##symbol)

#endif
