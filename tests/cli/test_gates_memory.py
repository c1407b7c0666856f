"""`check` and `diff` on memory that grows, and on what nvidia-smi shows."""

import json

from harness import RECORDINGS, SHARED, Case, needs_shared
from timeline import Timeline

GROWS, STEADY = (RECORDINGS / f"torch-memory-{mode}.gputrace.gz" for mode in ("growth", "steady"))


class Gates(Case):
    def check(self, rules, trace, status, *options):
        (self.dir / "rules").write_text(rules)
        return self.gputrace("check", "--rules", "rules", *options, self.save(trace), status=status).stdout

    def written(self, trace):
        self.gputrace("check", "--write-rules", "-f", trace)
        return (self.dir / "gputrace.rules").read_text()

    def test_written_rules_forbid_growth(self):
        rules = "\n".join(line for line in self.written(STEADY).splitlines() if not line.startswith("max-"))
        self.check(rules, STEADY, 0)
        self.assertRegex(self.check(rules, GROWS, 1), r"torch-memory.py:\d+: growth: ")
        self.assertIn("it is allowed", self.check(self.written(GROWS), GROWS, 0))

    def test_no_leaks_says_that_it_lets_growth_pass(self):
        self.assertRegex(self.check("no-leaks", GROWS, 0, "--junit", "out.xml"),
                         r"torch-memory.py:\d+: note: no-leaks does not cover growth: .* add `forbid growth`")
        self.assertIn("<system-out>", (self.dir / "out.xml").read_text())
        self.assertNotIn("note", self.check("no-leaks", STEADY, 0))
        self.assertNotIn("note", self.check("no-leaks\nforbid growth", GROWS, 1))

    def test_max_smi_holds_to_the_byte(self):
        peak = self.query(STEADY, "SELECT driver_bytes FROM memory_peaks WHERE kind = 'device'")[0]["driver_bytes"]
        self.check(f"max-smi {peak}", STEADY, 0)
        self.assertRegex(self.check(f"max-smi {peak - 1}", STEADY, 1), r"nvidia-smi shows on GPU 0 .* 1 B over .* context")
        self.assertIn(f"max-smi {(peak + peak // 10 >> 20) + 1} MiB", self.written(STEADY))

    def test_max_smi_needs_readings(self):
        t = Timeline()
        t.malloc(0, 0x1000, 1 << 20, "main app.cu:3")
        self.assertIn("not recorded", self.check("max-smi 9 GiB", t, 1))

    def test_diff_compares_what_nvidia_smi_shows_and_its_layers(self):
        traces = [RECORDINGS / f"layers-{mode}.gputrace.gz" for mode in ("stack-limit", "plain")]
        report = json.loads(self.gputrace("diff", "--json", *traces).stdout)
        for side, trace in zip(("before", "after"), traces):
            layers = self.query(trace, "SELECT name, bytes FROM memory_layers WHERE bytes <> 0")
            self.assertEqual({name: size for name, size in report[side]["layers"].items() if size},
                             {row["name"]: row["bytes"] for row in layers})
            self.assertEqual(sum(row["bytes"] for row in layers), report[side]["driver_peak_bytes"])
        self.assertRegex(self.gputrace("diff", *traces).stdout, r"nvidia-smi peak .*\n(    .* (less|more).*\n)+")

    @needs_shared
    def test_the_stream_leak_breaks_a_budget_that_its_allocations_keep(self):
        trace = SHARED / "cases/recorded/stream_leak.gputrace.gz"
        self.check("max-peak 1 GiB", trace, 0)
        self.assertIn("Most of it: 1.28 GiB", self.check("max-smi 1 GiB", trace, 1))
