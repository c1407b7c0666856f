"""Predicted savings against the true ones of simulated programs, and what is said of them."""

from harness import Case
from machine import FULL, Machine, Replay, line, simulate
from timeline import ALLOCATED, BLOCKING, RELEASED, Timeline

STEPS = 40
ITEM = "train app.py:7 > at::native::item(at::Tensor const&) @/lib/torch/lib/libtorch_cpu.so"


def free_in_loop(m, fixed=False, streams=1, host=0, blocks=1, then_synchronize=False):
    queues = [m.stream() for _ in range(streams)]
    for _ in range(STEPS):
        for stream in queues:
            if not fixed:
                m.malloc()
            m.launch(stream, 1000, blocks=blocks)
            if not fixed:
                m.free(line(10))
            if then_synchronize:
                m.synchronize(stream, line(11))
        m.work(host)


class Savings(Case):
    def at(self, report, number):
        [finding] = [f for f in report["findings"] if f["site"]["line"] == number
                     and f["kind"] not in ("alloc-churn", "slow-copy", "host-work", "launch-bound")]
        return finding

    def words(self, timeline):
        return " ".join(self.report(timeline, "--top", "20").split())

    def check_pair(self, program, number, tracer=0, **arguments):
        """The total and the finding on that line must be within 3% of the run of the truth."""
        timeline, _ = simulate(program, tracer, **arguments)
        faulty = simulate(program, **arguments)[1]
        truth = faulty - simulate(program, fixed=True, **arguments)[1]
        report = self.analyze(timeline)
        self.assertAlmostEqual(self.at(report, number)["saving_ns"], truth, delta=0.03 * faulty)
        self.assertAlmostEqual(report["total"]["saving_ns"], truth, delta=0.03 * faulty)
        return timeline, truth / faulty

    def test_a_free_between_cpu_and_gpu_work(self):
        self.assertGreater(self.check_pair(free_in_loop, 10, host=600)[1], 0.35)

    def test_a_free_that_serializes_streams(self):
        timeline, gain = self.check_pair(free_in_loop, 10, streams=4)
        self.assertGreater(gain, 0.7)
        self.assertIn("kept 4 streams from overlapping", self.words(timeline))
        self.assertEqual(self.findings(timeline, "no-overlap"), [])

    def test_kernels_that_fill_the_gpu_do_not_overlap(self):
        timeline, gain = self.check_pair(free_in_loop, 10, streams=4, blocks=FULL)
        self.assertLess(gain, 0.06)
        self.assertIn("the GPU stays busy", self.words(timeline))
        self.assertNotIn("from overlapping", self.words(timeline))

    def test_kernels_that_take_half_of_it_overlap_in_pairs(self):
        timeline, length = simulate(free_in_loop, streams=4, blocks=100)
        saving = self.analyze(timeline)["total"]["saving_ns"]
        self.assertAlmostEqual(length - saving, STEPS * 2e6, delta=0.05 * STEPS * 2e6)

    def test_a_wait_that_only_moves_costs_nothing(self):
        timeline, gain = self.check_pair(free_in_loop, 10, then_synchronize=True)
        self.assertLess(gain, 0.05)
        self.assertRegex(self.words(timeline),
                         r"costs (next to )?nothing: .* wait in cudaStreamSynchronize \(app.cu:11\)")

    def test_two_waits_that_pay_only_together(self):
        def program(m, fixed=False):
            stream = m.stream()
            for _ in range(STEPS):
                m.launch(stream, 1000)
                if not fixed:
                    m.free(line(10))
                    m.free(line(11))
                m.work(800)

        timeline, faulty = simulate(program)
        report = self.analyze(timeline)
        self.assertLess(self.at(report, 10)["saving_ns"], 0.02 * faulty)
        self.assertAlmostEqual(report["total"]["saving_ns"],
                               faulty - simulate(program, fixed=True)[1], delta=0.03 * faulty)
        self.assertIn("pays only together with cudaFree (app.cu:11)", self.words(timeline))

    def test_a_synchronize_that_was_asked_for_is_not_in_the_total(self):
        timeline, faulty = simulate(free_in_loop, then_synchronize=True, host=800)
        self.assertLess(self.analyze(timeline)["total"]["saving_ns"], 0.04 * faulty)
        self.assertIn("can do without its synchronize", self.words(timeline))
        timeline, faulty = simulate(free_in_loop, fixed=True, then_synchronize=True, host=800)
        report = self.analyze(timeline)
        self.assertEqual(report["total"]["saving_ns"], 0)
        self.assertGreater(self.at(report, 11)["saving_ns"], 0.4 * faulty)

    def test_savings_do_not_add(self):
        def program(m, fixed=False):
            stream = m.stream()
            for _ in range(STEPS):
                for number, kernel, host in (10, 1000, 100), (11, 100, 1000):
                    m.launch(stream, kernel)
                    if not fixed:
                        m.free(line(number))
                    m.work(host)

        timeline, faulty = simulate(program)
        report = self.analyze(timeline)
        total = report["total"]["saving_ns"]
        self.assertAlmostEqual(total, faulty - simulate(program, fixed=True)[1], delta=0.03 * faulty)
        self.assertGreater(total, 2 * sum(self.at(report, n)["saving_ns"] for n in (10, 11)))

    def test_ranked_by_saving_and_not_by_blocked_time(self):
        def program(m):
            stream = m.stream()
            for number, kernel, host in (10, 5000, 0), (11, 500, 500):
                for _ in range(STEPS):
                    m.launch(stream, kernel)
                    m.free(line(number))
                    m.work(host)
                m.synchronize(at=line(20 + number))

        first, second = self.findings(simulate(program)[0], "free-sync")
        self.assertEqual(first["site"]["line"], 11)
        self.assertGreater(second["blocked_ns"], first["blocked_ns"])

    def test_reads_in_a_loop_are_batched(self):
        def program(m, fixed=False):
            stream = m.stream(BLOCKING)
            for _ in range(STEPS):
                m.work(700)
                m.launch(stream, 1000)
                if fixed:
                    m.copy(stream, 50)
                else:
                    m.copy(m.legacy, 50, line(10), pinned=False, name="cudaMemcpy")

        timeline, gain = self.check_pair(program, 10)
        self.assertGreater(gain, 0.35)
        self.assertIn("read them later", self.words(timeline))

    def test_a_result_that_is_read_once_cannot_be_put_off(self):
        def program(m):
            m.launch(m.legacy, 50000)
            m.copy(m.legacy, 50, line(10), pinned=False, name="cudaMemcpy")
            m.work(50000)
            m.launch(m.legacy, 10)

        timeline = simulate(program)[0]
        self.assertEqual(self.at(self.analyze(timeline), 10)["saving_ns"], 0)
        self.assertIn("the CPU needs the data", self.words(timeline))

    def test_pinning_speeds_up_large_copies(self):
        def program(m, fixed=False, shows_speed=True):
            if shows_speed:
                m.copy(m.legacy, 1000, upload=True, bytes=10 ** 7)
            for _ in range(2 * STEPS):
                m.launch(m.legacy, 1000)
                m.copy(m.legacy, 1000 if fixed else 3000, line(10), pinned=fixed, bytes=10 ** 7)

        timeline, gain = self.check_pair(program, 10)
        self.assertGreater(gain, 0.45)
        self.assertIsNone(self.analyze(timeline)["total"]["saving_low_ns"])
        timeline, length = simulate(program, shows_speed=False)
        finding = self.at(self.analyze(timeline), 10)
        self.assertLess(finding["saving_low_ns"], 0.01 * length)
        self.assertAlmostEqual(finding["saving_high_ns"], 0.7 * length, delta=0.02 * length)
        self.assertIn("does not show how fast pinned memory is", self.words(timeline))

    def test_the_cpu_gets_no_further_ahead_than_the_launch_queue(self):
        def program(m):
            for _ in range(4000):
                m.launch(m.legacy, 1000)
                m.free(line(10))
            m.work(4_000_000)
            m.launch(m.legacy, 10)

        self.assertAlmostEqual(self.at(self.analyze(simulate(program)[0]), 10)["saving_ns"], 1.15e9,
                               delta=0.1e9)

    def test_a_copy_and_its_synchronize_on_one_line_are_one_fix(self):
        def program(m, fixed=False):
            for _ in range(STEPS):
                m.work(700)
                m.launch(m.legacy, 1000)
                if not fixed:
                    m.copy(m.legacy, 2, ITEM, pinned=False)
                    m.synchronize(m.legacy, ITEM)

        self.assertGreater(self.check_pair(program, 7)[1], 0.35)

    def test_the_tracers_cost_is_taken_out(self):
        def program(m, fixed=False):
            stream = m.stream()
            for _ in range(STEPS):
                m.launch(stream, 1000)
                if not fixed:
                    m.free(line(10))
                m.work(300)

        timeline, _ = self.check_pair(program, 10, tracer=200)
        replay = self.analyze(timeline)["replay"]
        self.assertAlmostEqual(replay["untraced_ns"], simulate(program)[1], delta=STEPS * 3000)

    def test_threads_that_take_turns_keep_their_order(self):
        def program(m, fixed=False):
            backward = m.timeline.thread()
            for _ in range(STEPS):
                m.work(600)
                m.launch(m.legacy, 500)
                m.switch(backward, after=[1])
                m.work(300)
                m.launch(m.legacy, 1000)
                m.switch(1, after=[backward])
                m.launch(m.legacy, 100)
                if not fixed:
                    m.free(line(10))

        timeline, gain = self.check_pair(program, 10)
        self.assertGreater(gain, 0.25)
        self.assertIsNone(self.analyze(timeline)["replay"]["range_reason"])
        calls = Replay(self, self.save(timeline), 1).calls
        in_recorded_order = [times for _, times in sorted(calls.items())]
        self.assertEqual(in_recorded_order, sorted(in_recorded_order))

    def test_workers_that_are_joined_gain_only_what_the_slowest_does(self):
        def program(m, fixed=False):
            workers = {m.timeline.thread(): m.stream() for _ in range(2)}
            for _ in range(STEPS):
                m.launch(m.legacy, 5)
                for (worker, stream), host in zip(workers.items(), (700, 1400)):
                    m.switch(worker, after=[1])
                    m.launch(stream, 1000)
                    if host == 700 and not fixed:
                        m.copy(stream, 2, line(10), pinned=False)
                    m.work(host)
                    m.launch(stream, 5)
                m.switch(1, after=workers)

        self.assertLess(self.check_pair(program, 10)[1], 0.25)

    def test_a_watchdog_thread_does_not_hold_the_end(self):
        timeline, length = simulate(free_in_loop, host=600)
        alone = self.analyze(timeline)["total"]["saving_ns"]
        watchdog = timeline.thread()
        for start in range(500, int(length / 1000), 777):
            timeline.call("cudaEventRecord", start, start + 1, thread=watchdog, object=99)
        self.assertAlmostEqual(self.analyze(timeline)["total"]["saving_ns"], alone, delta=1000)

    def test_an_unrelated_thread_that_runs_on_makes_it_a_range(self):
        m = Machine()
        mine, other, stream = m.stream(), m.timeline.thread(), m.stream()
        for _ in range(STEPS):
            m.launch(mine, 1000)
            m.copy(mine, 2, line(10), pinned=False)
            m.work(700)
        end = m.now
        m.switch(other)
        while m.now < end:
            m.launch(stream, 5)
            m.work(90)
        finding = self.at(self.analyze(m.timeline), 10)
        self.assertLess(finding["saving_ns"], 0.02 * end * 1000)
        self.assertGreater(finding["saving_high_ns"], 0.35 * end * 1000)
        self.assertIn("another thread or process runs on", self.words(m.timeline))

    def test_a_thread_that_runs_until_it_is_joined_makes_it_a_range(self):
        m = Machine()
        mine, loader, its = m.stream(), m.timeline.thread(), m.stream()
        for _ in range(STEPS):
            m.switch(1)
            m.launch(mine, 1000)
            m.copy(mine, 2, line(10), pinned=False)
            m.work(700)
            now = m.now
            m.switch(loader)
            while m.now < now:
                m.launch(its, 5)
                m.work(90)
        m.switch(1)
        m.synchronize()
        m.switch(loader)
        m.work(500)
        m.launch(its, 5)
        length = m.finish() * 1000
        finding = self.at(self.analyze(m.timeline), 10)
        self.assertLess(finding["saving_ns"], 0.02 * length)
        self.assertGreater(finding["saving_high_ns"], 0.35 * length)

    def test_buffers_that_are_made_again_and_again(self):
        def program(m, fixed=False):
            for _ in range(3000):  # small buffers are churn once they cost 100 ms in all
                if not fixed:
                    m.malloc(line(10))
                    m.timeline.memory(ALLOCATED, m.now, m.address, 4096, at=line(10), call=m.last_call)
                    m.free(line(11))
                    m.timeline.memory(RELEASED, m.now - 20, m.address, at=line(11), call=m.last_call)
                m.launch(m.legacy, 5)
                m.work(20)

        timeline, faulty = simulate(program)
        report = self.analyze(timeline)
        [finding] = [f for f in report["findings"] if f["kind"] == "alloc-churn"]
        truth = faulty - simulate(program, fixed=True)[1]
        self.assertAlmostEqual(finding["saving_ns"], truth, delta=0.05 * faulty)
        self.assertEqual(report["total"]["saving_ns"], finding["saving_ns"])

    def test_a_saving_across_a_collective_is_a_range(self):
        def program(m, name):
            stream = m.stream()
            for _ in range(STEPS):
                m.launch(stream, 1000)
                m.free(line(10))
                m.work(600)
                m.launch(stream, 100, name=name)

        timeline, length = simulate(program, name="ncclDevKernel_AllReduce_Sum_f32_RING_LL")
        report = self.analyze(timeline)
        finding = self.at(report, 10)
        self.assertLess(finding["saving_low_ns"], 0.02 * length)
        self.assertGreater(finding["saving_high_ns"], 0.3 * length)
        self.assertIn("NCCL", report["replay"]["range_reason"])
        self.assertIn("NCCL collectives wait for the other ranks", self.words(timeline))
        plain = self.at(self.analyze(simulate(program, name="reduce")[0]), 10)
        self.assertEqual((plain["saving_ns"], plain["saving_low_ns"]), (finding["saving_ns"], None))

    def test_a_polling_loop_shrinks_with_the_work_that_it_waits_for(self):
        t = Timeline()
        stream = t.stream()
        first = t.launch(0, (7, 1007), stream)
        t.call("cudaEventRecord", 6, 8, stream=stream, object=1)
        for start in range(10, 1001, 10):
            t.call("cudaEventQuery", start, start + 1, object=1, result=600)
        t.call("cudaEventQuery", 1010, 1011, object=1)
        t.launch(1100, (1107, 1207), stream)
        self.assertEqual(Replay(self, self.save(t), 0, first, -500000).duration, 707000)

    def test_a_lock_wait_goes_with_the_wait_that_held_the_lock(self):
        t = Timeline()
        loader, mine, its = t.thread(), t.stream(), t.stream()
        t.launch(0, (7, 17), mine)
        t.launch(2, (9, 5009), its, thread=loader)
        t.call("cudaFree", 10, 5020, line(10), thread=loader, object=1)
        t.launch(100, (5027, 9027), mine, end=5025, at=line(20))
        t.call("cudaStreamSynchronize", 5030, 9030, stream=mine)
        report = self.analyze(t)
        self.assertEqual(self.at(report, 20)["kind"], "lock-wait")
        for number in 10, 20:
            self.assertAlmostEqual(self.at(report, number)["saving_ns"], 4e6, delta=5e4)

    def test_only_waits_in_the_range_are_fixed(self):
        m = Machine()
        for name in "first", "second":
            start = m.now
            free_in_loop(m, host=600)
            m.synchronize()
            m.timeline.range(name, start, m.now)
        whole = self.analyze(m.timeline)["total"]["saving_ns"]
        half = self.analyze(m.timeline, "--range", "second")["total"]["saving_ns"]
        self.assertAlmostEqual(half, whole / 2, delta=whole / 50)

    def test_an_early_fix_keeps_its_saving_through_a_long_run(self):
        def program(m, fixed=False):
            free_in_loop(m, fixed, host=600)
            for step in range(5000):
                m.launch(m.legacy, 8)
                if step % 100 == 0:
                    m.synchronize()

        self.check_pair(program, 10)

    def test_a_wait_for_work_whose_record_was_lost_is_no_saving(self):
        timeline, length = simulate(free_in_loop)
        timeline.db.execute("DELETE FROM gpu_op WHERE start_ns > ?", [length / 2])
        self.assertLess(self.analyze(timeline)["total"]["saving_ns"], 0.05 * length)

    def test_nor_is_a_wait_for_work_that_is_never_recorded(self):
        t = Timeline()
        for start in range(0, 50000, 5000):
            t.launch(start, (start + 7, start + 1000))
            t.call("cudaLaunchHostFunc", start + 6, start + 9, stream=t.legacy)
            t.call("cudaStreamSynchronize", start + 10, start + 4990, ITEM, stream=t.legacy)
        self.assertLess(self.analyze(t)["total"]["saving_ns"], 12e6)

    def test_a_trace_without_gpu_work_has_no_savings(self):
        t = Timeline(recorded=("calls", "stacks"), mode="light")
        t.call("cudaFree", 10, 9000, line(10), object=1)
        report = self.analyze(t)
        self.assertEqual([report["total"]["saving_ns"], report["replay"]["replayed_ns"],
                          self.at(report, 10)["saving_ns"], self.at(report, 10)["gpu_idle_ns"]],
                         [None] * 4)
        self.assertEqual(report["gpu_time"], [])

    def test_what_if_shows_the_fixed_program(self):
        timeline, _ = simulate(free_in_loop, streams=2)
        replay = Replay(self, self.save(timeline), 1)
        self.assertAlmostEqual(replay.duration, simulate(free_in_loop, fixed=True, streams=2)[1],
                               delta=100000)
        (_, first_end), (second_start, _) = list(replay.ops.values())[-2:]
        self.assertLess(second_start, first_end - 900000)
        # The first buffer is still allocated and freed.
        self.assertEqual(len(replay.calls), 2 * STEPS + 3)
