/* Streams, events and modules. Work reads its sources, too, only when it is waited for. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

typedef struct rows {
    char *to;
    size_t to_pitch;
    const char *from;
    size_t from_pitch;
    size_t width;
    size_t count;
} rows_t;

/* One of: a copy, a launch and a step of another library. */
typedef struct work {
    struct work *next;
    rows_t rows;
    fs_job_t job;
    size_t threads;
    bool (*step)(void *arg);
    void *arg;
} work_t;

typedef struct object {
    struct object *next;
    object_kind_t kind;
    const context_t *context;
    pthread_mutex_t lock;
    work_t *first;
    work_t *last;
    atomic_long issued; /* of an event: how much its stream had been given */
    atomic_long finished;
    atomic_long awaiting;  /* steps of other libraries that have not ended */
    int queue;             /* of a stream; zero if it has one to itself */
    struct object *stream; /* of an event */
} object_t;

static pthread_rwlock_t objects_lock = PTHREAD_RWLOCK_INITIALIZER;
static object_t *objects;

static object_t *checked(void *handle, object_kind_t kind)
{
    pthread_rwlock_rdlock(&objects_lock);
    object_t *object = objects;
    while (object && object != handle)
        object = object->next;
    pthread_rwlock_unlock(&objects_lock);
    if (!object || object->kind != kind)
        misuse("%p is not a live %s", handle, (const char *[]){"stream", "event", "module"}[kind]);
    return object;
}

void *object_create(context_t *context, object_kind_t kind)
{
    object_t *object = malloc(sizeof *object);
    if (!object)
        misuse("no memory");
    activate(context);
    pthread_rwlock_wrlock(&objects_lock);
    *object = (object_t){objects, kind, context, .lock = PTHREAD_MUTEX_INITIALIZER};
    objects = object;
    pthread_rwlock_unlock(&objects_lock);
    fake_gpu.live_objects++;
    return object;
}

static void destroy_where(const object_t *one, const context_t *all_of)
{
    pthread_rwlock_wrlock(&objects_lock);
    for (object_t **link = &objects, *object; (object = *link);) {
        if (object != one && object->context != all_of) {
            link = &object->next;
            continue;
        }
        if (object->first)
            misuse("a stream is destroyed with work that nobody waited for");
        *link = object->next;
        free(object);
        fake_gpu.live_objects--;
    }
    pthread_rwlock_unlock(&objects_lock);
}

void object_destroy(void *handle, object_kind_t kind)
{
    destroy_where(checked(handle, kind), NULL);
}

void objects_reset(const context_t *context)
{
    destroy_where(NULL, context);
}

static size_t span(size_t pitch, const rows_t *rows)
{
    return (rows->count - 1) * pitch + rows->width;
}

static void copy_now(const rows_t *rows)
{
    char *to = memory_view(rows->to, span(rows->to_pitch, rows));
    const char *from = memory_view(rows->from, span(rows->from_pitch, rows));
    if (!to || !from)
        misuse("memory was freed before a copy had finished");
    for (size_t i = 0; i < rows->count; i++, to += rows->to_pitch, from += rows->from_pitch) {
        if (to < from + rows->width && from < to + rows->width)
            misuse("the sides of a copy overlap");
        memcpy(to, from, rows->width);
    }
}

static bool perform(const context_t *context, const work_t *work)
{
    if (work->step)
        return work->step(work->arg);
    if (work->threads)
        kernel_run(context, &work->job, work->threads);
    else
        copy_now(&work->rows);
    return true;
}

void stream_share_queue(void *stream, int queue)
{
    checked(stream, STREAM)->queue = queue;
}

static void check_queue_is_free(const object_t *stream)
{
    pthread_rwlock_rdlock(&objects_lock);
    for (object_t *other = objects; stream->queue && other; other = other->next)
        if (other != stream && other->queue == stream->queue && other->context == stream->context &&
            other->awaiting > 0)
            misuse("a stream is stuck in the queue of a kernel that waits for a peer");
    pthread_rwlock_unlock(&objects_lock);
}

static bool advance(object_t *stream, long until)
{
    if (stream->finished < until)
        check_queue_is_free(stream);
    pthread_mutex_lock(&stream->lock);
    while (stream->finished < until && perform(stream->context, stream->first)) {
        work_t *work = stream->first;
        stream->first = work->next;
        stream->finished++;
        stream->awaiting -= work->step != NULL;
        fake_gpu.queued--;
        free(work);
    }
    pthread_mutex_unlock(&stream->lock);
    return stream->finished >= until;
}

static void wait_until(object_t *stream, long until)
{
    check_not_capturing("a wait");
    fake_gpu.counts.synchronisations++;
    while (!advance(stream, until))
        sched_yield();
}

static void enqueue(void *handle, work_t work)
{
    if (!handle) {
        while (!perform(NULL, &work))
            sched_yield();
        return;
    }
    object_t *stream = checked(handle, STREAM);
    work_t *queued = malloc(sizeof *queued);
    if (!queued)
        misuse("no memory");
    *queued = work;
    pthread_mutex_lock(&stream->lock);
    *(stream->first ? &stream->last->next : &stream->first) = queued;
    stream->last = queued;
    stream->awaiting += work.step != NULL;
    if (++stream->issued - stream->finished > fake_gpu.counts.most_queued)
        fake_gpu.counts.most_queued = stream->issued - stream->finished;
    fake_gpu.queued++;
    pthread_mutex_unlock(&stream->lock);
}

void fake_gpu_enqueue(void *stream, bool (*step)(void *arg), void *arg)
{
    enqueue(stream, (work_t){.step = step, .arg = arg});
}

static bool leaves_allocation(const char *first, size_t bytes)
{
    return !memory_view(first, bytes) || (first < fake_gpu.seam && fake_gpu.seam < first + bytes);
}

static outcome_t enqueue_copy(void *stream, rows_t rows)
{
    if (rows.width == 0 || rows.count == 0)
        return DONE;
    if (leaves_allocation(rows.to, span(rows.to_pitch, &rows)) ||
        leaves_allocation(rows.from, span(rows.from_pitch, &rows)))
        return BAD_VALUE;
    if (stream && (!memory_find(rows.to) || !memory_find(rows.from)))
        fake_gpu.counts.pageable_copies++;
    fake_gpu.counts.copied_bytes += (long)(rows.width * rows.count);
    enqueue(stream, (work_t){.rows = rows});
    return DONE;
}

outcome_t stream_copy(void *stream, void *to, const void *from, size_t bytes)
{
    fake_gpu.counts.copies++;
    return enqueue_copy(stream, (rows_t){to, bytes, from, bytes, bytes, 1});
}

outcome_t stream_copy_rows(void *stream, void *to, size_t to_pitch, const void *from,
                           size_t from_pitch, size_t width, size_t rows)
{
    if (to_pitch < width || from_pitch < width || to_pitch > INT32_MAX || from_pitch > INT32_MAX)
        misuse("rows of %zu bytes have pitches of %zu and %zu", width, to_pitch, from_pitch);
    if (fake_gpu.refuses_pitches)
        return BAD_VALUE;
    fake_gpu.counts.pitched_copies++;
    return enqueue_copy(stream, (rows_t){to, to_pitch, from, from_pitch, width, rows});
}

outcome_t stream_launch(const context_t *context, void *stream, void *module, const fs_job_t *job,
                        size_t blocks, size_t block_threads)
{
    if (checked(module, MODULE)->context != context || checked(stream, STREAM)->context != context)
        return BAD_HANDLE;
    if (blocks == 0 || block_threads != FS_KERNEL_BLOCK || blocks * block_threads > UINT32_MAX)
        return BAD_VALUE;
    fake_gpu.counts.launches++;
    enqueue(stream, (work_t){.job = *job, .threads = blocks * block_threads});
    return DONE;
}

outcome_t stream_test(void *stream)
{
    object_t *object = stream ? checked(stream, STREAM) : NULL;
    return !object || advance(object, object->issued) ? DONE : NOT_READY;
}

void stream_wait(void *stream)
{
    if (stream)
        wait_until(stream, checked(stream, STREAM)->issued);
}

void context_wait(const context_t *context)
{
    pthread_rwlock_rdlock(&objects_lock);
    for (object_t *object = objects; object; object = object->next)
        if (object->kind == STREAM && object->context == context)
            wait_until(object, object->issued);
    pthread_rwlock_unlock(&objects_lock);
}

outcome_t event_record(void *event, void *stream)
{
    object_t *marker = checked(event, EVENT);
    marker->stream = stream ? checked(stream, STREAM) : NULL;
    if (marker->stream && marker->stream->context != marker->context)
        return BAD_HANDLE;
    marker->issued = marker->stream ? marker->stream->issued : 0;
    return DONE;
}

outcome_t event_test(void *event)
{
    const object_t *marker = checked(event, EVENT);
    fake_gpu.counts.synchronisations++;
    return !marker->stream || advance(checked(marker->stream, STREAM), marker->issued) ? DONE
                                                                                       : NOT_READY;
}

void event_wait(void *event)
{
    const object_t *marker = checked(event, EVENT);
    if (marker->stream)
        wait_until(checked(marker->stream, STREAM), marker->issued);
}
