"""The real NCCL under torchrun, with one rank. GT_RUNS names a folder that keeps the traces."""

import importlib.util
import os
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import GPUTRACE, HAS_GPU, Case

SCRIPT = Path(__file__).parent / "workloads" / "collectives.py"
LINES = {text.rpartition("# ")[2]: number for number, text in enumerate(SCRIPT.read_text().splitlines(), 1)}
LINE = "(SELECT line FROM stacks s WHERE s.stack = c.stack AND file GLOB '*/collectives.py') AS line"
KERNEL = "(SELECT name FROM gpu_ops o WHERE o.call_id = c.call_id) AS kernel"


def run(*command, env=None):
    done = subprocess.run(["timeout", "-k5", "90", *map(str, command)], env={**os.environ, **(env or {})},
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "sum 50" in done.stdout, done.stdout[-2000:] + done.stderr[-4000:]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


@unittest.skipUnless(HAS_GPU, "this machine has no NVIDIA GPU")
@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class Nccl(Case):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(os.environ.get("GT_RUNS", scratch.name)).resolve()
        cls.folder.mkdir(parents=True, exist_ok=True)
        run(sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 1, "--master-addr", "127.0.0.1",
            "--master-port", free_port(), "--no-python", GPUTRACE, "record", "-f", "-o",
            cls.folder / "nccl.%r.gputrace", sys.executable, SCRIPT)
        cls.trace = cls.folder / "nccl.0.gputrace"

    def rows(self, columns, where="1", trace=None):
        return [tuple(row.values()) for row in
                self.query(trace or self.trace, f"SELECT {columns} FROM collectives c WHERE {where} ORDER BY id")]

    def test_operations_bytes_and_lines(self):
        self.assertEqual(self.rows(f"operation, bytes, {LINE}"), [
            *[("all-reduce", 4000, LINES["all-reduce"])] * 3, ("broadcast", 40, LINES["broadcast"]),
            ("all-gather", 80, LINES["all-gather"]), ("all-reduce", 40, LINES["group"]),
            ("send", 200, LINES["all-to-all"]), ("receive", 200, LINES["all-to-all"])])

    def test_communicators_and_sequences(self):
        names = [name for name, in self.rows("communicator")]
        self.assertEqual([name == names[0] for name in names], [True] * 5 + [False, True, True])
        self.assertNotIn(None, names)
        self.assertEqual(self.rows("size, rank, device, sequence"),
                         [(1, 0, 0, sequence) for sequence in (1, 2, 3, 4, 5, 1, 1, 1)])

    def test_only_the_exchange_has_a_kernel(self):
        kernels = [kernel for kernel, in self.rows(KERNEL)]
        self.assertEqual([kernel and kernel[:4] for kernel in kernels], [None] * 6 + ["nccl"] * 2)

    def test_every_range_of_nccl_ends(self):
        (ranges,) = self.query(self.trace, "SELECT count(*) AS begun, count(end_ns) AS ended FROM ranges "
                                           "WHERE domain = 'NCCL'")
        self.assertGreater(ranges["begun"], 9)
        self.assertEqual(ranges["ended"], ranges["begun"])

    def test_pytorchs_own_profile_is_imported_with_its_collective(self):
        profile = self.folder / "nccl.json"
        run(sys.executable, SCRIPT, profile,
            env={"RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()})
        self.assertEqual(self.rows("operation, bytes, size, rank, communicator NOT NULL, call_id NOT NULL",
                                   trace=profile), [("all-to-all", 200, 1, 0, 1, 1)])
