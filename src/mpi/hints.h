/* A window's info keys. The integration reads and writes the MPI_Info; this knows their meaning. */
#ifndef FS_MPI_HINTS_H
#define FS_MPI_HINTS_H

#include <farside/window.h>

#include "mpi/error.h"

enum { FS_MPI_MOST_HINTS = 14, FS_MPI_HINT_VALUE_BYTES = 96 };

/* All zero means MPI's defaults. */
typedef struct fs_mpi_hints {
    uint64_t flags;                           /* farside_win_hints */
    unsigned unordered;                       /* the orders that accumulate_ordering leaves out */
    int64_t alignment;                        /* mpi_minimum_memory_alignment */
    int64_t counters;                         /* farside_notify_counters */
    int64_t most_counters;                    /* mpi_assert_max_num_notify */
    char host_kinds[FS_MPI_HINT_VALUE_BYTES]; /* mpi_assert_memory_alloc_kinds, if no GPU's */
} fs_mpi_hints_t;

/* The keys, from index 0 until null. */
const char *fs_mpi_hint_key(int index);

/*
 * Takes one key. Unknown keys and bad values are ignored, as MPI asks; so, unless the window is
 * still to be made (`creating`), are keys that cannot change afterwards.
 */
void fs_mpi_hints_set(fs_mpi_hints_t *hints, const char *key, const char *value, bool creating);

/* The value in force for a key, for MPI_Win_get_info. It is empty if the key is to be left out. */
void fs_mpi_hints_get(const fs_mpi_hints_t *hints, int index, char value[FS_MPI_HINT_VALUE_BYTES]);

farside_win_options_t fs_mpi_hints_options(const fs_mpi_hints_t *hints);

#endif
