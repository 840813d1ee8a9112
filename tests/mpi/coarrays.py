#!/usr/bin/env python3
"""Runs the test programs that Debian ships with OpenCoarrays, on farside."""

import re
import sys
from collections import Counter
from pathlib import Path

sys.dont_write_bytecode = True
import hosts  # noqa: E402
from hosts import Host, Run  # noqa: E402

# Those that need another number of images than four.
IMAGES = {
    # Its first and last image read each other but never synchronise, unless they are neighbours.
    "coarray_burgers_pde": 2,
    "increment_my_neighbor": 2,
    "issue-488-multi-dim-cobounds": 8,
    "issue-493-coindex-slice": 8,
    "issue-515-mimic-mpi-gatherv": 2,
    "issue-552-send_by_ref-singleton": 2,
    "sync_team": 8,
    "team_number": 8,
}
ARGUMENTS = {"issue-488-multi-dim-cobounds": ["F"]}

# Programs that pass on no stock MPI either.
LEFT_OUT = {
    r"image_fail.*": "needs an MPI that survives a dead process",
}
# No stock MPI passes these over TCP. Nor does stock Open MPI over shared memory, if a wrapper
# holds each MPI_Get back until MPI_Win_unlock, as the standard allows.
LEFT_OUT_ON_FRAMES = {
    r"sendget_convert_.*": "OpenCoarrays uses a get's buffer before the unlock that completes it",
}


def run_program(host: Host, program: Path) -> tuple[bool, Run]:
    arguments = ARGUMENTS.get(program.name, [])
    run = host.run(IMAGES.get(program.name, 4), program, *arguments)
    return run.status == 0 and "test passed" in run.out.lower(), run


def main() -> int:
    p = hosts.parser(__doc__)
    p.add_argument("--only", default="", metavar="REGEX")
    p.add_argument("--stock", action="store_true", help="run without farside, to compare")
    args = p.parse_args()
    host = hosts.choose(args)
    pattern = f"*/open-coarrays/{host.family}/bin/OpenCoarrays-*-tests/*"
    programs = sorted(Path("/usr/lib").glob(pattern))
    if not programs:
        hosts.skip(f"libcoarrays-{host.family}-dev is not installed")

    on_frames = host.route == "frames" and not args.stock
    left_out = LEFT_OUT | (LEFT_OUT_ON_FRAMES if on_frames else {})
    tally: Counter[str] = Counter()
    counters: Counter[str] = Counter()
    for program in (program for program in programs if re.search(args.only, program.name)):
        if any(re.fullmatch(name, program.name) for name in left_out):
            tally["left out"] += 1
            continue
        passed, run = run_program(host.stock() if args.stock else host, program)
        tally["passed" if passed else "failed"] += 1
        counters += run.counters
        if not passed:
            print(f"FAILED: {program.name}: {run}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    print(f"farside carried: {hosts.describe(counters)}")
    return 1 if tally["failed"] or not (args.stock or host.carried(counters)) else 0


if __name__ == "__main__":
    sys.exit(main())
