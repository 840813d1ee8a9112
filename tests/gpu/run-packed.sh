#!/bin/sh
# Runs the GPU tests, and then the benchmarks, from the archive that pack.sh makes.
#
# usage: run [cuda|hip]    The status is 0 if all tests passed, and 77 if there is no GPU.
set -u
here=$(cd "$(dirname "$0")" && pwd)
vendor=cuda
[ -e /dev/kfd ] && vendor=hip
vendor=${1:-$vendor}
export LD_LIBRARY_PATH="$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" UCX_NET_DEVICES=lo
failures=0

"$here/bin/farside-info"

# check PROGRAM ARGUMENT...
check() {
    echo "$*"
    program=$1
    shift
    timeout 600 "$here/bin/$program" "$@"
    case $? in
    0 | 77) ;;
    *) failures=$((failures + 1)) ;;
    esac
}

# The fakes first: they fail where an ordering is missing, which hardware seldom shows.
for fake in "$here"/fakes/cuda/* "$here"/fakes/hip6/*; do
    [ -e "$fake" ] || continue
    check gpu_unit "$fake"
    check unit_rma_gpudirect "$fake"
    check gpu-tests "$fake" --with shm operations driver
done
if [ -d "$here/fakes/fake_nccl" ]; then
    FAKE_GPU_DEVICES=4 check exchange-device "$here"/fakes/cuda/* nccl "$here"/fakes/fake_nccl/* \
        "$here"/fakes/hollow_nccl/* -- collective
fi

timeout 600 "$here/bin/gpu_unit" "$vendor"
case $? in
0) ;;
77) exit $((failures ? 1 : 77)) ;;
*) failures=$((failures + 1)) ;;
esac
for setup in shm tcp tcp,rdma; do
    check gpu-tests "$vendor" --with $setup pairings operations
done
check exchange-device "$vendor" -- rma
[ "$vendor" = cuda ] && check exchange-device cuda -- hardware

if command -v python3 >/dev/null; then
    python3 "$here/measure.py" --build "$here/bin" --only gpu
else
    for arguments in "put -s 64m -m $vendor" "put -s 64m -m pinned:$vendor" \
        "get -s 64m -m pinned:$vendor" "put -s 8 -m $vendor" \
        "put -s 8000000 -l strided -m $vendor" "acc -s 64m -m $vendor"; do
        # shellcheck disable=SC2086 # the arguments are words
        timeout 120 "$here/bin/farside-bench" $arguments || failures=$((failures + 1))
    done
fi
echo "$failures failed"
[ $failures -eq 0 ]
