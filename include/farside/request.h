/**
 * @file
 * @brief Requests: learning when one operation's buffers are reusable, or filled.
 *
 * An operation that is complete when its call returns gives a **null** request, which costs nothing
 * and which every call here accepts. A request may outlive its window, but not its context.
 */
#ifndef FARSIDE_REQUEST_H
#define FARSIDE_REQUEST_H

#include <farside/status.h>

/** An operation in flight. */
typedef struct farside_request farside_request_t;

/**
 * Makes progress and sets @p done. A request that is done is freed, and its operation's status is
 * returned; @p done is set then too.
 */
FARSIDE_API farside_status_t farside_request_test(farside_request_t *request, bool *done);

/** Waits for a request, frees it, and returns its operation's status. */
FARSIDE_API farside_status_t farside_request_wait(farside_request_t *request);

/** Told that an operation has ended. After an error, farside_last_error() has its message. */
typedef void (*farside_completion_t)(void *arg, farside_status_t status);

/**
 * Gives the request up, and has @p callback called once when it is done: inside this call if it is
 * done already, otherwise inside a later farside_progress(). No lock is held then. A null
 * @p callback just frees the request; the operation goes on.
 */
FARSIDE_API farside_status_t farside_request_on_completion(farside_request_t *request,
                                                           farside_completion_t callback,
                                                           void *arg);

#endif
