/* What the exchange plans of one context share. It starts as zeros, and owns nothing. */
#ifndef FS_RMA_EXCHANGE_SHARED_H
#define FS_RMA_EXCHANGE_SHARED_H

#include "base/mutex.h"

typedef struct fs_exchanges {
    fs_mutex_t lock;                       /* guards the two lists, and is never held for long */
    struct farside_exchange *running;      /* plans between start and wait */
    struct fs_communicator *communicators; /* those that some plan uses, newest first */
} fs_exchanges_t;

#endif
