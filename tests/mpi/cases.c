#include "harness.h"

extern const test_case_t object_cases[], error_cases[], completion_cases[], atomic_cases[],
    request_cases[], datatype_cases[], notify_cases[], accepted_cases[], netmod_cases[],
    soak_cases[], alltoall_cases[];

const test_case_t *const case_lists[] = {
    object_cases, error_cases,    completion_cases, atomic_cases, request_cases,  datatype_cases,
    notify_cases, accepted_cases, netmod_cases,     soak_cases,   alltoall_cases, NULL};
