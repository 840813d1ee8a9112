#!/bin/sh
# Packs programs with every library that they need but the C library and the GPU's own, for a
# machine that has nothing installed. The target gpu-pack calls it.
#
# usage: pack.sh ARCHIVE UCX_LIBRARY_FOLDER PROGRAM_OR_FAKE...
set -eu
archive=${1:?usage: $0 ARCHIVE UCX_LIBRARY_FOLDER PROGRAM_OR_FAKE...}
ucx=$2
shift 2
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
pack=$work/farside-gpu
mkdir -p "$pack/bin" "$pack/lib/ucx"

# A fake keeps its folder, where the loader cannot take it for the real library.
for file; do
    case $file in
    *.so.*) folder=$pack/fakes/$(basename "$(dirname "$file")") ;;
    *) folder=$pack/bin ;;
    esac
    mkdir -p "$folder"
    cp "$file" "$folder"
done
cp "$here/run-packed.sh" "$pack/run"
cp "$here/../measure/measure.py" "$pack"
cp -L "$ucx"/ucx/libuct_cma.so.0 "$pack/lib/ucx" 2>/dev/null || true

# The C library stays behind, because the GPU's driver needs the one that it was installed with.
ldd "$@" | sed -n 's|.* => \(/[^ ]*\) .*|\1|p' | sort -u |
    grep -Ev '/lib(c|m|dl|rt|pthread|cuda|amdhip64|stdc\+\+|gcc_s)\.so' |
    xargs -r cp -L -t "$pack/lib"
strip --strip-debug "$pack"/bin/*
tar -czf "$archive" -C "$work" farside-gpu

bytes=$(wc -c <"$archive")
echo "$archive: $((bytes >> 10)) KiB. On the GPU machine: tar xf $(basename "$archive") && farside-gpu/run"
if [ "$bytes" -ge $((50 << 20)) ]; then
    echo "it should be under 50 MiB" >&2
    exit 1
fi
