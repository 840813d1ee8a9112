/* Finding the host MPI, and telling whether it has the ABI that this library was built for. */
#include "pmpi/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/settings.h"
#include "pmpi/imports.h"
#include "pmpi/lookup.h"
#include "pmpi/runtime.h"

typedef struct family {
    const char *name;
    const char *banner; /* how MPI_Get_library_version begins, up to the release */
    const char *library;
    int oldest, newest; /* the major releases that share the ABI */
} family_t;

static const family_t mpich = {"MPICH", "MPICH Version:", "libfarside-mpich.so", 4, 5};
static const family_t open_mpi = {"Open MPI", "Open MPI v", "libfarside-openmpi.so", 4, 5};
static const family_t standard = {"the standard ABI", NULL, "libfarside-abi.so", 1, 1};

#if defined(FS_STANDARD_ABI)
static const family_t *const own = &standard;
enum { BUILT_FOR_MAJOR = MPI_ABI_VERSION };
#elif defined(OPEN_MPI)
static const family_t *const own = &open_mpi;
enum { BUILT_FOR_MAJOR = OMPI_MAJOR_VERSION };
#else
static const family_t *const own = &mpich;
enum { BUILT_FOR_MAJOR = MPICH_NUMVERSION / 10000000 };
#endif

/* Every MPI has it, with one signature, and it may be called before MPI_Init. */
#define MPI_MARK "PMPI_Get_library_version"
typedef int get_library_version_t(char *text, int *length);

fs_host_t fs_host;

/* Zero if the banner is not that family's. */
static long major_in(const char *banner, const family_t *family)
{
    size_t length = strlen(family->banner);
    return strncmp(banner, family->banner, length) == 0 ? strtol(banner + length, NULL, 10) : 0;
}

/* Null if it is of none. A library with the standard ABI still has its maker's banner. */
static const family_t *family_of(const char *banner, long *major)
{
    int (*get_version)(int *major, int *minor) = fs_lookup("PMPI_Abi_get_version");
    int version = -1, minor = -1;
    if (get_version && get_version(&version, &minor) == 0 && version > 0)
        return *major = version, &standard;
    if ((*major = major_in(banner, &mpich)))
        return &mpich;
    return (*major = major_in(banner, &open_mpi)) ? &open_mpi : NULL;
}

static bool is_known(long major)
{
    return major >= own->oldest && major <= own->newest;
}

/* A vendor's derivative or a later release fits the library that was built for it. */
static bool is_built_for(const char *file)
{
    struct stat running, built;
    return stat(file, &running) == 0 && stat(FS_BUILT_FOR, &built) == 0 &&
           running.st_dev == built.st_dev && running.st_ino == built.st_ino;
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

static fs_host_state_t stand_aside(const char *file, const char *why, const char *what)
{
    if (is_first_rank() && !fs_runtime_settings()->disable)
        farside_log("this program runs without farside: %s is for %s %d to %d, and %s %s%s",
                    own->library, own->name, own->oldest, own->newest, file, why, what);
    return FS_HOST_UNFIT;
}

static fs_host_state_t examine(get_library_version_t *get_library_version)
{
    static char banner[1 << 15]; /* no MPI has a larger MPI_MAX_LIBRARY_VERSION_STRING */
    int length;
    get_library_version(banner, &length);
    banner[strcspn(banner, ",\n")] = '\0';
    const char *file = fs_file_of(get_library_version);
    long major;
    const family_t *family = family_of(banner, &major);
    if (family && family != own)
        return dlopen(family->library, RTLD_LAZY | RTLD_NOLOAD)
                   ? FS_HOST_UNFIT
                   : stand_aside(file, "needs ", family->library);
    if (!(is_known(major) && is_known(BUILT_FOR_MAJOR)) && !is_built_for(file))
        return stand_aside(file, "needs one that is built for it: ", banner);
    const char *missing = fs_import_mpi();
    if (missing)
        return stand_aside(file, "has no ", missing);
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
