#!/bin/sh
# Compiles the library with neither back end, each and both, under gcc and clang, with warnings as
# errors; then tests HIP with ROCm 6's field name, and the real HIP 6 runtime. It needs no GPU.
#
# usage: build-matrix.sh WORK_FOLDER HIP_FOLDER    (fetch-hip.sh fills the second)
set -eu
source=$(cd "$(dirname "$0")/../.." && pwd)
mkdir -p "${1:?usage: $0 WORK_FOLDER HIP_FOLDER}"
work=$(cd "$1" && pwd)
"$source/tests/gpu/fetch-hip.sh" "${2:?usage: $0 WORK_FOLDER HIP_FOLDER}"
hip=$(cd "$2" && pwd)

# configure NAME OPTION...
configure() {
    tree=$work/$1
    shift
    cmake -S "$source" -B "$tree" -G Ninja -DFARSIDE_WERROR=ON -DFARSIDE_MPICC=OFF "$@"
}

# quietly COMMAND...: shows the log only after a failure.
quietly() {
    "$@" >"$work/log" 2>&1 || {
        cat "$work/log"
        exit 1
    }
}

# The choice changes only gpu/, so only its objects are compiled for each.
for compiler in gcc clang; do
    for choice in OFF,OFF ON,OFF OFF,ON ON,ON; do
        quietly configure $compiler -DCMAKE_C_COMPILER=$compiler -DFARSIDE_PROGRAMS=OFF \
            -DFARSIDE_CUDA="${choice%,*}" -DFARSIDE_HIP="${choice#*,}"
        ninja -C "$tree" -t targets all | sed -n 's|^\(.*farside_objects.dir/gpu/.*\.o\):.*|\1|p' \
            >"$work/objects"
        test -s "$work/objects"
        quietly xargs -a "$work/objects" ninja -C "$tree"
        echo "compiled: $compiler, CUDA and HIP $choice, $(wc -l <"$work/objects") files"
    done
done

# refused VENDOR WORD: ON without headers must stop, and the message must hold the word.
refused() {
    rm -rf "$work/missing"
    if configure missing -DFARSIDE_PROGRAMS=OFF "-DFARSIDE_$1=ON" \
        "-DFARSIDE_$1_INCLUDE_DIR=$work/nowhere" >"$work/log" 2>&1 ||
        ! grep -q "$2" "$work/log"; then
        echo "FARSIDE_$1=ON without headers did not stop with a message about $2"
        exit 1
    fi
    quietly configure missing "-DFARSIDE_$1=AUTO"
    grep -q "$1 back end: off" "$work/log"
    echo "refused: $1 ON without headers; AUTO goes on without it"
}
refused CUDA CUDA_HOME
refused HIP ROCM_PATH

# Version 5.7 has both names for the field. Without `memoryType` its struct is that of version 6.
mkdir -p "$work/include"
cp -Rp "$hip/hip5.7/include/." "$work/include"
sed -i '/enum hipMemoryType memoryType;/d' "$work/include/hip/hip_runtime_api.h"
quietly configure hip6 -DFARSIDE_CUDA=OFF -DFARSIDE_HIP=ON \
    -DFARSIDE_HIP_INCLUDE_DIR="$work/include" \
    -DFARSIDE_TEST_HIP_RUNTIMES="$hip/hip6/lib/libamdhip64.so.6"
quietly ninja -C "$tree" gpu_unit gpu_startup gpu_compile
ctest --test-dir "$tree" -R '^unit\.gpu\.' --output-on-failure --no-tests=error
