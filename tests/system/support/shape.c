#include "shape.h"

#include <stdlib.h>

#include "check.h"

enum { MAX_DEPTH = 4, MAX_BLOCKS = 3000, MAX_FIELDS = 4, DIMENSIONS = 3, ATTEMPTS = 8 };

/* What to build: `units` elements, or bytes if the element is mixed. */
typedef struct {
    random_t *random;
    farside_element_t element;
    int64_t units;
    int depth;
} order_t;

static shape_t build(order_t order);

static void add_piece(shape_t *shape, int64_t offset, int64_t bytes)
{
    if (shape->piece_count == 0 || offset < shape->low)
        shape->low = offset;
    if (shape->piece_count == 0 || offset + bytes > shape->high)
        shape->high = offset + bytes;
    piece_t *last = shape->piece_count ? &shape->pieces[shape->piece_count - 1] : NULL;
    if (last && last->offset + last->bytes == offset) {
        last->bytes += bytes;
        return;
    }
    if (!shape->pieces || shape->piece_count == shape->piece_room) {
        shape->piece_room = 2 * shape->piece_room + 4;
        piece_t *grown = realloc(shape->pieces, (size_t)shape->piece_room * sizeof *grown);
        if (!grown)
            FAIL("no memory for a shape");
        shape->pieces = grown;
    }
    shape->pieces[shape->piece_count++] = (piece_t){offset, bytes};
}

static farside_type_info_t measure(const shape_t *shape)
{
    farside_type_info_t info = {.struct_size = sizeof info};
    OK(farside_type_query(shape->type, &info));
    return info;
}

/* A block: `copies` of `inner`, one extent apart, from `offset`. */
static void add_block(shape_t *shape, const shape_t *inner, int64_t copies, int64_t offset)
{
    int64_t extent = measure(inner).extent;
    for (int64_t copy = 0; copy < copies; copy++)
        for (int64_t i = 0; i < inner->piece_count; i++)
            add_piece(shape, offset + copy * extent + inner->pieces[i].offset,
                      inner->pieces[i].bytes);
}

/* Where the data of a block lies, and the room that it takes among other blocks. */
static piece_t block_span(const shape_t *inner, int64_t copies)
{
    int64_t extent = measure(inner).extent, reach = copies > 1 ? (copies - 1) * extent : 0;
    int64_t width = inner->high - inner->low;
    return (piece_t){inner->low + (reach < 0 ? reach : 0),
                     llabs(reach) + (extent > width ? extent : width)};
}

static shape_t one_element(farside_element_t element)
{
    const element_t *e = element_of(element);
    shape_t shape = {.type = farside_type_of(element), .count = 1};
    add_piece(&shape, 0, e->first.bytes);
    if (e->second.bytes)
        add_piece(&shape, e->second_offset, e->second.bytes);
    return shape;
}

/* Turns one copy into `count`, without a new type. */
static shape_t repeat(shape_t one, int64_t count)
{
    shape_t shape = {.type = one.type, .owned = one.owned, .count = count};
    add_block(&shape, &one, count, 0);
    free(one.pieces);
    return shape;
}

shape_t shape_plain(farside_element_t element, int64_t count)
{
    return repeat(one_element(element), count);
}

static int64_t random_divisor(random_t *random, int64_t number)
{
    int64_t divisor = 1 + random_below(random, number < 40 ? number : 40);
    while (number % divisor)
        divisor--;
    return one_in(random, 3) ? number / divisor : divisor;
}

/* Often none, so that runs merge; sometimes odd, so that elements are misaligned. */
static int64_t random_gap(random_t *random)
{
    if (one_in(random, 3))
        return 0;
    return one_in(random, 2) ? 8 * random_below(random, 3) : random_below(random, 12);
}

/* Builds one of `copies` equal parts of an order. */
static shape_t build_part(order_t order, int64_t copies)
{
    order.units /= copies;
    order.depth--;
    return build(order);
}

/* Completes a shape whose type has just been made from `inner`, and checks the type's measures. */
static shape_t finish(shape_t shape, shape_t *inner)
{
    shape.type = shape.owned;
    shape.count = 1;
    if (inner)
        shape_free(inner);
    farside_type_info_t info = measure(&shape);
    CHECK_EQ(info.true_lower_bound, shape.low);
    CHECK_EQ(info.true_extent, shape.high - shape.low);
    return shape;
}

static shape_t make_contiguous(shape_t inner, int64_t count)
{
    shape_t shape = {0};
    add_block(&shape, &inner, count, 0);
    OK(farside_type_contiguous(count, inner.type, &shape.owned));
    return finish(shape, &inner);
}

static shape_t make_vector(shape_t inner, int64_t count, int64_t length, int64_t stride)
{
    shape_t shape = {0};
    for (int64_t i = 0; i < count; i++)
        add_block(&shape, &inner, length, i * stride);
    OK(farside_type_vector(count, length, stride, inner.type, &shape.owned));
    return finish(shape, &inner);
}

static shape_t make_resized(shape_t inner, int64_t lower_bound, int64_t extent)
{
    shape_t shape = {0};
    add_block(&shape, &inner, 1, 0);
    OK(farside_type_resized(inner.type, lower_bound, extent, &shape.owned));
    shape = finish(shape, &inner);
    CHECK_EQ(measure(&shape).extent, extent);
    return shape;
}

static shape_t build_leaf(order_t order)
{
    farside_element_t element = order.element;
    int64_t count = order.units;
    if (element == FARSIDE_ELEMENT_MIXED) {
        do
            element = FIRST_ELEMENT + random_below(order.random, ELEMENT_END - FIRST_ELEMENT);
        while (order.units % element_bytes(element));
        count /= element_bytes(element);
    }
    return count == 1 ? one_element(element) : make_contiguous(one_element(element), count);
}

static shape_t build_contiguous(order_t order)
{
    int64_t count = random_divisor(order.random, order.units);
    return make_contiguous(build_part(order, count), count);
}

static shape_t build_vector(order_t order)
{
    int64_t count = random_divisor(order.random, order.units);
    int64_t length = random_divisor(order.random, order.units / count);
    shape_t inner = build_part(order, count * length);
    int64_t stride = block_span(&inner, length).bytes + random_gap(order.random);
    return make_vector(inner, count, length, one_in(order.random, 4) ? -stride : stride);
}

static shape_t build_resized(order_t order)
{
    shape_t inner = build_part(order, 1);
    int64_t extent = inner.high - inner.low + random_gap(order.random);
    int64_t lower_bound = inner.low - random_gap(order.random);
    return make_resized(inner, lower_bound, one_in(order.random, 4) ? -extent : extent);
}

/* The columns of a matrix: copies that interleave. */
static shape_t build_transposed(order_t order)
{
    int64_t rows = random_divisor(order.random, order.units);
    int64_t columns = random_divisor(order.random, order.units / rows);
    shape_t cell = build_part(order, rows * columns);
    int64_t width = cell.high - cell.low;
    shape_t column = make_resized(make_vector(cell, rows, 1, columns * width), 0, width);
    shape_t matrix = make_contiguous(column, columns);
    return make_resized(matrix, matrix.low, matrix.high - matrix.low);
}

/* Lays blocks side by side, upwards or downwards or each on either side. */
typedef struct {
    int64_t low;
    int64_t high;
    int64_t direction;
} row_t;

static row_t new_row(random_t *random)
{
    int64_t start = one_in(random, 2) ? 0 : random_below(random, 200) - 100;
    return (row_t){start, start, random_below(random, 4)};
}

static int64_t place(random_t *random, row_t *row, piece_t span)
{
    int64_t gap = random_gap(random);
    if (row->direction == 0 || (row->direction == 1 && one_in(random, 2))) {
        row->low -= gap + span.bytes;
        return row->low - span.offset;
    }
    row->high += gap + span.bytes;
    return row->high - span.bytes - span.offset;
}

typedef struct {
    int64_t count;
    int64_t lengths[MAX_BLOCKS];
    int64_t offsets[MAX_BLOCKS];
} blocks_t;

/* Splits `copies` of `inner` into blocks: of one `length`, or of any (zero too) if that is zero. */
static blocks_t *scatter(random_t *random, shape_t *shape, const shape_t *inner, int64_t copies,
                         int64_t length)
{
    blocks_t *blocks = filled(sizeof *blocks, 0);
    row_t row = new_row(random);
    int64_t longest = 2 + copies / (1 + random_below(random, MAX_BLOCKS / 2));
    for (blocks->count = 0; copies > 0; blocks->count++) {
        int64_t i = blocks->count, taken = length ? length : random_below(random, longest + 1);
        blocks->lengths[i] = taken > copies || i == MAX_BLOCKS - 1 ? copies : taken;
        blocks->offsets[i] = place(random, &row, block_span(inner, blocks->lengths[i]));
        add_block(shape, inner, blocks->lengths[i], blocks->offsets[i]);
        copies -= blocks->lengths[i];
    }
    return blocks;
}

static shape_t build_indexed(order_t order)
{
    int64_t copies = random_divisor(order.random, order.units);
    int64_t length = random_divisor(order.random, copies);
    if (copies / length > MAX_BLOCKS || one_in(order.random, 2))
        length = 0;
    shape_t inner = build_part(order, copies), shape = {0};
    blocks_t *b = scatter(order.random, &shape, &inner, copies, length);
    if (length)
        OK(farside_type_indexed_block(b->count, length, b->offsets, inner.type, &shape.owned));
    else
        OK(farside_type_indexed(b->count, b->lengths, b->offsets, inner.type, &shape.owned));
    free(b);
    return finish(shape, &inner);
}

static shape_t build_runs(order_t order)
{
    farside_element_t element = order.element ? order.element : FARSIDE_ELEMENT_BYTE;
    shape_t inner = one_element(element), shape = {0};
    if (measure(&inner).extent != element_bytes(element))
        return make_contiguous(inner, order.units);
    blocks_t *b = scatter(order.random, &shape, &inner, order.units, 0);
    for (int64_t i = 0; i < b->count; i++)
        b->lengths[i] *= element_bytes(element);
    OK(farside_type_runs(b->count, b->offsets, b->lengths, element, &shape.owned));
    free(b);
    return finish(shape, &inner);
}

static shape_t build_struct(order_t order)
{
    shape_t fields[MAX_FIELDS], shape = {0};
    const farside_type_t *types[MAX_FIELDS] = {0};
    int64_t lengths[MAX_FIELDS] = {0}, offsets[MAX_FIELDS] = {0};
    row_t row = new_row(order.random);
    int count = 0;
    for (int64_t left = order.units; left > 0; left -= order.units, count++) {
        order.units = count == MAX_FIELDS - 1 ? left : 1 + random_below(order.random, left);
        lengths[count] = random_divisor(order.random, order.units);
        fields[count] = build_part(order, lengths[count]);
        types[count] = fields[count].type;
        offsets[count] = place(order.random, &row, block_span(&fields[count], lengths[count]));
        add_block(&shape, &fields[count], lengths[count], offsets[count]);
    }
    OK(farside_type_struct(count, lengths, offsets, types, &shape.owned));
    for (int i = 0; i < count; i++)
        shape_free(&fields[i]);
    return finish(shape, NULL);
}

static shape_t build_subarray(order_t order)
{
    int64_t sizes[DIMENSIONS], parts[DIMENSIONS], starts[DIMENSIONS], copies = 1;
    for (int d = 0; d < DIMENSIONS; d++) {
        parts[d] = random_divisor(order.random, order.units / copies);
        sizes[d] = parts[d] + random_below(order.random, 2 + parts[d] / 8);
        starts[d] = random_below(order.random, sizes[d] - parts[d] + 1);
        copies *= parts[d];
    }
    shape_t inner = build_part(order, copies), shape = {0};
    int64_t extent = inner.high - inner.low + random_gap(order.random);
    inner = make_resized(inner, 0, extent);
    bool fortran = one_in(order.random, 2);
    int slow = fortran ? 2 : 0, fast = 2 - slow;
    for (int64_t i = starts[slow]; i < starts[slow] + parts[slow]; i++)
        for (int64_t j = starts[1]; j < starts[1] + parts[1]; j++)
            add_block(&shape, &inner, parts[fast],
                      ((i * sizes[1] + j) * sizes[fast] + starts[fast]) * extent);
    OK(farside_type_subarray(DIMENSIONS, sizes, parts, starts,
                             fortran ? FARSIDE_ORDER_FORTRAN : FARSIDE_ORDER_C, inner.type,
                             &shape.owned));
    return finish(shape, &inner);
}

static shape_t build(order_t order)
{
    static shape_t (*const builders[])(order_t) = {
        build_contiguous, build_vector, build_vector, build_resized, build_transposed,
        build_indexed,    build_runs,   build_struct, build_subarray};
    if (order.depth == 0)
        return build_leaf(order);
    return builders[random_below(order.random, COUNT_OF(builders))](order);
}

static bool fits(const shape_t *shape, int64_t room)
{
    if (shape->high - shape->low > room)
        return false;
    uint8_t *taken = filled(shape->high - shape->low, 0);
    bool distinct = true;
    for (int64_t i = 0; distinct && i < shape->piece_count; i++) {
        uint8_t *piece = taken + (shape->pieces[i].offset - shape->low);
        distinct = !memchr(piece, 1, (size_t)shape->pieces[i].bytes);
        memset(piece, 1, (size_t)shape->pieces[i].bytes);
    }
    free(taken);
    return distinct;
}

shape_t shape_random(random_t *random, farside_element_t element, int64_t bytes, int64_t room)
{
    farside_element_t plain = element ? element : FARSIDE_ELEMENT_BYTE;
    int64_t units = bytes / element_bytes(plain);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int64_t count = one_in(random, 2) ? 1 : random_divisor(random, units);
        order_t order = {random, element, units / count, (int)random_below(random, MAX_DEPTH + 1)};
        shape_t shape = repeat(build(order), count);
        if (fits(&shape, room))
            return shape;
        shape_free(&shape);
    }
    return shape_plain(plain, units);
}

void shape_drop_type(shape_t *shape)
{
    OK(farside_type_free(shape->owned));
    shape->owned = NULL;
    shape->type = NULL;
}

void shape_free(shape_t *shape)
{
    shape_drop_type(shape);
    free(shape->pieces);
    *shape = (shape_t){0};
}

void shape_pack(const shape_t *shape, const void *lowest, void *packed)
{
    for (int64_t i = 0, at = 0; i < shape->piece_count; at += shape->pieces[i++].bytes)
        memcpy((uint8_t *)packed + at,
               (const uint8_t *)lowest + (shape->pieces[i].offset - shape->low),
               (size_t)shape->pieces[i].bytes);
}

void shape_unpack(const shape_t *shape, void *lowest, const void *packed)
{
    for (int64_t i = 0, at = 0; i < shape->piece_count; at += shape->pieces[i++].bytes)
        memcpy((uint8_t *)lowest + (shape->pieces[i].offset - shape->low),
               (const uint8_t *)packed + at, (size_t)shape->pieces[i].bytes);
}
