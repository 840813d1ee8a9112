"""Checks that the process stays the program's, and that its debugging tools work."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from checks import HERE, Check, Suite, Unavailable, expect

SOURCE = HERE / "programs/process.c"
# These act for whoever has called them.
SERVANTS = re.compile(r"vgpreload|libc\.so|libuc[mpst]")


def program(suite: Suite) -> Path:
    built = suite.scratch / "process"
    if built.exists():
        return built
    return suite.compile(suite.host.mpicc, built.name, "-g", SOURCE, "-lm")


def process_state(suite: Suite) -> None:
    suite.passes(suite.host.run(2, program(suite), "state"), carried=None)


def float_traps(suite: Suite) -> None:
    suite.passes(suite.host.run(2, program(suite), "traps"), carried=None)


def handled_faults(suite: Suite) -> None:
    suite.passes(suite.host.run(2, program(suite), "protected"), carried=None)


def large_thread_locals(suite: Suite) -> None:
    """In the program itself, and in a library of its."""
    data = HERE / "programs/thread_local.c"
    for part in data, suite.library("libthread_local.so", data):
        built = suite.compile(suite.host.mpicc, "large", SOURCE, "-Wl,--no-as-needed", part, "-lm")
        suite.passes(suite.host.run(2, built, "protected"), carried=None)


def address_sanitizer(suite: Suite) -> None:
    """Programs of both compilers start under farside-run, and their own faults are found."""
    tool = suite.args.preload.resolve().with_name("farside-run")
    # The stock MPIs leak, and MPICH 5.0 reads past a buffer of its own in MPI_Init.
    excuses = suite.scratch / "suppressions"
    excuses.write_text("interceptor_via_fun:MPIDI_UCX_comm_addr_exchange\n")
    options = f"detect_leaks=0:suppressions={excuses}"
    host = suite.host.stock().setting(ASAN_OPTIONS=options)
    for compiler in "gcc", "clang":
        if not shutil.which(compiler):
            raise Unavailable(f"{compiler} is not installed")
        with_compiler = replace(suite, compiler=compiler)
        built = with_compiler.compile(host.mpicc, compiler, "-fsanitize=address", SOURCE, "-lm")
        suite.passes(host.run(2, tool, built, "delivery"))
        log = suite.scratch / f"{compiler}-log"
        run = host.setting(ASAN_OPTIONS=f"{options}:log_path={log}").run(2, tool, built, "overrun")
        reports = "".join(path.read_text() for path in suite.scratch.glob(f"{log.name}.*"))
        expect("heap-buffer-overflow" in reports, "the overrun to be found", run)


def memcheck_errors(log: Path) -> list[str]:
    """Those of the program and of farside, each as its stack. The stock MPIs have some too."""
    errors = []
    for error in ElementTree.parse(log).iter("error"):
        frames = error.findall("stack[1]/frame")
        files = [Path(frame.findtext("obj", "")).name for frame in frames]
        culprit = next((file for file in files if not SERVANTS.match(file)), "")
        if culprit == "process" or "farside" in culprit:
            errors.append(" < ".join(frame.findtext("fn", "?") for frame in frames))
    return errors


def memcheck(suite: Suite) -> None:
    """Delivered bytes count as initialised and others do not, with one rank watched or both."""
    if not shutil.which("valgrind"):
        raise Unavailable("valgrind is not installed")
    # Intel MPI by itself hangs if only some ranks run under Valgrind.
    for watched in ("01",) if suite.host.is_intel else ("01", "0", "1"):
        log = suite.scratch / f"memcheck-{watched}"
        script = f"""rank=${{PMI_RANK:-$OMPI_COMM_WORLD_RANK}}
        case {watched} in *$rank*)
            set -- valgrind --show-leak-kinds=none --num-callers=30 --xml=yes \\
                --xml-file={log}.$rank "$@"
        esac
        exec "$@" """
        run = suite.host.run(2, "sh", "-c", script, "sh", program(suite), "neglected")
        suite.passes(run, carried=None)
        for rank in watched:
            errors = memcheck_errors(Path(f"{log}.{rank}"))
            wanted = ["delivery < main"] if rank == "1" else []
            expect(errors == wanted, f"{wanted} from rank {rank} of {watched}, not {errors}")


CHECKS: list[Check] = [process_state, float_traps, handled_faults, large_thread_locals, memcheck]
PRELOAD_CHECKS: list[Check] = [address_sanitizer]
