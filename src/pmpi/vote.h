/*
 * Agreeing whether a window is farside's or the host's. The votes go through the host, so a rank
 * needs nothing of farside's to take part. A rank that `objects` has its reason in
 * fs_mpi_error_text(), and the lowest such rank logs it.
 */
#ifndef FS_PMPI_VOTE_H
#define FS_PMPI_VOTE_H

#include <farside/window.h>

#include "pmpi/host.h"

typedef enum fs_verdict {
    FS_VERDICT_OPEN,     /* the communicator has not voted */
    FS_VERDICT_ON_TRIAL, /* its first window is to show whether farside shares memory as the host
                            does */
    FS_VERDICT_SERVE,
    FS_VERDICT_DECLINE
} fs_verdict_t;

/* What `comm` or the communicator that it duplicates has settled on. It is a local call. */
fs_verdict_t fs_vote_recall(MPI_Comm comm);

/*
 * The rest are collective. This one comes before a communicator's first window. For a trial it
 * gives the number of ranks that the host shares memory among here.
 */
fs_verdict_t fs_vote_before_window(MPI_Comm comm, bool objects, int *neighbours);
fs_verdict_t fs_vote_on_trial(MPI_Comm comm, farside_win_t *win, int neighbours);

/* How a rank accounts for a window that farside did not make, from the strongest. */
typedef enum fs_blame {
    FS_BLAME_OWN_CALL,  /* its call is wrong, and the host might fail on this rank alone */
    FS_BLAME_OBJECTION, /* it has refused the window */
    FS_BLAME_BREAKDOWN, /* it has heard that farside cannot run, so no later window is tried */
    FS_BLAME_SHORTAGE,  /* it has heard that farside lacks something for this window */
    FS_BLAME_PROGRAM    /* it has heard of a wrong call, which is how a refusal sounds too */
} fs_blame_t;

/* Whether the host is to make the window instead. */
bool fs_vote_after_failure(MPI_Comm comm, fs_blame_t blame);

/* The host has finalised. */
void fs_vote_forget(void);

#endif
