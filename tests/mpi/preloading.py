"""Checks that a preloaded program keeps its own MPI, UCX and tools."""

import re
import subprocess
import sys
from pathlib import Path

import alltoalls
from checks import HERE, Check, Suite, Unavailable, expect, fortran_programs
from hosts import Run

ONE_SIDED = re.compile(
    r"P?MPIX?_(Win_\w+|R?(put|get|accumulate|get_accumulate)(_c)?|Fetch_and_op|Compare_and_swap"
    r"|Alloc_mem|Free_mem|(Wait|Test)(all|any|some)?|Cancel|Request_(free|get_status\w*))"
    r"|MPII_Win_\w+",
    re.IGNORECASE,
)
CONVERSIONS = re.compile(r"P?MPI_(Win|Request)_(c2f|f2c|toint|fromint)")
PREDEFINED_CALLBACKS = re.compile(r".*_fn_*", re.IGNORECASE)


# Runs the main() of a shared library, which Python loads privately, as it does its modules.
LATE = """import ctypes, sys
words = (ctypes.c_char_p * 2)(*(word.encode() for word in sys.argv[1:]))
sys.exit(ctypes.CDLL(sys.argv[1], ctypes.RTLD_LOCAL).main(2, words))
"""


def exports(library: str | Path) -> set[str]:
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {line.split()[-1] for line in listing.splitlines()}


def host_library(suite: Suite) -> str:
    needed = subprocess.check_output(["ldd", suite.program("lifetime")], text=True)
    return str(re.findall(r"libmpi(?:ch|_abi)?\.so\S* => (\S+)", needed)[0])


def symbols(suite: Suite) -> None:
    """Whatever the host offers for windows, their operations and their requests, we replace."""
    library = host_library(suite)
    wanted = {s for s in exports(library) if ONE_SIDED.fullmatch(s) or CONVERSIONS.fullmatch(s)}
    expect(len(wanted) > 100, f"{library} to export the one-sided calls")
    wanted = {s for s in wanted if not PREDEFINED_CALLBACKS.fullmatch(s)}
    if suite.host.abi == "mpich":  # where these are casts
        wanted = {s for s in wanted if not CONVERSIONS.fullmatch(s)}
    if suite.host.abi == "abi":  # these serve MPICH's own Fortran library, which has its own ABI
        wanted = {s for s in wanted if not s.startswith("MPII_")}
    # Intel MPI's own notified access; farside steps aside for a program that uses it.
    wanted = {s for s in wanted if not re.fullmatch(r"P?MPIX_Win_\w+_notify\w*", s)}
    ours = exports(suite.args.preload)
    expect(wanted <= ours, f"replacements for {sorted(wanted - ours)}")
    leaked = {s for s in ours if not re.match(r"(?i)p?mpi|ompi_win_|ucp_worker_progress$", s)}
    expect(not leaked, f"no export of {sorted(leaked)}")


def disable(suite: Suite) -> None:
    host = suite.host.setting(FARSIDE_DISABLE="1")
    test = suite.program("mpi_test")
    suite.passes(host.run(2, test, "shared_memory_is_contiguous"), carried=False)
    # The stock MPIs get some callbacks wrong, so the test is that nothing changes.
    jobs: list[tuple[int, list[str | Path]]] = [(2, [test, "own_handler_outlives_its_handle"])]
    jobs += [(1, [program]) for program in fortran_programs(suite)]
    for ranks, command in jobs:
        ours, stock = host.run(ranks, *command), host.stock().run(ranks, *command)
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


def subprocesses(suite: Suite) -> None:
    """A process that merely inherits LD_PRELOAD loads nothing else, and hears nothing."""

    def libraries(run: Run) -> set[str]:
        return set(re.findall(r"/([^/]+\.so\S*)$", run.out, re.M))

    ours = suite.host.run(1, "cat", "/proc/self/maps")
    added = libraries(ours) - libraries(suite.host.stock().run(1, "cat", "/proc/self/maps"))
    added = {name for name in added if not re.match(r"lib(m|dl|pthread)[.-]", name)}
    expect(added == {suite.args.preload.name} and not ours.err, f"no {added}", ours)


def loaded_late(suite: Suite, *libraries: Path) -> list[str | Path]:
    """The command for lifetime.c in a process that starts without an MPI."""
    module = suite.library("module.so", HERE / "lifetime.c", "-Wl,--no-as-needed", *libraries)
    return [sys.executable, "-c", LATE, module]


def late_host(suite: Suite) -> None:
    suite.passes(suite.host.run(2, *loaded_late(suite), "request"))


def tools(suite: Suite) -> None:
    """A profiling tool sees every call, wherever it comes in the process."""
    source, preload = HERE / "programs/tool.c", suite.host.rank_env["LD_PRELOAD"]
    tool = suite.library("libtool.so", source)
    program = suite.program("lifetime")
    linked_with_tool = suite.compile(suite.host.mpicc, "profiled", HERE / "lifetime.c", tool)
    seen = "the tool saw init=1 wait=1 put=1 fence=2"
    for preloads, command in (
        (preload, [linked_with_tool]),
        (preload, loaded_late(suite, tool)),
        (f"{tool}:{preload}", [program]),
        (f"{preload}:{tool}", [program]),
    ):
        run = suite.host.setting(LD_PRELOAD=preloads).run(2, *command, "request")
        suite.passes(run)
        expect(run.out.count(seen) == 2, seen, run)


def stands_aside(suite: Suite, run: Run, explanation: str) -> None:
    suite.passes(run, carried=False)
    expect(len(run.messages) == 1 and explanation in run.messages[0], explanation, run)


def wrong_library(suite: Suite) -> None:
    right = suite.args.preload.resolve()
    other = "mpich" if suite.host.family == "openmpi" else "openmpi"
    wrong = right.with_name(f"libfarside-{other}.so")
    if not wrong.exists():
        raise Unavailable(f"{wrong.name} was not built")
    host, program = suite.host.setting(LD_PRELOAD=str(wrong)), suite.program("lifetime")
    for command in [program], loaded_late(suite):
        stands_aside(suite, host.run(2, *command, "request"), f"needs {right.name}")
    for both in f"{wrong}:{right}", f"{right}:{wrong}":
        run = suite.host.setting(LD_PRELOAD=both).run(2, program, "request")
        suite.passes(run)
        expect(not run.messages, "no complaint where one library fits", run)


def unknown_release(suite: Suite) -> None:
    future = suite.library("libfuture.so", HERE / "programs/future.c")
    host = suite.host.setting(LD_PRELOAD=f"{suite.host.rank_env['LD_PRELOAD']}:{future}")
    run = host.setting(FARSIDE_REPORT="on").run(2, suite.program("lifetime"), "request")
    stands_aside(suite, run, "99.0")
    told = re.findall("farside report: none, .*99.0.*FARSIDE_MPICC", run.err)
    expect(len(told) == 1, "one report that says what to do", run)


def other_name(suite: Suite) -> None:
    if suite.host.family == "openmpi":
        raise Unavailable("only its release tells Open MPI's ABI")
    renamed = suite.library("librenamed.so", HERE / "programs/future.c", "-DRENAMED")
    host = suite.host.setting(LD_PRELOAD=f"{suite.host.rank_env['LD_PRELOAD']}:{renamed}")
    suite.passes(host.run(2, suite.program("lifetime"), "request"))


def hosts_notifications(suite: Suite) -> None:
    if "MPIX_Win_create_notify" not in exports(host_library(suite)):
        raise Unavailable("this MPI has no notified access of its own")
    source = HERE / "programs/intel_notify.c"
    program = suite.compile(suite.host.mpicc, "intel_notify", source)
    ours, stock = suite.host.run(2, program), suite.host.stock().run(2, program)
    stands_aside(suite, ours, "MPIX_Win_create_notify")
    expect(sorted(ours.out.split()) == sorted(stock.out.split()), f"{stock.out!r}", ours)


def standard_abi(suite: Suite) -> None:
    program = suite.compile(f"{suite.host.mpicc}_abi", "standard", HERE / "lifetime.c")
    stands_aside(suite, suite.host.run(2, program, "request"), "needs libfarside-abi.so")


def late_to_finalize(suite: Suite) -> None:
    """Over TCP, MPICH would hang if the later rank ran its loop before closing its endpoints."""
    host = suite.host.setting(UCX_TLS="tcp,self", MPIR_CVAR_NOLOCAL="1")
    suite.passes(host.run(2, suite.program("lifetime"), "late"), carried=None)


def plans(suite: Suite) -> None:
    """Persistent all-to-alls go through farside if all ranks ask, and otherwise do not."""
    if "MPI_Alltoallw_init" not in exports(host_library(suite)):
        raise Unavailable("this MPI has no persistent collectives")
    if suite.host.is_intel:
        alltoalls.never_planned(suite)
        return
    alltoalls.asked(suite)
    alltoalls.by_setting(suite)
    alltoalls.unasked(suite)


CHECKS: list[Check] = [symbols, disable, no_window, linked, subprocesses, late_host, tools]
CHECKS += [wrong_library, unknown_release, standard_abi, late_to_finalize, plans]
CHECKS += [other_name, hosts_notifications]
