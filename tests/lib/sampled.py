"""What the tests of host sampling share."""

import os
import platform
import subprocess
import unittest
from collections import namedtuple
from pathlib import Path

import standin
from harness import BUILD, GPUTRACE, ROOT
from recording import RecordCase

PROGRAMS = BUILD / "tests" / "sampling"
SOURCES = ROOT / "tests" / "sampling"
STATES = [None, "running", "runnable", "gil", "gc", "sleep", "io", "lock", "cuda"]
READY = ("running", "runnable")
MS = 10**6
NOBODY = 65534

Frame = namedtuple("Frame", "function file line module")
Sample = namedtuple("Sample", "start end pid tid state call holder frames")
Phase = namedtuple("Phase", "line start end cpu waited")


def _refused():
    """What `doctor` says that sampling lacks here."""
    report = subprocess.run([GPUTRACE, "doctor"], capture_output=True, text=True, check=False).stdout
    return [words[0] for words in map(str.split, report.splitlines())
            if words[1:2] == ["PROBLEM"] and words[0] in ("threads", "schedstat", "syscall", "memory", "perf")]


REFUSED = _refused()


def needs_sampling(case):
    case = unittest.skipIf(REFUSED, f"this {platform.machine()} system refuses: {', '.join(REFUSED)}")(case)
    return standin.needs_standin(case)


def total(samples, start=0, end=2**62):
    return sum(max(0, min(sample.end, end) - max(sample.start, start)) for sample in samples)


def line_in(sample, name):
    """That of its innermost frame in a file of this name."""
    return next((frame.line for frame in sample.frames if Path(frame.file or "").name == name), None)


def functions(sample):
    return [frame.function for frame in sample.frames]


class SamplingCase(RecordCase):
    def samples(self, trace=None):
        """All rows; and no thread's may overlap, or lie outside the trace."""
        stacks = {}
        for stack, *frame in self.rows("SELECT stack, function, file, line, module FROM stacks WHERE "
                                       "stack IN (SELECT stack FROM host_sample) ORDER BY depth", trace):
            stacks.setdefault(stack, []).append(Frame(*frame))
        found, ends, duration = [], {}, int(self.meta("duration_ns", trace))
        for thread, start, length, pid, tid, state, call, holder, stack in self.rows(
                "SELECT t.id, start_ns, duration_ns, p.pid, t.tid, state, (SELECT text FROM string WHERE "
                "id = system_call), (SELECT tid FROM host_thread WHERE id = holder), stack FROM "
                "host_sample s LEFT JOIN host_thread t ON t.id = s.thread LEFT JOIN host_process p ON "
                "p.id = t.process ORDER BY s.id", trace):
            self.assertTrue(pid and ends.get(thread, 0) <= start < start + length <= duration)
            ends[thread] = start + length
            found.append(Sample(start, start + length, pid, tid, STATES[state], call, holder,
                                stacks.get(stack, [])))
        return found

    def main_thread(self):
        pid = self.one("SELECT pid FROM host_process WHERE id = 1")
        return [sample for sample in self.samples() if sample.tid == pid]

    def phases(self):
        """Those that the program printed, on the trace's clock."""
        origin = int(self.meta("origin_ns"))
        return {name: Phase(int(line), int(start) - origin, int(end) - origin, int(cpu), int(waited))
                for name, line, start, end, cpu, waited in map(str.split, self.done.stdout.splitlines())}

    def assert_near(self, found, wanted, what=None):
        self.assertLessEqual(abs(found - wanted), 0.2 * wanted, (what, found / MS, wanted / MS))

    def assert_phases(self, source, wanted):
        """`wanted` gives each phase's states, and may give its system call."""
        samples, phases = self.main_thread(), self.phases()
        self.assertEqual(list(phases), list(wanted))
        for name, (states, *call) in wanted.items():
            phase = phases[name]
            with self.subTest(phase=name):
                right = [sample for sample in samples if line_in(sample, source) == phase.line
                         and sample.state in states and (not call or sample.call in call)]
                length = phase.end - phase.start - (0 if "runnable" in states else phase.waited)
                self.assert_near(total(right), length, "in all")
                self.assert_near(total(right, phase.start, phase.end), length, "on time")

    def as_plain_user(self):
        """Options for self.record."""
        if os.geteuid() != 0:
            return {}
        options = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        for folder in self.dir, self.scratch:
            folder.chmod(0o777)
        try:
            subprocess.run([GPUTRACE, "--version"], capture_output=True, check=True, **options)
        except (OSError, subprocess.SubprocessError):
            self.skipTest("only root can run what is in the build folder")
        return options
