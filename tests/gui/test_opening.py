"""Every way into a trace, and what happens when there is none to be had."""

import sqlite3
import subprocess

from harness import BUILD, SHARED, needs_shared
from screen import PATIENCE_S
from timeline import Timeline
from viewing import WindowCase, accept, png_colours, png_size, solver


class Opening(WindowCase):
    def test_without_a_file_it_says_how_to_record_and_opens_one_from_the_dialog(self):
        self.named(solver())
        viewer = self.start()
        viewer.see("label", "gputrace record ./app")
        viewer.key("ctrl+o")
        state = accept(viewer, ["click", "--repeat", 2, "--delay", 20, 1],
                       lambda state: state.all("stall"))
        self.assertIn("solver.cu:12", state.text("chosen"))

    def test_a_trace_is_offered_again_after_quitting(self):
        viewer, _ = self.open_solver()
        self.display.xdotool("key", "ctrl+q")
        self.assertEqual(viewer.process.wait(PATIENCE_S), 0, viewer.output())
        viewer = self.start()
        viewer.click(viewer.see("label", "solver.gputrace").all("label", "solver.gputrace")[0])
        viewer.see("stall")

    def test_a_file_can_be_dropped(self):
        viewer = self.start()
        viewer.see("label", "drop files here")
        with subprocess.Popen([BUILD / "tests" / "gui" / "drag_source", self.named(solver()).as_uri()],
                              env=self.display.environment(self.dir), stdout=subprocess.PIPE) as source:
            try:
                source.stdout.readline()
                self.display.xdotool("mousemove", 20, 20, "mousedown", 1, "mousemove", 90, 90)
                source.stdout.readline()

                def hovers(state):
                    self.display.xdotool("mousemove", 600, 500, "mousemove", 610, 510)
                    return state["offers"] > 2

                viewer.wait(hovers)
                self.display.xdotool("mouseup", 1)
                viewer.see("stall")
            finally:
                self.display.xdotool("mouseup", 1)
                source.kill()

    def test_a_bad_file_gets_a_dialog_that_names_the_cause(self):
        (self.dir / "notes.txt").write_text("not a trace")
        whole = self.named(solver()).read_bytes()
        (self.dir / "cut.gputrace").write_bytes(whole[:len(whole) // 2])
        for name in ("notes.txt", "cut.gputrace", "missing.gputrace"):
            cause = self.gputrace("analyze", name, status=2).stderr.removeprefix("gputrace: ")
            viewer = self.start(name)
            state = viewer.see("dialog", cause.strip())
            state = viewer.click(state.all("dialog", "Close")[0])
            self.assertFalse(state.all("dialog"))
            self.assertTrue(state.all("label", "gputrace record ./app"))
            viewer.process.kill()

    def test_a_failed_reload_keeps_what_is_open(self):
        viewer, _ = self.open_solver()
        (self.dir / "solver.gputrace").unlink()
        viewer.key("ctrl+r")
        state = viewer.click(viewer.see("dialog", "Cannot open").all("dialog", "Close")[0])
        self.assertTrue(state.all("stall"))

    def test_an_incomplete_trace_opens_with_a_banner(self):
        viewer = self.start(self.named(solver(state="incomplete", reason="the disk was full")))
        self.assertIn("incomplete: the disk was full", viewer.see("stall").text("banner"))
        viewer.process.kill()
        self.assertFalse(self.open_solver()[1].all("banner"))

    def test_loading_shows_progress_and_can_be_cancelled(self):
        """A trace that another program holds locked takes as long to open as the test likes."""
        path = self.named(solver())
        holder = sqlite3.connect(path)
        self.addCleanup(holder.close)
        holder.execute("BEGIN EXCLUSIVE")
        viewer = self.start(path)
        viewer.wait(lambda state: state.all("label", "Opening solver.gputrace"), busy=True)
        self.assertTrue(viewer.key("Escape").all("label", "gputrace record ./app"))

    def test_an_empty_trace_takes_every_key(self):
        viewer = self.start(self.named(Timeline()))
        viewer.see("listed", "No findings")
        state = viewer.key(*"jknpigmwsadf0ce", "Left", "Down", "ctrl+c", "ctrl+g", "Escape")
        self.assertEqual(state.text("title"), "The whole trace")

    def test_with_no_finding_it_opens_where_cuda_begins(self):
        timeline = Timeline()
        for start in (900_000, 990_000):
            timeline.launch(start, (start + 10, min(start + 89_900, 999_000)))
        viewer = self.start(self.named(timeline))
        state = viewer.see("listed", "No findings")
        self.assertIn(state["start_ns"], range(880_000_000, 900_000_001))
        self.assertGreaterEqual(state["end_ns"], 999_000_000)
        self.assertLessEqual(viewer.key("0")["start_ns"], 0)

    def test_a_picture_is_saved(self):
        viewer, _ = self.open_solver()
        viewer.key("ctrl+s")
        viewer.see("entry", "solver.gputrace.png")
        accept(viewer, ["key", "Return"], lambda state: (self.dir / "solver.gputrace.png").exists())
        self.assertEqual((self.dir / "solver.gputrace.png").read_bytes()[:4], b"\x89PNG")

    def test_a_saved_picture_shows_and_describes_the_selection(self):
        viewer, state = self.open_solver()
        path, ruler = self.dir / "solver.gputrace.png", state.all("ruler")[0]

        def save():
            path.unlink(missing_ok=True)
            viewer.key("ctrl+s")
            viewer.see("entry", path.name)
            accept(viewer, ["key", "Return"], lambda state: path.exists())
            viewer.wait(lambda state: not state.all("entry"))
            return png_size(path)[1]

        viewer.drag((ruler["x"] + 20, ruler["y"] + 10), (ruler["x"] + 800, ruler["y"] + 10))
        with_totals = save()
        self.assertGreater(png_colours(path)[0x1c71d8], 780 * 15, "the range's bar on the ruler")
        viewer.click(state.all("text", "cudaFree")[-1])
        self.assertLess(save(), with_totals, "a call's caption has no list of kernels")

    @needs_shared
    def test_a_foreign_trace_opens_on_its_problem(self):
        state = self.start(SHARED / "traces" / "nsys" / "free-in-loop.sqlite.gz").see("stall")
        self.assertIn("free-sync", state.text("chosen"))
        self.assertTrue(state.all("arrow"))
