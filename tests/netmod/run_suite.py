#!/usr/bin/env python3
"""Runs the RMA tests of MPICH's own suite on farside. The first run builds them into a cache.

  run_suite.py --netmod build/mpich
  run_suite.py --preload build/libfarside-openmpi.so --network tcp --budget 60

A test passes if it prints "No Errors" and nothing else, exits with 0, and farside's counters show
that farside held its windows. The exit status is 77 if MPICH's source cannot be had.
"""

import argparse
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

sys.dont_write_bytecode = True
import suite_build  # noqa: E402
from suite_build import Test  # noqa: E402

HOST_FAILURES = Path(__file__).with_name("host-failures.txt")
TOTALS = re.compile(r"farside\S*: total: (.*)")
STATISTICS = re.compile(r"farside\S*: (total:|window \d+ \(|the \d+ busiest|  )")
FINALIZE_SECONDS = 8
ROUTES = ["direct", "rdma", "frames"]
# Tests that make no window: accumulates skip mixed types, and some need several ranks on a host.
WINDOWLESS = r"rma/(allocmem|accfence2_am|win_shared_put_flush_get) |.*/(acc|lock)\w+ .*\+"
WINDOWLESS_OVER_TCP = r"rma/(fence_shm|win_shared_(create|zerobyte|query_null|\w+_flush_load))"


@dataclass
class Host:
    """An MPI with farside in it, and how to start a program there."""

    name: str
    mpicc: Path
    launcher: list[str]
    rank_env: dict[str, str]
    env: dict[str, str] = field(default_factory=dict)


@dataclass
class Outcome:
    verdict: str
    detail: str = ""
    output: str = ""
    seconds: float = 0
    counters: Counter[str] = field(default_factory=Counter)


def program(given: str) -> Path:
    return Path(shutil.which(given) or sys.exit(f"{given} is not found"))


def hydra(mpiexec: str) -> list[str]:
    return [str(program(mpiexec)), "-hosts", "127.0.0.1", "-iface", "lo"]


def choose_host(args: argparse.Namespace) -> Host:
    if args.netmod:
        prefix = args.netmod.resolve(strict=True)
        # Programs built for Debian's MPICH run on the netmod too, which saves building them twice.
        mpicc = program(args.mpicc or shutil.which("mpicc.mpich") or f"{prefix}/bin/mpicc")
        launcher = hydra(args.mpiexec or f"{prefix}/bin/mpiexec")
        return Host("netmod", mpicc, launcher, {"LD_LIBRARY_PATH": f"{prefix}/lib"})
    preload = {"LD_PRELOAD": str(args.preload.resolve(strict=True))}
    if "openmpi" not in args.preload.name:
        launcher = hydra(args.mpiexec or "mpiexec.mpich")
        return Host("mpich", program(args.mpicc or "mpicc.mpich"), launcher, preload)
    launcher = [str(program(args.mpiexec or "mpiexec.openmpi")), "--oversubscribe"]
    env = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_hwloc_base_binding_policy": "none",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "tcp,self" if args.network == "tcp" else "vader,self",
        "OMPI_MCA_btl_tcp_if_include": "lo",
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }
    return Host("openmpi", program(args.mpicc or "mpicc.openmpi"), launcher, preload, env)


def environment(host: Host, args: argparse.Namespace) -> dict[str, str]:
    env = {"UCX_NET_DEVICES": "lo", "UCX_WARN_UNUSED_ENV_VARS": "n", "FARSIDE_STATS": "1"}
    if args.network == "tcp":
        env |= {"UCX_TLS": "tcp,self", "MPIR_CVAR_NOLOCAL": "1"}
    if args.routes:
        env["FARSIDE_ROUTES"] = args.routes
    return {**os.environ, **host.env, **env, **dict(pair.split("=", 1) for pair in args.env)}


def await_end(job: subprocess.Popen[bytes], seconds: float) -> tuple[int | None, bytes, bytes]:
    """A test that has given its verdict has only MPI_Finalize left, and gets little time for it."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            out, err = job.communicate(timeout=0.5)
            return job.returncode, out, err
        except subprocess.TimeoutExpired as so_far:
            if b"No Errors" in (so_far.stdout or b""):
                deadline = min(deadline, time.monotonic() + FINALIZE_SECONDS)
            if time.monotonic() > deadline:
                return None, so_far.stdout or b"", so_far.stderr or b""


def launch(command: list[str], env: dict[str, str], seconds: float) -> tuple[int | None, str, str]:
    """The exit status, or None after a hang, then standard output and standard error."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=env, start_new_session=True, **pipes) as job:  # type: ignore[call-overload]
        status, out, err = await_end(job, seconds)
        if status is None:
            job.terminate()
            try:
                job.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                os.killpg(job.pid, signal.SIGKILL)
    return status, out.decode(errors="replace"), err.decode(errors="replace")


def split_statistics(err: str) -> tuple[Counter[str], list[str]]:
    """The sums of farside's counters over the ranks, and the lines that are not statistics."""
    counters: Counter[str] = Counter()
    for totals in TOTALS.findall(err):
        counters.update({name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", totals)})
    return counters, [line for line in err.splitlines() if not STATISTICS.match(line)]


def fault(status: int | None, lines: list[str], accounted_for: bool, all_ended: bool) -> str:
    clean = [line.strip().lower() for line in lines if line.strip()] == ["no errors"]
    if status is None:
        return "hung after farside had ended" if clean and all_ended else "timed out"
    if status:
        return f"exit status {status}"
    if not clean:
        return "unexpected output"
    return "" if accounted_for else "farside counted no window"


def blame_on_host(host: Host, network: str, test: Test, evidence: str) -> str:
    """The listed reason for a failure, if the failure looks as the list says it does."""
    for entry in HOST_FAILURES.read_text().splitlines():
        if entry.strip() and not entry.startswith("#"):
            where, tests, symptom, reason = (part.strip() for part in entry.split(" | "))
            if (
                re.fullmatch(where, f"{host.name}/{network}")
                and re.match(tests, str(test))
                and re.search(symptom, evidence, re.DOTALL)
            ):
                return reason
    return ""


def run_test(test: Test, host: Host, args: argparse.Namespace) -> Outcome:
    settings = [f"{name}={value}" for name, value in host.rank_env.items()]
    rank = ["env", *settings, str(test.program), *test.arguments]
    start = time.monotonic()
    # The launcher tears the lines of ranks that write at once; appending to a file does not.
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "errors")
        log.touch()
        logged = ["sh", "-c", 'exec "$@" 2>>"$0"', str(log), *rank]
        command = [*host.launcher, "-n", str(test.ranks), *logged]
        # Open MPI's jobs remove a folder that they share, as others are about to use it.
        env = environment(host, args) | {"TMPDIR": folder}
        status, out, err = launch(command, env, args.timeout)
        err += log.read_text(errors="replace")
    counters, complaints = split_statistics(err)
    lines = out.splitlines() + complaints
    outcome = Outcome("passed", "", "\n".join(lines), time.monotonic() - start, counters)
    patterns = [WINDOWLESS, WINDOWLESS_OVER_TCP] if args.network == "tcp" else [WINDOWLESS]
    windowless = re.match("|".join(patterns), str(test))
    all_ended = bool(len(TOTALS.findall(err)) == test.ranks or windowless)
    if problem := fault(status, lines, bool(counters["windows"] or windowless), all_ended):
        reason = blame_on_host(host, args.network, test, f"{problem}\n{outcome.output}")
        outcome.verdict = "failed in the host" if reason else "FAILED"
        outcome.detail = reason or problem
    return outcome


def show(test: Test, outcome: Outcome, verbose: bool) -> None:
    if outcome.detail or verbose:
        print(f"{outcome.verdict}: {test} ({outcome.seconds:.1f} s) {outcome.detail}", flush=True)
    if outcome.verdict == "FAILED":
        for line in outcome.output.splitlines()[:12]:
            print(f"    {line}", flush=True)


def run_all(tests: list[Test], host: Host, args: argparse.Namespace) -> dict[int, Outcome]:
    """Outcomes by index. Under a budget each set-up has an order of its own, to cover more."""
    order = list(range(len(tests)))
    if args.budget:
        random.Random(f"{host.name} {args.network} {args.routes}").shuffle(order)
    start = time.monotonic()

    def attempt(index: int) -> Outcome:
        if args.budget and time.monotonic() - start > args.budget:
            return Outcome("not run for lack of time")
        outcome = run_test(tests[index], host, args)
        show(tests[index], outcome, args.verbose)
        return outcome

    with ThreadPoolExecutor(args.jobs) as pool:
        return dict(zip(order, pool.map(attempt, order), strict=True))


def summarise(tests: list[Test], outcomes: dict[int, Outcome], args: argparse.Namespace) -> bool:
    for name in args.lists:
        tally = Counter(o.verdict for i, o in outcomes.items() if tests[i].list_name == name)
        if tally:
            print(f"{name}: " + ", ".join(f"{n} {verdict}" for verdict, n in tally.most_common()))
    total = sum((outcome.counters for outcome in outcomes.values()), Counter[str]())
    print("farside carried: " + " ".join(f"{key}={total[key]}" for key in ["windows", *ROUTES]))
    expected = args.routes or ("frames" if args.network == "tcp" else "direct")
    proved = args.only or any(total[route] for route in expected.split(","))
    if not proved:
        print(f"FAILED: no operation took the route {expected}")
    return bool(proved) and all(outcome.verdict != "FAILED" for outcome in outcomes.values())


def parse_arguments() -> argparse.Namespace:
    p = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    where = p.add_mutually_exclusive_group(required=True)
    where.add_argument("--netmod", type=Path, metavar="PREFIX", help="an MPICH built with farside")
    where.add_argument("--preload", type=Path, metavar="LIBRARY", help="for MPICH or Open MPI")
    p.add_argument("--mpicc", help="the host's compiler wrapper, if it is not Debian's")
    p.add_argument("--mpiexec", help="the host's launcher, if it is not Debian's")
    p.add_argument("--network", choices=["shm", "tcp"], default="shm")
    p.add_argument("--routes", default="", help="a value for FARSIDE_ROUTES, such as rdma")
    p.add_argument("--env", action="append", default=[], metavar="NAME=VALUE")
    lists = list(suite_build.LISTS)
    p.add_argument("--lists", nargs="+", choices=lists, default=lists[:-1], help="all but the last")
    p.add_argument("--only", metavar="REGEX", help="only the tests whose line matches")
    p.add_argument("--budget", type=float, metavar="SECONDS", help="start no test after this")
    p.add_argument("--timeout", type=float, default=180, metavar="SECONDS", help="for each test")
    p.add_argument("--jobs", type=int, default=1, help="how many tests run at once")
    p.add_argument("--source", type=Path, help="MPICH 4.0.2's tarball or directory")
    p.add_argument("--cache", type=Path, default=suite_build.default_cache())
    p.add_argument("--verbose", action="store_true", help="also list the tests that pass")
    return p.parse_args()


def main() -> int:
    args = parse_arguments()
    host = choose_host(args)
    entry = suite_build.build(host.mpicc, args.source, args.cache)
    tests = [test for name in args.lists for test in suite_build.read_list(entry, name)]
    tests = [test for test in tests if re.search(args.only or "", str(test))]
    if not tests:
        sys.exit(f"no test matches {args.only}")
    return 0 if summarise(tests, run_all(tests, host, args), args) else 1


if __name__ == "__main__":
    sys.exit(main())
