"""`gputrace record` as a launcher: what the program sees, where the trace goes, and bad input."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import unittest

import standin
from harness import BUILD, GPUTRACE, HAS_GPU
from recording import RecordCase

WORK = "launch k 1; sync"
WITH_DRIVER = {"LD_LIBRARY_PATH": str(standin.FOLDER)}
# Reports each SIGUSR1, and ends at SIGUSR2.
LISTENER = [sys.executable, "-uc", "import signal as s\n"
            "s.pthread_sigmask(s.SIG_BLOCK, [s.SIGUSR1, s.SIGUSR2]); print('ready')\n"
            "while s.sigwait([s.SIGUSR1, s.SIGUSR2]) == s.SIGUSR1: print('got')"]


@standin.needs_standin
class Launching(RecordCase):
    def files(self):
        return sorted(path.name for path in self.dir.iterdir() if path.is_file())

    def test_input_output_and_status_are_the_programs(self):
        done = self.record(["sh", "-c", 'cat; echo "$1" >&2; exec "$0" "launch k 1; sync; exit 7"',
                            self.app, "-o it's"], "-q", input="in\n", status=7)
        self.assertEqual((done.stdout, done.stderr), ("in\n", "-o it's\n"))
        self.assertEqual((self.meta("exit_status"), self.meta("state")), ("7", "complete"))
        self.assertTrue(self.meta("command").endswith(""" '-o it'\\''s'"""))

    def test_the_program_inherits_what_it_would_without_us(self):
        def prepare():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

        for command in (["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"],
                        ["cat", "/proc/self/limits"]):
            bare = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                                  preexec_fn=prepare, check=True)
            self.assertEqual(self.record(command, preexec_fn=prepare).stdout, bare.stdout)

    def test_a_program_that_closes_its_output_ends_the_pipe(self):
        process = self.start(["sh", "-c", "echo last; exec >&-; read line"])
        self.assertEqual(process.stdout.read(), "last\n")
        self.assertIsNone(process.poll())

    def test_closed_standard_streams_do_not_end_up_in_the_trace(self):
        self.whole(WORK, preexec_fn=lambda: [os.close(file) for file in range(3)])
        self.assertEqual(self.one("PRAGMA integrity_check"), "ok")

    def test_a_signal_arrives_once_whether_sent_to_us_or_to_the_group(self):
        process = self.start(LISTENER)
        self.assertEqual(process.stdout.readline(), "ready\n")
        for send in (os.killpg, os.kill):
            send(process.pid, signal.SIGUSR1)
            self.assertEqual(process.stdout.readline(), "got\n")
            self.until(lambda: "ShdPnd:\t" + "0" * 16 in self.status_of(process.pid))
        process.send_signal(signal.SIGUSR2)
        self.assertEqual((process.stdout.read(), process.wait()), ("", 0))

    @staticmethod
    def status_of(pid):
        with open(f"/proc/{pid}/status", encoding="utf-8") as status:
            return status.read()

    def test_processes_that_outlive_the_program_are_followed_until_ctrl_c(self):
        process = self.start("fork { launch k 1; sync; print begun; sleep 100000 }; read")
        process.stdout.readline()
        process.stdin.write("x")
        process.stdin.flush()
        self.assertIn("left processes that use CUDA", process.stderr.readline())
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(), 0)
        self.assertIn("still running", self.meta("reason"))

    def test_the_default_name_is_the_programs(self):
        done = self.gputrace("record", self.app, WORK)
        self.assertEqual((self.files(), done.stdout), (["app.gputrace"], ""))
        self.assertIn("gputrace analyze app.gputrace", done.stderr)

    def test_names_with_pid_host_and_rank(self):
        pid = self.gputrace("record", "-o", "%h-%p-%r-%%", self.app, WORK + "; pid").stdout.strip()
        self.assertEqual(self.files(), [f"{socket.gethostname()}-{pid}-0-%"])
        self.refused("record", "-o", "a%q", self.app, "print ran", saying="but not %q")

    def test_ranks_of_each_launcher(self):
        for rank, env in enumerate([{"SLURM_PROCID": "0", "SLURM_STEP_ID": "0"},
                                    {"SLURM_PROCID": "9", "OMPI_COMM_WORLD_RANK": "1"},
                                    {"SLURM_PROCID": "9", "RANK": "2"}, {"PMI_RANK": "3"}]):
            self.gputrace("record", self.app, WORK, env=env)
            trace = self.dir / f"app.{rank}.gputrace"
            self.assertEqual((self.meta("rank", trace), self.one("SELECT rank FROM process", trace)),
                             (str(rank), rank))

    def test_a_launcher_inside_the_recording_gives_its_workers_ranks(self):
        process = self.start(["sh", "-c", 'for r in 0 1; do RANK=$r "$0" "$1"; done', self.app, WORK])
        process.communicate()
        self.assertEqual(self.column("SELECT rank FROM process ORDER BY 1"), [0, 1])

    @unittest.skipUnless(shutil.which("mpirun"), "mpirun is not installed")
    def test_a_real_mpirun_gives_a_trace_for_each_rank(self):
        subprocess.run(["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3", GPUTRACE,
                        "record", "-o", "run.%r.gputrace", "sh", "-c",
                        'exec "$0" "launch k 1; repeat $OMPI_COMM_WORLD_RANK { launch k 1 }; sync"',
                        self.app], cwd=self.dir, env=self.env, check=True, timeout=200,
                       stdin=subprocess.DEVNULL, capture_output=True)
        for rank in range(3):
            trace = self.dir / f"run.{rank}.gputrace"
            self.assertEqual((self.meta("rank", trace), self.meta("state", trace),
                              self.one("SELECT count(*) FROM gpu_ops", trace)),
                             (str(rank), "complete", rank + 1))

    def test_only_cudas_variables_are_kept(self):
        self.whole(WORK, env={"CUDA_LAUNCH_BLOCKING": "1", "CUDA_API_TOKEN": "hunter2",
                              "AWS_SECRET": "hunter2", "PYTORCH_CUDA_ALLOC_CONF": "a:1"})
        kept = dict(self.rows("SELECT name, value FROM environment"))
        self.assertEqual((kept["CUDA_LAUNCH_BLOCKING"], kept["PYTORCH_CUDA_ALLOC_CONF"]), ("1", "a:1"))
        self.assertNotIn(b"hunter2", self.trace.read_bytes())

    def test_a_program_that_changes_directory_with_a_relative_tmpdir(self):
        self.whole("chdir /; " + WORK, env={"TMPDIR": "scratch"})
        self.assertEqual(self.count("LaunchKernel"), 1)

    def test_a_copy_of_bin_and_lib_works_anywhere_and_through_a_link(self):
        moved = self.dir / "some where"
        (moved / "bin").mkdir(parents=True)
        shutil.copy(GPUTRACE, moved / "bin")
        (self.dir / "link").symlink_to(moved / "bin" / "gputrace")
        command = ["./link", "record", "-o", self.trace, self.app, WORK]
        done = subprocess.run(command, cwd=self.dir, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 2)
        self.assertIn("libgputrace-inject.so is missing", done.stderr)
        shutil.copytree(BUILD / "lib" / "gputrace", moved / "lib" / "gputrace")
        subprocess.run(command, cwd=self.dir, env=self.env, capture_output=True, check=True)
        self.assertEqual(self.count("LaunchKernel"), 1)


@standin.needs_standin
class BadInput(RecordCase):
    def leaves_the_old_trace(self, script, saying, status=0, **more):
        beside = self.dir / "t.host.gputrace"
        has_run = status not in (2, 126, 127)
        for options in (["--no-samples"], []):
            self.trace.write_text("the old trace")
            errors = self.record(script, *options, status=status, **more).stderr
            self.assertEqual(errors.count(saying), 1, errors)
            self.assertEqual("nothing was recorded" in errors, has_run and bool(options))
            self.assertEqual(self.trace.read_text(), "the old trace")
            self.assertEqual(set(self.dir.glob("t.*")),
                             {self.trace, beside} if has_run and not options else {self.trace})
            self.assertEqual(list(self.scratch.iterdir()), [])
        beside.unlink(missing_ok=True)

    def test_a_program_that_cannot_be_run(self):
        (self.dir / "text").write_text("#!/no/such/shell\n")
        self.leaves_the_old_trace(["./absent"], "No such file", 127)
        self.leaves_the_old_trace(["absent"], "not in PATH", 127)
        self.leaves_the_old_trace(["./scratch"], "Is a directory", 126)
        self.leaves_the_old_trace(["./text"], "chmod +x", 126)
        (self.dir / "text").chmod(0o755)
        self.leaves_the_old_trace(["text"], "write ./text", 127)
        self.leaves_the_old_trace(["./text"], "check its #! line", 126)

    def test_a_program_that_never_uses_cuda(self):
        self.leaves_the_old_trace("exit 5", "never used CUDA", 5, env=WITH_DRIVER)
        self.leaves_the_old_trace("push a; pop", "never used CUDA", env=WITH_DRIVER)

    @unittest.skipIf(HAS_GPU, "this machine has a driver")
    def test_no_driver(self):
        self.leaves_the_old_trace(["true"], "there is no NVIDIA driver")

    def test_no_gpu(self):
        self.leaves_the_old_trace("init", "sees no GPU", env={**WITH_DRIVER, "FAKE_NO_DEVICE": "1"})

    def test_no_cupti(self):
        self.leaves_the_old_trace(WORK, "CUPTI could not be loaded",
                                  env={"GPUTRACE_CUPTI": "/absent.so"})

    def test_another_user_of_cupti(self):
        self.leaves_the_old_trace("subscribe; " + WORK, "another profiler")

    def test_many_workers_with_one_problem_are_one_message(self):
        self.leaves_the_old_trace("repeat 3 { fork { subscribe; init; exit 0 } }; join",
                                  "another profiler")

    def test_an_unusable_scratch_folder(self):
        self.leaves_the_old_trace("print ran", "name another place in TMPDIR", 2,
                                  env={"TMPDIR": "/absent"})
        self.assertEqual(self.done.stdout, "")

    def test_an_unwritable_output_is_refused_before_the_program_runs(self):
        for output, saying in (("absent/t", "cannot write absent/t"), ("scratch", "not a plain file"),
                               ("/proc/t", "cannot write /proc/t"), ("", "needs a file name")):
            done = self.gputrace("record", "-f", "-o", output, self.app, "print ran", status=2)
            self.assertEqual(done.stdout, "")
            self.assertIn(saying, done.stderr)

    def test_an_existing_trace_is_replaced_only_with_f(self):
        self.whole(WORK)
        self.refused("record", "-o", self.trace, self.app, WORK, saying="add -f")
        self.whole("launch k 1; " + WORK)
        self.assertEqual(self.count("LaunchKernel"), 2)

    def test_not_even_f_replaces_the_program_or_a_live_recording(self):
        shutil.copy("/bin/true", self.dir / "mine")
        self.refused("record", "-f", "-o", "mine", "./mine", saying="the program itself")
        process = self.start(WORK + "; print begun; read")
        process.stdout.readline()
        self.refused("record", "-f", "-o", self.trace, self.app, WORK, saying="run.%r.gputrace")
        process.communicate()
        self.assertEqual(self.meta("state"), "complete")

    def test_bad_values(self):
        for option, value in (("--delay", "soon"), ("--delay", "-1"), ("--delay", "nan"),
                              ("--duration", "0"), ("--duration", "1e99"), ("--max-size", "12"),
                              ("--max-size", "5X"), ("--capture-range", "")):
            self.refused("record", option, value, self.app, saying=option + " needs")
        self.refused("record", "--pools", "--no-pools", self.app, saying="not both")


@standin.needs_standin
class Doctor(RecordCase):
    def test_a_machine_that_has_everything(self):
        report = self.gputrace("doctor", env=WITH_DRIVER).stdout
        self.assertRegex(report, r"GPUs +ok +Stand-in GPU, Stand-in GPU\n")
        self.assertIn("This machine can record.", report)

    def test_each_problem_comes_with_the_next_step(self):
        for env, status, line in (
                ({"FAKE_NO_DEVICE": "1"}, 1, "GPUs +PROBLEM .*nvidia-smi"),
                ({"GPUTRACE_CUPTI": "/absent.so"}, 1, "CUPTI +PROBLEM .*unset GPUTRACE_CUPTI"),
                ({"FAKE_SUBSCRIBE_RESULT": "15"}, 1, "CUPTI +PROBLEM .*newer than the driver"),
                ({"FAKE_CUPTI_VERSION": "17"}, 1, "CUPTI +PROBLEM .*too old"),
                ({"FAKE_NVML_INIT_RESULT": "18"}, 0, "NVML +PROBLEM .*reboot"),
                ({"TMPDIR": "/absent"}, 1, "scratch +PROBLEM .*TMPDIR")):
            self.assertRegex(self.gputrace("doctor", env={**WITH_DRIVER, **env}, status=status).stdout,
                             line)
