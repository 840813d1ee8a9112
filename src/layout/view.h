/*
 * A view is a buffer seen as a stream: its data bytes in type-map order, without the gaps. Kernels
 * start at any position in the stream. Callers have checked the bounds.
 */
#ifndef FS_LAYOUT_VIEW_H
#define FS_LAYOUT_VIEW_H

#include "layout/type.h"

/* Copies of `type`, one extent apart, from `base` on. With a null type: plain bytes at `base`. */
typedef struct fs_view {
    char *base;
    const farside_type_t *type;
} fs_view_t;

/* What `count` copies of a type cover: `bytes` of data within [lower, upper) from the base. */
typedef struct fs_span {
    int64_t bytes;
    int64_t lower;
    int64_t upper;
    bool contiguous; /* the stream is the ascending bytes from `lower` on */
} fs_span_t;

/* Returns false on overflow. The count is not negative. */
static inline bool fs_span_of(const farside_type_t *type, int64_t count, fs_span_t *span)
{
    if (__builtin_mul_overflow(type->size, count, &span->bytes))
        return false;
    span->contiguous = span->bytes == 0 || type->dense || (type->one_run && count == 1);
    if (span->bytes == 0) {
        span->lower = span->upper = 0;
        return true;
    }
    int64_t last;
    return !__builtin_mul_overflow(count - 1, type->extent, &last) &&
           !__builtin_add_overflow(type->true_lower, fs_min(last, 0), &span->lower) &&
           !__builtin_add_overflow(type->true_upper, fs_max(last, 0), &span->upper);
}

/* Copies `bytes` of one host stream into another, in one pass. This is pack and unpack too. */
void fs_view_copy(fs_view_t to, int64_t to_position, fs_view_t from, int64_t from_position,
                  int64_t bytes);

/* As memmove, and faster from these sizes on: into our own cache, and into another core's. */
enum { FS_LONG_COPY = 8 << 10, FS_LONG_PUT = 16 << 10 };
void fs_copy_long(void *to, const void *from, size_t bytes);

/* The same, for a piece of a stream that another core is writing. */
void fs_copy_received(void *to, const void *from, size_t bytes);

/* `count` runs of `length` bytes, `stride` apart, the first at `offset` from the view's base. */
typedef struct fs_runs {
    int64_t offset;
    int64_t length;
    int64_t count;
    int64_t stride;
} fs_runs_t;

/* Returns false to stop the walk. */
typedef bool (*fs_runs_visitor_t)(void *arg, const fs_runs_t *runs);

/*
 * Visits `bytes` of the stream of `type` (null: plain bytes) from `position` on, in order, keeping
 * strides together. Returns false if the visitor stopped it.
 */
bool fs_type_walk(const farside_type_t *type, int64_t position, int64_t bytes,
                  fs_runs_visitor_t visit, void *arg);

#endif
