/* Turns a program into rounds. All that ranks must agree on is decided here, before they start. */
#include "allocations.h"
#include "model.h"

world_t world;

static void lay_out_part(window_t *window, part_t *part, int rank)
{
    const step_t *step = window->step;
    bool dynamic = step->flavor == FARSIDE_FLAVOR_DYNAMIC;
    int64_t whom = has_hint(window, FARSIDE_HINT_SAME_DISP_UNIT) ? 0 : rank;
    part->disp_unit = dynamic ? 1 : (const int64_t[]){1, 1, 4, 8}[step_choice(step, whom, 4)];
    if (!part->targeted && !has_hint(window, FARSIDE_HINT_SAME_SIZE) &&
        (window->size > 8 || step_choice(step, rank, 3) == 0))
        return;
    for (int i = 0; i < SLOTS; i++) {
        slot_t *slot = &part->slots[i];
        slot->bytes = i == COUNTER_SLOT ? COUNTERS * (int64_t)sizeof(int64_t) : step->bytes;
        slot->model = untracked_alloc((uint64_t)slot->bytes);
        slot->round = -1;
        part->bytes += slot->bytes;
    }
}

static void add_member(window_t *window, int rank)
{
    int member = window->member_of[rank] = window->size++;
    window->hosts[member] = &world.ranks[rank].host;
    window->parts[member].writer = NOBODY;
}

static window_t *new_window(const step_t *step, int absent)
{
    int ranks = world.setup->ranks, most = step->members.count;
    window_t *window = untracked_alloc(sizeof *window);
    window->step = step;
    window->member_of = memset(untracked_alloc(ranks * sizeof(int)), -1, ranks * sizeof(int));
    window->hosts = untracked_alloc(most * sizeof *window->hosts);
    window->parts = untracked_alloc(most * sizeof *window->parts);
    for (int i = 0; i < most; i++)
        if (member_at(&step->members, i, ranks) != absent)
            add_member(window, member_at(&step->members, i, ranks));
    for (int i = 0; i < window->size; i++)
        window->parts[i].seat =
            (seat_t){window->hosts[i], window->hosts, i, window->size, &window->gathers};
    return window;
}

static window_t *find_window(int number)
{
    for (int i = 0; i < world.round_count; i++)
        if (world.rounds[i].window->step->number == number && !world.rounds[i].window->freed)
            return world.rounds[i].window;
    return NULL;
}

/* MPI wants ranks to have left one kind of epoch before any enters another. */
static bool needs_barrier(const round_t *round, const round_t *latest)
{
    const step_t *now = round->heading, *before = latest->heading;
    if (now->kind == FREE)
        return is_member(round->window, round->absent);
    if (now->kind == HANDOVER || now->kind == REATTACH || now->kind == INSPECT ||
        before->kind == INSPECT || before->kind == REATTACH)
        return true;
    if (before->kind == CREATE)
        return before->flavor == FARSIDE_FLAVOR_DYNAMIC;
    if (is_passive(round) && is_passive(latest))
        return now->nocheck != before->nocheck;
    /* Programs take a closing fence for that barrier, though it may return before its operations
     * end. */
    return now->kind != before->kind && !(before->kind == FENCE && now->kind == LOCKS);
}

static void note_steps(round_t *round)
{
    for (const step_t *step = round->steps; step < round->steps + round->step_count; step++) {
        if (step->kind == ACCESS && is_member(round->window, step->target))
            part_of(round->window, step->target)->targeted = true;
        world.ends_together |= step->kind == STOP && step->time > FS_SECOND;
        if (step->kind == KILL) {
            world.victim = step->rank;
            world.fatal_round = round;
            round->has_barrier = true;
        }
    }
}

static void add_round(const step_t *heading, int step_count)
{
    int absent = world.fatal_round ? world.victim : NOBODY;
    window_t *window =
        heading->kind == CREATE ? new_window(heading, absent) : find_window(heading->window);
    if (!window)
        return;
    round_t *round = &world.rounds[world.round_count];
    *round = (round_t){.index = world.round_count++,
                       .heading = heading,
                       .steps = heading + 1,
                       .step_count = step_count,
                       .window = window,
                       .absent = absent};
    /* The death itself arrives at the barrier that follows it. */
    bool follows_death = world.fatal_round && world.fatal_round + 1 == round;
    round->has_barrier = follows_death || (window->latest && needs_barrier(round, window->latest));
    note_steps(round);
    if (!round->has_barrier && window->latest && window->latest != world.fatal_round &&
        window->latest->heading->kind == heading->kind)
        round->previous_epoch = window->latest;
    window->latest = round;
    window->freed = heading->kind == FREE;
    latch_init(&round->entered, world.setup->ranks - (absent != NOBODY && !follows_death));
    int members = window->size - is_member(window, absent);
    latch_init(&round->halfway, members);
    latch_init(&round->issued, members);
    latch_init(&round->left, members);
    latch_init(&round->offered, 1);
    latch_init(&round->taken, 1);
}

static void add_last_round(step_kind_t kind, const window_t *window)
{
    step_t *heading = untracked_alloc(sizeof *heading);
    *heading = (step_t){.kind = kind, .number = -1, .window = window->step->number};
    add_round(heading, 0);
}

static void finish_window(window_t *window)
{
    if (!window->freed) {
        if (step_choice(window->step, MOST_PROCESSES, 2))
            add_last_round(INSPECT, window);
        add_last_round(FREE, window);
    }
    for (int rank = 0; rank < world.setup->ranks; rank++)
        if (is_member(window, rank))
            lay_out_part(window, part_of(window, rank), rank);
}

void plan(const program_t *program)
{
    const setup_t *setup = &program->setup;
    world = (world_t){.setup = setup, .victim = NOBODY, .ends_together = setup->seed % 2};
    world.ranks = untracked_alloc(setup->ranks * sizeof *world.ranks);
    int headings = 0;
    for (int i = 0; i < program->count; i++)
        headings += is_heading(&program->steps[i]);
    world.rounds = untracked_alloc(3 * (uint64_t)headings * sizeof *world.rounds);
    for (int at = 0, end; at < program->count; at = end) {
        for (end = at + 1; end < program->count && !is_heading(&program->steps[end]);)
            end++;
        add_round(&program->steps[at], end - at - 1);
    }
    for (int i = 0; i < world.round_count; i++)
        if (world.rounds[i].heading->kind == CREATE)
            finish_window(world.rounds[i].window);
    latch_init(&world.started, setup->ranks);
    latch_init(&world.ended, setup->ranks - (world.victim != NOBODY));
}
