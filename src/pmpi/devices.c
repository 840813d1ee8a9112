#include "pmpi/devices.h"

#include <link.h>
#include <string.h>

#include "pmpi/lookup.h"
#include "pmpi/runtime.h"

/* CUDA's runtime counts too, since it loads the driver only when it is first called. */
static int is_gpu_library(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *name = basename(info->dlpi_name);
    return strstr(name, "libcuda") == name || strstr(name, "libamdhip64") == name;
}

static bool host_knows_devices(void)
{
    static const char *const queries[] = {"MPIX_Query_cuda_support", "MPIX_Query_hip_support",
                                          "MPIX_Query_rocm_support"};
    for (size_t i = 0; i < FS_COUNT_OF(queries); i++) {
        int (*query)(void) = fs_lookup(queries[i]);
        if (query && query())
            return true;
    }
    return false;
}

bool fs_host_lacks_devices(void)
{
    return fs_runtime_settings()->gpu && dl_iterate_phdr(is_gpu_library, NULL) &&
           !host_knows_devices();
}
