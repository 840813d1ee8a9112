#include "rma/core/dynamic.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct checker {
    uint64_t base;
    fs_stretch_t latest;
    fs_stretch_finder_t find;
    void *arg;
    farside_status_t status;
} checker_t;

static farside_status_t not_attached(uint64_t address)
{
    return FS_FAIL(FARSIDE_ERR_RANGE, "the address 0x%" PRIx64 " is not attached", address);
}

static farside_status_t move_to(checker_t *checker, uint64_t address)
{
    fs_stretch_t before = checker->latest;
    farside_status_t status = checker->find(checker->arg, address, &checker->latest);
    if (status != FARSIDE_OK)
        return status;
    if (!fs_range_holds(&checker->latest.range, address, 1))
        return not_attached(address);
    if (before.range.bytes && before.attached != checker->latest.attached)
        return FS_FAIL(FARSIDE_ERR_RANGE, "the access %s an attachment at 0x%" PRIx64,
                       before.attached ? "overruns" : "runs into", address);
    return FARSIDE_OK;
}

static bool check_runs(void *arg, const fs_runs_t *runs)
{
    checker_t *checker = arg;
    const fs_range_t *range = &checker->latest.range;
    for (int64_t i = 0; i < runs->count; i++) {
        uint64_t address = checker->base + (uint64_t)(runs->offset + i * runs->stride);
        for (uint64_t left = (uint64_t)runs->length, covered; left > 0; left -= covered) {
            if (!fs_range_holds(range, address, 1))
                checker->status = move_to(checker, address);
            if (checker->status != FARSIDE_OK)
                return false;
            covered = range->bytes - (address - range->start);
            covered = covered < left ? covered : left;
            address += covered;
        }
    }
    return true;
}

farside_status_t fs_check_stretches(fs_view_t view, int64_t position, int64_t bytes,
                                    fs_stretch_t known, fs_stretch_finder_t find, void *arg)
{
    checker_t checker = {(uintptr_t)view.base, known, find, arg, FARSIDE_OK};
    fs_type_walk(view.type, position, bytes, check_runs, &checker);
    return checker.status;
}

/* The part of `bounds` around an unattached address that has no attachment. */
static fs_range_t gap_within(farside_win_t *win, fs_range_t bounds, uint64_t address)
{
    uint64_t lower = bounds.start, upper = bounds.start + bounds.bytes;
    const fs_range_t *other;
    while ((other = fs_ranges_overlap(&win->attachments, lower, upper - lower))) {
        if (other->start > address)
            upper = other->start;
        else
            lower = other->start + other->bytes;
    }
    return (fs_range_t){lower, upper - lower};
}

/*
 * Futex calls give EFAULT where an access would give a signal, on every kernel and under every
 * container's filter. This one compares the word, and then wakes and moves nobody.
 */
static bool can_read(uint64_t word)
{
    uint32_t unused = 0;
    return syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, &unused, 0) >= 0 ||
           errno == EAGAIN;
}

/* It adds zero atomically. A waiter on the word is woken only if the word has an unlikely value. */
static bool can_write(uint64_t word)
{
    enum { UNLIKELY_VALUE = 0x7a5 };
    uint32_t unused = 0;
    return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0L, word,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, UNLIKELY_VALUE)) >= 0;
}

static farside_status_t find_unattached_page(const farside_win_t *win, uint64_t address,
                                             bool writes, fs_range_t *page)
{
    if (!win->optional_attach)
        return not_attached(address);
    uint64_t bytes = (uint64_t)getpagesize(), word = address - address % sizeof(uint32_t);
    *page = (fs_range_t){address - address % bytes, bytes};
    if (!(writes ? can_write(word) : can_read(word)))
        return FS_FAIL(FARSIDE_ERR_RANGE, "the address 0x%" PRIx64 " is neither attached nor %s",
                       address, writes ? "writable" : "readable");
    return FARSIDE_OK;
}

typedef struct coverage {
    farside_win_t *win;
    bool writes;
    const fs_exposure_t *first;
} coverage_t;

static farside_status_t find_own(void *arg, uint64_t address, fs_stretch_t *found)
{
    coverage_t *coverage = arg;
    farside_win_t *win = coverage->win;
    const fs_exposure_t *attachment = (fs_exposure_t *)fs_ranges_find(&win->attachments, address);
    if (!attachment) {
        fs_range_t page;
        farside_status_t status = find_unattached_page(win, address, coverage->writes, &page);
        if (status == FARSIDE_OK)
            *found = (fs_stretch_t){gap_within(win, page, address), false};
        return status;
    }
    if (!coverage->first)
        coverage->first = attachment;
    if (coverage->first->device != attachment->device)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "one operation spans different kinds of memory");
    *found = (fs_stretch_t){attachment->range, true};
    return FARSIDE_OK;
}

farside_status_t fs_dynamic_admit(farside_win_t *win, fs_buffer_t *memory, int64_t position,
                                  int64_t bytes, bool writes)
{
    coverage_t coverage = {win, writes, NULL};
    farside_status_t status =
        fs_check_stretches(memory->view, position, bytes, (fs_stretch_t){0}, find_own, &coverage);
    memory->device = coverage.first ? coverage.first->device : NULL;
    return status;
}

farside_status_t fs_dynamic_find_gap(farside_win_t *win, uint64_t address, fs_range_t *gap)
{
    fs_range_t page;
    farside_status_t status = find_unattached_page(win, address, false, &page);
    if (status == FARSIDE_OK)
        *gap = gap_within(win, (fs_range_t){0, UINT64_MAX}, address);
    return status;
}

farside_status_t fs_attachment_tell(fs_exposure_t *attachment, int rank)
{
    size_t count = attachment->told_count;
    enum { FEW = 8 };
    for (size_t i = 0; i < count && i < FEW; i++)
        if (attachment->told[i] == rank)
            return FARSIDE_OK;
    if (fs_map_find(&attachment->told_set, (uint64_t)rank))
        return FARSIDE_OK;
    if ((count & (count - 1)) == 0) {
        int *told = realloc(attachment->told, (count ? 2 * count : 1) * sizeof *told);
        if (!told)
            return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to record who holds a key");
        attachment->told = told;
    }
    farside_status_t status =
        count < FEW ? FARSIDE_OK : fs_map_put(&attachment->told_set, (uint64_t)rank, attachment);
    if (status == FARSIDE_OK)
        attachment->told[attachment->told_count++] = rank;
    return status;
}
