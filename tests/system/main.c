/* The system tests: real processes, real UCX, and nothing but the public API. */
#include "support/harness.h"

extern const suite_t transfer_suite, windows_suite, errors_suite, requests_suite, property_suite,
    accumulate_suite, atomicity_suite, order_suite, locks_suite, active_suite, epochs_suite,
    shared_suite, dynamic_suite, notify_suite, threads_suite, progress_suite, failure_suite,
    patience_suite, diagnostics_suite, traces_suite, privacy_suite, exhaustion_suite, backlog_suite,
    scale_suite, huge_suite, soak_suite, verbs_suite, memory_suite, isolation_suite, overlap_suite,
    single_copy_suite, recycling_suite, packets_suite, xpmem_suite, scattered_suite;

int main(int argc, char **argv)
{
    static const suite_t *const suites[] = {
        &transfer_suite,  &windows_suite,    &errors_suite,      &requests_suite,
        &property_suite,  &accumulate_suite, &atomicity_suite,   &order_suite,
        &locks_suite,     &active_suite,     &epochs_suite,      &shared_suite,
        &dynamic_suite,   &notify_suite,     &threads_suite,     &progress_suite,
        &failure_suite,   &patience_suite,   &diagnostics_suite, &traces_suite,
        &privacy_suite,   &exhaustion_suite, &backlog_suite,     &scale_suite,
        &huge_suite,      &soak_suite,       &verbs_suite,       &memory_suite,
        &isolation_suite, &overlap_suite,    &single_copy_suite, &recycling_suite,
        &packets_suite,   &xpmem_suite,      &scattered_suite};
    return harness_main(suites, COUNT_OF(suites), argc, argv);
}
