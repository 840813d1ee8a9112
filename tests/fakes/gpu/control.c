#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model.h"

/* The attributes are those of a device that needs a flush and offers one. */
fake_gpu_t fake_gpu = {
    .devices = 2, .rdma_supported = 1, .rdma_ordering = 100, .rdma_flush_options = 1};

_Thread_local bool capture_is_relaxed;

__attribute__((constructor)) static void read_environment(void)
{
    const char *devices = getenv("FAKE_GPU_DEVICES");
    if (devices)
        fake_gpu.devices = (int)strtol(devices, NULL, 10);
    if (fake_gpu.devices < 0 || fake_gpu.devices > MAX_DEVICES)
        misuse("FAKE_GPU_DEVICES takes 0 to %d", MAX_DEVICES);
    fake_gpu.always_failing = getenv("FAKE_GPU_FAIL");
}

void misuse(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fputs("fake GPU: ", stderr);
    vfprintf(stderr, format, args);
    fputs("\n", stderr);
    va_end(args);
    abort();
}

bool always_fails(const char *call)
{
    const char *name = fake_gpu.always_failing;
    size_t length = strcspn(call, "_");
    return name && strlen(name) == length && strncmp(call, name, length) == 0;
}

bool is_to_fail(const char *call)
{
    fake_gpu.counts.calls++;
    if (fake_gpu.fail_countdown > 0 && --fake_gpu.fail_countdown == 0) {
        fake_gpu.failed = call;
        return true;
    }
    return always_fails(call);
}

void check_not_capturing(const char *what)
{
    if (fake_gpu.capturing && !capture_is_relaxed)
        misuse("%s has spoiled the capture of a graph", what);
}

void activate(context_t *context)
{
    if (!__atomic_exchange_n(&context->active, true, __ATOMIC_ACQ_REL))
        fake_gpu.active_contexts++;
}

void reset(context_t *context)
{
    objects_reset(context);
    memory_reset(context);
    if (__atomic_exchange_n(&context->active, false, __ATOMIC_ACQ_REL))
        fake_gpu.active_contexts--;
}
