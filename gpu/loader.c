#include "gpu/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"

typedef struct search {
    const char *stem;
    char path[PATH_MAX];
} search_t;

static void give_up(fs_loader_t *loader, const char *reason)
{
    snprintf(loader->reason, sizeof loader->reason, "%s", reason);
    loader->state = FS_LOADER_ABSENT;
}

void fs_loader_init(fs_loader_t *loader, const fs_backend_t *backend, const char *refusal)
{
    *loader = (fs_loader_t){.backend = backend, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (refusal)
        give_up(loader, refusal);
}

void fs_loader_destroy(fs_loader_t *loader)
{
    if (loader->driver)
        loader->backend->unbind(loader->driver);
    pthread_mutex_destroy(&loader->lock);
}

static int read_load_count(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(unsigned long long *)count = info->dlpi_adds;
    return 1;
}

static int match_stem(struct dl_phdr_info *info, size_t size, void *arg)
{
    (void)size;
    search_t *search = arg;
    const char *slash = strrchr(info->dlpi_name, '/');
    if (strncmp(slash ? slash + 1 : info->dlpi_name, search->stem, strlen(search->stem)) != 0)
        return 0;
    snprintf(search->path, sizeof search->path, "%s", info->dlpi_name);
    return 1;
}

/* The application's own copy, whatever its version and folder; null if it has loaded none. */
static void *open_loaded(const fs_backend_t *backend)
{
    search_t search = {.stem = backend->library_stem};
    if (!search.stem || !dl_iterate_phdr(match_stem, &search))
        return NULL;
    return dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
}

static bool any_exists(const char *const *files)
{
    for (; *files; files++)
        if (access(*files, F_OK) == 0)
            return true;
    return false;
}

static void move_on(fs_loader_t *loader, farside_status_t status, fs_loader_state_t next)
{
    if (status == FARSIDE_OK) {
        loader->state = next;
        return;
    }
    if (status != FARSIDE_ERR_UNSUPPORTED)
        farside_log("%s memory cannot be used: %s", loader->backend->name, farside_last_error());
    give_up(loader, farside_last_error());
}

/* Libraries stay loaded, because drivers leave threads and exit handlers behind. */
static void bind_library(fs_loader_t *loader, void *library)
{
    move_on(loader, loader->backend->bind(library, &loader->driver), FS_LOADER_DORMANT);
}

static void wake(fs_loader_t *loader)
{
    pthread_mutex_lock(&loader->lock);
    if (loader->state == FS_LOADER_DORMANT)
        move_on(loader, loader->backend->probe(loader->driver), FS_LOADER_BOUND);
    pthread_mutex_unlock(&loader->lock);
}

static void load_by_name(fs_loader_t *loader)
{
    const char *problem = "no library is known";
    for (const char *const *name = loader->backend->libraries; *name; name++) {
        void *library = dlopen(*name, RTLD_LAZY | RTLD_LOCAL);
        if (library) {
            bind_library(loader, library);
            return;
        }
        problem = dlerror();
    }
    give_up(loader, problem);
}

static void look(fs_loader_t *loader)
{
    const fs_backend_t *backend = loader->backend;
    void *library = open_loaded(backend);
    if (library) {
        bind_library(loader, library);
    } else if (!backend->library_stem) {
        load_by_name(loader);
    } else if (any_exists(backend->device_files)) {
        loader->state = FS_LOADER_WAITING;
    } else {
        fs_set_error("%s is not loaded, and there is no %s", backend->library_stem,
                     backend->device_files[0]);
        give_up(loader, farside_last_error());
    }
}

static void look_if_loaded_more(fs_loader_t *loader)
{
    unsigned long long loads = 0;
    dl_iterate_phdr(read_load_count, &loads);
    if (loads != loader->loads_seen) {
        pthread_mutex_lock(&loader->lock);
        if (loader->state < FS_LOADER_DORMANT)
            look(loader);
        loader->loads_seen = loads;
        pthread_mutex_unlock(&loader->lock);
    }
}

/*
 * Asking the dynamic linker takes its lock, so that is done once in a tick, which is 10 ms at most.
 * Loading a runtime, starting it and allocating takes many times that.
 */
fs_loader_state_t fs_loader_look(fs_loader_t *loader)
{
    if (loader->state < FS_LOADER_DORMANT) {
        struct timespec time;
        clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
        int64_t tick = time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
        if (tick != loader->looked_in || loader->state == FS_LOADER_NEW) {
            look_if_loaded_more(loader);
            loader->looked_in = tick;
        }
    }
    if (loader->state == FS_LOADER_DORMANT && loader->backend->has_started(loader->driver))
        wake(loader);
    return loader->state;
}

farside_status_t fs_loader_start(fs_loader_t *loader, const fs_driver_t **driver, int *devices)
{
    look_if_loaded_more(loader);
    pthread_mutex_lock(&loader->lock);
    if (loader->state == FS_LOADER_WAITING)
        load_by_name(loader);
    pthread_mutex_unlock(&loader->lock);
    wake(loader);
    if (loader->state != FS_LOADER_BOUND)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "%s is not available: %s", loader->backend->name,
                       loader->reason);
    *driver = loader->driver;
    return loader->backend->start(loader->driver, devices);
}
