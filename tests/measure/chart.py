#!/usr/bin/env python3
"""Shows farside's lead over the fastest other MPI in each workload, as an SVG chart or a table.

Each input is the JSON of one comparison: {library: {workload: microseconds}}, with a word such as
"wrong" or "died" where there is no time. A lead above 1 means that farside is faster.

  chart.py "shm, allocate=shm.json" "TCP, create=tcp.json" --output lead.svg
  chart.py "shm, allocate=shm.json" --markdown
"""

import argparse
import json
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

# The libraries that are farside, with their labels and colours. All others are peers.
OURS = {
    "netmod": ("MPICH netmod", "#1f6fb2"),
    "preload": ("MPICH preload", "#2a9d6f"),
    "preload-o": ("Open MPI preload", "#8a63c7"),
}
# Outside the mean: one lead can be in the thousands, and the other's time is mostly the host's.
APART = ("busy_target_acc", "window_create_free")

MEAN = "geometric mean"
LOSS_COLOUR = "#c8372d"
LEAST_LEAD, MOST_LEAD = 0.25, 32.0  # longer bars are cut, and their labels tell the rest
LABEL_WIDTH, PANEL_WIDTH, AXIS_WIDTH, BAR_HEIGHT, ROW_GAP, TOP = 150, 270, 210, 10, 6, 84

Cell = float | str


@dataclass
class Comparison:
    title: str
    figures: dict[str, dict[str, Cell]]

    @property
    def ours(self) -> list[str]:
        return [name for name in OURS if name in self.figures]

    @property
    def workloads(self) -> list[str]:
        return list(dict.fromkeys(row for cells in self.figures.values() for row in cells))

    def fastest_peer(self, workload: str) -> tuple[float, str] | None:
        cells = ((cells.get(workload), name) for name, cells in self.figures.items())
        return min(
            ((time, name) for time, name in cells if name not in OURS and isinstance(time, float)),
            default=None,
        )

    def lead(self, name: str, workload: str) -> Cell:
        """The lead, or a word in its place."""
        if workload == MEAN:
            return self.mean_lead(name)
        time = self.figures.get(name, {}).get(workload, "not run")
        peer = self.fastest_peer(workload)
        if isinstance(time, str):
            return time
        return peer[0] / time if peer else "no peer"

    def mean_lead(self, name: str) -> Cell:
        """A workload that farside failed spoils the mean, and is not left out of it."""
        rows = [row for row in self.workloads if row not in APART and self.fastest_peer(row)]
        leads = [lead for row in rows if isinstance(lead := self.lead(name, row), float)]
        if not rows or len(leads) < len(rows):
            return "none"
        return math.exp(sum(map(math.log, leads)) / len(leads))


def is_cell(cell: object) -> bool:
    return isinstance(cell, str) or (isinstance(cell, float) and 0 < cell < math.inf)


def load(argument: str) -> Comparison:
    title, _, file = argument.rpartition("=")
    try:
        figures = json.loads(Path(file).read_text(), parse_int=float)
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"cannot read {file}: {error}") from error
    if not isinstance(figures, dict) or not all(
        isinstance(cells, dict) and all(map(is_cell, cells.values())) for cells in figures.values()
    ):
        raise argparse.ArgumentTypeError(f"{file} is not {{library: {{workload: microseconds}}}}")
    comparison = Comparison(title or Path(file).stem, figures)
    if not comparison.ours:
        raise argparse.ArgumentTypeError(f"{file} has none of {', '.join(OURS)}")
    return comparison


def rows_of(comparisons: list[Comparison]) -> list[str]:
    workloads = dict.fromkeys(row for comparison in comparisons for row in comparison.workloads)
    judged = [row for row in workloads if row not in APART]
    return [*judged, MEAN, *(row for row in APART if row in workloads)]


def spell_time(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:,.0f}" if cell >= 100 else f"{cell:#.3g}"


def spell_lead(cell: Cell) -> str:
    return f"{cell:.2f}" if isinstance(cell, float) and cell < 10 else spell_time(cell)


def table_row(comparison: Comparison, row: str) -> Iterator[str]:
    peer = comparison.fastest_peer(row)
    yield f"**{row}**" if row == MEAN else f"`{row}`"
    yield from (spell_time(peer[0]), peer[1]) if peer else ("", "")
    for name in comparison.ours:
        lead = comparison.lead(name, row)
        yield spell_time(comparison.figures[name].get(row, ""))
        yield spell_lead(lead) + (" ▼" if isinstance(lead, float) and lead < 1 else "")


def markdown(comparisons: list[Comparison]) -> Iterator[str]:
    for comparison in comparisons:
        headings = "".join(f" {OURS[name][0]} (µs) | Lead |" for name in comparison.ours)
        yield f"### {comparison.title}\n"
        yield f"| Workload | Fastest peer (µs) | Which |{headings}"
        yield "|---|--:|---|" + "--:|--:|" * len(comparison.ours)
        for row in rows_of([comparison]):
            yield f"| {' | '.join(table_row(comparison, row))} |"
        yield ""
    yield "▼ marks a loss. Workloads below the mean are not part of it."


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{colour}"/>'


def position(left: float, lead: float) -> float:
    shown = min(max(lead, LEAST_LEAD), MOST_LEAD)
    return left + AXIS_WIDTH * math.log(shown / LEAST_LEAD) / math.log(MOST_LEAD / LEAST_LEAD)


def bar(left: float, y: float, lead: Cell, colour: str) -> Iterator[str]:
    even = position(left, 1)
    end = even if isinstance(lead, str) else position(left, lead)
    yield box(min(even, end), y, abs(end - even), BAR_HEIGHT - 1, colour)
    wins = isinstance(lead, float) and lead >= 1
    style = 'font-size="9"' + ("" if wins else f' fill="{LOSS_COLOUR}" font-weight="bold"')
    yield text(max(even, end) + 3, y + BAR_HEIGHT - 2, spell_lead(lead), style)


def axis(left: float, title: str, bottom: float) -> Iterator[str]:
    yield text(left + AXIS_WIDTH / 2, TOP - 22, title, 'text-anchor="middle" font-weight="bold"')
    for power in range(int(math.log2(LEAST_LEAD)), int(math.log2(MOST_LEAD)) + 1):
        x = position(left, 2**power)
        yield box(x - 0.5, TOP, 1, bottom - TOP, "#ddd" if power else "#333")
        yield text(x, TOP - 6, f"{2**power:g}", 'text-anchor="middle" font-size="10"')


def svg(comparisons: list[Comparison]) -> Iterator[str]:
    rows = rows_of(comparisons)
    ours = [name for name in OURS if any(name in c.figures for c in comparisons)]
    row_height = len(ours) * BAR_HEIGHT + ROW_GAP
    bottom = TOP + len(rows) * row_height
    width = max(LABEL_WIDTH + len(comparisons) * PANEL_WIDTH, 520)
    height = bottom + 10
    heading = "Lead over the fastest other MPI in each workload; below 1 is a loss"
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#222">'
    )
    yield f"<title>{heading}</title>"
    yield box(0, 0, width, height, "#fff")
    yield text(10, 20, heading, 'font-size="13" font-weight="bold"')
    for i, name in enumerate(ours):
        yield box(10 + 140 * i, 30, 10, 10, OURS[name][1])
        yield text(24 + 140 * i, 39, OURS[name][0])
    for i, row in enumerate(rows):
        y = TOP + i * row_height
        if row == MEAN or i % 2:
            yield box(0, y, width, row_height, "#fdf3d0" if row == MEAN else "#f6f6f6")
        yield text(LABEL_WIDTH - 16, y + row_height / 2 + 4, row, 'text-anchor="end"')
    for panel, comparison in enumerate(comparisons):
        left = LABEL_WIDTH + panel * PANEL_WIDTH
        yield from axis(left, comparison.title, bottom)
        for i, row in enumerate(rows):
            for name in comparison.ours if row in (MEAN, *comparison.workloads) else ():
                y = TOP + i * row_height + ROW_GAP // 2 + ours.index(name) * BAR_HEIGHT
                yield from bar(left, y, comparison.lead(name, row), OURS[name][1])
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("comparisons", nargs="+", type=load, metavar="[TITLE=]FILE")
    parser.add_argument("--markdown", action="store_true", help="write tables, not a chart")
    parser.add_argument("-o", "--output", type=Path, help="in place of standard output")
    options = parser.parse_args()
    document = "\n".join((markdown if options.markdown else svg)(options.comparisons)) + "\n"
    if not options.output:
        sys.stdout.write(document)
        return
    try:
        options.output.write_text(document, encoding="utf-8")
    except OSError as error:
        sys.exit(f"cannot write {options.output}: {error.strerror}")


if __name__ == "__main__":
    main()
