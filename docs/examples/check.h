/* How the examples handle an error: they say what it was, and end the rank. */
#ifndef EXAMPLES_CHECK_H
#define EXAMPLES_CHECK_H

#include <farside/farside.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(farside_status_t status)
{
    if (status != FARSIDE_OK) {
        fprintf(stderr, "%s: %s\n", farside_status_name(status), farside_last_error());
        exit(EXIT_FAILURE);
    }
}

#endif
