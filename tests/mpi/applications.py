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
    host = suite.host.setting(
        FARSIDE_ROUTES="rdma", ARMCI_RMA_ATOMICITY="0", ARMCI_STRIDED_METHOD="DIRECT"
    )
    replace(suite, host=replace(host, route="rdma")).passes(host.run(2, program))


def coarray_components(suite: Suite) -> None:
    family = suite.host.family
    runtime = library(f"libcaf_{family}.so", f"libcoarrays-{family}-dev")
    source = HERE / "programs/components.f90"
    program = suite.compile(suite.host.mpifort, "components", "-fcoarray=lib", source, runtime)
    run = suite.host.run(2, program)
    # OpenCoarrays 2.10 ends with a message unreceived, for which MPICH 4.1 and later abort.
    if "unmatched message" in run.err:
        expect(run.out.count("passed") == 2, "both images to pass before that", run)
    else:
        replace(suite, host=replace(suite.host, route="frames")).passes(run)


CHECKS: list[Check] = [global_arrays, coarray_components]
