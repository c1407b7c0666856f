"""The window opens on the problem, and keys and clicks lead to the others."""

import json
import re
import time

from harness import RECORDINGS
from screen import middle
from timeline import DEVICE, GIB, MIB, PAGEABLE, REFUSED, Timeline
from viewing import CHOSEN_WAIT, LONGEST_STEP, SOURCE, STEPS, WindowCase, solver, step_ns


class Findings(WindowCase):
    def test_it_opens_on_the_longest_stall_of_the_top_finding(self):
        (self.dir / "solver.cu").write_text(SOURCE)
        _, state = self.open_solver()
        self.assertIn("solver.cu:12", state.text("chosen"))
        self.assertStallAt(state, step_ns(LONGEST_STEP, 20), 1000_000)
        band, = state.all("stall", "#1 free-sync · solver.cu:12 · blocked 1.00 ms")
        self.assertIn(CHOSEN_WAIT[False], self.display.colours(band))
        stream = state.all("text", "stream 8")[0]
        self.assertTrue([arrow for arrow in state.all("arrow")
                         if band["x"] < arrow["x"] < band["x"] + band["width"]
                         and abs(arrow["y"] - band["y"] - band["height"]) <= 2
                         and abs(arrow["y"] + arrow["height"] - stream["y"]) <= 4])
        self.assertTrue([idle for idle in state.all("idle")
                         if abs(idle["x"] - band["x"] - band["width"]) <= 2])
        self.assertRegex(state.text("details"), r"CPU blocked 6\.60 ms")
        self.assertIn("Fix: ", state.text("details"))
        self.assertTrue(state.all("label", "12  line 12 of the solver")[0]["text"].startswith("▶"))
        self.assertEqual(state.text("frame").split("\n"),
                         ["solve solver.cu:12", "main solver.cu:31", "cudaFree libcudart.so.13"])

    def test_the_list_is_ranked_as_the_report_is(self):
        _, state = self.open_solver()
        reported = [f"solver.cu:{finding['site']['line']}"
                    for finding in self.findings(self.dir / "solver.gputrace")]
        listed = sorted(state.all(("chosen", "listed"), "solver.cu:"), key=lambda item: item["y"])
        self.assertGreater(len(reported), 1)
        self.assertEqual([item["text"] for item in listed], reported)

    def test_clicks_and_keys_choose_findings_and_occurrences(self):
        viewer, state = self.open_solver()
        state = viewer.click(state.all("listed", "blocking-copy")[0])
        self.assertIn("blocking-copy", state.text("chosen"))
        self.assertStallAt(state, step_ns(STEPS, 20), 300_000)
        self.assertIn("solver.cu:12", viewer.key("k").text("chosen"))
        state = viewer.key("n")
        self.assertTrue(state.all("label", "6 of 8"))
        self.assertStallAt(state, step_ns(5, 20), 800_000)
        self.assertStallAt(viewer.key("n", "n", "n"), step_ns(0, 20), 800_000)
        self.assertStallAt(viewer.key("p"), step_ns(7, 20), 800_000)
        self.assertIn("solver.cu:34", viewer.key("j").text("chosen"))
        state = viewer.key("0")
        state = viewer.click((state.x_of(step_ns(2, 400)), middle(state.all("stall")[0])[1]))
        self.assertIn("solver.cu:12", state.text("chosen"))
        self.assertTrue(state.all("label", "3 of 8"))

    def test_what_if_shows_the_replay_under_the_recording(self):
        viewer, state = self.open_solver()
        self.assertFalse(state.all("text", "What if"))
        viewer.click(state.all("switch", "off")[0])
        state = viewer.see("text", "What if #1 is fixed")
        divider = state.all("text", "What if #1")[0]["y"]
        self.assertLess(state.all("stall")[0]["y"], divider)

        def overlap(pane):
            """In how many columns both streams show a kernel."""
            ruler, = state.all("ruler")
            lines = [self.display.colours({**ruler, "y": state.all("text", name)[pane]["y"] + 17,
                                           "height": 1}) for name in ("stream 8", "stream 9")]
            kernel = lines[0][state.x_of(step_ns(0, 400)) - ruler["x"]]
            return sum(a == b == kernel for a, b in zip(*lines))

        state = viewer.key("0")
        self.assertEqual(overlap(0), 0)
        self.assertGreater(overlap(1), 20)
        self.assertTrue(state.all("text", " sooner"))
        self.assertTrue(viewer.key("j").all("text", "What if #2 is fixed"))
        self.assertFalse(viewer.key("i").all("text", "What if #"))

    def test_the_graph_is_drawn(self):
        viewer, _ = self.open_solver()
        state = viewer.key("g")
        if state.all("label", "Graphviz"):
            self.skipTest("built without Graphviz")
        graph = viewer.see("graph").all("graph")[0]
        # The pane has its size before the X server has its pixels.
        deadline = time.monotonic() + 20
        while len(set(self.display.colours(graph))) <= 50:
            self.assertLess(time.monotonic(), deadline, "the graph's pane stayed blank")
            time.sleep(0.05)

    def test_a_failed_allocation_is_flagged_and_has_no_what_if(self):
        t = Timeline()
        t.malloc(100, 0x1000, 15 * GIB, at="main big.cu:3")
        call = t.call("cudaMalloc", 600, 700, at="main big.cu:4", result=2, bytes=2 * GIB)
        t.memory(REFUSED, 700, None, 2 * GIB, at="main big.cu:4", call=call)
        not_permitted = t.call("cuMemCreate", 200, 210, result=800, bytes=20 * MIB)
        t.memory(REFUSED, 210, None, 20 * MIB, call=not_permitted)
        t.free(1500, 0x1000, at="main big.cu:5")
        viewer = self.start(self.named(t))
        state = viewer.see("chosen", "failed-alloc")
        self.assertEqual([item["text"] for item in viewer.key("0").all("text", "refused")],
                         ["2.00 GiB refused"])
        self.assertTrue(state.all("text", "#1 failed-alloc · big.cu:4"))
        self.assertTrue(state.all("switch", "disabled"))

    def test_a_saving_is_the_same_share_as_in_the_report(self):
        trace = RECORDINGS / "torch-item-faulty.gputrace.gz"
        report = " ".join(self.gputrace("analyze", trace).stdout.split())
        state = self.start(trace).see("stall")
        shown = " ".join(state.text().split())
        for pattern in r"bring a step to about .*? less\)", r"saves (about .*? a step \(\d+%\))":
            self.assertIn(re.findall(pattern, report)[0], shown)
        saving = re.findall(r"saves about .*? a step \(\d+%\)", report)[0]
        self.assertIn(saving, state.text("chosen"))
        self.assertIn(saving, state.text("details"))

    def test_a_click_on_memory_lists_the_owners_at_that_moment(self):
        viewer, _ = self.open_solver()
        state = viewer.key("0")
        flag, = state.all("text", "peak 500 MiB allocated")
        state = viewer.click((state.x_of(step_ns(6, 600)), flag["y"] + 40))
        self.assertEqual(state.text("title"), "Memory on GPU 0")
        self.assertRegex(state.text("details"), r"300 MiB\nsolver.cu:5 +make_grid")
        self.assertNotIn("solver.cu:10", state.text("details"))
        state = viewer.key("Escape", "m")
        self.assertEqual(state.text("title"), "Memory on GPU 0 at its peak")
        self.assertRegex(state.text("details"), r"200 MiB\nsolver.cu:10 +solve")
        state = viewer.click(state.all("details", "solver.cu:10")[0])
        self.assertEqual(state.all("frame")[0]["text"], "solve solver.cu:10")

    def assertSameOwnersAsTheReport(self, trace, largest):
        owners = self.analyze(trace)["memory"][0]["owners"]
        viewer = self.start(trace)
        viewer.see("text")
        viewer.key("m")
        shown = viewer.see("details", owners[0]["label"]).text("details")
        self.assertRegex(shown, largest)
        for owner in owners[:3]:
            self.assertIn(owner["label"], shown)

    def test_the_peak_has_the_owners_of_the_report_while_a_pool_fills(self):
        self.assertSameOwnersAsTheReport(RECORDINGS / "torch-memory-growth.gputrace.gz",
                                         r"132 MiB\ntorch-memory.py:35 +evaluate\(\), 33 tensors")
        self.assertSameOwnersAsTheReport(RECORDINGS / "gpt2-launch-bound.gputrace.gz", "tensors")

    def test_the_peak_has_the_owners_of_the_report_without_stacks(self):
        t = Timeline()
        t.range("load batch", 5, 20)
        t.malloc(10, 0x1000, 300 * MIB)
        t.launch(30, (40, 1000))
        self.assertSameOwnersAsTheReport(self.named(t), r"300 MiB\nload batch")

    def test_text_from_a_trace_stays_text(self):
        name = "<b>&amp;</i>%s%n_\x1b[0m"
        t = Timeline(command=name)
        t.range(name, 0, 3000)
        t.malloc(1, 0x1000, MIB, at=f"{name} <u>.cu:1")
        t.launch(10, (20, 1000), at=f"{name} <u>.cu:2")
        t.free(20, 0x1000, end=1005, at=f"{name} <u>.cu:3")
        viewer = self.start("--finding", 1, self.named(t, "<a>&.gputrace"))
        state = viewer.see("chosen", "<u>.cu:3")
        shown = name.replace("\x1b", "\\x1b")
        self.assertTrue(state.all("label", "<a>&.gputrace"))
        viewer.hover([item for item in state.all("text") if item["text"] == shown][0], shown)

    def test_a_job_is_numbered_as_in_its_report(self):
        """The copy is finding 1 of its own trace, but not of the job."""
        small = Timeline()
        small.launch(10, (20, 220), at="main other.cu:1")
        small.copy("cudaMemcpy", 20, 230, (221, 225), DEVICE, PAGEABLE, at="main other.cu:2")
        paths = self.named(small, "a.gputrace"), self.named(solver(), "b.gputrace")
        report = json.loads(self.gputrace("analyze", "--json", *paths).stdout)["findings"]
        rank, = (found["rank"] for found in report if found["site"]["file"] == "other.cu")
        self.assertGreater(rank, 1)
        state = self.start("--finding", rank, *paths).see("stall")
        self.assertTrue(state.all("stall", f"#{rank} blocking-copy · other.cu:2"))

    def test_several_traces_share_one_clock(self):
        early, late = solver(origin_ns=10**18), solver(origin_ns=10**18 + 5_000_000)
        viewer = self.start(self.named(early, "a.gputrace"), self.named(late, "b.gputrace"))
        self.assertIn("a.gputrace", viewer.see("stall").text("chosen"))
        state = viewer.key("j")
        self.assertRegex(state.text("chosen"), r"(?s)^1\n.*b\.gputrace")
        self.assertStallAt(state, step_ns(LONGEST_STEP, 20) + 5_000_000, 1000_000)
