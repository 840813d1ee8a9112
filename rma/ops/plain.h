/*
 * The short way under the mutex, for a small contiguous operation on host memory
 * when nothing has to be made, asked or waited for, and the link stays on its path. It declines all
 * else, errors included, and rma/ops/route.c then deals with that.
 */
#ifndef FS_RMA_OPS_PLAIN_H
#define FS_RMA_OPS_PLAIN_H

#include "base/bytes.h"
#include "rma/core/pending.h"
#include "rma/core/wait.h"
#include "rma/epoch/epoch.h"
#include "rma/ops/operation.h"

/* The record's `value` is the displacement. For the kinds with data, its buffers are not null. */
typedef struct fs_plain {
    fs_record_t record;
    int rank;
    const void *origin;
    void *result;
    farside_request_t **wanted;
} fs_plain_t;

/* Turns the displacement into an offset, and gives the region; null to decline. */
FS_INLINE const fs_region_t *fs_plain_place(const farside_win_t *win, fs_link_t *link,
                                            fs_record_t *record)
{
    int64_t offset;
    if (!link || link->broken.status ||
        __builtin_mul_overflow((int64_t)record->value, link->disp_unit, &offset))
        return NULL;
    const fs_region_t *region =
        win->flavor == FARSIDE_FLAVOR_DYNAMIC ? (fs_region_t *)link->regions.recent : link->whole;
    record->value = (uint64_t)offset;
    bool usable = region && region->prepared && !region->memory.device &&
                  fs_range_holds(&region->range, record->value, record->bytes);
    return usable ? region : NULL;
}

FS_INLINE bool fs_plain_append(fs_link_t *link, const fs_plain_t *plain)
{
    farside_context_t *context = link->win->context;
    size_t bytes = plain->record.bytes;
    size_t payload = fs_record_payloads(plain->record.kind) * bytes;
    bool answered = fs_record_is_answered(plain->record.kind);
    if (FS_UNLIKELY(!link->peer->carrier) || !fs_link_may_speculate(link, 0) ||
        !fs_link_has_credit(link, payload, answered ? bytes : 0) ||
        (answered && !fs_pool_reserve(&context->pendings)) ||
        (answered && plain->wanted && !fs_pool_reserve(&context->requests)))
        return false;
    char *body = fs_link_append(link, plain->record, payload);
    if (FS_UNLIKELY(!body))
        return false;
    if (payload)
        fs_copy_bytes(body, plain->origin, payload);
    fs_link_owe(link, answered ? 0 : FS_OWES_FRAMES);
    farside_request_t *request = NULL;
    fs_pending_t *pending;
    /* Neither can fail, as the pools have spares. The pending part is the request's only one. */
    if (answered && plain->wanted && fs_request_create(link, &request) == FARSIDE_OK)
        request->parts = 0;
    if (answered && fs_pending_create(link, request, &pending) == FARSIDE_OK) {
        fs_buffer_t result = fs_host_bytes(plain->result);
        fs_pending_expect_reply(pending, &result, 0, (int64_t)bytes);
    }
    if (plain->wanted)
        *plain->wanted = request;
    return true;
}

/* For threads and dynamic windows, which the direct route is not open to without the mutex. */
FS_INLINE bool fs_plain_copy(fs_link_t *link, const fs_region_t *region, const fs_plain_t *plain)
{
    if (fs_link_is_gated(link))
        return false;
    char *memory = region->memory.view.base + (plain->record.value - region->range.start);
    if (plain->record.kind == FS_RECORD_PUT)
        fs_copy_bytes(memory, plain->origin, plain->record.bytes);
    else
        fs_copy_bytes(plain->result, memory, plain->record.bytes);
    fs_traffic_count(&link->win->stats.direct, plain->record.bytes);
    if (plain->wanted)
        *plain->wanted = NULL;
    if (plain->wanted && plain->record.kind == FS_RECORD_GET)
        fs_window_count_down(link->win);
    return true;
}

FS_INLINE bool fs_plain_issue_locked(farside_win_t *win, fs_plain_t *plain,
                                     farside_status_t *status)
{
    fs_link_t *link = fs_link_at(win, plain->rank);
    fs_record_t *record = &plain->record;
    const fs_region_t *region = fs_plain_place(win, link, record);
    bool atomic = fs_record_is_atomic(record->kind);
    if (!region || (atomic && (win->word_atomics || region->direct)))
        return false;
    *status = FARSIDE_OK;
    if (region->direct)
        return link->plain_path == FS_PATH_DIRECT && fs_plain_copy(link, region, plain);
    if (atomic || !region->key) {
        if (link->plain_path != FS_PATH_FRAMES || !fs_plain_append(link, plain))
            return false;
        fs_traffic_count(&win->stats.frames, record->bytes);
        return true;
    }
    if (link->plain_path != FS_PATH_RDMA || plain->wanted || fs_link_is_gated(link) ||
        link->rdma_in_flight >= FS_RDMA_IN_FLIGHT)
        return false;
    bool is_put = record->kind == FS_RECORD_PUT;
    *status = fs_rdma_issue_bytes(link, is_put, is_put ? (void *)plain->origin : plain->result,
                                  record->bytes, fs_region_remote(region, (int64_t)record->value));
    if (FS_LIKELY(*status == FARSIDE_OK))
        fs_traffic_count(&win->stats.rdma, record->bytes);
    return true;
}

/* Returns false if it declines. An atomic's operation is defined on its element. */
FS_INLINE bool fs_plain_issue(farside_win_t *win, fs_plain_t plain, farside_status_t *status)
{
    if (!win || (unsigned)plain.rank >= (unsigned)win->size || win->origin_may_be_device)
        return false;
    fs_context_lock(win->context);
    bool issued = fs_plain_issue_locked(win, &plain, status);
    fs_context_unlock(win->context);
    return issued;
}

#endif
