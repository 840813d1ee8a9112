#include "mpi/settings.h"

#include <farside/inspect.h>
#include <pthread.h>
#include <string.h>

static fs_mpi_settings_t settings = {.gpu = true};

static void take(void *unused, const farside_setting_t *setting)
{
    (void)unused;
    bool on = strcmp(setting->value, "on") == 0;
    if (strcmp(setting->name, "FARSIDE_DISABLE") == 0)
        settings.disable = on;
    else if (strcmp(setting->name, "FARSIDE_GPU") == 0)
        settings.gpu = on;
}

static void read_settings(void)
{
    (void)farside_settings_visit(take, NULL);
}

const fs_mpi_settings_t *fs_mpi_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}
