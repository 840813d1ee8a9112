/* Finding the host MPI, and making sure that it is the one that this library was built for. */
#include "pmpi/host.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"

#ifdef OPEN_MPI
enum { BUILT_FOR_OPEN_MPI = true };
#else
enum { BUILT_FOR_OPEN_MPI = false };
#endif

/* Every MPI library defines it, and we do not. */
#define MPI_MARK "PMPI_Get_library_version"

fs_host_t fs_host;

void *fs_host_symbol(const char *name)
{
    return dlsym(RTLD_NEXT, name);
}

/* Looks in a loaded library and in those that it depends on. */
static void *symbol_in(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return NULL;
    void *symbol = dlsym(library, name);
    dlclose(library);
    return symbol;
}

typedef struct candidates {
    const char *paths[32];
    size_t count;
} candidates_t;

static int add_candidate(struct dl_phdr_info *info, size_t size, void *arg)
{
    (void)size;
    candidates_t *candidates = arg;
    if (strstr(info->dlpi_name, "/libmpi") && candidates->count < FS_COUNT_OF(candidates->paths))
        candidates->paths[candidates->count++] = info->dlpi_name;
    return 0;
}

static void stop(const char *self, const char *mpi, bool is_open_mpi)
{
    const char *right = is_open_mpi ? "libfarside-openmpi.so" : "libfarside-mpich.so";
    if (is_open_mpi != BUILT_FOR_OPEN_MPI)
        fs_log("%s is for %s, but this program uses %s (%s). Use %s instead.", self,
               is_open_mpi ? "MPICH" : "Open MPI", is_open_mpi ? "Open MPI" : "MPICH", mpi, right);
    else
        fs_log("%s brings its own MPI library, which would hide this program's (%s). Use a %s "
               "that was built for that one (CMake option FARSIDE_MPICC).",
               self, mpi, right);
    _exit(EXIT_FAILURE);
}

/*
 * This library loads the MPI that it was linked with. A second one is the program's. That is fine
 * only if it has the same ABI and comes first, so that every call binds to it.
 */
static void check_libraries(void)
{
    Dl_info self, other;
    if (!dladdr(&fs_host, &self))
        return;
    void *linked = symbol_in(self.dli_fname, MPI_MARK), *bound = dlsym(RTLD_DEFAULT, MPI_MARK);
    candidates_t candidates = {0};
    dl_iterate_phdr(add_candidate, &candidates);
    for (size_t i = 0; i < candidates.count; i++) {
        void *mark = symbol_in(candidates.paths[i], MPI_MARK);
        if (!mark || mark == linked || !dladdr(mark, &other))
            continue;
        bool is_open_mpi = symbol_in(other.dli_fname, "ompi_mpi_comm_world") != NULL;
        if (is_open_mpi != BUILT_FOR_OPEN_MPI || mark != bound)
            stop(self.dli_fname, other.dli_fname, is_open_mpi);
    }
}

/* Again when MPI starts: an interpreter loads its MPI late, and a constructor may start it early.
 */
__attribute__((constructor)) static void find_host(void)
{
    check_libraries();
    if (fs_host.Init)
        return;
#define FIND(name) fs_host.name = (__typeof__(fs_host.name))fs_host_symbol("PMPI_" #name);
    FS_HOST_CALLS(FIND)
#undef FIND
}

int PMPI_Init(int *argc, char ***argv)
{
    find_host();
    return fs_host.Init(argc, argv);
}
FS_ALIAS(Init);

int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    find_host();
    return fs_host.Init_thread(argc, argv, required, provided);
}
FS_ALIAS(Init_thread);

#if MPI_VERSION >= 4
int PMPI_Session_init(MPI_Info info, MPI_Errhandler errhandler, MPI_Session *session)
{
    find_host();
    return fs_host.Session_init(info, errhandler, session);
}
FS_ALIAS(Session_init);
#endif
