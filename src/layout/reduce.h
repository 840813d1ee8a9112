/*
 * Reductions on host memory, at any alignment. They are not atomic: the caller holds the lock.
 * Streams hold packed elements, so a pair's padding is not in them and is never written.
 */
#ifndef FS_LAYOUT_REDUCE_H
#define FS_LAYOUT_REDUCE_H

#include <farside/atomic.h>

#include "layout/view.h"

enum { FS_ELEMENT_COUNT = FARSIDE_ELEMENT_FLOAT16_COMPLEX + 1, FS_OP_COUNT = FARSIDE_OP_NO_OP + 1 };

/* The packed size of each element; zero for FARSIDE_ELEMENT_MIXED. */
extern const uint8_t fs_element_bytes[FS_ELEMENT_COUNT];

/* Whether it is one number of up to 8 bytes. Where that is aligned, a reduction stores it at once.
 */
static inline bool fs_element_is_word(farside_element_t element)
{
    return element <= FARSIDE_ELEMENT_DOUBLE || element == FARSIDE_ELEMENT_FLOAT16 ||
           element == FARSIDE_ELEMENT_BFLOAT16;
}

/* target = target op origin, on one packed element. */
typedef void (*fs_reduce_one_t)(void *target, const void *origin);

/* Null exactly where the operation is not defined on the element. */
extern const fs_reduce_one_t fs_reduce_one[FS_ELEMENT_COUNT][FS_OP_COUNT];

/* For messages; they accept any number. */
const char *fs_element_name(farside_element_t element);
const char *fs_op_name(farside_op_t op);

/*
 * target = target op origin over `bytes` of two streams, for a defined pair of op and element.
 * Positions and `bytes` are whole elements. It touches only the bytes of the streams, even if a
 * type's runs are not whole elements.
 */
void fs_view_reduce(fs_view_t target, int64_t target_position, fs_view_t origin,
                    int64_t origin_position, int64_t bytes, farside_op_t op,
                    farside_element_t element);

#endif
