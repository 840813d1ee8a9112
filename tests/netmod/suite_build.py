"""Builds the RMA programs of MPICH's test suite into the cache, and reads their lists."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from hosts import COMPILERS

SKIPPED = 77
FETCH = Path(__file__).resolve().parents[2] / "src/netmod/fetch-mpich"
FOLDERS = ["dtpools", "util", "rma", "errors/rma", "threads/rma"]
LISTS = {
    "rma": "rma/testlist",
    "errors": "errors/rma/testlist",
    "threads": "threads/rma/testlist",
    "datatypes": "rma/testlist.dtp",
    "large-datatypes": "rma/testlist.dtp",
}
LARGEST_SMALL_COUNT = 1018
# These call MPI_Aint_add, and the suite builds them only when it may use MPICH's extensions.
NOT_BUILT = {"aint", "aint_collattach"}


@dataclass(frozen=True)
class Test:
    """One line of a list."""

    list_name: str
    program: Path
    ranks: int
    arguments: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join([f"{self.list_name}/{self.program.name}", str(self.ranks), *self.arguments])


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "farside"


def find_source(given: Path | None, cache: Path) -> Path:
    """MPICH's tarball or directory. Exits as a skipped test does if there is none."""
    if given:
        return given.resolve()
    fetched = subprocess.run([FETCH, cache], stdout=subprocess.PIPE, text=True, check=False)
    if fetched.returncode:
        sys.exit(SKIPPED)
    return Path(fetched.stdout.strip())


def compile_programs(mpicc: Path, source: Path, entry: Path) -> None:
    sources, objects = entry / "src", entry / "obj"
    for folder in sources, objects:
        shutil.rmtree(folder, ignore_errors=True)
    objects.mkdir()
    if source.is_dir():
        steps = [["cp", "-a", f"{source}/test/mpi", str(sources)]]
    else:
        sources.mkdir()
        members = ["--strip-components=3", "--wildcards", "--no-wildcards-match-slash"]
        steps = [["tar", "-xf", str(source), "-C", str(sources), *members, "*/test/mpi"]]
    options = ["--disable-fortran", "--disable-cxx", "--disable-spawn", "--disable-maintainer-mode"]
    options += ["--enable-strictmpi", "--disable-dependency-tracking"]
    options.append(f"LDFLAGS=-Wl,-rpath,{mpicc.parents[1]}/lib")
    steps.append([f"{sources}/configure", f"CC={mpicc}", f"MPICC={mpicc}", *options])
    flags = ["CFLAGS=-O1 -w", "CPPFLAGS=-DOMPI_OMIT_MPI1_COMPAT_DECLS=0"]
    steps += [["make", f"-j{os.cpu_count()}", "-C", folder, *flags] for folder in FOLDERS]
    env = COMPILERS | os.environ
    with (entry / "build.log").open("w") as log:
        for step in steps:
            done = subprocess.run(step, cwd=objects, env=env, stdout=log, stderr=log, check=False)
            if done.returncode:
                sys.exit(f"building MPICH's suite failed; see {log.name}")


def build(mpicc: Path, source: Path | None, cache: Path) -> Path:
    """The cache entry with the suite built by `mpicc`."""
    wrapper = subprocess.check_output([mpicc, "-show"])
    source = find_source(source, cache)
    entry = cache / f"suite-{hashlib.sha256(wrapper + source.name.encode()).hexdigest()[:12]}"
    entry.mkdir(parents=True, exist_ok=True)
    with (entry / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (entry / "done").exists():
            print(f"building MPICH's suite with {mpicc} in {entry}", flush=True)
            compile_programs(mpicc, source, entry)
            (entry / "done").touch()
    return entry


def belongs(test: Test) -> bool:
    """The datatype list is split by count, because its large half takes many minutes."""
    counts = [int(a.removeprefix("-count=")) for a in test.arguments if a.startswith("-count=")]
    if test.list_name.endswith("datatypes"):
        return (counts[0] > LARGEST_SMALL_COUNT) == (test.list_name == "large-datatypes")
    return test.program.name not in NOT_BUILT


def read_list(entry: Path, name: str) -> list[Test]:
    generated = entry / "obj" / LISTS[name]
    path = generated if generated.exists() else entry / "src" / LISTS[name]
    tests = []
    for line in path.read_text().splitlines():
        if words := line.partition("#")[0].split():
            arguments = tuple(w.removeprefix("arg=") for w in words if w.startswith("arg="))
            tests.append(Test(name, generated.parent / words[0], int(words[1]), arguments))
    return [test for test in tests if belongs(test)]
