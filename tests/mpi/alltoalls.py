"""Checks of who serves persistent all-to-alls. Their cases are in alltoall.c."""

import re

from checks import HERE, Suite, expect
from hosts import ROUTES, Run

CASES = re.findall(r"CASE\((\w+)", (HERE / "alltoall.c").read_text())
UNASKED = [case for case in CASES if case.startswith("unasked_")]
REFUSED = ["alltoall_asked_by_one_rank", "sparse_alltoall"]
ON_RANK_0 = '[ "${PMI_RANK:-$PMIX_RANK}" = 0 ] && export "$0"; exec "$@"'


def stays_with_the_host(run: Run, reason: str = "", asks: bool = False) -> None:
    """A rank that asks translates its types at once, so it has a context, but no window."""
    expect(run.status == 0 and "passed" in run.out, "the program to pass", run)
    expect(not run.counters["windows"], "no window of farside's", run)
    expect(asks or reason or not run.counters, "no context of farside's", run)
    expect(reason in run.err if reason else not run.messages, reason or "no message", run)


def asked(suite: Suite) -> None:
    program = suite.program("mpi_test")
    cases = [case for case in CASES if case not in UNASKED + REFUSED]
    warm = suite.host.setting(WARM_ALLTOALLS="1")
    for host in suite.host, warm:
        for ranks, arguments in (2, cases), (3, ["--threads", *cases]):
            run = host.run(ranks, program, *arguments)
            suite.passes(run, carried=None)
            expect(not run.messages, "a plan for each request that asks", run)
    suite.passes(warm.run(3, program, "--threads", *REFUSED, cases[0]), carried=None)
    # With no helper thread, only the host's loop can send for a rank that waits there.
    manual = warm.setting(FARSIDE_PROGRESS="manual")
    for threads in [], ["--threads"]:
        run = manual.run(2, program, *threads, "alltoalls_advance_in_other_calls", "large_alltoall")
        suite.passes(run, carried=None)
    run = suite.host.run(2, program, "plan_takes_over_between_tests")
    suite.passes(run, carried=None)
    puts = sum(run.counters[route] for route in ROUTES)
    expect(puts >= 2 * 100, "a put from each rank in each of the last 100 runs", run)
    stays_with_the_host(suite.host.run(2, program, "alltoalls_never_started"), asks=True)


def by_setting(suite: Suite) -> None:
    program, host = suite.program("mpi_test"), suite.host.setting(FARSIDE_ALLTOALL="on")
    suite.passes(host.run(2, program, "alltoall_without_a_key"), carried=None)
    stays_with_the_host(host.run(2, program, "alltoall_refused_by_key"))
    pencil = suite.compile(
        host.mpicc, "pencil", "-O2", HERE / "../../docs/examples/pencil.c", "-lm"
    )
    suite.passes(host.run(4, pencil, "16"), carried=None)


def unasked(suite: Suite) -> None:
    program, host = suite.program("mpi_test"), suite.host
    stays_with_the_host(host.run(2, program, "alltoall_without_a_key", *UNASKED))
    stays_with_the_host(host.run(3, program, "alltoall_asked_by_one_rank"), "not every rank asks")
    on_one = ["sh", "-c", ON_RANK_0, "FARSIDE_ALLTOALL=on", program, "alltoall_without_a_key"]
    stays_with_the_host(host.run(3, *on_one), "not every rank asks")
    stays_with_the_host(host.run(2, program, "sparse_alltoall"), "too far apart")


def never_planned(suite: Suite) -> None:
    """On a host that pairs persistent collectives wrongly, a set-up would spoil the runs."""
    cases = ["alltoalls_advance_in_other_calls", "alltoalls_freed_during_the_set_up"]
    run = suite.host.run(2, suite.program("mpi_test"), *cases)
    stays_with_the_host(run, "started in one order")
