/* Rounds in which ranks access a window, from all of their threads. */
#include "arena.h"
#include "operation.h"
#include "verdict.h"

static const step_t *end_of(const round_t *round)
{
    return round->steps + round->step_count;
}

/* Whether it needs an epoch on a target that can have one. Locks also try a dead one. */
static bool reaches_target(const round_t *round, const step_t *step)
{
    const window_t *window = round->window;
    if (step->kind == REFUSED && is_member(window, world.victim))
        return false;
    return (step->kind == ACCESS || step->kind == REFUSED) && step->rank != round->absent &&
           is_member(window, step->rank) && is_member(window, step->target) &&
           (step->target != round->absent || is_passive(round));
}

static bool locks_each(const actor_t *actor)
{
    return is_passive(actor->round) && !actor->locks_all;
}

/* A slot is used by one thread, and so is a lock. */
static int thread_for(const actor_t *actor, const step_t *step)
{
    return (step->target + (locks_each(actor) ? 0 : step->slot)) % world.setup->threads;
}

static void take_step(actor_t *actor, const step_t *step)
{
    this_thread->step = step->number;
    if (step->kind >= COMPUTE)
        mishap_start(step);
    if (!reaches_target(actor->round, step) || (actor->failed && is_affected(actor, step->target)))
        return;
    if (is_passive(actor->round) && !lock_for(actor, step))
        return;
    if (step->kind == REFUSED)
        access_refuse(actor, step);
    else if (access_perform(actor, step) && step->flush)
        flush(actor, step->flush, step->target);
}

static void *take_steps(void *arg)
{
    actor_t *actor = arg;
    for (const step_t *step = actor->round->steps; step < end_of(actor->round); step++)
        if (step->rank == actor->rank && thread_for(actor, step) == actor->thread)
            take_step(actor, step);
    this_thread->step = actor->round->heading->number;
    if (locks_each(actor))
        unlock_each(actor);
    return NULL;
}

static bool has_steps(const actor_t *actor)
{
    for (const step_t *step = actor->round->steps; step < end_of(actor->round); step++)
        if (step->rank == actor->rank && thread_for(actor, step) == actor->thread)
            return true;
    return false;
}

/* `actors` are all of a rank's, and the caller is the first. */
static void run_threads(actor_t *actors)
{
    thread_t *threads[MOST_THREADS] = {0};
    for (int i = 0; i < world.setup->threads; i++) {
        actors[i].locks_all = actors->locks_all;
        actors[i].shares_epoch = world.setup->threads > 1;
        if (i > 0 && has_steps(&actors[i]))
            threads[i] = thread_start(this_thread->process, "a thread", take_steps, &actors[i]);
    }
    take_steps(actors);
    thread_begin("its other threads");
    for (int i = 1; i < world.setup->threads; i++)
        if (threads[i])
            thread_join(threads[i]);
    latch_arrive(&actors->round->issued);
}

#define CLOSE(actors, call) COMPLETE(actors, world.setup->threads, EVERYONE, AT_TARGET, call)

static bool leaves_fence_open(const round_t *round)
{
    const round_t *next = round + 1;
    return next < world.rounds + world.round_count && next->previous_epoch == round &&
           step_choice(round->heading, 0, 4);
}

void epoch_fence(actor_t *actor)
{
    const round_t *round = actor->round;
    farside_win_t *win = actor->win;
    if (is_member(actor->window, round->absent)) {
        if (CALL(actor, EVERYONE, farside_win_fence(win, 0)))
            FAIL("a fence has succeeded without a dead rank");
        latch_arrive(&actor->round->issued);
        return;
    }
    unsigned opening = step_choice(round->heading, 1, 2) ? FARSIDE_MODE_NOPRECEDE : 0;
    if (!round->previous_epoch || !leaves_fence_open(round->previous_epoch))
        if (!CALL(actor, EVERYONE, farside_win_fence(win, opening)))
            for (int i = 1; i < world.setup->threads; i++)
                actor[i].failed = true;
    run_threads(actor);
    unsigned closing = leaves_fence_open(round) ? 0 : FARSIDE_MODE_NOSUCCEED;
    if (CLOSE(actor, farside_win_fence(win, closing)) && round != world.fatal_round)
        part_compare(actor);
}

/* The members that this rank accesses in the round, or that access it. */
static int list_partners(const actor_t *actor, bool targets, int *members)
{
    int count = 0;
    for (const step_t *step = actor->round->steps; step < end_of(actor->round); step++) {
        if (!reaches_target(actor->round, step) ||
            (targets ? step->rank : step->target) != actor->rank)
            continue;
        int at = 0;
        members[count] = actor->window->member_of[targets ? step->target : step->rank];
        while (members[at] != members[count])
            at++;
        count += at == count;
    }
    return count;
}

static farside_status_t test_until_done(farside_win_t *win)
{
    enum { TESTS_PER_DOZE = 16 };
    farside_status_t status = FARSIDE_OK;
    bool done = false;
    for (int tests = 1; status == FARSIDE_OK && !done; tests++) {
        status = farside_win_test(win, &done);
        if (tests % TESTS_PER_DOZE == 0)
            thread_doze();
    }
    return status;
}

void epoch_pscw(actor_t *actor)
{
    round_t *round = actor->round;
    farside_win_t *win = actor->win;
    unsigned assertions = round->heading->nocheck ? FARSIDE_MODE_NOCHECK : 0;
    int *members = sim_malloc((round->step_count + 1) * sizeof *members);
    int count = list_partners(actor, false, members);
    MUST(farside_win_post(win, members, count, assertions));
    if (assertions)
        host_barrier(&round->halfway, actor->host);
    count = list_partners(actor, true, members);
    MUST(farside_win_start(win, members, count, assertions));
    sim_free(members);
    run_threads(actor);
    CLOSE(actor, farside_win_complete(win));
    if (step_choice(round->heading, actor->rank, 3) ? CALL(actor, EVERYONE, farside_win_wait(win))
                                                    : CALL(actor, EVERYONE, test_until_done(win)))
        part_compare(actor);
}

void epoch_locks(actor_t *actor)
{
    const step_t *heading = actor->round->heading;
    unsigned assertions = heading->nocheck ? FARSIDE_MODE_NOCHECK : 0;
    actor->locks_all =
        heading->lock_all_odds && step_choice(heading, actor->rank, heading->lock_all_odds) == 0;
    for (int i = 0; actor->locks_all && actor->rank == world.victim && i < actor->window->size; i++)
        actor->window->parts[i].orphaned = true;
    if (actor->locks_all && !CALL(actor, EVERYONE, farside_win_lock_all(actor->win, assertions))) {
        actor->locks_all = false;
        return;
    }
    run_threads(actor);
    if (!actor->locks_all)
        return;
    for (int i = 0; i < world.setup->threads; i++)
        locks_forget(&actor[i]);
    CLOSE(actor, farside_win_unlock_all(actor->win));
    actor->locks_all = false;
}

/* The origin only polls meanwhile: a notification needs no flush. */
static void hand_over(actor_t *actor, const step_t *step)
{
    round_t *round = actor->round;
    host_t polling = {.context = actor->host->context, .polls = true};
    round->hands_over = lock_for(actor, step) && access_perform(actor, step);
    latch_arrive(&round->offered);
    latch_await(&round->taken, &polling, "the target of its notification");
    unlock_each(actor);
}

static void take_over(actor_t *actor, const step_t *step)
{
    round_t *round = actor->round;
    slot_t *slot = &part_of(actor->window, actor->rank)->slots[step->slot];
    latch_await(&round->offered, actor->host, "the origin of a notification");
    if (round->hands_over) {
        int from = actor->window->member_of[step->rank];
        MUST(farside_notify_wait(actor->win, step->slot, slot->notified, from));
        slot_compare(actor->window, actor->rank, step->slot);
        slot_refill(slot, &(random_t){step->seed + 1});
        MUST(farside_win_sync(actor->win));
    }
    latch_arrive(&round->taken);
}

void epoch_handover(actor_t *actor)
{
    const round_t *round = actor->round;
    const step_t *step = round->steps;
    if (!round->step_count || !reaches_target(round, step) || step->rank == step->target ||
        (round->absent != NOBODY && is_affected(actor, step->target)))
        return;
    this_thread->step = step->number;
    if (actor->rank == step->rank)
        hand_over(actor, step);
    else if (actor->rank == step->target)
        take_over(actor, step);
}
