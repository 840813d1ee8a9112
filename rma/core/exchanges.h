/* What the exchange plans of one context share. It starts as zeros, and owns nothing. */
#ifndef FS_RMA_CORE_EXCHANGES_H
#define FS_RMA_CORE_EXCHANGES_H

#include "net/net.h"

typedef struct fs_exchanges {
    fs_mutex_t lock;                       /* guards the two lists, and is never held for long */
    struct farside_exchange *running;      /* plans between start and wait */
    struct fs_communicator *communicators; /* those that some plan uses, newest first */
    _Atomic int64_t
        left_behind_at; /* when blocks were last seen waiting for their peers; or zero */
} fs_exchanges_t;

/* The helper thread's deferred work: it sends the blocks that a start has left behind. */
bool fs_exchanges_catch_up(fs_net_t *net);

#endif
