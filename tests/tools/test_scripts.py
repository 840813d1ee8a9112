"""tests/measure/chart.py and tests/measure/measure.py."""

import json
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from support import BUILD, SOURCE, ToolTest


def figures_of(stock, farside):
    return {"windows": {"allocate": {"stock": stock, "farside": farside}}}


FIGURES = figures_of(
    {"put": 8, "get": 3.0, "acc": "failed", "halo": 1.0},
    {"put": 1.0, "get": 6.0, "acc": 1.0, "halo": "wrong"},
)


class Chart(ToolTest):
    def chart(self, figures, *options, status=0):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "figures.json"
            path.write_text(json.dumps(figures))
            command = [
                sys.executable,
                SOURCE / "tests/measure/chart.py",
                f"shm & <TCP>={path}",
                *options,
            ]
            return self.call(*command, status=status)

    def test_bars_go_both_ways_on_a_logarithmic_scale(self):
        chart = ElementTree.fromstring(self.chart(FIGURES).stdout)
        labels = {"shm & <TCP>", "8.00", "0.50", "stock failed", "wrong"}
        self.assertLessEqual(labels, {node.text for node in chart})
        bars = [node for node in chart if node.get("fill") == "#1f6fb2"][1:3]
        (even, win), (start, loss) = ((float(b.get("x")), float(b.get("width"))) for b in bars)
        self.assertAlmostEqual(start + loss, even, delta=0.15)
        self.assertAlmostEqual(win, 3 * loss, delta=0.2)

    def test_other_input_is_refused(self):
        for figures in (
            [1],
            {"windows": 3},
            figures_of({"put": 1}, {"put": 0}),
            figures_of({}, {"put": 1}),
        ):
            self.assertIn("figures.json", self.chart(figures, status=2).stderr)


class Measure(ToolTest):
    def measure(self, bench_script, status):
        with tempfile.TemporaryDirectory() as folder:
            bench = Path(folder) / "farside-bench"
            bench.write_text(f"#!/bin/sh\n{bench_script}\n")
            bench.chmod(0o755)
            command = [
                sys.executable,
                SOURCE / "tests/measure/measure.py",
                "--build",
                folder,
                "--only",
            ]
            return self.call(*command, "gpu", "--markdown", status=status).stdout

    def test_verdicts(self):
        row = {"bandwidth_mbs": 85, "reference_mbs": 100, "latency_us": 6, "reference_us": 5}
        table = self.measure(f"echo '{json.dumps({'tables': [{'rows': [row]}]})}'", status=1)
        self.assertIn("| 0.85 | >= 0.9 | MISSED |", table)
        self.assertIn("| 0.85 | >= 0.8 | met |", table)
        self.assertIn("| 1.20 | <= 1.3 | met |", table)
        self.assertIn("| FAILED | WRONG DATA |", self.measure("echo WRONG DATA >&2; exit 1", 1))

    def test_a_missing_gpu_is_a_skip(self):
        hidden = "CUDA_VISIBLE_DEVICES= HIP_VISIBLE_DEVICES=-1"
        table = self.measure(f'{hidden} exec "{BUILD}/farside-bench" "$@"', status=0)
        self.assertEqual(table.count("| skipped |"), 8)
