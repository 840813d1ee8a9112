#include "preloads.h"

#include <libgen.h>
#include <stdlib.h>

#include "tool.h"

const preload_t preloads[] = {
    {"mpich", "libfarside-mpich.so", (const char *const[]){"libmpich.so.12", "libmpi.so.12", NULL},
     "MPI_LOCALNRANKS"},
    {"openmpi", "libfarside-openmpi.so", (const char *const[]){"libmpi.so.40", NULL},
     "OMPI_COMM_WORLD_SIZE"},
    {"abi", "libfarside-abi.so", (const char *const[]){"libmpi_abi.so.1", "libmpi_abi.so.0", NULL},
     NULL},
    {0}};

bool preload_find(const preload_t *preload, char path[PATH_MAX])
{
    static const char *const places[] = {".", FS_LIBDIR_FROM_BINDIR};
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return false;
    const char *folder = dirname(program);
    bool found = false;
    for (int i = 0; i < COUNT_OF(places) && !found; i++) {
        char *candidate = format("%s/%s/%s", folder, places[i], preload->file);
        found = realpath(candidate, path) != NULL;
        free(candidate);
    }
    return found;
}
