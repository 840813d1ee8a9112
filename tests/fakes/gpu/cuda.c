/* The CUDA driver API over the model. The real header checks each prototype and names its version.
 */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

/* A CUdevice is not its ordinal, so that mixing them up fails. */
enum { FIRST_DEVICE = 100, STACK_DEPTH = 16, OWN_CONTEXTS = 64 };

static context_t primaries[MAX_DEVICES] = {{.ordinal = 0}, {.ordinal = 1}, {.ordinal = 2},
                                           {.ordinal = 3}, {.ordinal = 4}, {.ordinal = 5},
                                           {.ordinal = 6}, {.ordinal = 7}};
static _Thread_local context_t *stack[STACK_DEPTH]; /* stack[0] is always null */
static _Thread_local int depth;
static _Thread_local CUstreamCaptureMode capture_mode;

#define NEEDS_INIT() \
    do { \
        if (is_to_fail(__func__)) \
            return CUDA_ERROR_UNKNOWN; \
        if (!fake_gpu.initialised) \
            return CUDA_ERROR_NOT_INITIALIZED; \
    } while (0)

#define NEEDS_CONTEXT() \
    do { \
        NEEDS_INIT(); \
        if (!stack[depth]) \
            return CUDA_ERROR_INVALID_CONTEXT; \
        if (!stack[depth]->active) \
            return CUDA_ERROR_CONTEXT_IS_DESTROYED; \
    } while (0)

#define NEEDS_DEVICE(device) \
    do { \
        NEEDS_INIT(); \
        if (!primary_of(device)) \
            return CUDA_ERROR_INVALID_DEVICE; \
    } while (0)

static CUresult result_of(outcome_t outcome)
{
    return (CUresult)(int)outcome;
}

static void *pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

static context_t *primary_of(CUdevice device)
{
    int ordinal = device - FIRST_DEVICE;
    return ordinal >= 0 && ordinal < fake_gpu.devices ? &primaries[ordinal] : NULL;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
#define NAMED(name) \
    case name: \
        *pStr = #name; \
        return CUDA_SUCCESS
    switch (error) {
        NAMED(CUDA_ERROR_INVALID_VALUE);
        NAMED(CUDA_ERROR_OUT_OF_MEMORY);
        NAMED(CUDA_ERROR_NOT_INITIALIZED);
        NAMED(CUDA_ERROR_NO_DEVICE);
        NAMED(CUDA_ERROR_INVALID_DEVICE);
        NAMED(CUDA_ERROR_INVALID_CONTEXT);
        NAMED(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
        NAMED(CUDA_ERROR_INVALID_HANDLE);
        NAMED(CUDA_ERROR_CONTEXT_IS_DESTROYED);
        NAMED(CUDA_ERROR_UNKNOWN);
    default:
        *pStr = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuInit(unsigned Flags)
{
    if (is_to_fail(__func__) || Flags)
        return CUDA_ERROR_UNKNOWN;
    if (!fake_gpu.initialised && fake_gpu.devices > 0)
        fake_gpu.initialised = true;
    return fake_gpu.devices ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = 12040;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    if (!fake_gpu.initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    NEEDS_INIT();
    *count = fake_gpu.devices;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    if (!fake_gpu.initialised)
        return CUDA_ERROR_NOT_INITIALIZED;
    *device = FIRST_DEVICE + ordinal;
    return primary_of(*device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    NEEDS_DEVICE(dev);
    memset(uuid->bytes, 'a' + primary_of(dev)->ordinal, sizeof uuid->bytes);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    NEEDS_DEVICE(dev);
    snprintf(name, (size_t)len, "Fake CUDA device");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    NEEDS_DEVICE(dev);
    if (attrib == CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED)
        *pi = fake_gpu.rdma_supported;
    else if (attrib == CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING)
        *pi = fake_gpu.rdma_ordering;
    else if (attrib == CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS)
        *pi = fake_gpu.rdma_flush_options;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuFlushGPUDirectRDMAWrites(CUflushGPUDirectRDMAWritesTarget target,
                                    CUflushGPUDirectRDMAWritesScope scope)
{
    NEEDS_CONTEXT();
    if (target != CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX ||
        !(fake_gpu.rdma_flush_options & CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST))
        return CUDA_ERROR_NOT_SUPPORTED;
    fake_gpu.counts.flushes += (int)scope > fake_gpu.rdma_ordering;
    if (fake_gpu.on_flush)
        fake_gpu.on_flush();
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    NEEDS_DEVICE(dev);
    __atomic_add_fetch(&primary_of(dev)->references, 1, __ATOMIC_ACQ_REL);
    activate(primary_of(dev));
    *pctx = (CUcontext)primary_of(dev);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    int left = __atomic_sub_fetch(&primary_of(dev)->references, 1, __ATOMIC_ACQ_REL);
    if (left < 0)
        misuse("a primary context is released more often than it was retained");
    if (left == 0)
        reset(primary_of(dev));
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active)
{
    NEEDS_DEVICE(dev);
    *flags = 0;
    *active = primary_of(dev)->active;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    NEEDS_DEVICE(dev);
    reset(primary_of(dev));
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    NEEDS_INIT();
    if (!ctx)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (depth + 1 == STACK_DEPTH)
        misuse("contexts are pushed and not popped");
    stack[++depth] = (context_t *)ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    if (depth == 0)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (pctx)
        *pctx = (CUcontext)stack[depth];
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    NEEDS_INIT();
    cuCtxPopCurrent(NULL);
    return ctx ? cuCtxPushCurrent(ctx) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    NEEDS_INIT();
    *pctx = (CUcontext)stack[depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    NEEDS_CONTEXT();
    *device = FIRST_DEVICE + stack[depth]->ordinal;
    return CUDA_SUCCESS;
}

/* The header's own name for it takes other arguments from version 13 on. */
CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned flags, CUdevice dev)
{
    static context_t contexts[OWN_CONTEXTS];
    static atomic_uint made;
    NEEDS_DEVICE(dev);
    (void)flags;
    context_t *context = &contexts[made++ % OWN_CONTEXTS];
    context->ordinal = primary_of(dev)->ordinal;
    activate(context);
    *pctx = (CUcontext)context;
    return cuCtxPushCurrent(*pctx);
}

CUresult cuCtxDestroy(CUcontext ctx)
{
    if (stack[depth] == (context_t *)ctx)
        depth--;
    reset((context_t *)ctx);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    NEEDS_CONTEXT();
    context_wait(stack[depth]);
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode before = capture_mode;
    capture_mode = *mode;
    capture_is_relaxed = capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED;
    *mode = before;
    return CUDA_SUCCESS;
}

static CUresult answer(const block_t *block, CUpointer_attribute attribute, void *data)
{
    CUmemorytype type =
        block && block->residence == PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
        *(unsigned *)data = block ? type : 0;
    else if (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED)
        *(bool *)data = block && block->residence == MANAGED;
    else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
        *(int *)data = block ? block->context->ordinal : -2;
    else if (attribute == CU_POINTER_ATTRIBUTE_CONTEXT)
        *(CUcontext *)data = block && block->residence != POOLED ? (CUcontext)block->context : NULL;
    else if (attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID)
        *(unsigned long long *)data = block ? block->id : 0;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

/* It is not made to fail by the countdown: drivers answer it from their own tables. */
CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    fake_gpu.counts.queries++;
    if (always_fails(__func__))
        return CUDA_ERROR_UNKNOWN;
    CUresult result = fake_gpu.initialised ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
    for (unsigned i = 0; i < numAttributes && result == CUDA_SUCCESS; i++)
        result = answer(memory_find(pointer(ptr)), attributes[i], data[i]);
    return result;
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    NEEDS_CONTEXT();
    char *base;
    if (!memory_range(pointer(dptr), &base, psize))
        return CUDA_ERROR_NOT_FOUND;
    *pbase = (uintptr_t)base;
    return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *address, residence_t residence, size_t bytes)
{
    void *memory;
    outcome_t outcome = memory_alloc(stack[depth], residence, bytes, &memory);
    if (outcome == DONE)
        *address = (uintptr_t)memory;
    return result_of(outcome);
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    NEEDS_CONTEXT();
    return allocate(dptr, ON_DEVICE, bytesize);
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags)
{
    NEEDS_CONTEXT();
    return flags ? allocate(dptr, MANAGED, bytesize) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    NEEDS_CONTEXT();
    stream_wait(hStream);
    return allocate(dptr, POOLED, bytesize);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
    NEEDS_CONTEXT();
    (void)Flags;
    return result_of(memory_alloc(stack[depth], PINNED, bytesize, pp));
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    return cuMemHostAlloc(pp, bytesize, 0);
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    return result_of(memory_free(pointer(dptr), false));
}

CUresult cuMemFreeHost(void *p)
{
    return result_of(memory_free(p, true));
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *pHandle, CUdeviceptr dptr)
{
    NEEDS_CONTEXT();
    return result_of(memory_export(pointer(dptr), pHandle->reserved));
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *pdptr, CUipcMemHandle handle, unsigned Flags)
{
    NEEDS_CONTEXT();
    void *memory = NULL;
    if (Flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return CUDA_ERROR_INVALID_VALUE;
    outcome_t outcome = memory_open(stack[depth], handle.reserved, &memory);
    *pdptr = (uintptr_t)memory;
    return result_of(outcome);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr dptr)
{
    return result_of(memory_close(stack[depth], pointer(dptr)));
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    NEEDS_CONTEXT();
    return result_of(stream_copy(hStream, pointer(dst), pointer(src), ByteCount));
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    NEEDS_CONTEXT();
    return result_of(stream_copy(NULL, pointer(dst), pointer(src), ByteCount));
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    return cuMemcpy(dstDevice, (uintptr_t)srcHost, ByteCount);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    return cuMemcpy((uintptr_t)dstHost, srcDevice, ByteCount);
}

CUresult cuMemcpyDtoD(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount)
{
    return cuMemcpy(dstDevice, srcDevice, ByteCount);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    NEEDS_CONTEXT();
    if (pCopy->srcMemoryType != CU_MEMORYTYPE_UNIFIED ||
        pCopy->dstMemoryType != CU_MEMORYTYPE_UNIFIED || pCopy->srcXInBytes || pCopy->srcY ||
        pCopy->dstXInBytes || pCopy->dstY)
        misuse("only pitched copies between unified addresses are modelled");
    return result_of(stream_copy_rows(hStream, pointer(pCopy->dstDevice), pCopy->dstPitch,
                                      pointer(pCopy->srcDevice), pCopy->srcPitch,
                                      pCopy->WidthInBytes, pCopy->Height));
}

CUresult cuMemsetD8(CUdeviceptr dstDevice, unsigned char uc, size_t N)
{
    NEEDS_CONTEXT();
    void *view = fake_gpu_host_view(pointer(dstDevice), N);
    return view && memset(view, uc, N) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    NEEDS_CONTEXT();
    (void)Flags;
    *phStream = object_create(stack[depth], STREAM);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    stream_wait(hStream);
    NEEDS_CONTEXT();
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream hStream)
{
    NEEDS_CONTEXT();
    return result_of(stream_test(hStream));
}

CUresult cuStreamDestroy(CUstream hStream)
{
    object_destroy(hStream, STREAM);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    NEEDS_CONTEXT();
    (void)Flags;
    *phEvent = object_create(stack[depth], EVENT);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    NEEDS_CONTEXT();
    return result_of(event_record(hEvent, hStream));
}

CUresult cuEventQuery(CUevent hEvent)
{
    NEEDS_CONTEXT();
    return result_of(event_test(hEvent));
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    NEEDS_CONTEXT();
    event_wait(hEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    object_destroy(hEvent, EVENT);
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    NEEDS_CONTEXT();
    if (!strstr(image, ".entry " FS_KERNEL_NAME "("))
        return CUDA_ERROR_INVALID_PTX;
    context_wait(stack[depth]);
    *module = object_create(stack[depth], MODULE);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    NEEDS_CONTEXT();
    *hfunc = (CUfunction)hmod;
    return strcmp(name, FS_KERNEL_NAME) == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    object_destroy(hmod, MODULE);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    NEEDS_CONTEXT();
    if (gridDimY * gridDimZ * blockDimY * blockDimZ != 1 || sharedMemBytes || extra)
        return CUDA_ERROR_INVALID_VALUE;
    return result_of(stream_launch(stack[depth], hStream, f, kernelParams[0], gridDimX, blockDimX));
}
