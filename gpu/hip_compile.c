#include "gpu/hip_compile.h"

#include <dlfcn.h>
#include <hip/hiprtc.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu/kernel/embedded.h"
#include "gpu/symbols.h"

#define ENTRY_POINTS(X) \
    X(hiprtcCompileProgram) \
    X(hiprtcCreateProgram) \
    X(hiprtcDestroyProgram) \
    X(hiprtcGetCode) \
    X(hiprtcGetCodeSize) \
    X(hiprtcGetErrorString)

typedef struct compiler {
    ENTRY_POINTS(FS_SYMBOL_FIELD)
} compiler_t;

#define SYMBOL(name) FS_SYMBOL(compiler_t, name)
static const fs_symbol_t symbols[] = {ENTRY_POINTS(SYMBOL)};

/* The one place where a hiprtcResult becomes a status. */
static farside_status_t translate(const compiler_t *compiler, const char *call, hiprtcResult result)
{
    if (result == HIPRTC_SUCCESS)
        return FARSIDE_OK;
    return FS_FAIL(FARSIDE_ERR_DEVICE, "%s gave %s (%d)", call,
                   compiler->hiprtcGetErrorString(result), (int)result);
}

#define CALL(compiler, name, ...) translate(compiler, #name, (compiler)->name(__VA_ARGS__))

/* Versions 5 and 6 of the runtime contain hiprtc. Later it is only a library of its own. */
static farside_status_t load_compiler(void *runtime, int major, compiler_t *compiler)
{
    if (fs_symbols_load(runtime, symbols, FS_COUNT_OF(symbols), compiler) == FARSIDE_OK)
        return FARSIDE_OK;
    char name[32];
    snprintf(name, sizeof name, "libhiprtc.so.%d", major);
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return FS_FAIL(FARSIDE_ERR_DEVICE, "%s", dlerror());
    return fs_symbols_load(library, symbols, FS_COUNT_OF(symbols), compiler);
}

static farside_status_t take_image(const compiler_t *compiler, hiprtcProgram program, char **image)
{
    size_t bytes = 0;
    farside_status_t status = CALL(compiler, hiprtcGetCodeSize, program, &bytes);
    if (status != FARSIDE_OK)
        return status;
    char *code = malloc(bytes + 1);
    if (!code)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a kernel of %zu bytes", bytes);
    status = CALL(compiler, hiprtcGetCode, program, code);
    if (status == FARSIDE_OK)
        *image = code;
    else
        free(code);
    return status;
}

farside_status_t fs_hip_compile(void *runtime, int major, const char *target_option, char **image)
{
    compiler_t compiler;
    hiprtcProgram program;
    const char *header = fs_kernel_header;
    const char *header_name = "job.h";
    farside_status_t status = load_compiler(runtime, major, &compiler);
    if (status == FARSIDE_OK)
        status = CALL(&compiler, hiprtcCreateProgram, &program, fs_kernel_source, "farside.hip", 1,
                      &header, &header_name);
    if (status != FARSIDE_OK)
        return status;
    /* A fused multiply and add would round differently from the CPU. */
    const char *options[] = {"-O3", "-ffp-contract=off", target_option};
    status = CALL(&compiler, hiprtcCompileProgram, program, FS_COUNT_OF(options), options);
    if (status == FARSIDE_OK)
        status = take_image(&compiler, program, image);
    compiler.hiprtcDestroyProgram(&program);
    return status;
}
