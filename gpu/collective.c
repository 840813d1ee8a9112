/*
 * The life of a communicator, and the order of its rounds, whichever library it belongs to.
 *
 * The libraries keep their background work in the calling thread: up to 2.26 one job for each
 * thread, which must outlive it. So each communicator has a thread of its own that makes all calls.
 */
#include "gpu/collective.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>

#include "base/clock.h"
#include "gpu/stand_in.h"

/* How often a round under way asks the library for errors. */
#define CHECK_PERIOD FS_MILLISECOND

struct fs_collective {
    const fs_collective_library_t *library;
    fs_collective_handle_t *handle;
    fs_device_t *device;
    pthread_mutex_t lock; /* the libraries allow one thread in a communicator */
    fs_fault_t fault;
    fs_stand_in_t stand_in;
    fs_round_t *_Atomic unlaunched; /* posted, and perhaps not on its stream yet */
    _Atomic int64_t checked_at;
};

/* The arguments of whichever piece of work runs in the device's context. */
typedef struct call {
    fs_collective_t *collective;
    fs_work_t work;
    fs_collective_id_t *id;
    int rank;
    int size;
    fs_round_t *round;
    bool until_launched;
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
    fs_stand_in_init(&collective->stand_in);
    *opened = collective;
    return FARSIDE_OK;
}

static farside_status_t enter_device(void *arg)
{
    call_t *call = arg;
    return fs_device_run(call->collective->device, call->work, call);
}

static farside_status_t call_library(fs_work_t work, call_t *call)
{
    call->work = work;
    return fs_stand_in_run(&call->collective->stand_in, enter_device, call);
}

static farside_status_t leave(void *arg)
{
    fs_collective_t *collective = ((call_t *)arg)->collective;
    collective->library->leave(collective->handle, collective->fault.status != FARSIDE_OK);
    collective->unlaunched = NULL;
    return FARSIDE_OK;
}

void fs_collective_close(fs_collective_t *collective)
{
    if (!collective)
        return;
    call_library(leave, &(call_t){.collective = collective});
    fs_stand_in_destroy(&collective->stand_in);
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
        fs_fault_keep(&collective->fault, call_library(work, call));
        if (collective->fault.status != FARSIDE_OK)
            call_library(leave, call);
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
    fs_round_t *launched = collective->unlaunched;
    if (status != FARSIDE_OK || !*call->done || !launched)
        return status;
    status = fs_marker_place(collective->device, &launched->marker);
    collective->unlaunched = NULL;
    return status;
}

farside_status_t fs_collective_joined(fs_collective_t *collective, bool *joined)
{
    return perform(settle, &(call_t){.collective = collective, .done = joined});
}

static farside_status_t await_launch(fs_collective_t *collective)
{
    farside_status_t status = FARSIDE_OK;
    for (bool done; status == FARSIDE_OK && collective->unlaunched; sched_yield())
        status = settle(&(call_t){.collective = collective, .done = &done});
    return status;
}

static farside_status_t post(void *arg)
{
    const call_t *call = arg;
    fs_collective_t *collective = call->collective;
    farside_status_t status = await_launch(collective);
    if (status == FARSIDE_OK)
        status = collective->library->post(collective->handle, call->round);
    collective->unlaunched = call->round;
    return status == FARSIDE_OK && call->until_launched ? await_launch(collective) : status;
}

farside_status_t fs_collective_post(fs_collective_t *collective, fs_round_t *round,
                                    bool until_launched)
{
    return perform(post, &(call_t){collective, .round = round, .until_launched = until_launched});
}

farside_status_t fs_collective_advance(fs_collective_t *collective, fs_round_t *round, bool *done)
{
    farside_status_t status = FARSIDE_OK;
    *done = false;
    if (collective->unlaunched != round)
        status = fs_marker_test(collective->device, &round->marker, done);
    /* An abort ends the kernels too. */
    int64_t now = fs_now();
    bool settled, is_due = now - collective->checked_at > CHECK_PERIOD;
    if (status == FARSIDE_OK &&
        (is_due || collective->unlaunched == round || !fs_collective_usable(collective))) {
        collective->checked_at = now;
        status = perform(settle, &(call_t){collective, .done = &settled});
    }
    return status;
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
