/*
 * What frames hold: a stream of records, each a header and a body padded to 8 bytes. Numbers are in
 * the machine's byte order. A record belongs to the link that the latest BIND named.
 *
 * The origin adds up the weights of the records that it sends, and the target those of the records
 * that it executes. Every answer has the target's sum, so the origin knows how far it has got.
 */
#ifndef FS_RMA_CORE_PROTOCOL_H
#define FS_RMA_CORE_PROTOCOL_H

#include "base/heap.h"
#include "rma/core/control.h"

typedef enum fs_record_kind {
    /*
     * From an origin, executed in order. These six act on `bytes` of data at offset `value`. With
     * a `slot`, that type lies there, and the body starts with an fs_placement_t.
     */
    FS_RECORD_PUT,
    FS_RECORD_ACCUMULATE,
    FS_RECORD_GET,              /* answered; it has no payload */
    FS_RECORD_ATOMIC_GET,       /* answered; it has no payload */
    FS_RECORD_FETCH,            /* answered */
    FS_RECORD_COMPARE_AND_SWAP, /* answered; the new value, then the comparand */
    FS_RECORD_FLUSH,  /* answered; with `op`, the cards' writes to devices are flushed first */
    FS_RECORD_QUERY,  /* answered; `op` is an fs_query_t; with `element`, a key would be used */
    FS_RECORD_TYPE,   /* part of `value` bytes for `slot`, with `op` a later one; 0 empties it */
    FS_RECORD_NOTIFY, /* raises counter `value` */
    FS_RECORD_UNLOCK,
    FS_RECORD_COMPLETE,
    FS_RECORD_BARRIER, /* `value` is zero, or one more than a rank that has failed */
    /* Gates: what follows is parked until the target has... */
    FS_RECORD_LOCK,     /* granted the fs_lock_mode_t in `value` */
    FS_RECORD_START,    /* posted to this origin `value` times */
    FS_RECORD_FAREWELL, /* begun to free the window; `value` is as for a barrier */

    /* The rest pass parked records. These four are answers, whose `value` is the target's sum. */
    FS_RECORD_REPLY,       /* some of the data that was asked for, or nothing but the sum */
    FS_RECORD_DESCRIPTION, /* to a query, whose `op` it repeats */
    FS_RECORD_GAP,   /* to a query: the fs_range_t of unattached memory that may be accessed */
    FS_RECORD_ERROR, /* to any record: the status `op`, and a text */
    FS_RECORD_GONE,  /* the target has no such window */
    FS_RECORD_POST,  /* the target has posted `value` times */
    FS_RECORD_WAKE,  /* a direct origin has released the lock, and others wait for it */
    /* The region at `value` is detached. With `op`, acknowledge it; with `element`, notes count it.
     */
    FS_RECORD_REVOKE,
    FS_RECORD_REVOKED,
    FS_RECORD_WATCH,   /* asks for the next one, when that is true */
    FS_RECORD_LEAVING, /* the sender has begun to free the window; `value` as for a barrier */
    FS_RECORD_SHED,    /* asks the origin to empty its type slots */
    FS_RECORD_WHO,     /* asks for the next one */
    FS_RECORD_HOLDER,  /* `value` is one more than a rank that holds the sender's lock, or zero */
    FS_RECORD_BIND,    /* to window `value`, with an fs_binding_t */
    FS_RECORD_KINDS
} fs_record_kind_t;

typedef struct fs_record {
    uint8_t kind;
    uint8_t op;
    uint8_t element;
    uint8_t slot; /* from 1; zero for contiguous data */
    uint32_t bytes;
    uint64_t value;
} fs_record_t;

/* Field by field: a copy of the whole would be put together in memory, and stall on reading it. */
FS_INLINE void fs_record_write(void *aligned, fs_record_t record)
{
    fs_record_t *to = aligned;
    to->kind = record.kind;
    to->op = record.op;
    to->element = record.element;
    to->slot = record.slot;
    to->bytes = record.bytes;
    to->value = record.value;
}

/* The data starts at `position` in the stream of `count` copies of the type. */
typedef struct fs_placement {
    int64_t count;
    int64_t position;
} fs_placement_t;

typedef enum fs_query {
    FS_QUERY_WINDOW,
    FS_QUERY_ADDRESS,   /* `value`: the attachment or the gap that holds it */
    FS_QUERY_ATTACHMENT /* the same, but if there is no attachment the answer is empty */
} fs_query_t;

typedef struct fs_binding {
    uint64_t sender_window;
    int32_t sender_rank;
    int32_t receiver_rank;
} fs_binding_t;

enum {
    FS_LARGEST_GET = 256 << 10, /* that one record may ask for */
    FS_SPECULATION = 256 << 10, /* the most that an origin sends behind a gate */
    FS_TYPE_SLOTS = 16,
    FS_CACHED_TYPE_BYTES = 1 << 20, /* all slots of a link, but for one type that is in use */
    FS_LARGEST_TYPE = 1 << 30
};

static inline bool fs_record_has_data(unsigned kind)
{
    return kind <= FS_RECORD_COMPARE_AND_SWAP;
}

static inline bool fs_record_is_answered(unsigned kind)
{
    return kind >= FS_RECORD_GET && kind <= FS_RECORD_QUERY;
}

static inline bool fs_record_keeps_order(unsigned kind)
{
    return kind < FS_RECORD_REPLY;
}

/* Whether it takes the accumulate lock. */
static inline bool fs_record_is_atomic(unsigned kind)
{
    return kind != FS_RECORD_PUT && kind != FS_RECORD_GET;
}

/* How many times `bytes` its payload has. */
static inline size_t fs_record_payloads(unsigned kind)
{
    if (kind == FS_RECORD_GET || kind == FS_RECORD_ATOMIC_GET)
        return 0;
    return kind == FS_RECORD_COMPARE_AND_SWAP ? 2 : 1;
}

static inline size_t fs_record_body_bytes(const fs_record_t *record)
{
    bool placed = record->slot && fs_record_has_data(record->kind);
    return (placed ? sizeof(fs_placement_t) : 0) + fs_record_payloads(record->kind) * record->bytes;
}

/*
 * The memory that a record ties up until it has been executed, with that of its answer. The records
 * that end an epoch touch no memory and weigh nothing, so no later operation waits for them.
 */
FS_INLINE uint64_t fs_record_weight(const fs_record_t *record)
{
    enum { AWAITING_AN_ANSWER = 128 };
    if (!fs_record_keeps_order(record->kind) ||
        (record->kind >= FS_RECORD_UNLOCK && record->kind <= FS_RECORD_BARRIER))
        return 0;
    uint64_t length = sizeof *record + fs_align_up(fs_record_body_bytes(record), 8);
    return length + (fs_record_is_answered(record->kind) ? AWAITING_AN_ANSWER + record->bytes : 0);
}

enum fs_device_flags {
    FS_DEVICE_MEMORY = 1 << 0,
    /* Neighbours map it, and cannot flush a card's writes. So their origin has the target do that.
     */
    FS_DEVICE_ASK_TO_FLUSH = 1 << 1
};

/* How to reach some exposed memory. Its IPC handle, its key and that of the control block follow.
 */
typedef struct fs_description {
    uint64_t address;
    uint64_t bytes;
    int64_t disp_unit;
    fs_share_t memory;
    fs_share_t control;
    uint64_t control_address;
    fs_control_shape_t shape;
    uint16_t key_bytes;
    uint16_t control_key_bytes; /* zero for an attachment */
    uint16_t ipc_bytes;
    uint16_t on_device; /* fs_device_flags */
    uint32_t counters;  /* at that time */
} fs_description_t;

static inline size_t fs_description_bytes(const fs_description_t *description)
{
    return sizeof *description + description->ipc_bytes + description->key_bytes +
           description->control_key_bytes;
}

#endif
