"""Programs that time their own phases get each one's line and state within 20%."""

import unittest

import pythons
import standin
from harness import SANITIZED
from sampled import (MS, PROGRAMS, READY, SOURCES, SamplingCase, functions, line_in, needs_sampling,
                     total)

C_PHASES = {
    "compute": [READY], "nap": [["sleep"], "clock_nanosleep"], "empty_poll": [["sleep"], "poll"],
    "pipe_read": [["io"], "read"], "file_open": [["io"], "openat"], "child": [["io"], "wait4"],
    "lock": [["lock"], "futex"], "grown_frame": [["sleep"]],
}
PYTHON_PHASES = {
    "compute": [READY], "nap": [["sleep"]], "pipe_read": [["io"], "read"], "child": [["io"], "wait4"],
    "lock": [["lock"], "futex"], "gil": [["gil"]], "collect": [["gc", "runnable"]],
}


@needs_sampling
class InC(SamplingCase):
    def check(self, build, **user):
        self.record([PROGRAMS / f"phases-{build}", *C_PHASES, "in_handler"], **user)
        handler = self.phases()["in_handler"]
        self.done.stdout = self.done.stdout.rpartition("in_handler")[0]
        self.assert_phases("phases.c", C_PHASES)
        samples = self.main_thread()
        under_signal = [sample for sample in samples if "in_handler" in functions(sample)]
        self.assert_near(total(under_signal), handler.end - handler.start)
        whole = [sample for sample in samples if "main" in functions(sample)]
        self.assertGreater(total(whole), 0.8 * total(samples))
        # From the first instruction on, and without holes.
        self.assertLess(samples[0].start, self.phases()["compute"].start + 30 * MS)
        self.assertGreater(total(samples), 0.95 * (samples[-1].end - samples[0].start))
        self.assertLess(len([sample for sample in samples if sample.state == "sleep"]), 20)

    def test_unoptimized(self):
        self.check("O0")

    def test_optimized_and_without_root(self):
        self.check("O2", **self.as_plain_user())

    def test_optimized_with_frame_pointers(self):
        self.check("frame-pointers")

    def test_waiting_for_a_core_is_told_from_running(self):
        self.record([PROGRAMS / "phases-O2", "starved"])
        phase = self.phases()["starved"]
        here = [sample for sample in self.main_thread() if line_in(sample, "phases.c") == phase.line]
        self.assertLess(phase.cpu, (phase.end - phase.start) / 2)
        for state, wanted in ("running", phase.cpu), ("runnable", phase.waited):
            self.assert_near(total(sample for sample in here if sample.state == state), wanted, state)
        self.assertEqual(self.rows("SELECT name, cores FROM host_process"), [("phases-O2", 1)])
        self.assertLessEqual({"host_samples", "host_states"}, set(self.column("SELECT what FROM recorded")))


class InPython:
    name = python = None

    def test_phases(self):
        wanted = {name: phase for name, phase in PYTHON_PHASES.items() if (self.name, name) != ("ft", "gil")}
        # Only in a process of one thread does a free-threaded build show who collects.
        wanted = {"collect": wanted.pop("collect"), **wanted}
        self.record([self.python, "-S", SOURCES / "phases.py", *wanted])
        self.assert_phases("phases.py", wanted)
        samples, phases = self.samples(), self.phases()
        collection = phases["collect"]
        self.assertGreater(total((sample for sample in samples if sample.state == "gc"),
                                 collection.start, collection.end), 0.7 * collection.cpu)
        if "gil" in phases:
            (hog,) = {sample.tid for sample in samples if "hog" in functions(sample)}
            waits = [sample for sample in self.main_thread() if sample.state == "gil"]
            self.assertGreater(total(wait for wait in waits if wait.holder == hog), 0.8 * total(waits))


pythons.for_each(globals(), InPython, SamplingCase, decorate=needs_sampling)


@needs_sampling
class WithPyTorch(SamplingCase):
    @pythons.needs("torch")
    def test_a_data_loader_and_its_workers(self):
        script = SOURCES / "loader.py"
        lines = {line.rpartition("# ")[2]: number
                 for number, line in enumerate(script.read_text().splitlines(), 1)}
        self.record([pythons.find("torch"), script])
        *times, decoded = map(int, self.done.stdout.split())
        start, end = (time - int(self.meta("origin_ns")) for time in times)
        main = self.main_thread()
        self.assert_near(total(sample for sample in main if line_in(sample, "loader.py") == lines["waits"]),
                         end - start)
        self.assertGreater(total((sample for sample in main if sample.state in ("io", "lock")), start, end),
                           0.7 * (end - start))
        importing = [sample for sample in main if line_in(sample, "loader.py") == lines["import torch"]]
        self.assertGreater(total(importing), 0.7 * start)
        decoding = [sample for sample in self.samples() if line_in(sample, "loader.py") == lines["decodes"]]
        self.assert_near(total(decoding), decoded)
        workers = {sample.pid for sample in decoding}
        self.assertEqual(len(workers), 2)
        self.assertLessEqual(workers, set(self.column("SELECT pid FROM host_process WHERE parent = 1")))


@needs_sampling
class WithCuda(SamplingCase):
    def check_waits(self, count):
        samples = self.samples()
        waits = self.rows("SELECT pid, tid, start_ns, end_ns FROM calls WHERE name = "
                          "'cudaDeviceSynchronize' AND duration_ns > 100000000")
        self.assertEqual(len(waits), count)
        for pid, tid, start, end in waits:
            own = [sample for sample in samples if (sample.pid, sample.tid) == (pid, tid)]
            self.assert_near(total((sample for sample in own if sample.state == "cuda"), start, end), end - start)
        return samples

    def test_samples_join_the_calls_of_their_thread(self):
        self.whole("launch k 200000; sync; sleep 200; thread { launch k 200000; sync }; join; "
                   "fork { exec { launch k 200000; sync } }; join")
        samples = self.check_waits(3)
        self.assert_near(total(sample for sample in samples if sample.state == "sleep"), 200 * MS)
        # A call's stack and a sample's are made of the same rows.
        self.assertTrue(self.rows(
            "WITH RECURSIVE up (id) AS (SELECT stack FROM host_sample WHERE state = 8 UNION SELECT caller "
            "FROM stack JOIN up USING (id)) SELECT frame FROM stack JOIN up USING (id) INTERSECT SELECT "
            "s.frame FROM stack s JOIN frame f ON f.id = s.frame JOIN string n ON n.id = f.function WHERE "
            "n.text = 'do_sync' AND s.id IN (WITH RECURSIVE c (id) AS (SELECT stack FROM call UNION SELECT "
            "caller FROM stack JOIN c USING (id)) SELECT id FROM c)"))

    def test_a_thread_is_sampled_fast_once_it_calls_cuda(self):
        turns = "repeat 60 { launch k 4000; sync; sleep 4 }"
        self.whole(f"init; thread {{ launch k 1; sleep 200; {turns} }}; join")
        (tid,) = self.column("SELECT DISTINCT tid FROM gpu_ops o JOIN calls c ON c.id = o.call_id")
        own = [sample for sample in self.samples() if sample.tid == tid and sample.state == "cuda"]
        waits = self.rows("SELECT start_ns, end_ns FROM calls WHERE name = 'cudaDeviceSynchronize'")
        self.assertGreater(len(own), 35)
        self.assertGreater(sum(total(own, *wait) for wait in waits),
                           0.7 * sum(end - start for start, end in waits))

    @pythons.needs("3.12")
    @unittest.skipIf(SANITIZED, "Python cannot load a sanitized library")
    def test_python_lines_stand_above_cuda(self):
        (self.dir / "train.py").write_text(
            f"import ctypes; cuda = ctypes.CDLL({str(standin.CUDART)!r})\n"
            "cuda.fake_launch(b'k', 200000, None)\ncuda.cudaDeviceSynchronize()\n")
        self.whole([pythons.find("3.12"), "train.py"])
        waiting = [sample for sample in self.check_waits(1)
                   if sample.state == "cuda" and line_in(sample, "train.py") == 3]
        self.assertGreater(total(waiting), 100 * MS)
        self.assertEqual(functions(max(waiting, key=lambda sample: sample.end - sample.start))[0],
                         "cudaDeviceSynchronize")
