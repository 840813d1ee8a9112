#!/usr/bin/env python3
"""Adds farside's module to a source tree of MPICH, whose configure then takes --with-farside.

It copies the module to src/mpid/ch4/farside, adds a line at each of a few places, and regenerates
what depends on those. That needs Perl, Autoconf and Automake. A second run only renews the module.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
MODULE = Path("src/mpid/ch4/farside")
CH4 = "src/mpid/ch4"
GENERATOR = "maint/local_python/binding_c.py"
FUNCTION = "get_function_name(func, func['_is_large'])"

RMA_BINDINGS = "src/binding/c/rma_api.txt"


def guarded(*lines: str) -> str:
    """For a file that is also compiled without the ch4 device."""
    return "\n".join(["#ifdef HAVE_CH4_FARSIDE", *lines, "#endif"])


# The file; a mark of the line before which ours goes, or several to be found in turn; and ours.
INSERTIONS = [
    (f"{CH4}/Makefile.mk", "if BUILD_CH4_SHM", f"include $(top_srcdir)/{MODULE}/Makefile.mk"),
    (f"{CH4}/include/mpidpre.h", '"netmodpre.h"', '#include "farside_hooks.h"'),
    (f"{CH4}/include/mpidpre.h", "} MPIDI_Devdt_t;", "    MPIDI_FARSIDE_DT_DECL"),
    (f"{CH4}/include/mpidpre.h", "} MPIDI_Devwin_t;", "    MPIDI_FARSIDE_WIN_DECL"),
    (f"{CH4}/include/mpidpre.h", "} MPIDI_Devcomm_t;", "    MPIDI_FARSIDE_COMM_DECL"),
    (f"{CH4}/src/ch4_progress.h", "& MPIDI_PROGRESS_HOOKS", "MPIDI_FARSIDE_PROGRESS();"),
    (
        f"{CH4}/src/ch4_comm.c",
        "MPIDI_NM_mpi_comm_commit_pre_hook(",
        "MPIDI_FARSIDE_HOOK(comm_commit, (comm));",
    ),
    (
        f"{CH4}/src/ch4_init.c",
        "MPIDI_NM_mpi_type_commit_hook(",
        "MPIDI_FARSIDE_HOOK(type_commit, (type));",
    ),
    (
        f"{CH4}/src/ch4_init.c",
        "MPIDI_NM_mpi_type_free_hook(",
        "MPIDI_FARSIDE_HOOK(type_free, (type));",
    ),
    (f"{CH4}/src/ch4_init.c", "MPIDI_NM_mpi_finalize_hook(", "MPIDI_FARSIDE_HOOK(finalize, ());"),
    (
        "src/mpi/request/mpir_request.c",
        "MPIR_Request_completion_processing( ... switch",
        guarded("MPIDI_FARSIDE_HOOK(request_end, (request_ptr));"),
    ),
    (
        "src/mpi/errhan/errutil.c",
        "MPIR_Err_return_comm(MPIR_Comm ... checkValidErrcode",
        guarded("if (fs_mpich_diverts_error(fcname, &errcode))", "    return errcode;"),
    ),
    (
        "src/mpi/errhan/errhan_impl.c",
        "call_errhandler(win_ptr->comm_ptr",
        guarded("MPIDI_FARSIDE_HOOK(call_errhandler, (win_ptr, errorcode));"),
    ),
    (
        "src/mpi/rma/rma_impl.c",
        "MPIR_Win_get_name_impl(",
        guarded('#include "farside_bindings.h"'),
    ),
    (
        RMA_BINDINGS,
        "MPI_Win_free: ... We need to release the error handler",
        guarded("if ((mpi_errno = fs_mpich_before_free(win, win_ptr)))", "    goto fn_exit;"),
    ),
    (
        RMA_BINDINGS,
        "CHECKENUM: lock_type",
        guarded("MPIDI_FARSIDE_CHECK_LOCK_TYPE(lock_type, mpi_errno);"),
    ),
    # A rank without memory need give no unit, as under Open MPI.
    (
        GENERATOR,
        "MPIR_ERRTEST_WIN_DISPUNIT(",
        f"G.out += {guarded('if (size != 0 || disp_unit != 0)').splitlines()}",
    ),
    (GENERATOR, "import", "from local_python import farside_bindings"),
    (
        GENERATOR,
        "dump_profiling(func)",
        f"G.out += farside_bindings.before({FUNCTION}, func['dir'])",
    ),
    (
        GENERATOR,
        "dump_qmpi_wrappers(func,",
        f"G.out += farside_bindings.after({FUNCTION}, get_declare_function(func, "
        "func['_is_large']), get_static_call_internal(func, func['_is_large']))",
    ),
]

# The same, for faults that not every release has.
WHERE_PRESENT = [
    # MPI_Accumulate refuses a darray.
    (
        RMA_BINDINGS,
        "origin_elem != MPI_DATATYPE_NULL",
        guarded("if (!MPIDI_FARSIDE_OWNS(win_ptr))"),
    ),
    # A call that has failed returns MPI_SUCCESS after the program's own handler.
    (
        "src/mpi/errhan/errutil.c",
        "errcode = MPIR_call_errhandler(win_ptr->errhandler",
        guarded(
            "if (MPIDI_FARSIDE_OWNS(win_ptr))",
            "    MPIR_call_errhandler(win_ptr->errhandler, errcode, h);",
            "else",
        ),
    ),
]

REGENERATION = [
    ["perl", "maint/gen_subcfg_m4"],
    [sys.executable, "maint/gen_binding_c.py"],
    ["autoconf"],
    ["autoheader"],
    ["automake", "Makefile"],
]


def place_of(lines: list[str], marks: str) -> int:
    at = 0
    for mark in marks.split(" ... "):
        at = next(i for i in range(at, len(lines)) if mark in lines[i])
    return at


def insert_lines(tree: Path) -> None:
    """No file is changed unless all places are found."""
    files: dict[str, list[str]] = {}
    for name, marks, text in INSERTIONS + WHERE_PRESENT:
        try:
            lines = files.setdefault(name, (tree / name).read_text().splitlines(keepends=True))
            at = place_of(lines, marks)
        except (OSError, StopIteration):
            if (name, marks, text) in WHERE_PRESENT:
                continue
            sys.exit(f"{tree / name} has no `{marks}`: this is no release that farside knows")
        indent = lines[at][: len(lines[at]) - len(lines[at].lstrip(" "))]
        lines[at:at] = [f"{'' if new[0] == '#' else indent}{new}\n" for new in text.split("\n")]
    for name, lines in files.items():
        (tree / name).write_text("".join(lines))


def copy_if_changed(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if not destination.exists() or destination.read_bytes() != source.read_bytes():
        shutil.copyfile(source, destination)


def copy_module(tree: Path, sources: Path) -> None:
    module, parts = tree / MODULE, sources / "netmod/module"
    code = sorted(path for part in ("netmod", "mpi") for path in sources.glob(f"{part}/*.[ch]"))
    for path in [*code, sources / "base/compiler.h", sources / "base/mutex.h"]:
        copy_if_changed(path, module / path.relative_to(sources))
    for path in parts.glob("*.h"):
        copy_if_changed(path, module / "include" / path.name)
    for name in "Makefile.mk", "subconfigure.m4":
        copy_if_changed(parts / name, module / name)
    copy_if_changed(parts / "farside_bindings.py", tree / "maint/local_python/farside_bindings.py")
    names = (f"{MODULE / path.relative_to(sources)}" for path in code if path.suffix == ".c")
    listing = module / "sources.mk"
    text = "src_mpid_ch4_farside_libglue_la_SOURCES = \\\n    " + " \\\n    ".join(names) + "\n"
    if not listing.exists() or listing.read_text() != text:
        listing.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=Path, help="the top of MPICH's source")
    parser.add_argument("--no-regenerate", action="store_true", help="leave that to autogen.sh")
    options = parser.parse_args()
    if not (options.tree / MODULE).exists():
        insert_lines(options.tree)
    copy_module(options.tree, HERE.parent)
    for command in [] if options.no_regenerate else REGENERATION:
        if not shutil.which(command[0]):
            sys.exit(f"regenerating MPICH's configure needs {command[0]}")
        if subprocess.run(command, cwd=options.tree, check=False).returncode:
            sys.exit(f"{' '.join(command)} failed in {options.tree}")


if __name__ == "__main__":
    main()
