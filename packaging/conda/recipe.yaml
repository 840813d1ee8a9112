# rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: farside
  version: 1.4.0

source:
  path: ../..

build:
  string: ${{ mpi }}_h${{ hash }}_0
  skip: not linux
  script:
    - if: mpi == "mpich"
      then: wrappers="$PREFIX/bin/mpicc;$PREFIX/bin/mpicc_abi"
      else: wrappers=$PREFIX/bin/mpicc
    - cmake $CMAKE_ARGS -G Ninja -B conda-build -DCMAKE_INSTALL_LIBDIR=lib -DFARSIDE_TESTS=OFF
      -DFARSIDE_MPICC="$wrappers" -DFARSIDE_PMIX=OFF -DFARSIDE_HIP=OFF -DFARSIDE_CUDA=ON
      -DFARSIDE_CUDA_INCLUDE_DIR="$(echo $PREFIX/targets/*/include)"
    - cmake --build conda-build --target install

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - cmake >=3.22
    - ninja
    - pkg-config
  host:
    - ucx
    - libhwloc
    - libxml2-devel # which hwloc's pkg-config file asks for
    - zlib
    - cuda-cudart-dev # only its cuda.h: the driver is the one that the program has loaded
    - if: mpi == "mpich"
      then: mpich >=5
      else: openmpi
  run:
    - python >=3.10
  ignore_run_exports:
    from_package:
      - cuda-cudart-dev

tests:
  - script:
      - export UCX_NET_DEVICES=lo
      - farside-bench put --sizes 8 --iterations 10
      - farside-info | grep 'CUDA  *built'
      - farside-run --mpi ${{ mpi }} --print
      - farside-accept --help

about:
  summary: MPI-style one-sided communication over UCX
  license: BSD-3-Clause
  license_file: LICENSE
