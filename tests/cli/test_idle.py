"""Where the GPU's idle time went, and how much of it each wait caused."""

import sqlite3
from contextlib import closing

from harness import Case
from machine import line
from timeline import Timeline

PARTS = ("startup", "after_waits", "launch_bound", "host_work", "queued", "shutdown")


class Idle(Case):
    def parts(self, trace, *options):
        """Those that are not 0, in microseconds."""
        [gpu] = self.analyze(trace, *options)["gpu_time"]
        return {part: gpu[part + "_ns"] / 1000 for part in (*PARTS, "busy") if gpu[part + "_ns"]}

    def every_part(self):
        t = Timeline(duration_ns=10_000_000)
        t.launch(990, (1000, 2000))
        t.call("cudaFree", 1000, 2010, line(10), object=1)
        self.held = t.launch(2290, (2300, 2400), name="b")
        t.launch(2300, (2402, 2500), name="c")
        t.launch(3495, (3500, 3510), name="d")
        t.launch(3545, (3550, 4000), name="e")
        return t

    def test_each_part(self):
        # The free blocked for 1,000 us, so it answers for the first 1,000 us of starvation.
        self.assertEqual(self.parts(self.every_part()),
                         {"startup": 1000, "after_waits": 1000, "queued": 2, "host_work": 300,
                          "launch_bound": 40, "shutdown": 6000, "busy": 1658})

    def test_only_a_launch_bound_program_is_told_to_launch_less(self):
        for kernel, advised in (5, True), (48, False):
            t = Timeline()
            for start in range(0, 5000, 50):
                t.launch(start, (start + 7, start + 7 + kernel))
            self.assertEqual("cannot launch as fast" in self.report(t), advised)

    def test_a_stall_knows_its_idle_time_and_the_work_held_back(self):
        path = self.save(self.every_part())
        [finding] = self.findings(path, "free-sync")
        self.assertEqual(finding["gpu_idle_ns"], 1_000_000)
        with closing(sqlite3.connect(path)) as db:
            rows = db.execute("SELECT gpu_idle_ns, idle_start_ns, idle_end_ns, held_launch "
                              "FROM aftermath").fetchall()
        self.assertEqual(rows, [(1_000_000, 2_000_000, 3_200_000, self.held)])

    def test_a_wait_causes_none_while_another_stream_keeps_the_gpu_busy(self):
        t = Timeline()
        mine = t.stream()
        t.launch(0, (10, 5000), t.stream())
        t.launch(10, (20, 1000), mine)
        t.call("cudaStreamSynchronize", 20, 1003, line(10), stream=mine)
        t.launch(1500, (1510, 2000), mine)
        self.assertEqual(self.findings(t, "explicit-sync")[0]["gpu_idle_ns"], 0)

    def test_the_last_wait_is_not_blamed_for_the_end_of_the_program(self):
        t = Timeline(duration_ns=9_000_000)
        t.launch(0, (10, 1000))
        t.call("cudaFree", 10, 1010, line(10), object=1)
        self.assertEqual(self.findings(t, "free-sync")[0]["gpu_idle_ns"], 0)

    def test_start_up_lasts_until_the_first_step(self):
        t = Timeline()
        t.launch(100, (110, 120))
        for start in range(5000, 15000, 1000):
            t.range("step", start, start + 1000)
            t.launch(start, (start + 10, start + 1000))
        self.assertEqual(self.parts(t, "--step", "step")["startup"], 4990)

    def test_a_range_has_only_its_own(self):
        t = self.every_part()
        t.range("part", 2450, 3520)
        self.assertEqual(self.parts(t, "--range", "part"),
                         {"host_work": 1000, "launch_bound": 10, "busy": 60})

    def test_each_gpu_has_its_own(self):
        t = Timeline()
        t.device()
        second = t.process(device=t.device())
        t.launch(0, (10, 1010))
        t.launch(500, (510, 610), thread=second)
        self.assertEqual([(gpu["device"], gpu["busy_ns"], gpu["idle_ns"])
                          for gpu in self.analyze(t)["gpu_time"]],
                         [(0, 1_000_000, 10_000), (2, 100_000, 910_000)])
