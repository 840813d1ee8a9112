/* Finding the host MPI, and telling whether it has the ABI that this library was built for. */
#include "pmpi/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/settings.h"
#include "pmpi/imports.h"
#include "pmpi/lookup.h"
#include "pmpi/runtime.h"

typedef struct family {
    const char *name;
    const char *library;
    const char *mark; /* a symbol that the ABI's header names, so that every host of it has one */
} family_t;

static const family_t mpich = {"MPICH's ABI", "libfarside-mpich.so", "MPIR_Dup_fn"};
static const family_t open_mpi = {"Open MPI 4 and 5", "libfarside-openmpi.so",
                                  "ompi_mpi_comm_world"};
static const family_t standard = {"the standard ABI", "libfarside-abi.so", NULL};

#if defined(FS_STANDARD_ABI)
static const family_t *const own = &standard;
#elif defined(OPEN_MPI)
static const family_t *const own = &open_mpi;
#else
static const family_t *const own = &mpich;
#endif

/* Every MPI has it, with one signature, and it may be called before MPI_Init. */
#define MPI_MARK "PMPI_Get_library_version"
typedef int get_library_version_t(char *text, int *length);

#define REBUILD "build farside with that MPI's mpicc in FARSIDE_MPICC"

fs_host_t fs_host;

static char why_aside[768];

/* The major version that PMPI_Get_version or PMPI_Abi_get_version gives; zero for none. */
static int version_from(const char *call)
{
    int (*get_version)(int *major, int *minor) = fs_lookup(call);
    int major = -1, minor = -1;
    return get_version && get_version(&major, &minor) == 0 && major > 0 ? major : 0;
}

/* Null if it is of none. Vendors rename their libraries, so the banner tells nothing. */
static const family_t *family_of_host(void)
{
    if (version_from("PMPI_Abi_get_version"))
        return &standard;
    if (fs_lookup(open_mpi.mark))
        return &open_mpi;
    return fs_lookup(mpich.mark) ? &mpich : NULL;
}

/* A later standard may have calls on windows that we do not replace. */
static bool is_known_release(const char *banner)
{
#if defined(FS_STANDARD_ABI)
    (void)banner;
    return version_from("PMPI_Abi_get_version") == MPI_ABI_VERSION;
#elif defined(OPEN_MPI)
    /* It has no ABI apart from its releases. */
    bool is_known =
        strncmp(banner, "Open MPI v4.", 12) == 0 || strncmp(banner, "Open MPI v5.", 12) == 0;
    return is_known && (OMPI_MAJOR_VERSION == 4 || OMPI_MAJOR_VERSION == 5);
#else
    (void)banner;
    return version_from("PMPI_Get_version") <= 5 && (MPI_VERSION >= 4 || !fs_lookup("PMPI_Put_c"));
#endif
}

/* Any release fits the library that was built for it. */
static bool is_built_for(const char *file)
{
    struct stat running, built;
    return stat(file, &running) == 0 && stat(FS_BUILT_FOR, &built) == 0 &&
           running.st_dev == built.st_dev && running.st_ino == built.st_ino;
}

/* Intel MPI has a notified access of its own, which needs windows of its own. */
static bool uses_hosts_notifications(void)
{
    const void *program = (const void *)getauxval(AT_PHDR);
    return fs_library_mentions(program, "MPIX_Win_create_notify") ||
           fs_library_mentions(program, "mpix_win_create_notify_");
}

/* Before MPI_Init, only the launcher's variables can tell. */
static bool is_first_rank(void)
{
    static const char *const names[] = {"PMI_RANK", "PMIX_RANK", "SLURM_PROCID"};
    for (size_t i = 0; i < FS_COUNT_OF(names); i++)
        if (fs_environment(names[i]))
            return strcmp(fs_environment(names[i]), "0") == 0;
    return true;
}

/* No call of such a host may be made, so there are no figures. A child of fork says nothing. */
static void report_absence(int status, void *process)
{
    (void)status;
    if ((intptr_t)process == getpid())
        fprintf(stderr, "farside report: none, since the program ran without farside: %s\n",
                why_aside);
}

__attribute__((format(printf, 1, 2))) static fs_host_state_t stand_aside(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why_aside, sizeof why_aside, format, arguments);
    va_end(arguments);
    if (is_first_rank() && !fs_runtime_settings()->disable)
        farside_log("this program runs without farside: %s", why_aside);
    if (is_first_rank() && fs_runtime_settings()->report)
        on_exit(report_absence, (void *)(intptr_t)getpid());
    return FS_HOST_UNFIT;
}

static fs_host_state_t examine(get_library_version_t *get_library_version)
{
    static char banner[1 << 15]; /* no MPI has a larger MPI_MAX_LIBRARY_VERSION_STRING */
    int length;
    get_library_version(banner, &length);
    banner[strcspn(banner, ",\n")] = '\0';
    const char *file = fs_file_of(get_library_version);
    const family_t *family = family_of_host();
    if (family && family != own)
        return dlopen(family->library, RTLD_LAZY | RTLD_NOLOAD)
                   ? FS_HOST_UNFIT
                   : stand_aside("%s is for %s, and %s needs %s; farside-run picks that",
                                 own->library, own->name, file, family->library);
    if (!family && !is_built_for(file))
        return stand_aside("%s (%s) has an ABI for which there is no preload library; use an MPI "
                           "that comes from MPICH or Open MPI, or its libmpi_abi",
                           file, banner);
    if (!is_known_release(banner) && !is_built_for(file))
        return stand_aside("%s is a release that %s does not know (%s); " REBUILD, file,
                           own->library, banner);
    if (uses_hosts_notifications())
        return stand_aside("it calls the MPI library's own MPIX_Win_create_notify; use the calls "
                           "of <farside/mpix.h> in its place");
    const char *missing = fs_import_mpi();
    if (missing)
        return stand_aside("%s has no %s; " REBUILD, file, missing);
    fs_host.matches_by_start = strncmp(banner, "Intel(R) MPI", 12) == 0;
#define FIND(name, count) fs_host.name = FS_LOOKUP(PMPI_##name);
    FS_HOST_CALLS(FIND)
#undef FIND
    return FS_HOST_FITS;
}

fs_host_state_t fs_host_find(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static fs_host_state_t state;
    pthread_mutex_lock(&lock);
    if (state == FS_HOST_ABSENT) {
        fs_lookup_adopt_scope(MPI_MARK);
        get_library_version_t *get_library_version = fs_lookup(MPI_MARK);
        if (get_library_version)
            state = examine(get_library_version);
    }
    fs_host_state_t found = state;
    pthread_mutex_unlock(&lock);
    return found;
}
