#include "mpi/hardware.h"

#include <dirent.h>
#include <farside/inspect.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mpi/cuda_use.h"
#include "mpi/error.h"
#include "mpi/settings.h"

/* The first of `starts` that `text` begins with, or null. */
static const char *start_of(const char *text, const char *const *starts)
{
    while (*starts && strncmp(text, *starts, strlen(*starts)) != 0)
        starts++;
    return *starts;
}

static const struct {
    const char *backend;
    const char *library;
    bool (*is_used)(bool loaded_more); /* once it is loaded; null for always */
} gpu_libraries[] = {{"cuda", "libcuda.so", fs_uses_cuda},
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
    bool loaded_more = fs_mpi_settings()->gpu && !dl_iterate_phdr(match_gpu_library, &search);
    for (size_t i = 0; i < FS_COUNT_OF(gpu_libraries); i++) {
        if (!(search.found & 1U << i) ||
            (gpu_libraries[i].is_used && !gpu_libraries[i].is_used(loaded_more)))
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
