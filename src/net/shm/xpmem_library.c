#include "net/shm/xpmem_library.h"

#include <dlfcn.h>
#include <pthread.h>

static fs_xpmem_library_t calls;
static const fs_xpmem_library_t *loaded;

/* It is never unloaded: closing its descriptor would end all XPMEM in the process, the host's too.
 */
static void load(void)
{
    void *library = dlopen("libxpmem.so.0", RTLD_NOW);
#define FIND(name) (*(void **)&calls.name = dlsym(library, "xpmem_" #name))
    if (library && FIND(make) && FIND(remove) && FIND(get) && FIND(release) && FIND(attach) &&
        FIND(detach))
        loaded = &calls;
}

const fs_xpmem_library_t *fs_xpmem_library(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded;
}
