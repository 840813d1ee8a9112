#include "gpu/engine.h"

#include <stdlib.h>

#include "base/log.h"

typedef struct use {
    fs_engine_t *engine;
    fs_work_t work;
    void *arg;
} use_t;

farside_status_t fs_engine_create(const fs_driver_t *driver, fs_device_context_t context,
                                  fs_engine_t **engine)
{
    const fs_backend_t *backend = driver->backend;
    fs_engine_t *made = malloc(sizeof *made);
    if (!made)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a %s device", backend->name);
    *made = (fs_engine_t){.backend = backend,
                          .driver = driver,
                          .context = context,
                          .visibility = backend->visibility(driver, context.ordinal),
                          .retained = !context.handle,
                          .plain = {made, FS_ON_DEVICE},
                          .managed = {made, FS_MANAGED},
                          .foreign = {made, FS_FOREIGN},
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    farside_status_t status = backend->identify(driver, context.ordinal, &made->identity);
    if (status == FARSIDE_OK && made->retained)
        status = backend->retain(driver, context.ordinal, &made->context.handle);
    if (status != FARSIDE_OK) {
        free(made);
        return status;
    }
    *engine = made;
    return FARSIDE_OK;
}

static farside_status_t free_resources(void *arg)
{
    fs_engine_t *engine = arg;
    const fs_backend_t *backend = engine->backend;
    fs_resources_t *resources = &engine->resources;
    if (resources->kernel.function)
        backend->kernel_unload(engine->driver, &resources->kernel);
    for (int i = 0; i <= FS_SLOTS; i++)
        if (resources->events[i])
            backend->event_destroy(engine->driver, resources->events[i]);
    if (resources->stream)
        backend->stream_destroy(engine->driver, resources->stream);
    if (resources->slots)
        backend->free(engine->driver, FS_PINNED, resources->slots);
    if (resources->tables)
        backend->free(engine->driver, FS_ON_DEVICE, resources->tables);
    *resources = (fs_resources_t){0};
    return FARSIDE_OK;
}

static farside_status_t make_resources(fs_engine_t *engine)
{
    const fs_backend_t *backend = engine->backend;
    const fs_driver_t *driver = engine->driver;
    fs_resources_t *resources = &engine->resources;
    void *tables = NULL;
    void *slots = NULL;
    farside_status_t status = backend->alloc(driver, FS_ON_DEVICE, sizeof(fs_tables_t), &tables);
    if (status == FARSIDE_OK)
        status = backend->alloc(driver, FS_PINNED, (FS_SLOTS + 1) * sizeof(fs_slot_t), &slots);
    resources->tables = tables;
    resources->slots = slots;
    if (status == FARSIDE_OK)
        status = backend->stream_create(driver, true, &resources->stream);
    for (int i = 0; i <= FS_SLOTS && status == FARSIDE_OK; i++)
        status = backend->event_create(driver, &resources->events[i]);
    if (status == FARSIDE_OK && !(resources->tables_id = backend->buffer_id(driver, tables)))
        status = FS_FAIL(FARSIDE_ERR_DEVICE, "%s gives no buffer id for memory that it allocated",
                         backend->name);
    if (status != FARSIDE_OK)
        free_resources(engine);
    return status;
}

/* Programs reset their device before MPI_Finalize. Our handles must then never reach the driver. */
static void forget_if_reset(fs_engine_t *engine)
{
    fs_resources_t *resources = &engine->resources;
    if (resources->tables &&
        engine->backend->buffer_id(engine->driver, resources->tables) != resources->tables_id) {
        free(resources->kernel.image);
        *resources = (fs_resources_t){0};
    }
}

void fs_engine_destroy(fs_engine_t *engine)
{
    forget_if_reset(engine);
    if (engine->resources.tables)
        fs_device_run(&engine->plain, free_resources, engine);
    if (engine->retained)
        engine->backend->release(engine->driver, engine->context.ordinal);
    fs_fault_clear(&engine->failure);
    pthread_mutex_destroy(&engine->lock);
    free(engine);
}

static farside_status_t prepare_and_work(void *arg)
{
    const use_t *use = arg;
    farside_status_t status =
        use->engine->resources.tables ? FARSIDE_OK : make_resources(use->engine);
    return status == FARSIDE_OK ? use->work(use->arg) : status;
}

static farside_status_t use_and_unlock(fs_engine_t *engine, fs_work_t work, void *arg)
{
    forget_if_reset(engine);
    farside_status_t status =
        fs_device_run(&engine->plain, prepare_and_work, &(use_t){engine, work, arg});
    pthread_mutex_unlock(&engine->lock);
    return status;
}

farside_status_t fs_engine_use(fs_engine_t *engine, fs_work_t work, void *arg)
{
    pthread_mutex_lock(&engine->lock);
    return use_and_unlock(engine, work, arg);
}

farside_status_t fs_engine_try(fs_engine_t *engine, fs_work_t work, void *arg)
{
    return pthread_mutex_trylock(&engine->lock) == 0 ? use_and_unlock(engine, work, arg)
                                                     : FARSIDE_ERR_UNSUPPORTED;
}

bool fs_engine_unchanged(fs_engine_t *engine, uint64_t tables_id)
{
    pthread_mutex_lock(&engine->lock);
    forget_if_reset(engine);
    bool unchanged = engine->resources.tables_id == tables_id;
    pthread_mutex_unlock(&engine->lock);
    return unchanged;
}

bool fs_engine_load_kernel(fs_engine_t *engine)
{
    fs_resources_t *resources = &engine->resources;
    if (!resources->kernel_tried &&
        engine->backend->kernel_load(engine->driver, &resources->kernel) != FARSIDE_OK)
        farside_log(
            "%s device %d has no kernel, so accumulates and noncontiguous data are staged: %s",
            engine->backend->name, engine->context.ordinal, farside_last_error());
    resources->kernel_tried = true;
    return resources->kernel.function != NULL;
}

static farside_status_t load_kernel(void *engine)
{
    (void)fs_engine_load_kernel(engine);
    return FARSIDE_OK;
}

void fs_device_prepare(fs_device_t *device)
{
    device->engine->prepared =
        fs_engine_use(device->engine, load_kernel, device->engine) == FARSIDE_OK;
}

bool fs_device_is_prepared(const fs_device_t *device)
{
    return device->engine->prepared;
}
