#!/usr/bin/env python3
"""Checks that the headers declare, and both libraries export, exactly the released symbols."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VERSION_SCRIPT = Path("cmake/farside.map")


def released() -> set[str]:
    return set(re.findall(r"^\s*(farside_\w+);", (ROOT / VERSION_SCRIPT).read_text(), re.M))


def version_problems() -> list[str]:
    header = (ROOT / "include/farside/version.h").read_text()
    version = ".".join(re.findall(r"FARSIDE_VERSION_(?:MAJOR|MINOR) (\d+)", header))
    newest = re.findall(r"^FARSIDE_([\d.]+) {", (ROOT / VERSION_SCRIPT).read_text(), re.M)[-1]
    # A release may add only fields and flags.
    known = [*map(int, newest.split("."))] <= [*map(int, version.split("."))]
    return [] if known else [f"version.h says {version}, {VERSION_SCRIPT} {newest}"]


def declared() -> set[str]:
    text = "".join(header.read_text() for header in (ROOT / "include/farside").glob("*.h"))
    return set(re.findall(r"^FARSIDE_API\b[^(;]*?(\w+)\(", text, re.M))


def exported(nm: str, *arguments: str) -> set[str]:
    listing = subprocess.check_output([nm, "--defined-only", "-g", *arguments], text=True)
    rows = (line.split() for line in listing.splitlines())
    # An absolute symbol is the name of a version.
    return {row[2].split("@")[0] for row in rows if len(row) == 3 and row[1] != "A"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("shared")
    parser.add_argument("--nm", default="nm")
    args = parser.parse_args()

    promised = released()
    problems = version_problems()
    for place, symbols in {
        "include/farside": declared(),
        args.archive: exported(args.nm, args.archive),
        args.shared: exported(args.nm, "--dynamic", args.shared),
    }.items():
        problems += [f"{place}: {name} was released, and is gone" for name in promised - symbols]
        problems += [f"{place}: {name} is not in {VERSION_SCRIPT}" for name in symbols - promised]
    print("\n".join(sorted(problems)) or f"{len(promised)} symbols")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
