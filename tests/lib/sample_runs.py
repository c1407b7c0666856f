"""Turns the samples' manifest into tests, one for each run, over a folder of recorded runs."""

import sys

from harness import BUILD, ROOT

sys.path.insert(0, str(ROOT / "samples" / "tools"))

import judge
import results


def with_a_test_for_each(runs, folder):
    """A class decorator."""

    def test_for(run):
        def test(self):
            if not results.outcome_path(folder, run.name).exists():
                self.skipTest("some runs of the manifest are not recorded")
            problems = judge.problems(run, results.Gputrace(BUILD), folder)
            self.assertFalse(problems, "\n".join(["", *problems]))
            if not judge.provoked(run, folder):
                self.skipTest(f"the driver did not show the problem of {run.name}")

        return test

    def decorate(case):
        for run in runs:
            setattr(case, "test_" + run.name.replace("-", "_"), test_for(run))
        return case

    return decorate
