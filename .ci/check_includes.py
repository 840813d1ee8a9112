#!/usr/bin/env python3
"""Checks that includes run one way, from each layer to those below it, and in no cycle."""

import argparse
import graphlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = "include/farside"

BELOW_NET = {"src/base", "src/layout", "gpu"}
CARRIERS = {"src/net/shm", "src/net/ucx"}
BELOW_RMA = BELOW_NET | CARRIERS | {"src/net", "src/net/progress"}
ROOMS = [
    f"rma/{room}"
    for room in ("core", "link", "target", "route", "ops", "sync", "window", "exchange")
]

# What each folder may include besides itself and the public API.
LAYERS: dict[str, set[str]] = {
    PUBLIC: set(),
    "src/base": set(),
    "src/layout": {"src/base"},
    "gpu": {"src/base", "src/layout"},
    **dict.fromkeys(CARRIERS, BELOW_NET | {"src/net"}),
    "src/net/progress": BELOW_NET | CARRIERS | {"src/net"},
    "src/net": BELOW_NET,
    **{room: BELOW_RMA | set(ROOMS[:level]) for level, room in enumerate(ROOMS)},
    "src/launch": {"src/base"},
    "src/mpi/report": {"src/mpi"},
    "src/mpi": set(),
    "src/netmod": {"src/mpi"},
    "src/osc": {"src/mpi", "src/mpi/report"},
    "src/pmpi": {"src/mpi", "src/mpi/report"},
    "src/tools": set(),
    "docs": set(),
}

# The state of the net embeds these parts of a carrier.
EMBEDDED = {Path("src/net/shm/fd_server.h"), Path("src/net/shm/outbox.h")}

# The MPI glue reaches farside through the public API, but need not copy these utilities.
UTILITIES: dict[str, set[str]] = {
    "src/mpi": {"compiler.h", "mutex.h", "thread.h"},
    "src/mpi/report": {"clock.h", "compiler.h", "log.h", "summary.h", "summary_text.h", "thread.h"},
    "src/netmod": {"compiler.h"},
    "src/pmpi": {
        "clock.h",
        "compiler.h",
        "list.h",
        "log.h",
        "map.h",
        "mutex.h",
        "settings.h",
        "thread.h",
    },
}

# Other people's headers, and the only folders that may name them.
CONFINED: dict[str, set[str]] = {
    r"uc[ptsm]/(?!datastruct/khash)": {"src/net"},
    r"cuda|nvrtc|hip/|(rccl/)?[nr]ccl": {"gpu"},
    r"hwloc": {"src/base", "src/launch", "src/net"},
    r"pmix": {"src/launch"},
    r"mpi\.h": {"src/mpi", "src/netmod", "src/pmpi", "src/tools", "docs", f"{PUBLIC}/mpix.h"},
    r"(ompi|opal)[/_]": {"src/osc"},
}

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def layer_of(path: Path) -> str | None:
    return next((layer for layer in LAYERS if path.is_relative_to(layer)), None)


def resolve(root: Path, source: Path, name: str, quoted: bool) -> Path | None:
    """The file of the tree that an include names, if any."""
    folders = [source.parent] * quoted + [Path("include"), Path("src"), Path()]
    candidates = (Path(os.path.normpath(folder / name)) for folder in folders)
    return next((path for path in candidates if (root / path).is_file()), None)


def objection(root: Path, source: Path, layer: str, name: str, quoted: bool) -> str | None:
    if header := resolve(root, source, name, quoted):
        if header.parent == Path("src/base") and header.name in UTILITIES.get(layer, ()):
            return None
        if source == Path("src/net/state.h") and header in EMBEDDED:
            return None
        if layer_of(header) not in {layer, PUBLIC} | LAYERS[layer]:
            return f"{layer} may not include {header}"
        return None
    for pattern, places in CONFINED.items():
        if re.match(pattern, name) and not any(map(source.is_relative_to, places)):
            return f"{name} belongs in {', '.join(sorted(places))}"
    return None


def cycle_in(uses: dict[Path, set[Path]]) -> Iterator[str]:
    """A source file and its header are one unit."""
    try:
        graphlib.TopologicalSorter({unit: used - {unit} for unit, used in uses.items()}).prepare()
    except graphlib.CycleError as error:
        yield "these include each other: " + ", ".join(map(str, error.args[1][1:]))


def problems(root: Path) -> Iterator[str]:
    uses: dict[Path, set[Path]] = {}
    for top in sorted({layer.split("/")[0] for layer in LAYERS}):
        for file in sorted((root / top).rglob("*.[ch]")):
            source = file.relative_to(root)
            layer = layer_of(source)
            if layer is None:
                yield f"{source}: is in no layer"
                continue
            for number, line in enumerate(file.read_text().splitlines(), 1):
                match = INCLUDE.match(line)
                if match and (why := objection(root, source, layer, match[2], match[1] == '"')):
                    yield f"{source}:{number}: {why}"
                if match and (header := resolve(root, source, match[2], match[1] == '"')):
                    uses.setdefault(source.with_suffix(""), set()).add(header.with_suffix(""))
    yield from cycle_in(uses)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", nargs="?", type=Path, default=Path(__file__).resolve().parents[1])
    found = list(problems(parser.parse_args().root))
    print("\n".join(found) or "All includes run the right way.")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
