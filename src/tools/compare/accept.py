#!/usr/bin/env python3
"""A site's acceptance run: is farside right and fast on these nodes, and by which transports?

  farside-accept --mpicc cc srun -N 2 --ntasks-per-node 1
  farside-accept mpiexec -hosts a,b -n 2

It compiles plain MPI programs in the current folder, which every rank must see, and starts them
with your launch command. It ends within ten minutes, and writes one file to attach to a report.
The status is 0 if every result was right, farside served the windows, and two hosts took part.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CHECKS = HERE / "@CHECKS_FROM_BINDIR@"
INCLUDE = HERE / "@INCLUDE_FROM_BINDIR@"
SOURCES = "@CHECK_SOURCES@"
TIMED_OUT = 124
HOSTS_DESCRIBED = 4
# Of the ten minutes. The timings get what the others leave, less the time to end a stuck job.
ALL_SECONDS, DESCRIBING_SECONDS, CHECKING_SECONDS, ENDING_SECONDS = 600, 30, 130, 10

Findings = dict[str, Any]


@dataclass
class Site:
    mpicc: str
    launcher: list[str]
    folder: Path

    def launch(self, seconds: int, *command: str | Path) -> subprocess.CompletedProcess[str]:
        limit = ["timeout", f"--kill-after={ENDING_SECONDS}", str(seconds)]
        return subprocess.run(
            [*limit, *self.launcher, *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )


def describe_hosts(site: Site) -> dict[str, str]:
    """What farside-info finds where the ranks run, which may differ from here."""
    script = """unset PMIX_RANK PMI_SIZE SLURM_STEP_NUM_TASKS # so that it forks its own ranks
        host=$1/$(uname -n)
        if mkdir "$host.taken" 2>/dev/null; then "$0" >"$host.host" 2>&1; fi; true"""
    site.launch(DESCRIBING_SECONDS, "sh", "-c", script, HERE / "farside-info", site.folder)
    files = sorted(site.folder.glob("*.host"))[:HOSTS_DESCRIBED]
    return {path.stem: path.read_text(errors="replace") for path in files}


def check(site: Site, program: Path, *options: str) -> Findings:
    job = site.launch(CHECKING_SECONDS, HERE / "farside-run", "--report", program, *options)
    lines = job.stdout.splitlines()
    verdict = "passed" if job.returncode == 0 and "passed" in lines else "FAILED"
    if job.returncode == TIMED_OUT:
        verdict = "FAILED: timed out"
    return {"verdict": verdict, "cases": lines, "messages": job.stderr}


def traffic_in(report: str) -> Findings:
    def found(pattern: str) -> str:
        match = re.search(pattern, report)
        return match[1] if match else ""

    return {
        "hosts": int(found(r"farside report: \d+ ranks on (\d+) host") or 0),
        "windows": int(found(r"windows: (\d+) served") or 0),
        "left_to_the_mpi": found(r"served, ([1-9]\d* left to .*)"),
        "routes": re.findall(r"^  (direct|rdma|frames) ", report, re.M),
        "transports": found(r"transports: (.*)"),
    }


def time_workloads(site: Site, seconds: float) -> Findings:
    figures = site.folder / "figures.json"
    options = ["--mpicc", site.mpicc, "--passes", "3", "--budget", f"{seconds:.0f}"]
    job = subprocess.run(
        [str(HERE / "farside-compare"), *options, "--output", str(figures), *site.launcher],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    return {
        "verdict": "FAILED" if job.returncode else "passed",
        "table": job.stdout,
        "messages": job.stderr,
        "microseconds": json.loads(figures.read_text())["windows"] if figures.exists() else {},
    }


def objections(findings: Findings) -> list[str]:
    steps = findings["checks"] | {"timings": findings["timings"]}
    found = [
        f"{name} {step['verdict']}" for name, step in steps.items() if "FAIL" in step["verdict"]
    ]
    traffic = findings["traffic"]
    if traffic["left_to_the_mpi"]:
        found.append(f"windows: {traffic['left_to_the_mpi']}")
    if not traffic["windows"]:
        found.append("farside served no window")
    elif traffic["hosts"] < 2:
        found.append("all ranks ran on one host, so no network was tried")
    return found


def accept(site: Site, findings: Findings) -> None:
    deadline = time.monotonic() + ALL_SECONDS
    program = site.folder / "checks"
    sources = [str(CHECKS / name) for name in SOURCES.split(";")]
    compiler = [*shlex.split(site.mpicc), "-O1", "-pthread", f"-I{INCLUDE}"]
    subprocess.run([*compiler, *sources, "-o", str(program)], check=True)
    findings["hosts"] = describe_hosts(site)
    findings["checks"] = {}
    runs: dict[str, list[str]] = {"one thread": [], "threads": ["--threads"]}
    for name, options in runs.items():
        findings["checks"][name] = check(site, program, *options)
        print(f"results, {name}: {findings['checks'][name]['verdict']}", flush=True)
    traffic = findings["traffic"] = traffic_in(findings["checks"]["one thread"]["messages"])
    print(f"hosts: {traffic['hosts']}\nroutes: {' '.join(traffic['routes'])}")
    print(f"transports: {traffic['transports']}", flush=True)
    findings["timings"] = time_workloads(site, deadline - time.monotonic() - 3 * ENDING_SECONDS)
    print(findings["timings"]["table"], end="")
    findings["objections"] = objections(findings)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="farside-accept",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--mpicc", default="mpicc", help="the MPI's compiler (default: mpicc)")
    parser.add_argument("--output", type=Path, default="farside-acceptance.json", metavar="FILE")
    parser.add_argument("launcher", nargs=argparse.REMAINDER, help="the launch command")
    options = parser.parse_args()
    if not options.launcher:
        parser.error("it needs a launch command, such as srun -N 2 --ntasks-per-node 1")
    return options


def main() -> int:
    options = parse_arguments()
    findings: Findings = {"farside": "@PROJECT_VERSION@", "launcher": options.launcher}
    try:
        with (
            options.output.open("a") as output,
            tempfile.TemporaryDirectory(prefix="farside-accept-", dir=Path.cwd()) as folder,
        ):
            accept(Site(options.mpicc, options.launcher, Path(folder)), findings)
            output.truncate(0)
            output.write(json.dumps(findings, indent=1) + "\n")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"farside-accept: {error}")
    reasons = "; ".join(findings["objections"])
    print(f"not accepted: {reasons}" if reasons else "accepted")
    print(f"The details are in {options.output}.")
    return int(bool(reasons))


if __name__ == "__main__":
    sys.exit(main())
