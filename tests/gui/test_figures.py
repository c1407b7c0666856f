"""The window shows the figures of `analyze --json`, on every shipped recording."""

import json
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import GPUTRACE, RECORDINGS
from screen import PATIENCE_S, State
from viewing import WindowCase, bytes_text, percent_text, rows, time_text

PAGES = ["overview", "tables", "flame"]


class Figures(WindowCase):
    def tour(self, traces):
        """Each trace with its report and the state of its pages, from one window."""
        reports, listed = [self.analyze(trace) for trace in traces], self.dir / f"{traces[0].name}.txt"
        listed.write_text("".join(f"{trace}\n" for trace in traces))
        env = {**self.display.environment(self.dir), "XDG_CACHE_HOME": self.env["XDG_CACHE_HOME"],
               "GPUTRACE_VIEW_TOUR": str(listed)}
        done = subprocess.run([GPUTRACE, "view", "--size", "1280x720"], env=env, cwd=self.dir,
                              capture_output=True, text=True, timeout=5 * PATIENCE_S, check=True)
        self.assertNotRegex(done.stderr, "WARNING|CRITICAL")
        states = [State(json.loads(line.replace("\u00a0", " "))) for line in done.stdout.splitlines()]
        states = [state for state in states if state["page"] in PAGES]
        self.assertEqual([state["page"] for state in states], PAGES * len(traces))
        pages = [dict(zip(PAGES, states[at:])) for at in range(0, len(states), len(PAGES))]
        return list(zip(traces, reports, pages))

    def check_time(self, state, report):
        window, shown = report["window"], rows(state, "budget")
        if report["trace"]["failed_calls"] or not window["gpu_busy_ns"]:
            return 0
        steps = window["steps"] if state.all("label", "Where a step goes") else 1
        expected = [(row["ns"], row["text"], str(row["finding"] or "")) for row in report["budget"]]
        if shown[-1][2] == "all else":
            rest = sum(ns for ns, _, _ in expected[len(shown) - 1:])
            expected[len(shown) - 1:] = [(rest, "all else", "")]
        self.assertEqual([[time, share, text, finding] for time, share, text, _, finding in shown],
                         [[time_text(ns // steps), percent_text(ns, window["duration_ns"]), *words]
                          for ns, *words in expected])
        for row, cells in zip(report["budget"], shown):
            if row["site"] and row["site"]["line"] and cells[2] != "all else":
                self.assertRegex(cells[3], rf"\b{row['site']['line']}$")
        bar = state.all("share")
        self.assertEqual(bar[0]["text"], "  ".join(shown[0][:3:2]))
        if len(bar) > 1:
            self.assertAlmostEqual(bar[1]["width"], bar[0]["width"] * report["budget"][1]["ns"]
                                   / report["budget"][0]["ns"], delta=2)
        if report["trace"]["complete"]:
            self.assertTrue(state.all("label", "the GPU works for " + percent_text(
                window["gpu_busy_ns"], window["duration_ns"])))
        return 1

    def check_steps(self, state, report):
        window = report["window"]
        if window["kind"] != "steps":
            self.assertFalse(state.all("step"))
            return 0
        slow = sum(found["count"] for found in report["findings"] if found["kind"] == "slow-step")
        self.assertTrue(state.all("text", time_text(window["step_ns"])), "the chart's median")
        self.assertRegex(state.text("label"), rf"(?m)^Steps\n{report['trace']['steps']:,}\b")
        if report["trace"]["steps"] <= 250:
            self.assertEqual(len(state.all("slow step")), slow)
            self.assertEqual(len(state.all("step")) + slow, window["steps"] + window["warm_up_steps"])
        return 1

    def check_findings(self, state, report):
        listed = [found for found in report["findings"] if not found["minor"] and not found["part_of"]]
        costs = [item["text"] for item in state.all("label", " · ")]
        self.assertEqual([line.split(" · ")[0] for line in costs], [found["kind"] for found in listed[:12]])
        for line, found in zip(costs, listed):
            self.assertTrue(line.endswith(f" {found['count']:,}×"), line)
            if found["blocked_ns"]:
                self.assertIn(f"blocked {time_text(found['blocked_ns'])}", line)
        return len(costs) > 0

    def check_memory(self, state, report):
        host = report["host"]
        peaks = [(gpu["peak_bytes"], gpu["peak_at_ns"], gpu["owners"]) for gpu in report["memory"]] + [
            (host[f"{kind}_peak_bytes"], host[f"{kind}_peak_at_ns"], host[f"{kind}_owners"])
            for kind in ("pinned", "managed")]
        size, at_ns, owners = max(peaks, key=lambda peak: peak[0] or 0)
        if not size:
            return 0
        self.assertTrue(state.all("label", f"peak {bytes_text(size)} at {time_text(at_ns)}"))
        shown = [[held, label] for held, _, label in rows(state, "owner")]
        self.assertGreaterEqual(len(shown), min(6, len(owners)))
        self.assertEqual(shown, [[bytes_text(owner["bytes"]), owner["label"]]
                                 for owner in owners[:len(shown)]])
        return 1

    def check_lines(self, table, flame, report):
        times, counts = Counter(), Counter()
        for row in report["gpu_lines"] or []:
            line = json.dumps(row["site"]), row["backward"]
            times[line] += row["ns"]
            counts[line] += row["count"]
        shown = [(cells[0], cells[-6]) for cells in rows(table, "row")]
        expected = [(time_text(ns), f"{counts[line]:,}") for line, ns in times.most_common()]
        self.assertGreaterEqual(len(shown), min(20, len(expected)))
        self.assertCountEqual(shown, expected[:len(shown)])
        if times:
            total = time_text(sum(times.values()))
            self.assertTrue(table.all("label", f"{total} in {sum(counts.values()):,} GPU operation"))
            self.assertEqual(rows(flame, "flame")[0], ["all", total])
        return len(times) > 0

    def test_every_recording(self):
        traces = sorted(RECORDINGS.glob("*.gputrace.gz"))
        with ThreadPoolExecutor(2) as pool:
            seen = sum(pool.map(self.tour, (traces[::2], traces[1::2])), [])
        checked = Counter()
        for trace, report, pages in seen:
            with self.subTest(trace.name):
                for check in (self.check_time, self.check_steps, self.check_findings, self.check_memory):
                    checked[check.__name__] += check(pages["overview"], report)
                checked["lines"] += self.check_lines(pages["tables"], pages["flame"], report)
        self.assertGreater(min(checked.values()), len(traces) // 3, checked)
