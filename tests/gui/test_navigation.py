"""Moving about the timeline, selecting and searching."""

from screen import Display, middle
from timeline import Timeline
from viewing import CHOSEN_WAIT, LONGEST_STEP, WindowCase, step_ns


def row(state, name):
    return middle(state.all("text", name)[0])[1]


class Navigation(WindowCase):
    def test_the_wheel_zooms_at_the_pointer_and_a_drag_pans(self):
        viewer, before = self.open_solver()
        place = 1000, row(before, "stream 8")
        closer = viewer.click(place, button=4, repeat=3)
        self.assertAlmostEqual(before.span_ns / closer.span_ns, 1.35 ** 3, places=3)
        self.assertAlmostEqual(closer.time_at(1000), before.time_at(1000), delta=10)
        moved = viewer.drag(place, (800, place[1]))
        self.assertAlmostEqual(moved.time_at(800), closer.time_at(1000), delta=10)
        self.assertAlmostEqual(viewer.click(place, button=5, repeat=3).span_ns, before.span_ns,
                               delta=10)

    def test_keys_and_the_overview_move_the_view(self):
        viewer, first = self.open_solver()
        closer = viewer.key("w")
        self.assertLess(closer.span_ns, first.span_ns)
        later = viewer.key("d")
        self.assertGreater(later["start_ns"], closer["start_ns"])
        self.assertLess(viewer.key("a")["start_ns"], later["start_ns"])
        self.assertGreater(viewer.key("s").span_ns, closer.span_ns)
        whole = viewer.key("0")
        self.assertTrue(whole["start_ns"] <= 0 and whole["end_ns"] >= step_ns(9, -10))
        framed = viewer.key("f")
        self.assertEqual((framed["start_ns"], framed["end_ns"]), (first["start_ns"], first["end_ns"]))
        there = viewer.click((whole.x_of(step_ns(2)), middle(whole.all("overview")[0])[1]))
        self.assertAlmostEqual(there["start_ns"] + there.span_ns / 2, step_ns(2), delta=20_000)

    def test_a_kernel_shows_its_launch_and_a_launch_its_kernel(self):
        viewer, state = self.open_solver()
        kernel = state.x_of(step_ns(LONGEST_STEP, 500)), row(state, "stream 8")
        state = viewer.click(kernel)
        self.assertEqual(state.text("title"), "tridiag<double>")
        self.assertIn("Duration 1.00 ms", state.text("details"))
        self.assertEqual(state.all("frame")[0]["text"], "solve solver.cu:11")
        painted = [item["what"] for item in state.all(("arrow", "stall"))]
        self.assertEqual(painted[-3:], ["arrow", "arrow", "stall"], "no arrow crosses the label")
        launch, = state.all("linked")
        self.assertAlmostEqual(launch["x"], state.x_of(step_ns(LONGEST_STEP, 10)), delta=3)
        viewer.click((state.x_of(step_ns(LONGEST_STEP, 500)), middle(launch)[1]))
        state = viewer.key("Left")
        self.assertEqual(state.text("title"), "cudaLaunchKernel")
        work, = state.all("linked")
        self.assertAlmostEqual(middle(work)[1], kernel[1], delta=2)
        self.assertAlmostEqual(work["x"], state.x_of(step_ns(LONGEST_STEP, 20)), delta=3)

    def test_a_dragged_range_gets_its_totals(self):
        viewer, _ = self.open_solver()
        state = viewer.key("0")
        ends = [(state.x_of(step_ns(step, -150)), row(state, "stream 8")) for step in (1, 4)]
        state = viewer.drag(*ends, key="shift")
        self.assertRegex(state.text("title"), r"A range of 3\.(5[89]|6[012]) ms")
        for total in ("3 hidden waits 2.40 ms", "GPU 0 busy 2.40 ms", "tridiag<double>, 3×"):
            self.assertIn(total, state.text("details"))
        self.assertAlmostEqual(viewer.key("f").span_ns, 4_000_000, delta=50_000)
        self.assertIn("free", viewer.key("Escape").text("title"))

    def test_kernels_that_show_the_same_name_share_a_total(self):
        timeline = Timeline()
        for i, kind in enumerate(("float", "int", "float")):
            timeline.launch(1000 + 200 * i, (1010 + 200 * i, 1110 + 200 * i),
                            name=f"void map<at::native::a_long_functor_that_is_left_out<{kind}>>(int)")
        timeline.launch(100, (110, 120), name="first")
        timeline.launch(3000, (3010, 3020), name="last")
        viewer = self.start(self.save(timeline))
        viewer.see("ruler")
        state = viewer.key("0")
        state = viewer.drag(*[(state.x_of(us * 1000), row(state, "stream")) for us in (900, 2000)],
                            key="shift")
        self.assertEqual([item["text"] for item in state.all("details", "map")], ["map, 3×"])
        self.assertRegex(state.text("details"), r"300 us\smap, 3×")

    def test_search_counts_dims_and_steps_through_matches(self):
        viewer, state = self.open_solver()
        viewer.key("slash")
        state = viewer.type("tridiag")
        self.assertTrue(state.all("label", "8 matches"))
        starts = []
        for key in ("Return", "Return", "shift+Return"):
            state = viewer.key(key)
            self.assertEqual(state.text("title"), "tridiag<double>")
            starts.append(state.time_at(state.all("selected")[0]["x"]))
        self.assertAlmostEqual(starts[1] - starts[0], 1200_000, delta=20_000)
        self.assertAlmostEqual(starts[2], starts[0], delta=20_000)
        free = state.all("text", "cudaFree")[-1]
        dimmed = self.display.colours(free)[0]
        self.assertTrue(viewer.type("x").all("label", "No matches"))
        viewer.key("Escape")
        state = viewer.wait(lambda state: not state.all("entry"))
        self.assertLess(self.display.colours(state.all("text", "cudaFree")[-1])[0], dimmed)

    def test_details_are_copied(self):
        viewer, _ = self.open_solver()
        viewer.key("ctrl+c", "slash", "ctrl+v")
        copied = viewer.see("entry", "[free-sync]").text("entry")
        for part in ("CPU blocked: 6.60 ms", "Fix: ", "solver.cu:31  main"):
            self.assertIn(part, copied)

    def test_a_match_is_copied_while_the_search_has_the_focus(self):
        viewer, _ = self.open_solver()
        viewer.key("slash")
        viewer.type("residual")
        viewer.key("Return", "ctrl+c", "ctrl+a", "ctrl+v")
        self.assertIn("Duration: 300 us", viewer.see("entry", "GPU work on").text("entry"))

    def test_every_kernel_is_listed_and_leads_to_its_longest_run(self):
        t = Timeline()
        t.launch(1, (999, 1000), name="k69_")
        for i in range(70):
            t.launch(10 + i * 6, (1000 + i * 200, 1200 + i * 200 - i), name=f"k{i}_")
        viewer = self.start(self.save(t))
        state = viewer.see("details", "k0_")
        place = state.all("title")[0]["x"] + 200, state.all("title")[0]["y"] + 100
        for _ in range(20):
            state = viewer.click(place, button=5, repeat=10)
            last = state.all("details", "k69_, 2×")
            if last and last[0]["y"] < self.display.size[1] - 30:
                break
        self.assertEqual(len(state.all("details", "_, ")), 70)
        state = viewer.click(last[0])
        self.assertEqual(state.text("title"), "k69_")
        self.assertAlmostEqual(state.all("selected")[0]["x"], state.x_of(14800_000), delta=3)

    def test_tracks_fold(self):
        viewer, state = self.open_solver()
        state = viewer.click(state.all("text", "GPU 0")[0])
        self.assertFalse(state.all("text", "stream 8"))
        self.assertTrue(viewer.click(state.all("text", "GPU 0")[0]).all("text", "stream 8"))
        self.assertFalse(viewer.key("c").all("text", "step"))
        self.assertTrue(viewer.key("e").all("text", "step"))

    def test_a_stall_and_its_cause_come_into_view_among_many_threads(self):
        t = Timeline()
        for number in range(12):
            thread = t.thread(name=f"worker-{number}")
            for depth in range(6):
                t.range(f"level {depth}", depth, 3000 - depth, thread=thread)
            if number == 5:
                t.launch(10, (20, 1000), name="culprit", at="main a.cu:1", thread=thread)
                t.call("cudaFree", 20, 1005, at="main a.cu:2", thread=thread)
        state = self.start("--finding", 1, self.named(t)).see("stall")
        self.assertTrue(state.all("text", "culprit") and state.all("arrow"))

    def test_tooltips_shortcuts_and_themes(self):
        viewer, state = self.open_solver()
        state = viewer.hover(state.all("text", "tridiag")[-1], "tridiag<double>")
        self.assertIn("GPU work on stream", state.text("popup"))
        state = viewer.key("t")
        self.assertTrue(state["dark"])
        self.assertIn(CHOSEN_WAIT[True], self.display.colours(state.all("stall")[0]))
        viewer.key("F1")
        viewer.see("popup", "Next occurrence")


class HighDensity(WindowCase):
    @classmethod
    def setUpClass(cls):
        cls.display = Display(2560, 1440)
        cls.addClassCleanup(cls.display.close)

    def test_text_is_drawn_at_the_full_resolution(self):
        _, state = self.open_solver(env={"GDK_SCALE": "2"})
        self.assertStallAt(state, step_ns(LONGEST_STEP, 20), 1000_000)
        label = state.all("text", "cudaFree")[-1]
        pixels = self.display.colours({key: label[key] * 2 for key in ("x", "y", "width", "height")})
        self.assertGreater(sum(a != b for a, b in zip(pixels[::2], pixels[1::2])), 100)
        band = {key: state.all("stall")[0][key] * 2 for key in ("x", "y", "width", "height")}
        self.assertIn(CHOSEN_WAIT[False], self.display.colours(band))
