#!/usr/bin/env python3
"""Checks the manual against the code: settings, the README's program, links and function names."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def settings(printer: str) -> Iterator[str]:
    wanted = subprocess.check_output([printer], text=True).splitlines()
    # A row such as FARSIDE_UCX_* stands for a family, which is not in the library's table.
    found = re.findall(r"^\| `FARSIDE_\w+` \|.*", (ROOT / "docs/settings.md").read_text(), re.M)
    yield from (f"docs/settings.md lacks: {row}" for row in wanted if row not in found)
    yield from (f"docs/settings.md is wrong: {row}" for row in found if row not in wanted)


def readme_program() -> Iterator[str]:
    if (ROOT / "docs/examples/hello.c").read_text() not in PAGES[0].read_text():
        yield "README.md does not show docs/examples/hello.c as it is"


def links(page: Path) -> Iterator[str]:
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for target in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", prose):
        if not (page.parent / target).exists():
            yield f"{page.name} links to {target}, which does not exist"


def functions(page: Path) -> Iterator[str]:
    headers = "".join(header.read_text() for header in (ROOT / "include/farside").glob("*.h"))
    for name in sorted(set(re.findall(r"\bfarside_\w+\(", page.read_text()))):
        if name not in headers:
            yield f"{page.name} calls {name}), which no header declares"


def main() -> int:
    problems = [*settings(sys.argv[1]), *readme_program()]
    for page in PAGES:
        problems += [*links(page), *functions(page)]
    print("\n".join(problems) or f"{len(PAGES)} pages agree with the code")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
