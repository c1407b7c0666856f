"""Records every sample on the GPU, into build/runs, and holds it to samples/manifest.ini.

GT_RUNS names another folder. What that already holds is not recorded again, so runs made
elsewhere can be judged with no GPU.
"""

import os
import shutil
import unittest
from pathlib import Path

from harness import BUILD, Case
from sample_runs import with_a_test_for_each

import manifest
import record
import results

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
class Samples(Case):
    pass


class Gate(Case):
    def recordings(self, mode):
        runs = manifest.load([f"gate-{mode}-*"])
        self.assertEqual(len(runs), 10)
        paths = [results.trace_paths(FOLDER, run.name)[0] for run in runs]
        if not all(path.exists() for path in paths):
            self.skipTest("the gate runs are not recorded")
        return [shutil.copy(path, self.dir) for path in paths]

    def culprit(self):
        return results.read_outcome(FOLDER, "gate-faulty-1")["markers"]["culprit"][0]

    def test_rules_from_one_good_run_pass_ten_fixed_runs_and_fail_ten_faulty_ones(self):
        fixed = self.recordings("fixed")
        self.gputrace("check", "--write-rules", "rules", fixed[0])
        for trace in fixed:
            self.gputrace("check", "--rules", "rules", trace)
        for trace in self.recordings("faulty"):
            done = self.gputrace("check", "--rules", "rules", trace, status=1)
            self.assertIn(self.culprit() + ": ", done.stdout)

    def test_diff_names_the_one_finding_that_was_fixed(self):
        text = self.gputrace("diff", self.recordings("faulty")[0], self.recordings("fixed")[0]).stdout
        named = [line for line in text.splitlines() if "[blocking-copy]" in line]
        self.assertEqual(len(named), 1, text)
        self.assertIn(self.culprit(), named[0])
        self.assertRegex(text[:text.index(named[0]) + len(named[0])], "(?i)fixed")
