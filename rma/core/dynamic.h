/* What an access to a dynamic window may reach. */
#ifndef FS_RMA_CORE_DYNAMIC_H
#define FS_RMA_CORE_DYNAMIC_H

#include "rma/core/window.h"

/* An attachment, or a gap between them that the target lets origins access. */
typedef struct fs_stretch {
    fs_range_t range;
    bool attached;
} fs_stretch_t;

/* Gives the stretch that holds an address, or an error. */
typedef farside_status_t (*fs_stretch_finder_t)(void *arg, uint64_t address, fs_stretch_t *found);

/*
 * Checks that `bytes` of a stream lie all in attachments, or all in gaps. `known` is a stretch that
 * holds some of them, or empty.
 */
farside_status_t fs_check_stretches(fs_view_t view, int64_t position, int64_t bytes,
                                    fs_stretch_t known, fs_stretch_finder_t find, void *arg);

/* The same for our own memory, whose device it sets. */
farside_status_t fs_dynamic_admit(farside_win_t *win, fs_buffer_t *memory, int64_t position,
                                  int64_t bytes, bool writes);

/* The gap around an address that is not attached, if that address may be read. */
farside_status_t fs_dynamic_find_gap(farside_win_t *win, uint64_t address, fs_range_t *gap);

/* Records an origin, who will be told when the attachment is detached. */
farside_status_t fs_attachment_tell(fs_exposure_t *attachment, int rank);

#endif
