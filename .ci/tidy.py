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


def tidy(database: str, source: Path) -> bool:
    command = ["clang-tidy", "--quiet", "-p", database, str(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("paths", nargs="*", help="git pathspecs; by default, everything")
    args = parser.parse_args()

    listed = subprocess.check_output(["git", "ls-files", *args.paths], cwd=ROOT, text=True)
    sources = [ROOT / name for name in listed.splitlines() if name.endswith(".c")]
    # A file that is compiled for several targets would be checked once for each.
    entries = json.loads((args.build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry for entry in reversed(entries)}
    for source in sources:
        if source not in commands:
            print(f"{source.relative_to(ROOT)}: not part of {args.build}, so not checked")
    sources = [source for source in sources if source in commands]

    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        clean = sum(pool.map(partial(tidy, database), sources))
    print(f"clang-tidy: {clean} of {len(sources)} files are clean")
    return int(clean < len(sources) or not sources)


if __name__ == "__main__":
    sys.exit(main())
