/*
 * Target types that a link keeps, so that a description travels once. The origin alone decides what
 * each slot holds, and so never has to ask.
 */
#ifndef FS_RMA_LINK_TYPE_CACHE_H
#define FS_RMA_LINK_TYPE_CACHE_H

#include "rma/link/link.h"

/* At the origin: the bytes that defining the type would send. */
size_t fs_type_cache_cost(fs_link_t *link, const farside_type_t *type);

/*
 * Gives the type's slot, after appending its definition if need be. Between the frames of a long
 * one it calls `await_room`. Meanwhile the cache is busy, and other threads must not use it.
 */
farside_status_t fs_type_cache_define(fs_link_t *link, const farside_type_t *type,
                                      farside_status_t (*await_room)(fs_link_t *link),
                                      uint8_t *slot);

/* After an operation: drops a type that is too large to keep. */
void fs_type_cache_trim(fs_link_t *link);

/* Empties all slots, here and at the target. */
void fs_type_cache_empty(fs_link_t *link);

/* At the target: handles a TYPE record. */
farside_status_t fs_type_store_define(fs_link_t *link, const fs_record_t *record, const char *body);

/* Null if the slot is empty, or is none. */
const farside_type_t *fs_type_store_find(const fs_link_t *link, unsigned slot);

/* Both sides. */
void fs_type_cache_free(fs_link_t *link);

/* At the origin, after an error: the target may have failed to keep any of them. */
void fs_type_cache_forget(fs_link_t *link);

#endif
