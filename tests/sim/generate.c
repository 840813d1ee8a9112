/* Writes the program of a seed. */
#include "program.h"

enum { MOST_WINDOWS = 3, LONGEST_EPOCH = 200 };

/* Faults hide in coincidences, so some programs keep to a theme. */
typedef enum theme {
    NO_THEME,
    CHURN,      /* one kind of window, again and again */
    CONTENTION, /* exclusive locks and the slot that they guard */
    ALTERNATION /* short epochs of fences and of locks, in turn */
} theme_t;

typedef struct writer {
    program_t *program;
    random_t random;
    const step_t *windows[MOST_WINDOWS];
    const step_t *window; /* of the current round */
    step_t latest;        /* access, near which the next one often falls */
    int64_t slot_bytes;   /* windows of one size reuse each other's memory */

    int roaming_odds; /* one access in so many goes to another place than the last */
    theme_t theme;
    bool kills;
    bool has_killed;
} writer_t;

static step_t *add(writer_t *writer, step_kind_t kind)
{
    program_t *program = writer->program;
    step_t *step = &program->steps[program->count];
    *step = (step_t){.kind = kind, .number = program->count++};
    step->seed = random_bits(&writer->random);
    step->window = writer->window ? writer->window->number : -1;
    return step;
}

static int member(const writer_t *writer, int64_t index)
{
    return member_at(&writer->window->members, (int)index, writer->program->setup.ranks);
}

static int any_member(writer_t *writer)
{
    return member(writer, random_below(&writer->random, writer->window->members.count));
}

static int owner_of(const writer_t *writer, const step_t *chooser, int target, int slot)
{
    int64_t whom = -1 - 2 * (target * SLOTS + slot), count = writer->window->members.count;
    int owner = member(writer, step_choice(chooser, whom, count));
    /* A rank's own part is the least eventful. */
    return owner != target ? owner : member(writer, step_choice(chooser, whom - 1, count));
}

static members_t choose_members(writer_t *writer, farside_flavor_t flavor)
{
    random_t *random = &writer->random;
    int ranks = writer->program->setup.ranks, per_host = writer->program->setup.machine.per_host;
    int first = (int)random_below(random, ranks);
    if (flavor == FARSIDE_FLAVOR_SHARED) {
        first -= first % per_host;
        return (members_t){first, (int)fs_min(per_host, ranks - first), 1};
    }
    /* Between two ranks a fence can take short cuts. */
    if (writer->theme == ALTERNATION && ranks <= 8 && !one_in(random, 3))
        return (members_t){first, 2, ranks / 2};
    if (!writer->window || !one_in(random, 3))
        return (members_t){one_in(random, 2) ? first : 0, ranks, 1};
    int stride = ranks > 3 && one_in(random, 2) ? 2 : 1;
    return (members_t){first, 2 + (int)random_below(random, ranks / stride - 1), stride};
}

static int64_t choose_slot_bytes(random_t *random, int ranks)
{
    if (ranks <= 4 && one_in(random, 300))
        return 1200 << 10;
    if (ranks <= 8 && one_in(random, 25))
        return 160 << 10;
    return CHOOSE(random, 64, 256, 256, 2048, 2048, 6 << 10, 20 << 10);
}

static uint64_t choose_hints(random_t *random)
{
    static const uint64_t hints[] = {FARSIDE_HINT_LAZY_LOCKS,       FARSIDE_HINT_LAZY_LOCKS,
                                     FARSIDE_HINT_WORD_ATOMICS,     FARSIDE_HINT_NO_LOCKS,
                                     FARSIDE_HINT_SAME_SIZE,        FARSIDE_HINT_SAME_DISP_UNIT,
                                     FARSIDE_HINT_SHARED_NONCONTIG, FARSIDE_HINT_HOST_ORIGINS};
    uint64_t chosen = 0;
    for (size_t i = 0; i < FS_COUNT_OF(hints); i++)
        chosen |= one_in(random, 6) ? hints[i] : 0;
    return chosen;
}

static const step_t *add_create(writer_t *writer)
{
    random_t *random = &writer->random;
    const setup_t *setup = &writer->program->setup;
    step_t *step = add(writer, CREATE);
    step->window = step->number;
    step->flavor = (farside_flavor_t)CHOOSE(random, FARSIDE_FLAVOR_CREATE, FARSIDE_FLAVOR_ALLOCATE,
                                            FARSIDE_FLAVOR_DYNAMIC);
    if (setup->machine.per_host > 1 && setup->ranks < MOST_PROCESSES / 2 && one_in(random, 6))
        step->flavor = FARSIDE_FLAVOR_SHARED;
    bool again = writer->theme == CHURN && writer->window;
    if (again)
        step->flavor = writer->window->flavor;
    step->members = again ? writer->window->members : choose_members(writer, step->flavor);
    step->hints = choose_hints(random);
    step->flags = (one_in(random, 5) ? FARSIDE_WIN_PARTIAL_RECEIVES : 0) |
                  (one_in(random, 5) ? FARSIDE_WIN_OPTIONAL_ATTACH : 0);
    if (writer->theme != CHURN && (!writer->slot_bytes || one_in(random, 3)))
        writer->slot_bytes = choose_slot_bytes(random, setup->ranks);
    step->bytes = writer->slot_bytes;
    return step;
}

static farside_element_t choose_element(writer_t *writer, call_t call)
{
    random_t *random = &writer->random;
    if (call <= GET && one_in(random, 2))
        return FARSIDE_ELEMENT_MIXED;
    for (;;) {
        farside_element_t element = FIRST_ELEMENT + random_below(random, ELEMENT_END - 1);
        if (call != SWAP || element_takes(element, FARSIDE_OP_BAND) ||
            element == FARSIDE_ELEMENT_BOOL)
            return element;
    }
}

static farside_op_t choose_op(random_t *random, const step_t *step)
{
    /* Atomic reads have a route of their own. */
    if (step->call != ACCUMULATE && one_in(random, 3))
        return FARSIDE_OP_NO_OP;
    for (;;) {
        farside_op_t op = (farside_op_t)random_below(random, OP_END);
        if (element_takes(step->element, op) &&
            (op != FARSIDE_OP_NO_OP || step->call != ACCUMULATE))
            return op;
    }
}

/* Spread over all orders of magnitude, and often with many divisors, for deep types. */
static int64_t choose_bytes(writer_t *writer, const step_t *step)
{
    random_t *random = &writer->random;
    int64_t unit = step->element ? element_bytes(step->element) : 1;
    if (step->call == FETCH_AND_OP || step->call == SWAP)
        return unit;
    if (one_in(random, 50))
        return 0;
    int64_t most = (writer->window->bytes / 2 / unit) >> CHOOSE(random, 0, 0, 1, 3, 5, 8, 12);
    int64_t count = step->call > GET && most > 4096 && !one_in(random, 8) ? 4096 : most;
    count = 1 + random_below(random, count);
    return unit * (count > 24 && !one_in(random, 4) ? count - count % 24 : count);
}

static void choose_place(writer_t *writer, const step_t *heading, step_t *step)
{
    random_t *random = &writer->random;
    const step_t *latest = &writer->latest;
    bool near = latest->kind == ACCESS && latest->window == step->window &&
                !one_in(random, writer->roaming_odds);
    step->target = near ? latest->target : any_member(writer);
    step->slot = near && !one_in(random, writer->roaming_odds) ? latest->slot
                                                               : (int)random_below(random, SLOTS);
    if (writer->theme == CONTENTION && !one_in(random, 4))
        step->slot = GUARDED_SLOT;
    if (heading->kind == HANDOVER)
        step->slot %= PRIVATE_SLOTS;
    if (step->slot < PRIVATE_SLOTS)
        step->rank = owner_of(writer, writer->window, step->target, step->slot);
    else if (step->slot == GUARDED_SLOT && heading->kind != LOCKS)
        step->rank = owner_of(writer, heading, step->target, step->slot);
    else
        step->rank = any_member(writer);
}

static void choose_count(writer_t *writer, step_t *step)
{
    random_t *random = &writer->random;
    step->call = (call_t)CHOOSE(random, ACCUMULATE, GET_ACCUMULATE, FETCH_AND_OP);
    step->element = FARSIDE_ELEMENT_INT64;
    step->op = step->call != ACCUMULATE && one_in(random, 2) ? FARSIDE_OP_NO_OP : FARSIDE_OP_SUM;
    bool one = step->call == FETCH_AND_OP;
    step->bytes = (int64_t)sizeof(int64_t) * (one ? 1 : 1 + random_below(random, COUNTERS));
}

static void choose_call(writer_t *writer, const step_t *heading, step_t *step)
{
    random_t *random = &writer->random;
    step->call = (call_t)CHOOSE(random, PUT, PUT, PUT, PUT, GET, GET, GET, ACCUMULATE, ACCUMULATE,
                                GET_ACCUMULATE, FETCH_AND_OP, SWAP);
    /* Accumulates seldom take the route of puts and gets. */
    if (one_in(random, 3))
        step->call = writer->latest.call > GET ? (call_t)CHOOSE(random, PUT, GET) : ACCUMULATE;
    if (heading->kind == HANDOVER)
        step->call = (call_t)CHOOSE(random, PUT, GET, ACCUMULATE);
    step->element = choose_element(writer, step->call);
    step->bytes = choose_bytes(writer, step);
    step->op = step->call == GET                         ? FARSIDE_OP_NO_OP
               : step->call == PUT || step->call == SWAP ? FARSIDE_OP_REPLACE
                                                         : choose_op(random, step);
    if (heading->kind == LOCKS && step->call <= GET && one_in(random, 6))
        step->call = step->call == PUT ? STORE : LOAD;
}

static void add_access(writer_t *writer, const step_t *heading)
{
    random_t *random = &writer->random;
    step_t *step = add(writer, ACCESS);
    choose_place(writer, heading, step);
    if (step->slot == COUNTER_SLOT)
        choose_count(writer, step);
    else
        choose_call(writer, heading, step);
    bool in_handover = heading->kind == HANDOVER;
    step->typed = one_in(random, 2);
    step->notifies = step->call <= GET_ACCUMULATE && (in_handover || one_in(random, 6));
    if (step->call <= GET_ACCUMULATE && one_in(random, 3))
        step->form = (form_t)CHOOSE(random, WAITED, TESTED, CALLED_BACK, KEPT, DROPPED);
    if (heading->kind == LOCKS && one_in(random, 3))
        step->flush =
            (flush_t)CHOOSE(random, FLUSH, FLUSH, FLUSH_ALL, FLUSH_LOCAL, FLUSH_LOCAL_ALL);
    step->exclusive = heading->kind == LOCKS && !heading->nocheck &&
                      !one_in(random, writer->theme == CONTENTION ? 5 : 2);
    step->repeats = 1;
    if (!in_handover && one_in(random, 8))
        step->repeats +=
            (int)random_below(random, step->bytes < 256 && one_in(random, 8) ? 300 : 8);
    writer->latest = *step;
}

static int64_t choose_time(random_t *random, int64_t most)
{
    return 1 + random_below(random, most >> random_below(random, 12));
}

static void add_mishap(writer_t *writer)
{
    random_t *random = &writer->random;
    step_t *step = add(writer, (step_kind_t)CHOOSE(random, REFUSED, COMPUTE, STOP));
    step->rank = any_member(writer);
    step->target = any_member(writer);
    step->refusal = (refusal_t)random_below(random, REFUSALS);
    step->delay = choose_time(random, 100 * FS_MICROSECOND);
    step->time = choose_time(random, (one_in(random, 10) ? 300 : 10) * FS_MILLISECOND);
    if (step->kind == STOP && !writer->kills && one_in(random, 200))
        step->time = 7 * FS_SECOND;
}

static void add_kill(writer_t *writer)
{
    step_t *step = add(writer, KILL);
    bool was_busy = writer->latest.kind == ACCESS && writer->latest.window == step->window;
    step->rank = was_busy ? (int)CHOOSE(&writer->random, writer->latest.rank, writer->latest.target)
                          : any_member(writer);
    step->delay = choose_time(&writer->random, 500 * FS_MICROSECOND);
    writer->has_killed = true;
}

static void add_epoch(writer_t *writer, step_kind_t kind)
{
    random_t *random = &writer->random;
    step_t *heading = add(writer, kind);
    heading->nocheck = kind != FENCE && one_in(random, writer->theme == ALTERNATION ? 2 : 8);
    heading->lock_all_odds = (int)CHOOSE(random, 0, 0, 1, 2, 3);
    int members = writer->window->members.count;
    int64_t most = fs_min(writer->theme == ALTERNATION ? members : 6 + 2 * members, LONGEST_EPOCH);
    for (int64_t left = 1 + random_below(random, most); left > 0; left--) {
        if (writer->kills && !writer->has_killed && one_in(random, 2 * most))
            add_kill(writer);
        else if (one_in(random, 12))
            add_mishap(writer);
        else
            add_access(writer, heading);
    }
}

static void add_reattach(writer_t *writer)
{
    step_t *step = add(writer, REATTACH);
    bool near = writer->latest.kind == ACCESS && writer->latest.window == step->window;
    step->target = near ? writer->latest.target : any_member(writer);
    step->slot = writer->latest.slot % PRIVATE_SLOTS;
    step->rank = owner_of(writer, writer->window, step->target, step->slot);
    step->stops_origin = step->rank != step->target && one_in(&writer->random, 2);
    step->attaches = !one_in(&writer->random, 4);
}

static void add_round(writer_t *writer, step_kind_t *epoch)
{
    random_t *random = &writer->random;
    if (writer->window->flavor == FARSIDE_FLAVOR_DYNAMIC && one_in(random, 4)) {
        add_reattach(writer);
    } else if (one_in(random, 10)) {
        add(writer, INSPECT);
    } else if (one_in(random, 10)) {
        add_access(writer, add(writer, HANDOVER));
    } else {
        /* Epochs of one kind follow each other without a barrier of the host's. */
        if (writer->theme == ALTERNATION)
            *epoch = *epoch == FENCE ? LOCKS : FENCE;
        else if (writer->theme == CONTENTION)
            *epoch = LOCKS;
        else if (one_in(random, 1 + writer->roaming_odds))
            *epoch = (step_kind_t)CHOOSE(random, FENCE, PSCW, LOCKS, LOCKS);
        add_epoch(writer, *epoch);
    }
}

void program_generate(program_t *program, uint64_t seed, const options_t *options)
{
    program->setup = setup_choose(seed, options);
    program->count = 0;
    writer_t writer = {.program = program, .random = random_stream(seed, 3)};
    random_t *random = &writer.random;
    /* After a death all survivors talk to each other, which among a thousand takes minutes. */
    writer.kills = one_in(random, 8) && program->setup.ranks <= 256;
    /* A helper has only its timer to find a dead holder by. */
    program->setup.machine.late_timers &= !writer.kills;
    writer.roaming_odds = (int)CHOOSE(random, 2, 4, 16);
    writer.theme =
        one_in(random, 2) ? NO_THEME : (theme_t)CHOOSE(random, CHURN, CONTENTION, ALTERNATION);
    /* Large enough for a heap to give the pages back. */
    writer.slot_bytes = writer.theme == CHURN ? CHOOSE(random, 6 << 10, 20 << 10) : 0;
    step_kind_t epoch = (step_kind_t)CHOOSE(random, FENCE, PSCW, LOCKS, LOCKS);
    const step_t **window = writer.windows;
    int most_rounds = writer.theme == ALTERNATION && program->setup.ranks <= 8 ? 40 : 12;
    for (int64_t left = 2 + random_below(random, most_rounds); left > 0; left--) {
        if (one_in(random, 6))
            window = &writer.windows[random_below(random, MOST_WINDOWS)];
        if (*window && one_in(random, writer.theme == CHURN ? 2 : 8)) {
            if (one_in(random, 2))
                add(&writer, INSPECT)->window = (*window)->number;
            add(&writer, FREE)->window = (*window)->number;
            *window = NULL;
        }
        if (!*window)
            *window = add_create(&writer);
        writer.window = *window;
        add_round(&writer, &epoch);
    }
}
