/* The CUDA driver API. It has no last error, so only the thread's context has to be put back. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/backend.h"
#include "gpu/kernel/embedded.h"
#include "gpu/symbols.h"

#define ENTRY_POINTS(X) \
    X(cuCtxGetCurrent) \
    X(cuCtxGetDevice) \
    X(cuCtxPopCurrent) \
    X(cuCtxPushCurrent) \
    X(cuDeviceGet) \
    X(cuDeviceGetAttribute) \
    X(cuDeviceGetCount) \
    X(cuDeviceGetUuid_v2) \
    X(cuDevicePrimaryCtxRelease) \
    X(cuDevicePrimaryCtxRetain) \
    X(cuDriverGetVersion) \
    X(cuEventCreate) \
    X(cuEventDestroy) \
    X(cuEventQuery) \
    X(cuEventRecord) \
    X(cuEventSynchronize) \
    X(cuFlushGPUDirectRDMAWrites) \
    X(cuGetErrorName) \
    X(cuInit) \
    X(cuIpcCloseMemHandle) \
    X(cuIpcGetMemHandle) \
    X(cuIpcOpenMemHandle) \
    X(cuLaunchKernel) \
    X(cuMemAlloc) \
    X(cuMemFree) \
    X(cuMemFreeHost) \
    X(cuMemGetAddressRange) \
    X(cuMemHostAlloc) \
    X(cuMemcpy2DAsync) \
    X(cuMemcpyAsync) \
    X(cuModuleGetFunction) \
    X(cuModuleLoadData) \
    X(cuModuleUnload) \
    X(cuPointerGetAttributes) \
    X(cuStreamCreate) \
    X(cuStreamDestroy) \
    X(cuStreamSynchronize) \
    X(cuThreadExchangeStreamCaptureMode)

typedef struct cuda {
    fs_driver_t driver;
    ENTRY_POINTS(FS_SYMBOL_FIELD)
} cuda_t;

#define SYMBOL(name) FS_SYMBOL(cuda_t, name)
static const fs_symbol_t symbols[] = {ENTRY_POINTS(SYMBOL)};

_Static_assert(sizeof(CUipcMemHandle) == sizeof(fs_vendor_handle_t), "handles are 64 bytes");
_Static_assert(sizeof(CUuuid) == sizeof(fs_identity_t), "a UUID is an identity");

static const cuda_t *api(const fs_driver_t *driver)
{
    return (const cuda_t *)driver;
}

static CUdeviceptr on_device(const void *address)
{
    return (uintptr_t)address;
}

/* The one place where a CUresult becomes a status. */
static farside_status_t translate(const fs_driver_t *driver, const char *call, CUresult result)
{
    if (FS_LIKELY(result == CUDA_SUCCESS))
        return FARSIDE_OK;
    const char *name = NULL;
    if (api(driver)->cuGetErrorName(result, &name) != CUDA_SUCCESS || !name)
        name = result == CUDA_ERROR_STUB_LIBRARY ? "CUDA_ERROR_STUB_LIBRARY" : "an unknown error";
    return FS_FAIL(result == CUDA_ERROR_OUT_OF_MEMORY ? FARSIDE_ERR_NO_MEMORY : FARSIDE_ERR_DEVICE,
                   "%s gave %s (%d)", call, name, (int)result);
}

#define CALL(driver, name, ...) translate(driver, #name, api(driver)->name(__VA_ARGS__))

/* A driver that is not initialised has no memory out, and may be initialised later. */
static farside_status_t probe(fs_driver_t *driver)
{
    int count = 0;
    CUresult result = api(driver)->cuDeviceGetCount(&count);
    if (result == CUDA_SUCCESS && count == 0)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "cuDeviceGetCount found none");
    if (result != CUDA_ERROR_NOT_INITIALIZED &&
        translate(driver, "cuDeviceGetCount", result) != FARSIDE_OK)
        return FARSIDE_ERR_UNSUPPORTED;
    int version = 0;
    api(driver)->cuDriverGetVersion(&version);
    driver->major = version / 1000;
    driver->minor = version % 1000 / 10;
    return FARSIDE_OK;
}

static farside_status_t bind_library(void *library, fs_driver_t **driver)
{
    cuda_t *cuda = calloc(1, sizeof *cuda);
    if (!cuda)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for the CUDA back end");
    cuda->driver.backend = &fs_cuda_backend;
    farside_status_t status = fs_symbols_load(library, symbols, FS_COUNT_OF(symbols), cuda);
    if (status == FARSIDE_OK)
        *driver = &cuda->driver;
    else
        free(cuda);
    return status;
}

static void unbind(fs_driver_t *driver)
{
    free(driver);
}

static bool has_started(const fs_driver_t *driver)
{
    int count;
    return api(driver)->cuDeviceGetCount(&count) != CUDA_ERROR_NOT_INITIALIZED;
}

/* Whether a failed query only says that the address is none of the driver's. */
static bool means_host(const fs_driver_t *driver, CUresult result)
{
    int count = 0;
    return result == CUDA_ERROR_NOT_INITIALIZED || result == CUDA_ERROR_INVALID_VALUE ||
           result == CUDA_ERROR_INVALID_CONTEXT ||
           api(driver)->cuDeviceGetCount(&count) != CUDA_SUCCESS || count == 0;
}

static farside_status_t query(const fs_driver_t *driver, const void *address, fs_pointer_t *pointer)
{
    unsigned type = 0;
    unsigned managed = 0;
    int ordinal = 0;
    CUcontext context = NULL; /* stays null for memory from a pool or a reservation */
    CUpointer_attribute wanted[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_CONTEXT};
    void *answers[] = {&type, &managed, &ordinal, &context};
    CUresult result = api(driver)->cuPointerGetAttributes(FS_COUNT_OF(wanted), wanted, answers,
                                                          on_device(address));
    *pointer = (fs_pointer_t){FS_PAGEABLE, {context, ordinal < 0 ? 0 : ordinal}};
    if (result != CUDA_SUCCESS)
        return means_host(driver, result) ? FARSIDE_OK
                                          : translate(driver, "cuPointerGetAttributes", result);
    if (managed)
        pointer->residence = FS_MANAGED;
    else if (type == CU_MEMORYTYPE_DEVICE)
        pointer->residence = FS_ON_DEVICE;
    else if (type == CU_MEMORYTYPE_HOST)
        pointer->residence = FS_PINNED;
    return FARSIDE_OK;
}

static uint64_t buffer_id(const fs_driver_t *driver, const void *address)
{
    unsigned type = 0;
    unsigned long long id = 0;
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                    CU_POINTER_ATTRIBUTE_BUFFER_ID};
    void *answers[] = {&type, &id};
    CUresult result = api(driver)->cuPointerGetAttributes(FS_COUNT_OF(wanted), wanted, answers,
                                                          on_device(address));
    return result == CUDA_SUCCESS && type ? id + 1 : 0;
}

static farside_status_t start(const fs_driver_t *driver, int *devices)
{
    farside_status_t status = CALL(driver, cuInit, 0);
    return status == FARSIDE_OK ? CALL(driver, cuDeviceGetCount, devices) : status;
}

static bool current_context(const fs_driver_t *driver, fs_device_context_t *context)
{
    CUcontext current = NULL;
    CUdevice device;
    if (api(driver)->cuCtxGetCurrent(&current) != CUDA_SUCCESS || !current ||
        api(driver)->cuCtxGetDevice(&device) != CUDA_SUCCESS)
        return false;
    CUdevice candidate;
    for (int ordinal = 0; api(driver)->cuDeviceGet(&candidate, ordinal) == CUDA_SUCCESS; ordinal++)
        if (candidate == device) {
            *context = (fs_device_context_t){current, ordinal};
            return true;
        }
    return false;
}

/* The second version tells the MIG instances of one card apart. */
static farside_status_t identify(const fs_driver_t *driver, int ordinal, fs_identity_t *identity)
{
    CUdevice device;
    CUuuid uuid;
    farside_status_t status = CALL(driver, cuDeviceGet, &device, ordinal);
    if (status == FARSIDE_OK)
        status = CALL(driver, cuDeviceGetUuid_v2, &uuid, device);
    if (status == FARSIDE_OK)
        memcpy(identity, &uuid, sizeof uuid);
    return status;
}

/* Zero if the driver does not know. */
static int attribute(const fs_driver_t *driver, int ordinal, int which)
{
    CUdevice device;
    int value = 0;
    bool known = api(driver)->cuDeviceGet(&device, ordinal) == CUDA_SUCCESS &&
                 api(driver)->cuDeviceGetAttribute(&value, (CUdevice_attribute)which, device) ==
                     CUDA_SUCCESS;
    return known ? value : 0;
}

enum {
    RDMA_SUPPORTED = CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED,
    FLUSH_OPTIONS = CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS,
    WRITES_ORDERING = CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING
};

/* Neighbours read a window with their own devices, so for that the owner's scope is not enough. */
static fs_visibility_t visibility(const fs_driver_t *driver, int ordinal)
{
    int ordering = attribute(driver, ordinal, WRITES_ORDERING);
    return (fs_visibility_t){
        .is_possible = attribute(driver, ordinal, RDMA_SUPPORTED),
        .is_ordered = ordering >= CU_GPU_DIRECT_RDMA_WRITES_ORDERING_OWNER,
        .needs_flush =
            ordering < CU_GPU_DIRECT_RDMA_WRITES_ORDERING_ALL_DEVICES &&
            attribute(driver, ordinal, FLUSH_OPTIONS) & CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST,
    };
}

static void describe(const fs_driver_t *driver, int ordinal, char *text, size_t room)
{
    snprintf(text, room,
             "GPUDirect RDMA %d (attribute %d), flush options %d (%d), ordering %d (%d)",
             attribute(driver, ordinal, RDMA_SUPPORTED), RDMA_SUPPORTED,
             attribute(driver, ordinal, FLUSH_OPTIONS), FLUSH_OPTIONS,
             attribute(driver, ordinal, WRITES_ORDERING), WRITES_ORDERING);
}

static farside_status_t flush_writes(const fs_driver_t *driver)
{
    return CALL(driver, cuFlushGPUDirectRDMAWrites,
                CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX,
                CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_ALL_DEVICES);
}

static farside_status_t retain(const fs_driver_t *driver, int ordinal, void **handle)
{
    CUdevice device;
    CUcontext context = NULL;
    farside_status_t status = CALL(driver, cuDeviceGet, &device, ordinal);
    if (status == FARSIDE_OK)
        status = CALL(driver, cuDevicePrimaryCtxRetain, &context, device);
    *handle = context;
    return status;
}

static void release(const fs_driver_t *driver, int ordinal)
{
    CUdevice device;
    if (api(driver)->cuDeviceGet(&device, ordinal) == CUDA_SUCCESS)
        api(driver)->cuDevicePrimaryCtxRelease(device);
}

/* In the default mode, our allocations and waits would spoil a graph that any thread captures. */
static farside_status_t run(const fs_driver_t *driver, fs_device_context_t context, fs_work_t work,
                            void *arg)
{
    farside_status_t status = CALL(driver, cuCtxPushCurrent, context.handle);
    if (status != FARSIDE_OK)
        return status;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    status = CALL(driver, cuThreadExchangeStreamCaptureMode, &mode);
    if (status == FARSIDE_OK) {
        status = work(arg);
        api(driver)->cuThreadExchangeStreamCaptureMode(&mode);
    }
    CUcontext popped;
    api(driver)->cuCtxPopCurrent(&popped);
    return status;
}

static farside_status_t allocate(const fs_driver_t *driver, fs_residence_t residence, int64_t bytes,
                                 void **memory)
{
    if (residence == FS_PINNED)
        return CALL(driver, cuMemHostAlloc, memory, (size_t)bytes, CU_MEMHOSTALLOC_DEVICEMAP);
    CUdeviceptr address = 0;
    farside_status_t status = CALL(driver, cuMemAlloc, &address, (size_t)bytes);
    *memory = (void *)(uintptr_t)address;
    return status;
}

static void free_memory(const fs_driver_t *driver, fs_residence_t residence, void *memory)
{
    if (residence == FS_PINNED)
        api(driver)->cuMemFreeHost(memory);
    else
        api(driver)->cuMemFree(on_device(memory));
}

static farside_status_t stream_create(const fs_driver_t *driver, bool high_priority, void **stream)
{
    (void)high_priority;
    CUstream made = NULL;
    farside_status_t status = CALL(driver, cuStreamCreate, &made, CU_STREAM_NON_BLOCKING);
    *stream = made;
    return status;
}

static farside_status_t stream_wait(const fs_driver_t *driver, void *stream)
{
    return CALL(driver, cuStreamSynchronize, stream);
}

static void stream_destroy(const fs_driver_t *driver, void *stream)
{
    api(driver)->cuStreamDestroy(stream);
}

static farside_status_t event_create(const fs_driver_t *driver, void **event)
{
    CUevent made = NULL;
    farside_status_t status = CALL(driver, cuEventCreate, &made, CU_EVENT_DISABLE_TIMING);
    *event = made;
    return status;
}

static farside_status_t event_record(const fs_driver_t *driver, void *event, void *stream)
{
    return CALL(driver, cuEventRecord, event, stream);
}

static farside_status_t event_wait(const fs_driver_t *driver, void *event)
{
    return CALL(driver, cuEventSynchronize, event);
}

static farside_status_t event_test(const fs_driver_t *driver, void *event, bool *passed)
{
    CUresult result = api(driver)->cuEventQuery(event);
    *passed = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? FARSIDE_OK : translate(driver, "cuEventQuery", result);
}

static void event_destroy(const fs_driver_t *driver, void *event)
{
    api(driver)->cuEventDestroy(event);
}

static farside_status_t copy(const fs_driver_t *driver, void *to, const void *from, int64_t bytes,
                             void *stream)
{
    return CALL(driver, cuMemcpyAsync, on_device(to), on_device(from), (size_t)bytes, stream);
}

static farside_status_t copy_rows(const fs_driver_t *driver, const fs_rows_t *rows, void *stream)
{
    CUDA_MEMCPY2D pitched = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                             .srcDevice = on_device(rows->from),
                             .srcPitch = (size_t)rows->from_pitch,
                             .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                             .dstDevice = on_device(rows->to),
                             .dstPitch = (size_t)rows->to_pitch,
                             .WidthInBytes = (size_t)rows->width,
                             .Height = (size_t)rows->count};
    CUresult result = api(driver)->cuMemcpy2DAsync(&pitched, stream);
    farside_status_t status = translate(driver, "cuMemcpy2DAsync", result);
    return result == CUDA_ERROR_INVALID_VALUE ? FARSIDE_ERR_UNSUPPORTED : status;
}

static farside_status_t launch(const fs_driver_t *driver, const fs_kernel_t *kernel, fs_job_t *job,
                               unsigned blocks, void *stream)
{
    void *arguments[] = {job};
    return CALL(driver, cuLaunchKernel, kernel->function, blocks, 1, 1, FS_KERNEL_BLOCK, 1, 1, 0,
                stream, arguments, NULL);
}

static farside_status_t kernel_load(const fs_driver_t *driver, fs_kernel_t *kernel)
{
    CUmodule module;
    CUfunction function;
    farside_status_t status = CALL(driver, cuModuleLoadData, &module, fs_kernel_ptx);
    if (status != FARSIDE_OK)
        return status;
    status = CALL(driver, cuModuleGetFunction, &function, module, FS_KERNEL_NAME);
    if (status == FARSIDE_OK)
        *kernel = (fs_kernel_t){module, function, NULL};
    else
        api(driver)->cuModuleUnload(module);
    return status;
}

static void kernel_unload(const fs_driver_t *driver, const fs_kernel_t *kernel)
{
    api(driver)->cuModuleUnload(kernel->module);
}

static farside_status_t range(const fs_driver_t *driver, const void *address, char **base,
                              size_t *bytes)
{
    CUdeviceptr first = 0;
    farside_status_t status = CALL(driver, cuMemGetAddressRange, &first, bytes, on_device(address));
    *base = (char *)(uintptr_t)first;
    return status;
}

static farside_status_t ipc_export(const fs_driver_t *driver, void *base,
                                   fs_vendor_handle_t *handle)
{
    CUipcMemHandle made = {{0}};
    farside_status_t status = CALL(driver, cuIpcGetMemHandle, &made, on_device(base));
    memcpy(handle, &made, sizeof made);
    return status;
}

static farside_status_t ipc_open(const fs_driver_t *driver, const fs_vendor_handle_t *handle,
                                 void **base)
{
    CUipcMemHandle given;
    CUdeviceptr first = 0;
    memcpy(&given, handle, sizeof given);
    farside_status_t status =
        CALL(driver, cuIpcOpenMemHandle, &first, given, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    *base = (void *)(uintptr_t)first;
    return status;
}

static void ipc_close(const fs_driver_t *driver, void *base)
{
    api(driver)->cuIpcCloseMemHandle(on_device(base));
}

const fs_backend_t fs_cuda_backend = {
    .kind = FS_MEMORY_CUDA,
    .name = "CUDA",
    .libraries = (const char *const[]){"libcuda.so.1", NULL},
    .bind = bind_library,
    .unbind = unbind,
    .has_started = has_started,
    .probe = probe,
    .query = query,
    .buffer_id = buffer_id,
    .start = start,
    .current_context = current_context,
    .identify = identify,
    .visibility = visibility,
    .describe = describe,
    .retain = retain,
    .release = release,
    .run = run,
    .alloc = allocate,
    .free = free_memory,
    .stream_create = stream_create,
    .stream_wait = stream_wait,
    .stream_destroy = stream_destroy,
    .event_create = event_create,
    .event_record = event_record,
    .event_wait = event_wait,
    .event_test = event_test,
    .event_destroy = event_destroy,
    .copy = copy,
    .copy_rows = copy_rows,
    .launch = launch,
    .kernel_load = kernel_load,
    .kernel_unload = kernel_unload,
    .range = range,
    .ipc_export = ipc_export,
    .ipc_open = ipc_open,
    .ipc_close = ipc_close,
    .flush_writes = flush_writes,
};
