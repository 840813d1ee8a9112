"""What the checks of run.py share: building programs and judging their runs."""

import argparse
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import hosts
from hosts import Host, Run

HERE = Path(__file__).resolve().parent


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
    compiler: str = ""  # for C, in place of the usual one

    def compile(self, wrapper: str, name: str, *arguments: str | Path) -> Path:
        if not shutil.which(wrapper):
            raise Unavailable(f"{wrapper} is not installed")
        prefix = Path(str(shutil.which(wrapper))).parents[1]
        command = [wrapper, *arguments, f"-Wl,-rpath,{prefix}/lib", "-o", name]
        env = hosts.COMPILERS | os.environ
        if self.compiler:
            env |= {"MPICH_CC": self.compiler, "OMPI_CC": self.compiler}
        done = subprocess.run(
            command, cwd=self.scratch, env=env, capture_output=True, text=True, check=False
        )
        if "created by a different version of GNU Fortran" in done.stderr:
            raise Unavailable(f"{name}: the MPI's modules are for another gfortran")
        if "undefined reference to `__mpi_f08" in done.stderr:
            raise Unavailable(f"{name}: the MPI has no mpi_f08 for gfortran")
        expect(done.returncode == 0, f"{name} to compile: {done.stderr}")
        return self.scratch / name

    def program(self, name: str) -> Path:
        """CMake's build of it; or, of mpi_test and lifetime, a new one."""
        if self.args.programs:
            return Path(f"{self.args.programs}/{name}_{self.host.abi}")
        if not (self.scratch / name).exists():
            lifetime = {HERE / "lifetime.c"}
            sources = lifetime if name == "lifetime" else set(HERE.glob("*.c")) - lifetime
            self.compile(self.host.mpicc, name, "-pthread", f"-I{HERE}/../../include", *sources)
        return self.scratch / name

    def library(self, name: str, *arguments: str | Path) -> Path:
        return self.compile(self.host.mpicc, name, "-shared", "-fPIC", *arguments)

    def passes(self, run: Run, carried: bool | None = True) -> None:
        """With None for `carried`, farside must only have made a window."""
        expect(run.status == 0 and "passed" in run.out, "the program to pass", run)
        if carried is None:
            expect(run.counters["windows"], "a window of farside's", run)
        elif carried:
            expect(self.host.carried(run.counters), f"traffic by {self.host.route}", run)
            print(f"    farside carried: {hosts.describe(run.counters)}")
        else:
            expect(not run.counters, "no word from farside", run)


Check = Callable[[Suite], None]


def fortran_programs(suite: Suite, source: str = "bindings.F90", *more: str) -> Iterator[Path]:
    if not shutil.which("gfortran"):
        raise Unavailable("gfortran is not installed")
    for binding in "MPIF_H", "USE_MPI", "USE_MPI_F08":
        flags = [f"-D{binding}", "-fallow-argument-mismatch", "-w"]
        if binding == "USE_MPI_F08":
            flags.append(str(HERE.parents[1] / "include/farside/mpix.f90"))
        try:
            yield suite.compile(suite.host.mpifort, binding, *flags, HERE / source, *more)
        except Unavailable as reason:
            if binding == "MPIF_H":
                raise
            print(f"    skipped {reason}")


def python_with_mpi4py(suite: Suite) -> str:
    probe = "import mpi4py; mpi4py.rc.initialize = False; from mpi4py import MPI\n"
    probe += "print(MPI.get_vendor())"
    python: str = suite.args.python
    if shutil.which(python):
        vendor = suite.host.stock().run(1, python, "-c", probe).out
        if ("Open MPI" if suite.host.family == "openmpi" else "MPICH") in vendor:
            return python
    raise Unavailable(f"{python} has no mpi4py for {suite.host.family}; see --python")
