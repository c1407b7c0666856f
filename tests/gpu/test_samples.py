"""Records every sample on the GPU, into build/runs, and holds it to samples/manifest.ini.

GT_RUNS names another folder. What that already holds is not recorded again, so runs made
elsewhere can be judged with no GPU.
"""

import os
import shutil
import unittest
from pathlib import Path

from harness import BUILD, Case
from sample_runs import Forecasts, Gate, with_a_test_for_each

import manifest
import record

FOLDER = Path(os.environ.get("GT_RUNS") or BUILD / "runs").resolve()
RUNS = manifest.load()


def setUpModule():
    given = bool(os.environ.get("GT_RUNS"))
    if record.has_gpu():
        if not given:
            shutil.rmtree(FOLDER, ignore_errors=True)
        record.record(RUNS, BUILD, FOLDER)
    elif not given:
        raise unittest.SkipTest("there is no NVIDIA GPU")


@with_a_test_for_each(RUNS, FOLDER)
class Samples(Forecasts, Gate, Case):
    folder = FOLDER
