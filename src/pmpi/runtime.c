#include "pmpi/runtime.h"

#include <pthread.h>

fs_runtime_t fs_runtime;

static fs_settings_t settings;

static void read_settings(void)
{
    /* A bad value is reported when the context is made. */
    fs_settings_read(&settings);
}

const fs_settings_t *fs_runtime_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}
