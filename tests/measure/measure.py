#!/usr/bin/env python3
"""Measures farside against its speed targets, and prints each figure beside its target.

Run it on an idle machine with two cores or more. It exits with 1 if a target is missed or a
measurement fails. A figure that needs a missing program (valgrind, ucx_perftest, an MPI) or a GPU
is skipped.
"""

import argparse
import json
import os
import shlex
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TIMEOUT = 120
NO_DEVICE = 77
UCX_TLS = {"shm": "shm,self", "tcp": "tcp,self"}
TCP = "--network tcp --window create"
RDMA = "FARSIDE_ROUTES=rdma"

Row = dict[str, Any]


class Skipped(Exception):
    """Something that the figure needs is missing."""


class Failed(Exception):
    """A program did not give its figure."""


@dataclass(frozen=True)
class Goal:
    """`measure` gives the figure, and the numbers that it comes from."""

    what: str
    measure: Callable[[], tuple[float, str]]
    at_least: float | None = None
    at_most: float | None = None

    def target(self) -> str:
        return f">= {self.at_least:g}" if self.at_most is None else f"<= {self.at_most:g}"

    def is_met(self, figure: float) -> bool:
        return (self.at_least is None or figure >= self.at_least) and (
            self.at_most is None or figure <= self.at_most
        )


@dataclass
class Setup:
    bench: str = ""
    mpi_prefixes: tuple[Path, ...] = ()
    verbose: bool = False
    current_pass: int = 0


setup = Setup()


def need(program: str) -> str:
    if not shutil.which(program):
        raise Skipped(f"{program} is not installed")
    return program


def start(command: list[str]) -> subprocess.Popen[str]:
    """Words of the form NAME=VALUE at the start of the command are settings."""
    if setup.verbose:
        print("+", shlex.join(command), file=sys.stderr)
    return subprocess.Popen(
        ["env", "UCX_NET_DEVICES=lo", *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run(command: list[str]) -> str:
    with start(command) as process:
        try:
            output, errors = process.communicate(timeout=TIMEOUT)
        except subprocess.TimeoutExpired:
            process.terminate()
            raise Failed(f"no end after {TIMEOUT} s: {shlex.join(command)}") from None
    reason = (errors.strip() or output.strip() or f"status {process.returncode}").splitlines()[0]
    if process.returncode == NO_DEVICE:
        raise Skipped(reason)
    if process.returncode:
        raise Failed(reason)
    return output


def bench_rows(arguments: str, settings: str = "") -> list[Row]:
    output = run([*settings.split(), setup.bench, "--json", "--quiet", *arguments.split()])
    return [row for table in json.loads(output)["tables"] for row in table["rows"]]


@cache
def rows_of_pass(arguments: str, settings: str, _number: int) -> list[Row]:
    return bench_rows(arguments, settings)


def bench(arguments: str, name: str | None = None, settings: str = "") -> Row:
    rows = rows_of_pass(arguments, settings, setup.current_pass)
    return next(row for row in rows if name in (None, row.get("name")))


def ratio(above: float, below: float, unit: str) -> tuple[float, str]:
    return above / below, f"{above:.4g} / {below:.4g} {unit}"


# Instruction counts


def profile(arguments: str, iterations: int) -> tuple[Counter[str], Counter[str]]:
    """How often each function was called, and the instructions of those calls, on all ranks."""
    calls: Counter[str] = Counter()
    cost: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        callgrind = [need("valgrind"), "-q", "--tool=callgrind", "--compress-strings=no"]
        command = [setup.bench, "--quiet", "--iterations", str(iterations), *arguments.split()]
        run(["FARSIDE_GPU=off", *callgrind, f"--callgrind-out-file={folder}/%p", *command])
        for path in Path(folder).iterdir():
            lines = iter(path.read_text(errors="replace").splitlines())
            callee = ""
            for line in lines:
                if line.startswith("cfn="):
                    callee = line.removeprefix("cfn=")
                elif line.startswith("calls="):
                    calls[callee] += int(line.removeprefix("calls=").split()[0])
                    cost[callee] += int(next(lines).split()[1])
    return calls, cost


@cache
def profiles(arguments: str) -> list[tuple[Counter[str], Counter[str]]]:
    return [profile(arguments, iterations) for iterations in (2000, 12000)]


def instructions(function: str, arguments: str) -> tuple[float, str]:
    """The difference between a short run and a long one leaves out what first calls cost."""
    (few_calls, few_cost), (calls, cost) = profiles(arguments)
    count = calls[function] - few_calls[function]
    if count <= 0:
        raise Failed(f"callgrind saw no calls of {function}")
    return (cost[function] - few_cost[function]) / count, f"mean of {count} calls"


def instruction_goals() -> Iterator[Goal]:
    put = "put --sizes 8 --batch 1"
    for what, function, arguments, limit in [
        ("direct 8-byte put", "farside_put_bytes", put, 50),
        ("its flush", "farside_win_flush", put, 25),
        ("direct fetch_and_op", "farside_fetch_and_op", "atomics --batch 1", 100),
        ("flush_all with nothing pending", "farside_win_flush_all", "sync", 25),
    ]:
        yield Goal(f"{what}, instructions", partial(instructions, function, arguments), None, limit)


# UCX by itself


def is_listening(port: int) -> bool:
    sockets = map(str.split, Path("/proc/net/tcp").read_text().splitlines())
    return any(fields[1].endswith(f":{port:04X}") and fields[3] == "0A" for fields in sockets)


def perftest_once(test: str, network: str, iterations: int) -> float:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    cores = sorted(os.sched_getaffinity(0))
    command = [f"UCX_TLS={UCX_TLS[network]}", need("ucx_perftest"), "-p", str(port)]
    with start([*command, "-c", str(cores[-1])]) as server:
        try:
            while server.poll() is None and not is_listening(port):
                time.sleep(0.01)
            options = f"-c {cores[0]} -t {test} -s 8 -n {iterations} -w 1000 -f -v"
            output = run([*command, *options.split(), "127.0.0.1"])
        finally:
            server.terminate()
    return 1e6 / float(output.strip().splitlines()[-1].split(",")[-1])


@cache
def perftest_us(test: str, network: str) -> float:
    """Microseconds for each 8-byte message of ucx_perftest, between two local processes."""
    iterations = 10_000 if network == "tcp" else 5_000_000
    return statistics.median(perftest_once(test, network, iterations) for _ in range(3))


def round_trip_us() -> float:
    return 2 * perftest_us("ucp_am_lat", "tcp")


def one_round_trip(what: str, arguments: str, name: str | None = None) -> Goal:
    """One round trip means nearer to one than to two."""

    def measure() -> tuple[float, str]:
        row = bench(f"{arguments} {TCP}", name)
        figure, numbers = ratio(row["latency_us"], round_trip_us(), "us")
        return figure, f"{numbers}; {row['messages']:.2f} messages sent"

    return Goal(f"TCP {what}, in UCX round trips", measure, at_most=1.5)


# Put and get


def of_reference(arguments: str) -> tuple[float, str]:
    row = bench(arguments)
    return ratio(row["bandwidth_mbs"], row["reference_mbs"], "MB/s")


def time_over_reference(arguments: str) -> tuple[float, str]:
    figure, numbers = of_reference(arguments)
    return 1 / figure, numbers


def rdma_rate(operation: str, network: str) -> float:
    row = bench(f"{operation} --sizes 8 --network {network}", settings=RDMA)
    if row["route"] != "rdma":
        raise Failed(f"the {operation} took the {row['route']} route")
    return float(row["rate_mops"])


def of_perftest(network: str) -> tuple[float, str]:
    return ratio(rdma_rate("put", network), 1 / perftest_us("ucp_put_bw", network), "M/s")


def over_rdma_route(operation: str) -> tuple[float, str]:
    rate = bench(f"{operation} --sizes 8 {TCP}")["rate_mops"]
    return ratio(rate, rdma_rate(operation, "tcp"), "M/s")


def footprint(arguments: str, settings: str = "") -> tuple[float, str]:
    rows = bench_rows(f"footprint --sizes 1g {arguments}", settings)
    growth = max(row[side] for row in rows for side in ("origin_mib", "target_mib"))
    return growth, f"the most of put and get, on either side; {rows[0]['route']} route"


def transfer_goals() -> Iterator[Goal]:
    for op in ("put", "get"):
        yield Goal(f"direct 1 MiB {op}, of memcpy", partial(of_reference, f"{op} --sizes 1m"), 0.9)
    for op in ("put", "get"):
        strided = f"{op} --sizes 32k --layout contiguous:strided --stride 4 --batch 1"
        what = f"direct {op} of 4,096 strided doubles, time over a loop's"
        yield Goal(what, partial(time_over_reference, strided), at_most=1.2)
    for network in UCX_TLS:
        what = f"RDMA route, 8-byte put rate on {network}, of ucx_perftest's"
        yield Goal(what, partial(of_perftest, network), 0.85)
    for op in ("put", "get"):
        yield Goal(f"TCP 8-byte {op} rate, over the RDMA route's", partial(over_rdma_route, op), 50)
    yield one_round_trip("put + flush", "put --sizes 8")


def footprint_goals() -> Iterator[Goal]:
    for side, arguments, settings in [
        ("target", f"--layout contiguous:strided {TCP}", ""),
        ("origin, RDMA route", f"--layout strided:contiguous {TCP}", RDMA),
    ]:
        what = f"1 GiB with a strided {side}, MiB beyond the buffers"
        yield Goal(what, partial(footprint, arguments, settings), at_most=32)


# Atomics, synchronisation and progress


def scaled_accumulate_rate() -> tuple[float, str]:
    rate = bench(f"acc --sizes 8 {TCP}")["rate_mops"]
    return rate * round_trip_us() / 12, f"{rate:.4g} M/s at {round_trip_us():.4g} us"


def notified_speedup() -> tuple[float, str]:
    row = bench(f"notify --sizes 8 {TCP}")
    return ratio(row["flagged_us"], row["notified_us"], "us")


def busy_target(activity: str) -> tuple[float, str]:
    busy, polling = (bench(f"busy {TCP}", name)["latency_us"] for name in (activity, "polling"))
    return ratio(busy, polling, "us")


def helper_cost(arguments: str) -> tuple[float, str]:
    """Runs with and without the thread take turns, and each one's best counts."""
    times: dict[str, list[float]] = {"thread": [], "manual": []}
    for _ in range(5):
        for mode, latencies in times.items():
            rows = bench_rows(f"put --sizes 8 --time 0.05 {arguments}", f"FARSIDE_PROGRESS={mode}")
            latencies.append(rows[0]["latency_us"])
    return ratio(min(times["thread"]), min(times["manual"]), "us")


def atomic_goals() -> Iterator[Goal]:
    total = partial(time_over_reference, "acc --sizes 64k --batch 1")
    yield Goal("direct 64 KiB sum of doubles, time over a loop's", total, at_most=1.2)
    yield one_round_trip("fetch_and_op + flush", "atomics", "fetch_and_op")
    yield one_round_trip("compare_and_swap + flush", "atomics", "compare_and_swap")
    yield one_round_trip("accumulate + flush", "acc --sizes 8")
    yield one_round_trip("get_accumulate + flush", "get-acc --sizes 8")
    yield one_round_trip("lock + put + unlock", "sync", "lock_exclusive+put+unlock")
    yield one_round_trip("put + fence", "sync", "put+fence")
    yield Goal("TCP 8-byte accumulates, M/s at a 12 us round trip", scaled_accumulate_rate, 15)
    yield Goal("TCP notified ping-pong, speed over a flag's", notified_speedup, 2)
    for activity in ("computing", "sleeping"):
        what = f"TCP latency to a {activity} target, over a polling one"
        yield Goal(what, partial(busy_target, activity), at_most=5)
    for route, arguments in [("direct", ""), ("shm frames", "--window create"), ("TCP", TCP)]:
        what = f"{route} put + flush, time with the helper thread over without"
        yield Goal(what, partial(helper_cost, arguments), at_most=1.05)


# Scaling


def growth(arguments: str, unit: str) -> tuple[float, str]:
    row = bench(f"scaling {arguments}", unit)
    return ratio(row["large_ns"], row["small_ns"], "ns")


def scaling_goals() -> Iterator[Goal]:
    units = ["bytes", "strided_blocks", "indexed_blocks", "puts_in_flight", "rgets_in_flight"]
    units += ["live_windows", "attachments"]
    for route, arguments in [("direct", "-m alloc"), ("shm frames", "-w create"), ("TCP", TCP)]:
        for unit in units:
            what = f"{route}, ten times the {unit.replace('_', ' ')}, time for each"
            yield Goal(what, partial(growth, arguments, unit), at_most=1.5)


# Full nodes


def all_peers(ranks: int, key: str) -> tuple[float, str]:
    rows = rows_of_pass(f"peers -w create -n {ranks}", "", 0)
    return rows[-1][key], f"{rows[0][key]:g} with one peer in use"


def threads_speedup(window: str) -> tuple[float, str]:
    one, two = bench_rows(f"threads -n 3 -w {window}")
    return ratio(two["rate_mops"], one["rate_mops"], "M/s")


def node_goals() -> Iterator[Goal]:
    for ranks in (4, 16, 64):
        for what, key, most in [
            ("MiB of shared memory a rank", "shared_mib", 4),
            ("descriptors", "descriptors", 16 + ranks),
        ]:
            yield Goal(f"{ranks} ranks, {what}", partial(all_peers, ranks, key), at_most=most)
        what = f"{ranks} ranks, instructions for an idle poll"
        yield Goal(what, partial(poll_instructions, ranks), at_most=200)
    what = "two threads on sleeping targets, accumulate rate over one's"
    yield Goal(what, partial(threads_speedup, "allocate"), 1.7)


def poll_instructions(ranks: int) -> tuple[float, str]:
    """Only the polls that are timed count, as others have work to do."""
    calls, cost = profile(f"peers -w create -n {ranks}", 1)
    return cost["poll_idly"] / calls["poll_idly"], f"mean of {calls['poll_idly']} calls"


# The exchange


def stock_mpis() -> Iterator[tuple[str, list[str], str]]:
    """The name, compiler and launcher of Debian's MPIs, and of those given with --mpi."""
    for name in ("mpich", "openmpi"):
        if shutil.which(f"mpicc.{name}"):
            yield name, [f"mpicc.{name}"], f"mpiexec.{name}"
    for prefix in setup.mpi_prefixes:
        compiler = [f"{prefix}/bin/mpicc", f"-Wl,-rpath,{prefix}/lib"]
        yield prefix.name, compiler, f"{prefix}/bin/mpiexec"


def launch_commands(launcher: str, network: str) -> list[str]:
    """Open MPI gets one try on its own transports and one on UCX."""
    tcp = network == "tcp"
    settings = "UCX_TLS=tcp,self MPIR_CVAR_NOLOCAL=1" if tcp else ""
    if "HYDRA" in run([launcher, "--version"]):
        return [f"{settings} {shlex.quote(launcher)} -hosts 127.0.0.1 -iface lo -bind-to core"]
    command = f"{settings} OMPI_MCA_oob_tcp_if_include=lo {shlex.quote(launcher)}"
    command += " --allow-run-as-root --oversubscribe --bind-to hwthread --mca mpi_yield_when_idle 0"
    btl = "tcp,self --mca btl_tcp_if_include lo" if tcp else "vader,self"
    any_ucx = "--mca opal_common_ucx_tls any --mca opal_common_ucx_devices any"
    return [f"{command} --mca btl {btl} --mca pml {pml}" for pml in ("ob1", f"^cm {any_ucx}")]


def alltoallw_us(compiler: list[str], launcher: str, network: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/alltoallw"
        run(["MPICH_CC=cc", "OMPI_CC=cc", *compiler, "-O2", f"{HERE}/alltoallw.c", "-o", program])
        commands = map(shlex.split, launch_commands(launcher, network))
        return min(float(run([*command, "-n", "2", program]).split()[-1]) for command in commands)


def transpose_speedup(network: str) -> tuple[float, str]:
    times = {name: alltoallw_us(cc, launcher, network) for name, cc, launcher in stock_mpis()}
    if not times:
        raise Skipped("no MPI is installed; name one with --mpi")
    best = min(times, key=times.__getitem__)
    ours = bench(f"transpose --sizes 64m --time 0.5 --network {network}", "slab")["latency_us"]
    figure, numbers = ratio(times[best] / 1000, ours / 1000, "ms")
    return figure, f"{numbers}; the best of {len(times)} is {best}"


def exchange_goals() -> Iterator[Goal]:
    for network, least in [("shm", 1.5), ("tcp", 1)]:
        what = f"2,048 x 2,048 complex transpose on {network}, speed over MPI_Alltoallw's"
        yield Goal(what, partial(transpose_speedup, network), least)


# GPUs


def device_latency(kind: str) -> tuple[float, str]:
    row = bench(f"put --sizes 8 --batch 16 --memory {kind}")
    return ratio(row["latency_us"], row["reference_us"], "us")


def gpu_goals() -> Iterator[Goal]:
    kind = "hip" if Path("/dev/kfd").exists() else "cuda"
    for what, arguments, least in [
        ("64 MiB put, device to device, of the driver's copy", f"put -s 64m -m {kind}", 0.9),
        ("64 MiB put, pinned to device, of a pinned copy", f"put -s 64m -m pinned:{kind}", 0.8),
        ("64 MiB get, device to pinned, of a pinned copy", f"get -s 64m -m pinned:{kind}", 0.8),
        ("64 MiB put, host to device, of a pinned copy", f"put -s 64m -m host:{kind}", 0.8),
        ("64 MiB get, device to host, of a pinned copy", f"get -s 64m -m host:{kind}", 0.8),
        ("a million strided doubles, over staging", f"put -s 8000000 -l strided -m {kind}", 10),
        ("64 MiB sum, over staging", f"acc -s 64m -m {kind}", 10),
    ]:
        yield Goal(f"{kind}: {what}", partial(of_reference, arguments), least)
    what = f"{kind}: 8-byte put + flush, time over a copy and a synchronise"
    yield Goal(what, partial(device_latency, kind), at_most=1.3)


SECTIONS = {
    "instructions": instruction_goals,
    "transfers": transfer_goals,
    "atomics": atomic_goals,
    "scaling": scaling_goals,
    "nodes": node_goals,
    "exchange": exchange_goals,
    "footprint": footprint_goals,
    "gpu": gpu_goals,
}
EXACT = {"instructions", "footprint"}


def measure_in_pass(goal: Goal, number: int) -> tuple[float, str]:
    setup.current_pass = number
    return goal.measure()


def judge(goal: Goal, passes: int) -> tuple[str, str, str]:
    """The median pass's figure, the verdict and a remark."""
    try:
        results = sorted(measure_in_pass(goal, number) for number in range(passes))
    except Skipped as reason:
        return "-", "skipped", str(reason)
    except Failed as reason:
        return "-", "FAILED", str(reason)
    figure, numbers = results[len(results) // 2]
    return f"{figure:.2f}", "met" if goal.is_met(figure) else "MISSED", numbers


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build", metavar="FOLDER")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--mpi", action="append", type=Path, default=[], metavar="PREFIX",
                        help="one more MPI to compare the transpose with")  # fmt: skip
    parser.add_argument("--passes", type=int, default=3, help="of each timing; the median counts")
    parser.add_argument("--markdown", action="store_true", help="print a Markdown table")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the commands")
    options = parser.parse_args()
    setup.bench = str(options.build.resolve() / "farside-bench")
    setup.mpi_prefixes = tuple(prefix.resolve() for prefix in options.mpi)
    setup.verbose = options.verbose
    if options.passes < 1:
        parser.error("--passes takes a positive number")
    if not os.access(setup.bench, os.X_OK):
        parser.error(f"there is no {setup.bench}; build it, or name its folder with --build")

    if (load := os.getloadavg()[0]) > len(os.sched_getaffinity(0)):
        print(f"The load is {load:.1f}, so the timings will not be true.", file=sys.stderr)

    line = "| {} | {} | {} | {} | {} |" if options.markdown else "{:<68} {:>8} {:>8}  {:<7}  {}"
    print(line.format("What", "Measured", "Target", "Verdict", "From"))
    if options.markdown:
        print("|---|--:|--:|---|---|")
    verdicts = set()
    for section in options.only:
        for goal in SECTIONS[section]():
            figure, verdict, remark = judge(goal, 1 if section in EXACT else options.passes)
            print(line.format(goal.what, figure, goal.target(), verdict, remark), flush=True)
            verdicts.add(verdict)
    return int(bool(verdicts & {"MISSED", "FAILED"}))


if __name__ == "__main__":
    sys.exit(main())
