/* Reading and writing the target's control block through its card, without its processor. */
#ifndef FS_RMA_LINK_CARD_H
#define FS_RMA_LINK_CARD_H

#include "rma/link/region_table.h"
#include "rma/link/transfers.h"

/* Unpacks the block's key, if the target has given one and a card leads to it. */
farside_status_t fs_card_open(fs_link_t *link);

/* Whether that is done, and UCX's gets too reach the target by the card and no other way. */
static inline bool fs_link_has_card(const fs_link_t *link)
{
    return link->origin.card.key && link->peer->card_reads && !link->peer->shm_allowed;
}

/* The rest need the key. Where a write or a flush fails, so does the peer. */

/* Waits for it. `image` stands for the start of the block. */
farside_status_t fs_card_read(fs_link_t *link, fs_control_t *image, size_t offset, size_t bytes);

/* Returns whether it has left. If not, `byte` is in use until it is awaited. */
bool fs_card_write(fs_link_t *link, size_t offset, const uint8_t *byte);

/*
 * Makes the transfer end when the link's puts so far are visible to whoever hears of that. One card
 * hands over all that it gets in order, so its acknowledgement is enough. This one needs no key
 * then.
 */
void fs_card_confirm(fs_link_t *link, fs_rdma_op_t *transfer);

/* These two set going our writes so far, and our count of detaches for the rank's notes. */
void fs_card_flush(fs_link_t *link);
void fs_card_note_detaches(fs_link_t *link);

/* Waits until those are visible. */
static inline void fs_card_await(fs_link_t *link)
{
    fs_transfers_await(link, &link->origin.card.transfers, FS_REACH_REMOTE);
}

#endif
