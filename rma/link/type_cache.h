/*
 * Target types that a link keeps, so that a description travels once. The origin alone decides what
 * each slot holds, and so never has to ask.
 */
#ifndef FS_RMA_LINK_TYPE_CACHE_H
#define FS_RMA_LINK_TYPE_CACHE_H

#include "rma/link/link.h"

/* Waits until so many bytes may be sent. */
typedef farside_status_t fs_await_room_t(fs_link_t *link, size_t bytes);

/*
 * At the origin: gives the type's slot, after sending its definition if need be. While that waits,
 * `types_busy` is set, and other threads must not use the cache.
 */
farside_status_t fs_type_cache_define(fs_link_t *link, const farside_type_t *type,
                                      fs_await_room_t *await_room, uint8_t *slot);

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
