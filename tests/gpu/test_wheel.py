"""What `make wheel` left in build/release, in a new environment that sees this Python's PyTorch."""

import importlib.util
import json
import site
import sys
import unittest

from harness import BUILD, HAS_GPU, ROOT
from package import outcomes
from release import Release

WHEEL = max(BUILD.glob("release/*.whl"), key=lambda path: path.stat().st_mtime, default=None)
TRAIN = """\
import gputrace, torch
x = torch.ones(4096, 4096, device="cuda")
(x @ x).sum().item()
with gputrace.capture():
    for _ in range(10):
        with gputrace.range("step"):
            (x @ x).sum().item()
(x @ x).sum().item()
"""
TESTS = """\
import pytest, torch
@pytest.fixture
def x():
    ones = torch.ones(4096, 4096, device="cuda")
    (ones @ ones).sum().item()
    return ones
@pytest.mark.gputrace(no_waits=True, max_peak="2 GiB")
def test_clean(x): (x @ x).sum()
@pytest.mark.gputrace(no_waits=True)
def test_waits(x): (x @ x).sum().item()
@pytest.mark.gputrace(max_peak="32 MiB")
def test_large(x): pass
"""


@unittest.skipUnless(HAS_GPU, "this machine has no NVIDIA GPU")
@unittest.skipUnless(importlib.util.find_spec("torch"), "this Python has no torch")
@unittest.skipUnless(WHEEL, "there is no wheel: run `make wheel`")
class Wheel(Release):
    def setUp(self):
        super().setUp()
        for name in self.env.keys() & {"PATH", "LD_LIBRARY_PATH"}:
            self.env[name] = ":".join(folder for folder in self.env[name].split(":")
                                      if not folder.startswith(f"{ROOT}/"))
        prefix, pip = self.new_environment(sys.executable, "environment")
        self.shell(*pip, "install", "--no-index", WHEEL)
        packages, = prefix.glob("lib/*/site-packages")
        (packages / "outer.pth").write_text("\n".join(site.getsitepackages()))
        self.executable, self.python = prefix / "bin/gputrace", prefix / "bin/python"

    def test_it_records_what_is_captured_and_names_the_line_that_waits(self):
        (self.dir / "train.py").write_text(TRAIN)
        self.gputrace("record", "--capture-profiler-api", self.python, "train.py")
        report = json.loads(self.gputrace("analyze", "--json").stdout)
        wait = next(found for found in report["findings"] if found["kind"] == "library-sync")
        self.assertEqual((wait["site"]["line"], wait["count"], report["trace"]["steps"]), (7, 10, 10))

    @unittest.skipUnless(importlib.util.find_spec("pytest"), "this Python has no pytest")
    def test_the_pytest_plugin(self):
        (self.dir / "test_a.py").write_text(TESTS)
        self.gputrace("-m", "pytest", "--gputrace-strict", "--junitxml=out.xml", executable=self.python,
                      status=1)
        found = outcomes(self.dir / "out.xml")
        self.assertEqual(found["test_clean"], "passed")
        self.assertRegex(found["test_waits"], r"(?s)test_a.py:10: .*library-sync")
        self.assertRegex(found["test_large"], r"(?s)test_a.py:[45]: .*over its budget")
