#include "pmpi/imports.h"

#include <dlfcn.h>
#include <string.h>

#include "pmpi/lookup.h"

/* In the dynamic linker's order: a program can hold the live copy of a library's variable. */
static void *mpi_symbol(const char *name)
{
    void *symbol = fs_lookup_in(RTLD_DEFAULT, name);
    return symbol ? symbol : fs_lookup(name);
}

const char *fs_import_mpi(void)
{
    for (const fs_import_t *import = fs_mpi_imports; import->name; import++) {
        if ((*import->address = mpi_symbol(import->name)))
            continue;
        if (strcmp(strrchr(import->name, '_'), "_c") != 0)
            return import->name;
        fs_host_lacks_large_counts = true;
    }
    /* Releases differ in their optional handles. No valid one equals the null datatype. */
    for (const fs_import_t *import = fs_handle_imports; import->name; import++)
        if (!(*import->address = mpi_symbol(import->name)))
            *import->address = mpi_symbol("ompi_mpi_datatype_null");
    return NULL;
}

/* UCX's memory hooks are global, so a copy that is there must serve, under whatever name. */
int fs_import_libraries(void)
{
    void *loaded = fs_lookup("ucp_init_version");
    return fs_libraries_load(loaded ? fs_file_of(loaded) : FS_UCX_SONAME);
}
