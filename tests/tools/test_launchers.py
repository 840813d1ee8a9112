"""The tools under real launchers."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import BUILD, OPEN_MPI_OPTIONS, SOURCE, ToolTest

JOINED = BUILD / "tests/tools/joined"
OPTIONS = {"openmpi": OPEN_MPI_OPTIONS, "mpich": "-hosts 127.0.0.1 -iface lo"}


class LauncherTest(ToolTest):
    def mpiexec(self, mpi, ranks):
        if not shutil.which(f"mpiexec.{mpi}"):
            self.skipTest(f"mpiexec.{mpi} is not installed")
        return [f"mpiexec.{mpi}", *OPTIONS[mpi].split(), "-n", ranks]


class Pmix(LauncherTest):
    def setUp(self):
        self.given("HAVE_PMIX", "farside is built without PMIx")

    def test_every_process_joins_once(self):
        lines = self.call(*self.mpiexec("openmpi", 3), JOINED).stdout.splitlines()
        self.assertEqual(sorted(lines), [f"rank {rank} of 3" for rank in range(3)])

    def test_a_failing_rank_ends_the_job(self):
        done = self.call(*self.mpiexec("openmpi", 3), JOINED, "fail", status=None)
        self.assertIn("rank 2 returned 3", done.stderr)

    def test_bench_takes_the_launchers_ranks(self):
        arguments = "put atomics --sizes 8 --iterations 2 --window create --json".split()
        document = self.json(*self.mpiexec("openmpi", 4), BUILD / "farside-bench", *arguments)
        self.assertEqual((document["ranks"], len(document["tables"])), (4, 2))

    def test_bench_refuses_another_number_of_ranks(self):
        done = self.call(*self.mpiexec("openmpi", 2), BUILD / "farside-bench", "-n3", status=None)
        self.assertIn("the launcher started 2", done.stderr)

    def test_info_takes_the_first_and_last_ranks(self):
        document = self.json(*self.mpiexec("openmpi", 3), BUILD / "farside-info", "--json")
        self.assertIn("to rank 2", document["routes"]["from"])

    def test_a_launcher_without_pmix_is_refused(self):
        done = self.call(*self.mpiexec("mpich", 2), BUILD / "farside-bench", status=None)
        self.assertIn("offers no PMIx", done.stderr)


class Preloads(LauncherTest):
    def check_farside_carries_the_put(self, mpi):
        if not (BUILD / f"libfarside-{mpi}.so").exists() or not shutil.which(f"mpicc.{mpi}"):
            self.skipTest(f"there is no preload for Debian's {mpi}")
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder) / "app"
            self.call(f"mpicc.{mpi}", SOURCE / "tests/tools/mpi_put.c", "-o", program)
            wrapper = Path(folder) / "wrapper"
            wrapper.write_text(f"#!/bin/sh\nexec {program}\n")
            wrapper.chmod(0o755)
            for command in (program, wrapper):
                launch = [*self.mpiexec(mpi, 2), BUILD / "farside-run", command]
                done = self.call(*launch, FARSIDE_STATS="on", OMPI_MCA_btl="vader,self")
                self.assertEqual(done.stderr.count("total: windows=1 direct=1 "), 2, done.stderr)

    def test_mpich(self):
        self.check_farside_carries_the_put("mpich")

    def test_open_mpi(self):
        self.check_farside_carries_the_put("openmpi")


class Compare(LauncherTest):
    def compare(self, *options, launcher=(), status=0, **settings):
        if not (BUILD / "libfarside-mpich.so").exists() or not shutil.which("mpicc.mpich"):
            self.skipTest("there is no preload for Debian's MPICH")
        command = [BUILD / "farside-compare", "--mpicc=mpicc.mpich", "--passes=1", *options]
        return self.call(*command, *launcher, *self.mpiexec("mpich", 2), status=status, **settings)

    def test_every_workload_is_right_and_has_a_row(self):
        with tempfile.TemporaryDirectory() as folder:
            table = self.compare("--window=create", f"--output={folder}/out.json").stdout
            figures = json.loads(Path(folder, "out.json").read_text())["windows"]["create"]
        self.assertGreater(len(figures["farside"]), 10)
        for name, time in figures["farside"].items():
            self.assertGreater(time, 0)
            self.assertRegex(table, rf"\n{name} +\S+ +[\d.,]+ ")

    def test_the_heading_says_what_was_timed(self) -> None:
        options = "--window=create", "--only=counter", "--passes=2"
        self.assertRegex(
            self.compare(*options, FARSIDE_UCX_TLS="tcp,self").stdout,
            r"^MPI: +MPICH \d.*\nranks: +2 on 1 host\ntransport: +tcp/lo.*\nspread: +\d+% between",
        )

    def test_another_mpis_launcher_is_refused(self) -> None:
        if not shutil.which("mpicc.openmpi"):
            self.skipTest("mpicc.openmpi is not installed")
        done = self.compare("--mpicc=mpicc.openmpi", "--only=counter", status=1)
        self.assertRegex(done.stderr, "started (2 jobs of Open MPI|no job).*; use the launcher")
        self.assertEqual(done.stdout, "")

    def test_one_rank_is_refused(self) -> None:
        only_the_program = ["sh", "-c", 'until [ "$1" = env ]; do shift; done; "$@"', "sh"]
        self.assertIn("one rank", self.compare(launcher=only_the_program, status=1).stderr)

    def test_a_run_without_farside_is_refused(self):
        done = self.compare("--only=counter", status=1, FARSIDE_DISABLE="1")
        self.assertIn("served no window", done.stderr)

    def test_a_crash_is_shown_and_the_rest_goes_on(self):
        crashing = ["sh", "-c", 'case "$*" in *farside-run*counter*) exit 9;; esac; "$@"', "sh"]
        options = "--window=create", "--only=counter,get_512"
        table = self.compare(*options, launcher=crashing, status=1).stdout
        self.assertRegex(table, r"counter +[\d.]+ +failed +\nget_512( +[\d.]+){3}")

    def test_the_budget_ends_a_stuck_run(self):
        stuck = ["sh", "-c", 'case "$*" in *counter*) exec sleep 99;; esac; "$@"', "sh"]
        options = "--window=create", "--only=counter", "--budget=4"
        self.assertRegex(self.compare(*options, launcher=stuck).stdout, "counter +no time +no time")


class Accept(LauncherTest):
    def accept(self, launch, *wrapper, status):
        if not (BUILD / "libfarside-mpich.so").exists() or not shutil.which("mpicc.mpich"):
            self.skipTest("there is no preload for Debian's MPICH")
        with tempfile.TemporaryDirectory() as folder:
            script = f'cd "$0" && "$1" --mpicc mpicc.mpich {launch}'
            command = [*wrapper, "sh", "-c", script, folder, BUILD / "farside-accept"]
            output = self.call(*command, status=status).stdout
            (file,) = Path(folder).iterdir()
            return output, json.loads(file.read_text())

    def test_two_hosts_are_accepted_with_their_transport(self):
        two_hosts = SOURCE / "tests/tools/two-hosts"
        if subprocess.run([two_hosts, "true"], check=False, timeout=30).returncode == 77:
            self.skipTest("making namespaces needs privileges that this process lacks")
        launch = "env UCX_TLS=tcp,self mpiexec.mpich -launcher ssh -launcher-exec $TO_HOST"
        launch += " -iface cable0 -hosts 192.0.2.1,192.0.2.2 -n 2"
        output, findings = self.accept(launch, two_hosts, status=0)
        self.assertIn("routes: direct frames\ntransports: tcp/cable0\n", output)
        self.assertIn("cable0", findings["hosts"]["west"])
        self.assertIn("random_nested_types", findings["checks"]["threads"]["cases"])
        self.assertGreater(findings["timings"]["microseconds"]["create"]["stock"]["halo"], 0)

    def test_a_job_that_farside_does_not_serve_is_not_accepted(self):
        launch = "env FARSIDE_DISABLE=1 timeout 5 " + " ".join(map(str, self.mpiexec("mpich", 2)))
        output, findings = self.accept(launch, status=1)
        self.assertRegex(output, "not accepted: .*timings FAILED; farside served no window")
        self.assertIn("served no window", findings["timings"]["messages"])
