"""The tools that record and judge the samples: above all, that each of their checks can fail."""

import contextlib
import io
import re
import textwrap
from unittest import mock

import sample_runs  # Puts the tools on the path.
from harness import ROOT, Case

import conditions
import forecasts
import judge
import manifest
import operators
import record
import results
import savings

KNOWN = conditions.Known({"slowdown": 100.0, "never": 0.0}.__getitem__, {"culprit": ["a.cu:7"]})
FREE = {"kind": "free-sync", "call": "cudaFree", "via": None, "count": 4, "cost_ns": 120,
        "site": {"file": "src/a.cu", "line": 7}}
COPY = {**FREE, "kind": "blocking-copy", "site": {"file": "src/a.cu", "line": 8}}


def problems(**keys):
    run = manifest.Run("a-faulty", "faulty", ROOT / "a.cu", keys)
    return list(judge.finding_problems(run, [FREE, COPY], KNOWN))


class Judging(Case):
    def test_what_is_true_passes(self):
        self.assertEqual(problems(top="free-sync at=culprit count=4 call~Free via=null",
                                  expect="blocking-copy cost_ns=$slowdown+-25% count>3",
                                  absent="leak, blocking-copy at=culprit"), [])

    def test_what_is_false_fails(self):
        for keys in ({"top": "blocking-copy"}, {"top": "free-sync count=5"},
                     {"expect": "blocking-copy at=culprit"}, {"expect": "free-sync via~x"},
                     {"expect": "free-sync via!=x"}, {"absent": "leak, free-sync"},
                     {"expect": "free-sync cost_ns=$slowdown+-15%"},
                     {"when": "never", "expect": "free-sync"}):
            self.assertEqual(len(problems(**keys)), 1, keys)

    def test_a_mistyped_key_or_marker_is_an_error(self):
        for pattern in ("free-sync cuont=4", "free-sync at=nowhere", "free-sync count"):
            with self.assertRaises(manifest.SampleError):
                problems(absent=pattern)

    def test_a_query_is_split_at_its_last_operator(self):
        self.assertEqual(conditions.on_query("SELECT a FROM b WHERE c = 1 >= $n+-5%"),
                         ("SELECT a FROM b WHERE c = 1", ">=", "$n", 0.05))

    def test_timed_calls_must_agree_on_waits_and_non_waits(self):
        output = 'row,column,kernel_ms,call_ms,waited\n"f",busy,20,20.1,1\n"g",busy,20,3,0\n'
        for blocked_ms, wrong in (({"f | busy": 20}, 0), ({}, 1), ({"f | busy": 25}, 1),
                                  ({"f | busy": 20, "g | busy": 2}, 1)):
            self.assertEqual(len(list(judge.timed_call_problems(output, blocked_ms))), wrong)

    def test_blockers_must_agree_with_the_manifest_and_the_attempt(self):
        wait = {"reason": "wait", "site": FREE["site"]}
        for expected, reported, captured, wrong in (
                ([], [], 1, 0), (["wait at=culprit"], [wait], 0, 0), ([], [], 0, 1), ([], None, 1, 1),
                (["wait at=culprit"], [wait], 1, 1), (["allocation"], [wait], 0, 2),
                (["wait at=culprit"], [wait, {**wait, "site": COPY["site"]}], 0, 1)):
            found = judge.blocker_problems(expected, {"capture_blockers": reported}, f"captured: {captured}\n", KNOWN)
            self.assertEqual(len(list(found)), wrong, (expected, reported, captured))

    def test_operators_may_differ_by_3_percent_and_a_forecast_by_15(self):
        for ns, count, with_line, wrong in (102, 10, 0.99, 0), (96, 10, 0.99, 10), (100, 9, 0.97, 2):
            comparison = operators.Comparison([operators.Row("aten::mm", 100, ns)] * count, with_line, 1)
            self.assertEqual(len(list(comparison.problems())), wrong)
        self.assertEqual([forecasts.Row("a", 900, 100, us).hit for us in (86, 114, 84, 116, None)],
                         [True, True, False, False, False])

    def test_a_prediction_may_be_off_by_15_percent_of_the_saving_or_3_of_the_run(self):
        for fixed, predicted, hit in ((40, 68, True), (40, 70, False), (100, 2.9, True),
                                      (100, 3.1, False), (100, None, False)):
            self.assertEqual(savings.Row("a", 100, fixed, predicted).hit, hit)


class Manifest(Case):
    def test_every_marker_that_it_asks_for_is_in_the_source(self):
        for run in manifest.load():
            for marker in re.findall(r"\bat=(?:culprit:)?([\w-]+)", " ".join(run.keys.values())):
                self.assertIn(marker, run.markers(), run.name)

    def test_nothing_that_it_runs_uses_managed_memory(self):
        for path in (ROOT / "samples").glob("*/*"):
            if path.suffix in (".c", ".cu", ".h", ".py") and path.parent.name != "manual":
                self.assertNotRegex(path.read_text(), "AllocManaged|alloc_?[Mm]anaged|__managed__")

    def test_a_manual_sample_or_an_unknown_key_is_refused(self):
        for keys, saying in (("manual/managed-memory.cu", "by hand"),
                             ("waits/polling.cu\nexcept = leak", "unknown key except")):
            path = self.dir / "manifest.ini"
            path.write_text(f"[a faulty]\nsource = {ROOT}/samples/{keys}\n")
            with self.assertRaisesRegex(manifest.SampleError, saying):
                manifest.read(path)


class Recording(Case):
    def test_runs_import_together_but_take_the_gpu_in_turn(self):
        source = self.dir / "turns.py"
        source.write_text(textwrap.dedent(f"""
            import os, sys, time
            sys.path.insert(0, {str(ROOT / "samples" / "python")!r})
            from sample import run_modes
            open({str(self.dir)!r} + f"/imported-{{os.getpid()}}", "w").close()

            def faulty():
                print("start:", time.time())
                print("imported:", sum("imported" in name for name in os.listdir({str(self.dir)!r})))
                time.sleep(0.05)
                print("end:", time.time())

            run_modes({{"faulty": faulty}})
            """))
        runs = [manifest.Run(f"turn-{i}", "faulty", source, {"traces": "0"}) for i in range(3)]
        with mock.patch("record.has_gpu"), contextlib.redirect_stderr(io.StringIO()):
            record.record(runs, self.dir, self.dir)
        outputs = [results.read_outcome(self.dir, run.name)["output"] for run in runs]
        times = [results.figures(output, key)[0] for output in outputs for key in ("start", "end")]
        self.assertEqual(times, sorted(times))
        self.assertEqual(results.figures(outputs[0], "imported"), [3])
