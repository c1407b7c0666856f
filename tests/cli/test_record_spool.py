"""The recorder on spools that are made by hand: odd orders, odd times and damage."""

import fcntl
import subprocess
import time
from pathlib import Path

from harness import BUILD, ROOT
from made_spool import SHARED, THREAD, MadeSpool, every_record, record
from recording import RecordCase
from spool import WIRE
from standin import needs_standin

LATER = time.time_ns() + 3600 * 10**9
NAME = record("string", "cudaLaunchKernel", id=1)


def call(correlation, at, lasts=10, **fields):
    return record("call", thread=5, name=1, correlation=correlation, start_ns=LATER + at,
                  end_ns=LATER + at + lasts, **fields)


def kernel(correlation, at, lasts=10, **fields):
    return record("gpu_op", correlation=correlation, start_ns=LATER + at, end_ns=LATER + at + lasts,
                  **fields)


@needs_standin
class MadeByHand(RecordCase):
    def load(self, *thread_records, shared=(), **header):
        starts = range(0, len(thread_records), 600)
        made = MadeSpool(chunks=len(starts) + 1, **header)
        for turn, start in enumerate(starts):
            made.chunk(len(starts) - turn, THREAD, *thread_records[start:start + 600])
        made.chunk(0, SHARED, NAME, *shared)
        (self.dir / "made").write_bytes(made.file())
        self.record(["sh", "-c", 'cp made "$GPUTRACE_SPOOL/x" && cd "$GPUTRACE_SPOOL" && mv x 1.spool'])

    def counter(self, name):
        return self.one(f"SELECT value FROM counter WHERE name = '{name}'")

    def test_work_before_its_call_is_matched_and_work_without_one_is_counted(self):
        self.load(kernel(1, 20), kernel(9, 40), call(1, 0))
        self.assertEqual(self.column("SELECT call_id NOT NULL FROM gpu_ops ORDER BY start_ns"), [1, 0])
        self.assertEqual(self.counter("unmatched"), 1)

    def test_work_that_comes_after_its_call_has_left_the_recorders_memory(self):
        calls = [call(100 * i, 100 * i) for i in range(1, 80_000)]
        self.load(*calls, kernel(700, 7_000_000), kernel(701, 7_000_001))
        self.assertEqual(self.column("SELECT c.correlation FROM gpu_op o LEFT JOIN call c ON "
                                     "c.id = o.launch ORDER BY o.start_ns"), [700, None])

    def test_calls_of_one_nanosecond_and_work_of_one_call_across_commits(self):
        calls = [call(i, i % 7000) for i in range(1, 60_001)]
        early = [kernel(i, 9000) for i in range(1, 100)]
        self.load(*early, *calls, *early, *(kernel(i, 9000) for i in range(59_901, 60_001)))
        self.assertEqual(self.rows("SELECT count(*), count(DISTINCT correlation) FROM call"),
                         [(60_000, 60_000)])
        self.assertEqual(self.column("SELECT c.correlation FROM gpu_op o JOIN call c ON c.id = "
                                     "o.launch ORDER BY 1"),
                         [*sorted(2 * list(range(1, 100))), *range(59_901, 60_001)])

    def test_impossible_times_are_counted_and_have_no_duration(self):
        self.load(call(1, 0, lasts=-5), kernel(1, -LATER), call(2, 50))
        self.assertEqual((self.counter("impossible"), self.column("SELECT duration_ns FROM calls"),
                          self.column("SELECT duration_ns FROM gpu_ops")), (2, [None, 10], [None]))

    def test_a_context_number_that_is_used_again_is_a_new_context(self):
        self.load(kernel(1, 20, context=1, stream=7), kernel(2, 220, context=1, stream=7),
                  call(1, 10), call(2, 210),
                  shared=[record("context", context=1, time_ns=LATER + at, destroyed=gone)
                          for at, gone in ((0, 0), (100, 1), (200, 0))])
        self.assertEqual(self.column("SELECT context FROM gpu_op o JOIN stream s ON s.id = o.stream "
                                     "ORDER BY launch"), [1, 2])

    def test_a_range_whose_end_is_read_first(self):
        self.load(record("range", "", id=4, event=1, time_ns=LATER + 70),
                  record("range", "load", id=4, time_ns=LATER))
        self.assertEqual(self.rows("SELECT name, duration_ns FROM ranges"), [("load", 70)])

    def test_the_runtimes_try_without_a_context_is_no_failed_allocation(self):
        self.load(shared=[record("allocation", result=result, bytes=result, time_ns=LATER)
                          for result in (201, 2)])
        self.assertEqual(self.column("SELECT bytes FROM allocations WHERE failed"), [2])

    def kill_in_a_call(self, *written, with_recorder):
        """A thread dies with call 2 in its slot. Gives each call's correlation and duration."""
        made = MadeSpool(chunks=2, flags=WIRE.CUDA_STARTED | WIRE.TRACING)
        made.chunk(0, SHARED, NAME)
        made.chunk(1, THREAD, *written)
        made.slot(call(2, 50))
        self.trace.unlink(missing_ok=True)
        process = self.start(["sh", "-c", 'echo "$GPUTRACE_SPOOL"; read -r line'])
        folder = Path(process.stdout.readline().strip())
        with open(folder / "x", "wb", buffering=0) as spool:
            fcntl.lockf(spool, fcntl.LOCK_EX)
            spool.write(made.file())
            (folder / "x").rename(folder / "1.spool")
            self.until(lambda: self.count("LaunchKernel") == len(written))
            if with_recorder:
                process.kill()
                process.wait()
        process.communicate("\n")
        if with_recorder:
            self.gputrace("recover", self.trace)
        return self.rows("SELECT correlation, duration_ns FROM call ORDER BY id")

    def test_a_call_that_is_written_and_still_in_its_slot_counts_once(self):
        for with_recorder in (False, True):
            self.assertEqual(self.kill_in_a_call(call(1, 0), call(2, 50), with_recorder=with_recorder),
                             [(1, 10), (2, 10)])
            self.assertEqual(self.open_calls(), [])

    def test_a_call_that_is_only_in_its_slot_is_unfinished(self):
        for with_recorder in (False, True):
            self.assertEqual(self.kill_in_a_call(call(1, 0), call(3, 70), with_recorder=with_recorder),
                             [(1, 10), (2, None), (3, 10)])
            self.assertEqual(self.open_calls(), ["cudaLaunchKernel"])

    def test_damage_keeps_what_came_before_it_and_is_told(self):
        for damage in (bytes(8), b"\xff" * 8, call(2, 20)[:40], record("string", b"no end!!", id=2),
                       record("stack", id=1, count=9)):
            self.load(call(1, 0), damage)
            self.assertEqual((self.count("LaunchKernel"), self.counter("dropped")), (1, 1))
            self.assertIn("overwrote the tracer's records", self.done.stderr)

    def test_a_spool_of_another_version(self):
        self.load(call(1, 0), version=99)
        self.assertIn("another version", self.done.stderr)
        self.assertEqual((self.meta("state"), self.rows("SELECT * FROM process")), ("incomplete", []))


class Fuzzed(RecordCase):
    def test_what_the_fuzzer_starts_from_and_what_it_has_found(self):
        for killed in (False, True):
            (self.dir / f"seed{killed}").write_bytes(every_record(killed))
        for path in [*self.dir.glob("seed*"), *(ROOT / "tests" / "fuzz" / "spool").glob("*")]:
            done = subprocess.run([BUILD / "tests" / "fuzz" / "spool", path], env=self.env,
                                  capture_output=True, timeout=100, check=False)
            self.assertEqual(done.returncode, 0, (path.name, done.stderr))
