/* Asking the kernel whether an address could be touched, without the risk of touching it. */
#ifndef FS_RMA_CORE_PROBE_H
#define FS_RMA_CORE_PROBE_H

#include "base/ranges.h"

/* Whether the page around `address` can be read, or written too. It changes no byte. */
bool fs_probe_page(uint64_t address, bool writes, fs_range_t *page);

#endif
