"""A program built with CUDA 12, recorded under that toolkit's CUPTI and under CUDA 13's.

`make check-gpu CUDA12_HOME=DIR` builds it, with its runtime and CUPTI beside it.
"""

import glob
import os
import unittest

from harness import BUILD, HAS_GPU, ROOT, Case

APP = BUILD / "tests" / "gpu" / "cuda12" / "free-in-loop"
TOOLKIT = os.environ.get("CUDA_HOME", "/usr/local/cuda")
CUPTI_13 = [path for folder in ("lib64", "extras/CUPTI/lib64")
            for path in glob.glob(f"{TOOLKIT}/{folder}/libcupti.so.13")]


@unittest.skipUnless(HAS_GPU, "this machine has no NVIDIA GPU")
@unittest.skipUnless(APP.exists(), "it needs CUDA12_HOME")
class Cuda12(Case):
    def recorded(self, env):
        """Checks the finding, and returns the version of the CUPTI that was used."""
        self.gputrace("record", "-o", "t.gputrace", APP, "faulty", env=env)
        report = self.analyze("t.gputrace")
        top = report["findings"][0]
        source = (ROOT / "samples/waits/free-in-loop.cu").read_text().splitlines()
        self.assertEqual((top["kind"], report["trace"]["complete"], report["trace"]["unmatched"]),
                         ("free-sync", True, 0))
        self.assertIn("// culprit", source[top["site"]["line"] - 1])
        self.assertGreater(top["count"], 350)
        return self.query("t.gputrace", "SELECT value FROM meta WHERE key = 'cupti_version'")[0]["value"]

    def test_its_own_cupti_is_preferred(self):
        self.assertLess(self.recorded({}), 130000)

    @unittest.skipUnless(CUPTI_13, "there is no CUDA 13 toolkit")
    def test_under_cupti_13(self):
        self.assertGreaterEqual(self.recorded({"GPUTRACE_CUPTI": CUPTI_13[0]}), 130000)
