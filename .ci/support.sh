# shellcheck shell=bash
# What the stages share: tools from conda-forge, and builds beside the main one.

# shellcheck source=cmake/packages.sh
source cmake/packages.sh

cache=${XDG_CACHE_HOME:-$HOME/.cache}/farside

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$(nproc)}
export CMAKE_GENERATOR=Ninja CMAKE_C_COMPILER_LAUNCHER=ccache
# Builds in different folders then share the objects that they have in common.
export CCACHE_NOHASHDIR=1

# conda_prefix NAME SPEC...: prints a prefix that holds those conda-forge packages.
conda_prefix() {
    local prefix=$cache/$1
    shift
    if [[ $(cat "$prefix/.specs" 2>/dev/null) != "$*" ]]; then
        if ! command -v micromamba >/dev/null; then
            echo "This stage needs micromamba, to install $* from conda-forge." >&2
            return 1
        fi
        echo "Installing from conda-forge into $prefix: $*" >&2
        rm -rf "$prefix"
        micromamba create -q -y -p "$prefix" -c conda-forge "$@" >&2 || return
        echo "$*" >"$prefix/.specs"
    fi
    echo "$prefix"
}

# quietly COMMAND...: shows the output only after a failure.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output"
        return 1
    }
}

# configure FOLDER CMAKE_OPTION...
configure() {
    quietly cmake -S . -B "$1" -DFARSIDE_WERROR=ON "${@:2}"
}

# build FOLDER [TARGET...]
build() {
    echo "Building $*"
    quietly ninja -C "$1" -j "$CMAKE_BUILD_PARALLEL_LEVEL" -k 0 "${@:2}"
}

# run_tests FOLDER CTEST_OPTION...
run_tests() {
    ctest --test-dir "$1" --output-on-failure --no-tests=error --timeout 300 "${@:2}"
}
