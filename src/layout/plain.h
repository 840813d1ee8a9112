/*
 * The commonest one-shot types: equal runs of a predefined element, evenly spaced or in a short
 * list. They need neither a draft nor checks of their body. False leaves the case to the general
 * way.
 */
#ifndef FS_LAYOUT_PLAIN_H
#define FS_LAYOUT_PLAIN_H

#include "layout/type.h"

bool fs_make_plain_vector(int64_t count, int64_t length, int64_t stride,
                          const farside_type_t *inner, farside_type_t **type);
bool fs_make_plain_list(int64_t count, int64_t length, const int64_t *offsets,
                        const farside_type_t *inner, farside_type_t **type);

#endif
