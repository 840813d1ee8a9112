/* The few CUDA or HIP calls that an application would make itself, loaded at run time. */
#ifndef FS_BENCH_DEVICE_H
#define FS_BENCH_DEVICE_H

#include "options.h"

typedef struct device device_t;

/* Takes the devices in turn, by rank. Without one it returns null and writes why. */
device_t *device_open(memory_kind_t kind, int rank, char *why, size_t why_bytes);
void device_close(device_t *device);

/* Device memory, or pinned host memory. */
void *device_allocate(const device_t *device, memory_kind_t kind, int64_t bytes);
void device_free(const device_t *device, memory_kind_t kind, void *memory);

/* Copies and synchronises. At least one side is on the device. */
void device_copy(const device_t *device, void *to, memory_kind_t to_kind, const void *from,
                 memory_kind_t from_kind, int64_t bytes);

#endif
