"""What `make bundle` left in build/release, used as on a cluster: unpacked, on a PyTorch script."""

import importlib.util
import json
import sys
import unittest

from harness import BUILD, HAS_GPU, ROOT
from release import Release

BUNDLE = max(BUILD.glob("release/*-linux-*.tar.gz"), key=lambda path: path.stat().st_mtime,
             default=None)
SCRIPT = ROOT / "samples" / "python" / "torch-item.py"


@unittest.skipUnless(HAS_GPU, "this machine has no NVIDIA GPU")
@unittest.skipUnless(importlib.util.find_spec("torch"), "this Python has no torch")
@unittest.skipUnless(BUNDLE, "there is no bundle: run `make bundle`")
class Bundle(Release):
    def setUp(self):
        super().setUp()
        self.program = self.unpack_bundle(BUNDLE) / "bin/gputrace"
        # A kit's own programs and libraries must not make up for what the bundle lacks.
        for name in self.env.keys() & {"PATH", "LD_LIBRARY_PATH"}:
            self.env[name] = ":".join(folder for folder in self.env[name].split(":")
                                      if not folder.startswith(f"{ROOT}/"))

    def recorded(self, mode, steps):
        """The report on the script's loop."""
        printed = self.shell(self.program, "record", "-f", "-o", "run.gputrace", sys.executable,
                             SCRIPT, mode)
        self.assertIn(f"steps: {steps}", printed)
        return json.loads(self.shell(self.program, "analyze", "--json", "--range", "loop",
                                     "run.gputrace"))

    def test_it_names_the_line_that_waits_and_sees_inside_the_pool(self):
        self.assertIn("This machine can record.", self.shell(self.program, "doctor"))
        # Only in this mode is the GPU so far behind that every step is sure to wait.
        report = self.recorded("gpu-bound-faulty", steps=8)
        top = report["findings"][0]
        self.assertEqual((top["kind"], top["via"], top["count"]), ("library-sync", "Tensor.item", 8))
        self.assertIn("# culprit", SCRIPT.read_text().splitlines()[top["site"]["line"] - 1])
        self.assertTrue(report["pools"])
        self.assertIn("total += loss.item()", self.shell(self.program, "analyze", "run.gputrace"))

    def test_the_fixed_script_has_no_such_wait(self):
        kinds = [finding["kind"] for finding in self.recorded("fixed", steps=30)["findings"]]
        self.assertNotIn("library-sync", kinds)
