#include "gpu/symbols.h"

#include <dlfcn.h>
#include <string.h>

farside_status_t fs_symbols_load(void *library, const fs_symbol_t *symbols, size_t count,
                                 void *table)
{
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return FS_FAIL(FARSIDE_ERR_DEVICE, "the library is too old: %s", dlerror());
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return FARSIDE_OK;
}
