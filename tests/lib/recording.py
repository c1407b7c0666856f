"""What the tests of `gputrace record` share, and the survival cases, which hold on the stand-in
and on a real GPU alike."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import standin
from harness import GPUTRACE, Case

MIB = 1 << 20
SECOND = 10**9


def is_running(pid):
    """Whether any of its threads is left."""
    try:
        return ("State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
                or len(os.listdir(f"/proc/{pid}/task")) > 1)
    except OSError:
        return False


class RecordCase(Case):
    app = standin.APP

    def setUp(self):
        super().setUp()
        self.scratch = self.dir / "scratch"
        self.scratch.mkdir()
        self.trace = self.dir / "t.gputrace"
        self.env = {name: value for name, value in self.env.items()
                    if "RANK" not in name and not name.startswith("SLURM_")}
        self.env["TMPDIR"] = str(self.scratch)
        # A crash must be the signal that it is without a sanitizer.
        self.env["ASAN_OPTIONS"] = self.env.get("ASAN_OPTIONS", "") + ":handle_segv=0"

    def record(self, script, *options, status=0, **more):
        """Records a script, or a command given as a list, into self.trace."""
        command = [self.app, script] if isinstance(script, str) else script
        self.done = self.gputrace("record", "-f", "-o", self.trace, *options, "--", *command,
                                  status=status, **more)
        return self.done

    def whole(self, script, *options, **more):
        """Likewise, and nothing may be lost, unmatched or left behind."""
        self.record(script, *options, **more)
        self.assertEqual(self.meta("state"), "complete", self.done.stderr)
        self.assert_nothing_lost()
        self.assertEqual(list(self.scratch.iterdir()), [])
        self.assertEqual([path.name for path in self.dir.glob("t.gputrace*")], ["t.gputrace"])

    def assert_nothing_lost(self, trace=None):
        self.assertEqual(self.rows("SELECT name, value FROM counter WHERE value AND name IN "
                                   "('dropped', 'unmatched', 'impossible')", trace), [])

    def start(self, script, *options, trace=None, env=None, before=None):
        """A recorder in a process group of its own."""
        def prepare():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            if before:
                before()

        command = [self.app, script] if isinstance(script, str) else script
        process = subprocess.Popen(
            [GPUTRACE, "record", "-o", trace or self.trace, *options, "--", *command], cwd=self.dir,
            env={**self.env, **(env or {})}, text=True, start_new_session=True, preexec_fn=prepare,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(self.end, process)
        return process

    @staticmethod
    def end(process):
        if not process.stdout.closed:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()

    def rows(self, sql, trace=None):
        with closing(sqlite3.connect(f"file:{trace or self.trace}?mode=ro", uri=True)) as db:
            return db.execute(sql).fetchall()

    def column(self, sql, trace=None):
        return [row[0] for row in self.rows(sql, trace)]

    def one(self, sql, trace=None):
        (value,) = self.column(sql, trace)
        return value

    def meta(self, key, trace=None):
        return dict(self.rows("SELECT key, value FROM meta", trace)).get(key)

    def count(self, call, trace=None):
        return self.one(f"SELECT count(end_ns) FROM calls WHERE name GLOB '*{call}'", trace)

    def open_calls(self):
        return sorted(self.column("SELECT name FROM open_call o JOIN api a ON a.id = o.api"))

    def until(self, holds):
        deadline = time.monotonic() + 120
        while not holds():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)


class KillCases:
    """For a RecordCase."""

    kills, at_once = 200, 8
    # What ends the program, and who gets the signal.
    endings = [("SIGKILL", "app"), ("SIGSEGV", "app"), ("abort", None), ("_exit 3", None),
               ("SIGINT", "group"), ("SIGTERM", "group"), ("SIGTERM", "recorder"),
               ("SIGKILL", "group")]

    def kill_once(self, seed):
        chance = random.Random(seed)
        ending, target = self.endings[seed % len(self.endings)]
        delay = chance.uniform(0, 0.2) + (1.2 if chance.random() < 0.15 else 0)
        trace = self.dir / f"{seed}.gputrace"
        own_end = "" if target else f"thread {{ sleep {int(delay * 1000)}; {ending} }}"
        process = self.start(f"malloc a 1k; launch k 1; sync; pid; {own_end}; repeat -1 {{ "
                             "push step; malloc b 4k; launch k 300; sync; free b; pop; count }",
                             trace=trace)
        pid = int(os.read(process.stdout.fileno(), 16).split()[0])
        if target:
            time.sleep(delay)
            os.kill({"app": pid, "recorder": process.pid, "group": -process.pid}[target],
                    getattr(signal, ending))
        output, errors = process.communicate(timeout=200)
        status = -getattr(signal, ending) if target else {"abort": -signal.SIGABRT}.get(ending, 3)
        self.assertEqual(process.returncode, status, errors)
        self.until(lambda: not is_running(pid))
        if (ending, target) == ("SIGKILL", "group"):
            self.gputrace("query", trace, "SELECT count(*) FROM calls")
            self.gputrace("recover", trace)
        return trace, max(map(int, output.split()[1:]), default=0)

    def check_killed(self, trace, steps):
        self.assertEqual(self.one("PRAGMA integrity_check", trace), "ok")
        self.assertEqual(self.meta("state", trace), "incomplete")
        self.assert_nothing_lost(trace)
        for found in (self.count("cudaFree", trace), self.count("LaunchKernel", trace) - 1,
                      self.one("SELECT count(end_ns) FROM ranges", trace),
                      self.one("SELECT count(end_ns) FROM allocations", trace)):
            self.assertIn(found - steps, (0, 1) if steps else range(50))
        last_ns = self.one("SELECT max(end_ns) FROM calls", trace)
        self.assertEqual(self.rows(
            f"SELECT id FROM calls WHERE name GLOB '*LaunchKernel' AND end_ns < {last_ns - SECOND} "
            "AND id NOT IN (SELECT launch FROM gpu_op)", trace), [])
        self.assertFalse(self.analyze(trace)["trace"]["complete"])
        trace.unlink()

    def for_seeds(self, count, check, endings):
        """Runs check(seed) several at a time. A failure is named by its seed and its ending."""
        with ThreadPoolExecutor(self.at_once) as pool:
            runs = [pool.submit(check, seed) for seed in range(count)]
        for seed, run in enumerate(runs):
            with self.subTest(seed=seed, ending=endings[seed % len(endings)]):
                run.result()

    def test_seeded_kills_lose_no_finished_call(self):
        self.for_seeds(self.kills, lambda seed: self.check_killed(*self.kill_once(seed)), self.endings)
        self.assertEqual(list(self.scratch.iterdir()), [])


class SurvivalCases:
    """For a RecordCase."""

    HANG = ("malloc a 1M; stream s; record e; launch k 1; sync; launch k -1 s; record e s; pid; "
            "thread { event-sync e }; sync s")
    STUCK = ["cudaEventSynchronize", "cudaStreamSynchronize"]

    def test_a_hung_program_is_analyzed_while_it_is_recorded_and_after_kill_9(self):
        process = self.start(self.HANG)
        pid = int(process.stdout.readline())
        self.until(lambda: self.open_calls() == self.STUCK)
        report = self.report(self.trace)
        self.refused("recover", self.trace, saying="still being recorded")
        os.kill(pid, signal.SIGKILL)
        errors = process.communicate()[1]
        self.assertIn("incomplete: the program was killed by signal 9", errors)
        self.assertEqual((self.meta("signal"), self.open_calls()), ("9", self.STUCK))
        self.assertEqual(sorted(self.column("SELECT name FROM calls WHERE end_ns IS NULL")),
                         self.STUCK)
        self.assertEqual(self.rows("SELECT exited FROM process"), [(0,)])
        for call in self.STUCK:
            self.assertIn(call, report)
            self.assertIn(call, self.report(self.trace))

    def test_recover_goes_on_exactly_where_the_recorder_was_killed(self):
        steps = 6000
        for seed in range(4):
            trace = self.dir / f"{seed}.gputrace"
            process = self.start(
                f"malloc kept 1M; push all; pid; repeat {steps // 100} {{ sleep 5; repeat 100 {{ "
                "push step; malloc-async a 4k; launch k 0; free-async a; pop } }; read; sync; pop; "
                "free kept", trace=trace)
            pid = int(process.stdout.readline())
            self.until(lambda: self.count("LaunchKernel", trace) > seed * steps // 5)
            time.sleep(random.Random(seed).uniform(0, 0.06))
            process.kill()
            process.communicate("x")
            self.until(lambda: not is_running(pid))
            self.assertEqual(self.meta("state", trace), "recording")
            self.assertIn("its recorder was killed", self.gputrace("recover", trace).stderr)
            self.assert_nothing_lost(trace)
            self.assertEqual(self.count("LaunchKernel", trace), steps)
            self.assertEqual(self.rows("SELECT count(*), count(DISTINCT call_id) FROM gpu_ops", trace),
                             [(steps, steps)])
            self.assertEqual(self.rows("SELECT count(*), count(end_ns) FROM ranges", trace),
                             [(steps + 1, steps + 1)])
            self.assertEqual(self.rows("SELECT count(*), count(end_ns), count(call) FROM allocations",
                                       trace), [(steps + 1,) * 3])
            self.assertEqual(self.rows("SELECT count(*), max(exited) FROM process", trace), [(1, 1)])
            self.assertIn("finished already", self.gputrace("recover", trace).stderr)
        self.assertEqual(list(self.scratch.iterdir()), [])

    ENDLESS = "repeat 300 { repeat 1000 { launch k 0 }; sync }; print done"

    def check_stopped(self, output, errors, saying, trace=None):
        self.assertEqual(output, "done\n")
        self.assertEqual(errors.count(saying), 1, errors)
        self.assertEqual(self.meta("state", trace), "incomplete")
        self.assertIn(saying, self.meta("reason", trace))
        self.assertIn(self.count("LaunchKernel", trace), range(1000, 300_000))
        self.assert_nothing_lost(trace)
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_a_size_limit_stops_the_recording_and_not_the_program(self):
        done = self.record(self.ENDLESS, "--max-size", "2M")
        self.assertIn(self.trace.stat().st_size, range(MIB, 2 * MIB))
        self.check_stopped(done.stdout, done.stderr, "reached its limit of 2")

    def test_a_file_size_ulimit_does_the_same(self):
        done = self.record(self.ENDLESS, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (4 * MIB, 4 * MIB)))
        self.assertEqual((done.stdout, self.meta("state")), ("done\n", "incomplete"))
        self.assertRegex(self.meta("reason"), "ulimit -f|File too large")
        self.assertGreater(self.count("LaunchKernel"), 1000)

    def test_fork_with_and_without_exec(self):
        self.whole("fork { launch k 1; sync; exit 0 }; join; launch k 1; launch k 1; sync; "
                   "fork { exit 0 }; fork { exec { launch k 1; launch k 1; launch k 1; sync } }; join")
        self.assertEqual(self.column("SELECT count(*) FROM gpu_ops GROUP BY pid ORDER BY 1"),
                         [1, 2, 3])
        self.assertEqual(self.one("SELECT count(*) FROM device"), 1)

    def test_thousands_of_short_threads(self):
        self.whole("init; repeat 300 { repeat 10 { thread { launch k 0 } }; join }; sync")
        self.assertEqual(self.rows("SELECT count(*), count(DISTINCT call_id) FROM gpu_ops"),
                         [(3000, 3000)])
        self.assertGreater(self.one("SELECT count(DISTINCT tid) FROM calls"), 1000)

    def test_a_device_reset_ends_the_context_and_its_memory(self):
        self.whole("malloc a 1M; launch k 100; sync; reset; malloc b 2M; launch k 100; sync")
        (first, ended), (second, never) = self.rows("SELECT id, destroyed_ns FROM context")
        self.assertEqual((ended is None, never), (False, None))
        self.assertEqual(self.rows("SELECT bytes, end_ns NOT NULL FROM allocations ORDER BY id"),
                         [(MIB, 1), (2 * MIB, 0)])
        self.assertEqual(self.rows("SELECT s.context, s.kind FROM gpu_op o JOIN stream s ON "
                                   "s.id = o.stream ORDER BY launch"), [(first, 1), (second, 1)])

    def test_a_captured_graph_runs_under_its_launch(self):
        self.whole("stream s; capture s; launch k 1 s; launch k 1 s; end-capture s g; "
                   "repeat 3 { graph g s }; sync")
        self.assertEqual(self.column("SELECT captured FROM calls WHERE name GLOB '*LaunchKernel'"),
                         [1, 1])
        self.assertEqual(self.rows("SELECT c.name, count(o.graph_node) FROM gpu_ops o JOIN calls c "
                                   "ON c.id = o.call_id GROUP BY c.id"), [("cudaGraphLaunch", 2)] * 3)
