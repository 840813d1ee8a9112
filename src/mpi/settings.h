/* The few of farside's settings that decide whether it is used at all. */
#ifndef FS_MPI_SETTINGS_H
#define FS_MPI_SETTINGS_H

#include <stdbool.h>

typedef struct fs_mpi_settings {
    bool disable;
    bool gpu;
} fs_mpi_settings_t;

/* After a bad value, which keeps the context from starting, these are the defaults. */
const fs_mpi_settings_t *fs_mpi_settings(void);

#endif
