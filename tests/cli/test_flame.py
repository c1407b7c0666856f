"""The flame graph's model: its layout, its spans, and that its totals are the report's."""

import collections
import subprocess

from harness import BUILD, RECORDINGS, Case
from timeline import Timeline

Node = collections.namedtuple("Node", "depth is_found offset total count longest second before_last name")


def two_callers(rounds=2):
    """Each round has 30 us of `small` under solve() and 60 of `large`, which takes 61 in the second."""
    t = Timeline()
    for i in range(rounds):
        at = i * 100
        t.launch(at, (at + 5, at + 35), name="small(int)", at="main app.cu:3 > solve app.cu:20")
        t.launch(at + 3, (at + 35, at + 95 + (i == 1)), name="large", at="main app.cu:4")
    return t


class Flame(Case):
    def nodes(self, trace, weight, *span):
        text = subprocess.run([BUILD / "tests/flame/probe", self.save(trace), weight, *map(str, span)],
                              check=True, capture_output=True, text=True).stdout
        rows = [line.split(" ", 8) for line in text.splitlines()]
        return [Node(*map(int, row[:8]), row[8]) for row in rows]

    def test_the_widest_child_is_first_and_each_is_found_where_it_lies(self):
        nodes = self.nodes(two_callers(), "gpu")
        self.assertEqual([(n.depth, n.name, n.offset, n.total, n.count) for n in nodes],
                         [(0, "all", 0, 181000, 4),
                          (1, "main (app.cu:4)", 0, 121000, 2),
                          (2, "large", 0, 121000, 2),
                          (1, "main (app.cu:3)", 121000, 60000, 2),
                          (2, "solve (app.cu:20)", 121000, 60000, 2),
                          (3, "small", 121000, 60000, 2)])
        self.assertTrue(all(n.is_found for n in nodes))

    def test_a_span_cuts_what_crosses_its_ends_over_several_pages(self):
        rounds = 17000
        trace = self.save(two_callers(rounds))
        named = {n.name: n for n in self.nodes(trace, "gpu", 25000, (rounds - 1) * 100000 + 45000)}
        self.assertEqual(named["small"].total, rounds * 30000 - 20000)
        self.assertEqual(named["large"].total, rounds * 60000 + 1000 - 50000)
        self.assertEqual(named["large"][4:8], (rounds, 135000, 135000, (rounds - 2) * 100000 + 35000))
        self.assertEqual([n.name for n in self.nodes(trace, "gpu", 40000, 50000)],
                         ["all", "main (app.cu:4)", "large"])

    def test_without_stacks_the_ranges_stand_in(self):
        t = Timeline(("calls", "gpu_ops", "ranges"))
        for i in range(2):
            t.range(f"pass#{i}", i * 100, i * 100 + 50)
            t.range("inner", i * 100 + 1, i * 100 + 20)
            t.launch(i * 100 + 2, (i * 100 + 10, i * 100 + 30))
        self.assertEqual([(n.name, n.total) for n in self.nodes(t, "gpu")],
                         [(name, 40000) for name in ("all", "pass", "inner", "kernel")])

    def test_starved_time_is_under_its_cause_and_the_sampled_stack(self):
        t = Timeline()
        t.launch(0, (10, 100), at="main app.cu:3")
        t.sample("running", 5, 5000, at="main app.cu:4 > decode app.cu:30")
        t.launch(5000, (5010, 5100), at="main app.cu:5")
        nodes = self.nodes(t, "starved")
        self.assertEqual([n.name for n in nodes[:4]],
                         ["all", "host work", "main (app.cu:4)", "decode (app.cu:30)"])
        self.assertEqual((nodes[0].total, nodes[3].longest), (4910000, 100000))
        self.assertGreaterEqual(nodes[3].total, 4900000)

    def test_totals_are_the_reports(self):
        for name in ("free-in-loop-faulty", "cupy-scalar-faulty", "blocking-copy-faulty"):
            with self.subTest(name):
                trace = RECORDINGS / f"{name}.gputrace.gz"
                report = self.analyze(trace)
                window = report["window"]
                self.assertEqual(self.nodes(trace, "gpu")[0].total,
                                 sum(line["ns"] for line in report["gpu_lines"]))
                self.assertEqual(self.nodes(trace, "starved")[0].total,
                                 window["duration_ns"] - window["gpu_busy_ns"])
                self.assertEqual(self.nodes(trace, "peak")[0].total,
                                 sum(m["peak_bytes"] for m in report["memory"]))
