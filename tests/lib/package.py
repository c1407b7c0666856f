"""What the tests of the Python package share."""

import textwrap
import unittest
from xml.etree import ElementTree

import standin
from harness import BUILD, SANITIZED, Case

PACKAGE = BUILD / "python"
# The first three lines of a traced script, on the stand-in.
PRELUDE = f"""\
import ctypes, gputrace; cuda = ctypes.CDLL({str(standin.CUDART)!r})
def launch(name=b"k", microseconds=20000): cuda.fake_launch(name, microseconds, None)
block = ctypes.c_void_p(); place = ctypes.byref(block)
"""
WAITING_TESTS = PRELUDE + """\
import pytest

@pytest.mark.gputrace(no_waits=True, max_peak="2 GiB")
def test_waits():
    cuda.cudaMalloc(place, 1 << 20)
    launch()
    cuda.cudaFree(block)  # culprit

@pytest.mark.gputrace(no_waits=True, max_peak="2 GiB")
def test_clean():
    launch()
    cuda.cudaDeviceSynchronize()
"""


def records(case):
    """Decorates a test or a class that loads the collector into Python."""
    return standin.needs_standin(
        unittest.skipIf(SANITIZED, "Python cannot load a sanitized library")(case))


def outcomes(junit):
    """Each test of pytest's XML file, as "passed" or as a tag and its message and text."""
    return {case.get("name"): " ".join(f"{part.tag}: {part.get('message')}\n{part.text}"
                                       for part in case) or "passed"
            for case in ElementTree.parse(junit).iter("testcase")}


class PackageCase(Case):
    def setUp(self):
        super().setUp()
        self.env["PYTHONPATH"] = str(PACKAGE)

    def write(self, name, source, prelude=PRELUDE):
        (self.dir / name).write_text(prelude + textwrap.dedent(source).lstrip("\n"))
        return name
