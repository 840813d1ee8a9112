/* What farside keeps in one device context: a stream, pinned slots and the kernel. */
#ifndef FS_GPU_ENGINE_H
#define FS_GPU_ENGINE_H

#include <pthread.h>

#include "gpu/backend.h"

enum { FS_SLOTS = 2, FS_SLOT_BYTES = 1 << 20, FS_TABLE_SEGMENTS = 1 << 14 };

/* The two sides of a transfer, as indices. */
enum { FS_TO, FS_FROM, FS_SIDES };

typedef struct fs_tables {
    fs_segment_t of[FS_SIDES][FS_TABLE_SEGMENTS];
} fs_tables_t;

/* Pinned memory for one piece of a transfer. The CPU fills one while the device uses the other. */
typedef struct fs_slot {
    char data[FS_SLOT_BYTES];
    fs_tables_t tables;
} fs_slot_t;

typedef struct fs_resources {
    fs_tables_t *tables; /* on the device; null until the first work */
    uint64_t tables_id;  /* they have another, or none, once the application resets the device */
    fs_slot_t *slots;    /* the last, with its event, is for queued copies */
    void *events[FS_SLOTS + 1];
    size_t queued_bytes;         /* of that slot */
    struct fs_unpacking *oldest; /* in that slot: queued copies that the CPU has to finish */
    struct fs_unpacking *newest;
    void *stream;
    fs_kernel_t kernel; /* its function is null unless it is loaded */
    bool kernel_tried;
} fs_resources_t;

struct fs_device {
    struct fs_engine *engine;
    fs_residence_t residence;
};

typedef struct fs_engine {
    struct fs_engine *next;
    const fs_backend_t *backend;
    const fs_driver_t *driver;
    fs_device_context_t context;
    fs_identity_t identity;
    fs_visibility_t visibility;
    atomic_bool retained; /* we hold a reference to the primary context */
    fs_device_t plain;
    fs_device_t managed;
    fs_device_t foreign;
    atomic_bool prepared; /* at some time */
    pthread_mutex_t lock; /* guards the rest */
    fs_resources_t resources;
    /* Queued copies are numbered from 1. The event was last recorded behind the marked one. */
    uint64_t queued, marked, finished;
    uint64_t first_failed, last_failed;
    fs_fault_t failure; /* of those */
    void *shared_stream;
    int stream_users;
} fs_engine_t;

/* Allocates nothing on the device yet. */
farside_status_t fs_engine_create(const fs_driver_t *driver, fs_device_context_t context,
                                  fs_engine_t **engine);
void fs_engine_destroy(fs_engine_t *engine);

/* As fs_device_run, but with the resources made, and locked for `work`. */
farside_status_t fs_engine_use(fs_engine_t *engine, fs_work_t work, void *arg);

/* The same, but FARSIDE_ERR_UNSUPPORTED if another thread is using the engine. */
farside_status_t fs_engine_try(fs_engine_t *engine, fs_work_t work, void *arg);

/* For such work: loads the kernel, once. False if there is none to be had. */
bool fs_engine_load_kernel(fs_engine_t *engine);

/* Whether the context has not been reset or destroyed since its tables had this id. */
bool fs_engine_unchanged(fs_engine_t *engine, uint64_t tables_id);

#endif
