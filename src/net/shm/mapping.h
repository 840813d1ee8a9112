/*
 * Same-host peers' heaps, and with XPMEM their other memory, mapped here. Mappings are shared, and
 * a few unused ones are kept, while their owners give them other pages. So whoever lets the program
 * or a card have an address in one calls fs_forget_pages before the owner can free it.
 */
#ifndef FS_NET_SHM_MAPPING_H
#define FS_NET_SHM_MAPPING_H

#include "net/peer.h"

typedef struct fs_mapping fs_mapping_t;

/* Finds `bytes` of the peer's memory in this process. */
farside_status_t fs_mapping_acquire(fs_peer_t *peer, const fs_share_t *share, uint64_t bytes,
                                    fs_mapping_t **acquired, char **memory);

/* The same at a multiple of `alignment`. The share starts a page of its heap. */
farside_status_t fs_mapping_acquire_aligned(fs_peer_t *peer, const fs_share_t *share,
                                            uint64_t bytes, uint64_t alignment,
                                            fs_mapping_t **acquired, char **memory);

/* Null is ignored. */
void fs_mapping_release(fs_mapping_t *mapping);
void fs_mappings_free(fs_peer_t *peer);

/* A mapping of the caller's own. */
farside_status_t fs_peer_map_file(const fs_peer_t *peer, uint64_t file_offset, uint64_t bytes,
                                  void **memory);

#endif
