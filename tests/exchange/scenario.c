#include "scenario.h"

#include <stdlib.h>

enum { MARKER = 0x5a };

static int64_t pair_of(int sender, int receiver)
{
    return (int64_t)sender * MAX_RANKS + receiver;
}

static int64_t block_bytes(uint64_t seed, int64_t pair, int64_t most_bytes, bool sparse)
{
    random_t random = random_stream(seed, pair);
    return sparse && one_in(&random, 3) ? 0 : 8 + 8 * random_below(&random, most_bytes / 8);
}

static void add_block(side_t *side, int peer, int64_t bytes, random_t *random)
{
    if (bytes == 0)
        return;
    shape_t *shape = &side->shapes[peer];
    *shape = one_in(random, 4)
                 ? shape_plain(FARSIDE_ELEMENT_DOUBLE, bytes / 8)
                 : shape_random(random, FARSIDE_ELEMENT_MIXED, bytes, 4 * bytes + 256);
    side->bytes += random_below(random, 20);
    side->blocks[peer] =
        (farside_exchange_block_t){side->bytes - shape->low, shape->count, shape->type};
    side->bytes += shape->high - shape->low;
}

scenario_t scenario_describe(uint64_t seed, int64_t most_bytes, bool sparse, const memory_t *send,
                             const memory_t *receive)
{
    scenario_t scenario = {.seed = seed, .send.memory = send, .receive.memory = receive};
    random_t random = random_stream(~seed, world.rank);
    for (int step = 0; step < world.size; step++) {
        int peer = (int)((seed + step) % world.size);
        add_block(&scenario.send, peer,
                  block_bytes(seed, pair_of(world.rank, peer), most_bytes, sparse), &random);
        add_block(&scenario.receive, peer,
                  block_bytes(seed, pair_of(peer, world.rank), most_bytes, sparse), &random);
    }
    scenario.send.buffer = send->allocate(scenario.send.bytes += 16);
    scenario.receive.buffer = receive->allocate(scenario.receive.bytes += 16);
    return scenario;
}

farside_status_t scenario_create(scenario_t *scenario, uint64_t flags)
{
    farside_exchange_options_t options = {.struct_size = sizeof options, .flags = flags};
    return farside_exchange_create(world.context, &world.group, scenario->send.buffer,
                                   scenario->send.blocks, scenario->receive.buffer,
                                   scenario->receive.blocks, flags ? &options : NULL,
                                   &scenario->plan);
}

void scenario_plan(scenario_t *scenario, uint64_t flags)
{
    OK(scenario_create(scenario, flags));
    for (int peer = 0; peer < world.size; peer++) {
        shape_drop_type(&scenario->send.shapes[peer]);
        shape_drop_type(&scenario->receive.shapes[peer]);
    }
}

static int64_t data_bytes(const shape_t *shape)
{
    int64_t bytes = 0;
    for (int64_t i = 0; i < shape->piece_count; i++)
        bytes += shape->pieces[i].bytes;
    return bytes;
}

/* What a buffer holds when it has this run's data. */
static char *image_of(const scenario_t *scenario, const side_t *side)
{
    char *image = filled(side->bytes, MARKER);
    for (int peer = 0; peer < world.size; peer++) {
        const shape_t *shape = &side->shapes[peer];
        int64_t bytes = data_bytes(shape);
        if (bytes == 0)
            continue;
        int64_t pair =
            side == &scenario->send ? pair_of(world.rank, peer) : pair_of(peer, world.rank);
        random_t random = random_stream(scenario->seed + 1000003 * (uint64_t)scenario->run, pair);
        void *packed = filled(bytes, 0);
        random_fill(&random, packed, bytes);
        shape_unpack(shape, image + side->blocks[peer].offset_bytes + shape->low, packed);
        free(packed);
    }
    return image;
}

static void store(const side_t *side, char *image)
{
    side->memory->write(side->buffer, image, side->bytes);
    free(image);
}

static void compare(const side_t *side, char *wanted)
{
    char *got = filled(side->bytes, 0);
    side->memory->read(got, side->buffer, side->bytes);
    CHECK_SAME(got, wanted, side->bytes);
    free(got);
    free(wanted);
}

void scenario_load(scenario_t *scenario)
{
    scenario->run++;
    check_note("run %d of the exchange with seed %llu", scenario->run,
               (unsigned long long)scenario->seed);
    store(&scenario->send, image_of(scenario, &scenario->send));
    store(&scenario->receive, filled(scenario->receive.bytes, MARKER));
}

void scenario_check(const scenario_t *scenario)
{
    /* The send buffer is the caller's again, so a put that still read it would spoil a peer. */
    store(&scenario->send, filled(scenario->send.bytes, 0));
    compare(&scenario->receive, image_of(scenario, &scenario->receive));
}

void scenario_check_untouched(const scenario_t *scenario)
{
    compare(&scenario->receive, filled(scenario->receive.bytes, MARKER));
}

void scenario_run(scenario_t *scenario, int runs)
{
    for (int run = 0; run < runs; run++) {
        scenario_load(scenario);
        OK(farside_exchange_run(scenario->plan));
        scenario_check(scenario);
    }
}

void scenario_expect(const scenario_t *scenario, const char *backend, const char *reason)
{
    farside_exchange_info_t info = {.struct_size = sizeof info};
    OK(farside_exchange_query(scenario->plan, &info));
    if (strcmp(info.backend_name, backend) != 0 || !strstr(info.reason, reason))
        FAIL("the plan has %s (%s), not %s (%s)", info.backend_name, info.reason, backend, reason);
    CHECK_EQ(info.backend == FARSIDE_EXCHANGE_RMA, strcmp(backend, "rma") == 0);
    for (int peer = 0; peer < world.size; peer++) {
        info.send_bytes -= data_bytes(&scenario->send.shapes[peer]);
        info.receive_bytes -= data_bytes(&scenario->receive.shapes[peer]);
    }
    CHECK_EQ(info.send_bytes, 0);
    CHECK_EQ(info.receive_bytes, 0);
}

void scenario_end(scenario_t *scenario)
{
    OK(farside_exchange_free(scenario->plan));
    for (int peer = 0; peer < world.size; peer++) {
        shape_free(&scenario->send.shapes[peer]);
        shape_free(&scenario->receive.shapes[peer]);
    }
    scenario->send.memory->release(scenario->send.buffer);
    scenario->receive.memory->release(scenario->receive.buffer);
}
