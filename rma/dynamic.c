#include "rma/dynamic.h"

#include <inttypes.h>

#include "rma/wait.h"

typedef struct checker {
    uint64_t base;
    fs_attachment_finder_t find;
    void *arg;
    farside_status_t status;
} checker_t;

static bool check_runs(void *arg, const fs_runs_t *runs)
{
    checker_t *checker = arg;
    for (int64_t i = 0; i < runs->count; i++) {
        uint64_t address = checker->base + (uint64_t)(runs->offset + i * runs->stride);
        for (uint64_t left = (uint64_t)runs->length, covered; left > 0; left -= covered) {
            const fs_range_t *range;
            checker->status = checker->find(checker->arg, address, &range);
            if (checker->status != FARSIDE_OK)
                return false;
            covered = range->start + range->bytes - address;
            if (covered == 0) {
                checker->status = FS_FAIL(FARSIDE_ERR_RANGE, "the attachment at %p is empty",
                                          (void *)(uintptr_t)address);
                return false;
            }
            covered = covered < left ? covered : left;
            address += covered;
        }
    }
    return true;
}

farside_status_t fs_check_attached(const farside_type_t *type, int64_t base, int64_t position,
                                   int64_t bytes, fs_attachment_finder_t find, void *arg)
{
    checker_t checker = {(uint64_t)base, find, arg, FARSIDE_OK};
    fs_type_walk(type, position, bytes, check_runs, &checker);
    return checker.status;
}

static farside_status_t find_attachment(farside_win_t *win, uint64_t address, fs_exposure_t **found)
{
    *found = (fs_exposure_t *)fs_ranges_find(&win->attachments, address);
    if (!*found || (*found)->range.bytes == 0)
        return FS_FAIL(FARSIDE_ERR_RANGE, "the address 0x%" PRIx64 " is not attached", address);
    return FARSIDE_OK;
}

typedef struct coverage {
    farside_win_t *win;
    const fs_exposure_t *first;
} coverage_t;

static farside_status_t find_own(void *arg, uint64_t address, const fs_range_t **range)
{
    coverage_t *coverage = arg;
    fs_exposure_t *attachment;
    farside_status_t status = find_attachment(coverage->win, address, &attachment);
    if (status != FARSIDE_OK)
        return status;
    if (!coverage->first)
        coverage->first = attachment;
    if (coverage->first->device != attachment->device)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "one operation spans different kinds of memory");
    *range = &attachment->range;
    return FARSIDE_OK;
}

farside_status_t fs_attachments_cover(farside_win_t *win, fs_buffer_t *memory, int64_t position,
                                      int64_t bytes)
{
    coverage_t coverage = {win, NULL};
    farside_status_t status = fs_check_attached(memory->view.type, (intptr_t)memory->view.base,
                                                position, bytes, find_own, &coverage);
    memory->device = coverage.first ? coverage.first->device : NULL;
    return status;
}

farside_status_t fs_attachment_tell(fs_link_t *link, uint64_t address, fs_exposure_t **found)
{
    farside_status_t status = find_attachment(link->win, address, found);
    if (status != FARSIDE_OK)
        return status;
    fs_exposure_t *attachment = *found;
    size_t count = attachment->told_count;
    for (size_t i = 0; i < count; i++)
        if (attachment->told[i] == link->rank)
            return FARSIDE_OK;
    if ((count & (count - 1)) == 0) {
        int *told = realloc(attachment->told, (count ? 2 * count : 1) * sizeof *told);
        if (!told)
            return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to record who holds a key");
        attachment->told = told;
    }
    attachment->told[attachment->told_count++] = link->rank;
    return FARSIDE_OK;
}

static void free_attachment(farside_win_t *win, fs_exposure_t *attachment)
{
    fs_exposure_close(win, attachment);
    free(attachment);
}

void fs_attachments_free(farside_win_t *win)
{
    for (fs_range_t *range; (range = fs_ranges_pop(&win->attachments));)
        free_attachment(win, (fs_exposure_t *)range);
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
    const fs_range_t *other =
        fs_ranges_overlap(&win->attachments, (uintptr_t)base, (uint64_t)bytes);
    if (other)
        return FS_FAIL(FARSIDE_ERR_ATTACH,
                       "%" PRId64 " bytes at %p overlap the %" PRIu64 " attached at 0x%" PRIx64,
                       bytes, base, other->bytes, other->start);
    fs_exposure_t *attachment = calloc(1, sizeof *attachment);
    if (!attachment)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to record an attachment");
    status = fs_exposure_open(win, attachment, base, bytes);
    if (status == FARSIDE_OK)
        status = fs_ranges_add(&win->attachments, &attachment->range);
    if (status != FARSIDE_OK)
        free_attachment(win, attachment);
    return status;
}

farside_status_t farside_win_attach(farside_win_t *win, void *base, int64_t bytes)
{
    if (!win)
        return fs_return(__func__, FS_NULL_ARGUMENT("window"));
    fs_context_lock(win->context);
    return fs_window_return(__func__, win, attach(win, base, bytes));
}

/* One who can only send frames may know it a little longer, since each record is checked here. */
static bool reaches_past_handler(const fs_exposure_t *attachment, const fs_link_t *link)
{
    return attachment->registration.handle || link->rank == link->win->rank ||
           (link->peer->near && (attachment->share.extent_bytes || attachment->exported));
}

static void revoke_keys(farside_win_t *win, const fs_exposure_t *attachment)
{
    for (size_t i = 0; i < attachment->told_count; i++) {
        fs_link_t *link = fs_link_at(win, attachment->told[i]);
        bool awaited = reaches_past_handler(attachment, link);
        link->served.revokes += awaited;
        fs_link_append(
            link, (fs_record_t){FS_RECORD_REVOKE, awaited, .value = attachment->range.start}, 0);
        fs_frame_send(link->peer);
    }
    for (size_t i = 0; i < attachment->told_count; i++) {
        fs_link_t *link = fs_link_at(win, attachment->told[i]);
        fs_wait_t wait = fs_wait_for_sync(link, "the return of a key");
        while (link->served.revokes > 0 && !link->broken.status)
            fs_wait_step(&wait);
    }
}

static farside_status_t detach(farside_win_t *win, const void *base)
{
    farside_status_t status = check_dynamic(win);
    if (status != FARSIDE_OK)
        return status;
    fs_range_t *range = fs_ranges_overlap(&win->attachments, (uintptr_t)base, 1);
    if (!range || range->start != (uintptr_t)base)
        return FS_FAIL(FARSIDE_ERR_ATTACH, "no region is attached at %p", base);
    fs_ranges_remove(&win->attachments, range);
    revoke_keys(win, (fs_exposure_t *)range);
    free_attachment(win, (fs_exposure_t *)range);
    return FARSIDE_OK;
}

farside_status_t farside_win_detach(farside_win_t *win, const void *base)
{
    if (!win)
        return fs_return(__func__, FS_NULL_ARGUMENT("window"));
    fs_context_lock(win->context);
    return fs_window_return(__func__, win, detach(win, base));
}
