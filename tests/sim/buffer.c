#include "buffer.h"

#include "arena.h"
#include "check.h"

enum { MARGIN = 16, SPOILED = 0xee };

buffer_t buffer_make(random_t *random, shape_t shape, const void *packed,
                     farside_context_t *context)
{
    buffer_t buffer = {.shape = shape, .context = context};
    buffer.lead = one_in(random, 2) ? MARGIN : random_below(random, MARGIN);
    buffer.bytes = buffer.lead + shape.high - shape.low + MARGIN;
    buffer.expected = sim_malloc((size_t)buffer.bytes);
    memset(buffer.expected, (int)random_below(random, 256), (size_t)buffer.bytes);
    if (packed)
        buffer_expect(&buffer, packed);
    void *memory = NULL;
    if (context)
        OK(farside_alloc(context, buffer.bytes, 0, &memory));
    else
        memory = sim_malloc((size_t)buffer.bytes);
    buffer.memory = memcpy(memory, buffer.expected, (size_t)buffer.bytes);
    return buffer;
}

void *buffer_address(const buffer_t *buffer)
{
    uintptr_t lowest = (uintptr_t)buffer->memory + (uintptr_t)buffer->lead;
    return buffer->memory ? (void *)(lowest - (uintptr_t)buffer->shape.low) : NULL;
}

void buffer_expect(buffer_t *buffer, const void *packed)
{
    shape_unpack(&buffer->shape, buffer->expected + buffer->lead, packed);
}

void *buffer_pack(const buffer_t *buffer, const uint8_t *memory)
{
    void *packed = sim_malloc((size_t)buffer->bytes);
    shape_pack(&buffer->shape, memory + buffer->lead, packed);
    return packed;
}

void buffer_compare(const buffer_t *buffer, const char *what)
{
    if (buffer->memory)
        check_same(__FILE__, __LINE__, what, buffer->memory, buffer->expected, buffer->bytes);
}

void buffer_free(buffer_t *buffer)
{
    if (!buffer->memory)
        return;
    memset(buffer->memory, SPOILED, (size_t)buffer->bytes);
    if (buffer->context)
        OK(farside_free(buffer->context, buffer->memory));
    else
        sim_free(buffer->memory);
    sim_free(buffer->expected);
    shape_free(&buffer->shape);
    *buffer = (buffer_t){0};
}
