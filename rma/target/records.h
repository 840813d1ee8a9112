/* The kinds of record, which dispatch.c hands on. */
#ifndef FS_RMA_TARGET_RECORDS_H
#define FS_RMA_TARGET_RECORDS_H

#include "rma/link/link.h"

/* Executes a record with data, and answers it unless it fails; or sets `awaited_lock` instead. */
farside_status_t fs_target_access(fs_link_t *link, const fs_record_t *record, const char *body);

/* The same for any other record that keeps its order. It may block the link. */
farside_status_t fs_target_serve_signal(fs_link_t *link, const fs_record_t *record,
                                        const char *body);

/* What the rank tells us as our target, or asks of us outside any epoch. */
void fs_link_take_signal(fs_link_t *link, const fs_record_t *record);

/* Handles a REPLY, a DESCRIPTION, a GAP or an ERROR. It fails if that answers nothing. */
farside_status_t fs_link_take_answer(fs_link_t *link, const fs_record_t *record, const char *body);

#endif
