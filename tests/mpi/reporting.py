"""Checks of what farside says about a job that is slow, stuck or wrong."""

import re
from dataclasses import replace

from checks import HERE, Check, Suite, expect
from hosts import Host, Run


def troubled(suite: Suite, host: Host, ranks: int, scene: str, name: str = "troubled") -> Run:
    program = suite.scratch / name
    if not program.exists():
        suite.compile(suite.host.mpicc, program.name, "-pthread", HERE / f"programs/{name}.c")
    return host.run(ranks, program, scene)


def says(run: Run, *patterns: str) -> None:
    for pattern in patterns:
        expect(re.search(pattern, run.out + run.err), pattern, run)


def report(suite: Suite) -> None:
    host = suite.host.setting(FARSIDE_REPORT="on", FARSIDE_STATS="off")
    for scene, ending in ("traffic", ""), ("abort", "; rank 1 of 2 aborts the job"):
        run = troubled(suite, host, 2, scene)
        says(
            run,
            rf"farside report: 2 ranks on \d hosts?, [\d.]+ s{ending}\n",
            r"in one-sided calls: .* the most is 0\.[5-9]\d+ s, on rank 0",
            "windows: 1 served, 0 left",
            r"frames +800 B in 100 +- +80 kB in 10 +-",
            r'long wait: 0\.[5-9]\d+ s by rank 0 of window "grid", for .* from rank 1',
            "help most: ranks mostly wait for each other, in MPI_Win_fence",
        )
        expect(run.err.count("farside report") == 1, "one report", run)
        expect(run.status == (3 if ending else 0), "the program's own status", run)


def report_without_windows(suite: Suite) -> None:
    host = suite.host.setting(FARSIDE_REPORT="on")
    run = troubled(suite, host.setting(FARSIDE_DISABLE="on"), 2, "traffic")
    says(run, "passed", r"the most is 0\.[5-9]", "FARSIDE_DISABLE left every window")
    run = troubled(suite, host.setting(FARSIDE_UCX_TLS="none-such"), 2, "traffic")
    says(run, "passed", "0 served, 1 left to the MPI library: .*ucp_", "let farside serve")


def habit(suite: Suite, scene: str, **settings: str) -> Run:
    host = suite.host.setting(**{"FARSIDE_REPORT": "on", "FARSIDE_STATS": "off"} | settings)
    run = troubled(suite, host, 2, scene, "habits")
    says(run, "passed")
    return run


def share(run: Run, line: str) -> int:
    """The percentage in that line, or zero without one."""
    found = re.search(rf"  {line}\b.*?(\d+)%", run.err)
    return int(found[1]) if found else 0


def report_on_windows(suite: Suite) -> None:
    run = habit(suite, "windows")
    says(run, r"MPI_Win_allocate +40000 ", r"MPI_Win_free +40000 ", "most: make fewer windows")
    expect(share(run, "making and freeing windows") > 50, "the time to be in windows", run)


def report_on_kinds(suite: Suite) -> None:
    rows = {
        "Get": "480 B in 6 +16 B in 2",
        "Accumulate": "- +32 B in 2",
        "Get_accumulate": "64 B in 2 +-",
        "Fetch_and_op": "16 B in 2 +-",
        "Compare_and_swap": "- +16 B in 2",
        "Put": "- +-",
    }
    for disable in "on", "off":
        # Open MPI 4.1's default component crashes in a compare-and-swap over shared memory.
        run = habit(suite, "kinds", FARSIDE_DISABLE=disable, OMPI_MCA_osc="sm")
        says(run, *(rf"MPI_{call} .*% +{amounts}\n" for call, amounts in rows.items()))
    says(run, "of which own +64 B in 6 +- +- +-")


def report_on_requests(suite: Suite) -> None:
    for disable in "on", "off":
        for scene in "requests", "threads":
            run = habit(suite, scene, FARSIDE_DISABLE=disable)
            says(run, r"MPI_Rget +(\d+) .*\n(.*\n)*  MPI_Wait +\1 ")
            calls = share(run, "MPI_Rget") + share(run, "MPI_Wait")
            others = share(run, "making and freeing windows")
            expect(calls > 0.8 * (100 - others), "the loop to be in one-sided calls", run)
        run = habit(suite, "messages", FARSIDE_DISABLE=disable)
        expect("MPI_Waitall" not in run.err and "besides" not in run.err, "no messages", run)
        run = habit(suite, "mixed", FARSIDE_DISABLE=disable)
        expect(share(run, "besides") and "MPI_Waitall" not in run.err, "a line of its own", run)


def statistics(suite: Suite) -> None:
    """Each rank's view has the report's lines and its advice."""
    run = troubled(suite, suite.host, 2, "traffic")
    says(
        run,
        r"frames +800 B in 100 +- +80 kB in 10 +-|rdma +\d",
        r"\]:   making and freeing windows: ",
        r'\]:   long wait: 0\.[5-9]\d+ s by rank 0 of window "grid"',
        r"\]:   what would help most: ranks mostly wait for each other",
        r"\]: total: windows=1 direct=0 rdma=\d+ frames=\d+\n",
    )
    expect(not run.messages, "only statistics", run)


def stalls(suite: Suite) -> None:
    host = suite.host.setting(FARSIDE_STALL_TIME="200ms")
    for routes in "direct,frames", "frames":
        run = troubled(suite, host.setting(FARSIDE_ROUTES=routes), 3, "lock")
        says(run, "passed", 'rank 1 of window "grid" has waited .* rank 2 holds the lock')
    run = troubled(suite, host, 2, "late")
    says(run, "passed", "rank 0 .*has waited .* to make", "rank 1 .*has waited .* to make")


def named_errors(suite: Suite) -> None:
    run = troubled(suite, suite.host, 2, "range")
    expect(run.status and "passed" not in run.out, "the job to end", run)
    says(run, 'window "grid": farside_put')


def no_descriptors(suite: Suite) -> None:
    host = suite.host.setting(FARSIDE_UCX_TLS="tcp,self", FARSIDE_ROUTES="frames")
    run = troubled(suite, replace(host, seconds=20), 2, "descriptors")
    says(run, "this process has run out of descriptors")
    expect("peer process" not in run.out, "no blame on rank 1", run)


CHECKS: list[Check] = [stalls, named_errors, statistics]
WITH_ERROR_TEXTS: list[Check] = [no_descriptors]
PRELOAD_CHECKS: list[Check] = [report, report_without_windows]
PRELOAD_CHECKS += [report_on_windows, report_on_kinds, report_on_requests]
