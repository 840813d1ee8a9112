"""The check of include directions must refuse what the layers forbid, and nothing else."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECK = Path(__file__).resolve().parents[2] / ".ci/check_includes.py"
HEADERS = [
    "include/farside/type.h",
    "src/base/log.h",
    "src/net/peer.h",
    "src/net/shm/ring.h",
    "rma/core/window.h",
    "rma/ops/issue.h",
]
TREE = dict.fromkeys(HEADERS, "") | {"src/net/frame.h": '#include "net/peer.h"'}


class IncludeCheck(unittest.TestCase):
    def accepts(self, source: str, include: str) -> bool:
        with tempfile.TemporaryDirectory() as root:
            for name, text in [*TREE.items(), (source, f"#include {include}")]:
                Path(root, name).parent.mkdir(parents=True, exist_ok=True)
                Path(root, name).write_text(text)
            result = subprocess.run([sys.executable, CHECK, root], capture_output=True, check=False)
        self.assertEqual(result.stderr, b"")
        return result.returncode == 0

    def test_allowed(self) -> None:
        self.assertTrue(self.accepts("rma/ops/put.c", '"net/peer.h"'))
        self.assertTrue(self.accepts("src/net/peer.c", "<ucp/api/ucp.h>"))
        self.assertTrue(self.accepts("src/tools/bench.c", "<farside/type.h>"))

    def test_upwards(self) -> None:
        self.assertFalse(self.accepts("src/net/peer.c", '"rma/core/window.h"'))
        self.assertFalse(self.accepts("src/base/log.c", '"../net/peer.h"'))
        self.assertFalse(self.accepts("src/tools/bench.c", "<base/log.h>"))

    def test_rooms(self) -> None:
        self.assertTrue(self.accepts("rma/sync/fence.c", '"rma/ops/issue.h"'))
        self.assertFalse(self.accepts("rma/link/gate.c", '"rma/ops/issue.h"'))
        self.assertTrue(self.accepts("src/net/progress/poll.c", '"net/shm/ring.h"'))
        self.assertFalse(self.accepts("src/net/ucx/message.c", '"net/shm/ring.h"'))

    def test_cycle(self) -> None:
        self.assertTrue(self.accepts("src/net/net.c", '"net/frame.h"'))
        self.assertFalse(self.accepts("src/net/peer.c", '"net/frame.h"'))

    def test_confined(self) -> None:
        self.assertFalse(self.accepts("rma/ops/put.c", "<ucp/api/ucp.h>"))
        self.assertFalse(self.accepts("src/net/peer.c", "<cuda.h>"))

    def test_unknown_folder(self) -> None:
        self.assertFalse(self.accepts("src/other/a.c", "<stdio.h>"))


if __name__ == "__main__":
    unittest.main()
