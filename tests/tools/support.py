"""What the tools' tests share. CMake names the programs and libraries in the environment."""

import json
import os
import subprocess
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD_FOLDER"])
SOURCE = Path(__file__).resolve().parents[2]

# A launcher or settings around the test run must not reach the tools.
OUTSIDE = ("FARSIDE_", "PMIX_", "PMI_", "SLURM_", "OMPI_", "MPI_LOCAL", "UCX_TLS")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(OUTSIDE)}
ENVIRONMENT["UCX_NET_DEVICES"] = "lo"

OPEN_MPI_OPTIONS = "--allow-run-as-root --oversubscribe --bind-to none --mca oob_tcp_if_include lo"


class ToolTest(unittest.TestCase):
    def call(self, *command, status=0, **settings):
        """Runs a command, which must end with `status`; None stands for any failure."""
        done = subprocess.run(
            list(map(str, command)),
            env={**ENVIRONMENT, **{name: str(value) for name, value in settings.items()}},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        check = self.assertNotEqual if status is None else self.assertEqual
        check(done.returncode, status or 0, f"{command}\n{done.stdout[-500:]}{done.stderr}")
        return done

    def json(self, *command, **settings):
        return json.loads(self.call(*command, **settings).stdout)

    def given(self, variable, reason):
        """The value of a variable from CMake; the test is skipped without it."""
        if not os.environ.get(variable):
            self.skipTest(reason)
        return os.environ[variable]
