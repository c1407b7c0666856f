"""legacy-stream and each reason for no-overlap: where it must fire, and where it must not."""

from harness import Case
from machine import FULL, line, simulate
from timeline import BLOCKING, NON_BLOCKING

STEPS = 20


def legacy_launch(m, kind=BLOCKING, streams=3, fixed=False, duration=2):
    queues = [m.stream(kind) for _ in range(streams)]
    for _ in range(STEPS):
        for stream in queues:
            m.launch(stream, 600)
            m.launch(stream if fixed else m.legacy, duration, line(10), name="count_task")


def two_streams(m, each):
    queues = [m.stream(), m.stream()]
    for _ in range(STEPS):
        for stream in queues:
            each(m, stream)


def side_by_side(m, stream):
    m.launch(stream, 800)


class Overlap(Case):
    def concurrency(self, program, **arguments):
        return self.findings(simulate(program, **arguments)[0], "legacy-stream", "no-overlap")

    def check_saving(self, finding, faulty, fixed):
        self.assertAlmostEqual(finding["saving_ns"], faulty - fixed, delta=0.03 * faulty)

    def test_legacy_stream_names_the_operation(self):
        timeline, faulty = simulate(legacy_launch)
        [finding] = self.concurrency(legacy_launch)
        self.assertEqual((finding["kind"], finding["site"]["line"]), ("legacy-stream", 10))
        self.assertIn("count_task runs on the legacy stream", self.report(timeline))
        self.check_saving(finding, faulty, simulate(legacy_launch, fixed=True)[1])

    def test_an_event_on_the_legacy_stream_serializes_too(self):
        def program(m, fixed=False):
            queues = [m.stream(BLOCKING) for _ in range(2)]
            for _ in range(STEPS):
                for stream in queues:
                    m.launch(stream, 600)
                    m.record(1, stream if fixed else m.legacy, line(10))

        [finding] = self.concurrency(program)
        self.assertEqual((finding["kind"], finding["call"]), ("legacy-stream", "cudaEventRecord"))
        self.check_saving(finding, simulate(program)[1], simulate(program, fixed=True)[1])

    def test_a_long_kernel_on_the_legacy_stream_beside_one_stream(self):
        [finding] = self.concurrency(legacy_launch, streams=1, duration=600)
        self.assertEqual(finding["kind"], "legacy-stream")

    def test_legacy_stream_near_misses(self):
        for arguments in {"fixed": True}, {"kind": NON_BLOCKING}, {"streams": 1}:
            with self.subTest(arguments):
                self.assertEqual(self.concurrency(legacy_launch, **arguments), [])

    def test_the_legacy_stream_is_not_blamed_when_the_gpu_is_full(self):
        def program(m):
            queues = [m.stream(BLOCKING) for _ in range(2)]
            for stream in queues * STEPS:
                m.launch(stream, 600, blocks=FULL)
                m.launch(m.legacy, 2)

        [finding] = self.concurrency(program)
        self.assertIn("fills the GPU", finding["title"])

    def reason(self, each, word):
        [finding] = self.concurrency(two_streams, each=each)
        self.assertEqual(finding["kind"], "no-overlap")
        self.assertIn(word, finding["title"])
        return finding

    def check_removable(self, each, word):
        finding = self.reason(each, word)
        self.assertEqual((finding["site"]["line"], finding["saving_low_ns"]), (10, 0))
        self.check_saving(finding, simulate(two_streams, each=each)[1],
                          simulate(two_streams, each=side_by_side)[1])

    def test_host_wait(self):
        def each(m, stream):
            m.launch(stream, 800)
            m.synchronize(stream, line(10))

        self.check_removable(each, "CPU waits")

    def test_event(self):
        def each(m, stream):
            m.stream_wait(stream, 1, line(10))
            m.launch(stream, 800)
            m.record(1, stream)

        self.check_removable(each, "event")

    def test_copy_engine(self):
        finding = self.reason(lambda m, stream: m.copy(stream, 800, upload=True), "copy engine")
        self.assertEqual(finding["saving_ns"], 0)

    def test_full_gpu(self):
        finding = self.reason(lambda m, stream: m.launch(stream, 800, blocks=FULL), "fills the GPU")
        self.assertEqual(finding["saving_ns"], 0)

    def test_slow_cpu(self):
        def each(m, stream):
            m.launch(stream, 10)
            m.work(40)

        self.assertGreater(self.reason(each, "too slow to launch")["saving_high_ns"], 0)

    def test_slow_launches_are_not_blamed_on_a_line_that_made_few_of_them(self):
        def program(m):
            streams = [m.stream(), m.stream()]
            for number in [7] * 6 + [9] * 100:
                m.launch(streams[0], 10, line(number))
                m.work(40)
                streams.reverse()

        [finding] = self.findings(simulate(program)[0], "no-overlap")
        self.assertEqual((finding["site"]["line"], finding["count"]), (9, 105))
        self.assertIn("100 of these launches are on this line", finding["detail"])

    def test_a_slow_cpu_is_not_blamed_for_streams_that_events_order(self):
        def each(m, stream):
            m.stream_wait(stream, 1)
            m.launch(stream, 10)
            m.record(1, stream)
            m.work(40)

        self.assertEqual(self.findings(simulate(two_streams, each=each)[0], "no-overlap"), [])

    def test_no_overlap_near_misses(self):
        def own_events(m, stream):
            m.stream_wait(stream, stream)
            m.launch(stream, 800)
            m.record(stream, stream)

        def wait_after_both(m, stream):
            m.launch(stream, 800)
            if stream % 2:
                m.synchronize()

        def far_apart(m, stream):
            m.launch(stream, 800)
            m.work(5000)

        def both_ways(m, stream):
            m.copy(stream, 800, upload=stream % 2)

        for each in side_by_side, own_events, wait_after_both, far_apart, both_ways:
            with self.subTest(each.__name__):
                self.assertEqual(self.concurrency(two_streams, each=each), [])

    def test_streams_that_never_exist_together(self):
        def program(m):
            for _ in range(STEPS):
                m.timeline.call("cudaStreamCreate", m.now, m.now + 1)
                m.work(1)
                stream = m.stream()
                m.launch(stream, 800)
                m.synchronize(stream)

        self.assertEqual(self.concurrency(program), [])

    def test_a_busy_copy_engine_is_no_finding_while_kernels_overlap_it(self):
        def each(m, stream):
            m.copy(stream, 800, upload=True)
            m.launch(stream, 700)

        self.assertEqual(self.concurrency(two_streams, each=each), [])

    def test_a_pipeline_whose_events_leave_it_overlapping(self):
        def program(m):
            copies, kernels = m.stream(), m.stream()
            for _ in range(STEPS):
                m.copy(copies, 500, upload=True)
                m.record(1, copies)
                m.stream_wait(kernels, 1)
                m.launch(kernels, 450)

        self.assertEqual(self.concurrency(program), [])
