#include "pmpi/vote.h"

#include <farside/inspect.h>
#include <pthread.h>
#include <sys/random.h>

#include "base/log.h"
#include "pmpi/hardware.h"
#include "pmpi/roll_call.h"
#include "pmpi/runtime.h"

/* The outcome of a vote has the least of each field. */
typedef struct ballot {
    int64_t objector; /* the rank, or NOBODY; after a failure, the blame is in the upper half */
    int64_t can_remember;
    int64_t trial, negated_trial;
} ballot_t;

#define NOBODY INT64_MAX
enum { BALLOT_FIELDS = sizeof(ballot_t) / sizeof(int64_t) };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int keyval = MPI_KEYVAL_INVALID;

/* The largest that this process has passed. Ranks that all name the same one need no other. */
static struct {
    int64_t id;
    int ranks;
} passed_trial;

static int rank_in(MPI_Comm comm)
{
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    return rank;
}

static int size_of(MPI_Comm comm)
{
    int size = 0;
    PMPI_Comm_size(comm, &size);
    return size;
}

/* A program may make thousands of windows, so a process speaks once. */
static void explain(int rank)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&said))
        fs_log("rank %d leaves windows to the MPI library: %s", rank, fs_mpi_error_text());
}

static int copy_verdict(MPI_Comm comm, int key, void *state, void *verdict, void *copy, int *keep)
{
    (void)comm, (void)key, (void)state;
    *(void **)copy = verdict;
    *keep = 1;
    return MPI_SUCCESS;
}

/* A key does not outlive the last session, whose end goes unannounced. So it takes MPI_Init. */
static bool can_remember(void)
{
    int initialized = 0, finalized = 0, made;
    PMPI_Initialized(&initialized);
    PMPI_Finalized(&finalized);
    if (keyval == MPI_KEYVAL_INVALID && initialized && !finalized &&
        PMPI_Comm_create_keyval(copy_verdict, MPI_COMM_NULL_DELETE_FN, &made, NULL) == MPI_SUCCESS)
        keyval = made;
    return keyval != MPI_KEYVAL_INVALID;
}

void fs_vote_forget(void)
{
    keyval = MPI_KEYVAL_INVALID;
}

fs_verdict_t fs_vote_recall(MPI_Comm comm)
{
    void *verdict;
    int found = 0, key = keyval;
    if (key != MPI_KEYVAL_INVALID)
        PMPI_Comm_get_attr(comm, key, &verdict, &found);
    return found ? (fs_verdict_t)(intptr_t)verdict : FS_VERDICT_OPEN;
}

static ballot_t own_ballot(MPI_Comm comm, bool objects)
{
    ballot_t ballot = {.objector = objects ? rank_in(comm) : NOBODY};
    pthread_mutex_lock(&lock);
    ballot.can_remember = can_remember();
    ballot.trial = passed_trial.id;
    ballot.negated_trial = -passed_trial.id;
    pthread_mutex_unlock(&lock);
    return ballot;
}

/* If the host fails, the ballot is this rank's own. */
static ballot_t count_ballots(MPI_Comm comm, ballot_t own)
{
    ballot_t outcome = own;
    PMPI_Allreduce(&own, &outcome, BALLOT_FIELDS, MPI_INT64_T, MPI_MIN, comm);
    return outcome;
}

static fs_verdict_t settle(MPI_Comm comm, const ballot_t *outcome)
{
    fs_verdict_t verdict = outcome->objector == NOBODY ? FS_VERDICT_SERVE : FS_VERDICT_DECLINE;
    if (outcome->objector == rank_in(comm))
        explain(rank_in(comm));
    if (outcome->can_remember)
        PMPI_Comm_set_attr(comm, keyval, (void *)(intptr_t)verdict);
    return verdict;
}

static int ranks_on_this_host(MPI_Comm comm)
{
    MPI_Comm host;
    if (PMPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host) != MPI_SUCCESS)
        return 1;
    int size = size_of(host);
    PMPI_Comm_free(&host);
    return size;
}

static fs_verdict_t open_trial(MPI_Comm comm, int *neighbours)
{
    *neighbours = ranks_on_this_host(comm);
    bool objects = *neighbours < size_of(comm) && fs_has_foreign_fabric();
    ballot_t outcome = count_ballots(comm, own_ballot(comm, objects));
    return outcome.objector == NOBODY ? FS_VERDICT_ON_TRIAL : settle(comm, &outcome);
}

fs_verdict_t fs_vote_before_window(MPI_Comm comm, bool objects, int *neighbours)
{
    ballot_t own = own_ballot(comm, objects), outcome = own;
    bool alone = size_of(comm) == 1;
    if (!alone && fs_minimum_with_roll_call(comm, &own, &outcome, BALLOT_FIELDS) != MPI_SUCCESS)
        return FS_VERDICT_DECLINE;
    bool tried = alone || (outcome.trial > 0 && outcome.trial == -outcome.negated_trial);
    return outcome.objector != NOBODY || tried ? settle(comm, &outcome)
                                               : open_trial(comm, neighbours);
}

static bool misses_neighbours(farside_win_t *win, int neighbours)
{
    int reached = 0;
    (void)farside_win_neighbours(win, &reached);
    if (reached < neighbours)
        fs_mpi_set_error_text("farside can share memory with %d of the %d other ranks on its host",
                              reached - 1, neighbours - 1);
    return reached < neighbours;
}

/* Zero if there is no randomness to be had; the trial then serves no other communicator. */
static int64_t new_trial_id(void)
{
    uint64_t id;
    return getrandom(&id, sizeof id, GRND_NONBLOCK) == sizeof id ? (int64_t)(id >> 1) : 0;
}

fs_verdict_t fs_vote_on_trial(MPI_Comm comm, farside_win_t *win, int neighbours)
{
    ballot_t own = own_ballot(comm, misses_neighbours(win, neighbours));
    own.trial = new_trial_id();
    ballot_t outcome = count_ballots(comm, own);
    int ranks = size_of(comm);
    pthread_mutex_lock(&lock);
    if (outcome.objector == NOBODY && ranks >= passed_trial.ranks) {
        passed_trial.id = outcome.trial;
        passed_trial.ranks = ranks;
    }
    pthread_mutex_unlock(&lock);
    return settle(comm, &outcome);
}

bool fs_vote_after_failure(MPI_Comm comm, fs_blame_t blame)
{
    ballot_t own = own_ballot(comm, true);
    own.objector |= (int64_t)blame << 32;
    ballot_t outcome = count_ballots(comm, own);
    blame = (fs_blame_t)(outcome.objector >> 32);
    if (blame == FS_BLAME_OWN_CALL || blame == FS_BLAME_PROGRAM)
        return false;
    outcome.objector &= INT32_MAX;
    outcome.can_remember &= blame == FS_BLAME_BREAKDOWN;
    settle(comm, &outcome);
    return true;
}
