"""idle-context, stray-context and context-churn."""

from harness import Case
from memory_timeline import *

KINDS = ("idle-context", "stray-context", "context-churn")


class Contexts(Case):
    def kinds(self, t):
        return [(f["kind"], f["site"]["line"]) for f in self.findings(t, *KINDS)]

    def make(self, t, context, at):
        t.read(NOTHING, BEFORE, at)
        t.set("context", context, created_ns=ns(t.now + 100_000), stack=t.stack(at), thread=1)
        t.do("cuCtxCreate", 130_000, at, context=None)
        t.context_of[1] = context
        t.charged += 518 * MIB
        t.read(CONTEXT, AFTER, at)

    def destroy(self, t):
        t.set("context", t.context_of[1], destroyed_ns=ns(t.now + 5))
        t.do("cuCtxDestroy", 80_000)
        t.charged = 0
        t.read(CONTEXT)

    def worked(self, frees=True, **meta):
        t = Program(**meta)
        self.make(t, 1, line(5))
        address = t.take_and_read(100 * MIB, line(6))
        t.work()
        if frees:
            t.give(address)
            t.charged -= 100 * MIB
            t.read(ALLOCATION)
        return t

    def rest(self, t, seconds):
        for _ in range(int(seconds * 10)):
            t.wait(SECOND // 10 - 7)
            t.do("cudaEventQuery", 5)
            t.read(None, TIMER, clock_mhz=1980, power_mw=118_000)
        return t

    def test_idle_after_freeing_its_data(self):
        t = self.rest(self.worked(), 2)
        self.assertEqual(self.kinds(t), [("idle-context", 5)])
        idle, = self.analyze(t)["idle_contexts"]
        self.assertEqual((idle["bytes"], idle["clock_mhz"], idle["power_mw"], idle["making_ns"]),
                         (518 * MIB, 1980, 118_000, 130_000_000))
        self.assertIn("nothing for 2.00 s and held 518 MiB on GPU 0, none of it the program's data. "
                      "The GPU ran at 1,980 MHz and drew 118 W", " ".join(self.report(t).split()))

    def test_idle_between_two_calls(self):
        t = self.rest(self.worked(), 2)
        t.work()
        self.assertEqual(self.kinds(t), [("idle-context", 5)])

    def test_seconds_of_idling_come_before_milliseconds_of_waiting(self):
        t = self.worked()
        t.launch(t.now, (t.now + 6, t.now + 50_000))
        t.wait()
        t.do("cudaFree", 50_000, line(7), object=4096)
        self.assertEqual([f["kind"] for f in self.findings(self.rest(t, 2))][:2],
                         ["idle-context", "free-sync"])

    def test_not_idle(self):
        shut_down = self.worked()
        self.destroy(shut_down)
        long_kernel = self.worked()
        long_kernel.work(3 * SECOND)
        long_call = self.worked()
        long_call.do("cuModuleLoadData", 3 * SECOND)
        mostly_busy = self.rest(self.worked(), 2)
        mostly_busy.work(20 * SECOND)
        starting = Program()
        self.make(starting, 1, line(5))
        self.rest(starting, 3).work()
        exiting = self.rest(self.worked(), 1.5)
        exiting.set("context", stack=exiting.stack(script(5)))
        cases = {"exiting": exiting, "brief": self.rest(self.worked(), 0.5),
                 "shut down": self.rest(shut_down, 3),
                 "data kept": self.rest(self.worked(frees=False), 3), "long kernel": long_kernel,
                 "long call": long_call, "mostly busy": mostly_busy, "starting": starting,
                 "light": self.rest(self.worked(mode="light"), 3),
                 "window": self.rest(self.worked(window_end_ns=10**9), 3)}
        for name, t in cases.items():
            with self.subTest(name):
                self.assertEqual(self.kinds(t), [])

    def test_data_left_for_minutes_is_idle_too(self):
        t = self.worked(frees=False)
        t.wait(120 * SECOND)
        self.assertEqual(self.findings(t, "idle-context")[0]["bytes"], 618 * MIB)

    def two_gpus(self):
        t = Program()
        self.make(t, 1, line(5))
        t.context_of[1] = t.context(device=t.device(), created_ns=ns(t.now), stack=t.stack(line(8)))
        t.work()
        t.context_of[1] = 1
        return t

    def test_a_context_on_a_gpu_that_gets_no_work(self):
        t = self.two_gpus()
        self.assertEqual(self.kinds(t), [("stray-context", 5)])
        self.assertEqual(self.findings(t, "stray-context")[0]["bytes"], 518 * MIB)

    def test_work_or_data_for_a_peer_is_not_stray(self):
        worked, stored = self.two_gpus(), self.two_gpus()
        worked.work()
        stored.take(GIB, line(9))
        self.assertEqual(self.kinds(worked) + self.kinds(stored), [])

    def remade(self, times, destroys=True):
        t = Program()
        for index in range(times):
            self.make(t, t.context() if index else 1, line(5))
            t.do("cuModuleLoadData", 10_000)
            t.work()
            if destroys:
                self.destroy(t)
        return t

    def test_a_context_for_each_call(self):
        finding, = self.findings(self.remade(4), *KINDS)
        self.assertEqual((finding["kind"], finding["count"], finding["cost_ns"]),
                         ("context-churn", 4, 3 * 220_000_000))
        self.assertEqual(self.analyze(self.remade(4))["total"]["saving_ns"], 3 * 220_000_000)

    def test_one_reset_or_contexts_side_by_side_are_no_churn(self):
        self.assertEqual(self.kinds(self.remade(2)) + self.kinds(self.remade(4, destroys=False)), [])
