/* What stands in front of each of farside's active messages. */
#ifndef FS_NET_UCX_ENVELOPE_H
#define FS_NET_UCX_ENVELOPE_H

#include <stdint.h>

enum { FS_MESSAGE_ID = 1 };

typedef enum fs_message_kind {
    /* Numbered, and delivered in order: */
    FS_MESSAGE_HELLO, /* the first, with the sender's address */
    FS_MESSAGE_FRAME,
    /* Not numbered: */
    FS_MESSAGE_PROBE,
    FS_MESSAGE_ECHO,
    FS_MESSAGE_DISCONNECTED /* the sender has given up on us */
} fs_message_kind_t;

/* Starts the payload. UCX's own header is not used, since some transports keep it tiny. */
typedef struct fs_envelope {
    uint32_t protocol;
    uint32_t kind;
    uint64_t sender;
    uint64_t number;
} fs_envelope_t;

#endif
