"""Host sampling as a part of `record`: whom it follows, what limits it, and what it leaves alone."""

import os
import signal
import sys
import time
import unittest
from pathlib import Path

import standin
from harness import CAN_MOUNT, GPUTRACE
from sampled import MS, PROGRAMS, READY, SamplingCase, functions, line_in, needs_sampling, total

PHASES = PROGRAMS / "phases-O2"
CHANGES = PROGRAMS / "changes"
WORK = "launch k 1; sync"
WITH_DRIVER = {"LD_LIBRARY_PATH": str(standin.FOLDER)}
NEW_PIDS = ["unshare", "-rpf", "--mount-proc"]
needs_namespaces = unittest.skipUnless(CAN_MOUNT, "this user cannot make namespaces")


@needs_sampling
class Following(SamplingCase):
    def time_in(self, function):
        return total(sample for sample in self.samples() if function in functions(sample))

    def test_children_and_grandchildren_through_exec(self):
        self.record(["sh", "-c", f"sh -c '{PHASES} nap; :'; exec {PHASES} compute"])
        for name, phase in self.phases().items():
            self.assert_near(self.time_in(name), phase.end - phase.start, name)
        self.assertEqual(self.rows("SELECT parent, name, cores FROM host_process"),
                         [(parent, name, len(os.sched_getaffinity(0)))
                          for parent, name in ((None, "phases-O2"), (1, "sh"), (2, "phases-O2"))])

    def test_exec_by_a_thread_that_outlived_the_main_one(self):
        self.record([CHANGES, "exec", PHASES, "compute", "nap"])
        self.assert_near(self.time_in("exec_later"), 200 * MS)
        for name, phase in self.phases().items():
            self.assert_near(self.time_in(name), phase.end - phase.start, name)

    def test_short_lived_threads_and_processes(self):
        self.record([CHANGES, "churn"])
        samples = self.samples()
        for name in "last-thread", "last-process":
            tid = self.one(f"SELECT tid FROM host_thread WHERE name = '{name}'")
            self.assert_near(total(sample for sample in samples if sample.tid == tid), 200 * MS, name)

    def test_a_library_that_takes_the_place_of_another(self):
        self.record([CHANGES, "plugins", PROGRAMS / "libfirst.so", PROGRAMS / "libsecond.so"])
        self.assertEqual(len(set(self.done.stdout.split())), 1)
        for function in "libfirst", "libsecond":
            self.assert_near(self.time_in(function), 200 * MS, function)

    def test_a_program_that_is_overwritten_just_after_its_run(self):
        self.record(["sh", "-c", f"cp {PHASES} app; ./app nap lock compute child pipe_read; : > app; sleep 0.4"])
        self.assertEqual(self.meta("state"), "complete")
        self.assert_near(self.time_in("nap"), 200 * MS)

    @needs_namespaces
    def test_pids_are_those_that_the_program_sees(self):
        self.whole([*NEW_PIDS, self.app, "launch k 200000; sync"], env={"ASAN_OPTIONS": "detect_leaks=0"})
        self.assertEqual(self.rows("SELECT DISTINCT pid, tid FROM calls"), [(1, 1)])
        self.assertGreater(total(sample for sample in self.samples()
                                 if (sample.pid, sample.tid, sample.state) == (1, 1, "cuda")), 160 * MS)

    @needs_namespaces
    def test_a_pid_that_is_used_again_is_another_process(self):
        done = self.gputrace(*NEW_PIDS[1:], GPUTRACE, "record", "-o", self.trace, CHANGES, "reuse-pid",
                             executable=NEW_PIDS[0], status=None)
        if done.returncode == 77:
            self.skipTest("this kernel lets nobody choose a pid")
        self.assertEqual(self.column("SELECT name FROM host_process WHERE pid = 500"), ["first", "second"])
        self.assertTrue([sample for sample in self.samples() if sample.pid == 500])


@needs_sampling
class Harmless(SamplingCase):
    def test_no_call_is_interrupted_even_when_the_recorder_is_killed(self):
        process = self.start([PROGRAMS / "waits"])
        self.assertEqual(process.stdout.readline(), "ready\n")
        self.until(lambda: self.one("SELECT total(duration_ns) FROM host_sample") > 1000 * MS)
        killed_ns = time.time_ns() - int(self.meta("origin_ns"))
        os.kill(process.pid, signal.SIGKILL)
        time.sleep(0.1)
        status = Path(f"/proc/{self.one('SELECT pid FROM host_process')}/status").read_text()
        self.assertRegex(status, r"(?s)State:\t[RS].*TracerPid:\t0\n")
        rounds, disturbances = map(int, process.communicate("")[0].split())
        self.assertEqual((rounds > 10, disturbances), (True, 0))
        self.assertIn("its recorder was killed", self.gputrace("recover", self.trace).stderr)
        samples = self.samples()
        self.assertLess(killed_ns - samples[-1].end, 1500 * MS)
        self.assertLessEqual({("epoll_wait", "io"), ("rt_sigtimedwait", "sleep"), ("recvfrom", "io"),
                              ("clock_nanosleep", "sleep"), ("poll", "io")},
                             {(sample.call, sample.state) for sample in samples})
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_a_long_wait_is_one_row_that_grows_while_it_lasts(self):
        process = self.start(WORK + "; print begun; read")
        process.stdout.readline()
        self.until(lambda: self.rows("SELECT 1 FROM host_sample WHERE state = 6 AND duration_ns > 6e8"))
        process.communicate("x")
        self.assertLessEqual(len([sample for sample in self.main_thread() if sample.call == "read"]), 3)


@needs_sampling
class Options(SamplingCase):
    def test_no_samples(self):
        self.whole(WORK + "; sleep 50", "--no-samples")
        self.assertEqual(self.rows("SELECT id FROM host_process UNION ALL SELECT id FROM host_sample UNION "
                                   "ALL SELECT what FROM recorded WHERE what GLOB 'host*'"), [])

    def test_light_samples_slowly(self):
        self.whole("repeat 150 { launch k 1000; sync; sleep 1 }", "--light")
        samples = self.main_thread()
        self.assertGreater(total(samples), 240 * MS)
        self.assertGreater(total(samples) / len(samples), 6 * MS)

    def test_samples_keep_to_the_capture_window(self):
        script = f"{WORK}; sleep 300; push step; {WORK}; sleep 300; pop; sleep 300"
        for options in ["--capture-range", "step"], ["--delay", "300ms", "--duration", "300ms"]:
            with self.subTest(options=options):
                self.whole(script, *options)
                start, end = int(self.meta("window_start_ns")), int(self.meta("window_end_ns"))
                samples = self.main_thread()
                self.assert_near(total(samples, start, end), end - start)
                self.assertGreaterEqual(samples[0].start, 300 * MS)
                self.assertLessEqual(samples[-1].end, end)

    def test_samples_count_against_the_size_limit(self):
        (self.dir / "wide.py").write_text(
            "import os, time\nend = time.monotonic() + 60\n"
            "while time.monotonic() < end and not os.path.exists('enough'):\n"
            "    exec(compile('sum(range(30000))', os.urandom(1500).hex(), 'exec'))\n")
        process = self.start([sys.executable, "wide.py"], "--max-size", "1M")
        self.assertIn("reached its limit of 1", process.stderr.readline())
        (self.dir / "enough").touch()
        process.communicate()
        self.assertEqual((process.returncode, self.meta("state")), (0, "incomplete"))
        self.assertIn(self.trace.stat().st_size, range(1 << 19, 1 << 20))
        self.assertTrue(self.samples())


@needs_sampling
class WithoutCuda(SamplingCase):
    def test_the_samples_are_kept_and_the_reason_is_told(self):
        errors = self.record(["sh", "-c", "sleep 0.1; exit 5"], status=5, env=WITH_DRIVER).stderr
        self.assertIn("no CUDA call was recorded: sh never used CUDA", errors)
        self.assertEqual((self.meta("state"), self.meta("exit_status")), ("complete", "5"))
        self.assertGreater(total(self.main_thread()), 80 * MS)
        self.assertNotEqual(self.gputrace("check", self.trace, status=None).returncode, 0)

    def test_f_replaces_only_a_trace_without_calls(self):
        beside = self.dir / "t.host.gputrace"
        for name in "true", "sh":
            self.record([name])
            self.assertEqual((self.meta("command"), beside.exists()), (name, False))
        self.whole(WORK)
        for name in "true", "sh":
            self.assertIn(f"this run's samples are in {beside}", self.record([name], "-q").stderr)
            self.assertEqual((self.count("LaunchKernel"), self.meta("command", beside)), (1, name))
        self.refused("check", self.trace, saying="from an earlier run")
        self.gputrace("record", "-f", "-o", beside, self.app, WORK)
        self.record(["true"])
        (third,) = self.dir.glob("t.host-*.gputrace")
        self.assertEqual((self.count("LaunchKernel", beside), self.meta("command", third)), (1, "true"))

    def test_a_stray_descendant_is_not_waited_for(self):
        process = self.start(["sh", "-c", "sleep 600 >&- 2>&- & sleep 0.1"])
        self.assertEqual(process.wait(60), 0)
        self.assertEqual((self.meta("state"), self.one("SELECT count(*) FROM host_process")), ("complete", 3))


@needs_sampling
class Refusals(SamplingCase):
    def check(self, prefix, env, check, saying, has_states):
        """Returns the main thread's samples of a computation and of a wait for a pipe."""
        def run(*words):
            command = [*prefix, GPUTRACE, *words]
            return self.gputrace(*command[1:], executable=command[0], env={**WITH_DRIVER, **env})

        self.done = run("record", "-q", "-f", "-o", self.trace, PHASES, "compute", "pipe_read")
        self.assertEqual(self.done.stderr.count(saying), 1, self.done.stderr)
        self.assertEqual(sum(saying in note for note in self.column("SELECT text FROM note")), 1)
        self.assertEqual(self.column("SELECT what FROM recorded ORDER BY 1"),
                         ["host_samples", "host_states"][:1 + has_states])
        self.assertRegex(run("doctor").stdout, rf"(?m)^{check} +PROBLEM .*{saying}.*; \w+")
        samples = self.main_thread()
        return [[sample._replace(start=max(sample.start, phase.start), end=min(sample.end, phase.end))
                 for sample in samples] for phase in self.phases().values()]

    def assert_most(self, samples, holds):
        self.assertGreater(total(filter(holds, samples)), 160 * MS)

    def hiding(self, name):
        return {"LD_PRELOAD": str(PROGRAMS / "libthin_proc.so"), "HIDDEN": name,
                "ASAN_OPTIONS": "verify_asan_link_order=0"}

    def test_perf(self):
        for how in "fail", "kill":
            busy, blocked = self.check([PROGRAMS / "refuse", "perf", how], {}, "perf",
                                       "perf_event_open is refused", True)
            self.assert_most(busy, lambda sample: sample.state in READY and not sample.frames)
            self.assert_most(blocked, lambda sample: sample.state == "io" and line_in(sample, "phases.c"))

    def test_memory(self):
        for how in "fail", "kill":
            busy, blocked = self.check([PROGRAMS / "refuse", "memory", how], {}, "memory",
                                       "process_vm_readv is refused", False)
            self.assert_most(busy, lambda sample: "compute" in functions(sample))
            self.assert_most(blocked, lambda sample: sample.call == "read" and len(sample.frames) < 3)

    def test_a_proc_without_schedstat(self):
        busy, blocked = self.check([], self.hiding("schedstat"), "schedstat", "no schedstat", False)
        self.assert_most(busy, lambda sample: sample.state == "running" and "compute" in functions(sample))
        self.assert_most(blocked, lambda sample: "pipe_read" in functions(sample))

    def test_a_proc_without_syscall(self):
        busy, blocked = self.check([], self.hiding("syscall"), "syscall", "syscall cannot be read", False)
        self.assert_most(busy, lambda sample: "compute" in functions(sample))
        self.assert_most(blocked, lambda sample: sample.state == "sleep" and sample.call is None)

    def test_a_proc_without_threads(self):
        errors = self.record(["true"], env=self.hiding("stat")).stderr
        self.assertIn("so they are not sampled", errors)
        self.assertIn("nothing was recorded", errors)
        self.assertFalse(self.trace.exists())

    def test_a_program_that_may_not_be_inspected(self):
        errors = self.record([CHANGES, "hide"], **self.as_plain_user()).stderr
        self.assertEqual(errors.count("may not be inspected"), 1, errors)
        self.assert_near(total(self.samples()), 200 * MS)
