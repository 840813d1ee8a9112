/**
 * @file
 * @brief What a call returns, and how to learn why it failed.
 */
#ifndef FARSIDE_STATUS_H
#define FARSIDE_STATUS_H

#include <farside/version.h>

/** The outcome of a call. Later releases may add errors. */
typedef enum farside_status {
    FARSIDE_OK = 0,               /**< Success. */
    FARSIDE_ERR_ARG = 1,          /**< A null, negative or otherwise meaningless argument. */
    FARSIDE_ERR_RANK = 2,         /**< The rank is not in the window's group. */
    FARSIDE_ERR_RANGE = 3,        /**< The access leaves the memory that the target exposes. */
    FARSIDE_ERR_SYNC = 4,         /**< No epoch is open, or the call does not fit the open one. */
    FARSIDE_ERR_SIZE = 5,         /**< The two sides describe different numbers of bytes. */
    FARSIDE_ERR_OVERFLOW = 6,     /**< A size or offset does not fit in 64 bits. */
    FARSIDE_ERR_NO_MEMORY = 7,    /**< Memory could not be allocated. */
    FARSIDE_ERR_TYPE = 8,         /**< The datatype does not suit the call. */
    FARSIDE_ERR_OP = 9,           /**< The operation is not defined on the element type. */
    FARSIDE_ERR_FLAVOR = 10,      /**< The call does not apply to this flavour of window. */
    FARSIDE_ERR_ATTACH = 11,      /**< The memory overlaps an attachment, or is not attached. */
    FARSIDE_ERR_NETWORK = 12,     /**< UCX reported a failure. */
    FARSIDE_ERR_DEVICE = 13,      /**< A GPU driver or collective library reported a failure. */
    FARSIDE_ERR_PEER_FAILED = 14, /**< A rank that the call depends on is dead or cut off. */
    FARSIDE_ERR_PROTOCOL = 15,    /**< A peer runs another protocol version, or sent a bad frame. */
    FARSIDE_ERR_SETTING = 16,     /**< A `FARSIDE_*` variable has a value that it does not take. */
    FARSIDE_ERR_LIMIT = 17,       /**< A documented limit would be exceeded. */
    FARSIDE_ERR_UNSUPPORTED = 18, /**< This build, machine or group cannot do that. */
    FARSIDE_ERR_HOST = 19,        /**< A callback of the host, or a launched rank, failed. */
    FARSIDE_ERR_SYSTEM = 20       /**< A system call failed. */
} farside_status_t;

/** The name of @p status, such as "FARSIDE_ERR_RANGE". */
FARSIDE_API const char *farside_status_name(farside_status_t status);

/**
 * Why the calling thread's latest failed call failed: the call, the rank and the numbers.
 * The text stays valid until this thread calls farside again.
 */
FARSIDE_API const char *farside_last_error(void);

#endif
