/* The life of each rank, and what befalls it. */
#include "run.h"

#include <unistd.h>

#include "allocations.h"
#include "files.h"
#include "verdict.h"

typedef struct mishap {
    event_t event;
    const step_t *step;
} mishap_t;

/* Its own operations may be left half done, and so may those that no flush has to confirm. */
static bool is_cut_short(const round_t *round, const step_t *step)
{
    return step->kind == ACCESS &&
           (step->rank == world.victim || (step->target == world.victim && !is_passive(round)));
}

static void kill_victim(void)
{
    round_t *round = world.fatal_round;
    if (world.death_time)
        return;
    world.death_time = virtual_now;
    note_progress();
    for (const step_t *step = round->steps; step < round->steps + round->step_count; step++)
        if (is_cut_short(round, step))
            part_of(round->window, step->target)->slots[step->slot].unknown = true;
    for (int i = 0; i < world.setup->threads; i++)
        locks_forget(&world.ranks[world.victim].actors[i]);
    latch_arrive(&round[1].entered);
    process_kill(&processes[world.victim]);
}

static void on_kill(event_t *event)
{
    (void)event;
    kill_victim();
}

static void on_continue(event_t *event)
{
    process_continue(&processes[FS_CONTAINER_OF(event, mishap_t, event)->step->target]);
}

static void on_stop(event_t *event)
{
    const step_t *step = FS_CONTAINER_OF(event, mishap_t, event)->step;
    process_stop(&processes[step->target]);
    excuse_for(step->time);
    event->run = on_continue;
    event_schedule(event, virtual_now + step->time);
}

void mishap_start(const step_t *step)
{
    if (step->kind == COMPUTE) {
        thread_begin("computing");
        excuse_for(step->time);
        thread_sleep(step->time);
        return;
    }
    mishap_t *mishap = untracked_alloc(sizeof *mishap);
    *mishap = (mishap_t){.event.run = step->kind == STOP ? on_stop : on_kill, .step = step};
    event_schedule(&mishap->event, virtual_now + step->delay);
}

static void play_round(int index, round_t *round)
{
    static void (*const players[])(actor_t *) = {
        [CREATE] = window_create,   [FREE] = window_free,        [FENCE] = epoch_fence,
        [PSCW] = epoch_pscw,        [LOCKS] = epoch_locks,       [HANDOVER] = epoch_handover,
        [INSPECT] = window_inspect, [REATTACH] = window_reattach};
    rank_t *rank = &world.ranks[index];
    this_thread->step = round->heading->number;
    if (round->has_barrier)
        host_barrier(&round->entered, &rank->host);
    if (!is_member(round->window, index))
        return;
    for (int i = 0; i < world.setup->threads; i++) {
        rank->actors[i] = (actor_t){.rank = index,
                                    .thread = i,
                                    .host = &rank->host,
                                    .round = round,
                                    .window = round->window,
                                    .win = part_of(round->window, index)->win};
        fs_list_init(&rank->actors[i].operations);
    }
    players[round->heading->kind](rank->actors);
    if (round == world.fatal_round && index == world.victim)
        kill_victim();
}

static void start_rank(int index)
{
    const setup_t *setup = world.setup;
    host_t *host = &world.ranks[index].host;
    random_t random = random_stream(setup->seed, -1 - index);
    bool manual = setup->manual_odds && one_in(&random, setup->manual_odds);
    bool threaded = setup->threads > 1 || one_in(&random, 4);
    host->polls = manual || one_in(&random, 2);
    host_start(host,
               (manual ? FARSIDE_CONTEXT_MANUAL_PROGRESS : 0) |
                   (threaded ? FARSIDE_CONTEXT_THREADS : 0),
               setup->looks_up);
    if (setup->looks_up)
        host_barrier(&world.started, host);
}

static void *run_rank(void *arg)
{
    process_t *process = arg;
    host_t *host = &world.ranks[process->index].host;
    start_rank(process->index);
    for (int i = 0; i < world.round_count; i++)
        play_round(process->index, &world.rounds[i]);
    this_thread->step = -1;
    if (world.ends_together)
        host_barrier(&world.ended, host);
    MUST(farside_context_destroy(host->context));
    int64_t leaked_blocks = process->blocks, leaked_descriptors = files_close_all(process);
    int64_t leaked_mappings = mappings_drop_all(process);
    CHECK_EQ(leaked_blocks, 0);
    CHECK_EQ(leaked_descriptors, 0);
    CHECK_EQ(leaked_mappings, 0);
    return NULL;
}

uint64_t program_run(const program_t *program)
{
    /* Against a loop that never comes to a seam, so that virtual time stands still. */
    enum { MOST_REAL_SECONDS = 120 };
    alarm(MOST_REAL_SECONDS + (unsigned)program->setup.ranks);
    setup_start(&program->setup);
    plan(program);
    for (int i = 0; i < program->setup.ranks; i++)
        thread_start(&processes[i], "the main thread", run_rank, &processes[i]);
    note_progress();
    if (!machine_run(&world.deadline))
        report_hang();
    return machine_digest;
}
