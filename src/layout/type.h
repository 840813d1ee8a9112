/* What the layers above know of a datatype: its measures, its lifetime and its wire form. */
#ifndef FS_LAYOUT_TYPE_H
#define FS_LAYOUT_TYPE_H

#include <farside/type.h>

#include "base/compiler.h"

struct farside_type {
    int64_t size;
    int64_t extent;
    int64_t lower_bound;
    int64_t true_lower; /* the data lies in [true_lower, true_upper) */
    int64_t true_upper;
    int64_t runs; /* contiguous pieces in one copy; an upper estimate, for choosing a route */
    farside_element_t element;
    bool one_run; /* one copy is `size` ascending bytes at true_lower */
    bool dense;   /* so is any number of copies: one_run, and extent == size */

    /* The rest is private to this folder. */
    bool whole_elements; /* no run ends within an element */
    bool bounded;        /* it has data or was resized, so its bounds count in an outer type */
    bool counted;        /* not predefined */
    uint8_t depth;       /* of its nodes */
    atomic_long references;
    const struct fs_body *body;
    size_t body_bytes;
    const struct fs_node *stream; /* endless copies; it lies just past the body's last node */
};

/* Counted references, safe from any thread. Predefined types ignore them. */
void fs_type_retain(const farside_type_t *type);
void fs_type_release(const farside_type_t *type);

/* The type's wire form, which lives as long as the type. */
const void *fs_type_encoding(const farside_type_t *type, size_t *bytes);

/*
 * Rebuilds a type from untrusted, possibly misaligned bytes. Every measure is recomputed or
 * verified, so that kernels stay inside [true_lower, true_upper). Fails with FARSIDE_ERR_PROTOCOL
 * or FARSIDE_ERR_NO_MEMORY.
 */
farside_status_t fs_type_decode(const void *encoding, size_t bytes, farside_type_t **type);

#endif
