"""Holds the tables of CUDA's calls and errors to the headers of the toolkit that was configured.

GT_CUDA names another toolkit to compare with instead, such as a newer one.
"""

import os
import re
import subprocess
import unittest
from pathlib import Path

from harness import BUILD, ROOT, Case

TOOLKIT = os.environ.get("GT_CUDA") or re.search(
    r"^CUDA_HOME = *(.*)", (BUILD.parent / "config.mk").read_text(), re.M)[1]
FOLDERS = ("include", "targets/x86_64-linux/include", "extras/CUPTI/include")
# What a name promises. Graph nodes and their parameters are described, not run.
PROMISES = {r"Synchronize$": "synchronize", r"Launch(?!Attribute)": "launch",
            r"^cu(da)?Memcpy.*Async$": "async-copy", r"^cu(da)?Memcpy(?!.*Async$)": "copy",
            r"RecordEvent$|^cu(da)?EventRecord": "record", r"(?<!Node)WaitEvent$": "wait"}


def header(name):
    paths = [Path(TOOLKIT, folder, name) for folder in FOLDERS if TOOLKIT]
    for path in paths:
        if path.exists():
            return path.read_text(errors="replace")
    raise unittest.SkipTest("built without CUDA's headers")


class Tables(Case):
    def roles(self, symbols):
        listing = subprocess.run([BUILD / "tests/tables/roles"], input="\n".join(symbols),
                                 text=True, capture_output=True, check=True).stdout
        return dict(line.split() for line in listing.splitlines())

    def test_every_call_has_a_row_that_fits_its_name(self):
        symbols = re.findall(r"_CBID_(cu(?:da)?[A-Z]\w+)",
                             header("cupti_runtime_cbid.h") + header("cupti_driver_cbid.h"))
        roles = self.roles(symbols)
        self.assertGreater(len(roles), 800)
        self.assertEqual([name for name, role in roles.items() if role == "unknown"], [])
        self.assertEqual([(name, role) for pattern, wanted in PROMISES.items()
                          for name, role in roles.items()
                          if re.search(pattern, name) and role != wanted], [])

    def test_a_call_to_come_has_none(self):
        self.assertEqual(self.roles(["cudaFabricDrain_v14000", "cudaExecutionCtxSynchronize_v13010"]),
                         {"cudaFabricDrain": "unknown", "cudaExecutionCtxSynchronize": "synchronize"})

    def test_every_error_has_its_name(self):
        rows = re.findall(r'{(\d+), (?:"(\w+)"|NULL), (?:"(\w+)"|NULL)',
                          (ROOT / "schemas/results.c").read_text())
        for column, file, prefix in ((1, "driver_types.h", "cudaError"), (2, "cuda.h", "CUDA_ERROR_")):
            theirs = set(re.findall(rf"^\s*{prefix}(\w+)\s*=\s*(\d{{1,3}})\b", header(file), re.M))
            self.assertGreater(len(theirs), 80)
            self.assertEqual(theirs - {(row[column], row[0]) for row in rows}, set())

    def test_doctor_survives_that_toolkits_cupti(self):
        """CUPTI 13.2 crashes whoever calls it on a machine without a driver."""
        header("cupti.h")
        done = self.gputrace("doctor", status=None, env={"CUDA_HOME": TOOLKIT})
        self.assertIn(done.returncode, (0, 1))
        self.assertRegex(done.stdout, r"(?m)^CUPTI +(ok|PROBLEM)")
