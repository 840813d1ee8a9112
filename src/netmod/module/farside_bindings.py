"""What MPICH's generator of C bindings writes for farside; see farside_bindings.h."""

import re
from pathlib import Path

HEADER = Path("src/mpid/ch4/farside/include/farside_bindings.h")
SHORTCUTS = re.findall(r"X\((\w+)\)", HEADER.read_text().partition("DECLARE")[0])
INCLUDE = ["#ifdef HAVE_CH4_FARSIDE", f'#include "{HEADER.name}"', "#endif"]


def before(function: str, folder: str) -> list[str]:
    """The lines in front of a binding."""
    return INCLUDE if folder == "rma" or function.removeprefix("MPI_") in SHORTCUTS else []


def after(function: str, declaration: str, checked_call: str) -> list[str]:
    """The lines between a binding's checked body and its public entry."""
    name = function.removeprefix("MPI_")
    if name not in SHORTCUTS:
        return []
    return [
        "#ifdef HAVE_CH4_FARSIDE",
        "#ifndef MPICH_MPI_FROM_PMPI",
        declaration.replace(function, f"fs_mpich_checked_{name}", 1),
        f"{{ return {checked_call}; }}",
        "#endif",
        f"#define {checked_call.partition('(')[0]} fs_mpich_quick_{name}",
        "#endif",
    ]
