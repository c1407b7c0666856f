"""The real injected library, on the stand-in for CUDA and CUPTI."""

import os
import re
import resource
import shutil
import unittest
from pathlib import Path

import standin
from inject_cases import (MIB, CallCases, InjectCase, MemoryCases, SurvivalCases, WindowCases,
                          fields, kernels, launches)
from spool import WIRE

BUSY = "malloc d 1M; pinned p 1M; launch k 10; copy d p 100; memset d 200; load; launch k 10; sync"


@standin.needs_standin
class AsOnAGpu(InjectCase, CallCases, MemoryCases, WindowCases, SurvivalCases):
    @unittest.skipUnless("address" in os.environ.get("GT_SANITIZE", ""), "needs LeakSanitizer")
    def test_a_leak_checker_finds_nothing_of_ours_in_a_forked_child(self):
        """The fork comes once the tracer's thread has done its first work."""
        spool = self.whole("launch k 1; sync; thread { push r; pop; sleep 1500 }; sleep 1050;"
                           "fork { exit 0 }; join", FAKE_CHECK_CHILDREN=1)
        self.assertEqual(len(kernels(spool)), 1)


@standin.needs_standin
class Cupti(InjectCase):
    def test_each_version_is_read_with_its_own_layouts(self):
        for version in (18, 19, 21, 22, 26, 28, 130001, 130100):
            with self.subTest(version):
                spool = self.whole(BUSY, FAKE_CUPTI_VERSION=version)
                self.assertEqual(spool.header.cupti_version, version)
                self.assertCountEqual(
                    fields(spool.gpu_ops, "name", "bytes", "registers", "shared_bytes"),
                    [("k", 0, 32, 1024)] * 2 + [(None, 100, 0, 0), (None, 200, 0, 0)])
                (load,) = spool.named("cuModuleLoadData")
                self.assertEqual(fields(spool.overheads, "name", "thread", "correlation"),
                                 [("lazy-load", load.thread, load.correlation if version >= 21 else 0)])

    def test_a_version_to_come_gives_calls_and_a_note(self):
        spool = self.whole(BUSY, FAKE_CUPTI_VERSION=140000)
        self.assertEqual((spool.gpu_ops, len(spool.allocations)), ([], 2))
        self.assertTrue(spool.has_flag("LIGHT"))
        self.assertIn("newer than gputrace", " ".join(note.text for note in spool.notes))

    def test_refusals_say_what_to_do(self):
        for settings, reason, advice in [
            ({"FAKE_CUPTI_VERSION": 17}, WIRE.STOP_NO_CUPTI, "CUDA 12.0 or later"),
            ({"FAKE_SUBSCRIBE_RESULT": 15}, WIRE.STOP_CUPTI_FAILED, "gputrace doctor"),
            ({"GPUTRACE_CUPTI": self.dir / "absent.so"}, WIRE.STOP_NO_CUPTI, "absent.so"),
        ]:
            with self.subTest(advice):
                spool = self.trace(BUSY, **settings)
                self.assertEqual((spool.header.stopped, spool.calls), (reason, []))
                self.assertIn(advice, spool.problem)

    def test_the_programs_own_cupti_comes_first(self):
        self.whole("drop 0;" + BUSY, GPUTRACE_CUPTI=self.dir / "absent.so")

    def toolkit(self, *files):
        """A program whose runtime is in toolkit/lib64, with copies of CUPTI at those paths."""
        runtime = self.dir / "toolkit/targets/x86_64-linux/lib"
        runtime.mkdir(parents=True)
        (self.dir / "toolkit/lib64").symlink_to(runtime)
        for name in ("app", "libcudart.so.13", "libcuda.so.1"):
            shutil.copy(standin.FOLDER / name, runtime)
        for file in files:
            (self.dir / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(standin.CUPTI, self.dir / file)
        return runtime / "app"

    def cupti_of(self, app, **env):
        done = self.gputrace("record", "-f", app, "launch k 1; sync; maps", env=env)
        return set(re.findall(rf"{self.dir}/(\S*libcupti\S*)", done.stdout))

    def test_a_runfile_toolkits_cupti_is_found_before_that_of_cuda_home(self):
        own = "toolkit/extras/CUPTI/lib64/libcupti.so.13"
        app = self.toolkit(own, "home/lib64/libcupti.so.13")
        self.assertEqual(self.cupti_of(app, CUDA_HOME=str(self.dir / "home")), {own})

    def test_cuda_home_comes_before_the_library_path_whatever_its_version(self):
        app = self.toolkit("home/lib64/libcupti.so.12", "path/libcupti.so.13")
        self.assertEqual(self.cupti_of(app, CUDA_HOME=str(self.dir / "home"),
                                       LD_LIBRARY_PATH=str(self.dir / "path")),
                         {"home/lib64/libcupti.so.12"})

    def test_none_is_newer_than_the_driver(self):
        app = self.toolkit("home/lib64/libcupti.so.12", "home/lib64/libcupti.so.13")
        for driver, major in (("12040", 12), ("13000", 13)):
            self.assertEqual(self.cupti_of(app, CUDA_HOME=str(self.dir / "home"),
                                           FAKE_DRIVER_VERSION=driver),
                             {f"home/lib64/libcupti.so.{major}"})

    def test_a_fatal_error_is_reported(self):
        spool = self.trace("launch k 1; cupti-fails; launch k 1; sync")
        self.assertIn("shut itself down", spool.problem)
        self.assertEqual(len(launches(spool)), 1)

    def test_lost_records_are_counted(self):
        spool = self.trace("launch k 1; drop 3; repeat 5 { launch k 1 }; sync; launch k -1")
        self.assertEqual((len(kernels(spool)), spool.counter("DROPPED"), spool.counter("UNTIMED")),
                         (3, 3, 1))

    def test_correlation_ids_do_not_wrap(self):
        for first in (2**31 - 100, 2**32 - 100):
            spool = self.whole("repeat 300 { launch k 1 }; sync", FAKE_FIRST_CORRELATION=first)
            ids = [call.correlation for call in launches(spool)]
            self.assertEqual(ids, sorted(set(ids)))
            self.assertEqual(ids, [op.correlation for op in kernels(spool)])


@standin.needs_standin
class Managed(InjectCase):
    def test_counters_prefetches_and_advice(self):
        spool = self.whole("managed m 4M; advise m 4M 3 1; prefetch m 1M 0; prefetch m 2M -1;"
                           "counter 1 m 65536 2; counter 2 m 4096 1; counter 3 m 0 2; counter 4 m 7 1;"
                           "counter 5 m 8192 0; counter 6 m 0 1; free m")
        (memory,) = spool.allocations
        self.assertEqual(memory.memory, WIRE.MEMORY_MANAGED)
        self.assertEqual(fields(spool.advices, "advice", "bytes", "device"),
                         [(3, 4 * MIB, 1), (0, MIB, 0), (0, 2 * MIB, -1)])
        counters = sorted(spool.manageds, key=lambda counter: counter.kind)
        self.assertEqual(fields(counters, "kind", "value", "cause", "device"), [
            (WIRE.TO_DEVICE, 65536, 2, 0), (WIRE.TO_HOST, 4096, 1, 0), (WIRE.CPU_FAULT, 1, 2, -1),
            (WIRE.GPU_FAULT, 7, 1, 0), (WIRE.THRASHING, 8192, 0, 0), (WIRE.THROTTLING, 0, 1, -1)])
        self.assertEqual({counter.address for counter in counters}, {memory.address})
        self.assertEqual([frame.module for frame in spool.frames[counters[2].stack]],
                         [str(self.app.resolve())])

    def test_counters_start_only_when_needed(self):
        for script, settings, running in [("malloc m 1M", {}, False), ("managed m 1M", {}, True),
                                          ("malloc m 1M", {"GPUTRACE_MANAGED": 1}, True),
                                          ("managed m 1M", {"GPUTRACE_MANAGED": 0}, False)]:
            spool = self.whole(script + "; counter 1 m 4096 2", **settings)
            self.assertEqual((spool.has_flag("MANAGED_ON"), len(spool.manageds)), (running, running))

    def test_without_counters_the_rest_is_recorded(self):
        spool = self.whole("managed m 1M; prefetch m 1M 0; launch k 1; sync", FAKE_NO_MANAGED_COUNTERS=1)
        self.assertIn("not available here", " ".join(note.text for note in spool.notes))
        self.assertEqual([len(found) for found in (spool.allocations, spool.advices, spool.gpu_ops)],
                         [1, 1, 1])


@standin.needs_standin
class Harmless(InjectCase):
    def test_errno_is_kept(self):
        self.whole("device 0; keeps-errno { push r; malloc a 1M; launch k 0; free a; pop }; sync")

    def test_without_a_spool_it_does_nothing(self):
        self.assertEqual(self.run_traced([self.app, "push r;" + BUSY], GPUTRACE_SPOOL=""), [])
        self.assertEqual(self.done.stderr, "")

    def test_an_unwritable_spool_is_said_once(self):
        self.run_traced([self.app, "push r;" + BUSY], GPUTRACE_SPOOL=self.dir / "absent")
        self.assertEqual(self.done.stderr.count("runs untraced"), 1)

    def test_a_program_may_close_every_file(self):
        spool = self.whole("launch k 0; close-files; repeat 5000 { launch k 0 }; sync")
        self.assertEqual(len(kernels(spool)), 5001)

    def test_a_forked_child_has_room_for_descriptors(self):
        """Growing the table would stall it, and the tracer's files could be the cause."""
        process = self.start("launch k 0; sync; fork { pid; read; exit 0 }; join")
        status = Path(f"/proc/{int(process.stdout.readline())}/status").read_text()
        self.assertGreaterEqual(int(re.search(r"FDSize:\s*(\d+)", status)[1]), 960)

    def test_a_low_limit_on_descriptors(self):
        spool = self.whole("launch k 0; sync", before=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
        self.assertEqual(len(kernels(spool)), 1)

    def test_it_stops_when_the_recorder_asks(self):
        process = self.start("launch k 0; print in; read; launch k 0; sync")
        process.stdout.readline()
        with next(self.spool_folder.iterdir()).open("r+b") as file:
            file.seek(self.spools()[0].offset("header", "stopped"))
            file.write(bytes([WIRE.STOP_REQUESTED]))
        self.once(lambda spool: spool.header.ended_ns)
        process.communicate("")
        self.assertEqual((process.returncode, len(launches(self.spools()[0]))), (0, 1))

    def test_exit_while_other_threads_work(self):
        for _ in range(5):
            spool = self.trace("repeat 3 { thread { repeat -1 { malloc a 1k; launch k 0; free a } } };"
                               "sync; sleep 20")
            self.assertTrue(spool.has_flag("EXITED"))

    def test_exit_from_a_signal_handler(self):
        """The signal can land under any lock. The program must end all the same."""
        # LeakSanitizer's check at exit hangs if the signal lands in its own allocator.
        for delay in (20, 23):
            spool = self.trace(f"launch k 0; exit-in {delay} 7; repeat -1 {{ malloc a 1k; free a }}",
                               status=7, TSAN_OPTIONS="report_signal_unsafe=0", ASAN_OPTIONS="detect_leaks=0")
            self.assertEqual(len(launches(spool)), 1)

    def test_the_spool_is_private(self):
        self.whole("init")
        self.assertEqual([path.stat().st_mode & 0o077 for path in self.spool_folder.iterdir()], [0])


@standin.needs_standin
class Stacks(InjectCase):
    def functions(self, spool, stack):
        return [name for name, _ in standin.places(spool.frames[stack])]

    def test_a_stack_runs_from_cuda_to_main(self):
        spool = self.whole("malloc a 1M; launch k 0; launch k 0; sync")
        for call, own in zip(spool.named("cudaMalloc", "cudaLaunchKernel"),
                             ("do_malloc", "do_launch", "do_launch")):
            frames = spool.frames[call.stack]
            self.assertNotRegex(" ".join(frame.module for frame in frames), "libcupti|libgputrace")
            self.assertRegex(" ".join(self.functions(spool, call.stack)),
                             f"{call.name} .*{own} run_block main")

    def test_a_remembered_stack_is_never_another_calls(self):
        """The two depths and the two commands meet at equal stack pointers in many ways."""
        spool = self.whole("device 0; repeat 30 { alloca { deep 3 { launch k 0 } };"
                           "alloca { deep 5 { launch k 0 } }; alloca { deep 3 { try { launch k 0 } } } }; sync")
        shapes = {}
        for stack in {call.stack for call in launches(spool)}:
            names = self.functions(spool, stack)
            shapes[stack] = (names.count("descend"), "try" in names)
        self.assertEqual([shapes[call.stack] for call in launches(spool)],
                         [(3, False), (5, False), (3, True)] * 30)

    def test_a_very_deep_stack_keeps_its_inner_frames(self):
        spool = self.whole("repeat 2 { deep 1000 { malloc a 1k } }")
        for allocation in spool.allocations:
            (stack,) = (stack for stack in spool.stacks if stack.id == allocation.stack)
            self.assertTrue(stack.truncated)
            self.assertIn("do_malloc", self.functions(spool, stack.id))

    def test_libraries_that_take_turns_at_one_address(self):
        for name in ("libone.so", "libtwo.so"):
            shutil.copy(standin.FOLDER / "libplugin.so", self.dir / name)
        spool = self.whole("device 0; repeat 2 { plugin ./libone.so; plugin ./libtwo.so }")
        self.assertEqual([[frame.module for frame in spool.frames[allocation.stack]
                           if frame.module.endswith(".so")] for allocation in spool.allocations],
                         [[str(self.dir.resolve() / name)] for name in ("libone.so", "libtwo.so")] * 2)
