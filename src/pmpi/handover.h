/*
 * The runs of an all-to-all that may get a plan. The host's request carries them until every rank
 * has the plan, so no call has to wait for the set-up.
 *
 * The first run also waits for the vote. Each run during the set-up comes with a tally of whether
 * the ranks had finished that at their starts. So all change over after the same run.
 */
#ifndef FS_PMPI_HANDOVER_H
#define FS_PMPI_HANDOVER_H

#include "pmpi/ballot.h"
#include "pmpi/setup.h"

/* The bits of a rank's vote. */
enum { FS_JOINS = 1 << 0, FS_ASKS = 1 << 1, FS_SUITS_HOST = 1 << 2, FS_SUITS_PLAN = 1 << 3 };

typedef struct fs_handover {
    fs_setup_t *setup;
    fs_repeated_t hosts;
    fs_ballot_t *ballot; /* until its outcome is known */
    bool explains;       /* whether this rank says why there is no plan */
    bool tallying;       /* whether this run has a tally */
    bool settled;        /* all ranks know who carries the runs from the next one on */
    bool by_plan;        /* who carries this run */
    bool running;
    int64_t lingered; /* the time that waits have given to the set-up */
    int error;        /* of this run, unless the host has raised it */
    char *cause;
} fs_handover_t;

/* Says why an all-to-all gets no plan. A program may make thousands, so a process speaks once. */
void fs_handover_explain(const char *why);

/* Whether the host's request needs nothing of ours any more. */
bool fs_handover_is_needless(const fs_handover_t *handover);

/* These two raise their errors, for `call`. The second waits, unless a test has succeeded. */
int fs_handover_start(fs_handover_t *handover, const char *call);
int fs_handover_finish(fs_handover_t *handover, const char *call);

bool fs_handover_test(fs_handover_t *handover);

/* Waits for nobody. No run may be under way. */
void fs_handover_destroy(fs_handover_t *handover);

#endif
