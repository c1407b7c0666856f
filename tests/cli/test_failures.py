"""Calls that failed: which are faults, which are expected, and what the report then says."""

from harness import RECORDINGS, SHARED, Case, needs_shared
from timeline import DEVICE, PAGEABLE, Timeline

OWN = "main app.cu:10"
TORCH = "main train.py:5 > at::native::add @/env/site-packages/torch/lib/libtorch_cuda.so"


def loop(refused=lambda step: False, at=OWN, steps=40, result=9, **meta):
    """Launches, each followed by a free that waits for it."""
    t = Timeline(**meta)
    for step in range(steps):
        start = step * 1000
        if refused(step):
            t.call("cudaLaunchKernel", start, start + 5, at, stream=t.legacy, result=result)
        else:
            t.launch(start, (start + 10, start + 500), at=at)
        t.call("cudaFree", start + 20, start + 510, "main app.cu:11", object=64)
    return t


class Refusals(Case):
    def failures(self, trace):
        return [(found["call"], found["count"], found["site"]["line"])
                for found in self.findings(trace, "failed-call")]

    def test_refused_launches_lead_and_nothing_is_priced(self):
        trace = self.save(loop(lambda step: step % 2))
        report = self.analyze(trace)
        top = report["findings"][0]
        self.assertEqual((top["kind"], top["count"], top["site"]["line"]), ("failed-call", 20, 10))
        self.assertIn("cudaErrorInvalidConfiguration (9)", top["title"])
        self.assertEqual({found["saving_ns"] for found in report["findings"]}, {None})
        self.assertEqual((report["total"]["saving_ns"], report["trace"]["failed_calls"]), (None, 20))
        self.assertNotRegex(self.report(trace), "would save|fix saves|nothing else|this way")
        self.assertGreater(self.analyze(loop())["total"]["saving_ns"], 0)

    def test_any_call_of_the_programs_own_counts(self):
        for name, result in (("cudaMemcpy", 1), ("cudaEventRecord", 400), ("cudaSetDevice", 101),
                             ("cudaStreamDestroy", 400), ("cudaFree", 1), ("cudaMalloc", 1),
                             ("cudaLaunchKernel", 2), ("cuModuleLoad", 301), ("cudaMemset", 12345)):
            t = loop()
            t.call(name, 700, 701, "main app.cu:12", result=result)
            self.assertEqual(self.failures(t), [(name, 1, 12)])

    def test_answers_and_probes_do_not(self):
        for name, result, at, row in (
                ("cudaStreamQuery", 600, OWN, {}), ("cudaEventElapsedTime", 600, OWN, {}),
                ("cudaFree", 4, OWN, {}), ("cudaDeviceEnablePeerAccess", 704, OWN, {}),
                ("cudaGraphExecUpdate", 910, OWN, {}), ("cuModuleGetFunction", 500, OWN, {}),
                ("cudaMalloc", 2, OWN, {}), ("cuMemCreate", 800, TORCH, {}),
                ("cuModuleLoadData", 209, TORCH, {}), ("cuDevicePrimaryCtxRetain", 101, None, {}),
                ("cuMemAlloc", 201, OWN, {"depth": 1})):
            t = loop()
            t.call(name, 700, 701, at, result=result, **row)
            self.assertEqual(self.failures(t), [], name)

    def test_a_library_may_try_launches_out(self):
        self.assertEqual(self.failures(loop(lambda step: step < 3, TORCH)), [])
        self.assertEqual(self.failures(loop(lambda step: step % 2 == 0, TORCH)),
                         [("cudaLaunchKernel", 20, 5)])
        self.assertEqual(self.failures(loop(lambda step: step == 39, TORCH)),
                         [("cudaLaunchKernel", 1, 5)])

    def test_a_librarys_error_that_ends_the_program_is_no_probe(self):
        for status, wanted in ((0, []), (1, [("cuModuleLoadData", 1, 5)])):
            t = loop(exit_status=status)
            t.call("cuModuleLoadData", 50_000, 50_010, TORCH, result=222)
            self.assertEqual(self.failures(t), wanted)

    def test_without_stacks_lost_work_counts(self):
        self.assertEqual(self.failures(loop(lambda step: step == 3, None)),
                         [("cudaLaunchKernel", 1, None)])

    def test_a_program_that_exits_with_an_error_gets_no_all_clear(self):
        t = Timeline(exit_status=3)
        t.launch(0, (10, 1000))
        report = self.report(t)
        self.assertIn("failed, with exit status 3", report)
        self.assertNotRegex(report, "nothing else|this way")

    def test_check(self):
        (self.dir / "rules").write_text("no-failed-calls\n")
        check = lambda t, status: self.gputrace("check", "--rules", "rules", self.save(t),
                                                status=status).stdout
        check(loop(), 0)
        self.assertIn("app.cu:10: failed-call", check(loop(lambda step: step == 7), 1))
        self.assertIn("cannot be checked", check(loop(mode="light"), 1))
        unknown = Timeline()
        unknown.call("cudaLaunchKernel", 0, 5, result=None)
        self.assertIn("cannot be checked", check(unknown, 1))
        self.gputrace("check", "--write-rules", self.save(loop()))
        self.assertIn("\nno-failed-calls\n", (self.dir / "gputrace.rules").read_text())


class StickyErrors(Case):
    def faulted(self, lost):
        t = Timeline()
        t.launch(0, (10, 100), name="fine", at="main app.cu:9")
        t.call("cudaDeviceSynchronize", 20, 110, "main app.cu:9")
        if lost:
            t.call("cudaLaunchKernel", 200, 205, OWN, stream=t.legacy)
            t.call("cudaLaunchKernel", 210, 215, "main app.cu:11", stream=t.legacy)
        else:
            t.launch(200, (210, 300), name="scatter", at=OWN)
        t.call("cudaMemcpy", 220, 400, "main app.cu:12", result=700, source=DEVICE, target=PAGEABLE)
        t.call("cudaFree", 500, 501, "main app.cu:13", result=700)
        t.call("cudaStreamQuery", 510, 511, TORCH, result=700)
        (found,) = self.findings(t, "failed-call")
        self.assertEqual((found["rank"], found["call"], found["count"], found["site"]["line"]),
                         (1, "cudaMemcpy", 3, 12))
        self.assertIn("cudaErrorIllegalAddress (700)", found["title"])
        return found["detail"]

    def test_the_first_launch_without_a_record_is_named(self):
        self.assertIn("cudaLaunchKernel at app.cu:10, whose work never finished, and 1 launch after",
                      self.faulted(lost=True))

    def test_or_else_the_last_kernel(self):
        self.assertIn("scatter from cudaLaunchKernel at app.cu:10.", self.faulted(lost=False))

    @needs_shared
    def test_the_fault_after_xlas_graph(self):
        trace = SHARED / "cases/recorded/jax_graph_fault.gputrace.gz"
        top = self.analyze(trace)["findings"][0]
        self.assertEqual((top["kind"], top["count"], top["site"]["line"]), ("failed-call", 131, 28))
        self.assertIn("CUDA_ERROR_LAUNCH_FAILED (719)", top["title"])
        self.assertIn("cuGraphLaunch at jx.py:28", top["detail"])
        self.assertNotRegex(self.report(trace), "steps took|would save|fix saves")


class RealTraces(Case):
    def assert_none_in(self, paths):
        self.assertGreater(len(paths), 10)
        self.assertEqual([path.name for path in paths if self.analyze(path)["trace"]["failed_calls"]], [])

    def test_no_other_recording_has_one(self):
        self.assert_none_in([path for path in RECORDINGS.glob("*.gputrace.gz")
                             if not path.name.startswith("refused-launch-faulty")])

    @needs_shared
    def test_nor_does_a_public_trace(self):
        self.assert_none_in(list((SHARED / "traces").glob("*/*.gz")))
