#include "base/memcheck.h"

#include <link.h>
#include <string.h>

static int is_memchecks(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    return strstr(object->dlpi_name, "/vgpreload_memcheck-") != NULL;
}

/* Unlike a client request, this works in a build that was made without Valgrind's headers. */
bool fs_memcheck_is_running(void)
{
    return dl_iterate_phdr(is_memchecks, NULL);
}
