"""Which calls waited: for each kind, a case that must fire and near misses that must not."""

from harness import Case
from timeline import (BLOCKING, DEVICE, MIB, NON_BLOCKING, PAGEABLE, PINNED, RECORDED,
                      STREAM_ORDERED, Timeline)

AT = "main app.cu:20"


def busy(kind=NON_BLOCKING, until=10_000, **meta):
    """A timeline whose one kernel runs on a stream of this kind; None is the legacy stream."""
    t = Timeline(**meta)
    t.busy = t.stream(kind) if kind else t.legacy
    t.launch(0, (10, until), t.busy, name="void relax<double>(double*)", at="main app.cu:10")
    return t


class Waits(Case):
    def waits(self, t):
        """(kind, call, microseconds blocked) for each."""
        rows = self.query(t, "SELECT kind, call, blocked_ns FROM stalls ORDER BY start_ns")
        return [(row["kind"], row["call"], row["blocked_ns"] / 1000) for row in rows]


class Frees(Waits):
    def test_a_free_is_blocked_until_the_kernel_ends_and_not_for_its_own_work(self):
        t = busy()
        t.free(100, 0x1000, AT, end=10_200)
        (finding,) = self.findings(t, "free-sync")
        self.assertEqual((finding["call"], finding["count"], finding["blocked_ns"]),
                         ("cudaFree", 1, 9_900_000))
        self.assertEqual((finding["site"]["file"], finding["site"]["line"]), ("app.cu", 20))
        self.assertIn("It waited for relax<double> (app.cu:10).", self.report(t))

    def test_a_slow_free_on_an_idle_gpu_waits_for_nothing(self):
        t = busy(until=50)
        t.free(100, 0x1000, AT, end=2_000_000)
        self.assertEqual(self.waits(t), [])

    def test_a_free_that_returns_while_other_work_runs_has_not_waited(self):
        t = busy(until=200)
        t.launch(20, (30, 10_000), t.stream())
        t.free(100, 0x1000, AT, end=400)
        self.assertEqual(self.waits(t), [])

    def test_null_and_pool_memory_are_freed_without_waiting(self):
        for address, kind in ((0, DEVICE), (0x1000, STREAM_ORDERED)):
            t = busy(until=150)
            t.free(100, address, AT, end=200, kind=kind)
            self.assertEqual(self.waits(t), [])

    def test_work_of_another_gpu_or_process_is_not_waited_for(self):
        for other in (lambda t: t.process(), lambda t: t.thread(1, t.context(1, t.device()))):
            t = Timeline()
            t.launch(0, (10, 300), thread=other(t))
            t.free(100, 0x1000, AT, end=320)
            self.assertEqual(self.waits(t), [])

    def test_clock_skew_does_not_make_two_calls_wait_for_one_kernel(self):
        t = busy(until=10_008)
        t.call("cudaStreamSynchronize", 100, 10_000, AT, stream=t.busy)
        t.free(10_002, 0x1000, AT, end=10_100)
        self.assertEqual(self.waits(t), [("explicit-sync", "cudaStreamSynchronize", 9900)])

    def test_a_launch_still_under_way_on_another_thread_does_not_hide_the_wait(self):
        t = busy()
        t.launch(98, (10_300, 20_000), t.busy, thread=t.thread(), end=104)
        t.free(100, 0x1000, AT, end=10_200)
        self.assertEqual(self.waits(t), [("free-sync", "cudaFree", 9900)])

    def test_many_stalls_of_one_line_are_one_finding(self):
        t = Timeline()
        for step in range(50):
            t.launch(step * 1000, (step * 1000 + 10, step * 1000 + 900))
            t.free(step * 1000 + 100, 0x1000, AT, end=step * 1000 + 950)
        report = self.analyze(t, "--only", "free-sync")
        self.assertEqual([f["count"] for f in report["findings"]], [50])
        self.assertEqual(report["total"]["blocked_ns"], 50 * 800_000)


class Copies(Waits):
    def copy(self, t, name, source, target, size=4, stream=None, end=10_020):
        t.copy(name, 100, end, (end - 10, end - 5), source, target, size, stream, AT)
        return self.waits(t)

    def test_a_synchronous_copy_waits_for_the_legacy_and_blocking_streams(self):
        for kind in (None, BLOCKING):
            self.assertEqual(self.copy(busy(kind), "cudaMemcpy", DEVICE, PINNED),
                             [("blocking-copy", "cudaMemcpy", 9900)])

    def test_a_long_copy_that_overlaps_a_non_blocking_stream_has_not_waited(self):
        self.assertEqual(self.copy(busy(until=5000), "cudaMemcpy", DEVICE, PAGEABLE, 64 * MIB), [])

    def test_a_copy_within_the_device_does_not_wait(self):
        self.assertEqual(self.copy(busy(None, 110), "cudaMemcpy", DEVICE, DEVICE, end=130), [])

    def test_an_async_copy_blocks_when_it_ends_in_pageable_memory_or_is_large(self):
        for source, target, size in ((DEVICE, PAGEABLE, 4), (PAGEABLE, DEVICE, 16 * MIB)):
            t = busy()
            self.assertEqual(self.copy(t, "cudaMemcpyAsync", source, target, size, t.busy),
                             [("pageable-copy", "cudaMemcpyAsync", 9900)])

    def test_pinned_and_small_async_copies_do_not_wait_for_a_kernel_that_happens_to_end(self):
        for source, target in ((DEVICE, PINNED), (PAGEABLE, DEVICE)):
            t = busy(until=110)
            self.assertEqual(self.copy(t, "cudaMemcpyAsync", source, target, 4, t.busy, 130), [])

    def test_a_wait_for_a_small_copy_names_the_kernel_ahead_of_it(self):
        t = busy()
        t.copy("cudaMemcpyAsync", 20, 25, (10_001, 10_003), DEVICE, PINNED, 4, t.busy)
        t.call("cudaStreamSynchronize", 30, 10_010, AT, stream=t.busy)
        self.assertEqual(self.findings(t, "explicit-sync")[0]["waited_for"], "relax<double>")

    def test_the_kernel_ahead_may_be_in_a_stream_that_the_legacy_stream_follows(self):
        for kind, cause in ((BLOCKING, "relax"), (NON_BLOCKING, "a copy")):
            t = Timeline()
            t.launch(0, (10, 10_000), t.stream(kind), "relax")
            t.copy("cudaMemcpyAsync", 20, 25, (10_001, 10_003), DEVICE, PINNED)
            t.call("cudaDeviceSynchronize", 30, 10_010, AT)
            self.assertEqual(self.findings(t, "explicit-sync")[0]["waited_for"], cause)


class Synchronizes(Waits):
    def test_a_stream_waits_for_its_own_work_alone(self):
        t = busy(until=120)
        t.call("cudaStreamSynchronize", 100, 130, AT, stream=t.stream())
        self.assertEqual(self.waits(t), [])

    def test_an_event_stands_for_the_work_before_its_record(self):
        t = busy(until=5000)
        t.call("cudaEventRecord", 20, 22, stream=t.busy, object=7)
        t.launch(30, (5000, 9000), t.busy)
        t.call("cudaEventSynchronize", 100, 5010, AT, object=7)
        self.assertEqual(self.waits(t), [("explicit-sync", "cudaEventSynchronize", 4900)])

    def test_a_stream_that_waits_for_an_event_inherits_its_work(self):
        t = busy()
        other = t.stream()
        t.call("cudaEventRecord", 20, 22, stream=t.busy, object=7)
        t.call("cudaStreamWaitEvent", 30, 32, stream=other, object=7)
        t.call("cudaStreamSynchronize", 100, 10_010, AT, stream=other)
        self.assertEqual(self.waits(t), [("explicit-sync", "cudaStreamSynchronize", 9900)])

    def test_work_whose_launch_is_missing_is_still_waited_for(self):
        t = Timeline()
        t.add("counter", name="unmatched", value=1)
        t.op(None, (500, 900), t.legacy)
        t.call("cudaDeviceSynchronize", 100, 910, AT)
        self.assertEqual(self.waits(t), [("explicit-sync", "cudaDeviceSynchronize", 800)])

    def test_explicit_waits_are_not_in_the_total(self):
        t = busy()
        t.call("cudaDeviceSynchronize", 100, 10_010, AT)
        self.assertEqual(self.analyze(t)["total"]["blocked_ns"], 0)
        self.assertIn("No hidden waits, and nothing else to fix.", self.report(t))

    def poll(self, period):
        t = busy()
        t.call("cudaEventRecord", 20, 22, stream=t.busy, object=7)
        for start in range(100, 10_000, period):
            t.call("cudaEventQuery", start, start + 1, AT, object=7, result=600)
        t.call("cudaEventQuery", 10_005, 10_006, AT, object=7)
        return self.waits(t)

    def test_a_tight_polling_loop_is_one_wait(self):
        self.assertEqual(self.poll(50), [("explicit-sync", "cudaEventQuery", 9900)])

    def test_asking_now_and_then_is_no_wait(self):
        self.assertEqual(self.poll(2000), [])


class Surprises(Waits):
    def test_a_call_that_returns_just_after_the_gpu_drains_has_waited(self):
        for name, kind in (("cudaMalloc", "alloc-sync"), ("cudaGraphExecDestroy", "implicit-sync")):
            t = busy()
            t.call(name, 100, 10_200, AT)
            self.assertEqual(self.waits(t), [(kind, name, 9900)])

    def test_a_slow_call_that_merely_overlaps_a_kernels_end_has_not(self):
        t = busy(until=6000)
        t.call("cudaMallocHost", 100, 10_000, AT)
        self.assertEqual(self.waits(t), [])

    def test_nor_has_one_that_is_always_that_slow(self):
        t = busy(until=50)
        for start in (100, 10_000, 20_000):
            t.call("cudaMallocHost", start, start + 5000, AT)
        t.launch(29_000, (29_010, 34_900), t.busy)
        t.call("cudaMallocHost", 30_000, 35_000, AT)
        self.assertEqual(self.waits(t), [])

    def test_a_memset_waits_only_if_its_memory_is_pinned(self):
        for target, expected in ((PINNED, [("implicit-sync", "cudaMemset", 20)]), (DEVICE, [])):
            t = busy(None, until=120)
            t.call("cudaMemset", 100, 130, AT, stream=t.legacy, target=target)
            self.assertEqual(self.waits(t), expected)

    def first_launch(self, end, local_bytes=0):
        t = busy()
        call = t.call("cudaLaunchKernel", 100, end, AT, stream=t.legacy)
        t.op(call, (end + 5, end + 10), t.legacy, shape=t.add("shape", local_bytes=local_bytes))
        t.add("overhead", start_ns=(end - 90) * 1000, duration_ns=80_000, kind=4, thread=1)
        return [kind for kind, _, _ in self.waits(t)]

    def test_loading_code_is_told_from_growing_local_memory_and_from_no_wait(self):
        self.assertEqual(self.first_launch(10_100), ["lazy-load"])
        self.assertEqual(self.first_launch(10_100, local_bytes=4096), ["implicit-sync"])
        self.assertEqual(self.first_launch(2000), [])

    def test_only_a_kernels_first_launch_may_have_much_left_to_do_after_its_wait(self):
        for name, expected in (("deep", ["implicit-sync"]), ("void relax<double>(double*)", [])):
            t = busy()
            t.launch(100, (13_010, 13_020), name=name, end=13_000, at=AT)
            self.assertEqual([kind for kind, _, _ in self.waits(t)], expected)

    def launch_behind(self, depth):
        t = busy()
        for i in range(depth):
            t.launch(10 + i * 6, (10_000 + i * 10, 10_010 + i * 10), t.busy)
        t.launch(9000, (30_000, 30_010), t.busy, end=10_004, at=AT)
        return self.waits(t)

    def test_a_slow_launch_waits_for_room_only_behind_a_deep_queue(self):
        self.assertEqual(self.launch_behind(1000), [("queue-full", "cudaLaunchKernel", 1000)])
        self.assertEqual(self.launch_behind(100), [])

    def launch_beside(self, name, end):
        t = Timeline()
        t.call(name, 50, end, "pin app.cu:40", thread=t.thread())
        t.launch(100, (9010, 9020), end=9005, at=AT)
        return t

    def test_a_launch_that_returns_with_another_threads_call_waited_for_its_lock(self):
        t = self.launch_beside("cudaHostAlloc", 9000)
        self.assertEqual(self.waits(t), [("lock-wait", "cudaLaunchKernel", 8900)])
        self.assertIn("It waited for another thread's cudaHostAlloc (app.cu:40).", self.report(t))

    def test_a_call_that_ends_much_earlier_or_only_sleeps_holds_no_lock(self):
        self.assertEqual(self.waits(self.launch_beside("cudaHostAlloc", 4000)), [])
        self.assertEqual(self.waits(self.launch_beside("cudaEventSynchronize", 9000)), [])


class Lacking(Waits):
    def test_a_light_trace_goes_by_duration_and_says_so(self):
        t = Timeline([what for what in RECORDED if what != "gpu_ops"], mode="light")
        t.free(100, 0x1000, AT, end=200)
        t.free(1000, 0x2000, AT, end=6000)
        self.assertEqual(self.waits(t), [("free-sync", "cudaFree", 5000)])
        report = self.analyze(t)
        self.assertEqual((report["trace"]["kernels"], report["total"]["saving_ns"]), (None, None))
        self.assertIn("--light", report["notes"][0])

    def test_without_gpu_records_waits_are_not_recorded_rather_than_none(self):
        t = Timeline(["calls"])
        t.free(1000, 0x2000, AT, end=6000)
        self.assertIsNone(self.analyze(t)["total"]["blocked_ns"])
        self.assertIn("Waits were not recorded.", self.report(t))

    def test_failed_captured_and_unfinished_calls_are_no_waits(self):
        for end, row in ((10_020, {"result": 1}), (120, {"flags": 1}), (None, {"flags": 2})):
            t = busy(until=110)
            t.call("cudaFree", 100, end, AT, object=1, **row)
            self.assertEqual(self.waits(t), [])

    def test_a_launch_without_its_kernel_is_noted(self):
        t = busy()
        t.call("cudaLaunchKernel", 100, 105, AT)
        self.assertIn("The kernel of 1 launch was not recorded", self.report(t))
