"""The programs of the table: their inputs, their right answers, and what the stock MPIs need."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from math import cos, pi
from pathlib import Path
from string import Template

from applications import library
from checks import Suite, Unavailable

HERE = Path(__file__).resolve().parent
NUMBER = r"(-?\d+\.\d+)"
PYTHON = "/usr/bin/python3"

Command = list[str | Path]


@dataclass
class Size:
    values: dict[str, str | int]  # for the input's placeholders, or the program's arguments
    answer: float

    @property
    def arguments(self) -> list[str]:
        return [str(value) for value in self.values.values()]


@dataclass
class Workload:
    title: str
    mpis: tuple[str, ...]
    prepare: Callable[[Suite, Size], Command]
    answer: str  # its last match in the output is the answer
    full: Size
    short: Size
    tolerance: float = 1e-7
    clock: str = ""  # matches the seconds that count, if not those of the whole job
    same_host_route: str = "direct"
    one_sided: Command = field(default_factory=list)
    two_sided: Command = field(default_factory=list)
    # Settings without which the stock MPI does not finish, by MPI and network.
    stock_needs: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)


def packaged(program: str, package: str, template: str) -> Callable[[Suite, Size], Command]:
    """A program of Debian's that reads an input file. {} in a name stands for the MPI."""

    def prepare(suite: Suite, size: Size) -> Command:
        path = shutil.which(program.format(suite.host.family))
        if not path:
            raise Unavailable(f"{package.format(suite.host.family)} is not installed")
        source = suite.scratch / template
        source.write_text(Template((HERE / f"{template}.in").read_text()).substitute(size.values))
        return [path, source]

    return prepare


def output_of(package: str, *command: str) -> str:
    try:
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL, timeout=60)
    except (OSError, subprocess.CalledProcessError):
        raise Unavailable(f"{package} is not installed") from None


def poisson(suite: Suite, size: Size) -> Command:
    flags = output_of("libpetsc-real3.18-dev", "pkg-config", "--cflags", "--libs", "PETSc").split()
    program = suite.compile(suite.host.mpicc, "poisson", "-O2", HERE / "poisson.c", *flags)
    solver = ["-ksp_type", "cg", "-ksp_rtol", "1e-10"]
    return [program, "-n", *size.arguments, *solver]


def heat(suite: Suite, size: Size) -> Command:
    family = suite.host.family
    runtime = library(f"libcaf_{family}.so", f"libcoarrays-{family}-dev")
    flags = ["-O2", "-fcoarray=lib", HERE / "heat.f90", runtime]
    return [suite.compile(suite.host.mpifort, "heat", *flags), *size.arguments]


def plate(points: int, steps: int) -> Size:
    return Size({"points": points, "steps": steps}, cos(pi / (points + 1)) ** steps)


def multiply(suite: Suite, size: Size) -> Command:
    output_of("python3-mpi4py or python3-numpy", PYTHON, "-c", "import mpi4py, numpy")
    return [PYTHON, HERE / "multiply.py", *size.arguments]


BOTH = ("mpich", "openmpi")
# Stock MPICH 4.0 misplaces data in allocated windows, and NWChem then aborts.
CREATED_WINDOWS = {("mpich", net): {"ARMCI_USE_WIN_ALLOCATE": "0"} for net in ("shm", "tcp")}

# The energies are those of one rank without farside. The other answers are exact.
WORKLOADS = {
    "bagel-fci": Workload(
        "BAGEL, parallel FCI",
        ("mpich",),
        packaged("BAGEL", "bagel", "fci.json"),
        answer=rf"\n +\d+ +0 +\* +{NUMBER}",
        full=Size({"basis": "6-31g", "orbitals": 11}, -76.10162043),
        short=Size({"basis": "sto-3g", "orbitals": 6}, -75.01243970),
    ),
    "bagel-caspt2": Workload(
        "BAGEL, CASPT2",
        ("mpich",),
        packaged("BAGEL", "bagel", "caspt2.json"),
        answer=rf"CASPT2 energy : state +0 +{NUMBER}",
        full=Size({"basis": "aug-cc-pvtz"}, -76.32574842),
        short=Size({"basis": "6-31g"}, -76.11238890),
    ),
    "nwchem-ccsd": Workload(
        "NWChem, CCSD",
        BOTH,
        packaged("nwchem.{}", "nwchem-{}", "ccsd.nw"),
        answer=rf"Total CCSD energy: +{NUMBER}",
        full=Size({"basis": "cc-pvtz"}, -76.32454651),
        short=Size({"basis": "sto-3g"}, -75.01224264),
        stock_needs=CREATED_WINDOWS,
    ),
    "nwchem-tce": Workload(
        "NWChem, TCE",
        BOTH,
        packaged("nwchem.{}", "nwchem-{}", "tce.nw"),
        answer=rf"CCSD total energy / hartree += +{NUMBER}",
        full=Size({"basis": "cc-pvdz"}, -76.23799018),
        short=Size({"basis": "sto-3g"}, -75.01224264),
        stock_needs=CREATED_WINDOWS,
    ),
    "petsc": Workload(
        "PETSc, CG with `-sf_type window`",
        ("openmpi",),
        poisson,
        answer=rf"peak {NUMBER}",
        full=Size({"points": 95}, 1 / 64),
        short=Size({"points": 15}, 1 / 64),
        tolerance=1e-9,
        clock=rf"seconds {NUMBER}",
        same_host_route="frames",  # its windows are created over private memory
        one_sided=["-sf_type", "window", "-sf_window_flavor", "create", "-sf_window_sync", "fence"],
        two_sided=["-sf_type", "basic"],
    ),
    "coarrays": Workload(
        "Coarray Fortran, heat equation",
        BOTH,
        heat,
        answer=rf"peak +{NUMBER}",
        full=plate(511, 8000),
        short=plate(63, 200),
        tolerance=1e-10,
    ),
    "mpi4py": Workload(
        "mpi4py, matrix product",
        ("openmpi",),
        multiply,
        answer=rf"identity {NUMBER}",
        full=Size({"tiles": 16, "size": 160}, 0),
        short=Size({"tiles": 4, "size": 32}, 0),
        tolerance=1e-5,
        # Open MPI's only component for TCP refuses MPI_THREAD_MULTIPLE.
        stock_needs={("openmpi", "tcp"): {"MPI4PY_RC_THREAD_LEVEL": "serialized"}},
    ),
}
