/*
 * Each origin owns a few slots in every rank's window, and a model of them on the board. In an
 * epoch a slot sees one put, one get, or a chain of accumulates, so that the outcome is defined.
 * Afterwards origins compare their buffers, and targets their whole window, gaps included.
 */
#include "property.h"

#include <inttypes.h>
#include <stdlib.h>

#include "shape.h"

enum { SLOTS = 3, MAX_CHAIN = 3, MARGIN = 32, COUNTER = 1, MAX_PROPERTY_RANKS = 4 };
enum { MAX_OPERATIONS = MAX_PROPERTY_RANKS * SLOTS * (MAX_CHAIN + 1) };

typedef enum { LOCK_ALL, LOCK_EACH, FENCE, POST_START, EPOCH_KINDS } epoch_t;

typedef struct {
    const memory_t *kind; /* Null if there is no buffer. */
    shape_t shape;
    uint8_t *memory;
    uint8_t *expected; /* What `memory` must hold when the operation is complete. */
    int64_t bytes;
    int64_t lead; /* The bytes before the shape's lowest. */
} buffer_t;

typedef struct {
    buffer_t source;
    buffer_t result;
    farside_request_t *request;
    bool has_request;
    int rank;
} operation_t;

/* Where in a slot operations go. */
typedef struct {
    farside_element_t element;
    int64_t bytes;
    shape_t shape;
    int rank;
    int64_t disp;
    uint8_t *model;
} place_t;

typedef struct {
    const property_t *property;
    window_t w;
    int64_t window_bytes;
    random_t random;
    operation_t operations[MAX_OPERATIONS];
    int operation_count;
    uint64_t notified[MAX_RANKS];
} run_t;

static uint8_t *model_of(const run_t *run, int rank)
{
    return world.board->scratch + rank * run->window_bytes;
}

static const memory_t *or_heap(const memory_t *memory)
{
    return memory ? memory : &heap_memory;
}

/* A buffer of random bytes with a random shape. The shape holds `packed`, if that is given. */
static buffer_t new_buffer(run_t *run, const place_t *place, const void *packed)
{
    buffer_t buffer = {
        .kind = or_heap(run->property->buffer_memory[random_below(&run->random, 2)]),
        .shape =
            shape_random(&run->random, place->element, place->bytes, run->property->slot_bytes),
        .lead = one_in(&run->random, 2) ? MARGIN : random_below(&run->random, MARGIN)};
    buffer.bytes = buffer.lead + buffer.shape.high - buffer.shape.low + MARGIN;
    buffer.expected = filled(buffer.bytes, 0);
    random_fill(&run->random, buffer.expected, buffer.bytes);
    if (packed)
        shape_unpack(&buffer.shape, buffer.expected + buffer.lead, packed);
    buffer.memory = buffer.kind->allocate(buffer.bytes);
    buffer.kind->write(buffer.memory, buffer.expected, buffer.bytes);
    return buffer;
}

static void *address_of(const buffer_t *buffer)
{
    return buffer->kind ? buffer->memory + (buffer->lead - buffer->shape.low) : NULL;
}

/* Checks a buffer whose operation is complete here, and spoils it for anyone who still reads it. */
static void retire(buffer_t *buffer)
{
    if (!buffer->kind)
        return;
    uint8_t *origin_buffer = filled(buffer->bytes, 0);
    buffer->kind->read(origin_buffer, buffer->memory, buffer->bytes);
    CHECK_SAME(origin_buffer, buffer->expected, buffer->bytes);
    buffer->kind->write(buffer->memory, memset(origin_buffer, 0xee, (size_t)buffer->bytes),
                        buffer->bytes);
    buffer->kind->release(buffer->memory);
    free(origin_buffer);
    free(buffer->expected);
    shape_free(&buffer->shape);
    buffer->kind = NULL;
}

/* Makes the buffers of an operation, and carries it out on the model. */
static operation_t *prepare(run_t *run, const place_t *place, farside_op_t op, bool fetches)
{
    operation_t *operation = &run->operations[run->operation_count++];
    farside_element_t element = place->element ? place->element : FARSIDE_ELEMENT_BYTE;
    int64_t count = place->bytes / element_bytes(element);
    uint8_t *held = filled(place->bytes, 0), *offered = filled(place->bytes, 0);
    *operation = (operation_t){.rank = place->rank, .has_request = one_in(&run->random, 3)};
    shape_pack(&place->shape, place->model, held);
    if (fetches) {
        buffer_t *result = &operation->result;
        *result = new_buffer(run, place, NULL);
        shape_unpack(&result->shape, result->expected + result->lead, held);
    }
    if (op != FARSIDE_OP_NO_OP) {
        if (place->element)
            elements_randomize(&run->random, element, offered, count);
        else
            random_fill(&run->random, offered, count);
        operation->source = new_buffer(run, place, offered);
        if (op != FARSIDE_OP_REPLACE)
            elements_combine(element, op, held, offered, count);
        shape_unpack(&place->shape, place->model, op == FARSIDE_OP_REPLACE ? offered : held);
    }
    free(held);
    free(offered);
    return operation;
}

static bool notifies(run_t *run, const place_t *place)
{
    bool chosen = one_in(&run->random, 5);
    run->notified[place->rank] += chosen;
    return chosen;
}

#define BUFFER(buffer) address_of(buffer), (buffer)->shape.count, (buffer)->shape.type
#define TARGET(place) (place)->rank, (place)->disp, (place)->shape.count, (place)->shape.type

static void issue_put(run_t *run, const place_t *place)
{
    operation_t *o = prepare(run, place, FARSIDE_OP_REPLACE, false);
    farside_request_t **request = o->has_request ? &o->request : NULL;
    if (notifies(run, place))
        OK(farside_put_notify(run->w.win, BUFFER(&o->source), TARGET(place), COUNTER, request));
    else if (request)
        OK(farside_rput(run->w.win, BUFFER(&o->source), TARGET(place), request));
    else
        OK(farside_put(run->w.win, BUFFER(&o->source), TARGET(place)));
    shape_drop_type(&o->source.shape);
}

static void issue_get(run_t *run, const place_t *place)
{
    operation_t *o = prepare(run, place, FARSIDE_OP_NO_OP, true);
    farside_request_t **request = o->has_request ? &o->request : NULL;
    if (notifies(run, place))
        OK(farside_get_notify(run->w.win, BUFFER(&o->result), TARGET(place), COUNTER, request));
    else if (request)
        OK(farside_rget(run->w.win, BUFFER(&o->result), TARGET(place), request));
    else
        OK(farside_get(run->w.win, BUFFER(&o->result), TARGET(place)));
    shape_drop_type(&o->result.shape);
}

static void issue_accumulate(run_t *run, const place_t *place, farside_op_t op)
{
    bool fetches = op == FARSIDE_OP_NO_OP || one_in(&run->random, 2);
    operation_t *o = prepare(run, place, op, fetches);
    farside_request_t **request = o->has_request ? &o->request : NULL;
    farside_win_t *win = run->w.win;
    if (fetches && request)
        OK(farside_rget_accumulate(win, BUFFER(&o->source), BUFFER(&o->result), TARGET(place), op,
                                   request));
    else if (fetches)
        OK(farside_get_accumulate(win, BUFFER(&o->source), BUFFER(&o->result), TARGET(place), op));
    else if (notifies(run, place))
        OK(farside_accumulate_notify(win, BUFFER(&o->source), TARGET(place), op, COUNTER, request));
    else if (request)
        OK(farside_raccumulate(win, BUFFER(&o->source), TARGET(place), op, request));
    else
        OK(farside_accumulate(win, BUFFER(&o->source), TARGET(place), op));
    shape_drop_type(&o->source.shape);
    shape_drop_type(&o->result.shape);
}

/* A slot holds random bytes, which are valid only as integers; other chains replace them first. */
static void issue_chain(run_t *run, const place_t *place)
{
    if (element_of(place->element)->first.kind >= LOGICAL)
        issue_accumulate(run, place, FARSIDE_OP_REPLACE);
    for (int64_t left = 1 + random_below(&run->random, MAX_CHAIN); left > 0;) {
        farside_op_t op = (farside_op_t)random_below(&run->random, OP_END);
        if (element_takes(place->element, op)) {
            issue_accumulate(run, place, op);
            left--;
        }
    }
}

static farside_element_t random_element(random_t *random)
{
    for (;;) {
        farside_element_t element = FIRST_ELEMENT + random_below(random, ELEMENT_END - 1);
        if (element_is_dense(element))
            return element;
    }
}

/* Spread over all orders of magnitude, and often with many divisors, for deep types. */
static int64_t random_count(random_t *random, int64_t most)
{
    int64_t count = 1 + random_below(random, most >> random_below(random, 14));
    return count > 24 && !one_in(random, 4) ? count - count % 24 : count;
}

static void use_slot(run_t *run, int rank, int slot)
{
    int64_t room = run->property->slot_bytes, choice = random_below(&run->random, 3);
    place_t place = {.rank = rank};
    if (choice == 2 || one_in(&run->random, 2))
        place.element = random_element(&run->random);
    int64_t unit = place.element ? element_bytes(place.element) : 1;
    place.bytes = unit * random_count(&run->random, room / 2 / unit);
    place.shape = shape_random(&run->random, place.element, place.bytes, room);

    int64_t slack = room - (place.shape.high - place.shape.low);
    int64_t offset = one_in(&run->random, 2) ? random_below(&run->random, slack + 1)
                                             : slack * random_below(&run->random, 2);
    offset += (world.rank * SLOTS + slot) * room;
    place.model = model_of(run, rank) + offset;
    place.disp = run->w.at[rank] + offset - place.shape.low;
    if (choice == 0)
        issue_put(run, &place);
    else if (choice == 1)
        issue_get(run, &place);
    else
        issue_chain(run, &place);
    shape_free(&place.shape);
}

/* Retires the operations on `rank` that have a request, or all if they have been completed. */
static void retire_operations(run_t *run, int rank, bool completed)
{
    for (int i = run->operation_count - 1; i >= 0; i--) {
        operation_t *o = &run->operations[i];
        if (o->rank != rank || !(completed || o->has_request))
            continue;
        OK(farside_request_wait(o->request));
        o->request = NULL;
        retire(&o->source);
        retire(&o->result);
    }
}

static void access_rank(run_t *run, int rank, epoch_t epoch)
{
    farside_win_t *win = run->w.win;
    if (epoch == LOCK_EACH)
        OK(farside_win_lock(
            win, one_in(&run->random, 2) ? FARSIDE_LOCK_SHARED : FARSIDE_LOCK_EXCLUSIVE, rank, 0));
    for (int slot = 0; slot < SLOTS; slot++)
        if (one_in(&run->random, 2))
            use_slot(run, rank, slot);
    if (one_in(&run->random, 2))
        retire_operations(run, rank, false);
    if (epoch <= LOCK_EACH && one_in(&run->random, 2)) {
        OK(one_in(&run->random, 2) ? farside_win_flush_local(win, rank)
                                   : farside_win_flush(win, rank));
        retire_operations(run, rank, true);
    }
    if (epoch == LOCK_EACH) {
        OK(farside_win_unlock(win, rank));
        retire_operations(run, rank, true);
    }
}

static void run_epoch(run_t *run, epoch_t epoch)
{
    static const int everyone[MAX_PROPERTY_RANKS] = {0, 1, 2, 3};
    farside_win_t *win = run->w.win;
    if (epoch == LOCK_ALL) {
        OK(farside_win_lock_all(win, 0));
    } else if (epoch == FENCE) {
        OK(farside_win_fence(win, FARSIDE_MODE_NOPRECEDE));
    } else if (epoch == POST_START) {
        OK(farside_win_post(win, everyone, world.size, 0));
        OK(farside_win_start(win, everyone, world.size, 0));
    }
    int first = (int)random_below(&run->random, world.size);
    for (int i = 0; i < world.size; i++)
        access_rank(run, (first + i) % world.size, epoch);
    if (epoch == LOCK_ALL)
        OK(farside_win_unlock_all(win));
    else if (epoch == FENCE)
        OK(farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));
    else if (epoch == POST_START)
        OK(farside_win_complete(win));
    for (int rank = 0; rank < world.size; rank++)
        retire_operations(run, rank, true);
    run->operation_count = 0;
    if (epoch == POST_START)
        OK(farside_win_wait(win));
}

static void check_target(run_t *run, uint8_t *window_memory)
{
    uint64_t all[MAX_RANKS][MAX_RANKS], sent = 0, counted = 0;
    allgather(run->notified, all, sizeof run->notified);
    OK(farside_win_sync(run->w.win));
    or_heap(run->w.memory)->read(window_memory, run->w.base, run->window_bytes);
    CHECK_SAME(window_memory, model_of(run, world.rank), run->window_bytes);
    for (int rank = 0; rank < world.size; rank++)
        sent += all[rank][world.rank];
    OK(farside_notify_wait(run->w.win, COUNTER, sent, FARSIDE_ANY_RANK));
    OK(farside_notify_read(run->w.win, COUNTER, &counted));
    CHECK_EQ(counted, sent);
}

/* Rank 0's clock decides for all. */
static bool goes_on(const run_t *run, int64_t round, int64_t end_ms)
{
    bool more = round < run->property->rounds || now_ms() < end_ms, all[MAX_RANKS];
    allgather(&more, all, sizeof more);
    return all[0];
}

farside_stats_t property_run(const property_t *property)
{
    run_t run = {.property = property, .window_bytes = property->slot_bytes * SLOTS * world.size};
    CHECK(world.size <= MAX_PROPERTY_RANKS);
    CHECK(world.size * run.window_bytes <= (int64_t)sizeof world.board->scratch);
    run.w = open_as((window_spec_t){
        .bytes = run.window_bytes, .hints = property->hints, .memory = property->window_memory});
    /* Each set-up, flavour and size sees other operations. */
    int64_t variant = ((world.setup & ~(unsigned)WITH_FRAMES) * FLAVORS + world.flavor) * MAX_RANKS;
    random_t common = random_stream(world.seed, variant + world.size);
    run.random = random_stream(random_bits(&common), world.rank);
    random_fill(&run.random, model_of(&run, world.rank), run.window_bytes);
    or_heap(run.w.memory)->write(run.w.base, model_of(&run, world.rank), run.window_bytes);
    OK(farside_win_sync(run.w.win));

    uint8_t *snapshot = filled(run.window_bytes, 0);
    int64_t end_ms = now_ms() + 1000 * property->seconds;
    for (int64_t round = 0; goes_on(&run, round, end_ms); round++) {
        epoch_t epoch = (epoch_t)random_below(&common, EPOCH_KINDS);
        check_note("seed %" PRIu64 ", round %" PRId64 ", epoch kind %d", world.seed, round, epoch);
        run_epoch(&run, epoch);
        check_target(&run, snapshot);
        if (property->after_round)
            property->after_round(property->arg);
    }
    free(snapshot);
    farside_stats_t stats = stats_of(&run.w);
    close_window(&run.w);
    return stats;
}
