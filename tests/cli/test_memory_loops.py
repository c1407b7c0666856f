"""What loops do to memory: leak, growth, --between, alloc-churn and handle-churn."""

import random

from harness import SHARED, Case, needs_shared
from memory_timeline import *
from timeline import KIB, MARK, STREAM_ORDERED


class Loops(Case):
    def found(self, t, *kinds, options=()):
        return [(f["kind"], f["site"]["line"], f["count"])
                for f in self.analyze(t, *options)["findings"] if f["kind"] in kinds]


class Piles(Loops):
    def piles(self, t):
        return self.found(t, "leak", "growth")

    def leaking(self, steps=50, name="step", every=1, t=None):
        t = t or Program()
        t.take(GIB, line(1))
        kept = []
        for step in t.steps(steps, name):
            for address in [t.take(MIB, line(2)) for _ in range(20)]:
                t.give(address)
            if step % every == 0:
                kept.append(t.take(4 * KIB, line(3)))
            t.work()
        return t, kept

    def test_one_small_buffer_among_a_thousand_proper_frees(self):
        t, _ = self.leaking()
        self.assertEqual(self.piles(t), [("leak", 3, 50)])
        self.assertEqual(self.findings(t, "leak")[0]["bytes"], 200 * KIB)
        self.assertEqual(places(self.analyze(t)["held_at_exit"]), [(1, GIB)])
        self.assertIn("4.00 KiB in each of 50 steps", self.report(t, "--all"))

    def test_it_needs_no_ranges_and_no_kernels(self):
        light = Program(recorded=("calls", "stacks", "allocations"), mode="light")
        for t in (Program(), light):
            self.assertEqual(self.piles(self.leaking(name=None, t=t)[0]), [("leak", 3, 50)])

    def test_a_leak_through_a_helper_is_told_from_its_other_uses(self):
        t, chance = Program(), random.Random(2)
        helper = "main app.cu:{} > device_floats util.cu:9".format
        t.take(GIB, helper(1))
        batch = t.take(MIB, helper(2))
        for _ in t.steps(50):
            t.give(batch)
            batch = t.take(chance.randint(1, GIB), helper(2))
            t.take(KIB, helper(3))
            t.work()
        leak, = self.findings(t, "leak", "growth")
        self.assertEqual((leak["count"], leak["bytes"]), (50, 50 * KIB))
        self.assertIn("app.cu:3", leak["detail"])

    def test_a_leak_in_every_tenth_step(self):
        self.assertEqual(self.piles(self.leaking(steps=200, every=10)[0]), [("leak", 3, 20)])

    def test_a_reset_does_not_free_it(self):
        t, kept = self.leaking()
        t.set("context", destroyed_ns=ns(t.wait()))
        for address in kept:
            t.memory(RELEASED, t.now, address)
        self.assertEqual(self.piles(t), [("leak", 3, 50)])

    def test_what_is_freed_at_the_end_is_growth(self):
        t, kept = self.leaking()
        for address in kept:
            t.give(address)
        self.assertEqual(self.piles(t), [("growth", 3, 50)])

    def test_a_killed_program_might_have_freed_it(self):
        t, _ = self.leaking()
        t.set("process", exited=0)
        self.assertEqual(self.piles(t), [("growth", 3, 50)])
        self.assertEqual(self.analyze(t)["held_at_exit"], [])

    def test_one_buffer_that_gets_larger(self):
        t = Program()
        address = t.take(MIB, line(2))
        for step in t.steps(30):
            t.give(address)
            address = t.take((step + 2) * MIB, line(2))
            t.work()
        self.assertEqual(self.piles(t), [("growth", 2, 1)])

    def test_tensors_kept_in_a_list(self):
        t = Program()
        pool = t.pool(PYTORCH)
        for step in t.steps(12):
            base = t.take(2 * MIB, script(4))
            t.piece(pool, base, 2 * MIB, script(4))
            t.work()
        self.assertEqual(self.piles(t), [("growth", 4, 12)])
        self.assertIn(".detach()", self.findings(t, "growth")[0]["fix"])

    def test_the_layers_of_one_forward_pass_do_not_pile_up(self):
        t = Program()
        pool = t.pool(PYTORCH)
        for layer in range(80):
            t.piece(pool, layer << 20, MIB, script(4))
            t.work()
        self.assertEqual(self.piles(t), [])

    def test_setting_up_in_a_loop_is_no_leak(self):
        for name, steps, took in (("step", 100, 20), (None, 100, 20), (None, 1, SECOND)):
            t = Program()
            for _ in range(150):
                t.take(MIB, line(1))
                t.work()
            for _ in t.steps(steps, name):
                t.work(took)
            self.assertEqual(self.piles(t), [])
            self.assertEqual(places(self.analyze(t)["held_at_exit"]), [(1, 150 * MIB)])

    def test_another_processs_steps_do_not_count(self):
        t = Program()
        late = t.process()
        for _ in t.steps(50):
            t.work()
            t.take(MIB, line(1), thread=late)
        for _ in range(200):
            t.work(thread=late)
        self.assertEqual(self.piles(t), [])

    def test_a_cache_that_fills_and_then_stays_is_no_leak(self):
        t, cache = Program(), []
        for _ in t.steps(100):
            cache.append(t.take(MIB, line(2)))
            if len(cache) > 60:
                t.give(cache.pop(0))
            t.work()
        self.assertEqual(self.piles(t), [])

    def test_sizes_that_vary_at_random_do_not_grow(self):
        t, chance, held = Program(), random.Random(1), {}
        for _ in t.steps(24):
            for site in range(1, 200):
                if site in held:
                    t.give(held[site])
                held[site] = t.take(chance.randint(1, GIB), line(site))
            t.work()
        self.assertEqual(self.piles(t), [])


class Between(Loops):
    def program(self):
        t = Program()
        old = t.take(5 * MIB, line(1))
        t.take(MIB, line(2))
        t.checkpoint("before")
        t.give(old)
        t.give(t.take(9 * MIB, line(3)))
        t.take(3 * KIB, line(4))
        later = t.take(2 * MIB, line(5))
        t.checkpoint("after", MARK)
        t.give(later)
        t.take(7, line(6))
        return t

    def test_it_lists_the_changes_and_only_what_is_never_freed_leaks(self):
        options = ("--between", "before", "after")
        between = self.analyze(self.program(), *options)["between"]
        self.assertEqual(places(between["changes"]), [(5, 2 * MIB), (4, 3 * KIB), (1, -5 * MIB)])
        self.assertEqual(between["bytes"], 3 * KIB - 3 * MIB)
        self.assertEqual(self.found(self.program(), "leak", options=options), [("leak", 4, 1)])
        self.assertIn("+3.00 KiB  GPU 0    app.cu:4", self.report(self.program(), *options))

    def test_without_the_option_there_is_neither(self):
        path = self.save(self.program())
        self.analyze(path, "--between", "before", "after")
        self.assertIsNone(self.analyze(path)["between"])
        self.assertEqual(self.found(path, "leak"), [])

    def test_wrong_names_are_refused(self):
        path = self.save(self.program())
        self.refused("analyze", "--between", "before", "end", path, saying="It has: before, after")
        self.refused("analyze", "--between", "after", "before", path, saying="never comes after")


class Churn(Loops):
    def allocating(self, steps=100, took=100, work=200, **how):
        t = Program()
        for _ in t.steps(steps):
            address = t.take(8 * MIB, line(2), took, **how)
            t.work(work)
            t.give(address, took // 2, at=line(4))
        return t

    def test_a_buffer_for_each_step(self):
        t = self.allocating()
        self.assertEqual(self.found(t, "alloc-churn"), [("alloc-churn", 2, 100)])
        finding, = self.findings(t, "alloc-churn")
        self.assertEqual((finding["cost_ns"], finding["bytes"]), (99 * 150_000, 8 * MIB))

    def test_few_or_cheap_ones_are_not_worth_a_finding(self):
        for t in (self.allocating(steps=10, took=1000), self.allocating(work=100_000),
                  self.allocating(steps=300, took=8, work=20),
                  self.allocating(took=40, name="cudaMallocAsync", kind=STREAM_ORDERED)):
            self.assertEqual(self.found(t, "alloc-churn"), [])

    def test_a_pool_that_gives_its_memory_back_each_time(self):
        t = self.allocating(took=500, name="cudaMallocAsync", kind=STREAM_ORDERED)
        self.assertIn("ReleaseThreshold", self.findings(t, "alloc-churn")[0]["fix"])

    def test_many_buffers_made_once_are_no_churn(self):
        t = Program()
        for address in [t.take(8 * MIB, line(2), 100) for _ in range(200)]:
            t.give(address, 100)
        self.assertEqual(self.found(t, "alloc-churn"), [])

    def test_a_free_counts_for_the_line_that_made_the_buffer(self):
        t = Program()
        for _ in t.steps(100):
            scratch = t.take(8 * MIB, line(2), 100)
            t.take(8 * MIB, line(3), 100)
            t.give(scratch, 100)
        self.assertEqual(self.found(t, "alloc-churn"), [("alloc-churn", 2, 100)])

    def test_frees_that_wait_have_their_own_finding(self):
        t = Program()
        for _ in t.steps(100):
            address = t.take(8 * MIB, line(2), 150)
            t.launch(t.now, (t.now + 6, t.now + 1000))
            t.wait()
            t.give(address, 1000, at=line(4))
        self.assertEqual(self.found(t, "alloc-churn", "free-sync"), [("free-sync", 4, 100)])

    def test_a_trace_with_calls_alone(self):
        t = Program(recorded=("calls", "gpu_ops"), source="nsys")
        for _ in range(40):
            t.do("cudaMalloc", 100)
            t.work()
            t.do("cudaFree", 100)
        self.assertEqual(self.found(t, "alloc-churn"), [("alloc-churn", None, 40)])

    def handles(self, destroys):
        t = Program()
        for _ in t.steps(30):
            buffers = [t.take(MIB, cublas(2, "cublasCreate_v2"), 200) for _ in range(3)]
            t.work(at=cublas(3, "cublasSgemm_v2"))
            for address in buffers if destroys else ():
                t.give(address, 100, at=cublas(4, "cublasDestroy_v2"))
        return t

    def test_a_handle_for_each_step(self):
        t = self.handles(destroys=True)
        self.assertEqual(self.found(t, "handle-churn", "alloc-churn"), [("handle-churn", 2, 30)])
        self.assertEqual(self.findings(t, "handle-churn")[0]["cost_ns"], 29 * (602 + 302) * 1000)

    def test_a_handle_saves_only_what_gpu_work_does_not_hide(self):
        exposed, hidden = self.handles(destroys=True), Program()
        hidden.launch(hidden.now, (hidden.now + 6, SECOND), stream=hidden.stream())
        for _ in hidden.steps(30):
            hidden.do("cudaMalloc", 300, cublas(2, "cublasCreate_v2"))
            hidden.do("cudaStreamDestroy", 300, cublas(4, "cublasDestroy_v2"))
        self.assertEqual([self.findings(t, "handle-churn")[0]["saving_ns"] for t in (exposed, hidden)],
                         [29 * 904_000, 0])

    def test_handles_that_are_never_destroyed_leak(self):
        t = self.handles(destroys=False)
        self.assertEqual(self.found(t, "handle-churn", "leak"), [("leak", 2, 90)])
        self.assertIn("destroy each handle", self.findings(t, "leak")[0]["fix"])


@needs_shared
class OtherPeoplesTraces(Loops):
    def test_none_has_a_false_finding(self):
        for path in sorted((SHARED / "traces").glob("*/*.gz")):
            with self.subTest(path.name):
                self.assertEqual(self.found(path, "leak", "growth", "alloc-churn", "handle-churn",
                                            "failed-alloc", "padding", "idle-context",
                                            "stray-context", "context-churn"), [])
