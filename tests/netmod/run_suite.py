#!/usr/bin/env python3
"""Runs the RMA tests of MPICH's own suite on farside. The first run builds them into a cache.

  run_suite.py --netmod build/mpich
  run_suite.py --preload build/libfarside-openmpi.so --network tcp --share 1/4

A test passes if it prints "No Errors" and nothing else, exits with 0, and farside's counters show
that farside held its windows. The exit status is 77 if MPICH's source cannot be had.
"""

import argparse
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.append(str(Path(__file__).resolve().parents[1] / "mpi"))
import hosts  # noqa: E402
import suite_build  # noqa: E402
from hosts import Host  # noqa: E402
from suite_build import Test  # noqa: E402

HOST_FAILURES = Path(__file__).with_name("host-failures.txt")
# Tests that make no window: accumulates skip mixed types, and some need several ranks on a host.
WINDOWLESS = r"rma/(allocmem|accfence2_am|win_shared_put_flush_get) |.*/(acc|lock)\w+ .*\+"
WINDOWLESS_OVER_TCP = r"rma/(fence_shm|win_shared_(create|zerobyte|query_null|\w+_flush_load))"


@dataclass
class Outcome:
    verdict: str
    detail: str = ""
    output: str = ""
    seconds: float = 0
    counters: Counter[str] = field(default_factory=Counter)


def name_of(host: Host, args: argparse.Namespace) -> str:
    return "netmod" if args.netmod else "component" if args.component else host.family


def fault(status: int | None, lines: list[str], accounted_for: bool) -> str:
    if status != 0:
        return "timed out" if status is None else f"exit status {status}"
    if [line.strip().lower() for line in lines if line.strip()] != ["no errors"]:
        return "unexpected output"
    return "" if accounted_for else "farside counted no window"


def blame_on_host(setup: str, test: Test, evidence: str) -> str:
    """The listed reason for a failure, if the failure looks as the list says it does."""
    for entry in HOST_FAILURES.read_text().splitlines():
        if entry.strip() and not entry.startswith("#"):
            where, tests, symptom, reason = (part.strip() for part in entry.split(" | "))
            if (
                re.fullmatch(where, setup)
                and re.fullmatch(tests, test.program.name)
                and re.search(symptom, evidence, re.DOTALL)
            ):
                return reason
    return ""


def run_test(test: Test, host: Host, args: argparse.Namespace) -> Outcome:
    start = time.monotonic()
    # Open MPI's jobs remove a folder that they share, as others are about to use it.
    with tempfile.TemporaryDirectory() as folder:
        host = replace(host, env=host.env | {"TMPDIR": folder})
        run = host.run(test.ranks, test.program, *test.arguments)
    counters, lines = run.counters, run.out.splitlines() + run.complaints
    outcome = Outcome("passed", "", "\n".join(lines), time.monotonic() - start, counters)
    patterns = [WINDOWLESS, WINDOWLESS_OVER_TCP] if args.network == "tcp" else [WINDOWLESS]
    windowless = re.match("|".join(patterns), str(test))
    if problem := fault(run.status, lines, bool(counters["windows"] or windowless)):
        reason = blame_on_host(
            f"{name_of(host, args)}/{args.network}", test, f"{problem}\n{outcome.output}"
        )
        outcome.verdict = "failed in the host" if reason else "FAILED"
        outcome.detail = reason or problem
    return outcome


def show(test: Test, outcome: Outcome, verbose: bool) -> None:
    if outcome.detail or verbose:
        print(f"{outcome.verdict}: {test} ({outcome.seconds:.1f} s) {outcome.detail}", flush=True)
    if outcome.verdict == "FAILED":
        for line in outcome.output.splitlines()[:12]:
            print(f"    {line}", flush=True)


def run_all(tests: list[Test], host: Host, args: argparse.Namespace) -> list[Outcome]:
    def attempt(test: Test) -> Outcome:
        outcome = run_test(test, host, args)
        show(test, outcome, args.verbose)
        return outcome

    with ThreadPoolExecutor(args.jobs) as pool:
        return list(pool.map(attempt, tests))


def summarise(
    tests: list[Test], outcomes: list[Outcome], expected: str, args: argparse.Namespace
) -> bool:
    for name in args.lists:
        tally = Counter(o.verdict for i, o in enumerate(outcomes) if tests[i].list_name == name)
        if tally:
            print(f"{name}: " + ", ".join(f"{n} {verdict}" for verdict, n in tally.most_common()))
    total = sum((outcome.counters for outcome in outcomes), Counter[str]())
    print(f"farside carried: {hosts.describe(total)}")
    proved = args.only or total[expected]
    if not proved:
        print(f"FAILED: no operation took the route {expected}")
    return bool(proved) and all(outcome.verdict != "FAILED" for outcome in outcomes)


def parse_arguments() -> argparse.Namespace:
    p = hosts.parser(__doc__)
    p.add_argument("--env", action="append", default=[], metavar="NAME=VALUE")
    lists = list(suite_build.LISTS)
    p.add_argument("--lists", nargs="+", choices=lists, default=lists[:-1], help="all but the last")
    p.add_argument("--only", metavar="REGEX", help="only the tests whose line matches")
    p.add_argument("--share", default="1/1", metavar="K/N", help="the Kth of every N tests")
    p.add_argument("--jobs", type=int, default=1, help="how many tests run at once")
    p.add_argument("--source", type=Path, help="MPICH's tarball or directory")
    p.add_argument("--cache", type=Path, default=suite_build.default_cache())
    p.add_argument("--verbose", action="store_true", help="also list the tests that pass")
    return p.parse_args()


def main() -> int:
    args = parse_arguments()
    host = hosts.choose(args)
    host.env |= dict(pair.split("=", 1) for pair in args.env)
    # Programs built for Debian's MPICH run on the netmod too, which saves building them twice.
    mpicc = args.mpicc or (args.netmod and shutil.which("mpicc.mpich")) or host.mpicc
    entry = suite_build.build(Path(hosts.require(mpicc)), args.source, args.cache)
    tests = [test for name in args.lists for test in suite_build.read_list(entry, name)]
    tests = [test for test in tests if re.search(args.only or "", str(test))]
    first, step = map(int, args.share.split("/"))
    tests = tests[first - 1 :: step]
    if not tests:
        sys.exit(f"no test matches {args.only}")
    return 0 if summarise(tests, run_all(tests, host, args), host.route, args) else 1


if __name__ == "__main__":
    sys.exit(main())
