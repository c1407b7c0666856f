"""Children that end without their exit handlers, and a trace that is taken from under `record`."""

import standin
from harness import Case
from recording import RecordCase
from timeline import RECORDED, Timeline

REASON = ("process 101 ended without running its exit handlers (a signal, _exit or exec), so its "
          "last GPU work may be missing")


@standin.needs_standin
class Children(RecordCase):
    def family(self, child):
        self.record(["sh", "-c", '"$0" "launch k 1; sync"; "$0" "$1"; true', self.app, child])
        return self.meta("state")

    def test_a_child_with_no_work_outstanding_has_lost_nothing(self):
        for ending in ("_exit 0", "kill 9", "kill 15"):
            for before in ("init", "malloc a 1M", "launch k 1; sync; sleep 500"):
                with self.subTest(ending=ending, before=before):
                    self.assertEqual(self.family(f"{before}; {ending}"), "complete")
                    self.assertNotIn("incomplete", self.done.stderr)

    def test_one_with_work_outstanding_has(self):
        self.assertEqual(self.family("launch k -1; _exit 0"), "incomplete")
        self.assertIn("its last GPU work may be missing", self.done.stderr)


class EarlierTraces(Case):
    def is_complete(self, lost=False, main_exited=1, **meta):
        t = Timeline(RECORDED, **{"state": "incomplete", "reason": REASON, **meta})
        t.launch(0, (10, 100))
        child = t.process()
        t.launch(200, (210, 300), thread=child)
        if lost:
            t.call("cudaLaunchKernel", 400, 405, thread=child)
        t.db.execute("UPDATE process SET exited = CASE id WHEN 1 THEN ? ELSE 0 END", [main_exited])
        return self.analyze(t)["trace"]["complete"]

    def test_a_harmless_ending_is_forgiven(self):
        self.assertTrue(self.is_complete())

    def test_no_other_fault_is(self):
        for fault in ({"lost": True}, {"main_exited": 0}, {"main_exited": None}, {"signal": 9},
                      {"reason": "the recording stopped early"}, {"state": "recording"}):
            self.assertFalse(self.is_complete(**fault), fault)


@standin.needs_standin
class TakenAway(RecordCase):
    def after(self, command):
        return self.record(["sh", "-c", f'"$0" "launch k 1; sync; sleep 200"; {command}', self.app],
                           "-q").stderr

    def test_a_deleted_trace_is_reported(self):
        for command in ("rm t.gputrace", "rm t.gputrace*", "rm t.gputrace*; touch t.gputrace"):
            self.assertIn("the trace was lost", self.after(command))
        self.assertEqual(self.after("true"), "")

    def test_so_is_a_moved_one(self):
        self.assertIn("was moved while the program ran", self.after("mv t.gputrace other.gputrace"))
        moved = self.dir / "other.gputrace"
        self.gputrace("recover", moved)
        self.assertEqual(self.analyze(moved)["trace"]["kernels"], 1)
