#include "mpi/portable/libraries.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/thread.h"
#include "mpi/error.h"

/*
 * As it is loaded, UCX takes SIGHUP, the signals of faults and the signal stack, unless it finds
 * these. Putting the handlers back afterwards would be too late for a signal that came meanwhile.
 */
static char *const hands_off[] = {"UCX_HANDLE_ERRORS=", "UCX_DEBUG_SIGNO=0"};

static bool is_set(const char *assignment)
{
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, assignment, strcspn(assignment, "=") + 1) == 0)
            return true;
    return false;
}

/* A copy of the environment, with those of the settings that the user has not made. */
static char **environment_for_loading(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **copy = calloc(count + FS_COUNT_OF(hands_off) + 1, sizeof *copy);
    if (!copy)
        return NULL;
    for (size_t i = 0; i < count; i++)
        copy[i] = environ[i];
    for (size_t i = 0; i < FS_COUNT_OF(hands_off); i++)
        if (!is_set(hands_off[i]))
            copy[count++] = hands_off[i];
    return copy;
}

/* If a constructor has added a variable, the C library may have freed the program's array. */
static void restore_environment(char **programs, char **ours)
{
    if (environ == ours) {
        environ = programs;
        return;
    }
    char **kept = environ;
    for (char **entry = environ; *entry; entry++) {
        bool is_ours = false;
        for (size_t i = 0; i < FS_COUNT_OF(hands_off); i++)
            is_ours |= *entry == hands_off[i];
        if (!is_ours)
            *kept++ = *entry;
    }
    *kept = NULL;
}

/* Unlike setenv, exchanging the array frees nothing that another thread may be reading. */
static int open_ucx(const char *file, void **library)
{
    static char **ours; /* not freed on return, for the same reason */
    char **programs = environ;
    *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
    if (*library)
        return MPI_SUCCESS;
    free(ours);
    if (!(ours = environment_for_loading()))
        return FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory to load %s", file);
    sigset_t saved;
    fs_threads_prepare(&saved);
    environ = ours;
    *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    restore_environment(programs, ours);
    fs_threads_restore(&saved);
    return MPI_SUCCESS;
}

/* The library stays loaded, as it leaves threads and hooks behind. */
static int bind_imports(void *library, const char *file, const fs_import_t *imports)
{
    if (!library)
        return FS_MPI_FAIL(MPI_ERR_OTHER, "%s", dlerror());
    for (const fs_import_t *import = imports; import->name; import++)
        if (!(*import->address = dlsym(library, import->name)))
            return FS_MPI_FAIL(MPI_ERR_OTHER, "%s has no %s", file, import->name);
    return MPI_SUCCESS;
}

static int load(const char *ucx_file)
{
    const char *hwloc_file = "libhwloc.so.15";
    void *ucx;
    int error = open_ucx(ucx_file, &ucx);
    if (!error)
        error = bind_imports(ucx, ucx_file, fs_ucx_imports);
    if (error)
        return error;
    return bind_imports(dlopen(hwloc_file, RTLD_LAZY | RTLD_LOCAL), hwloc_file, fs_hwloc_imports);
}

int fs_libraries_load(const char *ucx_file)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int error = load(ucx_file);
    pthread_mutex_unlock(&lock);
    return error;
}
