#include "pmpi/request.h"

#include <stdlib.h>
#include <string.h>

#include "pmpi/errors.h"

enum { CHUNK_RECORDS = 1 << 10 };

typedef struct record {
    farside_request_t *pending; /* null once the operation has ended */
    fs_handover_t *run;         /* in place of an operation; it keeps its own error */
    char *cause;                /* of `error` */
    MPI_Win win;
    int error;
    int next_spare; /* or IN_USE */
} record_t;

enum { IN_USE = -1 };

/* Chunks never move, so only taking and returning a record needs the lock. Index 0 has none. */
static record_t *chunks[FS_MOST_REQUESTS / CHUNK_RECORDS];
static fs_mutex_t lock;
static int first_spare, indices_used = 1;

static record_t *record_at(size_t index)
{
    return &chunks[index / CHUNK_RECORDS][index % CHUNK_RECORDS];
}

/* Null for a request that needs no record, and for a stale copy of a handle. */
static record_t *record_of(MPI_Request handle)
{
    size_t index = FS_HANDLE_INDEX(handle, FS_FIRST_REQUEST);
    if (!chunks[index / CHUNK_RECORDS] || record_at(index)->next_spare != IN_USE)
        return NULL;
    return record_at(index);
}

/* Zero if there is no room. */
static FS_NOINLINE int fresh_index(void)
{
    if (indices_used == FS_MOST_REQUESTS)
        return 0;
    record_t **chunk = &chunks[indices_used / CHUNK_RECORDS];
    if (!*chunk)
        *chunk = calloc(CHUNK_RECORDS, sizeof **chunk);
    return *chunk ? indices_used++ : 0;
}

static void give_back(MPI_Request handle, record_t *record)
{
    fs_runtime_lock(&lock);
    record->next_spare = first_spare;
    first_spare = (int)FS_HANDLE_INDEX(handle, FS_FIRST_REQUEST);
    fs_runtime_unlock(&lock);
}

static inline int take_index(void)
{
    fs_runtime_lock(&lock);
    int index = first_spare;
    if (FS_LIKELY(index))
        first_spare = record_at(index)->next_spare;
    else
        index = fresh_index();
    fs_runtime_unlock(&lock);
    return index;
}

int fs_request_start_run(fs_handover_t *run, const char *call, MPI_Request *handle)
{
    int index = take_index();
    if (!index)
        return fs_raise_on_comm(run->setup->comm, call,
                                FS_MPI_FAIL(MPI_ERR_NO_MEM, "no room for another request"));
    MPI_Request made = FS_HANDLE(MPI_Request, FS_FIRST_REQUEST, index);
    *record_at(index) = (record_t){.run = run, .next_spare = IN_USE};
    int error = fs_handover_start(run, call);
    if (error)
        give_back(made, record_at(index));
    else
        *handle = made;
    return error;
}

int fs_request_wrap(const fs_window_t *window, const char *call, farside_request_t *pending,
                    MPI_Request *handle)
{
    int index = take_index();
    *handle = FS_HANDLE(MPI_Request, FS_FIRST_REQUEST, index);
    if (FS_UNLIKELY(!index))
        return fs_finish(window, call, farside_request_wait(pending));
    *record_at(index) = (record_t){.pending = pending, .win = window->handle, .next_spare = IN_USE};
    return MPI_SUCCESS;
}

static void note_end(record_t *record, farside_status_t status)
{
    record->pending = NULL;
    if (FS_LIKELY(status == FARSIDE_OK))
        return;
    record->error = fs_mpi_error_class(status);
    record->cause = strdup(fs_mpi_error_text());
}

bool fs_request_test(MPI_Request handle)
{
    record_t *record = record_of(handle);
    if (!record || !record->pending)
        return !record || !record->run || fs_handover_test(record->run);
    bool done = false;
    farside_status_t status = farside_request_test(record->pending, &done);
    if (done)
        note_end(record, status);
    return done;
}

/* If the window is gone, so is its handler, and the error is just returned. */
static FS_COLD int raise_failure(record_t failed, const char *call)
{
    fs_mpi_set_error_text("%s", failed.cause ? failed.cause : "the operation failed");
    free(failed.cause);
    return fs_raise(fs_window_of(failed.win), call, failed.error);
}

int fs_request_finish(MPI_Request handle, const char *call)
{
    record_t *record = record_of(handle);
    if (!record)
        return MPI_SUCCESS;
    if (record->pending)
        note_end(record, farside_request_wait(record->pending));
    record_t ended = *record;
    give_back(handle, record);
    if (FS_UNLIKELY(ended.run))
        return fs_handover_finish(ended.run, call);
    return FS_LIKELY(!ended.error) ? MPI_SUCCESS : raise_failure(ended, call);
}

void fs_request_abandon(MPI_Request handle)
{
    record_t *record = record_of(handle);
    if (!record)
        return;
    farside_request_on_completion(record->pending, NULL, NULL);
    free(record->cause);
    give_back(handle, record);
}
