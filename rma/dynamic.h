/* The attachments of a dynamic window. */
#ifndef FS_RMA_DYNAMIC_H
#define FS_RMA_DYNAMIC_H

#include "rma/link.h"

/* Gives the attachment that holds an address, or an error. */
typedef farside_status_t (*fs_attachment_finder_t)(void *arg, uint64_t address,
                                                   const fs_range_t **range);

/* Checks every run of `bytes` of a stream at `base`, which may lie in many attachments. */
farside_status_t fs_check_attached(const farside_type_t *type, int64_t base, int64_t position,
                                   int64_t bytes, fs_attachment_finder_t find, void *arg);

/* The same for our own attachments. It sets the memory's device. */
farside_status_t fs_attachments_cover(farside_win_t *win, fs_buffer_t *memory, int64_t position,
                                      int64_t bytes);

/* Finds an attachment for an origin, who will be told when it is detached. */
farside_status_t fs_attachment_tell(fs_link_t *link, uint64_t address, fs_exposure_t **found);

void fs_attachments_free(farside_win_t *win);

#endif
