/* What the exchange plans of one context share. It starts as zeros and owns nothing. */
#ifndef FS_RMA_EXCHANGE_SHARED_H
#define FS_RMA_EXCHANGE_SHARED_H

#include <pthread.h>

typedef struct fs_exchanges {
    pthread_mutex_t lock;
    struct farside_exchange *plans;
} fs_exchanges_t;

#endif
