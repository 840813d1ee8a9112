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

/* Puts whose data is on its way from a device to the host, from where they will be issued. */
typedef struct fs_staged_puts {
    void (*issue)(fs_link_t *link, const struct fs_staged_puts *puts); /* and lets go of them */
    uint64_t failures_before;                                          /* of the link's queue */
    size_t used;
    _Alignas(8) char records[256 << 10];
} fs_staged_puts_t;

void fs_link_issue_staged(fs_link_t *link);

static inline bool fs_link_has_device_work(const fs_link_t *link)
{
    return link->queued.engine || link->staged || link->staged_sender;
}

/* Afterwards no operation is waiting for a device; staged puts are on their routes. */
static inline void fs_link_finish_device_work(fs_link_t *link)
{
    if (FS_UNLIKELY(fs_link_has_device_work(link)))
        fs_link_issue_staged(link);
}

#endif
