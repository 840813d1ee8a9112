#include "gpu/issue.h"

/* Copy engines spend a fixed time on each row, so narrower rows go to the kernel. */
enum { NARROWEST_ROW = 256, LARGEST_PITCH = INT32_MAX, WORD = 8 };

#define SAME_NUMBER(op) ((int)FS_KERNEL_##op == (int)FARSIDE_OP_##op)
_Static_assert(SAME_NUMBER(SUM) && SAME_NUMBER(PROD) && SAME_NUMBER(MIN) && SAME_NUMBER(MAX) &&
                   SAME_NUMBER(LAND) && SAME_NUMBER(LOR) && SAME_NUMBER(LXOR) &&
                   SAME_NUMBER(BAND) && SAME_NUMBER(BOR) && SAME_NUMBER(BXOR) &&
                   SAME_NUMBER(MINLOC) && SAME_NUMBER(MAXLOC) && SAME_NUMBER(REPLACE),
               "the kernel numbers operations as farside does");

/* The kernel has no 16-bit reals and nothing wider than 64 bits. The host reduces those. */
static const fs_part_t parts_of[FS_ELEMENT_COUNT][2] = {
    [FARSIDE_ELEMENT_BYTE] = {{FS_UNSIGNED, 1}},
    [FARSIDE_ELEMENT_INT8] = {{FS_SIGNED, 1}},
    [FARSIDE_ELEMENT_INT16] = {{FS_SIGNED, 2}},
    [FARSIDE_ELEMENT_INT32] = {{FS_SIGNED, 4}},
    [FARSIDE_ELEMENT_INT64] = {{FS_SIGNED, 8}},
    [FARSIDE_ELEMENT_UINT8] = {{FS_UNSIGNED, 1}},
    [FARSIDE_ELEMENT_UINT16] = {{FS_UNSIGNED, 2}},
    [FARSIDE_ELEMENT_UINT32] = {{FS_UNSIGNED, 4}},
    [FARSIDE_ELEMENT_UINT64] = {{FS_UNSIGNED, 8}},
    [FARSIDE_ELEMENT_BOOL] = {{FS_UNSIGNED, 1}},
    [FARSIDE_ELEMENT_FLOAT] = {{FS_REAL, 4}},
    [FARSIDE_ELEMENT_DOUBLE] = {{FS_REAL, 8}},
    [FARSIDE_ELEMENT_FLOAT_COMPLEX] = {{FS_REAL, 4}, {FS_REAL, 4}},
    [FARSIDE_ELEMENT_DOUBLE_COMPLEX] = {{FS_REAL, 8}, {FS_REAL, 8}},
    [FARSIDE_ELEMENT_SHORT_INT] = {{FS_SIGNED, 2}, {FS_SIGNED, 4}},
    [FARSIDE_ELEMENT_INT_INT] = {{FS_SIGNED, 4}, {FS_SIGNED, 4}},
    [FARSIDE_ELEMENT_LONG_INT] = {{FS_SIGNED, 8}, {FS_SIGNED, 4}},
    [FARSIDE_ELEMENT_FLOAT_INT] = {{FS_REAL, 4}, {FS_SIGNED, 4}},
    [FARSIDE_ELEMENT_DOUBLE_INT] = {{FS_REAL, 8}, {FS_SIGNED, 4}},
    [FARSIDE_ELEMENT_FLOAT_FLOAT] = {{FS_REAL, 4}, {FS_REAL, 4}},
    [FARSIDE_ELEMENT_DOUBLE_DOUBLE] = {{FS_REAL, 8}, {FS_REAL, 8}},
};

static bool is_pitch(int64_t stride, int64_t width)
{
    return stride >= width && stride <= LARGEST_PITCH;
}

static bool has_few_wide_rows(const fs_pattern_t *pattern)
{
    if (pattern->period || pattern->count > FS_FEW_SEGMENTS)
        return false;
    for (int i = 0; i < pattern->count; i++) {
        int64_t width = (int64_t)pattern->segments[i].length;
        if (fs_pattern_runs(pattern, i) > 1 &&
            (width < NARROWEST_ROW || !is_pitch(pattern->segments[i].stride, width)))
            return false;
    }
    return true;
}

bool fs_copies_suit(const fs_pattern_t *sides)
{
    const fs_pattern_t *to = &sides[FS_TO];
    const fs_pattern_t *from = &sides[FS_FROM];
    if (!has_few_wide_rows(to) || !has_few_wide_rows(from))
        return false;
    return fs_pattern_is_run(to) || fs_pattern_is_run(from) ||
           (to->count == 1 && from->count == 1 && to->segments->length == from->segments->length);
}

/* Where one side has the rows of segment `index` of the pattern `cut`. */
static char *rows_at(const fs_pattern_t *side, const fs_pattern_t *cut, int index, int64_t *pitch)
{
    if (fs_pattern_is_run(side)) {
        const fs_segment_t *segment = &cut->segments[index];
        *pitch = (int64_t)segment->length;
        return fs_offset(side->base, side->segments->offset + (int64_t)segment->position);
    }
    *pitch = side->segments[index].stride;
    return fs_offset(side->base, side->segments[index].offset);
}

/* How many of the bytes come before another allocation begins; all of them if none does. */
static int64_t before_seam(const fs_engine_t *engine, const char *first, int64_t bytes)
{
    const fs_backend_t *backend = engine->backend;
    char *base;
    size_t size;
    if (backend->range(engine->driver, first, &base, &size) != FARSIDE_OK ||
        base + size - first >= bytes || !backend->buffer_id(engine->driver, base + size))
        return bytes;
    return base + size - first;
}

/* Adjacent allocations may make one run, but drivers refuse a copy from one into the next. */
static farside_status_t copy_run(const fs_engine_t *engine, char *to, const char *from,
                                 int64_t bytes)
{
    for (int64_t part = bytes; bytes > 0;) {
        farside_status_t status =
            engine->backend->copy(engine->driver, to, from, part, engine->resources.stream);
        if (FS_LIKELY(status == FARSIDE_OK)) {
            to += part;
            from += part;
            part = bytes -= part;
            continue;
        }
        fs_fault_t refusal = {FARSIDE_OK, NULL};
        fs_fault_keep(&refusal, status);
        int64_t shorter = before_seam(engine, to, before_seam(engine, from, part));
        if (shorter == part)
            return fs_fault_take(&refusal);
        fs_fault_clear(&refusal);
        part = shorter;
    }
    return FARSIDE_OK;
}

static farside_status_t copy_rows(const fs_engine_t *engine, const fs_rows_t *rows, bool run_by_run)
{
    farside_status_t status = FARSIDE_OK;
    if (rows->count > 1 && is_pitch(rows->to_pitch, rows->width) &&
        is_pitch(rows->from_pitch, rows->width)) {
        status = engine->backend->copy_rows(engine->driver, rows, engine->resources.stream);
        if (status != FARSIDE_ERR_UNSUPPORTED || !run_by_run)
            return status;
        status = FARSIDE_OK;
    }
    for (int64_t i = 0; i < rows->count && status == FARSIDE_OK; i++)
        status = copy_run(engine, fs_offset(rows->to, i * rows->to_pitch),
                          fs_offset(rows->from, i * rows->from_pitch), rows->width);
    return status;
}

farside_status_t fs_issue_copies(const fs_engine_t *engine, const fs_pattern_t *sides,
                                 bool run_by_run)
{
    const fs_pattern_t *cut = &sides[fs_pattern_is_run(&sides[FS_TO]) ? FS_FROM : FS_TO];
    farside_status_t status = FARSIDE_OK;
    for (int i = 0; i < cut->count && status == FARSIDE_OK; i++) {
        fs_rows_t rows = {.width = (int64_t)cut->segments[i].length,
                          .count = fs_pattern_runs(cut, i)};
        rows.to = rows_at(&sides[FS_TO], cut, i, &rows.to_pitch);
        rows.from = rows_at(&sides[FS_FROM], cut, i, &rows.from_pitch);
        status = copy_rows(engine, &rows, run_by_run);
    }
    return status;
}

bool fs_kernel_reduces(farside_element_t element)
{
    return parts_of[element][0].bytes != 0;
}

static farside_status_t place_side(const fs_engine_t *engine, const fs_pattern_t *sides, int which,
                                   uint64_t widest, fs_side_t *side)
{
    *side = fs_pattern_side(&sides[which], widest);
    if (!side->segment_count)
        return FARSIDE_OK;
    fs_segment_t *table = engine->resources.tables->of[which];
    side->segments = (uintptr_t)table;
    return engine->backend->copy(engine->driver, table, sides[which].segments,
                                 sides[which].count * (int64_t)sizeof *table,
                                 engine->resources.stream);
}

static farside_status_t launch(const fs_engine_t *engine, fs_job_t *job)
{
    if (job->count == 0)
        return FARSIDE_OK;
    unsigned blocks = (unsigned)((job->count + FS_KERNEL_BLOCK - 1) / FS_KERNEL_BLOCK);
    return engine->backend->launch(engine->driver, &engine->resources.kernel, job, blocks,
                                   engine->resources.stream);
}

/* A copy goes in words whatever the element, which may leave a few bytes over. */
static farside_status_t launch_tail(const fs_engine_t *engine, fs_job_t *job, int64_t bytes)
{
    job->to.start += job->count * WORD;
    job->from.start += job->count * WORD;
    job->to.grain = job->from.grain = job->first.bytes = 1;
    job->count = (uint64_t)bytes % WORD;
    return launch(engine, job);
}

farside_status_t fs_issue_kernel(const fs_engine_t *engine, const fs_pattern_t *sides,
                                 int64_t bytes, farside_op_t op, farside_element_t element)
{
    bool copies = op == FARSIDE_OP_REPLACE;
    const fs_part_t *parts = parts_of[copies ? FARSIDE_ELEMENT_UINT64 : element];
    fs_job_t job = {.first = parts[0], .second = parts[1], .op = (fs_kernel_op_t)(int)op};
    job.count = (uint64_t)bytes / (job.first.bytes + job.second.bytes);
    uint64_t widest = job.first.bytes | job.second.bytes;
    farside_status_t status = place_side(engine, sides, FS_TO, widest, &job.to);
    if (status == FARSIDE_OK)
        status = place_side(engine, sides, FS_FROM, widest, &job.from);
    if (status == FARSIDE_OK)
        status = launch(engine, &job);
    return status == FARSIDE_OK && copies ? launch_tail(engine, &job, bytes) : status;
}
