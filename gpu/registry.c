/* Which memory a pointer is in, and the engine for it. */
#include <farside/inspect.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/registry.h"

static const struct vendor {
    const char *name;
    const fs_backend_t *backend; /* null if it was not built */
} vendors[FS_VENDORS] = {
#ifdef FS_HAVE_CUDA
    {"CUDA", &fs_cuda_backend},
#else
    {"CUDA", NULL},
#endif
#ifdef FS_HAVE_HIP
    {"HIP", &fs_hip_backend},
#else
    {"HIP", NULL},
#endif
};

farside_status_t fs_gpu_create(const fs_settings_t *settings, fs_gpu_t **gpu)
{
    fs_gpu_t *made = malloc(sizeof *made);
    if (!made)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for the GPU back ends");
    *made = (fs_gpu_t){.engine_lock = PTHREAD_MUTEX_INITIALIZER,
                       .mapping_lock = PTHREAD_MUTEX_INITIALIZER};
    fs_list_init(&made->mappings);
    for (int i = 0; i < FS_VENDORS; i++)
        if (vendors[i].backend)
            fs_loader_init(&made->loaders[made->loader_count++], vendors[i].backend,
                           settings->gpu ? NULL : "FARSIDE_GPU is off");
    *gpu = made;
    return FARSIDE_OK;
}

void fs_gpu_destroy(fs_gpu_t *gpu)
{
    if (!gpu)
        return;
    fs_gpu_close_mappings(gpu);
    for (fs_engine_t *engine = gpu->engines, *next; engine; engine = next) {
        next = engine->next;
        fs_engine_destroy(engine);
    }
    for (int i = 0; i < gpu->loader_count; i++)
        fs_loader_destroy(&gpu->loaders[i]);
    pthread_mutex_destroy(&gpu->engine_lock);
    pthread_mutex_destroy(&gpu->mapping_lock);
    free(gpu);
}

bool fs_gpu_possible(fs_gpu_t *gpu)
{
    for (int i = 0; i < gpu->loader_count; i++)
        if (fs_loader_driver(&gpu->loaders[i]) || gpu->loaders[i].state != FS_LOADER_ABSENT)
            return true;
    return false;
}

bool fs_gpu_is_dormant(fs_gpu_t *gpu)
{
    for (int i = 0; i < gpu->loader_count; i++)
        if (fs_loader_driver(&gpu->loaders[i]))
            return false;
    return true;
}

static fs_engine_t *find_engine(fs_gpu_t *gpu, const fs_driver_t *driver,
                                fs_device_context_t context)
{
    for (fs_engine_t *engine = gpu->engines; engine; engine = engine->next)
        if (engine->driver == driver && engine->context.ordinal == context.ordinal &&
            (context.handle ? engine->context.handle == context.handle : engine->retained))
            return engine;
    return NULL;
}

/* A primary context that we already know by its handle keeps its engine, and gets the reference. */
static fs_engine_t *insert_engine(fs_gpu_t *gpu, fs_engine_t *made)
{
    fs_engine_t *known = find_engine(gpu, made->driver, made->context);
    if (known) {
        known->retained = true;
        made->retained = false;
        fs_engine_destroy(made);
        return known;
    }
    made->next = gpu->engines;
    gpu->engines = made;
    return made;
}

static farside_status_t engine_of(fs_gpu_t *gpu, const fs_driver_t *driver,
                                  fs_device_context_t context, fs_engine_t **engine)
{
    if (FS_LIKELY(*engine = find_engine(gpu, driver, context)))
        return FARSIDE_OK;
    farside_status_t status = FARSIDE_OK;
    pthread_mutex_lock(&gpu->engine_lock);
    if (!(*engine = find_engine(gpu, driver, context))) {
        status = fs_engine_create(driver, context, engine);
        if (status == FARSIDE_OK)
            *engine = insert_engine(gpu, *engine);
    }
    pthread_mutex_unlock(&gpu->engine_lock);
    return status;
}

farside_status_t fs_gpu_locate(fs_gpu_t *gpu, const void *address, fs_device_t **device)
{
    *device = NULL;
    for (int i = 0; address && i < gpu->loader_count; i++) {
        const fs_driver_t *driver = fs_loader_driver(&gpu->loaders[i]);
        if (!driver)
            continue;
        fs_pointer_t pointer;
        farside_status_t status = driver->backend->query(driver, address, &pointer);
        if (status != FARSIDE_OK || pointer.residence == FS_PINNED)
            return status;
        if (pointer.residence == FS_PAGEABLE)
            continue;
        fs_engine_t *engine;
        status = engine_of(gpu, driver, pointer.context, &engine);
        if (status == FARSIDE_OK)
            *device = pointer.residence == FS_ON_DEVICE ? &engine->plain
                      : pointer.residence == FS_MANAGED ? &engine->managed
                                                        : &engine->foreign;
        return status;
    }
    return FARSIDE_OK;
}

static farside_status_t start_driver(fs_gpu_t *gpu, fs_memory_kind_t kind,
                                     const fs_driver_t **driver, int *devices)
{
    for (int i = 0; i < gpu->loader_count; i++)
        if (gpu->loaders[i].backend->kind == kind)
            return fs_loader_start(&gpu->loaders[i], driver, devices);
    return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "this build has no back end for %s memory",
                   kind == FS_MEMORY_CUDA  ? "CUDA"
                   : kind == FS_MEMORY_HIP ? "HIP"
                                           : "such");
}

/*
 * A context of the process's own if it has one: a single kernel then reaches both its buffers and
 * the peer's, and no rank pays for a context on each of its neighbours' devices.
 */
farside_status_t fs_gpu_importer(fs_gpu_t *gpu, fs_memory_kind_t kind, const fs_identity_t *owner,
                                 fs_engine_t **engine)
{
    const fs_driver_t *driver;
    int devices;
    farside_status_t status = start_driver(gpu, kind, &driver, &devices);
    if (status != FARSIDE_OK)
        return status;
    fs_device_context_t context;
    if (driver->backend->current_context(driver, &context))
        return engine_of(gpu, driver, context, engine);
    for (*engine = gpu->engines; *engine; *engine = (*engine)->next)
        if ((*engine)->driver == driver)
            return FARSIDE_OK;
    for (int ordinal = 0; ordinal < devices; ordinal++) {
        fs_identity_t identity;
        if (driver->backend->identify(driver, ordinal, &identity) == FARSIDE_OK &&
            memcmp(&identity, owner, sizeof identity) == 0)
            return engine_of(gpu, driver, (fs_device_context_t){NULL, ordinal}, engine);
    }
    return FS_FAIL(FARSIDE_ERR_UNSUPPORTED,
                   "this process uses no %s device and does not see the peer's",
                   driver->backend->name);
}

typedef void visit_t(void *arg, const char *section, const char *key, const char *value);

static void describe_loader(fs_loader_t *loader, visit_t *visit, void *arg)
{
    const fs_backend_t *backend = loader->backend;
    const fs_driver_t *driver = NULL;
    int devices = 0;
    char key[32], text[2 * FS_MESSAGE_BYTES];
    bool started = fs_loader_start(loader, &driver, &devices) == FARSIDE_OK;
    if (started)
        snprintf(text, sizeof text, "built; version %d.%d, %d device%s", driver->major,
                 driver->minor, devices, devices == 1 ? "" : "s");
    else
        snprintf(text, sizeof text, "built; no device: %s",
                 loader->state == FS_LOADER_ABSENT ? loader->reason : farside_last_error());
    visit(arg, "gpu", backend->name, text);
    for (int ordinal = 0; started && backend->describe && ordinal < devices; ordinal++) {
        snprintf(key, sizeof key, "%s device %d", backend->name, ordinal);
        backend->describe(driver, ordinal, text, sizeof text);
        visit(arg, "gpu", key, text);
    }
}

void fs_gpu_describe(fs_gpu_t *gpu, visit_t *visit, void *arg)
{
    fs_loader_t *loader = gpu->loaders;
    for (int i = 0; i < FS_VENDORS; i++) {
        if (vendors[i].backend)
            describe_loader(loader++, visit, arg);
        else
            visit(arg, "gpu", vendors[i].name, "not built");
    }
}

const char *farside_gpu_backends(void)
{
#if defined(FS_HAVE_CUDA) && defined(FS_HAVE_HIP)
    return "cuda hip";
#elif defined(FS_HAVE_CUDA)
    return "cuda";
#elif defined(FS_HAVE_HIP)
    return "hip";
#else
    return "";
#endif
}
