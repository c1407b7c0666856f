"""Mainstream workloads, each run bare and recorded: recording must change nothing about them.

GT_RUNS names a folder that keeps their traces and output.
"""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import GPUTRACE, HAS_GPU, Case

SCRIPTS = Path(__file__).parent / "workloads"
# The package that each needs, and its command. The slowest come first.
WORKLOADS = {
    "compile": ("torch", "compiled.py default"),
    "compile_reduce_overhead": ("torch", "compiled.py reduce-overhead"),
    "trainer": ("accelerate", "hugging_face.py train"),
    "generate": ("transformers", "hugging_face.py generate"),
    "lightning": ("lightning", "lightning_fit.py"),
    "loader_spawn": ("torch", "loader.py spawn"),
    "loader_forkserver": ("torch", "loader.py forkserver"),
    "ddp": ("torch", "one_rank.py"),
    "jax": ("jax", "jax_training.py"),
    "loader_fork": ("torch", "loader.py fork"),
    "triton": ("triton", "triton_kernel.py"),
    "cupy": ("cupy", "cupy_solver.py"),
}


def run_both(name, folder):
    """Runs it bare and then recorded, never together: two NCCL ranks could hang the GPU."""
    script, *arguments = WORKLOADS[name][1].split()
    outcomes = []
    for side, prefix in (("bare", []), ("recorded", [GPUTRACE, "record", "-f", "-o",
                                                     folder / f"{name}.gputrace"])):
        with tempfile.TemporaryDirectory() as scratch:
            # Each side compiles for itself. JAX leaves room for the other workloads.
            env = dict(os.environ, TORCHINDUCTOR_CACHE_DIR=f"{scratch}/inductor",
                       TRITON_CACHE_DIR=f"{scratch}/triton", TORCHINDUCTOR_COMPILE_THREADS="1",
                       XLA_PYTHON_CLIENT_MEM_FRACTION=".05", HF_HUB_OFFLINE="1")
            done = subprocess.run(["timeout", "-k5", "240", *prefix, sys.executable,
                                   SCRIPTS / script, *arguments], env=env, cwd=scratch, text=True,
                                  stdin=subprocess.DEVNULL, capture_output=True, check=False)
        (folder / f"{name}.{side}.txt").write_text(done.stdout + done.stderr)
        outcomes.append(done)
    return outcomes


@unittest.skipUnless(HAS_GPU, "this machine has no NVIDIA GPU")
class Workloads(Case):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.folder = Path(os.environ.get("GT_RUNS") or scratch.name).resolve()
        cls.folder.mkdir(exist_ok=True)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            cls.runs = {name: pool.submit(run_both, name, cls.folder)
                        for name, (package, _) in WORKLOADS.items()
                        if importlib.util.find_spec(package)}

    def check(self, name):
        if name not in self.runs:
            self.skipTest(f"this Python has no {WORKLOADS[name][0]}")
        bare, recorded = self.runs[name].result()
        self.assertEqual((bare.returncode, recorded.returncode), (0, 0),
                         bare.stderr[-1500:] + recorded.stderr[-1500:])
        (wanted,) = re.findall(r"^result: (.*)", bare.stdout, re.M)
        self.assertEqual(re.findall(r"^result: (.*)", recorded.stdout, re.M), [wanted])
        trace = self.analyze(self.folder / f"{name}.gputrace")["trace"]
        self.assertEqual([trace[key] for key in ("complete", "failed_calls", "dropped")],
                         [True, 0, 0])
        self.assertGreaterEqual(trace["kernels"], 24)

    def test_xlas_graphs_are_off_and_the_report_says_so(self):
        self.check("jax")
        trace = self.folder / "jax.gputrace"
        self.assertEqual(self.query(trace, "SELECT name FROM api WHERE name LIKE '%GraphLaunch'"), [])
        self.assertIn("turned XLA's CUDA graphs off", self.report(trace))


for workload in WORKLOADS:
    setattr(Workloads, f"test_{workload}", lambda self, name=workload: self.check(name))
