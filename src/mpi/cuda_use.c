#include "mpi/cuda_use.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <link.h>
#include <pthread.h>
#include <string.h>

#include "base/compiler.h"

/* The vendor's own libraries, and those that know of CUDA only to move others' data. */
#define CARRIERS \
    "@(libcuda|libnvidia|libnccl|libgdrapi|libfarside|libmpi|libopen-|libmca|mca_|libpmix|" \
    "libhwloc|hwloc_|libuc|libfabric|libpsm|libhcoll|libsharp)*"

/* As in the driver's API, whose header this build does not have. */
enum { SUCCESS = 0, NOT_INITIALIZED = 3 };

static struct {
    int (*get_current)(void **context);
    int (*get_device)(int *device, int ordinal);
    int (*get_state)(int device, unsigned *flags, int *active);
} driver;

static atomic_bool is_used;

/* The driver then stays loaded. */
static void bind_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return;
    driver.get_current = dlsym(library, "cuCtxGetCurrent");
    driver.get_device = dlsym(library, "cuDeviceGet");
    driver.get_state = dlsym(library, "cuDevicePrimaryCtxGetState");
}

static bool has_context(void)
{
    void *context = NULL;
    if (driver.get_current(&context) == SUCCESS && context)
        return true;
    unsigned flags;
    for (int ordinal = 0, device, active; driver.get_device(&device, ordinal) == SUCCESS; ordinal++)
        if (driver.get_state(device, &flags, &active) == SUCCESS && active)
            return true;
    return false;
}

/* A script may import its GPU package at any time, and then pass device buffers to any window. */
static bool is_script_near_gpu(void)
{
    static const char *const interpreters[] = {"Py_IsInitialized", "jl_is_initialized", "Rf_eval"};
    int device, status = driver.get_device(&device, 0);
    if (status != SUCCESS && status != NOT_INITIALIZED)
        return false;
    for (size_t i = 0; i < FS_COUNT_OF(interpreters); i++)
        if (dlsym(RTLD_DEFAULT, interpreters[i]))
            return true;
    return false;
}

/* The name is in code that links the driver or the runtime, or has the runtime inside. */
static int mentions_cuda(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (fnmatch(CARRIERS, basename(info->dlpi_name), FNM_EXTMATCH) == 0)
        return false;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && (part->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((void *)(info->dlpi_addr + part->p_vaddr), part->p_filesz, "libcuda", 7))
            return true;
    return false;
}

bool fs_uses_cuda(bool loaded_more)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, bind_driver);
    if (is_used || !driver.get_current || !driver.get_device || !driver.get_state)
        return true;
    if (loaded_more && (is_script_near_gpu() || dl_iterate_phdr(mentions_cuda, NULL)))
        is_used = true;
    return is_used || has_context();
}
