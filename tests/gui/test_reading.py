"""What the timeline shows at first, and that it can be read at a glance."""

from harness import RECORDINGS
from screen import middle
from timeline import MIB, OPERATOR, Timeline
from viewing import WindowCase


def steps(busy_us, count=12, length_us=10_000):
    """Each step launches one kernel, and the GPU idles for the rest of it."""
    t = Timeline()
    t.malloc(10, 0x1000, 300 * MIB, at="main loop.cu:2")
    for step in range(count):
        at = 50_000 + step * length_us
        t.range("step", at, at + length_us - 1)
        t.launch(at + 1, (at + 10, at + 10 + busy_us), name="work", at="main loop.cu:5")
    t.free(60_000 + count * length_us, 0x1000, at="main loop.cu:7")
    return t


def red(colour):
    return colour >> 16


class Opening(WindowCase):
    def test_an_idle_gap_is_framed_with_the_work_on_either_side(self):
        state = self.start(self.save(steps(1000))).see("chosen", "host-work")
        gap, = state.all("idle")
        self.assertAlmostEqual(state.time_at(gap["x"] + gap["width"]) - state.time_at(gap["x"]),
                               9_000_000, delta=100_000)
        self.assertTrue(state.all("text", "host-work · loop.cu:5 · GPU idle"))
        work = [item["x"] for item in state.all("text") if item["text"] == "work"]
        self.assertTrue(min(work) < gap["x"] < gap["x"] + gap["width"] <= max(work))

    def test_a_loader_is_shown_with_the_gap_that_follows_the_queued_work(self):
        t = Timeline()
        for step in range(12):
            at = step * 10_000
            t.range("step", at, at + 9999)
            for i in range(20):
                t.launch(at + 6 * i, (at + 10 + 150 * i, at + 158 + 150 * i))
            t.range("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", at + 200,
                    at + 9990, OPERATOR)
        state = self.start(self.save(t)).see("chosen", "loader-wait")
        gap, = state.all("idle")
        self.assertAlmostEqual(gap["width"], state.x_of(7_000_000) - state.x_of(0), delta=4)
        self.assertLess(state["start_ns"], state.time_at(gap["x"]) - 2_800_000)

    def test_with_only_minor_findings_it_opens_on_the_steps(self):
        t = steps(9995)
        t.malloc(20, 0x2000, MIB, at="main loop.cu:3")
        t.launch(30, (40, 80), name="init", at="main loop.cu:3")
        t.free(40, 0x2000, end=82, at="main loop.cu:4")
        viewer = self.start(self.save(t))
        state = viewer.see("listed", "free-sync")
        self.assertFalse(state.all("chosen"))
        self.assertEqual(state.text("title"), "The steps after warm-up")
        self.assertTrue(state["start_ns"] > 40_000_000 and state["end_ns"] > 170_000_000)
        self.assertTrue(viewer.key("j").all("chosen"))

    def test_growth_fills_the_view_and_its_chart_is_open(self):
        trace = RECORDINGS / "torch-memory-growth.gputrace.gz"
        growth = next(found for found in self.findings(trace) if found["kind"] == "growth")
        state = self.start("--finding", growth["rank"], trace).see("chosen", "growth")
        # Warm-up is left out: it takes ten times as long as the steps.
        self.assertLess(growth["first_ns"], state["start_ns"])
        self.assertTrue(state.all("text", "· grows"))
        self.assertAlmostEqual(0.9 * state.span_ns / self.analyze(trace)["window"]["duration_ns"], 1, delta=0.1)
        self.assertTrue(state.all("text", "pool used"))

    def test_a_flat_chart_is_folded_until_it_is_asked_for(self):
        viewer = self.start(self.save(steps(1000)))
        self.assertFalse(viewer.see("text", "Memory").all("text", "allocated"))
        state = viewer.key("0")
        self.assertFalse(state.all("text", "allocated"))
        self.assertTrue(viewer.click(state.all("text", "Memory")[0]).all("text", "allocated"))
        self.assertTrue(viewer.key("f").all("text", "allocated"))


class Drawing(WindowCase):
    def whole(self, timeline):
        viewer = self.start("--theme", "light", self.save(timeline))
        viewer.see("ruler")
        viewer.key("0")
        return viewer.key("e")

    def test_a_gpu_looks_as_busy_as_it_is(self):
        t = Timeline()
        for i in range(6000):
            t.launch(i * 20, (i * 20 + 6, i * 20 + (8 if i < 3000 else 24)), name=f"k{i % 3}")
        state = self.whole(t)
        for time_ns, busy in (30_000_000, 0.1), (90_000_000, 0.9):
            for name, height in ("stream 7", 17), ("GPU 0", 19):
                box = {"x": state.x_of(time_ns) - 50, "width": 100, "height": height,
                       "y": state.all("text", name)[0]["y"] + 2}
                ink = [(255 - red(colour)) / (255 - 0x1f) for colour in self.display.colours(box)]
                self.assertAlmostEqual(sum(ink) / len(ink), busy, delta=0.09, msg=name)

    def test_neighbours_differ_in_colour_and_names_use_the_room_beside_them(self):
        t = Timeline()
        for i in range(9):
            t.launch(10 * i, (100 + 100 * i, 200 + 100 * i), name=f"k{i}")
        t.launch(95, (1100, 1130), name="a_long_name")
        t.launch(1690, (1700, 1710))
        t.launch(2490, (2500, 2510), thread=t.thread())
        t.db.execute("UPDATE thread SET tid = -1077938432 WHERE id = 2")
        state = self.whole(t)
        y = middle(state.all("text", "stream 7")[0])[1]
        colours = [self.display.colours({"x": state.x_of((190 + 100 * i) * 1000), "y": y,
                                         "width": 1, "height": 1})[0].to_bytes(3, "big")
                   for i in range(9)]
        for one, other in zip(colours, colours[1:]):
            self.assertGreater(sum(abs(a - b) for a, b in zip(one, other)), 90)
        self.assertTrue(state.all("text", "a_long_name"))
        self.assertTrue(state.all("text", "thread 3217028864"))
