/* The system tests: real processes, real UCX, and nothing but the public API. */
#include "support/harness.h"

#define SUITES(X) \
    X(transfer) \
    X(windows) X(errors) X(requests) X(property) X(accumulate) X(atomicity) X(order) X(locks) \
        X(active) X(epochs) X(shared) X(dynamic) X(notify) X(threads) X(progress) X(failure) \
            X(patience) X(diagnostics) X(traces) X(privacy) X(exhaustion) X(backlog) X(scale) \
                X(huge) X(soak) X(verbs)

#define DECLARE(name) extern const suite_t name##_suite;
#define ADDRESS(name) &name##_suite,
SUITES(DECLARE)

int main(int argc, char **argv)
{
    static const suite_t *const suites[] = {SUITES(ADDRESS)};
    return harness_main(suites, COUNT_OF(suites), argc, argv);
}
