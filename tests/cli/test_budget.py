"""The time budget, the findings that it leads to, their prices, and what the verdict claims."""

from budget import check_sums, share, shown
from harness import RECORDINGS, SHARED, Case, needs_shared
from machine import Machine, line, random_program, simulate
from timeline import MIB, Timeline

STEPS = 40


class Sums(Case):
    def test_on_generated_programs(self):
        for seed in range(90):
            timeline, _ = simulate(random_program, seed=seed)
            for options in ((), ("--range", "step" if seed % 3 == 0 else "part0x")):
                with self.subTest(seed=seed, options=options):
                    check_sums(self, self.analyze(timeline, *options))

    def check_files(self, paths):
        self.assertGreater(len(paths), 20)
        for path in paths:
            with self.subTest(path.name):
                check_sums(self, self.analyze(path))

    def test_on_every_recording(self):
        self.check_files(sorted(RECORDINGS.glob("*.gputrace.gz")))

    @needs_shared
    def test_on_other_peoples_traces(self):
        self.check_files([path for pattern in ("*.json.gz", "*.sqlite.gz", "*.gputrace.gz")
                          for path in sorted(SHARED.rglob(pattern))])

    def test_rows_are_averaged_over_the_gpus_that_work_in_the_window(self):
        t = Timeline()
        second, idle = (t.stream(context=t.context(device=t.device())) for _ in range(2))
        t.launch(0, (10, 20), idle)
        for start in range(1000, 11_000, 1000):
            t.range("step", start, start + 1000)
            t.launch(start, (start + 10, start + 810), at=line(10))
            t.launch(start + 6, (start + 20, start + 420), second, at=line(11))
        report = self.analyze(t)
        check_sums(self, report)
        self.assertEqual((report["window"]["gpu_busy_ns"], share(report, "gpu-work")), (6_000_000, 0.6))


class Rows(Case):
    def loop(self, step, *options):
        m = Machine()
        for _ in range(STEPS):
            step(m)
        m.finish()
        self.timeline = m.timeline
        return self.analyze(m.timeline, *options)

    def kinds(self, step):
        return [found["kind"] for found in shown(self.loop(step))]

    def test_host_work_is_named_by_the_lines_on_either_side(self):
        def step(m, host=3000):
            m.work(host)
            m.launch(m.legacy, 500, line(10), name="a")
            m.launch(m.legacy, 500, line(11), name="b")
        report = self.loop(step)
        row = report["budget"][0]
        self.assertEqual((row["cause"], row["from_site"]["line"], row["site"]["line"], row["finding"]),
                         ("host-work", 11, 10, 1))
        self.assertAlmostEqual(share(report, "host-work"), 2 / 3, delta=0.01)
        self.assertAlmostEqual(report["findings"][0]["saving_ns"], row["ns"], delta=0.01 * row["ns"])
        self.assertIn("from app.cu:11 to 10", self.report(self.timeline))
        self.assertEqual(self.kinds(lambda m: step(m, 900)), [], "the queue hides it")

    def test_a_slow_call_is_named(self):
        def step(m):
            m.launch(m.legacy, 50, line(10))
            m.work(100)
            m._call("cudaGetDeviceProperties", m.now, m.now + 2000, line(11))
        row = self.loop(step)["budget"][0]
        self.assertEqual((row["text"], row["site"]["line"]), ("inside cudaGetDeviceProperties", 11))

    def test_ranges_tell_of_compiling_and_loading(self):
        for name, kind in (("XlaCompile:#module=f#", "compile"), ("prepare", "host-work"),
                           ("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", "loader-wait")):
            def step(m, name=name):
                m.timeline.range(name, m.now + 1, m.now + 3000)
                m.work(3000)
                m.launch(m.legacy, 500, line(10))
            self.assertEqual(self.kinds(step), [kind])

    def upload(self, m, pinned=False, kernel=1500):
        m.copy(m.legacy, 330 if pinned else 1500, line(10), upload=True, pinned=pinned, bytes=16 * MIB)
        m.launch(m.legacy, kernel, line(11))
        m.synchronize(m.legacy, line(12))

    def test_a_pageable_upload_that_waits_for_nothing_is_a_slow_copy(self):
        report = self.loop(self.upload)
        found, = shown(report)
        self.assertEqual((found["kind"], found["site"]["line"], found["hidden"]), ("slow-copy", 10, False))
        self.assertAlmostEqual(share(report, "slow-copy"), 0.5, delta=0.01)
        self.assertAlmostEqual(found["saving_ns"], STEPS * 1_170_000, delta=STEPS * 30_000)
        self.assertEqual(report["total"]["saving_ns"], 0)
        self.assertGreater(report["window"]["saving_ns"], STEPS * 1_100_000)

    def test_a_copy_that_is_pinned_or_takes_little_is_not(self):
        self.assertEqual(self.kinds(lambda m: self.upload(m, pinned=True, kernel=300)), [])
        self.assertEqual(self.kinds(lambda m: self.upload(m, kernel=90_000)), [])

    def test_nor_is_one_that_is_made_once(self):
        m = Machine()
        self.upload(m)
        self.assertEqual(self.findings(m.timeline, "slow-copy"), [])

    def test_many_tiny_copies_are_slow_and_one_a_step_is_not(self):
        def step(m, copies):
            m.launch(m.legacy, 30, line(9), name="first")
            for _ in range(copies):
                m.copy(m.legacy, 3, line(10), upload=True, bytes=256)
            m.launch(m.legacy, 3, line(11), name="last")
        self.assertIn("tiny", shown(self.loop(lambda m: step(m, 50)))[0]["title"])
        self.assertNotIn("slow-copy", self.kinds(lambda m: step(m, 1)))

    def test_values_that_a_library_reads_are_no_tiny_copies(self):
        def step(m):
            m.launch(m.legacy, 3, line(9), name="first")
            for _ in range(50):
                m.copy(m.legacy, 3, "main app.py:10 > solve /env/site-packages/ode/run.py:5", bytes=1)
            m.launch(m.legacy, 3, line(11), name="last")
        self.assertNotIn("slow-copy", self.kinds(step))

    def test_there_and_back_within_a_step_is_slow_and_across_two_is_not(self):
        def step(m, order):
            for part in order:
                if part in "ab":
                    m.launch(m.legacy, 300, line(ord(part)), name=part)
                else:
                    m.copy(m.legacy, 300, line(ord(part)), upload=part == "U", bytes=16 * MIB)
        self.assertIn("comes back", shown(self.loop(lambda m: step(m, "aDUb")))[0]["title"])
        self.assertEqual(self.kinds(lambda m: step(m, "UabD")), [])


class Prices(Case):
    def compare(self, program):
        """The report, and the true saving in its window."""
        timeline, length = simulate(program)
        self.timeline = timeline
        report = self.analyze(timeline)
        check_sums(self, report)
        return report, length - simulate(program, fixed=True)[1]

    def test_waits_that_pay_only_together_are_one_finding_with_one_price(self):
        for waits in 2, 7, 25:
            def program(m, fixed=False, waits=waits):
                other = m.stream()
                for _ in range(STEPS):
                    for number in range(waits):
                        if not fixed:
                            m.malloc(line(200 + number))
                        m.launch(other, 200, line(100 + number), name=f"kernel{number}")
                        if not fixed:
                            m.free(line(10 + number))
                    m.work(200 * waits)
            report, truth = self.compare(program)
            self.assertAlmostEqual(report["window"]["saving_ns"], truth, delta=0.06 * truth)
            self.assertLess(share(report, "host-work"), 0.12, "the waits keep it from overlapping")
            self.assertLessEqual(len([found for found in shown(report) if found["hidden"]]), 3)

    def test_separate_causes_have_separate_prices_that_add_up(self):
        def program(m, fixed=False):
            for _ in range(STEPS):
                for number, host in (10, 600), (20, 300):
                    m.launch(m.legacy, 1000, line(number), name=f"kernel{number}")
                    if not fixed:
                        m.free(line(number + 1))
                    m.work(host)
        report, truth = self.compare(program)
        self.assertEqual([found["site"]["line"] for found in shown(report)], [11, 21])
        self.assertAlmostEqual(report["window"]["saving_ns"], truth, delta=0.04 * truth)

    def test_a_wait_at_start_up_is_no_part_of_the_headline(self):
        def program(m, idle):
            m.work(idle)
            m.launch(m.legacy, 50_000, line(2), name="fill")
            m.free(line(3))
            m.work(50_000)
            for _ in range(STEPS):
                m.launch(m.legacy, 1000, line(10), name="a")
                m.launch(m.legacy, 1000, line(11), name="b")
        for idle, minor in (5_000_000, True), (0, False):
            timeline, _ = simulate(program, idle=idle)
            report = self.analyze(timeline)
            found, = self.findings(timeline, "free-sync")
            self.assertEqual((found["startup"], found["minor"], report["window"]["saving_ns"]), (True, minor, 0))
            self.assertGreater(report["total"]["saving_ns"], 49_000_000)
            self.assertEqual("app.cu:3" in self.report(timeline), not minor)
            self.assertIn("app.cu:3", self.report(timeline, "--all"))

    def test_both_halves_of_a_churn_lead_to_its_one_finding(self):
        for name in "alloc-churn", "handles":
            report = self.analyze(RECORDINGS / f"{name}-faulty.gputrace.gz")
            self.assertGreater(share(report, shown(report)[0]["kind"]), 0.6)
            self.assertLess(share(report, "host-work"), 0.1)

    def test_calls_are_counted_beside_those_that_waited(self):
        m = Machine()
        for step in range(STEPS):
            m.launch(m.legacy, 1000, line(10))
            m.work(2000 if step % 4 else 0)
            m.free(line(11))
            m.work(500)
        found, = self.findings(m.timeline, "free-sync")
        self.assertEqual((found["count"], found["calls"]), (10, 40))
        self.assertIn("10 of 40 calls waited", self.report(m.timeline))


class Verdict(Case):
    def busy(self, name="kernel", delay=0, **meta):
        t = Timeline(**meta)
        for start in range(0, 20_000, 1000):
            t.launch(start, (start + 10 + delay, start + 1005), at=line(10), name=name)
        return t

    def is_clear(self, trace):
        text, clear = self.report(trace), self.analyze(trace)["window"]["all_clear"]
        self.assertEqual(("nothing else to fix" in text, "keeps it this way" in text), (clear, clear), text)
        return clear

    def test_a_busy_gpu_and_a_whole_trace_get_an_all_clear(self):
        self.assertTrue(self.is_clear(self.busy()))

    def test_nothing_else_does(self):
        no_work = Timeline()
        no_work.malloc(0, 4096, 4096, line(3))
        dropped = self.busy()
        dropped.add("counter", name="dropped", value=5)
        leaking = self.busy()
        leaking.malloc(0, 1 << 40, 1024 * MIB, line(3))
        for step in range(20):
            leaking.malloc(step * 1000 + 100, 4096 * (step + 1), 4096, line(11))
        cases = {"small leak": leaking, "idle": self.busy(delay=800), "no work": no_work, "dropped": dropped,
                 "incomplete": self.busy(state="incomplete"), "failed": self.busy(exit_status=1),
                 "no calls": self.busy(recorded=("gpu_ops",)), "light": self.busy(mode="light"),
                 "collectives": self.busy("ncclDevKernel_AllReduce_Sum_f32_RING_LL")}
        for name, trace in cases.items():
            with self.subTest(name):
                self.assertFalse(self.is_clear(trace))
