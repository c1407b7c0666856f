"""From a running Python program to the finding: real samples, beside the stand-in's GPU."""

import unittest

import pythons
import standin
from budget import check_sums, share, shown
from harness import ROOT, SANITIZED
from recording import RecordCase

PROGRAM = ROOT / "tests" / "sampling" / "starving.py"
LINES = {text.rpartition("# ")[2]: number for number, text in enumerate(PROGRAM.read_text().splitlines(), 1)}


@standin.needs_standin
@unittest.skipIf(SANITIZED, "Python cannot load a sanitized library")
class Live(RecordCase):
    def faults(self, cause):
        """Other tests may take the cores meanwhile, which is then rightly a finding too."""
        self.record([self.python, PROGRAM, standin.CUDART, cause, "faulty"])
        report = self.analyze(self.trace)
        check_sums(self, report)
        self.assertLess(share(report, "unexplained"), 0.05)
        return [found for found in shown(report) if found["kind"] != "cpu-starved" or cause == "starved"]

    def first(self, cause, kind, marker=None):
        found = self.faults(cause)[0]
        self.assertEqual((found["kind"], found["site"]["line"]), (kind, LINES[marker or cause]), self.report(self.trace))
        self.assertGreater(found["saving_ns"], 0)
        return found


@pythons.needs("3.12")
class Python(Live):
    python = pythons.find("3.12")

    def test_work(self):
        self.assertIn("burn()", self.first("work", "host-work")["detail"])

    def test_work_that_the_queue_hides(self):
        self.assertEqual(self.faults("hidden"), [])

    def test_a_sleep_and_a_child(self):
        self.assertIn("sleeps", self.first("sleep", "host-blocked")["title"])
        self.assertIn("child", self.first("child", "host-blocked")["title"])

    def test_a_producer(self):
        self.assertIn("burn()", self.first("producer", "host-blocked")["detail"])

    def test_the_gil(self):
        (found,) = [found for found in self.faults("gil") if found["kind"] == "gil-wait"]
        self.assertIn("burn()", found["detail"])

    def test_the_collector(self):
        self.first("collector", "gc-pause")

    def test_a_shared_core(self):
        self.assertIn("may use 1 core", self.first("starved", "cpu-starved")["detail"])


@pythons.needs("torch")
class PyTorch(Live):
    python = pythons.find("torch")

    def test_a_loader_with_a_worker_and_with_none(self):
        for cause in "loader", "own_loader":
            found = self.first(cause, "loader-wait", "loader")
            self.assertIn(f"(starving.py:{LINES['decoding']})", found["detail"])
            self.assertIn("num_workers=", found["fix"])

    def test_workers_that_start_in_each_epoch(self):
        self.assertIn("persistent_workers", self.first("restarts", "loader-wait")["fix"])

    def test_recompiling(self):
        self.first("recompiles", "compile")
