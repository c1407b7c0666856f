"""Turns the samples' manifest into tests, one for each run, over a folder of recorded runs."""

import shutil
import sys

from harness import BUILD, ROOT

sys.path.insert(0, str(ROOT / "samples" / "tools"))

import judge
import manifest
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


class Gate:
    """`check` and `diff` on the repeated runs in self.folder."""

    def recordings(self, mode):
        runs = manifest.load([f"gate-{mode}-*"])
        self.assertEqual(len(runs), 10)
        paths = []
        for run in runs:
            if not results.outcome_path(self.folder, run.name).exists():
                self.skipTest("the gate runs are not recorded")
            with results.open_traces(self.folder, run.name) as traces:
                paths.append(shutil.copy(traces[0], self.dir))
        return paths

    def culprit(self):
        return results.read_outcome(self.folder, "gate-faulty-1")["markers"]["culprit"][0]

    def test_rules_from_one_good_run_pass_ten_fixed_runs_and_fail_ten_faulty_ones(self):
        fixed = self.recordings("fixed")
        self.gputrace("check", "--write-rules", "--rules", "rules", fixed[0])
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
