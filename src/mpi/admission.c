#include "mpi/admission.h"

#include <farside/inspect.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>

#include "mpi/hardware.h"

/* The outcome of a vote has the least of each field. */
typedef struct ballot {
    int64_t objector; /* the rank, or NOBODY; after a failure, the blame is in the upper half */
    int64_t can_remember;
    int64_t check_id, negated_check_id; /* opposites, if all ranks gave the same id */
} ballot_t;

#define NOBODY INT64_MAX
enum { BALLOT_FIELDS = sizeof(ballot_t) / sizeof(int64_t) };

/* How a rank accounts for a window that farside did not make, from the strongest. */
typedef enum blame {
    BLAME_OWN_CALL,  /* its call is wrong, and the host might fail on this rank alone */
    BLAME_OBJECTION, /* it has refused the window */
    BLAME_BREAKDOWN, /* it has heard that farside cannot run, so no later window is tried */
    BLAME_SHORTAGE,  /* it has heard that farside lacks something for this window */
    BLAME_PROGRAM    /* it has heard of a wrong call, which is how a refusal sounds too */
} blame_t;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char first_objection[512];

/*
 * A communicator's first window is checked: farside must share memory among the same ranks as the
 * host does. This is the largest check that the process has passed. If all ranks of a communicator
 * passed the same one, it needs no other.
 */
static struct {
    int64_t id;
    int ranks;
} passed_check;

const char *fs_mpi_first_objection(void)
{
    return first_objection;
}

/* A program may make thousands of windows, so a process speaks once. */
static void explain(int rank)
{
    pthread_mutex_lock(&lock);
    if (!*first_objection) {
        snprintf(first_objection, sizeof first_objection, "%s", fs_mpi_error_text());
        farside_log("rank %d leaves windows to the MPI library: %s", rank, first_objection);
    }
    pthread_mutex_unlock(&lock);
}

/* If the host fails, the outcome is this rank's own ballot. */
static ballot_t vote(const fs_mpi_comm_t *comm, fs_mpi_minimum_t *minimum, int64_t objection,
                     int64_t check_id)
{
    ballot_t own = {objection == NOBODY ? NOBODY : objection | comm->group.rank, comm->can_remember,
                    check_id, -check_id};
    ballot_t outcome = own;
    if (comm->group.size > 1 && minimum(comm->group.arg, &own, &outcome, BALLOT_FIELDS))
        return own;
    return outcome;
}

/* The lowest rank that objects gives its reason. Returns whether farside serves. */
static bool settle(fs_mpi_comm_t *comm, const ballot_t *outcome)
{
    bool serves = outcome->objector == NOBODY;
    if (outcome->objector == comm->group.rank)
        explain(comm->group.rank);
    if (outcome->can_remember)
        comm->verdict = serves ? FS_MPI_SERVE : FS_MPI_DECLINE;
    return serves;
}

/* Returns whether to go on. If the window is to be checked, `neighbours` is then set. */
static bool vote_before_window(fs_mpi_comm_t *comm, farside_context_t *context, int *neighbours)
{
    pthread_mutex_lock(&lock);
    int64_t check_id = passed_check.id;
    pthread_mutex_unlock(&lock);
    farside_context_watch_creation(comm->roll_call ? NULL : context, &comm->group);
    ballot_t outcome = vote(comm, comm->roll_call ? comm->roll_call : comm->minimum,
                            context ? NOBODY : 0, check_id);
    farside_context_watch_creation(context, NULL);
    bool skips_check = comm->group.size == 1 || comm->has_no_fallback ||
                       (outcome.check_id > 0 && outcome.check_id == -outcome.negated_check_id);
    if (outcome.objector != NOBODY || skips_check)
        return settle(comm, &outcome);
    *neighbours = comm->count_neighbours(comm->group.arg);
    bool objects = *neighbours < comm->group.size && fs_has_foreign_fabric(context);
    outcome = vote(comm, comm->minimum, objects ? 0 : NOBODY, 0);
    return outcome.objector == NOBODY || settle(comm, &outcome);
}

static bool misses_neighbours(farside_win_t *win, int neighbours)
{
    int reached = 0;
    (void)farside_win_neighbours(win, &reached);
    if (reached < neighbours)
        fs_mpi_set_error_text("farside can share memory with %d of the %d other ranks on its host; "
                              "give their containers one network namespace",
                              reached - 1, neighbours - 1);
    return reached < neighbours;
}

/* Zero if there is no randomness to be had; the check then counts for no other communicator. */
static int64_t new_check_id(void)
{
    uint64_t id;
    return getrandom(&id, sizeof id, GRND_NONBLOCK) == sizeof id ? (int64_t)(id >> 1) : 0;
}

static bool passes_sharing_check(fs_mpi_comm_t *comm, farside_win_t *win, int neighbours)
{
    ballot_t outcome =
        vote(comm, comm->minimum, misses_neighbours(win, neighbours) ? 0 : NOBODY, new_check_id());
    pthread_mutex_lock(&lock);
    if (outcome.objector == NOBODY && comm->group.size >= passed_check.ranks) {
        passed_check.id = outcome.check_id;
        passed_check.ranks = comm->group.size;
    }
    pthread_mutex_unlock(&lock);
    return settle(comm, &outcome);
}

/* Whether the host is to make the window instead. */
static bool vote_after_failure(fs_mpi_comm_t *comm, blame_t blame)
{
    ballot_t outcome = vote(comm, comm->minimum, (int64_t)blame << 32, 0);
    blame = (blame_t)(outcome.objector >> 32);
    if (blame == BLAME_OWN_CALL || blame == BLAME_PROGRAM)
        return false;
    outcome.objector &= INT32_MAX;
    outcome.can_remember &= blame == BLAME_BREAKDOWN;
    settle(comm, &outcome);
    return true;
}

/* Origin buffers are not known yet, so any may be on a GPU unless the hints say otherwise. */
static bool objects_to(const fs_mpi_creation_t *creation)
{
    bool only_host_memory =
        *creation->hints->host_kinds ||
        (fs_mpi_allocates(&creation->recipe) && creation->hints->flags & FARSIDE_HINT_HOST_ORIGINS);
    return !only_host_memory && fs_has_foreign_gpu();
}

static bool system_could_give(MPI_Aint bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

/* `error` is the same on all ranks that did not refuse. */
static blame_t blame_for(const fs_mpi_recipe_t *recipe, int error)
{
    if (fs_mpi_allocates(recipe) && recipe->bytes > 0 && !system_could_give(recipe->bytes))
        return BLAME_OWN_CALL;
    if (error == MPI_ERR_ARG || error == MPI_ERR_RMA_FLAVOR || error == MPI_ERR_RMA_RANGE)
        return BLAME_PROGRAM;
    return error == MPI_ERR_OTHER ? BLAME_BREAKDOWN : BLAME_SHORTAGE;
}

/* A window that works costs no vote: a rank's refusal travels in farside's first allgather. */
static int make(fs_mpi_comm_t *comm, fs_mpi_creation_t *creation, farside_win_t **win)
{
    int error = creation->error;
    fs_mpi_recipe_t recipe = creation->recipe;
    recipe.disp_unit = fs_max(recipe.disp_unit, 1);
    blame_t blame = error ? BLAME_OWN_CALL : BLAME_OBJECTION;
    if (error || objects_to(creation)) {
        fs_mpi_window_refuse(creation->context, &comm->group, &recipe);
        error = error ? error : MPI_ERR_OTHER;
    } else {
        error = fs_mpi_window_make(creation->context, &comm->group, &recipe, creation->hints, win);
        creation->recipe.base = recipe.base;
        if (!error)
            return MPI_SUCCESS;
        blame = blame_for(&recipe, error);
    }
    return vote_after_failure(comm, blame) ? FS_MPI_DECLINED : error;
}

int fs_mpi_admit(fs_mpi_comm_t *comm, fs_mpi_creation_t *creation, farside_win_t **win)
{
    int neighbours = 0;
    if (comm->verdict == FS_MPI_DECLINE ||
        (comm->verdict == FS_MPI_UNDECIDED &&
         !vote_before_window(comm, creation->context, &neighbours)))
        return FS_MPI_DECLINED;
    int error = creation->context ? make(comm, creation, win) : MPI_ERR_OTHER;
    if (error || !neighbours || passes_sharing_check(comm, *win, neighbours))
        return error;
    (void)farside_win_free(*win);
    *win = NULL;
    return FS_MPI_DECLINED;
}
