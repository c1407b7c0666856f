"""A job in the viewer: its ranks on one clock, a collective joined across them, and the heat map."""

import shutil
import unittest

from harness import SHARED
from lockstep import STEPS, TRANSFER, job, one_trace
from viewing import WindowCase, rows, time_text

MEGATRON = SHARED / "cases" / "public" / "megatron-tp8"


def right(item):
    return item["x"] + item["width"]


class Ranks(WindowCase):
    def assertJoined(self, state, count, late):
        """All members end together, and the late one has the shortest kernel."""
        members = state.all("member")
        self.assertEqual(len(members), count)
        self.assertLessEqual(max(map(right, members)) - min(map(right, members)), 3)
        self.assertEqual(min(members, key=lambda item: item["width"])["text"], late)
        self.assertIn(f"{late} arrives last", state.text("late"))

    @unittest.skipUnless(MEGATRON.is_dir(), "$GT_SHARED has no public cases")
    def test_what_holds_a_real_job_back_is_two_clicks_away(self):
        folder = self.dir / "job"
        folder.mkdir()
        report = self.analyze(*(shutil.copyfile(path, folder / path.name) for path in MEGATRON.iterdir()))
        viewer = self.start(folder, page=None)
        viewer.see("label", "The others wait for rank 0 and rank 6")
        viewer.tab("Ranks")
        state = viewer.see("hot")
        self.assertEqual({cell["text"] for cell in state.all("hot")} - {"rank 2"}, {"rank 0", "rank 6"})
        self.assertEqual([(cells[-1], cells[4]) for cells in rows(state, "rank")],
                         [(rank["label"] + ", late" * (rank["rank"] in (0, 6)), time_text(rank["others_waited_ns"]))
                          for rank in sorted(report["ranks"], key=lambda rank: -rank["others_waited_ns"])])
        straggler = report["findings"][0]
        self.assertIn(straggler["fix"], state.text("label"))
        for name in "rank 0", "rank 6":
            label, = state.all("text", f"{name}, late")[:1]
            total = max((item for item in state.all("text") if item["y"] == label["y"]), key=right)
            self.assertRegex(straggler["detail"], rf"The others wait {total['text']} \(\d+%\) for {name}")

        state = viewer.click(state.all("hot", "rank 6")[0])
        self.assertJoined(state, 8, "rank 6")
        self.assertRegex(state.text("details"), "The last to arrive is rank 6, .* is host work")
        self.assertIn("rank 6", next(item["text"] for item in sorted(state.all("track"), key=lambda item: item["y"])
                                     if "pid" in item["text"]))

    def test_traces_whose_clocks_differ_are_lined_up(self):
        for number, rank in enumerate(job(4, sleeps={2: 3000})):
            self.named(rank, f"run.{number}.gputrace")
        (self.dir / "notes.json").write_text("{}")
        viewer = self.start(self.dir)
        state = viewer.see("member")
        self.assertJoined(state, 4, "rank 2")
        self.assertAlmostEqual(state.time_at(right(state.all("late")[0])) - state.time_at(state.all("late")[0]["x"]),
                               TRANSFER * 1000, delta=30_000)
        self.assertIn("a.cu:7", state.text("cause"))
        viewer.tab("Ranks")
        self.assertEqual([cell["text"] for cell in viewer.see("hot").all("hot")], ["rank 2"] * (STEPS - 1))

    def test_the_gpus_of_one_trace_are_ranks_too(self):
        viewer = self.start(self.save(one_trace(3, works={1: 3000})))
        state = viewer.see("member")
        self.assertJoined(state, 3, "GPU 1")
        state = viewer.click(state.all("member", "GPU 0")[0])
        self.assertIn("AllReduce", state.text("title"))
        self.assertRegex(state.text("details"), r"The last to arrive is GPU 1, [23]\.\d\d ms after")

    def test_an_empty_folder_is_refused(self):
        (self.dir / "empty").mkdir()
        self.refused("view", "--screenshot", "out.png", "empty", saying="no trace in the folder empty")
