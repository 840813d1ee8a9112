/* Whatever the decoder accepts, the kernels stay within the span that the type claims. */
#include <stdlib.h>
#include <string.h>

#include "layout/reduce.h"

enum { COPIES = 5, MOST_BYTES = 2048, LARGEST_SPAN = 1 << 16 };

static bool check_runs(void *arg, const fs_runs_t *runs)
{
    const fs_span_t *span = arg;
    int64_t last = runs->offset + (runs->count - 1) * runs->stride;
    if (runs->count < 1 || runs->length < 1 || fs_min(runs->offset, last) < span->lower ||
        fs_max(runs->offset, last) > span->upper - runs->length)
        abort();
    return true;
}

/* The memory is exactly the span, so AddressSanitizer sees any access beyond it. */
static void run_kernels(const farside_type_t *type, const fs_span_t *span, int64_t position,
                        int64_t bytes)
{
    char *memory = calloc(1, span->upper - span->lower), *packed = calloc(1, bytes);
    if (!memory || !packed)
        abort();
    fs_view_t view = {fs_offset(memory, (int64_t)(0 - (uint64_t)span->lower)), type};
    fs_view_t plain = {packed, NULL};
    fs_view_copy(plain, 0, view, position, bytes);
    fs_view_copy(view, position, plain, 0, bytes);
    fs_view_copy(view, position, view, 0, bytes);
    int64_t each = fs_element_bytes[type->element];
    for (int op = 0; op < FS_OP_COUNT; op += 2)
        if (fs_reduce_one[type->element][op])
            fs_view_reduce(view, position - position % each, plain, 0, bytes - bytes % each, op,
                           type->element);
    free(memory);
    free(packed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    farside_type_t *type;
    if (fs_type_decode(data, size, &type) != FARSIDE_OK)
        return 0;
    fs_span_t span;
    if ((fs_span_of(type, COPIES, &span) || fs_span_of(type, 1, &span)) && span.bytes > 0) {
        int64_t bytes = fs_min(span.bytes, MOST_BYTES), spare = span.bytes - bytes;
        int64_t positions[] = {0, spare / 3, spare};
        for (size_t i = 0; i < FS_COUNT_OF(positions) && (i == 0 || spare > 0); i++) {
            fs_type_walk(type, positions[i], bytes, check_runs, &span);
            if ((uint64_t)span.upper - (uint64_t)span.lower <= LARGEST_SPAN)
                run_kernels(type, &span, positions[i], bytes);
        }
    }
    fs_type_release(type);
    return 0;
}
