/* The life of a communicator, and the order of its rounds, whichever library it belongs to. */
#include "gpu/collective.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

struct fs_collective {
    const fs_collective_library_t *library;
    fs_collective_handle_t *handle;
    fs_device_t *device;
    pthread_mutex_t lock; /* the libraries allow one thread in a communicator */
    fs_fault_t fault;
    /* The tickets of the latest rounds that were enqueued, given to the library, and launched. */
    uint64_t enqueued;
    uint64_t posted;
    uint64_t launched;
};

/* The arguments of whichever piece of work runs in the device's context. */
typedef struct call {
    fs_collective_t *collective;
    fs_collective_id_t *id;
    int rank;
    int size;
    fs_round_t *round;
    bool *done;
} call_t;

static const fs_collective_library_t *const libraries[FS_MEMORY_HIP + 1] = {
    [FS_MEMORY_HOST] = NULL,
#ifdef FS_HAVE_NCCL
    [FS_MEMORY_CUDA] = &fs_nccl_library,
#endif
#ifdef FS_HAVE_RCCL
    [FS_MEMORY_HIP] = &fs_rccl_library,
#endif
};

const char *fs_collective_name(fs_memory_kind_t kind)
{
    return kind == FS_MEMORY_CUDA ? "NCCL" : "RCCL";
}

static farside_status_t load(const fs_collective_library_t *library,
                             fs_collective_handle_t **handle)
{
    /* It leaves threads and exit handlers behind, so it is never unloaded. */
    void *loaded = dlopen(library->file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!loaded)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "%s", dlerror());
    farside_status_t status = library->bind(loaded, handle);
    dlclose(loaded);
    return status;
}

farside_status_t fs_collective_open(fs_device_t *device, fs_collective_t **opened)
{
    fs_memory_kind_t kind = fs_device_kind(device);
    if (!libraries[kind])
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "farside was built without %s",
                       fs_collective_name(kind));
    fs_collective_t *collective = malloc(sizeof(*collective));
    if (!collective)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a communicator");
    *collective = (fs_collective_t){
        .library = libraries[kind], .device = device, .lock = PTHREAD_MUTEX_INITIALIZER};
    farside_status_t status = load(collective->library, &collective->handle);
    if (status != FARSIDE_OK) {
        free(collective);
        return status;
    }
    *opened = collective;
    return FARSIDE_OK;
}

static farside_status_t leave(void *arg)
{
    fs_collective_t *collective = arg;
    collective->library->leave(collective->handle, collective->fault.status != FARSIDE_OK);
    return FARSIDE_OK;
}

void fs_collective_close(fs_collective_t *collective)
{
    if (!collective)
        return;
    fs_device_run(collective->device, leave, collective);
    fs_fault_clear(&collective->fault);
    pthread_mutex_destroy(&collective->lock);
    free(collective->handle);
    free(collective);
}

static farside_status_t perform(fs_work_t work, call_t *call)
{
    fs_collective_t *collective = call->collective;
    pthread_mutex_lock(&collective->lock);
    if (collective->fault.status == FARSIDE_OK) {
        fs_fault_keep(&collective->fault, fs_device_run(collective->device, work, call));
        if (collective->fault.status != FARSIDE_OK)
            fs_device_run(collective->device, leave, collective);
    }
    farside_status_t status = collective->fault.status;
    if (status != FARSIDE_OK)
        fs_fault_raise(&collective->fault);
    pthread_mutex_unlock(&collective->lock);
    return status;
}

static farside_status_t make_id(void *arg)
{
    const call_t *call = arg;
    return call->collective->library->make_id(call->collective->handle, call->id);
}

farside_status_t fs_collective_make_id(fs_collective_t *collective, fs_collective_id_t *id)
{
    return perform(make_id, &(call_t){.collective = collective, .id = id});
}

static farside_status_t join(void *arg)
{
    const call_t *call = arg;
    fs_collective_t *collective = call->collective;
    return collective->library->join(collective->handle, call->id, call->rank, call->size);
}

farside_status_t fs_collective_join(fs_collective_t *collective, const fs_collective_id_t *id,
                                    int rank, int size)
{
    fs_collective_id_t copy = *id;
    return perform(join,
                   &(call_t){.collective = collective, .id = &copy, .rank = rank, .size = size});
}

static farside_status_t settle(void *arg)
{
    const call_t *call = arg;
    fs_collective_t *collective = call->collective;
    farside_status_t status = collective->library->settled(collective->handle, call->done);
    if (status == FARSIDE_OK && *call->done)
        collective->launched = collective->posted;
    return status;
}

farside_status_t fs_collective_joined(fs_collective_t *collective, bool *joined)
{
    return perform(settle, &(call_t){.collective = collective, .done = joined});
}

void fs_collective_enqueue(fs_collective_t *collective, fs_round_t *round)
{
    pthread_mutex_lock(&collective->lock);
    round->ticket = ++collective->enqueued;
    pthread_mutex_unlock(&collective->lock);
}

static farside_status_t advance(void *arg)
{
    const call_t *call = arg;
    fs_collective_t *collective = call->collective;
    const fs_round_t *round = call->round;
    farside_status_t status = settle(arg);
    if (status == FARSIDE_OK && *call->done && round->ticket == collective->posted + 1) {
        collective->posted++;
        status = collective->library->post(collective->handle, round);
    }
    *call->done = false;
    /* Until a round is launched its stream is idle too. */
    if (status == FARSIDE_OK && round->ticket <= collective->launched)
        status = fs_device_stream_test(collective->device, round->stream, call->done);
    return status;
}

farside_status_t fs_collective_advance(fs_collective_t *collective, fs_round_t *round, bool *done)
{
    return perform(advance, &(call_t){.collective = collective, .round = round, .done = done});
}

static farside_status_t give_up(void *arg)
{
    (void)arg;
    return FS_FAIL(FARSIDE_ERR_DEVICE, "the communicator was aborted when another plan failed");
}

void fs_collective_abort(fs_collective_t *collective)
{
    perform(give_up, &(call_t){.collective = collective});
}

bool fs_collective_usable(fs_collective_t *collective)
{
    pthread_mutex_lock(&collective->lock);
    bool usable = collective->fault.status == FARSIDE_OK;
    pthread_mutex_unlock(&collective->lock);
    return usable;
}
