/* Attaching memory to a dynamic window, and detaching it. */
#include "rma/window/parts.h"

#include <inttypes.h>

#include "net/shm/mailbox.h"
#include "rma/core/dynamic.h"
#include "rma/core/exposure.h"
#include "rma/core/member.h"
#include "rma/link/card.h"
#include "rma/link/region.h"
#include "rma/link/wait.h"

typedef struct attachment {
    fs_exposure_t exposure;
    bool maybe_detached; /* a detach at its address went to an empty one */
} attachment_t;

/* The empty attachments at one address. They expose nothing, and only wait to be detached. */
typedef struct empties {
    fs_range_t range;
    size_t count;
} empties_t;

static farside_status_t no_memory(void)
{
    return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to record an attachment");
}

static void free_attachment(farside_win_t *win, attachment_t *attachment)
{
    fs_exposure_close(win, &attachment->exposure);
    free(attachment);
}

void fs_attachments_free(farside_win_t *win)
{
    for (fs_range_t *range; (range = fs_ranges_pop(&win->attachments));)
        free_attachment(win, (attachment_t *)range);
    for (fs_range_t *range; (range = fs_ranges_pop(&win->empty_attachments));)
        free(range);
}

/*
 * What a detach waits for. Each record is checked here, so an origin that only sends frames may
 * know an attachment a little longer. The others look for news before they use one.
 */
typedef enum revocation {
    IS_SENT,
    IS_NOTED, /* in the origin's control block, through its card */
    IS_ANSWERED
} revocation_t;

static revocation_t revocation_for(const fs_exposure_t *attachment, const fs_link_t *link)
{
    const fs_peer_t *peer = link->peer;
    /* The driver wants importers gone before device memory is freed. */
    if (attachment->exported && peer->shm_allowed)
        return IS_ANSWERED;
    if (peer->reader)
        return IS_SENT;
    if (link->rank == link->win->rank || (peer->shm_allowed && attachment->share.extent_bytes))
        return IS_ANSWERED;
    if (attachment->registration.handle && link->target.uses_keys)
        return peer->hardware && peer->carrier && !peer->writer ? IS_NOTED : IS_ANSWERED;
    return IS_SENT;
}

static void send_revocation(const fs_exposure_t *attachment, fs_link_t *link)
{
    revocation_t awaited = revocation_for(attachment, link);
    fs_record_t record = {FS_RECORD_REVOKE, awaited != IS_SENT, awaited == IS_NOTED,
                          .value = attachment->range.start};
    link->target.revokes += record.op;
    link->target.detaches += record.element;
    fs_mailbox_post_notice(link->peer);
    fs_link_append(link, record, 0);
    fs_frame_send(link->peer);
}

static bool is_unanswered(const fs_link_t *link)
{
    return link->target.revokes > 0 && !link->broken.status;
}

/* Returns whether it has begun to. */
static bool note_revocation(fs_link_t *link)
{
    bool described =
        link->origin.whole || (fs_member_of(link->win, link->rank)->info.flags & FS_RANK_DESCRIBED);
    if (!described || fs_link_describe(link) != FARSIDE_OK || fs_card_open(link) != FARSIDE_OK ||
        !link->origin.card.key)
        return false;
    fs_card_note_detaches(link);
    return true;
}

static void await_revocation(const fs_exposure_t *attachment, fs_link_t *link)
{
    revocation_t awaited = revocation_for(attachment, link);
    fs_wait_t wait = fs_wait_for_sync(link, "the return of a key");
    while (awaited != IS_SENT && is_unanswered(link)) {
        if (awaited == IS_NOTED && note_revocation(link)) {
            fs_card_await(link);
            return;
        }
        fs_wait_step(&wait);
    }
}

static void revoke_keys(farside_win_t *win, const fs_exposure_t *attachment)
{
    for (size_t i = 0; i < attachment->told_count; i++)
        send_revocation(attachment, fs_link_at(win, attachment->told[i]));
    for (size_t i = 0; i < attachment->told_count; i++)
        await_revocation(attachment, fs_link_at(win, attachment->told[i]));
}

static void withdraw(farside_win_t *win, attachment_t *attachment)
{
    fs_ranges_remove(&win->attachments, &attachment->exposure.range);
    revoke_keys(win, &attachment->exposure);
    free_attachment(win, attachment);
}

static farside_status_t attach_empty(farside_win_t *win, uint64_t address)
{
    empties_t *empties = (empties_t *)fs_ranges_find(&win->empty_attachments, address);
    if (empties) {
        empties->count++;
        return FARSIDE_OK;
    }
    empties = malloc(sizeof *empties);
    if (!empties)
        return no_memory();
    *empties = (empties_t){{address, 0}, 1};
    farside_status_t status = fs_ranges_add(&win->empty_attachments, &empties->range);
    if (status != FARSIDE_OK)
        free(empties);
    return status;
}

static bool detach_empty(farside_win_t *win, uint64_t address)
{
    empties_t *empties = (empties_t *)fs_ranges_find(&win->empty_attachments, address);
    if (!empties)
        return false;
    if (--empties->count == 0) {
        fs_ranges_remove(&win->empty_attachments, &empties->range);
        free(empties);
    }
    return true;
}

/* Withdraws the attachments that may yield to a new one, and tells whether it covers them all. */
static farside_status_t make_room(farside_win_t *win, fs_range_t wanted, bool *covers)
{
    *covers = true;
    for (fs_range_t *other;
         (other = fs_ranges_overlap(&win->attachments, wanted.start, wanted.bytes));) {
        attachment_t *attachment = (attachment_t *)other;
        if (attachment->maybe_detached) {
            /* That detach meant this one after all. */
            farside_status_t status = attach_empty(win, other->start);
            if (status != FARSIDE_OK)
                return status;
        } else if (!win->optional_attach) {
            return FS_FAIL(FARSIDE_ERR_ATTACH,
                           "%" PRIu64 " bytes at 0x%" PRIx64 " overlap the %" PRIu64
                           " attached at 0x%" PRIx64,
                           wanted.bytes, wanted.start, other->bytes, other->start);
        }
        *covers &= !win->optional_attach || fs_range_holds(&wanted, other->start, other->bytes);
        withdraw(win, attachment);
    }
    return FARSIDE_OK;
}

static farside_status_t check_dynamic(const farside_win_t *win)
{
    if (win->flavor != FARSIDE_FLAVOR_DYNAMIC)
        return FS_FAIL(FARSIDE_ERR_FLAVOR, "the window is not dynamic");
    return FARSIDE_OK;
}

static farside_status_t attach(farside_win_t *win, void *base, int64_t bytes)
{
    farside_status_t status = check_dynamic(win);
    if (status == FARSIDE_OK)
        status = fs_check_memory(base, bytes);
    if (status != FARSIDE_OK)
        return status;
    if (bytes == 0)
        return attach_empty(win, (uintptr_t)base);
    bool covers;
    status = make_room(win, (fs_range_t){(uintptr_t)base, (uint64_t)bytes}, &covers);
    /* Its edge would cut through an older region, whereas unattached memory has no edges. */
    if (status != FARSIDE_OK || !covers)
        return status;
    attachment_t *attachment = calloc(1, sizeof *attachment);
    if (!attachment)
        return no_memory();
    status = fs_exposure_open(win, &attachment->exposure, base, bytes);
    if (status == FARSIDE_OK)
        status = fs_ranges_add(&win->attachments, &attachment->exposure.range);
    if (status != FARSIDE_OK)
        free_attachment(win, attachment);
    return status;
}

farside_status_t farside_win_attach(farside_win_t *win, void *base, int64_t bytes)
{
    return FS_WINDOW_CALL(win, attach(win, base, bytes));
}

/* Where an empty region and another start together, the empty one goes first: that is harmless. */
static farside_status_t detach(farside_win_t *win, const void *base)
{
    farside_status_t status = check_dynamic(win);
    if (status != FARSIDE_OK)
        return status;
    fs_range_t *range = fs_ranges_find(&win->attachments, (uintptr_t)base);
    attachment_t *attachment =
        range && range->start == (uintptr_t)base ? (attachment_t *)range : NULL;
    if (detach_empty(win, (uintptr_t)base)) {
        if (attachment)
            attachment->maybe_detached = true;
    } else if (attachment) {
        withdraw(win, attachment);
    } else if (!win->optional_attach) {
        return FS_FAIL(FARSIDE_ERR_ATTACH, "no region is attached at %p", base);
    }
    return FARSIDE_OK;
}

farside_status_t farside_win_detach(farside_win_t *win, const void *base)
{
    return FS_WINDOW_CALL(win, detach(win, base));
}
