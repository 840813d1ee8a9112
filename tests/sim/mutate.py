#!/usr/bin/env python3
"""Shows that the simulation catches each fault of mutations.txt.

Each mutant is one object, compiled from a changed copy of its source, and a link. A line of a
header takes the objects that include it. The tree and the build stay as they are.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


@dataclass
class Mutation:
    name: str
    file: str
    line: str
    replacement: str

    def apply(self) -> str:
        """The file's text with the one line changed."""
        lines = (ROOT / self.file).read_text().split("\n")
        found = [at for at, line in enumerate(lines) if line.strip() == self.line]
        if len(found) != 1:
            sys.exit(f"{self.name}: {self.file} has {len(found)} lines that read: {self.line}")
        lines[found[0]] = self.replacement
        return "\n".join(lines)


def read_mutations() -> list[Mutation]:
    text = re.sub(r"^#.*\n", "", (HERE / "mutations.txt").read_text(), flags=re.MULTILINE)
    mutations = []
    for entry in text.strip().split("\n\n"):
        fields = re.fullmatch(r"(\S+): (\S+\.[ch])\n- (.+)\n\+ (.+)", entry)
        if not fields:
            sys.exit(f"mutations.txt: cannot read this entry:\n{entry}")
        mutations.append(Mutation(*fields.groups()))
    return mutations


def replace_output(command: list[str], output: Path) -> str:
    """Returns what it was."""
    at = command.index("-o") + 1
    before, command[at] = command[at], str(output)
    return before


def compile_commands(build: Path, changed: Path) -> Iterator[list[str]]:
    """Those of the simulation's objects that are made from the file."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    users = {
        block.partition(":")[0]
        for block in listing.split("\n\n")
        if f"/{changed.relative_to(ROOT)}\n" in f"{block}\n"
    }
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command = shlex.split(entry["command"])
        output = command[command.index("-o") + 1]
        if "sim_library" in output and output in users:
            yield command


def link_command(build: Path) -> list[str]:
    listing = subprocess.check_output(
        ["ninja", "-C", build, "-t", "commands", "-s", "farside-sim"], text=True
    )
    return shlex.split(next(part for part in listing.split("&&") if " -o " in part))


def build_mutant(mutation: Mutation, build: Path, work: Path) -> Path:
    original, copy, program = ROOT / mutation.file, work / mutation.file, work / "farside-sim"
    copy.parent.mkdir(parents=True)
    copy.write_text(mutation.apply())
    link = link_command(build)
    for number, command in enumerate(compile_commands(build, original)):
        if original.suffix == ".c":
            command[command.index("-c") + 1] = str(copy)
        mutated = work / f"{number}.o"
        link[link.index(replace_output(command, mutated))] = str(mutated)
        folders = [f"-iquote{folder}" for folder in (work, work / "src", original.parent)]
        subprocess.run([*command, *folders], cwd=build, check=True)
    if not any(work.glob("*.o")):
        sys.exit(f"{mutation.name}: {mutation.file} is not part of the simulation")
    replace_output(link, program)
    subprocess.run(link, cwd=build, check=True)
    return program


def simulate(program: Path, *arguments: str) -> tuple[str, str] | None:
    """The first seed that fails and what was said of it, if any does."""
    output = subprocess.run(
        [program, "--shrink", "0", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    ).stdout
    found = re.search(r"(?:^(.*)\n)?^FAILED: seed (\d+)(.*)", output, flags=re.MULTILINE)
    if not found and " seeds passed" not in output:
        sys.exit(f"{program} did not run:\n{output}")
    return (found[2], (found[1] or "") + found[3]) if found else None


def is_caught(mutation: Mutation, build: Path, seeds: str) -> bool:
    with tempfile.TemporaryDirectory() as work:
        failure = simulate(build_mutant(mutation, build, Path(work)), "--jobs", "1", seeds)
    if not failure:
        print(f"{mutation.name}: NOT CAUGHT by seeds {seeds}", flush=True)
        return False
    seed, message = failure
    if simulate(build / "farside-sim", seed):
        sys.exit(f"{mutation.name}: seed {seed} fails without the mutation too")
    print(f"{mutation.name}: caught by seed {seed}\n    {message}", flush=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these mutations")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a Ninja build")
    parser.add_argument("--seeds", default="1-30000", help="that get a chance (%(default)s)")
    parser.add_argument("--check", action="store_true", help="only see that each still applies")
    arguments = parser.parse_args()
    mutations = read_mutations()
    if unknown := set(arguments.names) - {mutation.name for mutation in mutations}:
        parser.error(f"there is no mutation {', '.join(sorted(unknown))}")
    mutations = [each for each in mutations if not arguments.names or each.name in arguments.names]
    for mutation in mutations:
        mutation.apply()
    if arguments.check:
        return 0
    build = arguments.build.resolve()
    subprocess.run(["ninja", "--quiet", "-C", build, "farside-sim"], check=True)
    caught = sum(is_caught(mutation, build, arguments.seeds) for mutation in mutations)
    print(f"{caught} of {len(mutations)} mutations caught")
    return caught != len(mutations)


if __name__ == "__main__":
    sys.exit(main())
