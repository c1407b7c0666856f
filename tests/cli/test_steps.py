"""What marks a program's steps, how long they are, and which of them are warm-up."""

import random
from itertools import islice

from harness import Case
from machine import Machine, line
from timeline import Timeline

LAYER = "main app.py:5 > Module.forward /env/site-packages/torch/nn/module.py:{}"


def marked(name="step", steps=6):
    """Steps of 1 ms from 10 ms on, each a kernel and a free."""
    t = Timeline()
    for step in range(steps):
        start = 10_000 + step * 1000
        if name:
            t.range(name.format(step), start, start + 990)
        t.launch(start, (start + 10, start + 500), at=line(10))
        t.free(start + 20, 0x1000, line(11), end=start + 520)
    return t


def planted(seed):
    """A machine that has run a random loop, how many steps it has, and how many are warm-up."""
    rng, m = random.Random(seed), Machine()
    at = line if rng.random() < 0.7 else lambda number: None
    steps, warm_up, body = rng.randint(24, 150), rng.randint(0, 3), rng.randint(3, 12)
    every, layers = rng.randint(6, 12), rng.choice([0, 0, 4, 12])
    phase, reads, uploads = rng.randrange(every), rng.random() < 0.5, rng.random() < 0.5
    for _ in range(rng.choice([0, 5, 40])):
        m.copy(m.legacy, 20, at(2), upload=True, name="cudaMemcpy")
    m.launch(m.legacy, 100, at(3), name="fill")
    for step in range(steps):
        m.work(rng.uniform(900, 1100))
        if uploads:
            m.copy(m.legacy, 10, at(9), upload=True)
        for kernel in range(body):
            m.launch(m.legacy, rng.uniform(8, 12), at(10 + kernel), name=f"kernel{kernel}")
            for _ in range(layers if kernel == 1 else 0):
                m.launch(m.legacy, 5, at(50), name="product")
                m.launch(m.legacy, 5, at(51), name="activation")
            if step < warm_up and kernel == 0:
                m.work(rng.uniform(20_000, 90_000))
        if reads:
            m.synchronize(m.legacy, at(30))
        if step % every == phase:
            m.launch(m.legacy, 10, at(40), name="mean")
            m.copy(m.legacy, 2, at(41), name="cudaMemcpy")
            m.work(rng.uniform(0, 3000))
    m.finish()
    return m, steps, warm_up


class Marks(Case):
    def steps(self, t, *options):
        trace = self.analyze(t, *options)["trace"]
        return trace["steps"], trace["step_name"]

    def test_a_repeated_range_marks_them_with_or_without_a_number(self):
        for name, stem in (("step", "step"), ("batch #{}", "batch"), ("trainStep", "trainStep"),
                           ("ITER_{}", "ITER")):
            self.assertEqual(self.steps(marked(name)), (6, stem))
        self.assertEqual(self.analyze(marked())["trace"]["first_step_ns"], 10_000_000)

    def test_else_the_calls_do_if_they_repeat_often_enough(self):
        self.assertEqual(self.steps(marked(None)), (6, None))
        self.assertEqual(self.analyze(marked(None))["trace"]["first_step_ns"], 10_000_000)
        self.assertEqual(self.steps(marked(None, 2)), (None, None))

    def test_step_picks_another_range(self):
        t = marked()
        t.range("epoch", 12_000, 20_000)
        self.assertEqual(self.steps(t, "--step", "epoch"), (1, "epoch"))

    def test_a_range_for_something_else_does_not(self):
        for name, every, span in (("checkpoint_writer", 6, (600, 990)), ("criterion", 1, (0, 15)),
                                  ("Optimizer.step#SGD.step", 2, (0, 990)), ("epoch", 10, (0, 9990)),
                                  ("XlaCompile:#module=jit_train_step#", 5, (600, 990))):
            t = marked(None, 30)
            for start in range(10_000, 40_000, 1000 * every):
                t.range(name, start + span[0], start + span[1])
            self.assertEqual(self.steps(t), (30, None), name)

    def test_autotuning_runs_are_no_steps(self):
        for compiling in True, False:
            t = marked(None)
            for start in range(0, 8000, 40):
                t.launch(start, (start + 7, start + 12), at=line(5), name="candidate")
                t.call("cudaStreamSynchronize", start + 20, start + 22, line(6), stream=t.legacy)
            if compiling:
                t.range("XlaCompile:#module=jit_f#", 0, 9000)
            self.assertEqual(self.steps(t)[0], 6 if compiling else 200)


class Loops(Case):
    def count(self, m):
        m.finish()
        return self.analyze(m.timeline)["trace"]["steps"]

    def test_the_planted_steps_and_warm_up_are_found(self):
        for seed in range(80):
            m, steps, warm_up = planted(seed)
            report = self.analyze(m.timeline)
            window = report["window"]
            with self.subTest(seed=seed):
                self.assertEqual((report["trace"]["steps"], window["kind"]), (steps, "steps"))
                # An odd step that comes next is slow too.
                self.assertIn(window["warm_up_steps"], (warm_up, warm_up + 1))
                self.assertEqual(window["steps"], steps - window["warm_up_steps"])
                self.assertAlmostEqual(window["step_ns"], 1_150_000, delta=200_000)

    def test_a_solver_that_checks_every_second_iteration(self):
        m = Machine()
        for iteration in range(100):
            for kernel in range(5):
                m.launch(m.legacy, 20, line(10 + kernel), name=f"kernel{kernel}")
            if iteration % 2:
                m.copy(m.legacy, 2, line(20), name="cudaMemcpy")
        self.assertEqual(self.count(m), 100)

    def test_a_loop_that_the_compiler_unrolled(self):
        m = Machine()
        for iteration in range(40):
            m.launch(m.legacy, 20, "main app.cu:10" if iteration % 2 else "copy app.cu:10")
        m.timeline.db.execute("UPDATE frame SET function = 1, offset = id")
        self.assertEqual(self.count(m), 40)

    def test_the_steps_of_all_epochs_count(self):
        m = Machine()
        for _ in range(5):
            m.launch(m.legacy, 5, line(8), name="zero")
            for _ in range(12):
                m.copy(m.legacy, 5, line(10), upload=True, name="cudaMemcpy")
                for kernel in range(4):
                    m.launch(m.legacy, 20, line(11 + kernel), name=f"kernel{kernel}")
            m.copy(m.legacy, 2, line(20), name="cudaMemcpy")
        self.assertEqual(self.count(m), 60)

    def test_launches_between_two_synchronizes_are_one_step(self):
        m = Machine()
        for _ in range(15):
            for _ in range(20):
                m.launch(m.legacy, 5, line(10), name="a")
                m.launch(m.legacy, 5, line(11), name="b")
            m.synchronize(m.legacy, line(12))
        self.assertEqual(self.count(m), 15)

    def test_layers_are_no_steps_however_often_the_model_runs(self):
        for passes, steps in (1, None), (9, 9):
            m = Machine()
            for _ in range(passes):
                m.launch(m.legacy, 5, LAYER.format(1), name="embed")
                for _ in range(12):
                    for kernel in range(3):
                        m.launch(m.legacy, 5, LAYER.format(2 + kernel), name=f"kernel{kernel}")
                m.launch(m.legacy, 5, LAYER.format(9), name="head")
            self.assertEqual(self.count(m), steps)

    def test_a_kernel_that_recurs_within_a_librarys_iteration_does_not_split_it(self):
        m = Machine()
        for _ in range(50):
            for number, kernel in enumerate("spmv scale add dot scale add norm scale add test".split()):
                m.launch(m.legacy, 5, LAYER.format(number + 1), name=kernel)
            m.synchronize(m.legacy, LAYER.format(20))
        self.assertEqual(self.count(m), 50)

    def test_autotuning_is_no_loop_before_the_steps_or_within_the_first(self):
        tuner = "main app.py:{} > Autotuner._bench /env/site-packages/triton/runtime/autotuner.py:150"
        for before, at in (True, tuner.format(3)), (False, tuner.format(5)), (False, LAYER.format(1)):
            m = Machine()
            for step in range(-before, 12):
                for _ in range(300 if step == -before else 0):
                    m.launch(m.legacy, 5, at, name="flush")
                    m.launch(m.legacy, 5, at, name="candidate")
                if step >= 0:
                    m.launch(m.legacy, 5, LAYER.format(2), name="best")
                    m.launch(m.legacy, 5, "main app.py:6", name="scale")
            self.assertEqual(self.count(m), 12, at)

    def test_layers_are_no_steps_where_the_calls_break_off(self):
        def run(m, steps, uploads):
            for _ in range(steps):
                yield uploads and m.copy(m.legacy, 5, line(9), upload=True)
                for _ in range(12):
                    yield m.launch(m.legacy, 2, line(10), name="product")
                    yield m.launch(m.legacy, 2, line(11), name="activation")
                yield m.synchronize(m.legacy, line(12))
        for uploads in True, False:
            m = Machine()
            list(islice(run(m, 31, uploads), 30 * 26 + 12))
            m.timeline.meta["state"] = "incomplete"
            self.assertIn(self.analyze(m.timeline)["trace"]["steps"], (30, 31))
        m = Machine()
        list(run(m, 4000, True))
        self.assertEqual(self.count(m), 4000, "only the first calls are searched")

    def test_a_long_check_every_few_steps_does_not_make_them_one(self):
        m = Machine()
        for step in range(60):
            m.launch(m.legacy, 20, line(10), name="a")
            m.launch(m.legacy, 20, line(11), name="b")
            for kernel in range(6 if step % 4 == 0 else 0):
                m.launch(m.legacy, 20, line(20 + kernel), name=f"check{kernel}")
        self.assertEqual(self.count(m), 60)

    def test_uploading_a_model_is_no_loop(self):
        m = Machine()
        for _ in range(100):
            m.copy(m.legacy, 20, line(2), upload=True, name="cudaMemcpy")
        for kernel in range(30):
            m.launch(m.legacy, 20, line(10 + kernel))
        self.assertIsNone(self.count(m))


class Window(Case):
    def window(self, t, *options):
        found = self.analyze(t, *options)["window"]
        return found["kind"], found["duration_ns"], found["steps"], found["step_ns"]

    def test_each_kind(self):
        self.assertEqual(self.window(marked()), ("steps", 5_990_000, 6, 1_000_000))
        self.assertEqual(self.window(marked(), "--range", "step"), ("range", 5_940_000, 6, 990_000))
        self.assertEqual(self.window(marked(None, 2)), ("gpu-work", 1_490_000, None, None))

    def test_a_range_that_is_part_of_each_step_has_no_steps(self):
        t = marked()
        for start in range(10_000, 16_000, 1000):
            t.range("forward", start, start + 400)
        self.assertEqual(self.window(t, "--range", "forward"), ("range", 2_400_000, None, None))

    def test_a_range_outside_the_main_loop_has_the_steps_of_its_own_loop(self):
        m = Machine()
        for number, steps, name in (10, 40, "first"), (20, 12, "second"):
            began = m.now
            for step in range(steps):
                m.launch(m.legacy, 100, line(number), name="a")
                m.work(900)
                m.launch(m.legacy, 100, line(number + 1), name="b")
                if step == 5:
                    m.timeline.range(f"{name} part", began, m.now)
            m.timeline.range(name, began, m.now + 1)
            m.work(1000)
        for name, steps in ("first", 40), ("first part", 6), ("second", 12), ("second part", 6):
            self.assertEqual(self.window(m.timeline, "--range", name)[2], steps, name)

    def test_steps_last_until_their_gpu_work_ends(self):
        for steps in 20, 3000:
            m = Machine()
            for _ in range(steps):
                m.launch(m.legacy, 599, line(10), name="a")
                m.launch(m.legacy, 399, line(11), name="b")
            m.finish()
            m.work(5000)
            m.launch(m.legacy, 9000, line(20), name="report")
            _, duration_ns, count, step_ns = self.window(m.timeline)
            self.assertEqual((count, step_ns), (steps, 1_000_000))
            self.assertAlmostEqual(duration_ns, steps * 1_000_000, delta=20_000)

    def test_a_slow_step_later_on_is_no_warm_up(self):
        m = Machine()
        for step in range(40):
            m.launch(m.legacy, 100, line(10), name="a")
            m.work(50_000 if step in (0, 20) else 900)
            m.launch(m.legacy, 100, line(11), name="b")
        report = self.analyze(m.timeline)
        self.assertEqual((report["window"]["warm_up_steps"], report["window"]["steps"]), (1, 39))
        text = self.report(m.timeline)
        self.assertIn("of 39 uneven steps", text)
        self.assertIn("in step 20", text)
        self.assertIn("1 step of warm-up took 50.1 ms", text)
