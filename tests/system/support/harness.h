/* Runs cases on forked ranks. Neighbouring cases of one size share their processes and context. */
#ifndef SYSTEM_HARNESS_H
#define SYSTEM_HARNESS_H

#include <stdlib.h>
#include <string.h>

#include "window.h"

enum case_flags {
    EACH_FLAVOR = 1 << 0, /* Run once for each flavor_t; otherwise on ALLOCATE. */
    BOTH_KINDS = 1 << 1,  /* Run on CREATE_HEAP, which peers cannot map, and on ALLOCATE. */
    ALONE = 1 << 2,       /* It changes its processes, so it gets its own. */
    MORTAL = 1 << 3       /* As ALONE, and ranks may call leave(). There is no barrier after it. */
};

typedef struct {
    const char *name;
    void (*run)(void);
    int ranks;
    unsigned flags;
    unsigned only;   /* If not zero, it applies to set-ups with one of these words. */
    unsigned except; /* It does not apply to set-ups with one of these. */
} case_t;

/* CASE(function, ranks[, flags][, .only = ...][, .except = ...]) */
#define CASE(function, ...) \
    { \
        .name = #function, .run = function, .ranks = __VA_ARGS__ \
    }

typedef struct {
    const char *name;
    const case_t *cases;
    int count;
} suite_t;

#define SUITE(name, cases) const suite_t name##_suite = {#name, cases, COUNT_OF(cases)}

/* Ends a rank of a MORTAL case on purpose: by `signal`, or by exit() if that is zero. */
_Noreturn void leave(int signal);

/* Ends the test with the status that ctest reads as skipped. */
_Noreturn void skip(const char *reason);

/* The whole of main(); --help explains the arguments. */
int harness_main(const suite_t *const *suites, int count, int argc, char **argv);

#endif
