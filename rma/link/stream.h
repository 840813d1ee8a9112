/* Writing a link's records into the stream of frames to its peer. */
#ifndef FS_RMA_LINK_STREAM_H
#define FS_RMA_LINK_STREAM_H

#include "base/bytes.h"
#include "net/frame.h"
#include "rma/link/link.h"

/* The error of a link whose peer is failing. */
FS_COLD farside_status_t fs_link_lost(const fs_link_t *link);

/* Binds our stream to a window of the peer's. Returns false if the peer is failing. */
bool fs_stream_bind(fs_peer_t *peer, uint64_t window, fs_binding_t binding);
bool fs_link_bind(fs_link_t *link);

/*
 * Where several threads issue operations, each link can have a batch: short puts and accumulates
 * go there under the link's own lock, and into the stream in one piece. An open batch leaves the
 * stream unbound, so whatever else is appended for the link closes it first.
 */
enum { FS_BATCH_BYTES = FS_SMALLEST_FRAME - 64 };

/* The link has room for so much. Nothing happens if there is no memory. */
void fs_batch_open(fs_link_t *link);

/* Both accept a closed one. */
void fs_batch_close(fs_link_t *link);
void fs_batch_discard(fs_link_t *link);

/* For a poll: closes the caller's batches and old ones. Returns whether any stays open. */
bool fs_batches_collect(farside_context_t *context);

/* Appends a record, and returns where its body goes; null if the peer is failing. */
FS_INLINE char *fs_link_append(fs_link_t *link, fs_record_t record, size_t body_bytes)
{
    if (FS_UNLIKELY(fs_stream_of(link->peer)->sending != link) && !fs_link_bind(link))
        return NULL;
    size_t bytes = sizeof record + fs_align_up(body_bytes, 8);
    char *at = fs_frame_append(link->peer, bytes);
    if (FS_UNLIKELY(!at))
        return NULL;
    if (body_bytes % 8)
        memset(at + bytes - 8, 0, 8);
    fs_record_write(at, record);
    link->origin.sent += fs_record_weight(&record);
    return at + sizeof record;
}

/* Takes back the latest append. */
static inline void fs_link_retract(fs_link_t *link, fs_record_t record)
{
    fs_frame_retract(link->peer, sizeof record + fs_align_up(fs_record_body_bytes(&record), 8));
    link->origin.sent -= fs_record_weight(&record);
}

/* A record with no body. If it is lost the link breaks, which ends any wait on it. */
void fs_link_signal(fs_link_t *link, fs_record_kind_t kind, uint64_t value);

/* Has the target say when it has executed all records so far. An error goes to the link's fault. */
void fs_link_send_flush(fs_link_t *link, bool of_devices);

/* The same, unless it has said so, or an answer will. */
void fs_link_ask_for_report(fs_link_t *link);

/* As a target: the header of an answer to the record that is being served. */
FS_INLINE fs_record_t fs_link_answer(fs_link_t *link, fs_record_kind_t kind, uint8_t op,
                                     size_t bytes)
{
    link->target.reported = link->target.executed;
    return (fs_record_t){kind, op, .bytes = (uint32_t)bytes, .value = link->target.executed};
}

/*
 * Sends a record with whole `unit`s of the `bytes` at `data`, from where they lie. Returns how many
 * bytes that is, or zero if the peer is failing. The send's number is then peer->zero_copy.begun.
 */
int64_t fs_link_send_zero_copy(fs_link_t *link, fs_record_t record, const char *data, int64_t bytes,
                               int64_t unit);

/* How much of `bytes` the next record should carry: all, or whole `unit`s that fill a frame. */
FS_INLINE int64_t fs_link_piece(const fs_link_t *link, int64_t bytes, int64_t unit)
{
    enum { HEADERS = 2 * sizeof(fs_record_t) + sizeof(fs_binding_t) + sizeof(fs_placement_t) };
    if (FS_LIKELY(bytes <= FS_SMALLEST_FRAME / 8 - HEADERS))
        return bytes;
    int64_t space = ((int64_t)fs_frame_space(link->peer) - HEADERS) & -(int64_t)FS_CACHE_LINE;
    return bytes <= space ? bytes : space - space % unit;
}

#endif
