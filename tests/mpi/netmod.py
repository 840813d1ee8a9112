"""The cases that are particular to the netmod."""

from checks import Check, Suite, expect

ALIKE = "error_classes large_counts many_windows reused_datatypes polling_moves_messages"


def glue(suite: Suite) -> None:
    host, program = suite.host, suite.program("mpi_test")
    for case in ALIKE.split():
        suite.passes(host.run(2, program, case), carried=None)
    suite.passes(host.run(2, program, "--threads", "threads"))
    suite.passes(host.run(3, program, "finalize_with_window"))
    run = host.run(2, program, "alloc_mem")
    suite.passes(run)
    expect(run.counters[host.route] == 2, f"both accumulates to go by {host.route}", run)


def lost_peer(suite: Suite) -> None:
    run = suite.host.run(2, suite.program("mpi_test"), "lost_peer")
    expect("passed" in run.out, "the survivor to free its window", run)


def finalize(suite: Suite) -> None:
    for _ in range(5):
        run = suite.host.run(4, suite.program("mpi_test"), "finalize_after_messages")
        suite.passes(run, carried=False)


CHECKS: list[Check] = [glue, lost_peer, finalize]
