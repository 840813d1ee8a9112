#!/usr/bin/env python3
"""Runs Debian's NWChem, unmodified, on farside.

Water SCF, DFT and CCSD on 1, 2 and 4 ranks, whose energies must be those of one rank without
farside. tests/applications/run.py times NWChem.
"""

import os
import re
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.dont_write_bytecode = True
import hosts  # noqa: E402
from hosts import Host, Run  # noqa: E402

HERE = Path(__file__).resolve().parent
ENERGY = re.compile(r"(Total SCF|Total DFT|Total CCSD) energy[^\d-]*(-\d+\.\d+)")
TOLERANCE = 1e-8


def calculate(host: Host, ranks: int, source: Path) -> tuple[dict[str, float], Run]:
    program = hosts.require(f"nwchem.{host.family}")
    host = host.setting(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as scratch:
        run = host.run(ranks, program, source, cwd=scratch)
    energies = {method: float(value) for method, value in ENERGY.findall(run.out)}
    return energies if run.status == 0 else {}, run


def check(host: Host) -> bool:
    reference, run = calculate(host.stock(), 1, HERE / "water.nw")
    if len(reference) != 3:
        sys.exit(f"the reference run gave no three energies: {run}")
    right = True
    for ranks in 1, 2, 4:
        energies, run = calculate(host, ranks, HERE / "water.nw")
        error = max(abs(energies.get(method, 0) - reference[method]) for method in reference)
        # A single rank copies within its own memory, and ARMCI may do that without MPI.
        carried = host.carried(run.counters) if ranks > 1 else run.counters["windows"] > 0
        print(f"{ranks} ranks: off by {error:.1e}; {hosts.describe(run.counters)}", flush=True)
        if error > TOLERANCE or not carried:
            print(f"FAILED: {run}")
            right = False
    return right


def main() -> int:
    p = hosts.parser(__doc__)
    p.set_defaults(timeout=900)
    args = p.parse_args()
    for name in [name for name in os.environ if name.startswith("ARMCI_")]:
        del os.environ[name]
    host = hosts.choose(args)
    if host.route == "rdma":  # ARMCI makes its puts and gets atomic, and atomics take frames
        host = replace(host, route="frames")
    return 0 if check(host) else 1


if __name__ == "__main__":
    sys.exit(main())
