/* A link's copies to and from a device. They end at a flush, or when a poll finds them finished. */
#ifndef FS_RMA_LINK_DEVICE_QUEUE_H
#define FS_RMA_LINK_DEVICE_QUEUE_H

#include "rma/link/request.h"

/* As fs_device_enqueue. The request, which may be null, lasts until the copy has finished. */
bool fs_link_enqueue(fs_link_t *link, farside_request_t *request, const fs_buffer_t *to,
                     int64_t to_position, const fs_buffer_t *from, int64_t from_position,
                     int64_t bytes);

/* Waits for those that are queued now. An error stays for the next flush. */
void fs_link_await_queue(fs_link_t *link);

/* Ends the requests whose copies have finished. Returns whether there were any. */
bool fs_queues_poll(farside_context_t *context);

#endif
