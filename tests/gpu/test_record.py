"""The recorder's survival cases on a real GPU, and what it samples there."""

import unittest

from harness import BUILD, HAS_GPU
from recording import MIB, KillCases, RecordCase, SurvivalCases

APP = BUILD / "tests" / "gpu" / "app"
needs_gpu = unittest.skipUnless(APP.exists() and HAS_GPU, "this machine has no NVIDIA GPU")


@needs_gpu
class Real(RecordCase, KillCases, SurvivalCases):
    app = APP
    kills, at_once = 16, 2

    def test_doctor_finds_everything(self):
        self.assertIn("This machine can record.", self.gputrace("doctor").stdout)

    def test_without_a_visible_gpu(self):
        done = self.record("try { malloc a 1 }", env={"CUDA_VISIBLE_DEVICES": ""})
        self.assertIn("no GPU is visible with CUDA_VISIBLE_DEVICES=", done.stderr)
        self.assertNotEqual(self.gputrace("check", self.trace, status=None).returncode, 0)

    def test_nvml_is_sampled(self):
        self.whole("malloc a 1G; sleep 1500")
        used, clock, power = self.rows("SELECT max(device_used_bytes), max(clock_mhz), "
                                       "max(power_mw) FROM reading WHERE cause IS NULL")[0]
        self.assertTrue(used > 1024 * MIB and clock > 100 and power > 1000, (used, clock, power))
