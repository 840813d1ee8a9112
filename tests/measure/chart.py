#!/usr/bin/env python3
"""Draws the speed-ups in files from `farside-compare --output` as an SVG chart.

chart.py "shared memory=shm.json" "TCP=tcp.json" --output speedup.svg
"""

import argparse
import json
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

COLOURS = {"allocate": "#1f6fb2", "create": "#2a9d6f"}
LOSS_COLOUR = "#c8372d"
LEAST_LEAD, MOST_LEAD = 0.5, 64.0  # longer bars are cut, and their labels tell the rest
LABEL_WIDTH, PANEL_WIDTH, AXIS_WIDTH, BAR_HEIGHT, ROW_GAP, TOP = 110, 250, 200, 10, 6, 84

Cell = float | str


@dataclass
class Comparison:
    title: str
    speedups: dict[str, dict[str, Cell]]  # by window and workload; a word where there is none


def speedup(stock: Cell, farside: Cell) -> Cell:
    if isinstance(farside, str):
        return farside
    return f"stock {stock}" if isinstance(stock, str) else stock / farside


def load(argument: str) -> Comparison:
    title, _, file = argument.rpartition("=")
    try:
        windows = json.loads(Path(file).read_text(), parse_int=float)["windows"]
        speedups = {
            window: {name: speedup(sides["stock"][name], time) for name, time in times.items()}
            for window in COLOURS
            if (sides := windows.get(window)) and (times := sides["farside"])
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
        message = f"{file} is no output of farside-compare: {error}"
        raise argparse.ArgumentTypeError(message) from error
    return Comparison(title or Path(file).stem, speedups)


def spell_lead(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.{2 if cell < 10 else 0}f}"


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
    rows = list({row: 0 for c in comparisons for cells in c.speedups.values() for row in cells})
    row_height = len(COLOURS) * BAR_HEIGHT + ROW_GAP
    bottom = TOP + len(rows) * row_height
    width = max(LABEL_WIDTH + len(comparisons) * PANEL_WIDTH, 520)
    height = bottom + 10
    heading = "Speed-up over the same MPI without farside; below 1 is a loss"
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#222">'
    )
    yield f"<title>{heading}</title>"
    yield box(0, 0, width, height, "#fff")
    yield text(10, 20, heading, 'font-size="13" font-weight="bold"')
    for i, (window, colour) in enumerate(COLOURS.items()):
        yield box(10 + 140 * i, 30, 10, 10, colour)
        yield text(24 + 140 * i, 39, f"MPI_Win_{window}")
    for i, row in enumerate(rows):
        y = TOP + i * row_height
        if i % 2:
            yield box(0, y, width, row_height, "#f6f6f6")
        yield text(LABEL_WIDTH - 16, y + row_height / 2 + 4, row, 'text-anchor="end"')
    for panel, comparison in enumerate(comparisons):
        left = LABEL_WIDTH + panel * PANEL_WIDTH
        yield from axis(left, comparison.title, bottom)
        for place, (window, colour) in enumerate(COLOURS.items()):
            for row, lead in comparison.speedups.get(window, {}).items():
                y = TOP + rows.index(row) * row_height + ROW_GAP // 2 + place * BAR_HEIGHT
                yield from bar(left, y, lead, colour)
    yield "</svg>"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("comparisons", nargs="+", type=load, metavar="[TITLE=]FILE")
    parser.add_argument("-o", "--output", type=Path, help="in place of standard output")
    options = parser.parse_args()
    document = "\n".join(svg(options.comparisons)) + "\n"
    if not options.output:
        sys.stdout.write(document)
        return
    try:
        options.output.write_text(document, encoding="utf-8")
    except OSError as error:
        sys.exit(f"cannot write {options.output}: {error.strerror}")


if __name__ == "__main__":
    main()
