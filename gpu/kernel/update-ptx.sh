#!/bin/sh
# Compiles kernel.c to kernel.ptx, which is kept in the tree so that a build needs no GPU compiler.
# It needs only clang. The PTX version and target are low so that every driver accepts them.
set -eu
cd "$(dirname "$0")"
ptx=$("${CLANG:-clang}" --target=nvptx64-nvidia-cuda -march=sm_50 -Xclang -target-feature \
    -Xclang +ptx60 -std=c11 -O2 -fno-unroll-loops -fno-vectorize -fno-slp-vectorize \
    -ffp-contract=off -fno-verbose-asm -S kernel.c -o -)
{
    echo "// Generated from kernel.c by update-ptx.sh. Do not edit."
    echo "// Sources: $(cat job.h kernel.c | sha256sum | cut -d' ' -f1)"
    # C has no way to mark a function as a kernel.
    printf '%s\n' "$ptx" | sed -e 's/\.func fs_kernel/.entry fs_kernel/' -e '/^[[:space:]]*$/d'
} >kernel.ptx
