#!/usr/bin/env python3
"""Runs the project's own MPI programs on a preload library or on the netmod.

run.py --preload build/libfarside-mpich.so
run.py --netmod build/mpich --network tcp cases fortran
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

sys.dont_write_bytecode = True
import hosts  # noqa: E402
from hosts import Host, Run  # noqa: E402

HERE = Path(__file__).resolve().parent
ONE_SIDED = re.compile(
    r"P?MPIX?_(Win_\w+|R?(put|get|accumulate|get_accumulate)(_c)?|Fetch_and_op|Compare_and_swap"
    r"|Alloc_mem|Free_mem|(Wait|Test)(all|any|some)?|Cancel|Request_(free|get_status\w*))"
    r"|MPII_Win_\w+",
    re.IGNORECASE,
)
CONVERSIONS = re.compile(r"P?MPI_(Win|Request)_(c2f|f2c|toint|fromint)")
PREDEFINED_CALLBACKS = re.compile(r".*_fn_*", re.IGNORECASE)


class Failure(Exception):
    pass


class Unavailable(Exception):
    pass


def expect(condition: object, what: str, run: Run | None = None) -> None:
    if not condition:
        raise Failure(f"expected {what}" + (f"; {run}" if run else ""))


@dataclass
class Suite:
    host: Host
    args: argparse.Namespace
    scratch: Path

    def compile(self, wrapper: str, name: str, *arguments: str | Path) -> Path:
        if not shutil.which(wrapper):
            raise Unavailable(f"{wrapper} is not installed")
        prefix = Path(str(shutil.which(wrapper))).parents[1]
        command = [wrapper, *arguments, f"-Wl,-rpath,{prefix}/lib", "-o", name]
        # conda's wrappers name compilers that are not installed with them.
        compilers = {"MPICH_CC": "cc", "OMPI_CC": "cc"}
        compilers |= {"MPICH_FC": "gfortran", "OMPI_FC": "gfortran"}
        env = compilers | os.environ
        done = subprocess.run(
            command, cwd=self.scratch, env=env, capture_output=True, text=True, check=False
        )
        if "created by a different version of GNU Fortran" in done.stderr:
            raise Unavailable(f"{name}: the MPI's modules are for another gfortran")
        expect(done.returncode == 0, f"{name} to compile: {done.stderr}")
        return self.scratch / name

    def program(self, name: str) -> Path:
        """mpi_test or lifetime: CMake's build of it, or a new one."""
        if self.args.programs:
            return Path(f"{self.args.programs}/{name}_{self.host.family}")
        if not (self.scratch / name).exists():
            lifetime = {HERE / "lifetime.c"}
            sources = lifetime if name == "lifetime" else set(HERE.glob("*.c")) - lifetime
            self.compile(self.host.mpicc, name, "-pthread", f"-I{HERE}/../../include", *sources)
        return self.scratch / name

    def passes(self, run: Run, carried: bool = True) -> None:
        expect(run.status == 0 and "passed" in run.out, "the program to pass", run)
        if carried:
            expect(self.host.carried(run.counters), f"traffic by {self.host.route}", run)
            print(f"    farside carried: {hosts.describe(run.counters)}")
        else:
            expect(not run.counters, "no word from farside", run)


def cases(suite: Suite) -> None:
    suite.passes(suite.host.run(2, suite.program("mpi_test"), *suite.args.case))


def threads(suite: Suite) -> None:
    """Every case again, under MPI_THREAD_MULTIPLE and on a ring that is no pair."""
    program = suite.program("mpi_test")
    suite.passes(suite.host.run(3, program, "--threads", *suite.args.case))


def hook(suite: Suite) -> None:
    """With no helper thread, only the host's progress loop can serve a blocked target."""
    host = suite.host.setting(FARSIDE_PROGRESS="manual")
    # What the target has to serve are frames, whichever route the other checks ask for.
    suite = replace(suite, host=replace(host, route="frames"))
    suite.passes(host.run(2, suite.program("mpi_test"), "target_blocked_in_another_call"))


def lifetimes(suite: Suite) -> None:
    program = suite.program("lifetime")
    for scene in "plain", "cleanup-in-finalize", "leak", "session":
        run = suite.host.run(2, program, scene)
        if "no sessions" not in run.out:
            suite.passes(run)
    # MPICH's launcher can drop what a job writes just before it aborts.
    log = suite.scratch / "stderr"
    run = suite.host.run(2, "sh", "-c", 'exec "$0" fatal-error 2>>"$1"', program, log)
    run.err += log.read_text()
    expect(run.status and "passed" not in run.out, "the default handler to end the job", run)
    expect(re.search("MPI_Win_unlock.*farside_win_unlock", run.err, re.S), "the cause", run)


def fortran_programs(suite: Suite) -> Iterator[Path]:
    if not shutil.which("gfortran"):
        raise Unavailable("gfortran is not installed")
    for binding in "MPIF_H", "USE_MPI", "USE_MPI_F08":
        flags = [f"-D{binding}", "-fallow-argument-mismatch", "-w"]
        yield suite.compile(suite.host.mpifort, binding, *flags, HERE / "bindings.F90")


def fortran(suite: Suite) -> None:
    for program in fortran_programs(suite):
        suite.passes(suite.host.run(2, program))


def python_with_mpi4py(suite: Suite) -> str:
    probe = "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI\n"
    probe += "print(MPI.get_vendor())"
    python: str = suite.args.python
    if shutil.which(python):
        vendor = suite.host.stock().run(1, python, "-c", probe).out
        if ("Open MPI" if suite.host.family == "openmpi" else "MPICH") in vendor:
            return python
    raise Unavailable(f"{python} has no mpi4py for {suite.host.family}; see --python")


def mpi4py(suite: Suite) -> None:
    suite.passes(suite.host.run(2, python_with_mpi4py(suite), HERE / "one_sided.py"))


def exports(library: str | Path) -> set[str]:
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {line.split()[-1] for line in listing.splitlines()}


def symbols(suite: Suite) -> None:
    """Whatever the host offers for windows, their operations and their requests, we replace."""
    needed = subprocess.check_output(["ldd", suite.args.preload], text=True)
    library = re.findall(r"libmpi(?:ch)?\.so\S* => (\S+)", needed)[0]
    wanted = {s for s in exports(library) if ONE_SIDED.fullmatch(s) or CONVERSIONS.fullmatch(s)}
    expect(len(wanted) > 100, f"{library} to export the one-sided calls")
    wanted = {s for s in wanted if not PREDEFINED_CALLBACKS.fullmatch(s)}
    if suite.host.family == "mpich":  # where these two are casts
        wanted = {s for s in wanted if not s.endswith(("_c2f", "_f2c"))}
    ours = exports(suite.args.preload)
    expect(wanted <= ours, f"replacements for {sorted(wanted - ours)}")
    leaked = {s for s in ours if not re.match(r"(?i)p?mpi|ompi_win_|ucp_worker_progress$", s)}
    expect(not leaked, f"no export of {sorted(leaked)}")


def disable(suite: Suite) -> None:
    host = suite.host.setting(FARSIDE_DISABLE="1")
    # Cases that the stock MPIs get right; many others show their faults.
    names = ["own_handler_outlives_its_handle", "shared_memory_is_contiguous"]
    suite.passes(host.run(2, suite.program("mpi_test"), *names), carried=False)
    # Stock Open MPI gets some Fortran callbacks wrong, so the test is that nothing changes.
    for program in fortran_programs(suite):
        ours, stock = host.run(1, program), host.stock().run(1, program)
        same = stock.out and (ours.out, ours.status) == (stock.out, stock.status)
        expect(same and not ours.counters, f"{stock.out!r} as without farside", ours)


def no_window(suite: Suite) -> None:
    ours = suite.host.run(1, suite.program("lifetime"), "no-window")
    stock = suite.host.stock().run(1, suite.program("lifetime"), "no-window")
    suite.passes(ours, carried=False)
    expect("threads" in stock.out and ours.out == stock.out, f"{stock.out!r} as without us", ours)


def linked(suite: Suite) -> None:
    library = suite.args.preload.resolve()
    flags = [f"-L{library.parent}", f"-l:{library.name}", f"-Wl,-rpath,{library.parent}"]
    program = suite.compile(suite.host.mpicc, "linked", HERE / "lifetime.c", *flags)
    suite.passes(suite.host.stock().run(2, program, "plain"))


def wrong_library(suite: Suite) -> None:
    right = suite.args.preload.resolve()
    other = "mpich" if suite.host.family == "openmpi" else "openmpi"
    wrong = right.with_name(f"libfarside-{other}.so")
    if not wrong.exists():
        raise Unavailable(f"{wrong.name} was not built")
    commands: list[list[str | Path]] = [[suite.program("lifetime"), "plain"]]
    try:
        commands.append([python_with_mpi4py(suite), HERE / "one_sided.py"])
    except Unavailable as reason:
        print(f"    not with an MPI that is loaded late: {reason}")
    for command in commands:
        run = suite.host.setting(LD_PRELOAD=str(wrong)).run(1, *command)
        expect(run.status and f"Use {right.name}" in run.err, "a stop that names the library", run)


Check = Callable[[Suite], None]
FOR_BOTH: list[Check] = [cases, threads, hook, lifetimes, fortran, mpi4py]
FOR_PRELOAD: list[Check] = [symbols, disable, no_window, linked, wrong_library]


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
    checks = {check.__name__: check for check in FOR_BOTH + FOR_PRELOAD}
    p = hosts.parser(__doc__)
    p.add_argument("checks", nargs="*", help=f"of {', '.join(checks)}; all that apply by default")
    p.add_argument("--case", action="append", default=[], help="only this case of mpi_test")
    p.add_argument("--programs", help="the folder in which CMake built the C programs")
    python = os.environ.get("MPI4PY_PYTHON", "/usr/bin/python3")
    p.add_argument("--python", default=python, help="an interpreter with mpi4py for this MPI")
    args = p.parse_args()
    if unknown := set(args.checks) - set(checks):
        p.error(f"no such check: {', '.join(unknown)}")
    chosen = [checks[name] for name in args.checks] or FOR_BOTH + FOR_PRELOAD * bool(args.preload)
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(hosts.choose(args), args, Path(scratch))
        verdicts = [attempt(check, suite) for check in chosen]
    print(", ".join(f"{verdicts.count(v)} {v}" for v in sorted(set(verdicts))))
    return 1 if "failed" in verdicts else 0 if "passed" in verdicts else hosts.SKIPPED


if __name__ == "__main__":
    sys.exit(main())
