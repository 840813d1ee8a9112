/* An operation from its call until it is complete at its target, and the checks on the way. */
#ifndef SIM_OPERATION_H
#define SIM_OPERATION_H

#include "buffer.h"
#include "model.h"

/* The error of an access to memory that is not attached is reported once, early or late. */
typedef enum { NO_ERROR, ERROR_OWED, ERROR_REPORTED } error_state_t;

typedef struct operation {
    fs_list_t node;
    actor_t *actor;
    const step_t *step;
    call_t call; /* these two may differ from the step's */
    farside_op_t op;
    slot_t *slot;
    buffer_t source;
    buffer_t result;
    uint8_t compare[16]; /* of a swap */
    form_t form;
    farside_request_t *request;
    bool awaits_request;
    farside_status_t status; /* of its request */
    bool by_card;            /* it may have taken the RDMA route, which orders nothing */
    bool unchecked;          /* its result is unknown, since a death */
    error_state_t error;
    int64_t number; /* in the order of issue */
    int first_counter;
    int64_t least_counts[COUNTERS];
} operation_t;

/* Does with the request what its form says, just after the call. */
void operation_follow(operation_t *operation);

/* Judges the status of its call or its request. */
bool operation_judge(operation_t *operation, farside_status_t status);

typedef enum { AT_ORIGIN, AT_TARGET } reach_t;

/*
 * A call that has given `status` completes the operations of `count` threads on `target`, or on
 * EVERYONE. Returns false if it has reported a death.
 */
bool operations_complete(actor_t *actors, int count, int target, reach_t reach,
                         farside_status_t status);

#define COMPLETE(actors, count, target, reach, call) \
    (thread_begin(#call), operations_complete(actors, count, target, reach, call))

#endif
