#include "model.h"

enum { MOST_BLOCKS = 200, LARGEST_MODEL = 6000 };

typedef struct pair {
    int value_bytes;
    int index_at;
    int extent;
} pair_t;

static pair_t padded_pair(farside_element_t element)
{
    switch (element) {
    case FARSIDE_ELEMENT_SHORT_INT:
        return (pair_t){2, 4, 8};
    case FARSIDE_ELEMENT_LONG_INT:
    case FARSIDE_ELEMENT_DOUBLE_INT:
        return (pair_t){8, 8, 16};
    case FARSIDE_ELEMENT_LONG_DOUBLE_INT:
        return (pair_t){16, 16, 32};
    default:
        return (pair_t){0, 0, fs_element_bytes[element]};
    }
}

static model_t model_of(farside_element_t element)
{
    pair_t pair = padded_pair(element);
    model_t model = {(farside_type_t *)farside_type_of(element),
                     untracked_alloc(32 * 8),
                     fs_element_bytes[element],
                     0,
                     pair.extent,
                     true};
    for (int i = 0; i < model.size; i++)
        model.offsets[i] = i < pair.value_bytes ? i : i - pair.value_bytes + pair.index_at;
    return model;
}

void model_free(model_t *model)
{
    assert_ok(farside_type_free(model->type));
    untracked_free(model->offsets);
}

static int64_t extent_of(const model_t *model)
{
    return model->upper - model->lower;
}

static void add_block(model_t *model, const model_t *inner, int64_t offset, int64_t copies)
{
    for (int64_t copy = 0; copy < copies; copy++, offset += extent_of(inner)) {
        REQUIRE(model->size + inner->size <= LARGEST_MODEL);
        for (int64_t i = 0; i < inner->size; i++)
            model->offsets[model->size++] = offset + inner->offsets[i];
        if (!inner->bounded)
            continue;
        if (!model->bounded || offset + inner->lower < model->lower)
            model->lower = offset + inner->lower;
        if (!model->bounded || offset + inner->upper > model->upper)
            model->upper = offset + inner->upper;
        model->bounded = true;
    }
}

/* How many copies of `inner` a model has room for. */
static int64_t room_for(const model_t *inner)
{
    return LARGEST_MODEL / fs_max(inner->size, 1);
}

/* Mostly a small number. */
static int64_t some(uint64_t *seed, int64_t most)
{
    if (random_between(seed, 0, 40) == 0 || most == 0)
        return 0;
    return random_between(seed, 1, fs_min(most, random_between(seed, 0, 2) ? 5 : MOST_BLOCKS));
}

static int64_t gap(uint64_t *seed)
{
    return random_between(seed, 0, 2) ? 8 * random_between(seed, 0, 2) : random_between(seed, 0, 9);
}

static int64_t width_of(const model_t *inner, int64_t copies)
{
    int64_t low = 0, high = 0;
    for (int64_t i = 0; i < inner->size; i++) {
        low = i ? fs_min(low, inner->offsets[i]) : inner->offsets[i];
        high = i ? fs_max(high, inner->offsets[i] + 1) : inner->offsets[i] + 1;
    }
    return copies ? high - low + (copies - 1) * llabs(extent_of(inner)) : 0;
}

static void make_vector(uint64_t *seed, model_t *model, const model_t *inner)
{
    int64_t length = some(seed, fs_min(room_for(inner), 40));
    int64_t count = some(seed, room_for(inner) / fs_max(length, 1));
    int64_t stride = (width_of(inner, length) + gap(seed)) * (random_between(seed, 0, 3) ? 1 : -1);
    if (random_between(seed, 0, 4) == 0) {
        add_block(model, inner, 0, length);
        assert_ok(farside_type_contiguous(length, inner->type, &model->type));
        return;
    }
    if (random_between(seed, 0, 20) == 0)
        stride = random_between(seed, -2, 2);
    for (int64_t i = 0; i < count; i++)
        add_block(model, inner, i * stride, length);
    assert_ok(farside_type_vector(count, length, stride, inner->type, &model->type));
}

/* The blocks follow a pattern of some period, which may be broken here and there. */
static void make_blocks(uint64_t *seed, model_t *model, const model_t *inners, int kinds)
{
    int64_t lengths[MOST_BLOCKS], offsets[MOST_BLOCKS], room = INT64_MAX;
    const farside_type_t *types[MOST_BLOCKS];
    for (int i = 0; i < kinds; i++)
        room = fs_min(room, room_for(&inners[i]));
    int64_t longest = fs_min(room, random_between(seed, 1, 3)), count = some(seed, room / longest);
    int64_t period = 1 + some(seed, MOST_BLOCKS), at = random_between(seed, -40, 40);
    bool equal = random_between(seed, 0, 1), flawed = random_between(seed, 0, 2) == 0;
    int64_t direction = random_between(seed, 0, 4) ? 1 : -1;
    uint64_t pattern = random_bits(seed);
    for (int64_t i = 0; i < count; i++) {
        uint64_t own = pattern + i % period;
        if (flawed && random_between(seed, 0, 50) == 0)
            own = random_bits(seed);
        const model_t *inner = &inners[random_between(&own, 0, kinds - 1)];
        types[i] = inner->type;
        lengths[i] = equal ? longest : random_between(&own, 0, longest);
        int64_t step = width_of(inner, lengths[i]) + gap(&own);
        offsets[i] = direction > 0 ? at : at - step;
        at += direction * step;
        add_block(model, inner, offsets[i], lengths[i]);
    }
    if (kinds > 1)
        assert_ok(farside_type_struct(count, lengths, offsets, types, &model->type));
    else if (equal)
        assert_ok(farside_type_indexed_block(count, longest, offsets, inners->type, &model->type));
    else
        assert_ok(farside_type_indexed(count, lengths, offsets, inners->type, &model->type));
}

static void make_subarray(uint64_t *seed, model_t *model, const model_t *inner)
{
    int dimensions = (int)random_between(seed, 1, 3);
    farside_order_t order = (farside_order_t)random_between(seed, 0, 1);
    int64_t sizes[3], subsizes[3], starts[3], cells = 1, chosen = 1;
    for (int d = 0; d < dimensions; d++) {
        subsizes[d] = some(seed, fs_min(6, room_for(inner) / fs_max(chosen, 1)));
        starts[d] = random_between(seed, 0, 1);
        sizes[d] = subsizes[d] + starts[d] + random_between(seed, 0, 1);
        chosen *= subsizes[d];
        cells *= sizes[d];
    }
    for (int64_t cell = 0; cell < cells; cell++) {
        bool inside = true;
        for (int64_t i = 0, rest = cell; i < dimensions; i++) {
            int64_t d = order == FARSIDE_ORDER_C ? dimensions - 1 - i : i;
            inside &= rest % sizes[d] >= starts[d] && rest % sizes[d] < starts[d] + subsizes[d];
            rest /= sizes[d];
        }
        add_block(model, inner, cell * extent_of(inner), inside);
    }
    model->lower = 0;
    model->upper = cells * extent_of(inner);
    model->bounded = true;
    assert_ok(farside_type_subarray(dimensions, sizes, subsizes, starts, order, inner->type,
                                    &model->type));
}

static void make_resized(uint64_t *seed, model_t *model, const model_t *inner)
{
    add_block(model, inner, 0, 1);
    int64_t extent = (width_of(inner, 1) + gap(seed)) * (random_between(seed, 0, 3) ? 1 : -1);
    model->lower = random_between(seed, -16, 16);
    model->upper = model->lower + extent;
    model->bounded = true;
    assert_ok(farside_type_resized(inner->type, model->lower, extent, &model->type));
}

model_t model_random(uint64_t *seed, farside_element_t element, int depth)
{
    if (depth == 0)
        return model_of(element ? element : random_between(seed, 1, FS_ELEMENT_COUNT - 1));
    int64_t constructor = random_between(seed, 0, 6);
    int kinds = constructor == 0 ? 3 : 1;
    model_t inners[3], model = {.offsets = untracked_alloc(LARGEST_MODEL * sizeof(int64_t))};
    for (int i = 0; i < kinds; i++)
        inners[i] = model_random(seed, element, i ? random_between(seed, 0, depth - 1) : depth - 1);
    if (constructor <= 2)
        make_blocks(seed, &model, inners, kinds);
    else if (constructor <= 4)
        make_vector(seed, &model, inners);
    else if (constructor == 5)
        make_subarray(seed, &model, inners);
    else
        make_resized(seed, &model, inners);
    for (int i = 0; i < kinds; i++)
        model_free(&inners[i]);
    return model;
}

arena_t arena_open(uint64_t *seed, const model_t *model, int64_t position, int64_t bytes)
{
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    for (int64_t i = position; i < position + bytes; i++) {
        lowest = fs_min(lowest, model_offset(model, i));
        highest = fs_max(highest, model_offset(model, i));
    }
    arena_t arena = {.bytes = highest - lowest + 1, .lowest = lowest};
    arena.memory = untracked_alloc(arena.bytes);
    arena.expected = untracked_alloc(arena.bytes);
    for (int64_t i = position; i < position + bytes; i++) {
        arena.overlaps |= arena.memory[model_offset(model, i) - lowest];
        arena.memory[model_offset(model, i) - lowest] = 1;
    }
    random_fill(seed, arena.memory, arena.bytes);
    memcpy(arena.expected, arena.memory, arena.bytes);
    arena.view = (fs_view_t){fs_offset(arena.memory, -lowest), model->type};
    return arena;
}

void arena_close(arena_t *arena)
{
    untracked_free(arena->memory);
    untracked_free(arena->expected);
}

const fs_kernels_t *kernel_set(int index)
{
    const fs_kernels_t *sets[5] = {&fs_kernels_portable, &wide_kernels};
#if defined(__x86_64__)
    sets[2] = __builtin_cpu_supports("avx2") ? &fs_kernels_avx2 : NULL;
    sets[3] = fs_kernels_best() == &fs_kernels_avx512 ? &fs_kernels_avx512 : NULL;
#endif
    return sets[index];
}
