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
    mkdir -p "$work/lists/partial" "$work/none"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "http://deb.debian.org/debian trixie main" >"$work/sources.list"
    trixie() {
        apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" \
            -o Dir::Etc::SourceParts="$work/none" -o Dir::State::Lists="$work/lists" \
            -o Dir::Cache="$work" -o APT::Sandbox::User="$(id -un)" "$@"
    }
    trixie update
    (cd "$work" && trixie download libamdhip64-dev/trixie librccl-dev/trixie)
    for package in "$work"/*.deb; do
        dpkg -x "$package" "$work/root"
    done
    mv "$work/root/usr" "$folder/hip5.7"
fi

if [ ! -e "$folder/hip6/lib/libamdhip64.so.6" ]; then
    micromamba create -q -y -p "$folder/hip6" -c conda-forge hip-runtime-amd=6.3.3
fi
