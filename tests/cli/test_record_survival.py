"""A recording outlives what happens to the program, to the recorder and to the disk."""

import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import unittest
from contextlib import closing

import standin
from harness import CAN_MOUNT, GPUTRACE, SANITIZED
from recording import RecordCase, SurvivalCases, is_running


@standin.needs_standin
class Survival(RecordCase, SurvivalCases):
    def on_small_disk(self, commands, size="6m"):
        """Runs shell commands with a small file system of their own on ./disk."""
        (self.dir / "disk").mkdir()
        script = (f"mount -t tmpfs -o size={size} none disk && {commands} && "
                  "cp disk/t.gputrace . && ls disk >left")
        done = subprocess.run(["unshare", "-rm", "sh", "-c", script, GPUTRACE, self.app, self.ENDLESS],
                              cwd=self.dir, env=self.env, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual((self.dir / "left").read_text(), "t.gputrace\n")
        return done

    @unittest.skipUnless(CAN_MOUNT, "no private mounts here")
    def test_a_full_disk_under_the_trace(self):
        done = self.on_small_disk('"$0" record -o disk/t.gputrace "$1" "$2"')
        self.check_stopped(done.stdout, done.stderr, "the disk is full")

    @unittest.skipUnless(CAN_MOUNT, "no private mounts here")
    def test_a_full_disk_under_both_the_trace_and_the_spool(self):
        done = self.on_small_disk('TMPDIR=disk "$0" record -o disk/t.gputrace "$1" "$2"')
        self.assertEqual((done.stdout, self.meta("state")), ("done\n", "incomplete"))
        self.assertRegex(self.meta("reason"), "disk is full|No space left|no room")
        self.assertEqual(self.one("PRAGMA integrity_check"), "ok")

    @unittest.skipUnless(CAN_MOUNT, "no private mounts here")
    def test_a_disk_that_somebody_else_fills_at_a_stroke(self):
        done = self.on_small_disk(
            '"$0" record -o disk/t.gputrace sh -c \'"$0" "launch k 1; sync"; '
            'cat /dev/zero >disk/hog; "$0" "$1"; rm disk/hog\' "$1" "$2"')
        self.assertEqual((done.stdout, self.meta("state")), ("done\n", "incomplete"))
        self.assertRegex(self.meta("reason"), "disk is full|no room")
        self.assertEqual(self.one("PRAGMA integrity_check"), "ok")
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_a_recorder_that_falls_behind_loses_nothing_and_says_so(self):
        process = self.start("launch k 0; print begun; read; repeat 420 { repeat 1000 { launch k 0 }; "
                             "sync }; print done")
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        process.stdin.write("x")
        process.stdin.flush()
        process.stdout.readline()
        process.send_signal(signal.SIGCONT)
        process.communicate()
        self.assert_nothing_lost()
        self.assertEqual(self.one("SELECT count(call_id) FROM gpu_ops"), 420_001)
        self.assertIn("The recorder fell behind", self.one("SELECT text FROM note WHERE text GLOB "
                                                           "'*recorder*'"))

    def test_records_that_cupti_drops_are_counted_and_told(self):
        self.assertIn("7 records were lost", self.record("launch k 1; drop 7; repeat 9 { launch k 1 }; sync").stderr)
        self.assertEqual(self.analyze(self.trace)["trace"]["dropped"], 7)

    def test_a_profiler_that_takes_cupti_over_stops_the_recording_and_is_named(self):
        done = self.record("launch k 1; sync; sleep 300; profile { launch k 1; sync }; sleep 300; print done")
        self.assertEqual((done.stdout.split()[-1], self.meta("state")), ("done", "incomplete"))
        self.assertEqual(done.stderr.count("torch.profiler"), 1, done.stderr)

    def test_correlation_ids_that_wrap(self):
        self.whole("repeat 200 { launch k 1 }; sync", env={"FAKE_FIRST_CORRELATION": str(2**32 - 100)})
        ids = self.column("SELECT c.correlation FROM gpu_ops o JOIN calls c ON c.id = o.call_id "
                          "ORDER BY o.start_ns")
        self.assertEqual((len(set(ids)), ids), (200, sorted(ids)))
        self.assertGreater(ids[-1], 2**32)

    @unittest.skipIf(SANITIZED, "Python cannot load a sanitized library")
    def test_python_multiprocessing(self):
        (self.dir / "job.py").write_text(
            "import ctypes, multiprocessing\n"
            "def work(count):\n"
            f"    cuda = ctypes.CDLL('{standin.CUDART}')\n"
            "    for _ in range(count): cuda.fake_launch(b'k', 1, None)\n"
            "    cuda.cudaDeviceSynchronize()\n"
            "if __name__ == '__main__':\n"
            "    for count, how in enumerate(('fork', 'spawn', 'forkserver'), 1):\n"
            "        child = multiprocessing.get_context(how).Process(target=work, args=(count,))\n"
            "        child.start(); child.join()\n"
            "    work(4)\n")
        self.record([sys.executable, "job.py"])
        self.assert_nothing_lost()
        self.assertEqual(self.column("SELECT count(*) FROM calls WHERE name = 'cudaLaunchKernel' "
                                     "GROUP BY pid ORDER BY 1"), [1, 2, 3, 4])

    def test_a_program_that_closes_all_its_files_is_still_followed(self):
        process = self.start("launch k 1; sync; close-files; print closed; read; launch k 1; sync")
        process.stdout.readline()
        self.until(lambda: self.count("LaunchKernel") == 1)
        seen = self.meta("duration_ns")
        self.until(lambda: self.meta("duration_ns") != seen)
        process.communicate("x")
        self.assertEqual(self.count("LaunchKernel"), 2)

    def test_scratch_files_are_private(self):
        process = self.start("launch k 1; print begun; read", before=lambda: os.umask(0))
        process.stdout.readline()
        self.assertEqual([stat.S_IMODE(path.stat().st_mode) for path in self.scratch.rglob("*")],
                         [0o700, 0o600])
        process.communicate()
        self.assertEqual(list(self.scratch.iterdir()), [])

    def test_a_trace_that_is_being_read_when_it_is_finished(self):
        process = self.start("launch k 1; print begun; read; launch k 1; sync")
        process.stdout.readline()
        with closing(sqlite3.connect(f"file:{self.trace}?mode=ro", uri=True)) as reader:
            reader.executescript("BEGIN; SELECT * FROM meta")
            self.assertIn("a reader still has it open", process.communicate()[1])
            self.assertEqual((self.meta("state"), self.count("LaunchKernel")), ("complete", 2))
            self.refused("recover", self.trace, saying="close whatever is reading it")
        self.gputrace("recover", self.trace)
        alone = shutil.copy(self.trace, self.dir / "alone")
        self.assertEqual((self.meta("state", alone), self.count("LaunchKernel", alone)), ("complete", 2))

    def orphan(self):
        """A program that runs on after its recorder was killed."""
        process = self.start("launch k 1; sync; pid; read; print alive")
        pid = int(process.stdout.readline())
        self.until(lambda: self.count("LaunchKernel") == 1)
        process.kill()
        process.wait()
        return process, pid

    def test_a_copy_without_the_log_holds_all_but_the_last_moments(self):
        process = self.start("launch k 1; sync; print begun; read")
        process.stdout.readline()
        self.until(lambda: self.count("LaunchKernel") == 1)
        stored_ns = int(self.meta("duration_ns"))
        self.until(lambda: int(self.meta("duration_ns")) > stored_ns + 2e9)
        self.end(process)
        alone = shutil.copy(self.trace, self.dir / "alone")
        self.assertEqual(self.query(alone, "SELECT name FROM calls WHERE name GLOB '*Kernel'"),
                         [{"name": "cudaLaunchKernel"}])

    def test_recover_leaves_a_running_program_alone(self):
        process, pid = self.orphan()
        self.assertIn("the program was still running", self.gputrace("recover", self.trace).stderr)
        self.assertTrue(is_running(pid))
        self.assertEqual(process.communicate()[0], "alive\n")

    def test_recover_without_the_scratch_files_keeps_what_was_stored(self):
        self.orphan()[0].communicate()
        shutil.rmtree(self.scratch)
        self.assertIn("scratch files", self.gputrace("recover", self.trace).stderr)
        self.assertEqual((self.meta("state"), self.count("LaunchKernel")), ("incomplete", 1))

    def test_recover_does_not_take_the_spools_of_a_live_recording_for_a_copy(self):
        process = self.start("launch k 1; sync; print begun; read; launch k 1; sync")
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        for suffix in ("", "-wal"):
            shutil.copy(f"{self.trace}{suffix}", self.dir / f"copy{suffix}")
        process.send_signal(signal.SIGCONT)
        self.refused("recover", "copy", saying="still being recorded")
        process.communicate()
        self.assertEqual((self.meta("state"), self.count("LaunchKernel")), ("complete", 2))

    def test_recover_removes_no_folder_but_a_scratch_folder(self):
        self.record("launch k 1")
        victim = self.dir / "results"
        victim.mkdir(mode=0o700)
        (victim / "a.spool").write_text("mine")
        with closing(sqlite3.connect(self.trace)) as db, db:
            db.execute("REPLACE INTO meta VALUES ('state', 'recording'), ('scratch', ?)", [str(victim)])
        self.gputrace("recover", self.trace)
        self.assertEqual((victim / "a.spool").read_text(), "mine")

    def test_recover_refuses_what_is_no_trace(self):
        (self.dir / "notes").write_text("x" * 4096)
        self.refused("recover", "notes", saying="not a gputrace trace")
        self.refused("recover", "absent", saying="No such file")
        self.assertEqual((self.dir / "notes").read_text(), "x" * 4096)
