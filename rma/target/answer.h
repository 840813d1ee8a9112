/* What a target sends back to us. */
#ifndef FS_RMA_TARGET_ANSWER_H
#define FS_RMA_TARGET_ANSWER_H

#include "rma/core/link.h"

/* Handles a REPLY, a DESCRIPTION, a GAP or an ERROR. It fails if that answers nothing. */
farside_status_t fs_link_take_answer(fs_link_t *link, const fs_record_t *record, const char *body);

#endif
