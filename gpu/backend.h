/* The table that each vendor's file fills. No vendor type or result passes through it. */
#ifndef FS_GPU_BACKEND_H
#define FS_GPU_BACKEND_H

#include "gpu/kernel/job.h"
#include "gpu/memory.h"

/* A loaded library. Each back end extends it with its entry points. */
typedef struct fs_driver {
    const struct fs_backend *backend;
    int major;
    int minor;
} fs_driver_t;

/* Where work is done. Without a handle it is the device's primary context. */
typedef struct fs_device_context {
    void *handle;
    int ordinal;
} fs_device_context_t;

typedef enum fs_residence {
    FS_PAGEABLE,
    FS_PINNED,
    FS_MANAGED,
    FS_ON_DEVICE,
    FS_FOREIGN /* another runtime's, on a device that the driver cannot name */
} fs_residence_t;

typedef struct fs_pointer {
    fs_residence_t residence;
    fs_device_context_t context; /* of managed and device memory */
} fs_pointer_t;

/* A pitched copy. Both pitches are at least the width. */
typedef struct fs_rows {
    char *to;
    const char *from;
    int64_t to_pitch;
    int64_t from_pitch;
    int64_t width;
    int64_t count;
} fs_rows_t;

/* An allocation as the vendor shares it. */
typedef struct fs_vendor_handle {
    char bytes[64];
} fs_vendor_handle_t;

typedef struct fs_kernel {
    void *module;
    void *function;
    char *image; /* from malloc, where the runtime goes on reading the code that it loaded */
} fs_kernel_t;

typedef struct fs_backend {
    fs_memory_kind_t kind;
    const char *name;
    const char *const *libraries; /* the names to load, in order; null ends the list */
    /*
     * For a library that starts up at its first call, and of which applications bring their own:
     * how its file name starts, and the files of which one exists where it can have a device.
     * It is then used once the application has loaded it.
     */
    const char *library_stem;
    const char *const *device_files;

    bool closing_waits; /* closing an IPC handle waits for all work on the device */

    /* These work from any context, and leave the thread as they found it. */

    /* These three start no driver. Until one has been started, it has no memory out. */
    farside_status_t (*bind)(void *library, fs_driver_t **driver);
    void (*unbind)(fs_driver_t *driver);
    bool (*has_started)(const fs_driver_t *driver);

    /* Before any call below. FARSIDE_ERR_UNSUPPORTED if the library will never have a device. */
    farside_status_t (*probe)(fs_driver_t *driver);
    farside_status_t (*query)(const fs_driver_t *driver, const void *address,
                              fs_pointer_t *pointer);
    /* Never the same for two allocations of a process; zero for unknown memory. */
    uint64_t (*buffer_id)(const fs_driver_t *driver, const void *address);
    farside_status_t (*start)(const fs_driver_t *driver, int *devices);
    /* False if the thread has none. */
    bool (*current_context)(const fs_driver_t *driver, fs_device_context_t *context);
    farside_status_t (*identify)(const fs_driver_t *driver, int ordinal, fs_identity_t *identity);
    fs_visibility_t (*visibility)(const fs_driver_t *driver, int ordinal);
    /* The attributes from which that follows. Null if there are none. */
    void (*describe)(const fs_driver_t *driver, int ordinal, char *text, size_t room);
    /* The primary context. The handle is null where the vendor has no contexts. */
    farside_status_t (*retain)(const fs_driver_t *driver, int ordinal, void **handle);
    void (*release)(const fs_driver_t *driver, int ordinal);
    farside_status_t (*run)(const fs_driver_t *driver, fs_device_context_t context, fs_work_t work,
                            void *arg);

    /* The rest are for `work` alone. */

    /* Pinned memory has the same address on the device. */
    farside_status_t (*alloc)(const fs_driver_t *driver, fs_residence_t residence, int64_t bytes,
                              void **memory);
    void (*free)(const fs_driver_t *driver, fs_residence_t residence, void *memory);

    /* A high-priority stream is not held up by a kernel that waits on an ordinary one. */
    farside_status_t (*stream_create)(const fs_driver_t *driver, bool high_priority, void **stream);
    farside_status_t (*stream_wait)(const fs_driver_t *driver, void *stream);
    void (*stream_destroy)(const fs_driver_t *driver, void *stream);

    farside_status_t (*event_create)(const fs_driver_t *driver, void **event);
    farside_status_t (*event_record)(const fs_driver_t *driver, void *event, void *stream);
    farside_status_t (*event_wait)(const fs_driver_t *driver, void *event);
    farside_status_t (*event_test)(const fs_driver_t *driver, void *event, bool *passed);
    void (*event_destroy)(const fs_driver_t *driver, void *event);

    /* These only start their work. FARSIDE_ERR_UNSUPPORTED if the driver refuses a pitch. */
    farside_status_t (*copy)(const fs_driver_t *driver, void *to, const void *from, int64_t bytes,
                             void *stream);
    farside_status_t (*copy_rows)(const fs_driver_t *driver, const fs_rows_t *rows, void *stream);
    farside_status_t (*launch)(const fs_driver_t *driver, const fs_kernel_t *kernel, fs_job_t *job,
                               unsigned blocks, void *stream);

    /* It may wait for all work on the device. */
    farside_status_t (*kernel_load)(const fs_driver_t *driver, fs_kernel_t *kernel);
    void (*kernel_unload)(const fs_driver_t *driver, const fs_kernel_t *kernel);

    /* The allocation that holds `address`. */
    farside_status_t (*range)(const fs_driver_t *driver, const void *address, char **base,
                              size_t *bytes);
    farside_status_t (*ipc_export)(const fs_driver_t *driver, void *base,
                                   fs_vendor_handle_t *handle);
    farside_status_t (*ipc_open)(const fs_driver_t *driver, const fs_vendor_handle_t *handle,
                                 void **base);
    void (*ipc_close)(const fs_driver_t *driver, void *base);

    /* Null where no device needs it. */
    farside_status_t (*flush_writes)(const fs_driver_t *driver);
} fs_backend_t;

extern const fs_backend_t fs_cuda_backend;
extern const fs_backend_t fs_hip_backend;

#endif
