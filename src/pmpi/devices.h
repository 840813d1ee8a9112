/* Device memory that the host cannot take. */
#ifndef FS_PMPI_DEVICES_H
#define FS_PMPI_DEVICES_H

#include <stdbool.h>

/* Whether the process has loaded CUDA or HIP, and the host claims neither. It starts nothing. */
bool fs_host_lacks_devices(void);

#endif
