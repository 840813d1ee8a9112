/* Carries out one step's operations, on the model and through the library. */
#include "arena.h"
#include "operation.h"
#include "verdict.h"

/* Where a step's operations go. */
typedef struct place {
    actor_t *actor;
    const step_t *step;
    random_t random;
    slot_t *slot;
    farside_element_t element; /* bytes, if the step's is mixed */
    int64_t count;
    shape_t shape;
    int64_t offset; /* of its lowest byte in the slot */
    int member;
    int64_t disp;
} place_t;

static bool is_single(call_t call)
{
    return call == FETCH_AND_OP || call == SWAP;
}

static bool is_refused(const actor_t *actor, const slot_t *slot)
{
    return slot->detached && !has_flag(actor->window, FARSIDE_WIN_OPTIONAL_ATTACH);
}

static shape_t choose_shape(place_t *place, bool plain)
{
    const step_t *step = place->step;
    if (plain || !step->typed || !step->bytes || is_single(step->call) || one_in(&place->random, 4))
        return shape_plain(place->element, place->count);
    return shape_random(&place->random, step->element, step->bytes,
                        place->actor->window->step->bytes - 8);
}

static void find_place(place_t *place)
{
    const step_t *step = place->step;
    const window_t *window = place->actor->window;
    const part_t *part = part_of(window, step->target);
    place->element = step->element ? step->element : FARSIDE_ELEMENT_BYTE;
    place->count = step->bytes / element_bytes(place->element);
    place->shape = choose_shape(place, step->slot == COUNTER_SLOT);
    place->member = window->member_of[step->target];

    /* A displacement counts whole units, from where the type's offsets do. */
    int64_t unit = step->slot == COUNTER_SLOT ? (int64_t)sizeof(int64_t) : part->disp_unit;
    int64_t first = (place->shape.low % unit + unit) % unit;
    int64_t choices = (place->slot->bytes - (place->shape.high - place->shape.low) - first) / unit;
    int64_t anywhere = random_below(&place->random, choices + 1);
    int64_t choice = CHOOSE(&place->random, 0, 0, anywhere, choices);
    place->offset = first + unit * choice;
    int64_t start = window->step->flavor == FARSIDE_FLAVOR_DYNAMIC
                        ? (int64_t)(uintptr_t)place->slot->memory
                        : step->slot * window->step->bytes;
    place->disp = (start + place->offset - place->shape.low) / part->disp_unit;
}

static buffer_t new_buffer(place_t *place, const void *packed)
{
    shape_t shape = choose_shape(place, false);
    farside_context_t *context = one_in(&place->random, 16) ? place->actor->host->context : NULL;
    return buffer_make(&place->random, shape, packed, context);
}

static void choose_data(place_t *place, call_t call, void *offered)
{
    if (place->step->slot == COUNTER_SLOT)
        for (int64_t i = 0; i < place->count; i++)
            ((int64_t *)offered)[i] = 1;
    else if (call == PUT || call == STORE)
        random_fill(&place->random, offered, place->step->bytes);
    else
        elements_randomize(&place->random, place->element, offered, place->count);
}

/* Makes the buffers, and changes the model. `compare` is for a swap. */
static void prepare(place_t *place, operation_t *operation, void *compare)
{
    size_t bytes = (size_t)place->step->bytes;
    uint8_t *model = place->slot->model + place->offset;
    uint8_t *held = sim_malloc(bytes), *offered = sim_malloc(bytes);
    call_t call = operation->call;
    bool writes = operation->op != FARSIDE_OP_NO_OP;
    bool fetches = call != PUT && call != ACCUMULATE;
    bool in_place = writes && fetches && one_in(&place->random, 8);
    if (writes)
        choose_data(place, call, offered);
    if (fetches)
        operation->result = new_buffer(place, in_place ? offered : NULL);
    if (writes && !in_place)
        operation->source = new_buffer(place, offered);
    /* No other thread runs from here on. */
    shape_pack(&place->shape, model, held);
    if (operation->result.memory && !operation->error)
        buffer_expect(&operation->result, held);
    if (call == SWAP) {
        memcpy(compare, one_in(&place->random, 2) ? held : offered, bytes);
        writes = memcmp(compare, held, bytes) == 0;
    }
    if (writes && operation->op != FARSIDE_OP_REPLACE)
        elements_combine(place->element, operation->op, held, offered, place->count);
    if (writes && !operation->error)
        shape_unpack(&place->shape, model, operation->op == FARSIDE_OP_REPLACE ? offered : held);
    sim_free(held);
    sim_free(offered);
}

#define BUFFER(buffer) buffer_address(&(buffer)), (buffer).shape.count, (buffer).shape.type
#define TARGET(place) (place)->member, (place)->disp, (place)->shape.count, (place)->shape.type

static farside_status_t call_with_bytes(const place_t *place, operation_t *o)
{
    farside_win_t *win = place->actor->win;
    void *origin = buffer_address(o->call == PUT ? &o->source : &o->result);
    int64_t bytes = place->step->bytes;
    if (o->call == PUT)
        return o->form
                   ? farside_rput_bytes(win, origin, bytes, place->member, place->disp, &o->request)
                   : farside_put_bytes(win, origin, bytes, place->member, place->disp);
    return o->form ? farside_rget_bytes(win, origin, bytes, place->member, place->disp, &o->request)
                   : farside_get_bytes(win, origin, bytes, place->member, place->disp);
}

/* A result may lie over its origin. */
static const buffer_t *origin_of(const operation_t *o)
{
    return o->source.memory || o->op == FARSIDE_OP_NO_OP ? &o->source : &o->result;
}

static farside_status_t call_notifying(const place_t *place, operation_t *o)
{
    farside_win_t *win = place->actor->win;
    farside_request_t **request = o->form ? &o->request : NULL;
    int counter = place->step->slot;
    place->slot->notified++;
    if (o->call == PUT)
        return farside_put_notify(win, BUFFER(o->source), TARGET(place), counter, request);
    if (o->call == GET)
        return farside_get_notify(win, BUFFER(o->result), TARGET(place), counter, request);
    if (o->call == ACCUMULATE)
        return farside_accumulate_notify(win, BUFFER(o->source), TARGET(place), o->op, counter,
                                         request);
    return farside_get_accumulate_notify(win, BUFFER(*origin_of(o)), BUFFER(o->result),
                                         TARGET(place), o->op, counter, request);
}

static farside_status_t call_plainly(const place_t *place, operation_t *o, const void *compare)
{
    farside_win_t *win = place->actor->win;
    const buffer_t *origin = origin_of(o);
    void *source = buffer_address(origin), *result = buffer_address(&o->result);
    switch (o->call) {
    case PUT:
        return o->form ? farside_rput(win, BUFFER(o->source), TARGET(place), &o->request)
                       : farside_put(win, BUFFER(o->source), TARGET(place));
    case GET:
        return o->form ? farside_rget(win, BUFFER(o->result), TARGET(place), &o->request)
                       : farside_get(win, BUFFER(o->result), TARGET(place));
    case ACCUMULATE:
        return o->form
                   ? farside_raccumulate(win, BUFFER(o->source), TARGET(place), o->op, &o->request)
                   : farside_accumulate(win, BUFFER(o->source), TARGET(place), o->op);
    case GET_ACCUMULATE:
        return o->form ? farside_rget_accumulate(win, BUFFER(*origin), BUFFER(o->result),
                                                 TARGET(place), o->op, &o->request)
                       : farside_get_accumulate(win, BUFFER(*origin), BUFFER(o->result),
                                                TARGET(place), o->op);
    case FETCH_AND_OP:
        return farside_fetch_and_op(win, source, result, place->element, place->member, place->disp,
                                    o->op);
    default:
        return farside_compare_and_swap(win, source, compare, result, place->element, place->member,
                                        place->disp);
    }
}

static uint64_t rdma_operations(const actor_t *actor)
{
    farside_stats_t stats = {.struct_size = sizeof stats};
    OK(farside_win_stats(actor->win, &stats));
    return stats.rdma.operations;
}

static bool may_go_by_card(call_t call)
{
    return world.setup->may_use_rdma && call <= GET;
}

/* The receiving side may describe more than is sent, if that is still the slot's. */
static int64_t *count_to_overstate(place_t *place, operation_t *operation)
{
    if (!has_flag(place->actor->window, FARSIDE_WIN_PARTIAL_RECEIVES) || one_in(&place->random, 2))
        return NULL;
    if (operation->call == GET)
        return &operation->result.shape.count;
    bool has_room =
        place->offset + 2 * (place->shape.high - place->shape.low) <= place->slot->bytes;
    return operation->call == PUT && place->count && !place->shape.owned && has_room
               ? &place->shape.count
               : NULL;
}

static farside_status_t call_library(place_t *place, operation_t *operation, bool notifies)
{
    static const char *const names[] = {"farside_put",          "farside_get",
                                        "farside_accumulate",   "farside_get_accumulate",
                                        "farside_fetch_and_op", "farside_compare_and_swap"};
    const step_t *step = place->step;
    bool asks = operation->by_card && world.setup->threads == 1 && one_in(&place->random, 2);
    uint64_t before = asks ? rdma_operations(place->actor) : 0;
    int64_t *overstated = count_to_overstate(place, operation);
    if (overstated)
        ++*overstated;
    thread_begin(names[operation->call]);
    farside_status_t status;
    if (notifies)
        status = call_notifying(place, operation);
    else if (operation->call <= GET && !step->typed && !step->element)
        status = call_with_bytes(place, operation);
    else
        status = call_plainly(place, operation, operation->compare);
    if (overstated)
        --*overstated;
    if (asks && status == FARSIDE_OK)
        operation->by_card = rdma_operations(place->actor) != before;
    return status;
}

/* A target withholds notifications from an error of their origin's until that has been reported. */
static bool follows_error(const actor_t *actor, int target)
{
    FS_LIST_EACH (node, &actor->operations) {
        const operation_t *operation = FS_CONTAINER_OF(node, operation_t, node);
        if (operation->error && operation->step->target == target)
            return true;
    }
    return false;
}

/* Only the last of a step's operations has its request and its notification. */
static bool issue(place_t *place, call_t call, farside_op_t op, bool is_last)
{
    actor_t *actor = place->actor;
    const step_t *step = place->step;
    slot_t *slot = place->slot;
    operation_t *operation = sim_malloc(sizeof *operation);
    *operation = (operation_t){.actor = actor,
                               .number = ++world.operations,
                               .step = step,
                               .call = call,
                               .op = op,
                               .slot = slot,
                               .form = is_last ? step->form : NO_REQUEST,
                               .by_card = may_go_by_card(call),
                               .error = is_refused(actor, slot) ? ERROR_OWED : NO_ERROR,
                               .first_counter = (int)(place->offset / (int64_t)sizeof(int64_t))};
    memcpy(operation->least_counts, part_of(actor->window, step->target)->confirmed,
           sizeof operation->least_counts);
    fs_list_append(&actor->operations, &operation->node);
    slot->round = (int)fs_max(slot->round, actor->round->index);
    prepare(place, operation, operation->compare);
    operation->unchecked = slot->unknown && step->slot != COUNTER_SLOT;
    bool notifies = is_last && step->notifies && !follows_error(actor, step->target);
    if (!operation_judge(operation, call_library(place, operation, notifies)))
        return false;
    /* A type may be freed while operations use it. */
    shape_drop_type(&operation->source.shape);
    shape_drop_type(&operation->result.shape);
    operation_follow(operation);
    return !operation->error && operation->status == FARSIDE_OK;
}

/*
 * A change of route keeps the order of one origin's operations, and so do frames and plain copies.
 * That leaves two in a row on the RDMA route, unless both read.
 */
static bool could_pass_another(const place_t *place, call_t call)
{
    const fs_list_t *head = &place->actor->operations;
    if (!may_go_by_card(call))
        return false;
    for (const fs_list_t *node = head->previous; node != head; node = node->previous) {
        const operation_t *earlier = FS_CONTAINER_OF(node, operation_t, node);
        if (earlier->slot != place->slot || !earlier->step->bytes)
            continue;
        if (!earlier->by_card)
            return false;
        if (earlier->call != GET || call != GET)
            return true;
    }
    return false;
}

static bool issue_in_order(place_t *place, call_t call, farside_op_t op, bool is_last)
{
    actor_t *actor = place->actor;
    if (could_pass_another(place, call) &&
        !(is_passive(actor->round) && flush(actor, FLUSH, place->step->target)))
        return false;
    return issue(place, call, op, is_last);
}

/*
 * Random bytes are valid only as integers, so other elements are replaced first. The padding of a
 * long double is anybody's afterwards, so a put ends such a step.
 */
static bool issue_once(place_t *place, call_t call, farside_op_t op, bool is_last)
{
    if (call <= GET || !place->count || element_of(place->element)->first.kind < LOGICAL)
        return issue_in_order(place, call, op, is_last);
    bool dense = element_is_dense(place->element);
    return issue(place, ACCUMULATE, FARSIDE_OP_REPLACE, false) &&
           issue(place, call, op, is_last && dense) &&
           (dense || issue(place, PUT, FARSIDE_OP_REPLACE, is_last));
}

/* Loads and stores under a lock, in the rank's own part or in a shared window. */
static void touch(place_t *place, call_t call)
{
    actor_t *actor = place->actor;
    const step_t *step = place->step;
    slot_t *slot = place->slot;
    if (!flush(actor, FLUSH, step->target))
        return;
    MUST(farside_win_sync(actor->win));
    slot_compare(actor->window, step->target, step->slot);
    slot->round = (int)fs_max(slot->round, actor->round->index);
    if (call == STORE)
        slot_refill(slot, &place->random);
    MUST(farside_win_sync(actor->win));
}

static bool can_touch(const place_t *place)
{
    const actor_t *actor = place->actor;
    return place->slot->memory && !place->slot->detached &&
           !has_hint(actor->window, FARSIDE_HINT_LAZY_LOCKS) &&
           (place->step->target == actor->rank ||
            actor->window->step->flavor == FARSIDE_FLAVOR_SHARED);
}

static bool counters_have_room(const slot_t *slot, int additions)
{
    int64_t counts[COUNTERS], sum = additions;
    memcpy(counts, slot->model, sizeof counts);
    for (int i = 0; i < COUNTERS; i++)
        sum += counts[i];
    return sum < MOST_COUNTED / 4;
}

/* Waits for whatever makes this thread the slot's rightful user. */
static bool may_use_slot(actor_t *actor, const step_t *step, const slot_t *slot)
{
    const round_t *round = actor->round;
    if (is_refused(actor, slot))
        return step->bytes && !actor->shares_epoch && world.victim == NOBODY &&
               round->heading->kind != HANDOVER;
    if (step->slot == COUNTER_SLOT)
        return counters_have_room(slot, step->repeats);
    if (step->slot != GUARDED_SLOT)
        return true;
    if (is_passive(round))
        return lock_make_certain(actor, step->target);
    /* It need not have completed them: the epochs see to that. */
    for (round_t *earlier = round->previous_epoch; earlier; earlier = earlier->previous_epoch)
        while (earlier->issued.missing > 0) {
            thread_begin("the earlier epoch's operations");
            host_poll(actor->host);
        }
    return true;
}

bool access_perform(actor_t *actor, const step_t *step)
{
    place_t place = {.actor = actor, .step = step, .random = {step->seed}};
    place.slot = &part_of(actor->window, step->target)->slots[step->slot];
    if (!may_use_slot(actor, step, place.slot))
        return false;
    bool only_reads = step->slot == GUARDED_SLOT && is_passive(actor->round) &&
                      !lock_is_exclusive(actor, step->target);
    call_t call = step->call;
    if (call >= LOAD && can_touch(&place)) {
        touch(&place, only_reads ? LOAD : call);
        return true;
    }
    call = only_reads || call == LOAD ? GET : call == STORE ? PUT : call;
    find_place(&place);
    bool issued = true;
    for (int left = step->repeats; left > 0 && issued; left--)
        issued = issue_once(&place, call, call == GET ? FARSIDE_OP_NO_OP : step->op, left == 1);
    shape_free(&place.shape);
    return issued;
}

/* Nothing may be written, which the comparisons of windows show. */
void access_refuse(actor_t *actor, const step_t *step)
{
    const window_t *window = actor->window;
    const part_t *part = part_of(window, step->target);
    farside_win_t *win = actor->win;
    int member = part->seat.rank;
    uint8_t data[16] = {0};
    const farside_type_t *byte = FARSIDE_TYPE(BYTE);
    thread_begin("a call that must be refused");
    if (step->refusal == BAD_RANK)
        FAILS(farside_put_bytes(win, data, 1, window->size, 0), FARSIDE_ERR_RANK, "farside_put");
    else if (step->refusal == BAD_RANGE && window->step->flavor != FARSIDE_FLAVOR_DYNAMIC)
        FAILS(farside_put_bytes(win, data, sizeof data, member,
                                fs_max(0, part->bytes - 8) / part->disp_unit),
              FARSIDE_ERR_RANGE, "farside_put");
    else if (step->refusal == BAD_SIZE)
        FAILS(farside_put(win, data, 16, byte, member, 0, 8, byte), FARSIDE_ERR_SIZE,
              "farside_put");
    else if (step->refusal == BAD_OP)
        FAILS(farside_accumulate(win, data, 1, byte, member, 0, 1, byte, FARSIDE_OP_SUM),
              FARSIDE_ERR_OP, "farside_accumulate");
    else if (actor->round->heading->kind == PSCW)
        FAILS(farside_win_unlock(win, member), FARSIDE_ERR_SYNC, "farside_win_unlock");
    else
        FAILS(farside_win_complete(win), FARSIDE_ERR_SYNC, "farside_win_complete");
}
