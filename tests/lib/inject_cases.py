"""Tests of the injected library that hold on the stand-in and on a real GPU alike.

They run the scripted program with no recorder, and read the spool that it leaves.
"""

import resource
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import standin
from harness import Case
from spool import WIRE, Spool

MIB = 1 << 20


class InjectCase(Case):
    app = standin.APP

    def settings(self, **more):
        self.spool_folder = Path(tempfile.mkdtemp(dir=self.dir))
        settings = {"CUDA_INJECTION64_PATH": standin.INJECT, "NVTX_INJECTION64_PATH": standin.INJECT,
                    "GPUTRACE_SPOOL": self.spool_folder,
                    "TSAN_OPTIONS": "atexit_sleep_ms=0 " + self.env.get("TSAN_OPTIONS", ""), **more}
        return {**self.env, **{name: str(value) for name, value in settings.items()}}

    def spools(self):
        found = [Spool(path) for path in self.spool_folder.iterdir()]
        return sorted(found, key=lambda spool: spool.header.attached_ns)

    def run_traced(self, command, status=0, before=None, **settings):
        self.done = subprocess.run(command, env=self.settings(**settings), cwd=self.dir, text=True,
                                   stdin=subprocess.DEVNULL, capture_output=True, timeout=200,
                                   preexec_fn=before, check=False)
        self.assertEqual(self.done.returncode, status, self.done.stderr)
        return self.spools()

    def trace(self, script, **options):
        """The spool of a script that makes just one."""
        (spool,) = self.run_traced([self.app, script], **options)
        # LeakSanitizer says this in any child of a process with threads.
        self.assertEqual([line for line in self.done.stderr.splitlines()
                          if "was not suspended" not in line], [])
        return spool

    def whole(self, script, **options):
        """Likewise, and nothing may be lost or unmatched."""
        return self.check_whole(self.trace(script, **options))

    def check_whole(self, spool):
        self.assertEqual((spool.problem, spool.stuck), ("", []))
        self.assertTrue(spool.has_flag("EXITED"))
        self.assertEqual(spool.header.counters[:WIRE.CLOCK_STEPS], [0] * WIRE.CLOCK_STEPS)
        self.assertEqual({op.correlation for op in spool.gpu_ops}
                         - {call.correlation for call in spool.calls}, set())
        return spool

    def start(self, script, **settings):
        process = subprocess.Popen([self.app, script], env=self.settings(**settings), text=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)
        return process

    def once(self, holds):
        """The spool of a running program, as soon as the condition holds of it."""
        deadline = time.monotonic() + 60
        while not holds(spool := self.spools()[0]):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
        return spool


def kernels(spool):
    return sorted((op for op in spool.gpu_ops if op.kind == WIRE.KERNEL), key=lambda op: op.start_ns)


def launches(spool):
    return [call for call in spool.calls if "LaunchKernel" in call.name]


def fields(records, *names):
    return [tuple(getattr(record, name) for name in names) for record in records]


class CallCases:
    def test_a_launch_is_one_call_with_its_kernel(self):
        spool = self.whole("stream s nb; launch k 2000 s; driver-launch k 10 s; sync s")
        calls, ops = launches(spool), kernels(spool)
        self.assertEqual(fields(calls, "name", "depth", "flags"),
                         [("cudaLaunchKernel", 0, 0), ("cuLaunchKernelEx", 0, WIRE.DRIVER_API)])
        self.assertEqual(fields(calls, "correlation", "context", "stream"),
                         fields(ops, "correlation", "context", "stream"))
        self.assertEqual(fields(ops, "name", "grid", "block"), [("k", [4, 1, 1], [128, 1, 1])] * 2)
        self.assertGreater(ops[0].end_ns - ops[0].start_ns, 1900000)
        (sync,) = spool.named("cudaStreamSynchronize")
        self.assertEqual(sync.stream, ops[0].stream)
        self.assertLess(calls[0].start_ns, ops[0].start_ns)
        self.assertLess(ops[1].end_ns, sync.end_ns + 20000)

    def test_streams_have_their_kinds(self):
        spool = self.whole("stream a; stream b nb; launch k 1; launch k 1 a; launch k 1 b;"
                           "launch k 1 per-thread; thread { launch k 1 per-thread; sync }; join;"
                           "stream-destroy b; stream c; launch k 1 c; name-stream c loader; sync")
        kinds = {stream.stream: stream.kind for stream in reversed(spool.streams)}
        calls = sorted(launches(spool), key=lambda call: call.start_ns)
        self.assertEqual([kinds[call.stream] for call in calls],
                         [WIRE.STREAM_LEGACY, WIRE.STREAM_BLOCKING, WIRE.STREAM_NON_BLOCKING,
                          WIRE.STREAM_PER_THREAD, WIRE.STREAM_PER_THREAD, WIRE.STREAM_BLOCKING])
        self.assertEqual(len({call.stream for call in calls}), 6)
        self.assertCountEqual(fields(calls, "correlation", "stream"),
                              fields(kernels(spool), "correlation", "stream"))
        self.assertEqual(fields(spool.stream_names, "stream", "name"), [(calls[-1].stream, "loader")])

    def test_events_tie_calls_together(self):
        spool = self.whole("stream a; stream b; launch k 3000 a; record e a; record f b; wait b e;"
                           "poll e; event-sync f")
        first, second = spool.named("cudaEventRecord")
        self.assertNotEqual(first.handle, second.handle)
        self.assertEqual(fields(spool.named("cudaStreamWaitEvent"), "handle", "stream"),
                         [(first.handle, second.stream)])
        self.assertEqual(fields(spool.named("cudaEventSynchronize"), "handle"), [(second.handle,)])
        *early, last = spool.named("cudaEventQuery")
        self.assertEqual((last.handle, last.result), (first.handle, 0))
        self.assertLessEqual({call.result for call in early}, {600})

    def test_copies_know_their_memory(self):
        spool = self.whole("malloc d 1M; malloc e 1M; pinned p 1M; pageable h 1M; pageable r 1M;"
                           "register r 1M; stream s; copy d h 100; copy p d 200 s; copy e d 300;"
                           "copy r d 400 s; copy h d 500 s; memset d 600; memset d 700 s; sync")
        device, pinned, pageable = WIRE.MEMORY_DEVICE, WIRE.MEMORY_PINNED, WIRE.MEMORY_PAGEABLE
        expected = [(100, pageable, device), (200, device, pinned), (300, device, device),
                    (400, device, pinned), (500, device, pageable), (600, 0, device), (700, 0, device)]
        calls = [call for call in spool.calls if call.name.startswith("cudaMem")]
        self.assertEqual(fields(calls, "bytes", "source", "target"), expected)
        self.assertCountEqual(fields(spool.gpu_ops, "bytes", "source", "target", "stream"),
                              fields(calls, "bytes", "source", "target", "stream"))

    def test_a_threads_first_call_counts_its_bytes_once(self):
        spool = self.whole("malloc d 1M; thread { memset d 600; sync }; join")
        self.assertEqual(fields(spool.named("cudaMemset"), "bytes", "context", "stream"),
                         fields(spool.gpu_ops, "bytes", "context", "stream"))

    def test_getters_are_left_out_unless_asked_for(self):
        script = "malloc a 1; repeat 5 { get-device }"
        self.assertEqual(self.whole(script).named("cudaGetDevice"), [])
        self.assertEqual(len(self.whole(script, GPUTRACE_ALL_CALLS=1).named("cudaGetDevice")), 5)

    def test_captured_work_runs_only_in_its_graph(self):
        spool = self.whole("stream s nb; stream t nb; malloc a 1k; launch k 1 s; sync; capture s;"
                           "launch k 10 s; memset a 100 s; launch k 10 t; launch k 10 s;"
                           "end-capture s g; graph g s; graph g s; sync")
        self.assertEqual([bool(call.flags & WIRE.CAPTURED) for call in launches(spool)],
                         [False, True, False, True])
        for call in spool.named("cudaGraphLaunch"):
            ops = [op for op in spool.gpu_ops if op.correlation == call.correlation]
            self.assertEqual((len(ops), len({op.graph_node for op in ops} - {0})), (3, 3))
        self.assertEqual(len(spool.gpu_ops), 8)

    def test_a_capture_with_allocations_is_not_spoiled(self):
        spool = self.whole("stream s nb; capture s; malloc-async a 1M s; launch k 1 s; sleep 300;"
                           "free-async a s; end-capture s g; graph g s; sync")
        self.assertEqual(fields(spool.allocations, "flags"), [(WIRE.STREAM_ORDERED | WIRE.IN_GRAPH,)])
        self.assertEqual(len(kernels(spool)), 1)

    def test_ranges_and_marks(self):
        spool = self.whole("push early; name-thread boss; init; push mine lib; push inner; start s;"
                           "pop lib; mark here; pop; pop; pop; thread { end s }; join; push open")
        names = {r.id: (r.domain, r.text) for r in spool.ranges if r.event == WIRE.RANGE_BEGIN}
        ended = [names[r.id] for r in spool.ranges if r.event == WIRE.RANGE_END]
        self.assertEqual(ended, [("lib", "mine"), (None, "inner"), (None, "early"), (None, "s")])
        self.assertEqual(len(names), 5)
        self.assertEqual([r.text for r in spool.ranges if r.event == WIRE.MARK], ["here"])
        self.assertIn((spool.header.pid, "boss"), fields(spool.threads, "thread", "text"))

    def test_light_keeps_waits_allocations_and_ranges(self):
        spool = self.whole("push r; malloc a 1M; launch k 100; record e; sync; free a; pop",
                           GPUTRACE_LIGHT=1)
        self.assertTrue(spool.has_flag("LIGHT"))
        self.assertEqual(spool.gpu_ops + launches(spool) + spool.named("cudaEventRecord"), [])
        waits = spool.named("cudaMalloc", "cudaDeviceSynchronize", "cudaFree")
        self.assertEqual([call.stack > 0 for call in waits], [True] * 3)
        self.assertEqual([len(records) for records in (spool.allocations, spool.releases,
                                                       spool.ranges, spool.contexts[:1])], [1, 1, 2, 1])


class MemoryCases:
    def test_every_kind_of_allocation_meets_its_free(self):
        spool = self.whole("malloc a 1000; pinned b 2000; pageable c 1M; register c 3000; stream s;"
                           "malloc-async d 4000 s; array e 50 25; pitched f 500 10; free nothing;"
                           "free a; free-pinned b; unregister c; free-async d s; free-array e; free f")
        self.assertEqual(fields(spool.allocations, "bytes", "memory", "flags"), [
            (1000, WIRE.MEMORY_DEVICE, 0), (2000, WIRE.MEMORY_PINNED, 0),
            (3000, WIRE.MEMORY_PINNED, WIRE.REGISTERED), (4000, WIRE.MEMORY_DEVICE, WIRE.STREAM_ORDERED),
            (5000, WIRE.MEMORY_ARRAY, 0), (5120, WIRE.MEMORY_DEVICE, 0)])
        self.assertEqual(fields(spool.releases, "id", "with_context"), [(i + 1, 0) for i in range(6)])
        self.assertEqual([call.bytes for call in spool.named("cudaFree")], [0, 1000, 5120])

    def test_frees_across_the_two_families(self):
        spool = self.whole("stream s; malloc a 1M; malloc-async b 1M s; sync; free-async a s; free b")
        self.assertEqual(fields(spool.named("cudaFreeAsync", "cudaFree"), "flags"),
                         [(0,), (WIRE.POOL_MEMORY,)])
        self.assertEqual(len(spool.releases), 2)

    def test_failures_are_kept(self):
        spool = self.whole("malloc a 1M; pageable h 1k; try { malloc b 4096G; free h }; free a")
        self.assertEqual(fields(spool.allocations, "id", "bytes", "result"),
                         [(1, MIB, 0), (0, 4096 << 30, 2)])
        self.assertEqual([call.result for call in spool.named("cudaMalloc", "cudaFree")], [0, 2, 1, 0])
        self.assertEqual(len(spool.releases), 1)

    def test_physical_memory_lives_until_released_and_unmapped(self):
        spool = self.whole("device 0; reserve x 2M; reserve y 2M; physical a 2M; physical b 2M;"
                           "map x 2M a; map y 2M b; release a; unmap y 2M; unmap x 2M; release b")
        self.assertEqual(fields(spool.allocations, "bytes", "flags"), [(2 * MIB, WIRE.PHYSICAL)] * 2)
        names = {call.correlation: call.name for call in spool.calls}
        self.assertEqual([(release.id, names[release.correlation]) for release in spool.releases],
                         [(1, "cuMemUnmap"), (2, "cuMemRelease")])

    def test_a_context_of_the_programs_own(self):
        spool = self.whole("init; repeat 2 { context c; malloc a 1M; launch k 1; sync; context-destroy c }")
        self.assertEqual(fields(spool.contexts, "destroyed", "primary", "device"),
                         [(0, 0, 0), (1, 0, 0)] * 2)
        self.assertEqual(fields(spool.releases, "id", "with_context"), [(1, 1), (2, 1)])
        self.assertEqual(fields(kernels(spool), "context", "stream"),
                         fields(launches(spool), "context", "stream"))

    def test_a_reset_ends_the_context_and_its_memory(self):
        spool = self.whole("malloc a 1M; launch k 100; sync; reset; malloc b 1M; launch k 100; sync")
        first, second = (context.context for context in spool.contexts if not context.destroyed)
        self.assertEqual(fields(spool.contexts[:3], "context", "destroyed", "primary", "device"),
                         [(first, 0, 1, 0), (first, 1, 1, 0), (second, 0, 1, 0)])
        self.assertEqual(fields(spool.releases[:1], "id", "with_context"), [(1, 1)])
        self.assertEqual(fields(kernels(spool), "context", "stream"),
                         fields(launches(spool), "context", "stream"))
        self.assertGreater(spool.devices[0].sm_count, 0)
        self.assertGreaterEqual(spool.header.driver_version, 12000)


class WindowCases:
    def check_window(self, spool, count, openings):
        self.assertEqual((len(launches(spool)), len(kernels(spool))), (count, count))
        self.assertEqual([window.open for window in spool.windows], [1, 0] * openings)
        self.assertEqual((len(spool.allocations), len(spool.releases)), (1, 1))
        self.assertEqual(spool.named("cudaMalloc", "cudaFree"), [])
        self.assertGreater(spool.allocations[0].stack, 0)

    def test_window_by_range(self):
        self.check_window(self.whole(
            "malloc a 1M; repeat 2 { push other; launch k 1; push hot; launch k 1; launch k 1; pop;"
            "pop; launch k 1; sync }; free a", GPUTRACE_RANGE="hot"), 4, 2)

    def test_window_by_profiler_calls(self):
        self.check_window(self.whole(
            "malloc a 1M; launch k 1; profiler-start; repeat 3 { launch k 5000 }; profiler-stop;"
            "launch k 1; sync; free a", GPUTRACE_PROFILER_API=1), 3, 1)

    def test_window_that_ends_by_the_clock(self):
        process = self.start("malloc a 1M; push hot; launch k 1; sync; print in; read; launch k 1;"
                             "sync; free a", GPUTRACE_RANGE="hot", GPUTRACE_DURATION_NS=1500000000)
        process.stdout.readline()
        self.once(lambda spool: len(spool.windows) == 2)
        process.communicate("")
        self.check_window(self.spools()[0], 1, 1)

    def test_window_that_begins_by_the_clock(self):
        begin = time.time_ns() + 1500000000
        process = self.start("malloc a 1M; print in; read; launch k 1; sync", GPUTRACE_FROM_NS=begin)
        process.stdout.readline()
        self.assertGreaterEqual(self.once(lambda spool: spool.windows).windows[0].time_ns, begin)
        process.communicate("")
        self.assertEqual(len(kernels(self.spools()[0])), 1)

    def test_window_that_never_opens(self):
        self.check_window(self.whole("malloc a 1M; launch k 1; sync; free a",
                                     GPUTRACE_FROM_NS=time.time_ns() + 10**13), 0, 0)


class SurvivalCases:
    def test_every_ending_keeps_the_finished_calls(self):
        for ending, status in [("kill 9", -9), ("kill 15", -15), ("abort", -6), ("_exit 3", 3)]:
            with self.subTest(ending):
                spool = self.trace(f"repeat 1000 {{ launch k 1 }}; malloc a 1k; {ending}", status=status)
                self.assertEqual((len(launches(spool)), len(spool.allocations)), (1000, 1))
                self.assertFalse(spool.has_flag("EXITED"))

    def test_a_killed_program_shows_its_calls_and_its_finished_work(self):
        process = self.start("malloc a 1M; stream s nb; repeat 50 { launch k 1 s }; sync; print in;"
                             "read; launch k -1 s; thread { sync s }; free a")
        process.stdout.readline()
        self.once(lambda spool: len(kernels(spool)) == 50)
        process.stdin.write("\n")
        process.stdin.flush()
        self.once(lambda spool: len(spool.stuck) == 2)
        process.send_signal(signal.SIGKILL)
        process.wait()
        (spool,) = self.spools()
        self.assertCountEqual([(call.name, call.bytes, call.stack > 0) for call in spool.stuck],
                              [("cudaFree", MIB, True), ("cudaStreamSynchronize", 0, True)])
        self.assertEqual((len(launches(spool)), len(kernels(spool))), (51, 50))

    def test_a_gpu_that_is_never_idle_still_yields_its_records(self):
        spool = self.trace("launch k 1; sync; repeat 150 { record e; launch k 10000; event-sync e };"
                           "kill 9", status=-9)
        self.assertGreater(len(kernels(spool)), 50)

    def test_a_child_forked_after_cuda_started_is_silent(self):
        spool = self.whole("launch k 1; repeat 20 { fork { push child; pop } }; join; launch k 1; sync")
        self.assertEqual((len(kernels(spool)), spool.ranges), (2, []))

    def test_a_child_forked_before_has_its_own_spool(self):
        parent, child = self.run_traced(
            [self.app, "push a d; fork { push b d; launch k 1; sync }; join; malloc m 1k"])
        self.assertEqual(child.header.parent_pid, parent.header.pid)
        self.assertEqual(fields(child.ranges, "domain", "text"), [("d", "b")])
        self.assertEqual([len(kernels(spool)) for spool in (parent, child)], [0, 1])

    def test_a_new_program_in_a_child_is_traced(self):
        spools = self.run_traced([self.app, "launch k 1; fork { exec { launch k 1; launch k 1; sync } };"
                                            "join; sync"])
        self.assertEqual([len(kernels(spool)) for spool in spools], [1, 2])

    def test_thousands_of_short_threads_share_a_few_chunks(self):
        spool = self.whole("device 0; repeat 500 { repeat 4 { thread { launch k 1 } }; join }; sync")
        self.assertEqual((len(launches(spool)), len(kernels(spool))), (2000, 2000))
        self.assertLessEqual(spool.header.slots_used, 8)
        self.assertLess(spool.header.chunk_count, 30)

    def test_threads_at_once(self):
        """NVTX's own header races with itself if its first calls come at once, hence the mark."""
        spool = self.whole("mark first; repeat 8 { thread { stream s nb; repeat 100 { malloc a 1k; push r;"
                           "repeat 10 { launch k 0 s }; pop; free a }; stream-destroy s } }; join; sync")
        self.assertEqual([len(records) for records in (launches(spool), kernels(spool), spool.ranges)],
                         [8000, 8000, 1601])
        self.assertCountEqual([release.id for release in spool.releases], range(1, 801))
        self.assertCountEqual(fields(launches(spool), "correlation", "stream"),
                              fields(kernels(spool), "correlation", "stream"))

    def test_a_size_limit_stops_the_recording_and_not_the_program(self):
        spool = self.trace("repeat 20000 { launch k 0 }; sync; sleep 300; launch k 0; sync; print fine",
                           before=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB)))
        self.assertEqual((self.done.stdout, spool.header.stopped), ("fine\n", WIRE.STOP_DISK_FULL))
        self.assertIn("could not grow", spool.problem)
        self.assertGreater(len(launches(spool)), 100)

    def test_a_profiler_that_subscribed_first_is_named(self):
        spool = self.trace("subscribe; launch k 1; sync")
        self.assertEqual((spool.header.stopped, spool.calls), (WIRE.STOP_CUPTI_IN_USE, []))
        self.assertIn("torch.profiler", spool.problem)

    def test_a_profiler_that_takes_over_keeps_its_records(self):
        spool = self.trace("launch k 1; sync; sleep 400; profile { launch k 1; launch k 1; sync }")
        self.assertIn("took CUPTI over", spool.problem)
        self.assertEqual(self.done.stdout, "2\n")
        self.assertFalse(spool.has_flag("EXITED"))
