#!/bin/sh
# Builds mpi_program.c with the netmod installed in PREFIX, and runs it over shared memory and TCP.
set -eu
prefix=${1:?usage: $0 PREFIX cuda|hip|LIBRARY}
here=$(dirname "$0")
if [ ! -e "$prefix/lib/libmpi.so" ]; then
    echo "skipped: the target mpich-netmod has not been built"
    exit 0
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"$prefix/bin/mpicc" -O1 -I "$here/../fakes/gpu" "$here/mpi_program.c" "$here/runtime.c" -ldl \
    -o "$scratch/program"
export UCX_NET_DEVICES=lo UCX_WARN_UNUSED_ENV_VARS=n
timeout 100 "$prefix/bin/mpiexec" -hosts 127.0.0.1 -iface lo -n 2 "$scratch/program" "$2"
export UCX_TLS=tcp,self MPIR_CVAR_NOLOCAL=1
timeout 100 "$prefix/bin/mpiexec" -hosts 127.0.0.1 -iface lo -n 2 "$scratch/program" "$2"
