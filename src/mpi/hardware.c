#include "mpi/hardware.h"

#include <dirent.h>
#include <dlfcn.h>
#include <farside/inspect.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mpi/error.h"
#include "mpi/settings.h"

/* The first of `starts` that `text` begins with, or null. */
static const char *start_of(const char *text, const char *const *starts)
{
    while (*starts && strncmp(text, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts;
}

/* The vendor's own libraries, and those that know of CUDA only to move others' data. */
static const char *const carriers[] = {
    "libcuda",  "libnvidia", "libnccl", "libgdrapi", "libfarside", "libmpi",
    "libopen-", "libmca",    "mca_",    "libpmix",   "libhwloc",   "hwloc_",
    "libuc",    "libfabric", "libpsm",  "libhcoll",  "libsharp",   NULL};

/* The name is in code that links the driver or the runtime, or has the runtime inside. */
static int mentions_cuda(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (start_of(basename(info->dlpi_name), carriers))
        return false;
    for (const ElfW(Phdr) *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && (part->p_flags & (PF_R | PF_W)) == PF_R &&
            memmem((void *)(info->dlpi_addr + part->p_vaddr), part->p_filesz, "libcuda", 7))
            return true;
    return false;
}

/* It reads all the code, so it does that again only when more has been loaded. */
static bool has_code_for_cuda(unsigned long long loads)
{
    static atomic_ullong loads_without_any;
    static atomic_bool has_some;
    if (!has_some && loads != loads_without_any) {
        if (dl_iterate_phdr(mentions_cuda, NULL))
            has_some = true;
        loads_without_any = loads;
    }
    return has_some;
}

/* The declarations are those of the driver's API, in which zero is success. */
static bool has_cuda_context(void *driver)
{
    int (*get_current)(void **context) = dlsym(driver, "cuCtxGetCurrent");
    int (*get_device)(int *device, int ordinal) = dlsym(driver, "cuDeviceGet");
    int (*get_state)(int device, unsigned *flags, int *active) =
        dlsym(driver, "cuDevicePrimaryCtxGetState");
    void *context = NULL;
    if (!get_current || !get_device || !get_state || (get_current(&context) == 0 && context))
        return true;
    unsigned flags;
    for (int ordinal = 0, device, active; get_device(&device, ordinal) == 0; ordinal++)
        if (get_state(device, &flags, &active) == 0 && active)
            return true;
    return false;
}

/* UCX and MPI libraries load and start the driver for themselves, but make no context. */
static bool uses_cuda(unsigned long long loads)
{
    void *driver =
        has_code_for_cuda(loads) ? NULL : dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    bool used = !driver || has_cuda_context(driver);
    if (driver)
        dlclose(driver);
    return used;
}

static const struct {
    const char *backend;
    const char *library;
    bool (*is_used)(unsigned long long loads); /* once it is loaded; null for always */
} gpu_libraries[] = {{"cuda", "libcuda.so", uses_cuda},
                     {"hip", "libamdhip64.so", NULL},
                     {"ze", "libze_loader.so", NULL}};

/* Slingshot, Omni-Path, TrueScale, Aries, BXI, Tofu, and whatever speaks verbs, such as EFA. */
static const char *const fabric_devices[] = {"/dev/cxi",
                                             "/dev/hfi1",
                                             "/dev/ipath",
                                             "/dev/kgni",
                                             "/dev/bxi",
                                             "/dev/tofu",
                                             "/dev/infiniband/uverbs",
                                             NULL};

typedef struct gpu_search {
    unsigned long long loads; /* the dynamic linker's count */
    unsigned found;           /* a bit for each of gpu_libraries */
} gpu_search_t;

/* The walk ends at once if no library has been loaded since the one before. */
static int match_gpu_library(struct dl_phdr_info *info, size_t size, void *arg)
{
    (void)size;
    gpu_search_t *search = arg;
    if (!*info->dlpi_name && info->dlpi_adds == search->loads)
        return 1;
    if (!*info->dlpi_name)
        search->loads = info->dlpi_adds;
    for (size_t i = 0; i < FS_COUNT_OF(gpu_libraries); i++)
        if (!strstr(farside_gpu_backends(), gpu_libraries[i].backend) &&
            start_of(basename(info->dlpi_name), (const char *[]){gpu_libraries[i].library, NULL}))
            search->found |= 1U << i;
    return 0;
}

bool fs_has_foreign_gpu(void)
{
    static _Thread_local gpu_search_t search;
    if (fs_mpi_settings()->gpu)
        dl_iterate_phdr(match_gpu_library, &search);
    for (size_t i = 0; i < FS_COUNT_OF(gpu_libraries); i++) {
        if (!(search.found & 1U << i) ||
            (gpu_libraries[i].is_used && !gpu_libraries[i].is_used(search.loads)))
            continue;
        fs_mpi_set_error_text("the program uses %s, and this build of farside has no back end for "
                              "its GPUs; FARSIDE_GPU=off promises host memory only",
                              gpu_libraries[i].library);
        return true;
    }
    return false;
}

static bool find_open_fabric(char device[PATH_MAX])
{
    DIR *descriptors = opendir("/proc/self/fd");
    bool found = false;
    for (struct dirent *entry; descriptors && !found && (entry = readdir(descriptors));) {
        ssize_t length = readlinkat(dirfd(descriptors), entry->d_name, device, PATH_MAX - 1);
        device[length > 0 ? length : 0] = '\0';
        found = start_of(device, fabric_devices) != NULL;
    }
    if (descriptors)
        closedir(descriptors);
    return found;
}

static void note_rdma(void *has_rdma, const char *section, const char *key, const char *value)
{
    (void)section;
    if (strcmp(key, "hardware RDMA") == 0)
        *(bool *)has_rdma = strcmp(value, "yes") == 0;
}

/* A user who chooses transports for farside alone gets them. */
bool fs_has_foreign_fabric(farside_context_t *context)
{
    char device[PATH_MAX];
    if (getenv("FARSIDE_UCX_TLS") || !find_open_fabric(device))
        return false;
    bool has_rdma = false;
    (void)farside_context_describe(context, note_rdma, &has_rdma);
    if (!has_rdma)
        fs_mpi_set_error_text("the MPI library uses %s, for which UCX has no RDMA transport; "
                              "FARSIDE_UCX_TLS=tcp,sm,self takes TCP all the same",
                              device);
    return !has_rdma;
}
