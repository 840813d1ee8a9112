"""Checks that windows go to the host where farside cannot serve them, and that nothing hangs."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

from checks import HERE, Check, Suite, Unavailable, expect
from hosts import Host, Run


def owners(suite: Suite) -> Path:
    built = suite.scratch / "owners"
    if built.exists():
        return built
    return suite.compile(suite.host.mpicc, built.name, HERE / "programs/owners.c", "-ldl")


def on_rank(rank: int, script: str) -> list[str]:
    """A wrapper that runs the shell script first, on one rank."""
    chosen = f'[ "${{PMI_RANK:-$OMPI_COMM_WORLD_RANK}}" = {rank} ]'
    return ["sh", "-c", f'if {chosen}; then {script}; fi; exec "$@"', "sh"]


def with_faults(suite: Suite, name: str, *macros: str) -> Host:
    library = suite.library(name, HERE / "programs/faults.c", *(f"-D{m}" for m in macros))
    return suite.host.setting(LD_PRELOAD=f"{suite.host.rank_env['LD_PRELOAD']}:{library}")


def passes(run: Run, reason: str | None = None) -> None:
    """With one line that gives the reason, or with none."""
    expect(run.status == 0 and "passed" in run.out, "the program to pass", run)
    said = len(run.messages) == 1 and re.search(reason, run.messages[0]) if reason else None
    expect(said or not (reason or run.messages), f"the explanation {reason}", run)


def no_context(suite: Suite) -> None:
    passes(suite.host.run(2, owners(suite), "farside"))
    for setting, reason in ("FARSIDE_ROUTES", "FARSIDE_ROUTES"), ("FARSIDE_UCX_TLS", "ucp_"):
        wrapper = on_rank(1, f"export {setting}=none-such")
        passes(suite.host.run(2, *wrapper, owners(suite), "host"), f"rank 1.*{reason}")


def no_memory_files(suite: Suite) -> None:
    host = with_faults(suite, "libnofiles.so", "NO_MEMORY_FILES")
    passes(host.run(2, owners(suite), "host"), "leaves windows")


def hosts_memory(suite: Suite) -> None:
    """MPI_Alloc_mem is farside's only where another rank can map what it gives."""
    for host, ranks, kind in (
        (suite.host, 2, "shared"),
        (suite.host, 1, "private"),
        (suite.host.setting(FARSIDE_ROUTES="rdma,frames"), 2, "private"),
        (with_faults(suite, "libnofiles.so", "NO_MEMORY_FILES"), 2, "private"),
    ):
        run = host.run(ranks, owners(suite), "memory")
        expect(run.status == 0 and run.out.count(kind) == ranks, f"{kind} memory", run)


def out_of_reach(suite: Suite) -> None:
    """With a network namespace too, a rank has no way to pass its memory."""
    host = suite.host.setting(UCX_POSIX_USE_PROC_LINK="n")
    alone = 'exec unshare -Urn sh -c \'ip link set lo up && exec "$@"\' sh "$@"'
    command = [*on_rank(1, alone), owners(suite), "host"]
    stock = replace(host, rank_env={"UCX_POSIX_USE_PROC_LINK": "n"}, seconds=10)
    if suite.host.family == "openmpi" or stock.run(2, *command).status != 0:
        raise Unavailable("the stock MPI does not start in a network namespace of its own")
    passes(host.run(2, *command), "share memory")


def foreign_fabric(suite: Suite) -> None:
    host = with_faults(suite, "libfabricated.so", "OPEN_FABRIC", "SEPARATE_HOSTS")
    passes(host.run(2, owners(suite), "world-to-host"), "/dev/cxi0")
    passes(host.setting(FARSIDE_UCX_TLS="tcp,self").run(2, owners(suite), "farside"))
    passes(with_faults(suite, "libone.so", "OPEN_FABRIC").run(2, owners(suite), "farside"))


def foreign_gpu(suite: Suite) -> None:
    name = "libze_loader.so"
    host = with_faults(suite, name)
    passes(host.run(2, owners(suite), "host"), name)
    passes(host.setting(FARSIDE_GPU="off").run(2, owners(suite), "farside"))
    passes(suite.host.run(2, owners(suite), "both", suite.scratch / name), f"rank 1.*{name}")


def without_cuda(suite: Suite, variable: str) -> Path:
    """The folder with a libcuda.so.1 that the variable names."""
    if b"cuMemcpy2DAsync" in suite.args.preload.read_bytes():
        raise Unavailable("this build has a back end for CUDA")
    if variable not in os.environ:
        raise Unavailable(f"{variable} is not set")
    return Path(os.environ[variable]).resolve()


def interpreter(suite: Suite) -> Path:
    """The same program, with the name by which Python is known."""
    flags = ["-rdynamic", "-Wl,--defsym=Py_IsInitialized=main", "-ldl"]
    return suite.compile(suite.host.mpicc, "interpreter", HERE / "programs/owners.c", *flags)


def driver_in_use(suite: Suite) -> None:
    """A started driver means nothing yet. A context does, and so does code that is made for it."""
    driver = without_cuda(suite, "FAKE_CUDA") / "libcuda.so.1"
    passes(suite.host.run(2, owners(suite), "driver", driver), "libcuda.so")
    flags = ["-Wl,--no-as-needed", driver, f"-Wl,-rpath,{driver.parent}", "-ldl"]
    linked = suite.compile(suite.host.mpicc, "with_cuda", HERE / "programs/owners.c", *flags)
    passes(suite.host.run(2, linked, "host"), "libcuda.so")
    # As a script's module, which makes its context later.
    flags = ["-shared", "-fPIC", *flags]
    module = suite.compile(suite.host.mpicc, "module.so", HERE / "programs/owners.c", *flags)
    passes(suite.host.run(2, owners(suite), "both", module), "rank 1.*libcuda.so")
    # A script may import such a module after it has made its window.
    passes(suite.host.run(2, interpreter(suite), "started", driver), "libcuda.so")


def driver_loaded_by_ucx(suite: Suite) -> None:
    host = suite.host.setting(LD_LIBRARY_PATH=str(without_cuda(suite, "CUDA_STUBS")))
    for program in owners(suite), interpreter(suite):
        passes(host.run(2, program, "loaded", "libcuda.so.1"))


def both_in_fortran(suite: Suite) -> None:
    if not shutil.which("gfortran"):
        raise Unavailable("gfortran is not installed")
    program = suite.compile(suite.host.mpifort, "both", "-w", HERE / "programs/owners.F90")
    run = suite.host.run(2, *on_rank(1, "export FARSIDE_ROUTES=none-such"), program)
    expect(run.status == 0 and run.counters["windows"] == 1, "one window of farside's", run)


def bypassing_tool(suite: Suite) -> None:
    """A tool behind farside that looks up the next MPI_Wait would give the host our requests."""
    tool = suite.library("libbypass.so", HERE / "programs/tool.c", "-DBY_LOOKUP", "-ldl")
    preload = suite.host.rank_env["LD_PRELOAD"]
    for preloads, reason in (f"{preload}:{tool}", tool.name), (f"{tool}:{preload}", None):
        run = suite.host.setting(LD_PRELOAD=preloads).run(2, suite.program("lifetime"), "request")
        passes(run, reason)
        expect("init=1 wait=1 put=1 fence=2" in run.out, "the tool to see every call", run)


def spawned_ranks(suite: Suite) -> None:
    host = suite.host
    if host.family == "openmpi":  # whose shared memory does not reach into another job
        host = replace(host, env=host.env | {"OMPI_MCA_btl": "tcp,self"})
    elif host.stock().run(1, owners(suite), "spawn").status != 0:
        raise Unavailable("the stock MPI cannot spawn")
    for scene in "spawn", "spawn-multiple":
        passes(host.setting(FARSIDE_STALL_TIME="77s").run(1, owners(suite), scene))


def absent_ranks(suite: Suite) -> None:
    """The job never ends by itself, so it is stopped once farside has spoken."""
    host = suite.host.setting(FARSIDE_STALL_TIME="1s")
    for absent in 0, 2:
        wrapper = on_rank(absent, "unset LD_PRELOAD")
        run = host.run(3, *wrapper, owners(suite), "farside", until="has waited")
        named = [message for message in run.messages if f"for rank {absent} to make" in message]
        expect(named, f"rank {absent} to be named", run)


def late_rank(suite: Suite) -> None:
    """A rank that is merely slow is named too, and no harm is done."""
    run = suite.host.setting(FARSIDE_STALL_TIME="200ms").run(2, owners(suite), "late")
    passes(run, "for rank 1 to make")


CHECKS: list[Check] = [no_context, no_memory_files, out_of_reach, foreign_fabric, foreign_gpu]
CHECKS += [both_in_fortran, bypassing_tool, spawned_ranks, absent_ranks, late_rank]
CHECKS += [hosts_memory, driver_in_use, driver_loaded_by_ucx]
