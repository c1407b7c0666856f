"""The tracks that explain: host time under a gap, memory by owner and managed memory by address.
Also pinning, hiding and moving tracks."""

import shutil

from harness import RECORDINGS, SHARED, needs_shared
from screen import middle
from timeline import Timeline
from viewing import WindowCase

TO_GPU, TO_HOST = 0xb04f87, 0x1b8fa3
READ = "<module> train.py:30 > fetch train.py:12 > <b>read</b> @/lib/libc.so.6"


def starved():
    """In each step of 10 ms the GPU works for the first 2, and the host then blocks in a read."""
    t = Timeline()
    t.host_thread()
    backward, worker = t.thread(), t.host_thread(tid=200, pid=200, parent=100, name="decoder")
    for step in range(8):
        at = 1000 + step * 10_000
        t.range("step", at, at + 9999)
        t.range("fw", at + 1, at + 20)
        t.launch(at + 2, (at + 10, at + 1000), at="<module> train.py:31")
        t.range("bw", at + 30, at + 60)
        t.launch(at + 40, (at + 1001, at + 2000), thread=backward)
        t.sample("running", at, at + 500, "<module> train.py:31")
        t.sample("io", at + 500, at + 10_000, READ, system_call="read")
        t.sample("running", at, at + 10_000, "decode data.py:7", worker)
    return t


def names(state, what="track"):
    return [item["text"] for item in sorted(state.all(what), key=lambda item: item["y"])]


def widest(items):
    return max(items, key=lambda item: item["width"])


class HostTime(WindowCase):
    def test_a_gap_has_its_cause_and_the_stack_under_it(self):
        viewer = self.start(self.save(starved()))
        state = viewer.see("chosen", "host-blocked")
        gap, cause = widest(state.all("idle")), widest(state.all("cause"))
        self.assertRegex(cause["text"], r"^#1 .* · train.py:12 · 8.0\d ms$")
        for edge in lambda box: box["x"], lambda box: box["x"] + box["width"]:
            self.assertAlmostEqual(edge(cause), edge(gap), delta=2)
        blocked = widest(state.all("state", "waits for I/O · train.py:12"))
        rows = [blocked] + [state.all("text", frame)[0] for frame in
                            ("<module>  train.py:30", "fetch  train.py:12", "<b>read</b>", "running · data.py:7")]
        heights = [cause["y"]] + [row["y"] for row in rows]
        self.assertEqual(heights, sorted(set(heights)))

        # The work of the thread that has no ranges lies in the range of the one that it works for.
        start = state.time_at(gap["x"])
        for name, from_us in ("fw", -1990), ("bw", -999):
            self.assertTrue([item for item in state.all("text", name) if item["y"] > gap["y"] and
                             abs(item["x"] - 4 - state.x_of(start + from_us * 1000)) <= 3], name)

        state = viewer.click(blocked)
        self.assertRegex(state.text("details"), r"System call\s+read")
        self.assertIn("fetch train.py:12", state.text("frame"))
        self.assertIn("Finding 1:", viewer.click(cause).text("details"))
        step = widest(state.all("text", "10.0 ms"))
        self.assertRegex(viewer.click(step).text("title"), r"^Step \d: 10.0 ms$")


class Memory(WindowCase):
    def test_growth_opens_on_the_owner_that_grows(self):
        trace = shutil.copy(RECORDINGS / "torch-memory-growth.gputrace.gz", self.dir)
        growth = next(found for found in self.analyze(trace)["findings"] if found["kind"] == "growth")
        place = f"{growth['site']['file'].rpartition('/')[2]}:{growth['site']['line']}"
        viewer = self.start("--finding", growth["rank"], trace)
        state = viewer.see("band")
        lowest = max(state.all("band"), key=lambda item: item["y"])
        self.assertRegex(lowest["text"], f"^↑ .*{place[-6:]}$")
        state = viewer.click((state.x_of(state["end_ns"]) - 200, lowest["y"]))
        self.assertIn(f"{place}, grows", state.text())

    @needs_shared
    def test_thrashing_is_one_click_away_and_shows_as_stripes(self):
        trace = shutil.copy(SHARED / "traces" / "nsys" / "managed-ping-pong.sqlite.gz", self.dir)
        viewer = self.start(trace, page=None)
        state = viewer.click(viewer.see(None, "pages go back and forth").all(None, "pages go back and forth")[0])
        lane, = viewer.see("thrashing").all("thrashing")
        line = self.display.colours({**lane, "y": lane["y"] + 1, "height": 1})
        moves = [colour for colour in line if colour in (TO_GPU, TO_HOST)]
        self.assertGreater(sum(a != b for a, b in zip(moves, moves[1:])), 12)
        self.assertIn("The page at 0x7fe1ae000000 changed sides 94 times.", viewer.wait().text("details"))
        state = viewer.click((lane["x"] + line.index(TO_HOST, 10), middle(lane)[1]))
        self.assertIn("to host", state.text("title"))
        self.assertIn("0x7fe1ae000000", state.text("details"))


class Habits(WindowCase):
    def choose(self, viewer, track, item):
        viewer.click(viewer.wait().all(("track", "pinned"), track)[0], button=3)
        viewer.click(viewer.see("popup", item).all("popup", item)[0])
        return viewer.wait(lambda state: not state.all("popup", "Reset"))

    def test_tracks_can_be_pinned_hidden_and_moved(self):
        t = starved()
        for tid in range(300, 330):
            t.sample("running", 0, 80_000, thread=t.host_thread(tid=tid, name="helper"))
        viewer = self.start(self.save(t))
        viewer.see("cause")
        before = names(viewer.key("Up", "Up"))
        self.assertEqual(before[4:7], ["Steps", "stream 7", "Why idle"])

        self.assertEqual(names(self.choose(viewer, "Why idle", "Move up"))[4:7], ["Steps", "Why idle", "stream 7"])
        state = viewer.wait()
        state = viewer.drag(*(middle(state.all("track", name)[0]) for name in ("Steps", "stream 7")))
        self.assertEqual(names(state)[4:7], ["Why idle", "stream 7", "Steps"])
        self.assertNotIn("Steps", names(self.choose(viewer, "Steps", "Hide")))
        self.assertIn("Steps", names(self.choose(viewer, "stream 7", "Show Steps")))

        pinned, = self.choose(viewer, "Why idle", "Pin").all("pinned")
        state = viewer.key(*["Down"] * 5)
        self.assertEqual(state.all("pinned"), [pinned])
        self.assertNotIn("stream 7", names(state))
        self.assertIn("train.py:12", viewer.click(widest(state.all("cause"))).text("title"))

        self.choose(viewer, "Why idle", "Reset")
        self.assertEqual(names(viewer.key(*["Up"] * 6)), before)
