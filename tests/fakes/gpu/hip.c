/* The HIP runtime over the model, as version FAKE_HIP_MAJOR whichever headers it is built with. */
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "model.h"

#if FAKE_HIP_MAJOR == 5
enum { VERSION = 50221153, TYPE_HOST = 0, TYPE_DEVICE = 1, TYPE_MANAGED = TYPE_HOST };
enum { LAZY_PEER_ACCESS = 0 };
#else
enum {
    VERSION = FAKE_HIP_MAJOR * 10000000 + 342134,
    TYPE_HOST = 1,
    TYPE_DEVICE = 2,
    TYPE_MANAGED = 3
};
enum { LAZY_PEER_ACCESS = 1 };
#endif

#define ARCHITECTURE "gfx90a:sramecc+:xnack-"

static const char code_object[] = "a fake code object";

static context_t devices[MAX_DEVICES] = {{.ordinal = 0}, {.ordinal = 1}, {.ordinal = 2},
                                         {.ordinal = 3}, {.ordinal = 4}, {.ordinal = 5},
                                         {.ordinal = 6}, {.ordinal = 7}};
static _Thread_local int current;
static _Thread_local hipError_t last_error;
static _Thread_local enum hipStreamCaptureMode capture_mode;

/* Any call starts the runtime, which reads its settings then, and takes longer than a tick. */
static void start(void)
{
    if (__atomic_exchange_n(&fake_gpu.initialised, true, __ATOMIC_ACQ_REL))
        return;
    const char *visible = getenv("HIP_VISIBLE_DEVICES");
    if (visible && fake_gpu.devices)
        fake_gpu.devices = *visible == '-' ? 0 : (int)(strlen(visible) + 1) / 2;
    struct timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    tick.tv_nsec *= 2;
    while (nanosleep(&tick, &tick) != 0)
        continue;
}

/* ROCr's, which HIP depends on. */
int hsa_system_get_info(int attribute, void *value);
int hsa_system_get_info(int attribute, void *value)
{
    enum { NOT_INITIALIZED = 0x100b };
    if (attribute != 0)
        misuse("the fake has only ROCr's major version");
    memcpy(value, &(uint16_t){1}, sizeof(uint16_t));
    return __atomic_load_n(&fake_gpu.initialised, __ATOMIC_ACQUIRE) ? 0 : NOT_INITIALIZED;
}

/* Before version 7 every call overwrites the last error, with success too. */
static hipError_t ends(hipError_t result)
{
    start();
    if (FAKE_HIP_MAJOR < 7 || (result != hipSuccess && result != hipErrorNotReady))
        last_error = result;
    return result;
}

static hipError_t ends_as(outcome_t outcome)
{
    return ends((hipError_t)(int)outcome);
}

#define NEEDS_DEVICE() \
    do { \
        start(); \
        if (is_to_fail(__func__)) \
            return ends(hipErrorUnknown); \
        if (fake_gpu.devices == 0) \
            return ends(hipErrorNoDevice); \
    } while (0)

hipError_t hipPeekAtLastError(void)
{
    start();
    return fake_gpu.devices ? last_error : hipErrorNoDevice;
}

hipError_t hipGetLastError(void)
{
    hipError_t result = hipPeekAtLastError();
    last_error = hipSuccess;
    return result;
}

const char *hipGetErrorName(hipError_t hip_error)
{
#define NAMED(name) \
    case name: \
        return #name
    switch (hip_error) {
        NAMED(hipErrorInvalidValue);
        NAMED(hipErrorOutOfMemory);
        NAMED(hipErrorNoDevice);
        NAMED(hipErrorInvalidDevice);
        NAMED(hipErrorInvalidContext);
        NAMED(hipErrorPeerAccessUnsupported);
        NAMED(hipErrorInvalidHandle);
    default:
        return "hipErrorUnknown";
    }
}

hipError_t hipInit(unsigned flags)
{
    NEEDS_DEVICE();
    return ends(flags ? hipErrorInvalidValue : hipSuccess);
}

hipError_t hipRuntimeGetVersion(int *runtimeVersion)
{
    *runtimeVersion = VERSION;
    return ends(hipSuccess);
}

hipError_t hipGetDeviceCount(int *count)
{
    start();
    *count = fake_gpu.devices;
    return ends(fake_gpu.devices ? hipSuccess : hipErrorNoDevice);
}

hipError_t hipGetDevice(int *deviceId)
{
    *deviceId = current;
    return ends(hipSuccess);
}

hipError_t hipSetDevice(int deviceId)
{
    if (deviceId < 0 || deviceId >= fake_gpu.devices)
        return ends(hipErrorInvalidDevice);
    current = deviceId;
    return ends(hipSuccess);
}

hipError_t hipDeviceGetPCIBusId(char *pciBusId, int len, int device)
{
    NEEDS_DEVICE();
    if (device < 0 || device >= fake_gpu.devices)
        return ends(hipErrorInvalidDevice);
    bool fits = snprintf(pciBusId, (size_t)len, "0000:%02x:00.0", 0x40 + device) < len;
    return ends(fits ? hipSuccess : hipErrorInvalidValue);
}

/* The model comes first, and the architecture wherever the version has it. */
hipError_t describe_device(char *properties, int device) __asm__("hipGetDeviceProperties");

hipError_t describe_device(char *properties, int device)
{
    NEEDS_DEVICE();
    (void)device;
    static const char model[] = "gfx-sounding model";
    memcpy(properties, model, sizeof model);
    memcpy(properties + 100 * FAKE_HIP_MAJOR, ARCHITECTURE, sizeof ARCHITECTURE);
    return ends(hipSuccess);
}

hipError_t hipDeviceSynchronize(void)
{
    NEEDS_DEVICE();
    context_wait(&devices[current]);
    return ends(hipSuccess);
}

hipError_t hipDeviceReset(void)
{
    reset(&devices[current]);
    return ends(hipSuccess);
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode *mode)
{
    hipStreamCaptureMode before = capture_mode;
    capture_mode = *mode;
    capture_is_relaxed = capture_mode == hipStreamCaptureModeRelaxed;
    *mode = before;
    return ends(hipSuccess);
}

void *fake_gpu_alloc_foreign(int ordinal, size_t bytes)
{
    void *memory = NULL;
    memory_alloc(&devices[ordinal], FOREIGN, bytes, &memory);
    return memory;
}

/* HIP takes all that for one allocation on device 0. */
static bool is_foreign(const void *address)
{
    const block_t *block = memory_find(address);
    return block ? block->residence == FOREIGN : FAKE_HIP_MAJOR == 5 && fake_gpu.xnack;
}

/* Version 5 fails on pageable memory, and before 5.3 calls managed memory the host's. */
hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *ptr)
{
    fake_gpu.counts.queries++;
    if (always_fails(__func__))
        return ends(hipErrorUnknown);
    const block_t *block = memory_find(ptr);
    *attributes = (hipPointerAttribute_t){.device = FAKE_HIP_MAJOR == 5 ? 0 : -2};
    if (is_foreign(ptr)) {
        *attributes = (hipPointerAttribute_t){.devicePointer = (void *)ptr};
        memcpy(attributes, &(int){TYPE_DEVICE}, sizeof(int));
        return ends(hipSuccess);
    }
    if (!block)
        return ends(FAKE_HIP_MAJOR == 5 ? hipErrorInvalidValue : hipSuccess);
    int type = block->residence == PINNED    ? TYPE_HOST
               : block->residence == MANAGED ? TYPE_MANAGED
                                             : TYPE_DEVICE;
    memcpy(attributes, &type, sizeof type);
    attributes->device = block->context->ordinal;
    attributes->devicePointer = (void *)ptr;
    attributes->isManaged = block->residence == MANAGED;
    return ends(hipSuccess);
}

hipError_t hipPointerGetAttribute(void *data, hipPointer_attribute attribute, hipDeviceptr_t ptr)
{
    fake_gpu.counts.queries++;
    const block_t *block = memory_find(ptr);
    if (attribute != HIP_POINTER_ATTRIBUTE_BUFFER_ID || !block)
        return ends(hipErrorInvalidValue);
    uint32_t id = (uint32_t)block->id;
    memcpy(data, &id, sizeof id);
    return ends(hipSuccess);
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t *pbase, size_t *psize, hipDeviceptr_t dptr)
{
    NEEDS_DEVICE();
    char *base = (char *)0x100;
    *psize = SIZE_MAX;
    if (!is_foreign(dptr) && !memory_range(dptr, &base, psize))
        return ends(hipErrorNotFound);
    *pbase = base;
    return ends(hipSuccess);
}

hipError_t hipMalloc(void **ptr, size_t size)
{
    NEEDS_DEVICE();
    return ends_as(memory_alloc(&devices[current], ON_DEVICE, size, ptr));
}

hipError_t hipMallocManaged(void **dev_ptr, size_t size, unsigned flags)
{
    NEEDS_DEVICE();
    return ends_as(flags ? memory_alloc(&devices[current], MANAGED, size, dev_ptr) : BAD_VALUE);
}

hipError_t hipMallocAsync(void **dev_ptr, size_t size, hipStream_t stream)
{
    NEEDS_DEVICE();
    stream_wait(stream);
    return ends_as(memory_alloc(&devices[current], POOLED, size, dev_ptr));
}

hipError_t hipHostMalloc(void **ptr, size_t size, unsigned flags)
{
    NEEDS_DEVICE();
    (void)flags;
    return ends_as(memory_alloc(&devices[current], PINNED, size, ptr));
}

hipError_t hipFree(void *ptr)
{
    return ends_as(memory_free(ptr, false));
}

hipError_t hipHostFree(void *ptr)
{
    return ends_as(memory_free(ptr, true));
}

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t *handle, void *devPtr)
{
    NEEDS_DEVICE();
    return ends_as(memory_export(devPtr, handle->reserved));
}

hipError_t hipIpcOpenMemHandle(void **devPtr, hipIpcMemHandle_t handle, unsigned flags)
{
    NEEDS_DEVICE();
    if (flags != LAZY_PEER_ACCESS)
        return ends(hipErrorInvalidValue);
    return ends_as(memory_open(&devices[current], handle.reserved, devPtr));
}

hipError_t hipIpcCloseMemHandle(void *devPtr)
{
    context_wait(&devices[current]);
    return ends_as(memory_close(&devices[current], devPtr));
}

hipError_t hipMemcpyAsync(void *dst, const void *src, size_t sizeBytes, hipMemcpyKind kind,
                          hipStream_t stream)
{
    NEEDS_DEVICE();
    (void)kind;
    return ends_as(stream_copy(stream, dst, src, sizeBytes));
}

hipError_t hipMemcpy(void *dst, const void *src, size_t sizeBytes, hipMemcpyKind kind)
{
    NEEDS_DEVICE();
    (void)kind;
    return ends_as(stream_copy(NULL, dst, src, sizeBytes));
}

hipError_t hipMemcpyDtoD(hipDeviceptr_t dst, hipDeviceptr_t src, size_t sizeBytes)
{
    return hipMemcpy(dst, src, sizeBytes, hipMemcpyDeviceToDevice);
}

hipError_t hipMemcpyDtoH(void *dst, hipDeviceptr_t src, size_t sizeBytes)
{
    return hipMemcpy(dst, src, sizeBytes, hipMemcpyDeviceToHost);
}

/* Where constness differs between versions of the headers, a function takes its name at link time.
 */
hipError_t copy_to_device(void *to, const void *from, size_t bytes) __asm__("hipMemcpyHtoD");

hipError_t copy_to_device(void *to, const void *from, size_t bytes)
{
    return hipMemcpy(to, from, bytes, hipMemcpyHostToDevice);
}

hipError_t hipMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                            size_t height, hipMemcpyKind kind, hipStream_t stream)
{
    NEEDS_DEVICE();
    (void)kind;
    return ends_as(stream_copy_rows(stream, dst, dpitch, src, spitch, width, height));
}

hipError_t hipMemset(void *dst, int value, size_t sizeBytes)
{
    NEEDS_DEVICE();
    void *view = fake_gpu_host_view(dst, sizeBytes);
    return ends(view && memset(view, value, sizeBytes) ? hipSuccess : hipErrorInvalidValue);
}

hipError_t hipDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    NEEDS_DEVICE();
    *leastPriority = 1;
    *greatestPriority = -1;
    return ends(hipSuccess);
}

hipError_t hipStreamCreateWithPriority(hipStream_t *stream, unsigned flags, int priority)
{
    enum { QUEUES = 4, PRIORITIES = 3 };
    static atomic_int made[PRIORITIES];
    NEEDS_DEVICE();
    (void)flags;
    int level = priority < 0 ? 0 : priority > 0 ? 2 : 1;
    *stream = object_create(&devices[current], STREAM);
    stream_share_queue(*stream, 1 + level * QUEUES + made[level]++ % QUEUES);
    return ends(hipSuccess);
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags)
{
    return hipStreamCreateWithPriority(stream, flags, 0);
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    stream_wait(stream);
    NEEDS_DEVICE();
    return ends(hipSuccess);
}

hipError_t hipStreamQuery(hipStream_t stream)
{
    NEEDS_DEVICE();
    return ends_as(stream_test(stream));
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    object_destroy(stream, STREAM);
    return ends(hipSuccess);
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags)
{
    NEEDS_DEVICE();
    (void)flags;
    *event = object_create(&devices[current], EVENT);
    return ends(hipSuccess);
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    NEEDS_DEVICE();
    return ends_as(event_record(event, stream));
}

hipError_t hipEventQuery(hipEvent_t event)
{
    NEEDS_DEVICE();
    return ends_as(event_test(event));
}

hipError_t hipEventSynchronize(hipEvent_t event)
{
    NEEDS_DEVICE();
    event_wait(event);
    return ends(hipSuccess);
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    object_destroy(event, EVENT);
    return ends(hipSuccess);
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *image)
{
    NEEDS_DEVICE();
    if (memcmp(image, code_object, sizeof code_object) != 0)
        return ends(hipErrorInvalidImage);
    context_wait(&devices[current]);
    *module = object_create(&devices[current], MODULE);
    return ends(hipSuccess);
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module, const char *kname)
{
    NEEDS_DEVICE();
    *function = (hipFunction_t)module;
    return ends(strcmp(kname, FS_KERNEL_NAME) == 0 ? hipSuccess : hipErrorNotFound);
}

hipError_t hipModuleUnload(hipModule_t module)
{
    object_destroy(module, MODULE);
    return ends(hipSuccess);
}

hipError_t hipModuleLaunchKernel(hipFunction_t f, unsigned gridDimX, unsigned gridDimY,
                                 unsigned gridDimZ, unsigned blockDimX, unsigned blockDimY,
                                 unsigned blockDimZ, unsigned sharedMemBytes, hipStream_t stream,
                                 void **kernelParams, void **extra)
{
    NEEDS_DEVICE();
    if (gridDimY * gridDimZ * blockDimY * blockDimZ != 1 || sharedMemBytes || kernelParams ||
        extra[0] != HIP_LAUNCH_PARAM_BUFFER_POINTER || extra[2] != HIP_LAUNCH_PARAM_BUFFER_SIZE ||
        *(size_t *)extra[3] != sizeof(fs_job_t) || extra[4] != HIP_LAUNCH_PARAM_END)
        return ends(hipErrorInvalidValue);
    return ends_as(stream_launch(&devices[current], stream, f, extra[1], gridDimX, blockDimX));
}

const char *hiprtcGetErrorString(hiprtcResult result)
{
    return result == HIPRTC_ERROR_COMPILATION ? "HIPRTC_ERROR_COMPILATION"
                                              : "HIPRTC_ERROR_INTERNAL_ERROR";
}

hiprtcResult create_program(hiprtcProgram *program, const char *source, const char *name, int count,
                            const char **headers,
                            const char **header_names) __asm__("hiprtcCreateProgram");
hiprtcResult compile_program(hiprtcProgram program, int count,
                             const char **options) __asm__("hiprtcCompileProgram");

hiprtcResult create_program(hiprtcProgram *program, const char *source, const char *name, int count,
                            const char **headers, const char **header_names)
{
    if (is_to_fail("hiprtcCreateProgram") || !name || !strstr(source, FS_KERNEL_NAME) ||
        count != 1 || !strstr(source, header_names[0]) || !strstr(headers[0], "fs_job_t"))
        return HIPRTC_ERROR_INTERNAL_ERROR;
    *program = malloc(1);
    fake_gpu.live_objects++;
    return HIPRTC_SUCCESS;
}

hiprtcResult compile_program(hiprtcProgram program, int count, const char **options)
{
    /* Without one it would ask an unversioned libamdhip64.so, which only developers have. */
    bool has_architecture = false;
    for (int i = 0; i < count; i++) {
        if (!options[i] || options[i][0] != '-')
            return HIPRTC_ERROR_INVALID_OPTION;
        has_architecture |= strcmp(options[i], "--gpu-architecture=" ARCHITECTURE) == 0;
    }
    if (!has_architecture)
        return HIPRTC_ERROR_INTERNAL_ERROR;
    return !program || is_to_fail("hiprtcCompileProgram") ? HIPRTC_ERROR_COMPILATION
                                                          : HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram prog, size_t *codeSizeRet)
{
    *codeSizeRet = sizeof code_object;
    return !prog || is_to_fail(__func__) ? HIPRTC_ERROR_INTERNAL_ERROR : HIPRTC_SUCCESS;
}

hiprtcResult hiprtcGetCode(hiprtcProgram prog, char *code)
{
    memcpy(code, code_object, sizeof code_object);
    return !prog || is_to_fail(__func__) ? HIPRTC_ERROR_INTERNAL_ERROR : HIPRTC_SUCCESS;
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram *prog)
{
    free(*prog);
    fake_gpu.live_objects--;
    return HIPRTC_SUCCESS;
}
