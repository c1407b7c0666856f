"""Turns the samples' manifest into tests, one for each run, over a folder of recorded runs."""

import shutil
import sys

from harness import BUILD, RECORDINGS, ROOT

sys.path.insert(0, str(ROOT / "samples" / "tools"))

import forecasts
import judge
import manifest
import results


def require(case, folder, run):
    """Every kept run must be in samples/recordings. A GPU machine may lack what a run needs."""
    if results.outcome_path(folder, run.name).exists():
        return
    if folder != RECORDINGS:
        case.skipTest("some runs of the manifest are not recorded")
    case.fail(f"{run.name} has no recording in {folder}: record it, or give it `keep = no`")


def with_a_test_for_each(runs, folder):
    """A class decorator."""

    def test_for(run):
        def test(self):
            require(self, folder, run)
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


class Forecasts:
    """The models in self.folder that were also timed as graphs."""

    def test_five_of_six_forecasts_are_within_15_percent_of_the_graph(self):
        runs = [run for run in manifest.load() if run.choice("forecast") == "yes"]
        for run in runs:
            require(self, self.folder, run)
        rows = [forecasts.read_row(run, results.Gputrace(BUILD), self.folder) for run in runs]
        self.assertGreaterEqual(len(rows), 6)
        self.assertGreaterEqual(6 * sum(row.hit for row in rows), 5 * len(rows), forecasts.table(rows))


class Gate:
    """`check` and `diff` on the repeated runs in self.folder."""

    def recordings(self, mode):
        runs = manifest.load([f"gate-{mode}-*"])
        self.assertEqual(len(runs), 10)
        paths = []
        for run in runs:
            require(self, self.folder, run)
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
