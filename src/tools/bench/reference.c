#include "reference.h"

#include <string.h>

#include "device.h"

#define INLINE static inline __attribute__((always_inline))

INLINE void add_doubles(double *restrict to, const double *restrict from, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] += from[i];
}

#if defined(__x86_64__)
__attribute__((target("avx2"))) static void
add_doubles_avx2(double *restrict to, const double *restrict from, int64_t count)
{
    add_doubles(to, from, count);
}
#endif

INLINE void move_run(char *to, const char *from, int64_t bytes, bool adds)
{
    if (!adds) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
#if defined(__x86_64__)
    if (bytes > 8 && __builtin_cpu_supports("avx2")) {
        add_doubles_avx2((void *)to, (const void *)from, bytes / 8);
        return;
    }
#endif
    add_doubles((void *)to, (const void *)from, bytes / 8);
}

/* Inlined with constants, so that each case is the tight loop that a programmer would write. */
INLINE void move_blocks(char *to, layout_t to_layout, const char *from, layout_t from_layout,
                        int64_t blocks, int64_t block, bool adds)
{
    /* A contiguous side is cut into the other's blocks. */
    if (!to_layout.stride)
        to_layout.stride = block;
    if (!from_layout.stride)
        from_layout.stride = block;
    for (int64_t i = 0; i < blocks; i++)
        move_run(to + layout_offset(&to_layout, i), from + layout_offset(&from_layout, i), block,
                 adds);
}

static void move_message(char *to, const layout_t *to_layout, const char *from,
                         const layout_t *from_layout, bool adds)
{
    const layout_t *finer = to_layout->stride ? to_layout : from_layout;
    if (!finer->stride)
        move_run(to, from, finer->block, adds);
    else if (finer->block != 8)
        move_blocks(to, *to_layout, from, *from_layout, finer->blocks, finer->block, adds);
    else if (adds)
        move_blocks(to, *to_layout, from, *from_layout, finer->blocks, 8, true);
    else
        move_blocks(to, *to_layout, from, *from_layout, finer->blocks, 8, false);
}

static char *message_of(const reference_side_t *side, int64_t message)
{
    return side->memory.data + message * side->layout->extent;
}

static char *stage_in(const reference_t *reference, const reference_side_t *side, int64_t message)
{
    if (!is_device(side->memory.kind))
        return message_of(side, message);
    device_copy(reference->bench->device, side->staging.data, MEMORY_PINNED,
                message_of(side, message), side->memory.kind, side->layout->extent);
    return side->staging.data;
}

static void move_through_host(const reference_t *reference, int64_t message)
{
    const reference_side_t *to = &reference->to;
    bool overwritten = !reference->adds && !to->layout->stride && is_device(to->memory.kind);
    char *on_host = overwritten ? to->staging.data : stage_in(reference, to, message);
    move_message(on_host, to->layout, stage_in(reference, &reference->from, message),
                 reference->from.layout, reference->adds);
    if (is_device(to->memory.kind))
        device_copy(reference->bench->device, message_of(to, message), to->memory.kind, on_host,
                    MEMORY_PINNED, to->layout->extent);
}

void reference_run(void *arg, int64_t iterations)
{
    const reference_t *reference = arg;
    const reference_side_t *to = &reference->to;
    const reference_side_t *from = &reference->from;
    const device_t *device = reference->bench->device;
    for (int64_t i = 0; i < iterations && reference->messages; i++) {
        for (int64_t message = 0; message < reference->messages; message++) {
            if (!device)
                move_message(message_of(to, message), to->layout, message_of(from, message),
                             from->layout, reference->adds);
            else if (reference->staged)
                move_through_host(reference, message);
            else
                device_copy(device, message_of(to, message), to->memory.kind,
                            message_of(from, message), from->memory.kind, to->layout->extent);
        }
        __asm__ volatile("" ::: "memory"); /* every iteration's stores count */
    }
}

static reference_side_t create_side(const reference_t *reference, const layout_t *layouts,
                                    side_t which)
{
    const bench_t *bench = reference->bench;
    reference_side_t side = {.layout = &layouts[which]};
    if (!reference->messages)
        return side;
    memory_kind_t kind = bench->options.memory[which];
    if (!is_device(kind) && bench->device)
        kind = MEMORY_PINNED;
    side.memory = buffer_create(bench, kind, reference->messages * side.layout->extent);
    if (is_device(kind) && reference->staged)
        side.staging = buffer_create(bench, MEMORY_PINNED, side.layout->extent);
    messages_fill(bench, (messages_t){&side.memory, side.layout, 0, reference->messages},
                  (content_t){.doubles = true, .multiple = 1});
    return side;
}

reference_t reference_create(const bench_t *bench, const layout_t *layouts, side_t from,
                             int64_t messages, bool adds)
{
    bool plain_copy = !adds && all_contiguous(&bench->options);
    reference_t reference = {.bench = bench,
                             .messages = bench->is_origin ? messages : 0,
                             .adds = adds,
                             .staged = bench->device && !plain_copy};
    if (bench->device) {
        reference.name = plain_copy ? "driver copy" : "staging";
        reference.heading = plain_copy ? "Driver copy (MB/s)" : "Staging (MB/s)";
    } else {
        reference.name = plain_copy ? "memcpy" : "loop";
        reference.heading = plain_copy ? "memcpy (MB/s)" : "Loop (MB/s)";
    }
    reference.from = create_side(&reference, layouts, from);
    reference.to = create_side(&reference, layouts, from == ORIGIN ? TARGET : ORIGIN);
    return reference;
}

void reference_destroy(reference_t *reference)
{
    buffer_destroy(reference->bench, &reference->from.memory);
    buffer_destroy(reference->bench, &reference->from.staging);
    buffer_destroy(reference->bench, &reference->to.memory);
    buffer_destroy(reference->bench, &reference->to.staging);
}
