from pathlib import Path

# Only this form gives CMakePackage in both Spack 0.23 and 1.x.
from spack.package import *


class Farside(CMakePackage):
    """MPI-style one-sided communication over UCX, with preload libraries for MPICH and Open MPI."""

    git = Path(__file__).resolve().parents[4].as_uri()  # the clone that this file is in

    license("BSD-3-Clause")
    version("main", branch="main")

    variant("mpi", default=True, description="Build the preload library for the chosen MPI")
    variant("pmix", default=False, description="Let the tools join the jobs of mpirun and srun")
    variant("cuda", default=False, description="Windows and buffers in CUDA memory")
    variant("rocm", default=False, description="Windows and buffers in HIP memory")
    variant("nccl", default=False, when="+cuda", description="Exchange plans through NCCL")
    variant("rccl", default=False, when="+rocm", description="Exchange plans through RCCL")

    depends_on("c", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("ucx@1.13:")
    depends_on("hwloc@2:")
    depends_on("python@3.10:", type="run")
    depends_on("cmocka", type="test")
    depends_on("mpi", when="+mpi")
    depends_on("pmix", when="+pmix")
    # Only their headers: the libraries are those that the program has loaded.
    depends_on("cuda", when="+cuda", type="build")
    depends_on("hip", when="+rocm", type="build")
    depends_on("nccl", when="+nccl", type="build")
    depends_on("rccl", when="+rccl", type="build")

    def cmake_args(self) -> list[str]:
        spec = self.spec
        variants = {
            "FARSIDE_PMIX": "+pmix",
            "FARSIDE_CUDA": "+cuda",
            "FARSIDE_HIP": "+rocm",
            "FARSIDE_NCCL": "+nccl",
            "FARSIDE_RCCL": "+rccl",
        }
        return [
            *(self.define(option, spec.satisfies(wish)) for option, wish in variants.items()),
            self.define("FARSIDE_MPICC", spec["mpi"].mpicc if spec.satisfies("+mpi") else False),
            self.define("FARSIDE_TESTS", self.run_tests),
            self.define("UCX_ROOT", spec["ucx"].prefix),
        ]
