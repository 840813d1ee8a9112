/* A link's state as a target: what the rank has asked of us. The frame handler serves it. */
#ifndef FS_RMA_LINK_TARGET_H
#define FS_RMA_LINK_TARGET_H

#include "gpu/queue.h"
#include "rma/core/control.h"

typedef enum fs_blocked {
    FS_RUNNING,
    FS_BLOCKED_ON_LOCK,
    FS_BLOCKED_ON_POST,
    FS_BLOCKED_ON_FREE,
    FS_BLOCKED_ON_ANOTHER, /* process, for an accumulate lock or for room to answer */
    FS_BLOCKED_ON_SEND,    /* of an answer, straight from the window */
    FS_UNBLOCKED           /* its parked records are about to run */
} fs_blocked_t;

/* Records that wait, from `start` to `end`. */
typedef struct fs_parking {
    char *records;
    size_t start;
    size_t end;
    size_t capacity;
} fs_parking_t;

typedef struct fs_target {
    uint64_t executed; /* the weights of its records, with the one that is being served */
    uint64_t reported; /* what we last told it of that */
    bool error_sent;   /* since its latest question */

    fs_blocked_t blocked;
    fs_parking_t parked;
    fs_list_t blocked_node;      /* among the context's unblocked, retrying or sending links */
    fs_acc_lock_t *awaited_lock; /* by its next record; otherwise null */
    uint64_t awaited_send;
    uint64_t awaited_post;

    fs_lock_mode_t lock; /* held or waited for */
    bool has_lock;
    bool passed; /* a waiting writer, to get its lock */
    /* The dead holder because of which it has no lock, or our own rank if we will not post. */
    int refused_for; /* -1 for none */
    fs_list_t lock_node;
    uint64_t posts;
    uint64_t completes;
    fs_list_t exposed_node;
    uint64_t barriers;
    uint64_t barriers_awaited;
    bool watches; /* it wants to hear when we free the window */

    bool uses_keys;    /* to our attachments */
    uint64_t detaches; /* as in our notes there */
    size_t revokes;    /* not acknowledged yet */
    struct fs_type_store *types;
    fs_device_queue_t landing; /* its latest puts, on their way into a device */
} fs_target_t;

#endif
