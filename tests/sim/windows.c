/* Rounds that make, change, compare and free windows. */
#include <inttypes.h>

#include "allocations.h"
#include "arena.h"
#include "verdict.h"

static void compare(const slot_t *slot, const uint8_t *memory, int rank, int index)
{
    if (slot->unknown || memcmp(memory, slot->model, (size_t)slot->bytes) == 0)
        return;
    int64_t at = 0;
    while (memory[at] == slot->model[at])
        at++;
    FAIL("byte %" PRId64 " of slot %d at rank %d is %#x, not %#x", at, index, rank, memory[at],
         slot->model[at]);
}

void slot_compare(const window_t *window, int rank, int index)
{
    const slot_t *slot = &part_of(window, rank)->slots[index];
    if (slot->memory)
        compare(slot, slot->memory, rank, index);
}

void part_compare(const actor_t *actor)
{
    for (int i = 0; i < SLOTS; i++)
        if (part_of(actor->window, actor->rank)->slots[i].round <= actor->round->index)
            slot_compare(actor->window, actor->rank, i);
}

void slot_refill(slot_t *slot, random_t *random)
{
    random_fill(random, slot->model, slot->bytes);
    memcpy(slot->memory, slot->model, (size_t)slot->bytes);
}

static random_t own_random(const actor_t *actor)
{
    return random_stream(actor->round->heading->seed, MOST_PROCESSES + 1 + actor->rank);
}

static uint8_t *take_memory(const actor_t *actor, int64_t bytes, bool in_heap)
{
    void *memory = NULL;
    if (!in_heap)
        return sim_malloc((size_t)bytes);
    MUST(farside_alloc(actor->host->context, bytes, 0, &memory));
    return memory;
}

static void give_memory_back(const actor_t *actor, void *memory, bool in_heap)
{
    if (in_heap)
        MUST(farside_free(actor->host->context, memory));
    else
        sim_free(memory);
}

static void fill_new(slot_t *slot, int index, random_t *random)
{
    if (index == COUNTER_SLOT)
        memset(slot->memory, 0, (size_t)slot->bytes);
    else
        slot_refill(slot, random);
}

static void place_slots(part_t *part, uint8_t *base)
{
    for (int i = 0; i < SLOTS && part->bytes; base += part->slots[i++].bytes)
        part->slots[i].memory = base;
}

static void attach(actor_t *actor, slot_t *slot, int index, random_t *random)
{
    if (!slot->memory) {
        slot->in_heap = one_in(random, 2);
        slot->memory = take_memory(actor, slot->bytes, slot->in_heap);
    }
    fill_new(slot, index, random);
    MUST(farside_win_attach(part_of(actor->window, actor->rank)->win, slot->memory, slot->bytes));
    slot->detached = false;
}

/* The memory of a created window, which may be unaligned. */
static uint8_t *provide(actor_t *actor, part_t *part, random_t *random)
{
    enum { MOST_SKEW = 16 };
    if (!part->bytes)
        return NULL;
    part->slots->in_heap = one_in(random, 3);
    part->allocation = take_memory(actor, part->bytes + MOST_SKEW, part->slots->in_heap);
    bool aligned = one_in(random, 2);
    place_slots(part, part->allocation + (aligned ? 0 : random_below(random, MOST_SKEW)));
    for (int i = 0; i < SLOTS; i++)
        fill_new(&part->slots[i], i, random);
    return part->slots->memory;
}

static int64_t counters_of(const actor_t *actor, int member)
{
    return SLOTS + step_choice(actor->round->heading, -2 - member, 3);
}

/* All members agree on this. */
static bool sets_counters(const actor_t *actor)
{
    return step_choice(actor->round->heading, -1, 3) == 0;
}

static void set_counters(actor_t *actor)
{
    part_t *part = part_of(actor->window, actor->rank);
    int next = (part->seat.rank + 1) % part->seat.size;
    int64_t own = counters_of(actor, part->seat.rank), counters = 0;
    for (int i = 0; i < SLOTS; i++)
        part->slots[i].notified = 0;
    /* A rank that has left the call may die in the next round, but by then all have new counters.
     */
    if (CALL(actor, EVERYONE, farside_notify_set_counters(part->win, own)) &&
        CALL(actor, EVERYONE, farside_notify_get_counters(part->win, next, &counters)))
        CHECK_EQ(counters, counters_of(actor, next));
}

static void make_window(actor_t *actor)
{
    const step_t *step = actor->round->heading;
    part_t *part = part_of(actor->window, actor->rank);
    random_t random = own_random(actor);
    farside_context_t *context = actor->host->context;
    farside_group_t group = host_group(&part->seat, world.setup->looks_up);
    farside_win_options_t options = {
        .struct_size = sizeof options, .hints = step->hints, .flags = step->flags};
    /* Most of the slots then have counters that lie outside the control block. */
    options.counters = sets_counters(actor) ? 2 : 0;
    int64_t bytes = part->bytes, unit = part->disp_unit;
    void *base = NULL;
    if (step->flavor == FARSIDE_FLAVOR_CREATE) {
        base = provide(actor, part, &random);
        MUST(farside_win_create(context, &group, base, bytes, unit, &options, &part->win));
    } else if (step->flavor == FARSIDE_FLAVOR_ALLOCATE) {
        MUST(farside_win_allocate(context, &group, bytes, unit, &options, &base, &part->win));
    } else if (step->flavor == FARSIDE_FLAVOR_SHARED) {
        MUST(
            farside_win_allocate_shared(context, &group, bytes, unit, &options, &base, &part->win));
    } else {
        MUST(farside_win_create_dynamic(context, &group, &options, &part->win));
        for (int i = 0; i < SLOTS && bytes; i++)
            attach(actor, &part->slots[i], i, &random);
        return;
    }
    /* The model of an allocated window starts as zeros. */
    place_slots(part, base);
    part_compare(actor);
}

void window_create(actor_t *actor)
{
    make_window(actor);
    if (sets_counters(actor))
        set_counters(actor);
}

/* A detach has to wait for an origin whose puts UCX emulates, since that trusts any address. */
static bool may_stop_origin(const step_t *step)
{
    return step->stops_origin && (world.setup->network.hardware || !world.setup->may_use_rdma);
}

void window_reattach(actor_t *actor)
{
    const step_t *step = actor->round->heading;
    if (actor->rank != step->target)
        return;
    slot_t *slot = &part_of(actor->window, actor->rank)->slots[step->slot];
    random_t random = own_random(actor);
    if (!slot->memory || slot->unknown)
        return;
    slot_compare(actor->window, actor->rank, step->slot);
    if (!slot->detached) {
        bool stops = may_stop_origin(step);
        if (stops)
            process_stop(&processes[step->rank]);
        MUST(farside_win_detach(actor->win, slot->memory));
        if (stops)
            process_continue(&processes[step->rank]);
    }
    slot->detached = true;
    slot_refill(slot, &random);
    if (step->attaches && one_in(&random, 2)) {
        give_memory_back(actor, slot->memory, slot->in_heap);
        slot->memory = NULL;
    }
    if (step->attaches)
        attach(actor, slot, step->slot, &random);
}

/* The host's own messages go through the same registration cache, also from a neighbour's part. */
static void send_by_host(actor_t *actor, int rank)
{
    const part_t *part = part_of(actor->window, rank);
    void *base;
    int64_t bytes, unit;
    if (!CALL(actor, rank,
              farside_win_shared_query(actor->win, part->seat.rank, &base, &bytes, &unit)))
        return;
    if (!base || !bytes) {
        CHECK(actor->window->step->flavor != FARSIDE_FLAVOR_SHARED || !part->bytes);
        return;
    }
    CHECK_EQ(bytes, part->bytes);
    CHECK_EQ(unit, part->disp_unit);
    uint8_t *sent = untracked_alloc((uint64_t)bytes);
    fake_host_sends(sent, base, (size_t)bytes);
    for (int64_t i = 0, at = 0; i < SLOTS; at += part->slots[i++].bytes)
        compare(&part->slots[i], sent + at, rank, (int)i);
    untracked_free(sent);
}

static void compare_notifications(actor_t *actor, slot_t *slot, int index, bool resets)
{
    uint64_t notified = 0;
    if (resets)
        MUST(farside_notify_reset(actor->win, index, &notified));
    else
        MUST(farside_notify_read(actor->win, index, &notified));
    if (!slot->unknown)
        CHECK_EQ(notified, slot->notified);
    if (resets)
        slot->notified = 0;
}

void window_inspect(actor_t *actor)
{
    part_t *part = part_of(actor->window, actor->rank);
    random_t random = own_random(actor);
    int neighbour = actor->rank ^ 1;
    MUST(farside_win_sync(actor->win));
    part_compare(actor);
    if (actor->window->step->flavor != FARSIDE_FLAVOR_DYNAMIC && neighbour < world.setup->ranks &&
        is_member(actor->window, neighbour))
        send_by_host(actor, neighbour);
    host_barrier(&actor->round->halfway, actor->host);
    for (int i = 0; i < SLOTS && part->bytes; i++) {
        compare_notifications(actor, &part->slots[i], i, one_in(&random, 2));
        if (i != COUNTER_SLOT && one_in(&random, 2))
            slot_refill(&part->slots[i], &random);
    }
    if (sets_counters(actor) && !is_member(actor->window, actor->round->absent))
        set_counters(actor);
    MUST(farside_win_sync(actor->win));
}

void window_free(actor_t *actor)
{
    part_t *part = part_of(actor->window, actor->rank);
    bool dynamic = actor->window->step->flavor == FARSIDE_FLAVOR_DYNAMIC;
    CALL(actor, EVERYONE, farside_win_free(actor->win));
    if (dynamic || part->allocation)
        part_compare(actor);
    if (part->allocation)
        give_memory_back(actor, part->allocation, part->slots->in_heap);
    for (slot_t *slot = part->slots; slot < part->slots + SLOTS; slot++) {
        uint8_t *memory = slot->memory;
        slot->memory = NULL;
        if (dynamic && memory)
            give_memory_back(actor, memory, slot->in_heap);
    }
}
