"""`gputrace record -o NAME.gz`: recorded plain, and gzipped at the end."""

import gzip
import os
import re
import signal
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import standin
from recording import RecordCase, is_running

WORK = "launch k 1; sync"
WAITING = WORK + "; pid; read; exit 7"


def is_pending(pid, number):
    (mask,) = re.findall(r"ShdPnd:\t(\w+)", Path(f"/proc/{pid}/status").read_text())
    return int(mask, 16) >> (number - 1) & 1


@standin.needs_standin
class Gzipped(RecordCase):
    def setUp(self):
        super().setUp()
        self.trace = self.dir / "t.gputrace.gz"

    def files(self):
        return sorted(path.name for path in self.dir.iterdir() if path.is_file())

    def unpacked(self, trace=None):
        plain = self.dir / "unpacked" / "trace"
        plain.parent.mkdir(exist_ok=True)
        plain.write_bytes(gzip.decompress((trace or self.trace).read_bytes()))
        return plain

    def assert_plain_and_whole(self):
        self.assertEqual((self.meta("state"), self.count("LaunchKernel")), ("complete", 1))

    def assert_recover_gzips(self):
        self.assertIn("gzipped", self.gputrace("recover", self.trace).stderr)
        self.assertEqual(self.files(), [self.trace.name])
        self.assertEqual(self.count("LaunchKernel", self.unpacked()), 1)

    def test_it_is_gzipped_at_the_end(self):
        self.assertIn(f"gzipped {self.trace} to ", self.record(WORK + "; exit 7", status=7).stderr)
        self.assertEqual(self.files(), [self.trace.name])
        self.assertEqual(self.count("LaunchKernel", self.unpacked()), 1)
        self.assertTrue(self.analyze(self.trace)["trace"]["complete"])
        before = self.trace.read_bytes()
        self.assertIn("finished already", self.gputrace("recover", self.trace).stderr)
        self.assertEqual(self.trace.read_bytes(), before)

    def test_placeholders_and_quiet(self):
        done = self.gputrace("record", "-q", "-o", "run.%r.gz", self.app, WORK, env={"RANK": "3"})
        self.assertEqual((done.stderr, self.files()), ("", ["run.3.gz"]))
        self.assertEqual(self.meta("state", self.unpacked(self.dir / "run.3.gz")), "complete")

    def test_only_f_replaces_it(self):
        self.record(WORK)
        self.refused("record", "-o", self.trace, self.app, WORK, saying="add -f")
        self.record("launch k 1; " + WORK)
        self.assertEqual(self.files(), [self.trace.name])
        self.assertEqual(self.count("LaunchKernel", self.unpacked()), 2)

    def test_a_run_without_cuda_replaces_only_its_like(self):
        for _ in range(2):
            self.record(["true"])
            self.assertEqual(self.files(), [self.trace.name])
        self.record(WORK)
        before = self.trace.read_bytes()
        for _ in range(2):
            self.record(["true"])
            self.assertEqual(self.files(), [self.trace.name, "t.host.gputrace.gz"])
        self.assertEqual(self.trace.read_bytes(), before)
        self.assertEqual(self.meta("no_cuda", self.unpacked(self.dir / "t.host.gputrace.gz")), "1")
        self.assertEqual(list(self.scratch.iterdir()), [])
        self.gputrace("check", self.trace, status=2)

    def test_a_killed_program_still_gets_it_gzipped(self):
        process = self.start(WAITING)
        os.kill(int(process.stdout.readline()), signal.SIGTERM)
        process.wait()
        self.assertEqual(process.returncode, -signal.SIGTERM)
        self.assertEqual(self.meta("signal", self.unpacked()), "15")

    def test_a_killed_recorder_leaves_a_plain_trace(self):
        process = self.start(WAITING)
        pid = int(process.stdout.readline())
        self.until(lambda: self.count("LaunchKernel") == 1)
        process.kill()
        process.communicate("x")
        self.until(lambda: not is_running(pid))
        self.assertFalse(self.analyze(self.trace)["trace"]["complete"])
        self.assert_recover_gzips()

    def test_a_reader_keeps_it_plain(self):
        process = self.start(WAITING)
        process.stdout.readline()
        with closing(sqlite3.connect(f"file:{self.trace}?mode=ro", uri=True)) as reader:
            reader.execute("SELECT * FROM meta").fetchall()
            self.assertIn("is not gzipped (a reader has it open)", process.communicate("x")[1])
        self.assertEqual(process.returncode, 7)
        self.assert_plain_and_whole()
        self.assert_recover_gzips()

    def test_a_copy_that_cannot_be_written_leaves_it_plain(self):
        # SQLite's suffixes fit after this name, and the copy's does not.
        self.trace = self.dir / ("t" * (os.pathconf(self.dir, "PC_NAME_MAX") - len(".gz-journal")) + ".gz")
        done = self.record(WORK + "; exit 7", "-q", status=7)
        self.assertIn("is not gzipped (File name too long)", done.stderr)
        self.assertEqual(self.files(), [self.trace.name])
        self.assert_plain_and_whole()

    def test_a_signal_cancels_the_compression(self):
        process = self.start(WAITING)
        process.stdout.readline()
        # A full stderr holds the recorder at its summary, just before it compresses.
        with open(f"/proc/{process.pid}/fd/2", "wb", buffering=0) as errors, suppress(BlockingIOError):
            os.set_blocking(errors.fileno(), False)
            while True:
                os.write(errors.fileno(), b"\n" * 4096)
        process.stdin.write("x")
        process.stdin.flush()
        self.until(lambda: self.files() == [self.trace.name])
        for _ in range(2):  # The second is taken only once the first has been handled.
            process.terminate()
            self.until(lambda: not is_pending(process.pid, signal.SIGTERM))
        self.assertIn("is not gzipped (interrupted)", process.communicate()[1])
        self.assertEqual((process.returncode, self.files()), (7, [self.trace.name]))
        self.assert_plain_and_whole()

    def test_recover_refuses_other_gzipped_files(self):
        self.trace.write_bytes(gzip.compress(b"text"))
        self.refused("recover", self.trace, saying="holds no finished trace")
        self.trace.write_bytes(gzip.compress(b"text")[:-6])
        self.refused("recover", self.trace, saying="cannot unpack")
