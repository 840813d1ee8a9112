#include "pmpi/imports.h"

#include <dlfcn.h>

#include "mpi/error.h"
#include "pmpi/lookup.h"

/* In the dynamic linker's order: a program can hold the live copy of a library's variable. */
static void *mpi_symbol(const char *name)
{
    void *symbol = fs_lookup_in(RTLD_DEFAULT, name);
    return symbol ? symbol : fs_lookup(name);
}

const char *fs_import_mpi(void)
{
    for (const fs_import_t *import = fs_mpi_imports; import->name; import++)
        if (!(*import->address = mpi_symbol(import->name)))
            return import->name;
    /* Releases differ in their optional handles. No valid one equals the null datatype. */
    for (const fs_import_t *import = fs_handle_imports; import->name; import++)
        if (!(*import->address = mpi_symbol(import->name)))
            *import->address = mpi_symbol("ompi_mpi_datatype_null");
    return NULL;
}

/* The library stays loaded, as it leaves threads and handlers behind. */
static int import_library(const char *file, const fs_import_t *imports)
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return FS_MPI_FAIL(MPI_ERR_OTHER, "%s", dlerror());
    for (const fs_import_t *import = imports; import->name; import++)
        if (!(*import->address = fs_lookup_in(library, import->name)))
            return FS_MPI_FAIL(MPI_ERR_OTHER, "%s has no %s", file, import->name);
    return MPI_SUCCESS;
}

/* UCX's memory hooks are global, so a copy that is there must serve, under whatever name. */
int fs_import_libraries(void)
{
    void *loaded = fs_lookup("ucp_init_version");
    int error = import_library(loaded ? fs_file_of(loaded) : "libucp.so.0", fs_ucx_imports);
    return error ? error : import_library("libhwloc.so.15", fs_hwloc_imports);
}
