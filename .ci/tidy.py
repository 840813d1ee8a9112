#!/usr/bin/env python3
"""Runs clang-tidy once on each C file of the repository, with the flags of a build."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

Command = dict[str, str]


def tidy(database: str, source: Path) -> bool:
    command = ["clang-tidy", "--quiet", "-p", database, str(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def standalone(source: Path) -> Command:
    """For files in no build: MPI programs that scripts compile, and unchosen alternatives."""
    mpi = subprocess.check_output(["pkg-config", "--cflags", "mpich"], text=True).strip()
    command = f"cc -std=c11 -D_GNU_SOURCE -Wall -Wextra -Iinclude -Isrc {mpi} -c {source}"
    return {"directory": str(ROOT), "file": str(source), "command": command}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-p",
        dest="builds",
        type=Path,
        action="append",
        help="a build folder; the first that has a file counts (default: build)",
    )
    parser.add_argument("paths", nargs="*", help="git pathspecs; by default, everything")
    args = parser.parse_args()

    # The device kernel is checked as part of the fake GPU, which includes it. The PETSc program
    # needs headers that only the stage `apps` installs.
    left_out = [":!gpu/kernel/kernel.c", ":!tests/applications/poisson.c"]
    listing = ["git", "ls-files", *args.paths, *left_out]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    sources = [ROOT / name for name in names if name.endswith(".c")]
    # A file that is compiled for several targets would be checked once for each.
    commands: dict[Path, Command] = {}
    for build in args.builds or [ROOT / "build"]:
        for entry in json.loads((build / "compile_commands.json").read_text()):
            commands.setdefault(Path(entry["file"]).resolve(), entry)
    commands |= {source: standalone(source) for source in sources if source not in commands}

    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        clean = sum(pool.map(partial(tidy, database), sources))
    print(f"clang-tidy: {clean} of {len(sources)} files are clean")
    return int(clean < len(sources) or not sources)


if __name__ == "__main__":
    sys.exit(main())
