"""Libraries that rely on more than MPI promises."""

from dataclasses import replace
from pathlib import Path

from checks import HERE, Check, Suite, Unavailable, expect


def library(name: str, package: str) -> Path:
    for path in Path("/usr/lib").glob(f"*/{name}"):
        return path
    raise Unavailable(f"{package} is not installed")


def global_arrays(suite: Suite) -> None:
    """ARMCI's gets take RDMA, and must not pass its accumulates, which take frames."""
    family = suite.host.family
    libraries = [
        library(f"libga-{family}.a", "libglobalarrays-dev"),
        library(f"libarmci-{family}.a", "libarmci-mpi-dev"),
        library(f"libscalapack-{family}.so", f"libscalapack-{family}-dev"),
    ]
    source = HERE / "programs/global_arrays.c"
    flags = ["-llapack", "-lblas", "-lgfortran", "-lm"]
    program = suite.compile(suite.host.mpicc, "global_arrays", source, *libraries, *flags)
    for atomicity in "0", "1":
        host = suite.host.setting(ARMCI_RMA_ATOMICITY=atomicity, ARMCI_STRIDED_METHOD="DIRECT")
        if atomicity == "0" and not host.in_guest:
            host = replace(host.setting(FARSIDE_ROUTES="rdma"), route="rdma")
        carried = True if host.route == "rdma" else None
        replace(suite, host=host).passes(host.run(2, program), carried)


def run_coarrays(suite: Suite, name: str, route: str) -> None:
    family = suite.host.family
    runtime = library(f"libcaf_{family}.so", f"libcoarrays-{family}-dev")
    source = HERE / f"programs/{name}.f90"
    program = suite.compile(suite.host.mpifort, name, "-fcoarray=lib", source, runtime)
    run = suite.host.run(2, program)
    # OpenCoarrays 2.10 ends with a message unreceived, for which MPICH 4.1 and later abort.
    if "unmatched message" in run.err:
        expect(run.out.count("passed") == 2, "both images to pass before that", run)
    else:
        replace(suite, host=replace(suite.host, route=route)).passes(run)


def coarray_components(suite: Suite) -> None:
    run_coarrays(suite, "components", "frames")


def coarray_arrays(suite: Suite) -> None:
    run_coarrays(suite, "arrays", suite.host.route)


CHECKS: list[Check] = [global_arrays, coarray_components, coarray_arrays]
