#!/bin/sh
# Fetches the HIP versions that Debian 12 lacks into FOLDER, unless they are there:
#   FOLDER/hip5.7  Debian 13's 5.7.1 headers, and RCCL's
#   FOLDER/hip6    conda-forge's 6.3 runtime, which comes without headers
set -eu
mkdir -p "${1:?usage: $0 FOLDER}"
folder=$(cd "$1" && pwd)

if [ ! -d "$folder/hip5.7" ]; then
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    apt=$(dirname "$(readlink -f "$0")")/../../cmake/private-apt
    (cd "$work" && "$apt" deb trixie amd64 download libamdhip64-dev librccl-dev)
    for package in "$work"/*.deb; do
        dpkg -x "$package" "$work/root"
    done
    mv "$work/root/usr" "$folder/hip5.7"
fi

if [ ! -e "$folder/hip6/lib/libamdhip64.so.6" ]; then
    micromamba create -q -y -p "$folder/hip6" -c conda-forge hip-runtime-amd=6.3.3
fi
