"""Runs the Python that advice names: it must work, give the same values, and remove the wait.

GT_RUNS names a folder that keeps the traces. Scrubbed, they are those in tests/advice.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import advice_cases
from harness import GPUTRACE, HAS_GPU, Case

SCRIPTS = Path(__file__).parent / "advice"


@unittest.skipUnless(HAS_GPU, "this machine has no NVIDIA GPU")
class Advice(Case):
    def run_script(self, name, packages, *prefix):
        for package in packages.split():
            if not importlib.util.find_spec(package):
                self.skipTest(f"this Python has no {package}")
        done = subprocess.run(["timeout", "-k5", "240", *prefix, sys.executable, SCRIPTS / f"{name}.py"],
                              cwd=self.dir, text=True, stdin=subprocess.DEVNULL, capture_output=True,
                              check=False)
        self.assertEqual(done.returncode, 0, done.stderr[-3000:])

    def check(self, name, packages):
        trace = Path(os.environ.get("GT_RUNS") or self.dir).resolve() / f"{name}.gputrace"
        self.run_script(name, packages, GPUTRACE, "record", "-f", "-o", trace)
        advice_cases.check(self, name, trace)

    def test_pytorch(self):
        self.check("with_pytorch", "torchvision torchmetrics torch_geometric")

    def test_thrust(self):
        if not shutil.which("nvcc"):
            self.skipTest("there is no nvcc")
        subprocess.run(["nvcc", "-std=c++17", "-arch=native", SCRIPTS / "with_thrust.cu"], cwd=self.dir,
                       check=True)
        subprocess.run([self.dir / "a.out"], timeout=60, check=True)

    def test_cupy(self):
        self.check("with_cupy", "cupy")

    def test_trainers(self):
        self.check("with_trainers", "lightning transformers accelerate")

    def test_settings(self):
        self.run_script("settings", "torch cupy")

    def test_jax_settings(self):
        self.run_script("jax_settings", "jax", GPUTRACE, "record")
