#!/usr/bin/env python3
"""Runs the project's own MPI programs on a preload library, the netmod or the component.

run.py --preload build/libfarside-mpich.so
run.py --netmod build/mpich --network tcp cases fortran
"""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.dont_write_bytecode = True
import applications  # noqa: E402
import declining  # noqa: E402
import hosts  # noqa: E402
import preloading  # noqa: E402
import process  # noqa: E402
import reporting  # noqa: E402
from checks import (  # noqa: E402
    HERE,
    Check,
    Failure,
    Suite,
    Unavailable,
    expect,
    fortran_programs,
    python_with_mpi4py,
)

import netmod  # noqa: E402


def cases(suite: Suite) -> None:
    suite.passes(suite.host.run(2, suite.program("mpi_test"), *suite.args.case))


def threads(suite: Suite) -> None:
    """Every case again, under MPI_THREAD_MULTIPLE and on a ring that is no pair."""
    program = suite.program("mpi_test")
    suite.passes(suite.host.run(3, program, "--threads", *suite.args.case))


def hook(suite: Suite) -> None:
    """With no helper thread, only the host's progress loop can serve a blocked target."""
    if suite.host.is_intel:
        raise Unavailable("Intel MPI's loop has no hook")
    host = suite.host.setting(FARSIDE_PROGRESS="manual")
    # What the target has to serve are frames, whichever route the other checks ask for.
    suite = replace(suite, host=replace(host, route="frames"))
    suite.passes(host.run(2, suite.program("mpi_test"), "target_blocked_in_another_call"))


def lifetimes(suite: Suite) -> None:
    program = suite.program("lifetime")
    if suite.args.component:  # MPI_Alloc_mem is then Open MPI's, which no other rank can map
        suite = replace(suite, host=replace(suite.host, route="frames"))
    for scene in "plain", "cleanup-in-finalize", "leak", "read-after-finalize", "session":
        run = suite.host.run(2, program, scene)
        if "no sessions" not in run.out:
            suite.passes(run)
    run = suite.host.run(2, program, "fatal-error")
    expect(run.status and "passed" not in run.out, "the default handler to end the job", run)
    call = "" if suite.args.component else "MPI_Win_unlock.*"  # Open MPI's launcher names that
    expect(re.search(f"{call}farside_win_unlock", run.err, re.S), "the cause", run)


def fortran(suite: Suite) -> None:
    if suite.args.component:
        raise Unavailable("Open MPI's own bindings give an attribute's callback wrong arguments")
    for program in fortran_programs(suite):
        suite.passes(suite.host.run(2, program))


def notified_fortran(suite: Suite) -> None:
    if suite.args.component:
        raise Unavailable("a component cannot offer calls of its own")
    libraries = [str(suite.args.preload.resolve())] if suite.args.preload else []
    for program in fortran_programs(suite, "programs/notified.F90", *libraries):
        suite.passes(suite.host.run(2, program), carried=None)


def mpi4py(suite: Suite) -> None:
    suite.passes(suite.host.run(2, python_with_mpi4py(suite), HERE / "one_sided.py"))


def soak(suite: Suite) -> None:
    seconds = suite.args.seconds
    host = replace(suite.host, seconds=seconds + suite.host.seconds)
    run = host.setting(SOAK_SECONDS=str(seconds)).run(4, suite.program("mpi_test"), "soak")
    print(run.out, end="")
    suite.passes(run)


def gpu(suite: Suite) -> None:
    """The cases of tests/gpu, which CMake has built, on the library that GPU_RUNTIME names."""
    run = suite.host.run(2, suite.program("gpu_test"))
    if skipped := re.search("skipped: (.*)", run.out):
        raise Unavailable(skipped[1])
    suite.passes(run)


def falls_back(suite: Suite) -> None:
    """Inside an MPI too, that MPI's own code takes the windows that farside cannot serve."""
    host = suite.host.setting(OMPI_MCA_osc="")
    declining.no_context(replace(suite, host=host))
    run = host.setting(FARSIDE_DISABLE="on").run(2, declining.owners(suite), "host")
    suite.passes(run, carried=False)


def falls_back_alone(suite: Suite) -> None:
    """Also under --mca osc farside, which leaves Open MPI no other component."""
    host, owners = suite.host, declining.owners(suite)
    declining.no_context(suite)
    for scene in "host", "threads":
        suite.passes(host.setting(FARSIDE_DISABLE="on").run(2, owners, scene), carried=False)
    if "libucp" in subprocess.check_output(["ldd", owners], text=True):
        print("    skipped a missing UCX, without which this MPI does not start")
    else:
        (suite.scratch / "broken").mkdir()
        (suite.scratch / "broken/libucp.so.0").touch()
        without_ucx = host.setting(LD_LIBRARY_PATH=str(suite.scratch / "broken"))
        declining.passes(without_ucx.run(2, owners, "host"), "libucp")
    gpu_library = suite.library("libze_loader.so", HERE / "programs/faults.c")
    declining.passes(host.run(2, owners, "both", gpu_library), f"rank 1.*{gpu_library.name}")


def report_on_component(suite: Suite) -> None:
    """The preload library beside it only measures, so the windows are still Open MPI's objects."""
    preload = suite.args.component.resolve().parents[1] / "libfarside-openmpi.so"
    suite = replace(suite, host=suite.host.setting(LD_PRELOAD=str(preload)))
    reporting.report(suite)
    reporting.report_without_windows(suite)
    reporting.report_on_windows(suite)
    reporting.says(reporting.habit(suite, "kinds"), "of which own +64 B in 6 ")
    reporting.says(
        reporting.habit(suite, "requests"), r"MPI_Rget +(\d+) .*\n(.*\n)*  MPI_Wait +\1 "
    )


FOR_ALL: list[Check] = [cases, threads, hook, lifetimes, fortran, notified_fortran, mpi4py]
FOR_ALL += applications.CHECKS + reporting.CHECKS + process.CHECKS
FOR_PRELOAD: list[Check] = preloading.CHECKS + declining.CHECKS
FOR_PRELOAD += reporting.WITH_ERROR_TEXTS + reporting.PRELOAD_CHECKS + process.PRELOAD_CHECKS
FOR_NETMOD: list[Check] = [falls_back, *netmod.CHECKS, *reporting.WITH_ERROR_TEXTS]
FOR_COMPONENT: list[Check] = [falls_back, falls_back_alone, report_on_component]


def attempt(check: Check, suite: Suite) -> str:
    print(check.__name__, flush=True)
    try:
        check(suite)
    except Unavailable as reason:
        print(f"    skipped: {reason}", flush=True)
        return "skipped"
    except (Failure, subprocess.CalledProcessError) as failure:
        print(f"    FAILED: {failure}", flush=True)
        return "failed"
    return "passed"


def main() -> int:
    known = [*FOR_ALL, *FOR_PRELOAD, *FOR_NETMOD, *FOR_COMPONENT, soak, gpu]
    checks = {check.__name__: check for check in known}
    p = hosts.parser(__doc__)
    p.add_argument("checks", nargs="*", help=f"of {', '.join(checks)}; all that apply by default")
    p.add_argument("--case", action="append", default=[], help="only this case of mpi_test")
    p.add_argument("--seconds", type=float, default=20, help="of the soak")
    p.add_argument("--programs", help="the folder in which CMake built the C programs")
    python = os.environ.get("MPI4PY_PYTHON", "/usr/bin/python3")
    p.add_argument("--python", default=python, help="an interpreter with mpi4py for this MPI")
    args = p.parse_args()
    if unknown := set(args.checks) - set(checks):
        p.error(f"no such check: {', '.join(unknown)}")
    own = FOR_PRELOAD if args.preload else FOR_NETMOD if args.netmod else FOR_COMPONENT
    chosen = [checks[name] for name in args.checks] or FOR_ALL + own
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(hosts.choose(args), args, Path(scratch))
        verdicts = [attempt(check, suite) for check in chosen]
    print(", ".join(f"{verdicts.count(v)} {v}" for v in sorted(set(verdicts))))
    return 1 if "failed" in verdicts else 0 if "passed" in verdicts else hosts.SKIPPED


if __name__ == "__main__":
    sys.exit(main())
