#include "pmpi/handover.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "pmpi/errors.h"
#include "pmpi/progress.h"

/* A set-up takes dozens of steps. Without this time from the first waits it takes as many runs. */
#define MOST_LINGERING (100 * FS_MILLISECOND)

void fs_handover_explain(const char *why)
{
    static atomic_flag spoken = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&spoken))
        farside_log("an all-to-all is left to the MPI library: %s", why);
}

bool fs_handover_is_needless(const fs_handover_t *handover)
{
    const fs_setup_t *setup = handover->setup;
    return handover->settled && !setup->plan && !setup->send.mirror && !setup->receive.mirror;
}

/* `obstacle` is null if there is a plan. */
static void settle(fs_handover_t *handover, const char *obstacle)
{
    handover->settled = true;
    fs_channel_close(&handover->setup->channel);
    if (obstacle && handover->explains)
        fs_handover_explain(obstacle);
}

static const char *obstacle_in(unsigned votes)
{
    if (!(votes & FS_JOINS) || (votes & FS_SUITS_HOST && !(votes & FS_ASKS)))
        return "not every rank asks for a plan, by FARSIDE_ALLTOALL or the key farside_exchange";
    if (votes & FS_SUITS_HOST && !(votes & FS_SUITS_PLAN))
        return "the receive blocks of a rank lie too far apart";
    return NULL;
}

static bool test_vote(fs_handover_t *handover)
{
    unsigned votes;
    if (!handover->ballot || !fs_ballot_test(handover->ballot, &votes))
        return !handover->ballot;
    handover->ballot = NULL;
    const char *obstacle = obstacle_in(votes);
    if (obstacle)
        settle(handover, obstacle);
    else
        fs_setup_begin(handover->setup);
    return true;
}

static void start_tally(fs_handover_t *handover)
{
    fs_channel_t *channel = &handover->setup->channel;
    channel->ready = !handover->setup->under_way;
    fs_repeated_start(&channel->tally);
    handover->tallying = true;
}

static bool test_tally(fs_handover_t *handover)
{
    fs_setup_t *setup = handover->setup;
    if (!handover->tallying || !fs_repeated_test(&setup->channel.tally))
        return !handover->tallying;
    handover->tallying = false;
    if (setup->channel.all_ready && !setup->channel.tally.error)
        settle(handover, setup->plan ? NULL : "farside cannot make a plan for it");
    return true;
}

static int start_on_host(fs_handover_t *handover)
{
    int error = fs_side_to_mirror(&handover->setup->send);
    if (error)
        return error;
    fs_repeated_start(&handover->hosts);
    fs_setups_advance();
    if (handover->hosts.active && !handover->ballot && !handover->settled)
        start_tally(handover);
    return MPI_SUCCESS;
}

static int start_on_plan(fs_handover_t *handover)
{
    fs_side_drop_mirror(&handover->setup->send);
    fs_side_drop_mirror(&handover->setup->receive);
    return fs_mpi_result(farside_exchange_start(handover->setup->plan));
}

int fs_handover_start(fs_handover_t *handover, const char *call)
{
    handover->by_plan = handover->settled && handover->setup->plan;
    handover->hosts.error = MPI_SUCCESS;
    int error = handover->by_plan ? start_on_plan(handover) : start_on_host(handover);
    handover->running = !error && !handover->hosts.error;
    return error ? fs_raise_on_comm(handover->setup->comm, call, error) : handover->hosts.error;
}

static void note_end(fs_handover_t *handover, int error)
{
    handover->running = false;
    handover->error = error;
    handover->cause = error ? strdup(fs_mpi_error_text()) : NULL;
}

static void test_on_host(fs_handover_t *handover)
{
    bool done = test_vote(handover) && test_tally(handover) && fs_repeated_test(&handover->hosts);
    fs_setups_advance();
    if (done)
        note_end(handover, handover->hosts.error ? MPI_SUCCESS
                                                 : fs_side_from_mirror(&handover->setup->receive));
}

static void test_on_plan(fs_handover_t *handover)
{
    bool done = false;
    farside_status_t status = farside_exchange_test(handover->setup->plan, &done);
    if (done)
        note_end(handover, fs_mpi_result(status));
}

bool fs_handover_test(fs_handover_t *handover)
{
    if (handover->running)
        (handover->by_plan ? test_on_plan : test_on_host)(handover);
    return !handover->running;
}

/* The other ranks may be anywhere, so the time is bounded. */
static void linger(fs_handover_t *handover)
{
    int64_t since = fs_now() - handover->lingered;
    while (handover->setup->under_way && handover->lingered < MOST_LINGERING) {
        fs_mpi_host_progress(NULL);
        fs_setups_advance();
        sched_yield();
        handover->lingered = fs_now() - since;
    }
}

static void wait_on_host(fs_handover_t *handover)
{
    while (handover->running)
        test_on_host(handover);
    linger(handover);
}

int fs_handover_finish(fs_handover_t *handover, const char *call)
{
    if (handover->running && handover->by_plan)
        note_end(handover, fs_mpi_result(farside_exchange_wait(handover->setup->plan)));
    else if (handover->running)
        wait_on_host(handover);
    if (!handover->error)
        return handover->hosts.error;
    fs_mpi_set_error_text("%s", handover->cause ? handover->cause : "the all-to-all failed");
    free(handover->cause);
    return fs_raise_on_comm(handover->setup->comm, call, handover->error);
}

void fs_handover_destroy(fs_handover_t *handover)
{
    if (handover->ballot)
        fs_ballot_abandon(handover->ballot);
    fs_setup_release(handover->setup);
}
