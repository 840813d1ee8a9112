"""Starts programs on an MPI that has farside in it, and reads farside's counters."""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

SKIPPED = 77
TOTALS = re.compile(r"farside\[.*\]: total: (.*)")
STATISTICS = re.compile(
    r"farside\[.*\]: (total:|this rank, in|window (\d+|\".*\") \(|the \d+ busiest|  )"
)
GUEST = Path(__file__).resolve().parents[1] / "system/verbs/guest"
ROUTES = ("direct", "rdma", "frames")
# conda's wrappers name compilers that are not installed with them.
COMPILERS = {"MPICH_CC": "cc", "OMPI_CC": "cc", "MPICH_FC": "gfortran", "OMPI_FC": "gfortran"}


@dataclass
class Run:
    """What a job left behind. The status is None after a hang."""

    status: int | None
    out: str
    err: str

    @property
    def counters(self) -> Counter[str]:
        """farside's totals, summed over the ranks."""
        total: Counter[str] = Counter()
        for line in TOTALS.findall(self.err):
            total.update({name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", line)})
        return total

    @property
    def complaints(self) -> list[str]:
        """The error output, apart from farside's statistics."""
        return [line for line in self.err.splitlines() if not STATISTICS.match(line)]

    @property
    def messages(self) -> list[str]:
        """The part of that which is farside's."""
        return [line for line in self.complaints if line.startswith("farside[")]

    def __str__(self) -> str:
        lines = [*self.out.splitlines()[-16:], *self.complaints[:20]]
        ending = "timed out" if self.status is None else f"exit status {self.status}"
        return "\n    ".join([ending, *lines])


@dataclass
class Host:
    family: str
    mpicc: str
    launcher: list[str]
    rank_env: dict[str, str]  # what brings farside in
    env: dict[str, str] = field(default_factory=dict)
    route: str = "direct"  # one that must carry some of the traffic
    seconds: float = 120  # after which a job counts as hung
    in_guest: bool = False  # each job boots one, whose console has both outputs

    @property
    def abi(self) -> str:
        """Which build of a program runs here."""
        return "abi" if self.mpicc.endswith("_abi") else self.family

    @property
    def is_intel(self) -> bool:
        return Path(self.launcher[0]).with_name("impi_info").exists()

    @property
    def mpifort(self) -> str:
        return re.sub(r"mpicc([^/]*)$", r"mpifort\1", self.mpicc)

    def stock(self) -> "Host":
        """The same MPI without the preload."""
        return replace(self, rank_env={})

    def setting(self, **variables: str) -> "Host":
        return replace(self, rank_env=self.rank_env | variables)

    def pinned(self) -> "Host":
        """With each rank on a hardware thread of its own."""
        if self.family == "mpich":
            return replace(self, launcher=[*self.launcher, "-bind-to", "hwthread"])
        launcher = ["hwthread" if word == "none" else word for word in self.launcher]
        return replace(self, launcher=[*launcher, "--use-hwthread-cpus"])

    def run(self, ranks: int, *command: str | Path, cwd: str = ".", until: str = "") -> Run:
        """With `until`, the job is ended as soon as its error output has that text."""
        settings = [f"{name}={value}" for name, value in self.rank_env.items()]
        if self.in_guest or until:
            return self.launch(ranks, ["env", *settings, *command], cwd, until)
        # Launchers tear the lines of a job, or drop them if it aborts; a file does neither.
        with tempfile.NamedTemporaryFile("r", errors="replace") as log:
            logged = ["sh", "-c", 'exec "$@" 2>>"$0"', log.name]
            run = self.launch(ranks, [*logged, "env", *settings, *command], cwd, until)
            return replace(run, err=log.read() + run.err)

    def launch(self, ranks: int, command: list[str | Path], cwd: str, until: str) -> Run:
        guest = [GUEST, "env", *map("=".join, self.env.items())] if self.in_guest else []
        with subprocess.Popen(
            [*guest, *self.launcher, "-n", str(ranks), *command],
            env=os.environ | self.env,
            cwd=cwd,
            text=True,
            errors="replace",
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as job:
            deadline = time.monotonic() + self.seconds
            while time.monotonic() < deadline:
                try:
                    out, err = job.communicate(timeout=0.2 if until else self.seconds)
                    return Run(job.returncode, out, out + err if guest else err)
                except subprocess.TimeoutExpired as so_far:
                    if until and until.encode() in (so_far.stderr or b""):
                        break
            job.terminate()
            try:
                return Run(None, *job.communicate(timeout=10))
            except subprocess.TimeoutExpired:
                os.killpg(job.pid, signal.SIGKILL)
                return Run(None, "", "")

    def carried(self, counters: Counter[str]) -> bool:
        return counters["windows"] > 0 and counters[self.route] > 0


def describe(counters: Counter[str]) -> str:
    return " ".join(f"{name}={counters[name]}" for name in ("windows", *ROUTES))


def skip(reason: str) -> None:
    print(f"skipped: {reason}")
    sys.exit(SKIPPED)


def require(program: str) -> str:
    path = shutil.which(program)
    if not path:
        skip(f"{program} is not installed")
    return str(path)


def parser(description: str | None) -> argparse.ArgumentParser:
    p = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    where = p.add_mutually_exclusive_group(required=True)
    where.add_argument("--preload", type=Path, metavar="LIBRARY", help="libfarside-*.so")
    where.add_argument("--component", type=Path, metavar="LIBRARY", help="mca_osc_farside.so")
    where.add_argument("--netmod", type=Path, metavar="PREFIX", help="an MPICH built with farside")
    p.add_argument("--mpicc", help="the host's compiler wrapper, if it is not Debian's")
    p.add_argument("--mpiexec", help="the host's launcher, if it is not Debian's")
    p.add_argument("--network", choices=["shm", "tcp", "verbs"], default="shm")
    p.add_argument("--routes", choices=ROUTES, help="a value for FARSIDE_ROUTES")
    p.add_argument("--timeout", type=float, default=180, metavar="SECONDS", help="for each job")
    return p


def environment(args: argparse.Namespace, family: str) -> dict[str, str]:
    env = {"UCX_NET_DEVICES": "lo", "UCX_WARN_UNUSED_ENV_VARS": "n", "FARSIDE_STATS": "1"}
    if args.routes:
        env["FARSIDE_ROUTES"] = args.routes
    if args.network == "tcp":
        # Stock MPICH 4.0 hangs in MPI_Finalize over TCP, so there only farside is sent over it.
        whole_job = args.netmod or family == "openmpi"
        env["UCX_TLS" if whole_job else "FARSIDE_UCX_TLS"] = "tcp,self"
        env["MPIR_CVAR_NOLOCAL"] = "1"
    if args.network == "verbs":
        # Soft-RoCE's datagrams fail UCX 1.13's address check.
        env |= {"UCX_TLS": "rc_verbs,ud_verbs,self", "UCX_NET_DEVICES": "rxe0:1"}
        env |= {"UCX_IB_GID_INDEX": "1", "UCX_UD_VERBS_ETH_DGID_CHECK": "n"}
        env |= {"MPIR_CVAR_NOLOCAL": "1"}
    if family == "mpich":
        return env | {"MPIR_CVAR_CH4_NETMOD": "ucx"}
    return env | {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "tcp,self" if args.network == "tcp" else "vader,self",
        "OMPI_MCA_btl_tcp_if_include": "lo",
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }


def components(launcher: str | None) -> str:
    """The folder of Open MPI's own."""
    info = str(Path(launcher).with_name("ompi_info")) if launcher else "ompi_info"
    return subprocess.check_output([require(info), "--path", "pkglibdir"], text=True).split()[-1]


def choose(args: argparse.Namespace) -> Host:
    if args.netmod:
        family, prefix = "mpich", args.netmod.resolve()
        mpicc, mpiexec = f"{prefix}/bin/mpicc", f"{prefix}/bin/mpiexec"
        rank_env = {"LD_LIBRARY_PATH": f"{prefix}/lib"}
    elif args.component:
        family, mpicc, mpiexec = "openmpi", "mpicc.openmpi", "mpiexec.openmpi"
        folder = args.component.resolve(strict=True).parent
        rank_env = {"OMPI_MCA_mca_base_component_path": f"{folder}:{components(args.mpiexec)}"}
        rank_env["OMPI_MCA_osc"] = "farside"
    else:
        family = "openmpi" if "openmpi" in args.preload.name else "mpich"
        mpicc, mpiexec = f"mpicc.{family}", f"mpiexec.{family}"
        rank_env = {"LD_PRELOAD": str(args.preload.resolve(strict=True))}
    launcher = [require(args.mpiexec or mpiexec)]
    if family == "mpich":
        launcher += ["-hosts", "127.0.0.1", "-iface", "lo"]
    else:
        launcher += ["--oversubscribe", "--bind-to", "none"]
    route = args.routes or {"shm": "direct", "tcp": "frames", "verbs": "rdma"}[args.network]
    env, guest = environment(args, family), args.network == "verbs"
    return Host(family, args.mpicc or mpicc, launcher, rank_env, env, route, args.timeout, guest)
