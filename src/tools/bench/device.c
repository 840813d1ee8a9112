#include "device.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../tool.h"

/*
 * X(member, parameters, CUDA's name, HIP's name). On 64-bit machines the two agree on these
 * signatures, and both return zero for success, so no vendor header is needed.
 */
#define COMMON_CALLS(X) \
    X(init, (unsigned), "cuInit", "hipInit") \
    X(count, (int *), "cuDeviceGetCount", "hipGetDeviceCount") \
    X(synchronize, (void), "cuCtxSynchronize", "hipDeviceSynchronize") \
    X(allocate, (void **, size_t), "cuMemAlloc_v2", "hipMalloc") \
    X(release, (void *), "cuMemFree_v2", "hipFree") \
    X(allocate_pinned, (void **, size_t, unsigned), "cuMemHostAlloc", "hipHostMalloc") \
    X(release_pinned, (void *), "cuMemFreeHost", "hipHostFree") \
    X(copy_within, (void *, const void *, size_t), "cuMemcpyDtoD_v2", "hipMemcpyDtoD") \
    X(upload, (void *, const void *, size_t), "cuMemcpyHtoD_v2", "hipMemcpyHtoD") \
    X(download, (void *, const void *, size_t), "cuMemcpyDtoH_v2", "hipMemcpyDtoH")

struct device {
    memory_kind_t kind;
    void *library;
#define MEMBER(member, parameters, ...) int(*member) parameters; /* NOLINT(*-macro-parentheses) */
    COMMON_CALLS(MEMBER)
#undef MEMBER
};

static const char *const cuda_libraries[] = {"libcuda.so.1", NULL};
static const char *const hip_libraries[] = {"libamdhip64.so.7", "libamdhip64.so.6",
                                            "libamdhip64.so.5", "libamdhip64.so", NULL};

/* `function` is the address of a function pointer. */
static void load_call(const device_t *device, const char *name, void *function)
{
    void *symbol = dlsym(device->library, name);
    if (!symbol)
        die(EXIT_FAILURE, "the %s library has no %s", memory_names[device->kind], name);
    memcpy(function, &symbol, sizeof symbol);
}

static const char *error_name(const device_t *device, int error)
{
    const char *name = NULL;
    if (device->kind == MEMORY_CUDA) {
        int (*cuda_name)(int, const char **);
        load_call(device, "cuGetErrorName", &cuda_name);
        cuda_name(error, &name);
    } else {
        const char *(*hip_name)(int);
        load_call(device, "hipGetErrorName", &hip_name);
        name = hip_name(error);
    }
    return name ? name : "an unknown error";
}

static void check(const device_t *device, int error, const char *action)
{
    if (error)
        die(EXIT_FAILURE, "%s cannot %s: %s (%d)", memory_names[device->kind], action,
            error_name(device, error), error);
}

static int select_cuda(const device_t *device, int ordinal)
{
    int (*get)(int *, int);
    int (*retain)(void **, int);
    int (*make_current)(void *);
    load_call(device, "cuDeviceGet", &get);
    load_call(device, "cuDevicePrimaryCtxRetain", &retain);
    load_call(device, "cuCtxSetCurrent", &make_current);
    int handle;
    void *context;
    int error = get(&handle, ordinal);
    if (!error)
        error = retain(&context, handle);
    return error ? error : make_current(context);
}

static int select_hip(const device_t *device, int ordinal)
{
    int (*set)(int);
    load_call(device, "hipSetDevice", &set);
    return set(ordinal);
}

static bool start(device_t *device, int rank, char *why, size_t why_bytes)
{
    bool cuda = device->kind == MEMORY_CUDA;
    for (const char *const *name = cuda ? cuda_libraries : hip_libraries; *name && !device->library;
         name++)
        device->library = dlopen(*name, RTLD_NOW);
    if (!device->library) {
        snprintf(why, why_bytes, "%s", dlerror());
        return false;
    }
#define LOAD(member, parameters, cuda_name, hip_name) \
    load_call(device, cuda ? (cuda_name) : (hip_name), &device->member);
    COMMON_CALLS(LOAD)
#undef LOAD
    int count = 0;
    int error = device->init(0);
    if (!error)
        error = device->count(&count);
    if (error || count <= 0) {
        snprintf(why, why_bytes, "%s", error ? error_name(device, error) : "the driver sees none");
        return false;
    }
    check(device, (cuda ? select_cuda : select_hip)(device, rank % count), "select a device");
    return true;
}

device_t *device_open(memory_kind_t kind, int rank, char *why, size_t why_bytes)
{
    device_t *device = allocate(1, sizeof *device);
    device->kind = kind;
    if (start(device, rank, why, why_bytes))
        return device;
    device_close(device);
    return NULL;
}

/* The library stays loaded: drivers leave threads and exit handlers behind. */
void device_close(device_t *device)
{
    free(device);
}

void *device_allocate(const device_t *device, memory_kind_t kind, int64_t bytes)
{
    void *memory = NULL;
    check(device,
          is_device(kind) ? device->allocate(&memory, (size_t)bytes)
                          : device->allocate_pinned(&memory, (size_t)bytes, 0),
          "allocate memory");
    return memory;
}

void device_free(const device_t *device, memory_kind_t kind, void *memory)
{
    check(device, (is_device(kind) ? device->release : device->release_pinned)(memory),
          "free memory");
}

void device_copy(const device_t *device, void *to, memory_kind_t to_kind, const void *from,
                 memory_kind_t from_kind, int64_t bytes)
{
    int (*copy)(void *, const void *, size_t) = device->download;
    if (is_device(to_kind))
        copy = is_device(from_kind) ? device->copy_within : device->upload;
    check(device, copy(to, from, (size_t)bytes), "copy");
    check(device, device->synchronize(), "synchronise");
}
