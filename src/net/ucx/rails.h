/*
 * Reading a word of this process's own memory through each network card. A card's read does not
 * pass its earlier writes to the same device, so it flushes them; and one that ends without the
 * owner's help shows that the card itself reaches such memory. UCP chooses the rail of a get by
 * itself, so each card has a context of its own.
 */
#ifndef FS_NET_UCX_RAILS_H
#define FS_NET_UCX_RAILS_H

#include "gpu/memory.h"
#include "net/state.h"

typedef struct fs_rails fs_rails_t;

/*
 * FARSIDE_ERR_UNSUPPORTED unless some card reads the 8 bytes at `word`, and each of the others
 * either does or takes no such memory, and so never writes it. It waits, for a bounded time.
 */
farside_status_t fs_rails_open(const fs_ucx_t *ucx, void *word, fs_memory_kind_t kind,
                               fs_rails_t **opened);

/* Reads through all at once, and waits for all. */
farside_status_t fs_rails_read(fs_rails_t *rails);

/* Null is ignored. */
void fs_rails_close(fs_rails_t *rails);

#endif
