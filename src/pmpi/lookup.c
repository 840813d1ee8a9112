#include "pmpi/lookup.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "base/compiler.h"

static void *_Atomic private_scope;

void *fs_lookup_in(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    if (!symbol)
        dlerror();
    return symbol;
}

const char *fs_file_of(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) && info.dli_fname ? info.dli_fname : "";
}

const char *fs_own_file(void)
{
    return fs_file_of((const void *)&private_scope);
}

typedef struct position {
    int skip;
    char path[PATH_MAX];
} position_t;

static int copy_path(struct dl_phdr_info *info, size_t size, void *arg)
{
    (void)size;
    position_t *position = arg;
    if (position->skip-- > 0)
        return 0;
    snprintf(position->path, sizeof position->path, "%s", info->dlpi_name);
    return 1;
}

static void *foreign_symbol(void *library, const char *name)
{
    void *symbol = library ? fs_lookup_in(library, name) : NULL;
    return symbol && strcmp(fs_file_of(symbol), fs_own_file()) != 0 ? symbol : NULL;
}

/* The first library loaded after this one that has `name`, itself or in what it depends on. */
static void *open_provider(const char *name)
{
    const char *own = fs_own_file();
    bool is_later = false;
    position_t position;
    /* No library may be opened from within a walk, so each has a walk of its own. */
    for (int index = 0; position.skip = index, dl_iterate_phdr(copy_path, &position); index++) {
        void *library = is_later ? dlopen(position.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (foreign_symbol(library, name))
            return library;
        if (library)
            dlclose(library);
        is_later |= strcmp(position.path, own) == 0;
    }
    return NULL;
}

void fs_lookup_adopt_scope(const char *name)
{
    private_scope = open_provider(name);
}

void *fs_lookup_private(const char *name)
{
    return foreign_symbol(private_scope, name);
}

void *fs_lookup(const char *name)
{
    void *symbol = fs_lookup_in(RTLD_NEXT, name);
    if (!symbol)
        symbol = fs_lookup_private(name);
    return symbol ? symbol : foreign_symbol(open_provider(name), name);
}

bool fs_library_mentions(const void *address, const char *name)
{
    Dl_info info;
    struct link_map *library;
    if (!dladdr1(address, &info, (void **)&library, RTLD_DL_LINKMAP))
        return false;
    uintptr_t strings = 0, bytes = 0;
    for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            strings = entry->d_un.d_ptr;
        else if (entry->d_tag == DT_STRSZ)
            bytes = entry->d_un.d_val;
    }
    /* Some dynamic linkers leave the section as it is in the file. */
    if (strings < library->l_addr)
        strings += library->l_addr;
    return strings && memmem((const void *)strings, bytes, name, strlen(name) + 1) != NULL;
}
