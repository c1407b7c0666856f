"""`check` and `diff` pass nothing that they could not see, and no command replaces a trace or a
rules file unasked."""

import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from xml.etree import ElementTree

import standin
from foreign import Kineto
from harness import BUILD, RECORDINGS, ROOT, SHARED, Case, needs_shared
from recording import RecordCase
from timeline import Timeline


def training(waits=True, origin=Kineto.origin):
    """Twenty steps that launch a kernel. In the last ten, cudaFree waits for it."""
    source = Kineto()
    source.origin = origin
    source.events.clear()
    for step in range(20):
        at, n = step * 1000, 2 * step + 1
        source.host("user_annotation", f"ProfilerStep#{step}", at, at + 990)
        source.host("cuda_runtime", "cudaLaunchKernel", at + 5, at + 10, correlation=n)
        source.gpu("kernel", "k", at + 15, at + 800, n)
        if waits and step >= 10:
            source.host("cuda_runtime", "cudaFree", at + 20, at + 810, correlation=n + 1)
    return source


def without(source, category, since=0):
    source.events[:] = [event for event in source.events
                        if event["cat"] != category or event["ts"] < source.origin + since]
    return source


def zeroed(source, *categories):
    for event in source.events:
        if event["ts"] >= source.origin + 10_000 and (event["cat"] in categories or not categories):
            event.update(ts=0.0, dur=0.0)
    return source


class Unseen(Case):
    def check(self, source, status, rule="no-waits"):
        (self.dir / "rules").write_text(rule)
        return self.gputrace("check", "--rules", "rules", self.save(source), status=status).stdout

    def diff(self, before, after):
        return json.loads(self.gputrace("diff", "--json", self.save(before), self.save(after)).stdout)

    def test_a_real_fix_passes(self):
        self.check(training(), 1)
        self.check(training(waits=False), 0)
        report = self.diff(training(), training(waits=False))
        self.assertEqual((len(report["fixed"]), report["unknown"], report["after"]["blocked_ns"]), (1, [], 0))

    def test_a_trace_that_hides_the_waits_does_not(self):
        for name, source, saying in (
                ("no calls", without(training(), "cuda_runtime"), "no CUDA call was recorded"),
                ("no later calls", without(training(), "cuda_runtime", 5000), "the calls behind 15 of 20"),
                ("no GPU work", without(training(False), "kernel"), "lacks CUDA's calls or their GPU work"),
                ("no later GPU work", without(training(False), "kernel", 10_000), "the GPU work of 10 calls"),
                ("later times are zero", zeroed(training()), "40 records have zero"),
                ("and the clock starts at zero", zeroed(training(origin=0)), "40 records have zero"),
                ("only the GPU's are zero", zeroed(training(False), "kernel"), "10 records have zero")):
            with self.subTest(name):
                for rule in "no-waits", "no-waits ProfilerStep":
                    self.assertIn(saying, self.check(source, 1, rule))
                self.check(source, 1, "forbid free-sync")
                self.refused("check", "--write-rules", self.save(source), saying="cannot be made")
                report = self.diff(training(), source)
                self.assertEqual((report["fixed"], report["after"]["blocked_ns"]), ([], None))
                self.assertEqual([one["before"]["kind"] for one in report["unknown"]], ["free-sync"])

    def test_a_copy_without_its_call_could_have_waited(self):
        source = training(waits=False)
        source.gpu("gpu_memcpy", "Memcpy DtoH (Device -> Pageable)", 12_801, 12_805, 26, bytes=4)
        self.assertIn("the calls behind 1 of 21", self.check(source, 1))

    def test_launches_into_a_graph_and_work_from_before_the_trace_are_no_gap(self):
        source = training(waits=False)
        source.gpu("gpu_memcpy", "Memcpy HtoD (Pageable -> Device)", -50, -40, 0, bytes=4)
        for n, name in enumerate(["cudaStreamBeginCapture", *["cudaLaunchKernel"] * 8, "cudaStreamEndCapture"]):
            source.host("cuda_runtime", name, 19_900 + 5 * n, 19_904 + 5 * n, correlation=100 + n)
        self.check(source, 0)

    def test_no_whole_trace_is_said_to_have_a_gap(self):
        for path in sorted(RECORDINGS.glob("*-faulty.gputrace.gz")):
            self.assertEqual(self.query(path, "SELECT text FROM gap"), [], path.name)

    @needs_shared
    def test_of_the_real_files_only_the_one_that_was_cut_has_a_gap(self):
        self.assertEqual([path.name for path in sorted(SHARED.glob("traces/*/*.gz"))
                          if self.query(path, "SELECT text FROM gap")], ["two-process-two-gpu.sqlite.gz"])


@standin.needs_standin
class Recipe(RecordCase):
    WORK = "launch k 1; sync"

    def test_the_recipe_of_the_manual_fails_when_nothing_is_recorded(self):
        recipe = re.search(r"^    rm -f ci.gputrace.*?\n\n", (ROOT / "docs/ci.md").read_text(), re.M | re.S)[0]
        (self.dir / "gputrace.rules").write_text("no-leaks")
        env = {**self.env, "PATH": f"{BUILD / 'bin'}:{self.env['PATH']}"}
        for command, status in (f'{self.app} "{self.WORK}"', 0), ("true", 1), ("--no-samples true", 2):
            done = subprocess.run(["sh", "-c", recipe.replace("./app", command)], cwd=self.dir, env=env,
                                  capture_output=True, text=True, check=False)
            self.assertEqual(done.returncode, status, done.stderr)
            errors = ElementTree.parse(self.dir / "gputrace.xml").findall(".//error")
            self.assertEqual(len(errors), status // 2)

    def test_the_file_that_f_kept_does_not_pass_for_the_new_run(self):
        for command in "true", "./absent":
            self.whole(self.WORK)
            self.gputrace("check", self.trace)
            self.gputrace("record", "-f", "-o", self.trace, command, status=None)
            for _ in range(2):
                self.refused("check", self.trace, saying="from an earlier run")
            self.gputrace("analyze", self.trace)
        (self.dir / self.trace).touch()
        self.gputrace("check", self.trace)


class Outputs(Case):
    def setUp(self):
        super().setUp()
        for name in "run.0.gputrace", "run.1.gputrace", "trace.xml", "trace.dot":
            Timeline().write(self.dir / name)
        Kineto().write(self.dir / "profile.json")
        shutil.copy(RECORDINGS / "leak-fixed.gputrace.gz", self.dir / "packed.gz")
        for name in "gputrace.rules", "other.rules":
            (self.dir / name).write_text("no-leaks\n")

    def test_no_command_replaces_a_trace_or_rules_unasked(self):
        commands = (["check", "--junit"], ["check", "--write-rules", "--rules"], ["graph", "-o"],
                    ["export", "--format", "folded", "-o"], ["import", "-o"], ["scrub", "-o"], ["record", "-o"])
        for name in ("run.0.gputrace", "trace.xml", "trace.dot", "profile.json", "packed.gz", "gputrace.rules",
                     "other.rules"):
            before = (self.dir / name).read_bytes()
            for command in commands:
                self.gputrace(*command, name, "true" if command[0] == "record" else "run.1.gputrace", status=2)
                self.assertEqual((self.dir / name).read_bytes(), before, command)
        self.refused("check", "--junit", "run.0.gputrace", saying="no JUnit report")
        self.refused("check", "-f", "--junit", "gputrace.rules", "run.1.gputrace", saying="is an input")

    def test_a_report_replaces_the_last_one(self):
        for name in "out.xml", "out.xml", "report", "report":
            self.gputrace("check", "--junit", name, "run.1.gputrace")
            self.assertEqual(ElementTree.parse(self.dir / name).find("testsuite").get("failures"), "0")

    def test_the_log_of_a_replaced_trace_is_not_played_into_the_new_one(self):
        with closing(sqlite3.connect(self.dir / "run.0.gputrace")) as db:
            db.executescript("PRAGMA journal_mode = WAL; UPDATE meta SET value = 'old' WHERE key = 'command'")
            log = (self.dir / "run.0.gputrace-wal").read_bytes()
        for command in "import", "scrub":
            (self.dir / "run.0.gputrace-wal").write_bytes(log)
            self.gputrace(command, "-f", "-o", "run.0.gputrace", "profile.json")
            self.assertEqual(self.analyze("run.0.gputrace")["trace"]["kernels"], 2)
            self.assertFalse((self.dir / "run.0.gputrace-wal").exists())
