#include "base/sized.h"

#include <string.h>

enum { LARGEST_STRUCT = 4096 };

static farside_status_t size_of(const void *theirs, const char *what, size_t *size)
{
    memcpy(size, theirs, sizeof *size);
    if (*size < sizeof *size || *size > LARGEST_STRUCT)
        return FS_FAIL(FARSIDE_ERR_ARG, "the struct_size of the %s is %zu; set it to its sizeof",
                       what, *size);
    return FARSIDE_OK;
}

farside_status_t fs_sized_read(void *ours, size_t our_size, const void *theirs, const char *what)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return FARSIDE_OK;
    size_t size;
    farside_status_t status = size_of(theirs, what, &size);
    if (status != FARSIDE_OK)
        return status;
    memcpy(ours, theirs, size < our_size ? size : our_size);
    for (size_t at = our_size; at < size; at++)
        if (((const char *)theirs)[at] != 0)
            return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "the %s set a field that farside %s lacks",
                           what, farside_version());
    return FARSIDE_OK;
}

farside_status_t fs_sized_write(void *theirs, const void *ours, size_t our_size, const char *what)
{
    if (!theirs)
        return FS_FAIL(FARSIDE_ERR_ARG, "the pointer to the %s is null", what);
    size_t size;
    farside_status_t status = size_of(theirs, what, &size);
    if (status != FARSIDE_OK)
        return status;
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    memcpy(theirs, &size, sizeof size);
    return FARSIDE_OK;
}
