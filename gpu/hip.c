/* The HIP runtime, version 5.2 or later, whichever version of its headers this is built with. */
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "gpu/backend.h"
#include "gpu/hip_compile.h"
#include "gpu/stand_in.h"
#include "gpu/symbols.h"

#define ENTRY_POINTS(X) \
    X(hipDeviceGetPCIBusId) \
    X(hipDeviceGetStreamPriorityRange) \
    X(hipEventCreateWithFlags) \
    X(hipEventDestroy) \
    X(hipEventQuery) \
    X(hipEventRecord) \
    X(hipEventSynchronize) \
    X(hipFree) \
    X(hipGetDevice) \
    X(hipGetDeviceCount) \
    X(hipGetErrorName) \
    X(hipGetLastError) \
    X(hipHostFree) \
    X(hipHostMalloc) \
    X(hipIpcCloseMemHandle) \
    X(hipIpcGetMemHandle) \
    X(hipIpcOpenMemHandle) \
    X(hipMalloc) \
    X(hipMemGetAddressRange) \
    X(hipMemcpy2DAsync) \
    X(hipMemcpyAsync) \
    X(hipModuleGetFunction) \
    X(hipModuleLaunchKernel) \
    X(hipModuleLoadData) \
    X(hipModuleUnload) \
    X(hipPeekAtLastError) \
    X(hipPointerGetAttribute) \
    X(hipPointerGetAttributes) \
    X(hipRuntimeGetVersion) \
    X(hipSetDevice) \
    X(hipStreamCreateWithPriority) \
    X(hipStreamDestroy) \
    X(hipStreamSynchronize) \
    X(hipThreadExchangeStreamCaptureMode)

typedef struct hip {
    fs_driver_t driver;
    void *library;
    int devices;
    int (*hsa_system_get_info)(int attribute, void *value); /* of ROCr, below HIP; may be null */
    fs_stand_in_t stand_in;
    ENTRY_POINTS(FS_SYMBOL_FIELD)
} hip_t;

#define SYMBOL(name) FS_SYMBOL(hip_t, name)
static const fs_symbol_t symbols[] = {ENTRY_POINTS(SYMBOL)};

_Static_assert(sizeof(hipIpcMemHandle_t) == sizeof(fs_vendor_handle_t), "handles are 64 bytes");
_Static_assert(offsetof(hipPointerAttribute_t, device) == sizeof(int), "the type comes first");

/* The arguments of whichever call is shielded. */
typedef struct call {
    const fs_driver_t *driver;
    const void *address;
    int ordinal;
    void *result;
    fs_work_t work;
    void *arg;
} call_t;

static const hip_t *api(const fs_driver_t *driver)
{
    return (const hip_t *)driver;
}

/* Our own failures must not become the application's last error. */
static bool succeeded(const fs_driver_t *driver, hipError_t result)
{
    if (FS_LIKELY(result == hipSuccess))
        return true;
    (void)api(driver)->hipGetLastError();
    return false;
}

/* The one place where a hipError_t becomes a status. */
static farside_status_t translate(const fs_driver_t *driver, const char *call, hipError_t result)
{
    if (succeeded(driver, result))
        return FARSIDE_OK;
    return FS_FAIL(result == hipErrorOutOfMemory ? FARSIDE_ERR_NO_MEMORY : FARSIDE_ERR_DEVICE,
                   "%s gave %s (%d)", call, api(driver)->hipGetErrorName(result), (int)result);
}

#define CALL(driver, name, ...) translate(driver, #name, api(driver)->name(__VA_ARGS__))
#define TRY(driver, name, ...) succeeded(driver, api(driver)->name(__VA_ARGS__))

/*
 * A call of ours would overwrite the thread's last error: before HIP 7 any call, and since then one
 * that fails. So while the application has one that it has not read, the stand-in does the work.
 */
static farside_status_t shield(fs_work_t work, call_t *call)
{
    hip_t *hip = (hip_t *)call->driver;
    return FS_LIKELY(hip->hipPeekAtLastError() == hipSuccess)
               ? work(call)
               : fs_stand_in_run(&hip->stand_in, work, call);
}

static farside_status_t count_devices(void *arg)
{
    const call_t *call = arg;
    hip_t *hip = call->result;
    int version = 0;
    if (CALL(call->driver, hipGetDeviceCount, &hip->devices) != FARSIDE_OK)
        return FARSIDE_ERR_UNSUPPORTED;
    if (hip->devices == 0)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "hipGetDeviceCount found none");
    farside_status_t status = CALL(call->driver, hipRuntimeGetVersion, &version);
    hip->driver.major = version / 10000000;
    hip->driver.minor = version / 100000 % 100;
    return status;
}

static farside_status_t probe(fs_driver_t *driver)
{
    return shield(count_devices, &(call_t){.driver = driver, .result = driver});
}

static void unbind(fs_driver_t *driver)
{
    fs_stand_in_destroy(&((hip_t *)driver)->stand_in);
    free(driver);
}

static farside_status_t bind_library(void *library, fs_driver_t **driver)
{
    hip_t *hip = calloc(1, sizeof *hip);
    if (!hip)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for the HIP back end");
    hip->driver.backend = &fs_hip_backend;
    hip->library = library;
    fs_stand_in_init(&hip->stand_in);
    hip->hsa_system_get_info = dlsym(library, "hsa_system_get_info");
    farside_status_t status = fs_symbols_load(library, symbols, FS_COUNT_OF(symbols), hip);
    if (status == FARSIDE_OK)
        *driver = &hip->driver;
    else
        unbind(&hip->driver);
    return status;
}

/* Any call of HIP's would start it, after which it ignores HIP_VISIBLE_DEVICES. So ROCr is asked.
 */
static bool has_started(const fs_driver_t *driver)
{
    enum { VERSION_MAJOR = 0, NOT_INITIALIZED = 0x100b };
    uint16_t version;
    return !api(driver)->hsa_system_get_info ||
           api(driver)->hsa_system_get_info(VERSION_MAJOR, &version) != NOT_INITIALIZED;
}

/*
 * The first field is `memoryType` in version 5 and `type` in 6, which also renumbered its values.
 * The headers that we were built with may be of either, so neither their name nor numbers serve.
 */
static fs_residence_t decode(const fs_driver_t *driver, const hipPointerAttribute_t *attributes)
{
    static const fs_residence_t version_5[] = {FS_PINNED, FS_ON_DEVICE, FS_ON_DEVICE, FS_MANAGED,
                                               FS_MANAGED};
    static const fs_residence_t version_6[] = {
        [0] = FS_PAGEABLE, [1] = FS_PINNED,     [2] = FS_ON_DEVICE,
        [3] = FS_MANAGED,  [10] = FS_ON_DEVICE, [11] = FS_MANAGED};
    unsigned type;
    memcpy(&type, attributes, sizeof type);
    if (attributes->isManaged)
        return FS_MANAGED;
    if (driver->major < 6)
        return type < FS_COUNT_OF(version_5) ? version_5[type] : FS_PAGEABLE;
    return type < FS_COUNT_OF(version_6) ? version_6[type] : FS_PAGEABLE;
}

/* The kernel copies only from ordinary memory, and not from a device's that is mapped. */
static bool is_ordinary_memory(const void *address)
{
    char byte;
    return process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1,
                            &(struct iovec){(void *)address, 1}, 1, 0) == 1;
}

/*
 * Memory that only ROCr knows, such as OpenMP's, and with XNACK up to ROCm 5.6 all of malloc's, is
 * to HIP one allocation on device 0 that has no end.
 */
static void check_allocation(const call_t *call, fs_pointer_t *pointer)
{
    hipDeviceptr_t base;
    size_t bytes = 0;
    if (!TRY(call->driver, hipMemGetAddressRange, &base, &bytes, (void *)call->address) ||
        bytes != SIZE_MAX)
        return;
    pointer->residence = is_ordinary_memory(call->address) ? FS_PAGEABLE : FS_FOREIGN;
    TRY(call->driver, hipGetDevice, &pointer->context.ordinal);
}

static farside_status_t read_attributes(void *arg)
{
    const call_t *call = arg;
    fs_pointer_t *pointer = call->result;
    hipPointerAttribute_t attributes = {0};
    hipError_t result = api(call->driver)->hipPointerGetAttributes(&attributes, call->address);
    *pointer = (fs_pointer_t){FS_PAGEABLE, {NULL, attributes.device < 0 ? 0 : attributes.device}};
    if (succeeded(call->driver, result))
        pointer->residence = decode(call->driver, &attributes);
    else if (result != hipErrorInvalidValue)
        return translate(call->driver, "hipPointerGetAttributes", result);
    if (pointer->residence == FS_ON_DEVICE && pointer->context.ordinal == 0)
        check_allocation(call, pointer);
    return FARSIDE_OK;
}

static farside_status_t query(const fs_driver_t *driver, const void *address, fs_pointer_t *pointer)
{
    call_t call = {.driver = driver, .address = address, .result = pointer};
    /* HIP 7 answers for any memory, and a success leaves the last error alone. */
    return driver->major >= 7 ? read_attributes(&call) : shield(read_attributes, &call);
}

static farside_status_t read_buffer_id(void *arg)
{
    const call_t *call = arg;
    uint64_t id = 0; /* some versions write only half of it */
    if (TRY(call->driver, hipPointerGetAttribute, &id, HIP_POINTER_ATTRIBUTE_BUFFER_ID,
            (void *)call->address))
        *(uint64_t *)call->result = id + 1;
    return FARSIDE_OK;
}

static uint64_t buffer_id(const fs_driver_t *driver, const void *address)
{
    uint64_t id = 0;
    shield(read_buffer_id, &(call_t){.driver = driver, .address = address, .result = &id});
    return id;
}

static farside_status_t start(const fs_driver_t *driver, int *devices)
{
    *devices = api(driver)->devices;
    return FARSIDE_OK;
}

/* Device 0 is also the answer for a thread that has chosen none. */
static bool current_context(const fs_driver_t *driver, fs_device_context_t *context)
{
    context->handle = NULL;
    return (driver->major >= 7 || api(driver)->hipPeekAtLastError() == hipSuccess) &&
           TRY(driver, hipGetDevice, &context->ordinal) && context->ordinal != 0;
}

static farside_status_t read_bus_id(void *arg)
{
    const call_t *call = arg;
    return CALL(call->driver, hipDeviceGetPCIBusId, call->result, sizeof(fs_identity_t),
                call->ordinal);
}

/* Not all AMD devices have a UUID. */
static farside_status_t identify(const fs_driver_t *driver, int ordinal, fs_identity_t *identity)
{
    *identity = (fs_identity_t){{0}};
    return shield(read_bus_id,
                  &(call_t){.driver = driver, .ordinal = ordinal, .result = identity->bytes});
}

static fs_visibility_t visibility(const fs_driver_t *driver, int ordinal)
{
    (void)driver, (void)ordinal;
    return (fs_visibility_t){.is_possible = true};
}

static farside_status_t retain(const fs_driver_t *driver, int ordinal, void **handle)
{
    (void)driver, (void)ordinal;
    *handle = NULL;
    return FARSIDE_OK;
}

static void release(const fs_driver_t *driver, int ordinal)
{
    (void)driver, (void)ordinal;
}

/* In the default mode, our allocations and waits would spoil a graph that any thread captures. */
static farside_status_t work_on_device(void *arg)
{
    const call_t *call = arg;
    const fs_driver_t *driver = call->driver;
    int before = call->ordinal;
    farside_status_t status = CALL(driver, hipGetDevice, &before);
    if (status == FARSIDE_OK && before != call->ordinal)
        status = CALL(driver, hipSetDevice, call->ordinal);
    if (status != FARSIDE_OK)
        return status;
    enum hipStreamCaptureMode mode = hipStreamCaptureModeRelaxed;
    status = CALL(driver, hipThreadExchangeStreamCaptureMode, &mode);
    if (status == FARSIDE_OK) {
        status = call->work(call->arg);
        TRY(driver, hipThreadExchangeStreamCaptureMode, &mode);
    }
    if (before != call->ordinal)
        TRY(driver, hipSetDevice, before);
    (void)api(driver)->hipGetLastError(); /* the work may have called another library */
    return status;
}

static farside_status_t run(const fs_driver_t *driver, fs_device_context_t context, fs_work_t work,
                            void *arg)
{
    return shield(work_on_device,
                  &(call_t){driver, .ordinal = context.ordinal, .work = work, .arg = arg});
}

static farside_status_t allocate(const fs_driver_t *driver, fs_residence_t residence, int64_t bytes,
                                 void **memory)
{
    if (residence == FS_PINNED)
        return CALL(driver, hipHostMalloc, memory, (size_t)bytes,
                    hipHostMallocMapped | hipHostMallocCoherent);
    return CALL(driver, hipMalloc, memory, (size_t)bytes);
}

static void free_memory(const fs_driver_t *driver, fs_residence_t residence, void *memory)
{
    if (residence == FS_PINNED)
        TRY(driver, hipHostFree, memory);
    else
        TRY(driver, hipFree, memory);
}

/* The streams of one priority share four hardware queues. */
static farside_status_t stream_create(const fs_driver_t *driver, bool high_priority, void **stream)
{
    hipStream_t made = NULL;
    int lowest, priority = 0;
    farside_status_t status =
        high_priority ? CALL(driver, hipDeviceGetStreamPriorityRange, &lowest, &priority)
                      : FARSIDE_OK;
    if (status == FARSIDE_OK)
        status = CALL(driver, hipStreamCreateWithPriority, &made, hipStreamNonBlocking, priority);
    *stream = made;
    return status;
}

static farside_status_t stream_wait(const fs_driver_t *driver, void *stream)
{
    return CALL(driver, hipStreamSynchronize, stream);
}

static void stream_destroy(const fs_driver_t *driver, void *stream)
{
    TRY(driver, hipStreamDestroy, stream);
}

static farside_status_t event_create(const fs_driver_t *driver, void **event)
{
    hipEvent_t made = NULL;
    farside_status_t status = CALL(driver, hipEventCreateWithFlags, &made,
                                   hipEventDisableTiming | hipEventReleaseToSystem);
    *event = made;
    return status;
}

static farside_status_t event_record(const fs_driver_t *driver, void *event, void *stream)
{
    return CALL(driver, hipEventRecord, event, stream);
}

static farside_status_t event_wait(const fs_driver_t *driver, void *event)
{
    return CALL(driver, hipEventSynchronize, event);
}

static farside_status_t event_test(const fs_driver_t *driver, void *event, bool *passed)
{
    hipError_t result = api(driver)->hipEventQuery(event);
    *passed = succeeded(driver, result);
    return result == hipErrorNotReady ? FARSIDE_OK : translate(driver, "hipEventQuery", result);
}

static void event_destroy(const fs_driver_t *driver, void *event)
{
    TRY(driver, hipEventDestroy, event);
}

static farside_status_t copy(const fs_driver_t *driver, void *to, const void *from, int64_t bytes,
                             void *stream)
{
    return CALL(driver, hipMemcpyAsync, to, from, (size_t)bytes, hipMemcpyDefault, stream);
}

static farside_status_t copy_rows(const fs_driver_t *driver, const fs_rows_t *rows, void *stream)
{
    hipError_t result = api(driver)->hipMemcpy2DAsync(
        rows->to, (size_t)rows->to_pitch, rows->from, (size_t)rows->from_pitch, (size_t)rows->width,
        (size_t)rows->count, hipMemcpyDefault, stream);
    farside_status_t status = translate(driver, "hipMemcpy2DAsync", result);
    bool refused = result == hipErrorInvalidValue || result == hipErrorInvalidPitchValue;
    return refused ? FARSIDE_ERR_UNSUPPORTED : status;
}

/* Older runtimes document only this way of passing arguments. */
static farside_status_t launch(const fs_driver_t *driver, const fs_kernel_t *kernel, fs_job_t *job,
                               unsigned blocks, void *stream)
{
    size_t bytes = sizeof *job;
    void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, job, HIP_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                     HIP_LAUNCH_PARAM_END};
    return CALL(driver, hipModuleLaunchKernel, kernel->function, blocks, 1, 1, FS_KERNEL_BLOCK, 1,
                1, 0, stream, NULL, extra);
}

static void kernel_unload(const fs_driver_t *driver, const fs_kernel_t *kernel)
{
    if (kernel->module)
        TRY(driver, hipModuleUnload, kernel->module);
    free(kernel->image);
}

/*
 * Left to itself, hiprtc would ask an unversioned libamdhip64.so, which may be another runtime or
 * none. The properties have moved between versions, so the name is searched for, behind the
 * model's.
 */
static farside_status_t name_architecture(const fs_driver_t *driver, char *option, size_t room)
{
    enum { MODEL_BYTES = 256 };
    _Alignas(16) char properties[8192] = {0};
    hipError_t (*describe)(void *, int) = dlsym(api(driver)->library, "hipGetDeviceProperties");
    if (!describe)
        describe = dlsym(api(driver)->library, "hipGetDevicePropertiesR0600");
    int ordinal;
    farside_status_t status = CALL(driver, hipGetDevice, &ordinal);
    if (status == FARSIDE_OK && describe)
        status = translate(driver, "hipGetDeviceProperties", describe(properties, ordinal));
    if (status != FARSIDE_OK)
        return status;
    const char *name = memmem(properties + MODEL_BYTES, sizeof properties - MODEL_BYTES, "gfx", 3);
    if (!name)
        return FS_FAIL(FARSIDE_ERR_DEVICE, "hipGetDeviceProperties names no architecture");
    snprintf(option, room, "--gpu-architecture=%.64s", name);
    return FARSIDE_OK;
}

static farside_status_t kernel_load(const fs_driver_t *driver, fs_kernel_t *kernel)
{
    char *image = NULL;
    hipModule_t module = NULL;
    hipFunction_t function = NULL;
    char target[96];
    farside_status_t status = name_architecture(driver, target, sizeof target);
    if (status == FARSIDE_OK)
        status = fs_hip_compile(api(driver)->library, driver->major, target, &image);
    if (status == FARSIDE_OK)
        status = CALL(driver, hipModuleLoadData, &module, image);
    if (status == FARSIDE_OK)
        status = CALL(driver, hipModuleGetFunction, &function, module, FS_KERNEL_NAME);
    fs_kernel_t made = {module, function, image};
    if (status == FARSIDE_OK)
        *kernel = made;
    else
        kernel_unload(driver, &made);
    return status;
}

static farside_status_t range(const fs_driver_t *driver, const void *address, char **base,
                              size_t *bytes)
{
    hipDeviceptr_t first = NULL;
    farside_status_t status = CALL(driver, hipMemGetAddressRange, &first, bytes, (void *)address);
    *base = first;
    return status;
}

static farside_status_t ipc_export(const fs_driver_t *driver, void *base,
                                   fs_vendor_handle_t *handle)
{
    hipIpcMemHandle_t made = {{0}};
    farside_status_t status = CALL(driver, hipIpcGetMemHandle, &made, base);
    memcpy(handle, &made, sizeof made);
    return status;
}

static farside_status_t ipc_open(const fs_driver_t *driver, const fs_vendor_handle_t *handle,
                                 void **base)
{
    hipIpcMemHandle_t given;
    memcpy(&given, handle, sizeof given);
    /* hipIpcMemLazyEnablePeerAccess went from 0 to 1, and each runtime refuses the other value. */
    unsigned flag = driver->major >= 6;
    hipError_t result = api(driver)->hipIpcOpenMemHandle(base, given, flag);
    if (!succeeded(driver, result) && result == hipErrorInvalidValue)
        result = api(driver)->hipIpcOpenMemHandle(base, given, !flag);
    return translate(driver, "hipIpcOpenMemHandle", result);
}

static void ipc_close(const fs_driver_t *driver, void *base)
{
    TRY(driver, hipIpcCloseMemHandle, base);
}

const fs_backend_t fs_hip_backend = {
    .kind = FS_MEMORY_HIP,
    .name = "HIP",
    .libraries = (const char *const[]){"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                       "libamdhip64.so", NULL},
    .library_stem = "libamdhip64.so",
    .device_files = (const char *const[]){"/dev/kfd", "/dev/dxg", NULL},
    .closing_waits = true,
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
};
