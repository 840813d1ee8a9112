/* What the tests of the GPU layer share. Each test has a fresh fs_gpu_t, and must leak nothing. */
#ifndef GPU_UNIT_FIXTURE_H
#define GPU_UNIT_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "gpu/device.h"
#include "runtime.h"

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define ENTRY(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

#define OK(call) \
    do { \
        if ((call) != FARSIDE_OK) \
            fail_msg("%s failed: %s", #call, farside_last_error()); \
    } while (0)

#define assert_error_has(text) \
    do { \
        if (!strstr(farside_last_error(), text)) \
            fail_msg("\"%s\" lacks \"%s\"", farside_last_error(), text); \
    } while (0)

#define SKIP_UNLESS(condition, reason) \
    do { \
        if (!(condition)) { \
            print_message("skipped: %s\n", reason); \
            skip(); \
        } \
    } while (0)

#define NEEDS_FAKE() SKIP_UNLESS(runtime.fake, "only a fake can show or cause this")

extern fs_gpu_t *gpu;

int set_up(void **state);
int tear_down(void **state);
void renew_gpu(void);
void clear_counts(void);

static inline const char *by_vendor(const char *cuda, const char *hip)
{
    return runtime.is_cuda ? cuda : hip;
}

static inline fs_memory_kind_t vendor_kind(void)
{
    return runtime.is_cuda ? FS_MEMORY_CUDA : FS_MEMORY_HIP;
}

/* It leaves the first device selected. */
fs_device_t *device_at(int ordinal);

/* Starts the driver, as opening a peer's memory does. */
farside_status_t start_for_import(void);

uint64_t random_below(uint64_t limit);

/* Memory of some kind that holds `count` copies of a type, and a model of it on the host. */
typedef struct area {
    kind_t kind;
    char *memory;
    char *model;
    int64_t bytes; /* with margins */
    int64_t stream_bytes;
    fs_buffer_t buffer;
    fs_view_t model_view;
} area_t;

/* Filled with random bytes. The data starts `skew` bytes after an aligned address. */
area_t area_new(kind_t kind, const farside_type_t *type, int64_t count, int64_t skew);
area_t area_of_bytes(kind_t kind, int64_t bytes);
void area_upload(const area_t *area);
/* Compares all of it with the model, gaps and margins included. */
void area_check(const area_t *area);
void area_free(area_t *area);

/* Does a copy with the layer under test and on the models, and compares. */
void check_copy(const area_t *to, int64_t to_position, const area_t *from, int64_t from_position,
                int64_t bytes);

farside_type_t *vector_of_bytes(int64_t count, int64_t length, int64_t stride);
/* Runs of random lengths and gaps, each a multiple of `unit` bytes. */
farside_type_t *irregular_runs(int64_t count, int64_t unit);

int run_locate_tests(void);
int run_copy_tests(void);
int run_reduce_tests(void);
int run_manners_tests(void);
int run_queue_tests(void);
int run_ipc_tests(void);

/* Forks the other process of the IPC tests. No driver may have been started yet. */
void start_peer(void);
void stop_peer(void);

#endif
