#!/usr/bin/env python3
"""Times real programs with and without farside, checks their answers, and prints a table.

Each program runs on two pinned ranks with one BLAS thread, on each MPI that Debian builds it for.
The stock MPI and farside take turns, and a speed-up is the median of the turns' ratios. A time is
that of the whole job; for PETSc, that of the solve. The table goes to standard output, and a line
for each job to standard error.

The exit status is 1 if a job under farside failed, hung, gave a wrong answer or did not use
farside, and else 77 if a program is not installed. A failure of the stock MPI is only reported.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[2]
sys.dont_write_bytecode = True
sys.path.append(str(ROOT / "tests/mpi"))
import hosts  # noqa: E402
from checks import Failure, Suite, Unavailable  # noqa: E402
from hosts import Host, Run  # noqa: E402
from workloads import WORKLOADS, Command, Workload  # noqa: E402

MPIS = {"mpich": "MPICH", "openmpi": "Open MPI"}
NETWORKS = {"shm": "shared memory", "tcp": "TCP"}
WRONG = "gives a wrong answer"
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "BAGEL")}


@dataclass
class Side:
    """One way to run a workload, and how that went."""

    name: str
    host: Host
    command: Command
    seconds: list[float] = field(default_factory=list)
    fault: str = ""

    @property
    def timed(self) -> bool:
        """A fault ends the turns, except that a stock MPI's wrong answer still has a time."""
        return not self.fault or (self.fault == WRONG and self.name != "farside")


@dataclass
class Cell:
    """A workload on one MPI and network."""

    farside: Side
    stock: Side | None = None
    two_sided: Side | None = None

    @property
    def sides(self) -> list[Side]:
        return [side for side in (self.stock, self.farside, self.two_sided) if side]


Column = tuple[str, str]
Results = dict[str, dict[Column, Cell]]


def title(column: Column) -> str:
    return f"{MPIS[column[0]]}, {NETWORKS[column[1]]}"


def choose_host(args: argparse.Namespace, family: str, network: str) -> Host:
    library = args.libraries / f"libfarside-{family}.so"
    if not library.exists():
        raise Unavailable(f"there is no {library}")
    options = [f"--preload={library}", f"--network={network}", f"--timeout={args.timeout}"]
    host = hosts.choose(hosts.parser(None).parse_args(options))
    host = replace(host, env=host.env | ONE_THREAD)
    if args.short:  # runs beside other tests, and must not meet MPICH's hang over TCP
        return host
    if network == "tcp":  # for the stock MPI too, which must not share memory either
        host.env |= {"UCX_TLS": "tcp,self", "OMPI_MCA_osc": "pt2pt"}
    return host.pinned()


def answer_of(workload: Workload, run: Run) -> float | None:
    answers = re.findall(workload.answer, run.out)
    return float(answers[-1]) if answers else None


def judge(workload: Workload, expected: float, side: Side, run: Run) -> str:
    """What went wrong, if anything did."""
    answer = answer_of(workload, run)
    right = answer is not None and abs(answer - expected) <= workload.tolerance
    if run.status is None:
        return "hangs after the answer" if right else "hangs"
    if run.status != 0 or answer is None:
        return "fails"
    if not right:
        return WRONG
    if side.name == "farside" and not side.host.carried(run.counters):
        return f"has no traffic on the route '{side.host.route}'"
    if side.name != "farside" and run.counters:
        return "has farside in it"
    return ""


def take_turn(workload: Workload, expected: float, side: Side, label: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        start = time.monotonic()
        run = side.host.run(2, *side.command, cwd=scratch)
        seconds = time.monotonic() - start
    fault = judge(workload, expected, side, run)
    side.fault = fault or side.fault
    if not side.timed:
        print(f"{label}: {side.name} {fault}; expected {expected}: {run}", file=sys.stderr)
        return
    if workload.clock:
        seconds = float(re.findall(workload.clock, run.out)[-1])
    side.seconds.append(seconds)
    traffic = f"; {hosts.describe(run.counters)}" if run.counters else ""
    verdict = f"gives {answer_of(workload, run)} for {expected}" if fault else "is right"
    print(f"{label}: {side.name} {verdict}, {seconds:.2f} s{traffic}", file=sys.stderr)


def measure(workload: Workload, column: Column, args: argparse.Namespace, scratch: Path) -> Cell:
    host = choose_host(args, *column)
    if column[1] == "shm":
        host = replace(host, route=workload.same_host_route)
    size = workload.short if args.short else workload.full
    command = workload.prepare(Suite(host, args, scratch), size)
    cell = Cell(Side("farside", host, command + workload.one_sided))
    if not args.short:
        stock = host.stock().setting(**workload.stock_needs.get(column, {}))
        cell.stock = Side("stock", stock, cell.farside.command)
        if workload.two_sided:
            cell.two_sided = Side("two-sided", stock, command + workload.two_sided)
    for turn in range(1 if args.short else args.turns):
        for side in reversed(cell.sides) if turn % 2 else cell.sides:
            if side.timed:
                take_turn(workload, size.answer, side, f"{workload.title}; {title(column)}")
    return cell


def ratio(over: Side | None, under: Side | None) -> str:
    if not over or not under:
        return ""
    faults = "; ".join(f"{side.name} {side.fault}" for side in (over, under) if side.fault)
    if not (over.timed and under.timed):
        return faults
    middle = median(a / b for a, b in zip(over.seconds, under.seconds, strict=True))
    return f"{middle:.2f} ({faults})" if faults else f"{middle:.2f}"


def medians(cell: Cell) -> str:
    return " / ".join(f"{median(side.seconds):.2f}" if side.timed else "-" for side in cell.sides)


def print_table(heading: str, columns: list[Column], rows: dict[str, dict[Column, str]]) -> None:
    print(f"\n| {heading} | {' | '.join(map(title, columns))} |")
    print("|---|" + "--:|" * len(columns))
    for name, row in rows.items():
        print(f"| {name} | {' | '.join(row.get(column, '') for column in columns)} |")


def report(results: Results, columns: list[Column]) -> None:
    speedups, two_sided, seconds = {}, {}, {}
    for name, row in results.items():
        speedups[name] = {at: ratio(cell.stock, cell.farside) for at, cell in row.items()}
        seconds[name] = {at: medians(cell) for at, cell in row.items()}
        if any(cell.two_sided for cell in row.values()):
            for side in "farside", "stock":
                two_sided[f"{name}, {side}"] = {
                    at: ratio(getattr(cell, side), cell.two_sided) for at, cell in row.items()
                }
    print_table("Speed-up on two ranks", columns, speedups)
    if two_sided:
        used = [at for at in columns if any(at in row for row in two_sided.values())]
        print_table("Time over that of the two-sided default", used, two_sided)
    print_table("Seconds: stock / farside / two-sided", columns, seconds)


def parse_arguments() -> argparse.Namespace:
    p = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    p.add_argument("programs", nargs="*", help=f"of {', '.join(WORKLOADS)}; or bagel, nwchem")
    p.add_argument(
        "--libraries",
        type=Path,
        default=ROOT / "build",
        metavar="FOLDER",
        help="where libfarside-*.so are (default: build)",
    )
    p.add_argument("--turns", type=int, default=3, help="of each side (default: 3)")
    p.add_argument("--mpi", action="append", choices=MPIS, help="only this one")
    p.add_argument("--network", action="append", choices=NETWORKS, help="only this one")
    p.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help="for each job")
    p.add_argument("--short", action="store_true", help="small inputs, farside only, no table")
    args = p.parse_args()
    if args.turns < 1:
        p.error("--turns must be at least 1")
    chosen = []
    for word in args.programs or WORKLOADS:
        names = [name for name in WORKLOADS if word in (name, name.split("-")[0])]
        chosen += names or p.error(f"there is no program {word}")
    args.programs = list(dict.fromkeys(chosen))
    return args


def main() -> int:
    args = parse_arguments()
    for name in [name for name in os.environ if name.startswith(("ARMCI_", "PETSC_OPTIONS"))]:
        del os.environ[name]
    blas = next(Path("/usr/lib").glob("*/libblas.so.3"), Path("libblas.so.3")).resolve()
    if not args.short and "openblas" not in str(blas):
        sys.exit(f"{blas} is not OpenBLAS, and would hide MPI's share: install libopenblas0-serial")

    columns = [(mpi, net) for mpi in args.mpi or MPIS for net in args.network or NETWORKS]
    results: Results = {}
    skipped = broken = False
    with tempfile.TemporaryDirectory() as scratch:
        for workload in (WORKLOADS[name] for name in args.programs):
            for column in (column for column in columns if column[0] in workload.mpis):
                try:
                    cell = measure(workload, column, args, Path(scratch))
                except (Unavailable, Failure) as reason:
                    print(f"{workload.title}; {title(column)}: left out: {reason}", file=sys.stderr)
                    skipped, broken = True, broken or isinstance(reason, Failure)
                else:
                    results.setdefault(workload.title, {})[column] = cell
                    broken = broken or bool(cell.farside.fault)
    if results and not args.short:
        report(results, columns)
    return 1 if broken else hosts.SKIPPED if skipped or not results else 0


if __name__ == "__main__":
    sys.exit(main())
