#!/usr/bin/env python3
"""Times what one-sided applications do on your MPI, with and without farside.

  farside-compare mpiexec -n 2 -bind-to core
  farside-compare --mpicc cc --output run.json srun -N 2 --ntasks-per-node 1

It compiles a plain MPI program in the current folder, which every rank must see, and starts it with
your launch command, on the stock MPI and on farside in turns. The program checks what it reads.
The launcher must be that of the compiler's MPI, and start two ranks or more.
The status is 1 if it does not, or if a workload was wrong or failed on farside.
"""

import argparse
import json
import math
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import geometric_mean, median

HERE = Path(__file__).resolve().parent
SOURCE = HERE / "@SOURCE_FROM_BINDIR@"
WINDOWS = ("allocate", "create")
HOSTS_OWN = "messages"  # it uses no window, and is no part of the mean
IN_A_TURN = 4  # workloads; few, so that both sides meet the machine in the same state

Cell = list[float] | str  # microseconds in each pass, or why there are none


@dataclass
class Side:
    """The stock MPI or farside, on one kind of window."""

    command: list[str]
    cells: dict[str, Cell] = field(default_factory=dict)
    errors: str = ""

    def times(self, workload: str) -> list[float]:
        cell = self.cells.get(workload, [])
        return [] if isinstance(cell, str) else cell

    def figure(self, workload: str) -> float | str:
        cell = self.cells.get(workload, "no time")
        return cell if isinstance(cell, str) else median(cell)


@dataclass
class Job:
    """What the launch command starts."""

    mpi: str
    ranks: int
    hosts: int


def launch(command: list[str], seconds: float) -> tuple[str, str]:
    """Its output and its errors, as far as it got."""
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as job:
        try:
            return job.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            job.terminate()  # a launcher then ends its ranks
            try:
                return job.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                return "", f"{command[0]} did not end"
        finally:
            if job.poll() is None:
                os.killpg(job.pid, signal.SIGKILL)


def measure(side: Side, workloads: list[str], seconds: float, deadline: float) -> None:
    """One more time for each. After a crash or a hang it goes on with the next workload."""
    left = [name for name in workloads if not isinstance(side.cells.get(name), str)]
    while left and time.monotonic() < deadline:
        output, errors = launch([*side.command, *left], min(seconds, deadline - time.monotonic()))
        for name, result in re.findall(r"(\w+) (wrong|[\d.e+-]+)$", output, re.M):
            if name in left:
                left.remove(name)
                wrong = result == "wrong"
                side.cells[name] = result if wrong else [*side.times(name), float(result)]
        if left and time.monotonic() < deadline:
            side.cells[left.pop(0)] = "failed"
            side.errors = side.errors or errors


def speedup(stock: Side, farside: Side, workload: str) -> float:
    ratios = [a / b for a, b in zip(stock.times(workload), farside.times(workload), strict=False)]
    return median(ratios) if ratios else math.nan


def spell(figure: float | str) -> str:
    if isinstance(figure, str):
        return figure
    return "" if math.isnan(figure) else f"{figure:,.0f}" if figure >= 100 else f"{figure:#.3g}"


def spread(sides: list[Side]) -> str:
    """How far the passes of a figure lie apart, as a share of that figure."""
    passes = [side.times(name) for side in sides for name in side.cells]
    shares = [(max(t) - min(t)) / median(t) for t in passes if len(t) > 1 and median(t) > 0]
    if not shares:
        return "unknown, with one pass"
    return f"{median(shares):.0%} between the passes of a typical figure, {max(shares):.0%} at most"


def heading_of(job: Job, report: str, sides: list[Side]) -> dict[str, str]:
    lists = re.findall(r"\]:   transports: (?!shared memory alone)(.*)", report)
    transports = sorted({name for names in lists for name in names.split()})
    return {
        "MPI": job.mpi,
        "ranks": f"{job.ranks} on {job.hosts} host{'s' * (job.hosts != 1)}",
        "transport": f"{' '.join(transports) or 'shared memory'}, for farside",
        "spread": spread(sides),
    }


def print_table(sides: dict[str, tuple[Side, Side]], workloads: list[str]) -> None:
    def line(title: str, cells: list[float | str]) -> None:
        print(f"{title:14}" + "".join(f"{spell(cell):>10}" for cell in cells))

    print(f"{'':14}" + "".join(f"{'MPI_Win_' + window:>30}" for window in sides))
    line("microseconds", ["stock", "farside", "speed-up"] * len(sides))
    for name in workloads:
        line(name, [x for a, b in sides.values() for x in row_of(a, b, name)])
    means: list[float | str] = []
    for stock, farside in sides.values():
        ratios = [speedup(stock, farside, name) for name in workloads if name != HOSTS_OWN]
        known = [ratio for ratio in ratios if not math.isnan(ratio)]
        means += ["", "", geometric_mean(known) if known else ""]
    line("geometric mean", means)


def row_of(stock: Side, farside: Side, workload: str) -> list[float | str]:
    return [stock.figure(workload), farside.figure(workload), speedup(stock, farside, workload)]


def figures_of(sides: dict[str, tuple[Side, Side]], workloads: list[str]) -> dict[str, object]:
    return {
        window: {
            title: {name: side.figure(name) for name in workloads}
            for title, side in zip(("stock", "farside"), pair, strict=True)
        }
        for window, pair in sides.items()
    }


def describe_job(command: list[str], seconds: float) -> Job:
    """Under another MPI's launcher each process is a job of its own, and would time itself."""
    output, errors = launch(command, seconds)
    sizes = [int(size) for size in re.findall(r"job of (\d+) ranks", output)]
    mpi = " ".join("".join(re.findall(r"\bmpi (.*)", output)[:1]).replace("Version:", "").split())
    advice = "use the launcher of the MPI that --mpicc compiles for"
    if not sizes:
        sys.exit(f"farside-compare: {shlex.join(command)} started no job; {advice}\n{errors}")
    if len(sizes) > 1:
        sys.exit(f"farside-compare: the launcher started {len(sizes)} jobs of {mpi}; {advice}")
    if sizes[0] < 2:
        sys.exit("farside-compare: the launcher started one rank, and it takes two or more")
    return Job(mpi, sizes[0], len(set(re.findall(r"\bhost (.*)", output))))


def check_farside_serves(command: list[str], seconds: float) -> str:
    """What farside says of itself. Without it, the table would compare the MPI with itself."""
    _, report = launch(command, seconds)
    if not re.search(r"total: windows=[1-9]", report):
        sys.exit(f"farside-compare: farside served no window under {shlex.join(command)}\n{report}")
    return report


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="farside-compare",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--mpicc", default="mpicc", help="the MPI's compiler (default: mpicc)")
    parser.add_argument("--window", choices=WINDOWS, help="only this kind")
    parser.add_argument("--only", metavar="NAMES", help="workloads, with commas between them")
    parser.add_argument("--passes", type=int, default=5, help="for each median (default: 5)")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for each launch")
    parser.add_argument("--budget", type=float, default=math.inf, help="seconds for the whole run")
    parser.add_argument("--output", type=Path, metavar="FILE", help="write the figures as JSON")
    parser.add_argument("launcher", nargs=argparse.REMAINDER, help="the launch command")
    options = parser.parse_args()
    if not options.launcher or options.passes < 1:
        parser.error("it needs a launch command, such as mpiexec -n 2, and one pass at least")
    return options


def compare(options: argparse.Namespace, program: str) -> int:
    deadline = time.monotonic() + options.budget
    subprocess.run([*shlex.split(options.mpicc), "-O2", SOURCE, "-o", program], check=True)
    known = subprocess.check_output([program], text=True).split()
    workloads = options.only.split(",") if options.only else known
    if unknown := set(workloads) - set(known):
        sys.exit(f"farside-compare: no workload {min(unknown)}; there are {', '.join(known)}")
    served = [str(HERE / "farside-run"), program]
    unserved = ["env", "FARSIDE_DISABLE=1", program]  # the MPI may have farside inside
    job = describe_job([*options.launcher, *unserved, "describe"], options.timeout)
    report = check_farside_serves(
        [*options.launcher, "env", "FARSIDE_STATS=1", *served, "create", "get_16k"], options.timeout
    )
    sides = {
        window: (
            Side([*options.launcher, *unserved, window]),
            Side([*options.launcher, *served, window]),
        )
        for window in ([options.window] if options.window else WINDOWS)
    }
    for _ in range(options.passes):
        for first in range(0, len(workloads), IN_A_TURN):
            for side in (side for pair in sides.values() for side in pair):
                measure(side, workloads[first : first + IN_A_TURN], options.timeout, deadline)
    heading = heading_of(job, report, [side for pair in sides.values() for side in pair])
    print("".join(f"{title + ':':14}{text}\n" for title, text in heading.items()))
    print_table(sides, workloads)
    if options.output:
        document = {"launcher": options.launcher, **asdict(job), "farside": report}
        document |= {title: heading[title] for title in ("transport", "spread")}
        document["windows"] = figures_of(sides, workloads)
        options.output.write_text(json.dumps(document, indent=1) + "\n")
    ours = [farside for _, farside in sides.values()]
    sys.stderr.write("".join(side.errors for side in ours))
    return int(any(isinstance(cell, str) for side in ours for cell in side.cells.values()))


def main() -> int:
    options = parse_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="farside-compare-", dir=Path.cwd()) as folder:
            return compare(options, f"{folder}/workloads")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"farside-compare: {error}")


if __name__ == "__main__":
    sys.exit(main())
