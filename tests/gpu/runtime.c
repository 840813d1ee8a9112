#include "runtime.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ATTACH_GLOBAL = 1, HIP_COPY_DEFAULT = 4 };

const char *const kind_names[KINDS] = {"pageable", "pinned", "managed", "device", "pooled"};

runtime_t runtime;

static void require(const char *call, int result)
{
    if (result != 0) {
        fprintf(stderr, "%s gave %d\n", call, result);
        abort();
    }
}

#define MUST(name, parameters, ...) require(name, RUNTIME_CALL(name, parameters)(__VA_ARGS__))
#define EITHER(cuda, hip) (runtime.is_cuda ? (cuda) : (hip))

void *runtime_symbol(const char *name)
{
    void *symbol = dlsym(runtime.library, name);
    require(name, symbol ? 0 : -1);
    return symbol;
}

const char *runtime_load(const char *which)
{
    static const char *const hip[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};
    runtime = (runtime_t){0};
    if (strcmp(which, "hip") == 0)
        for (size_t i = 0; i < sizeof hip / sizeof *hip && !runtime.library; i++)
            runtime.library = dlopen(hip[i], RTLD_LAZY);
    else
        runtime.library = dlopen(strcmp(which, "cuda") == 0 ? "libcuda.so.1" : which, RTLD_LAZY);
    if (!runtime.library)
        return dlerror();
    runtime.is_cuda = dlsym(runtime.library, "cuInit") != NULL;
    runtime.fake = dlsym(runtime.library, "fake_gpu");
    return NULL;
}

const char *runtime_start(void)
{
    static char reason[64];
    const char *init = EITHER("cuInit", "hipInit");
    int result = RUNTIME_CALL(init, (unsigned))(0);
    if (result != 0) {
        snprintf(reason, sizeof reason, "there is no GPU: %s gave %d", init, result);
        return reason;
    }
    MUST(EITHER("cuDeviceGetCount", "hipGetDeviceCount"), (int *), &runtime.devices);
    return runtime.devices ? NULL : "there is no GPU";
}

static int cuda_device(int ordinal)
{
    int device;
    MUST("cuDeviceGet", (int *, int), &device, ordinal % runtime.devices);
    return device;
}

void runtime_select(int ordinal)
{
    void *context;
    if (runtime.is_cuda) {
        MUST("cuDevicePrimaryCtxRetain", (void **, int), &context, cuda_device(ordinal));
        MUST("cuCtxSetCurrent", (void *), context);
    } else {
        MUST("hipSetDevice", (int), ordinal % runtime.devices);
    }
}

uintptr_t runtime_current(void)
{
    void *context = NULL;
    int device = 0;
    if (runtime.is_cuda)
        MUST("cuCtxGetCurrent", (void **), &context);
    else
        MUST("hipGetDevice", (int *), &device);
    return (uintptr_t)context + (uintptr_t)device;
}

void runtime_reset(int ordinal)
{
    if (runtime.is_cuda)
        MUST("cuDevicePrimaryCtxReset_v2", (int), cuda_device(ordinal));
    else
        require("hipDeviceReset", RUNTIME_CALL("hipDeviceReset", (void))());
}

/* The default stream alone, so that it is no help to work that farside has left unfinished. */
static void synchronise(void)
{
    MUST(EITHER("cuStreamSynchronize", "hipStreamSynchronize"), (void *), NULL);
}

void *runtime_alloc(kind_t kind, int64_t bytes)
{
    void *memory = NULL;
    size_t size = bytes ? (size_t)bytes : 1;
    if (kind == PAGEABLE) {
        require("malloc", (memory = malloc(size)) ? 0 : -1);
    } else if (kind == PINNED) {
        MUST(EITHER("cuMemHostAlloc", "hipHostMalloc"), (void **, size_t, unsigned), &memory, size,
             0);
    } else if (kind == MANAGED) {
        MUST(EITHER("cuMemAllocManaged", "hipMallocManaged"), (void **, size_t, unsigned), &memory,
             size, ATTACH_GLOBAL);
    } else if (kind == DEVICE) {
        MUST(EITHER("cuMemAlloc_v2", "hipMalloc"), (void **, size_t), &memory, size);
    } else {
        MUST(EITHER("cuMemAllocAsync", "hipMallocAsync"), (void **, size_t, void *), &memory, size,
             NULL);
        synchronise();
    }
    return memory;
}

void runtime_free(kind_t kind, void *memory)
{
    if (kind == PAGEABLE)
        free(memory);
    else if (kind == PINNED)
        MUST(EITHER("cuMemFreeHost", "hipHostFree"), (void *), memory);
    else
        MUST(EITHER("cuMemFree_v2", "hipFree"), (void *), memory);
}

void runtime_copy(void *to, const void *from, int64_t bytes)
{
    if (runtime.is_cuda)
        MUST("cuMemcpy", (void *, const void *, size_t), to, from, (size_t)bytes);
    else
        MUST("hipMemcpy", (void *, const void *, size_t, int), to, from, (size_t)bytes,
             HIP_COPY_DEFAULT);
    synchronise();
}
