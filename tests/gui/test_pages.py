"""The overview, the tables, the flame graph and the comparison, used as a person would."""

import csv
import io
import json
import re
import shutil
import unittest

from harness import RECORDINGS, SHARED
from timeline import Timeline
from viewing import (LONGEST_STEP, SOURCE, STEPS, WindowCase, accept, png_size, rows, solver,
                     step_ns, time_text)

LOADER_BOUND = SHARED / "cases" / "public" / "dataloader-bound.json.gz"


def recording(name):
    return RECORDINGS / f"{name}.gputrace.gz"


def button(state, title):
    return next(item for item in state.all("label") if item["text"] == title)


class Jobs(WindowCase):
    """Each is done on real traces, within three clicks of opening them."""

    def test_where_a_step_goes(self):
        trace = recording("torch-item-faulty")
        report = self.analyze(trace)
        viewer = self.start(trace, page=None)
        state = viewer.see("budget")
        self.assertEqual([cells[2] for cells in rows(state, "budget")[:3]],
                         ["GPU work", "host work", "after a hidden wait"])
        state = viewer.click(state.all("share", "after a hidden wait")[0])
        self.assertIn("torch-item.py:26", state.text("chosen"))
        self.assertTrue(state.all("stall"))

        state = viewer.click(viewer.tab("Overview").all("budget", "GPU work")[0])
        self.assertRegex(state.text("title"), r"^Step \d+: ")
        self.assertAlmostEqual(state.span_ns * 0.9, report["window"]["step_ns"], delta=100_000)
        self.assertTrue(state.all("details", "after a hidden wait at torch-item.py:26"))
        self.assertTrue(state.all("details", "On the GPU: "))

        viewer.click(viewer.tab("Overview").all("owner")[0])
        state = viewer.see("details", "torch-item.py:23")
        self.assertIn(report["memory"][0]["peak_at_ns"], range(state["start_ns"], state["end_ns"]))

    def check_slowest_step(self, trace):
        """Returns the state after a click on it."""
        slow, = self.findings(trace, "slow-step")
        number, time = re.search(r"step (\d+) \((.*?)\)", slow["detail"]).groups()
        viewer = self.start(trace, page=None, env={"XDG_CACHE_HOME": self.env["XDG_CACHE_HOME"]})
        state = viewer.see("slow step")
        self.assertEqual(len(state.all("slow step")), slow["count"])
        self.assertRegex(state.all("step row")[0]["text"],
                         f"^{number}\t.*\t{time}\tslow: waiting for the data loader.* grew by ")
        state = viewer.click(state.all("step row")[0])
        self.assertIn(f"Step {number}: {time}, ", state.text("title"))
        self.assertTrue(state.all("details", "What grew: waiting for the data loader"))
        self.assertTrue(state.all("details", "num_workers"))
        self.assertTrue(state.all("cause", "waiting for the data loader"))
        return state

    def test_why_a_step_is_slow(self):
        state = self.check_slowest_step(recording("torch-host-two-workers"))
        self.assertRegex(state.text("frame"), r"^loading torch-host.py:\d+")
        self.assertTrue(state.all("text", "DataLoaderIter.__next__"), "the sampled stack is in view")

    @unittest.skipUnless(LOADER_BOUND.exists(), "$GT_SHARED has no public cases")
    def test_why_a_step_of_an_imported_trace_is_slow(self):
        self.check_slowest_step(LOADER_BOUND)

    def test_two_runs_are_compared(self):
        traces = recording("torch-item-faulty"), recording("torch-item-fixed")
        diff = json.loads(self.gputrace("diff", "--json", *traces).stdout)
        before, after = (self.analyze(trace)["window"] for trace in traces)
        viewer = self.start("--compare", *traces, page=None)
        state = viewer.see("outcome")
        self.assertTrue(state.all("label", f"The median step: {time_text(before['step_ns'])} → "
                                           f"{time_text(after['step_ns'])}"))
        self.assertEqual([cells[:2] for cells in rows(state, "outcome")], [["fixed", "torch-item.py:26"]])
        self.assertEqual([cells[:3] for cells in rows(state, "change")],
                         [[row["name"], *(time_text(row[side]) if row[side] else "none"
                                          for side in ("before_ns", "after_ns"))]
                          for row in diff["time"]["budget"]])
        bars = state.all("budget bar")
        self.assertAlmostEqual(bars[1]["width"] / bars[0]["width"],
                               after["duration_ns"] / before["duration_ns"], delta=0.01)
        self.assertEqual(len(state.all("excerpt", "Step ")), 2)
        self.assertEqual(len(state.all("text", "cudaStreamSynchronize")), 1, "only before the fix")

        state = viewer.click(state.all("outcome")[0])
        self.assertTrue(state.all("stall") and state.all("label", "Before: torch-item-faulty"))
        state = viewer.click(viewer.tab("Compare").all("excerpt", "After")[0])
        self.assertTrue(state.all("title", "Step ") and state.all("label", "After: torch-item-fixed"))
        viewer.key("ctrl+r")
        self.assertTrue(viewer.key("1").all("outcome", "fixed"), "a reload keeps both")

    def test_the_open_run_is_compared_with_one_from_the_dialog(self):
        for name, copy in ("free-in-loop-faulty", "1.gz"), ("free-in-loop-fixed", "2.gz"):
            shutil.copy(recording(name), self.dir / copy)
        viewer = self.start("2.gz", page=None)
        viewer.see("budget")
        viewer.key("ctrl+b")
        state = accept(viewer, ["click", "--repeat", 2, "--delay", 20, 1], lambda state: state.all("outcome"))
        self.assertTrue(state.all("label", "1.gz → 2.gz: 1 fixed, 0 new"))
        viewer.key("ctrl+s")
        viewer.see("entry", "2.gz.png")
        accept(viewer, ["key", "Return"], lambda state: (self.dir / "2.gz.png").exists())
        self.assertEqual(png_size(self.dir / "2.gz.png"), (1270, 710), "the page, and not the timeline")

    def test_what_cannot_be_shown_is_refused(self):
        trace = self.named(solver())
        self.refused("view", "--compare", trace, saying="--compare needs two files")
        self.refused("view", "--page", "nope", trace, saying="overview, timeline, tables, flame")
        self.refused("view", "--page", "tables", "--screenshot", "a.svg", trace, saying="is a PNG")
        self.env = self.display.environment(self.dir)
        self.refused("view", "--compare", "--screenshot", "a.png", trace, "gone", saying="gone")
        self.gputrace("view", "--page", "flame", "--size", "900x500", "--screenshot", "a.png", trace)
        self.assertEqual(png_size(self.dir / "a.png"), (890, 490), "the window, less its border")


class Tables(WindowCase):
    def pasted(self, viewer):
        """The clipboard, by way of the timeline's search."""
        viewer.key("2", "slash", "ctrl+v")
        return viewer.wait(lambda state: state.text("entry")).text("entry")

    def test_a_table_is_limited_to_the_selection_and_leads_to_occurrences(self):
        viewer = self.start(self.named(solver()), page=None)
        viewer.click(viewer.see("step").all("step")[LONGEST_STEP])
        state = viewer.key("3")
        self.assertEqual([[cells[0], cells[2], cells[4]] for cells in rows(state, "row")],
                         [["1.00 ms", "1", "solver.cu:11"]])
        viewer.click(button(state, "Calls"))
        state = viewer.click(button(state, "Steady steps"))
        frees, = state.all("row", "cudaFree")
        self.assertEqual(frees["text"].split("\t")[3], str(STEPS + 1))

        state = viewer.click(viewer.click(button(state, "Kernels")).all("row", "tridiag")[0])
        self.assertTrue(state.all("label", f"tridiag<double>: the longest of {STEPS}"))
        for key, step in (("", LONGEST_STEP), ("n", LONGEST_STEP + 1), ("p", LONGEST_STEP)):
            state = viewer.key(key) if key else state
            self.assertIn("tridiag", state.text("title"))
            self.assertIn(step_ns(step, 400), range(state["start_ns"], state["end_ns"]))
            self.assertIn("1.00 ms" if step == LONGEST_STEP else "800 us", state.text("details"))

        state = viewer.click(viewer.key("4").all("flame", "solve (solver.cu:11)")[0])
        self.assertEqual({item["width"] for item in state.all("flame")}, {state.all("flame")[0]["width"]})
        self.assertIn("tridiag", viewer.click(state.all("flame", "solver.cu:11")[0]).text("title"))
        state = viewer.click(button(viewer.key("4"), "Starved time"))
        state = viewer.click(state.all("flame")[0])
        self.assertIn("A range of", state.text("title"))
        state = viewer.click(button(viewer.key("4"), "Bytes at the peak"))
        self.assertEqual(rows(state, "flame")[0], ["all", "500 MiB"])
        viewer.click(state.all("flame", "make_grid")[0])
        viewer.see("details", "solver.cu:5")

    def test_a_table_is_whole_sorted_searched_and_copied_as_text(self):
        t = Timeline()
        names = [f"k{i}" for i in range(300)] + ['=k7+"a",1']
        for i, name in enumerate(names):
            t.launch(10 + i * 1000, (20 + i * 1000, 21 + i * 1001), name=name, at=f"main a.cu:{i + 1}")
        viewer = self.start(self.named(t), page="tables")
        state = viewer.click(button(viewer.see("row"), "Kernels"))
        self.assertEqual([cells[4] for cells in rows(state, "row")[:2]], names[:-3:-1])
        state = viewer.click(state.all("heading", "Kernel")[0])
        self.assertEqual([cells[4] for cells in rows(state, "row") if cells[4][0] == "k"][:12], names[:12])
        self.assertIn(rows(viewer.key("End"), "row")[-1][4], names[-2:])
        viewer.key("slash")
        state = viewer.type("k7")
        self.assertTrue(state.all("label", "12 of 301 rows"))
        viewer.key("ctrl+c", "Escape")
        table = {row["Kernel"]: row for row in csv.DictReader(io.StringIO(self.pasted(viewer)))}
        self.assertCountEqual(table, ["'" + names[-1], "k7", *names[70:80]])
        self.assertEqual((table["k7"]["GPU time (ns)"], table["k7"]["Most from"]), ("8000", "a.cu:8"))


class Editor(WindowCase):
    def test_a_missing_source_is_located_and_opened_in_the_editor(self):
        source = self.dir / "sources" / "$(touch x) %l" / "solver.cu"
        source.parent.mkdir(parents=True)
        source.write_text(SOURCE)
        editor, log = self.dir / "gvim", self.dir / "arguments"
        editor.write_text('#!/bin/sh\nprintf "%s\\n" "$@" >part && mv part arguments\n')
        editor.chmod(0o755)
        trace = shutil.move(self.named(solver()), self.dir / "sources")
        viewer = self.start(trace, env={"GPUTRACE_EDITOR": "", "VISUAL": f"{editor} -f"})
        viewer.click(button(viewer.see("label", "solver.cu is not at hand"), "Locate…"))
        state = accept(viewer, ["key", "alt+o"], lambda state: state.all("label", "line 12 of the"))
        viewer.click(button(state, "Edit"))
        viewer.wait(lambda state: log.exists())
        self.assertEqual(log.read_text().splitlines(), ["-f", "+12", str(source)])
        log.unlink()
        state = viewer.click(viewer.key("3").all("row", "solver.cu:11")[0], button=3)
        viewer.click(viewer.see("popup", "Open solver.cu:11 in the editor").all("popup", "Open")[0])
        viewer.wait(lambda state: log.exists())
        self.assertEqual(log.read_text().splitlines(), ["-f", "+11", str(source)])
