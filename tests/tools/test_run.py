"""farside-run, with empty libraries in place of the MPIs and the preloads."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import BUILD, ToolTest

PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) { printf("%s %s", getenv("LD_PRELOAD"), argv[argc - 1]); return 5; }
"""


def build(output, *options, source="int unused;"):
    output.parent.mkdir(parents=True, exist_ok=True)
    command = [os.environ["C_COMPILER"], "-o", output, "-Wl,--no-as-needed", *options, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return output


def library(path, *options):
    return build(path, "-shared", f"-Wl,-soname,{path.name}", *options)


class Run(ToolTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.root = Path(folder.name).resolve()
        (cls.root / "bin").mkdir()
        cls.tool = shutil.copy(BUILD / "farside-run", cls.root / "bin")
        installed = (cls.root / "bin" / os.environ["LIBDIR_FROM_BINDIR"]).resolve()
        cls.mpich = str(library(installed / "libfarside-mpich.so"))
        cls.openmpi = str(library(cls.root / "bin/libfarside-openmpi.so"))
        cls.mpis = {
            name: [library(cls.root / "mpi" / name), f"-Wl,-rpath,{cls.root}/mpi"]
            for name in ("libmpich.so.12", "libmpi.so.12", "libmpi.so.40", "libmpi.so.20")
        }
        cls.plain = cls.program("plain")

    @classmethod
    def program(cls, name, *options):
        return build(cls.root / name, *options, source=PROGRAM)

    def script(self, name, text):
        path = self.root / name
        path.write_text(text)
        path.chmod(0o755)
        return path

    def choice(self, *command, **settings):
        return self.call(self.tool, "--print", *command, **settings).stdout.strip()

    def refusal(self, *command, status=125, **settings):
        return self.call(self.tool, *command, status=status, **settings).stderr

    def test_the_program_gets_the_preload_and_its_own_arguments(self):
        program = self.program("app", *self.mpis["libmpich.so.12"])
        self.assertEqual(self.call(self.tool, program, "--help", status=5).stdout,
                         f"{self.mpich} --help")  # fmt: skip
        self.assertEqual(self.choice("app", PATH=f"/nowhere:{self.root}"), self.mpich)

    def test_the_programs_library_counts_for_more_than_the_launcher(self):
        program = self.program("conda", *self.mpis["libmpi.so.12"])
        self.assertEqual(self.choice(program, OMPI_COMM_WORLD_SIZE=2), self.mpich)
        self.assertEqual(self.choice("--mpi", "openmpi", program), self.openmpi)

    def test_an_mpi_behind_another_library_and_a_link(self):
        solver = library(self.root / "deep/libsolver.so", *self.mpis["libmpi.so.40"])
        link = self.root / "link"
        link.symlink_to(self.program("deep/app", solver, "-Wl,-rpath,$ORIGIN"))
        self.assertEqual(self.choice(link), self.openmpi)

    def test_a_vendors_name_for_the_library_of_mpichs_abi(self):
        cray = library(self.root / "mpi/libmpi_gnu_91.so.12")
        program = self.program("cray", cray, f"-Wl,-rpath,{cray.parent}")
        self.assertEqual(self.choice(program), self.mpich)

    def test_a_program_that_is_started_through_the_dynamic_linker(self):
        program = self.program("bare", self.mpis["libmpi.so.40"][0])
        headers = subprocess.check_output(["readelf", "-l", program], text=True)
        linker = headers.partition("interpreter: ")[2].partition("]")[0]
        command = [linker, "--library-path", self.root / "mpi", program, "word"]
        self.assertEqual(self.call(self.tool, *command, status=5).stdout, f"{self.openmpi} word")

    def test_python_follows_mpi4py(self):
        library(self.root / "site/mpi4py/MPI.so", *self.mpis["libmpi.so.40"])
        (self.root / "site/mpi4py/__init__.py").write_text("raise SystemExit('imported')")
        python = Path(sys.executable)
        settings = {"PYTHONPATH": self.root / "site", "PATH": python.parent, "MPI_LOCALNRANKS": 2}
        self.assertEqual(self.choice(python, "app.py", **settings), self.openmpi)
        for line in (
            python,
            f"/usr/bin/env {python.name}",
            f"/usr/bin/env -S A=b {python.name} -u",
        ):
            self.assertEqual(
                self.choice(self.script("py", f"#!{line}\n"), **settings), self.openmpi
            )

    def test_other_scripts_follow_the_launcher(self):
        script = self.script("job.sh", "#!/bin/sh\n")
        self.assertEqual(self.choice(script, MPI_LOCALNRANKS=2), self.mpich)
        self.assertEqual(self.choice(script, OMPI_COMM_WORLD_SIZE=2), self.openmpi)
        self.assertIn("say --mpi", self.refusal(script))

    def test_earlier_preloads_stay_first(self):
        assignment = f"LD_PRELOAD={self.mpich}"
        lenient = f"{os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
        command = ["env", assignment, self.tool, "--mpi=openmpi", self.plain, "x"]
        done = self.call(*command, status=5, ASAN_OPTIONS=lenient)
        self.assertEqual(done.stdout, f"{self.mpich}:{self.openmpi} x")

    def test_refusals(self):
        self.assertIn("no program", self.refusal(status=2))
        self.assertIn("mpich, openmpi or abi", self.refusal("--mpi", "lam", self.plain, status=2))
        self.assertIn("no such program", self.refusal("no-such-program", status=127))
        self.assertIn("cannot run", self.refusal("--mpi=mpich", self.root, status=126))
        self.assertIn("libmpi.so.20", self.refusal(self.program("old", *self.mpis["libmpi.so.20"])))
        both = self.program("both", *self.mpis["libmpi.so.12"], *self.mpis["libmpi.so.40"])
        self.assertIn("loads both", self.refusal(both))
        static = build(self.root / "static", "-static", "-nostdlib", source="void _start(void) {}")
        self.assertIn("statically", self.refusal(static, MPI_LOCALNRANKS=2))

    def test_a_missing_preload_is_named(self):
        folder = self.root / "elsewhere/bin"
        folder.mkdir(parents=True)
        done = self.call(shutil.copy(self.tool, folder), "--mpi=mpich", self.plain, status=125)
        self.assertIn("libfarside-mpich.so", done.stderr)
