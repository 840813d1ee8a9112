/*
 * Making a window, or agreeing to leave it to the host. The votes go through the host, so a rank
 * needs nothing of farside's to take part.
 */
#ifndef FS_MPI_ADMISSION_H
#define FS_MPI_ADMISSION_H

#include "mpi/window.h"

typedef enum fs_mpi_verdict {
    FS_MPI_UNDECIDED, /* the communicator has not voted */
    FS_MPI_SERVE,
    FS_MPI_DECLINE
} fs_mpi_verdict_t;

/* An allreduce that takes the least of each of `count` 64-bit integers. */
typedef int fs_mpi_minimum_t(void *comm, const void *mine, void *least, int count);

typedef struct fs_mpi_comm {
    farside_group_t group; /* its `arg` goes to the functions below too */
    fs_mpi_minimum_t *minimum;
    fs_mpi_minimum_t *roll_call; /* optional: for the first vote, a minimum that names the absent */
    int (*count_neighbours)(void *comm); /* that the host shares memory among here; collective */
    bool has_no_fallback;                /* so that a poor window is better than none */
    /* If the host can keep a verdict with the communicator, it passes that in, and gets it back. */
    bool can_remember;
    fs_mpi_verdict_t verdict;
} fs_mpi_comm_t;

/* One rank's call. With no context, or an error, the cause is in fs_mpi_error_text(). */
typedef struct fs_mpi_creation {
    farside_context_t *context;
    int error;
    fs_mpi_recipe_t recipe;
    const fs_mpi_hints_t *hints;
} fs_mpi_creation_t;

/* In place of an error class: all ranks are to call the host. */
enum { FS_MPI_DECLINED = -1 };

/* Collective. */
int fs_mpi_admit(fs_mpi_comm_t *comm, fs_mpi_creation_t *creation, farside_win_t **win);

/* Why this rank first objected to a window; empty if it never has. */
const char *fs_mpi_first_objection(void);

#endif
