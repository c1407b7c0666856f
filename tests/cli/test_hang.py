"""A hung job: the collective that it is stuck in, the ranks that never arrived, and their lines."""

import json
import shutil
import subprocess
import time
import unittest

import standin
from harness import GPUTRACE, Case
from recording import RecordCase
from stuck import BROADCAST, GRADIENTS, RECEIVE, SEND, Rank, stuck_job

MS = 10**6


def places(ranks):
    return [(rank["rank"], rank["site"] and rank["site"]["line"]) for rank in ranks]


class Made(Case):
    def text(self, ranks, *options):
        return self.gputrace("analyze", *options, *map(self.save, ranks)).stdout

    def hangs(self, *ranks):
        return json.loads(self.text(ranks, "--json")).get("hangs", [])

    def test_a_killed_job_and_a_live_one(self):
        for live, process, words in (False, "killed", "killed at"), (True, "running", "now at"):
            (hang,) = self.hangs(*stuck_job(live=live))
            self.assertEqual((hang["communicator"], hang["sequence"], hang["waited_ns"], hang["unseen"]),
                             ("0xa1", 4, 4970 * MS, 0))
            self.assertEqual((hang["collective"]["operation"], hang["collective"]["site"]["line"]), ("all-reduce", 30))
            self.assertEqual([rank["rank"] for rank in hang["waiting"]], [0, 2])
            (absent,) = hang["absent"]
            self.assertEqual((absent["rank"], absent["site"]["line"], absent["state"], absent["process"]),
                             (1, 7, "io", process))
            self.assertIn("The job is stuck for 4.97 s in an all-reduce of 4.00 KiB, number 4 of communicator 0xa1.\n"
                          f"  rank 1 never arrived; {words} data.py:7, waiting for a file, socket or child\n"
                          "  rank 0, rank 2 began it at train.py:30\n", self.text(stuck_job(live=live)))

    def test_summaries_tell_the_same(self):
        traces = list(map(self.save, stuck_job()))
        for trace in traces:
            self.gputrace("summarize", trace, "-o", f"{trace}.summary")
        (hang,) = self.hangs(*(f"{trace}.summary" for trace in traces))
        self.assertEqual([hang], self.hangs(*traces))

    def test_a_job_that_was_killed_as_it_ran(self):
        self.assertEqual(self.hangs(*stuck_job(end=900)), [])

    def test_ranks_that_all_arrived(self):
        self.assertEqual(self.hangs(*(Rank(rank).operation(30) for rank in range(3))), [])

    def test_a_pause_that_is_the_programs_habit(self):
        def job(*history):
            return (Rank(0, 2, 15000, history=history).operation(10000), Rank(1, 2, 15000, history=history).stays())

        self.assertEqual(self.hangs(*job(0, 4000, 8000)), [])
        self.assertEqual(len(self.hangs(*job(0, 9980, 9990))), 1)  # one long pause is start-up

    def test_a_live_trace_that_was_read_before_the_others_began(self):
        self.assertEqual(self.hangs(Rank(0, 2, live=True).operation(30), Rank(1, 2, 500, live=True)), [])

    def test_traces_that_cannot_tell(self):
        stopped = Rank(1, 2)
        stopped.db.execute("UPDATE process SET exited = NULL")
        for silent in Rank(1, 2, window_start_ns=0, window_end_ns=25 * MS), stopped, Rank(1, 2, live=True, reason="disk full"):
            self.assertEqual(self.hangs(Rank(0, 2).operation(30), silent), [])

    def test_operations_that_did_not_wait(self):
        for first in (Rank(0, 2).operation(30, BROADCAST, until=31, peer=0), Rank(0, 2).operation(30, flags=1),
                      Rank(0, 2, exit_status=0).operation(30)):
            self.assertEqual(self.hangs(first, Rank(1, 2).stays()), [])

    def test_the_first_of_many_that_are_queued(self):
        ahead = Rank(0, 2)
        for start in range(30, 60):
            ahead.operation(start, at=f"train train.py:{start + 100}")
        (hang,) = self.hangs(ahead, Rank(1, 2).stays())
        self.assertEqual((hang["sequence"], hang["collective"]["site"]["line"]), (4, 130))

    def test_a_time_out_that_aborted_the_kernel(self):
        (hang,) = self.hangs(Rank(0, 2, exit_status=1).operation(30, until=4030), Rank(1, 2).stays())
        self.assertEqual((hang["waited_ns"], places(hang["absent"])), (4000 * MS, [(1, 7)]))

    def test_a_rank_that_ran_out_of_batches(self):
        ranks = [Rank(0, 2).operation(30), Rank(1, 2, 40, exit_status=0)]
        self.assertIn("  rank 1 never arrived, and exited; last seen at train.py:30\n", self.text(ranks))

    def test_a_rank_that_began_nothing_at_all(self):
        (hang,) = self.hangs(Rank(0, 2, history=()).operation(30), Rank(1, 2, history=()).stays())
        self.assertEqual((hang["sequence"], places(hang["absent"])), (1, [(1, 7)]))

    def test_an_old_line_is_not_called_current(self):
        ranks = [Rank(0, 2).operation(30), Rank(1, 2).stays(until=2000)]
        self.assertIn("  rank 1 never arrived; last seen at data.py:7\n", self.text(ranks))

    def test_a_rank_that_began_something_else(self):
        ranks = [Rank(0).operation(30, bytes=4, at="save train.py:50"), Rank(1).operation(30), Rank(2).operation(30)]
        self.assertIn("  rank 0 began an all-reduce of 4 B instead, at train.py:50\n"
                      "  rank 1, rank 2 began it at train.py:30\n", self.text(ranks))

    def test_a_chain_leads_with_the_rank_that_waits_for_nobody(self):
        ranks = [Rank(0).operation(30), Rank(1), Rank(2).operation(30)]
        ranks[1].operation(40, communicator=ranks[1].communicator("0xb2", None, None))
        last = Rank(3, history=())
        last.db.execute("UPDATE communicator SET name = '0xb2', size = NULL, rank = NULL")
        self.assertEqual([(hang["communicator"], hang["unseen"], [(r["rank"], r["waits_elsewhere"]) for r in hang["absent"]])
                          for hang in self.hangs(*ranks, last.stays())],
                         [("0xb2", None, [(3, False)]), ("0xa1", 0, [(1, True)])])

    def test_a_receive_that_nobody_sends_to(self):
        waiter = Rank(0).operation(30, RECEIVE, peer=2)
        (hang,) = self.hangs(waiter, Rank(1).stays(GRADIENTS), Rank(2).stays())
        self.assertEqual((hang["collective"]["operation"], places(hang["absent"])), ("receive", [(2, 7)]))
        self.assertEqual(self.hangs(Rank(0).operation(30, RECEIVE, peer=2), Rank(2).operation(31, SEND, peer=0)), [])

    def test_a_missing_trace_is_counted_and_not_blamed(self):
        (hang,) = self.hangs(*stuck_job()[:2])
        self.assertEqual((hang["unseen"], places(hang["absent"])), (1, [(1, 7)]))
        self.assertEqual(self.hangs(*stuck_job()[::2]), [])

    def test_the_main_thread_speaks_for_a_rank_whose_backward_thread_communicates(self):
        late = Rank(1, 2, history=())
        late.operation(0, until=1, thread=late.thread(), at="hook hooks.py:3").stays()
        (hang,) = self.hangs(Rank(0, 2, history=[0]).operation(30), late)
        self.assertEqual(places(hang["absent"]), [(1, 7)])

    def test_the_processes_of_one_trace(self):
        both = Rank(0, 2, history=())
        thread = both.process()
        both.db.execute("UPDATE process SET rank = 1, exited = 0, ended_ns = ? WHERE id = 2", [5000 * MS])
        both.operation(30, communicator=both.communicator("0xa1", 2, 1, process=2), thread=thread).stays()
        self.assertIn("  rank 0 never arrived; killed at data.py:7", self.report(both))

    def test_text_from_a_trace_stays_text(self):
        ranks = stuck_job()
        for rank in ranks:
            rank.db.execute("UPDATE communicator SET name = ?", ["\x1b[2J%s"])
        self.assertIn("communicator \\x1b[2J%s.", self.text(ranks))


@standin.needs_nccl_standin
@unittest.skipUnless(shutil.which("mpirun"), "mpirun is not installed")
class Mpirun(RecordCase):
    def diagnose(self):
        done = self.gputrace("analyze", "--json", *(f"run.{rank}.gputrace" for rank in range(3)), status=None)
        return json.loads(done.stdout) if done.returncode == 0 else {}

    def check(self, report, process):
        lines = standin.nccl_job_lines()
        (hang,) = report["hangs"]
        self.assertEqual((hang["sequence"], hang["collective"]["bytes"], hang["collective"]["site"]["line"]),
                         (12, 1 << 20, lines["gradients"]))
        self.assertEqual(places(hang["absent"]), [(1, lines["hung"])])
        self.assertEqual(hang["absent"][0]["process"], process)
        self.assertEqual(places(hang["waiting"]), [(0, lines["waits"]), (2, lines["waits"])])
        self.assertNotIn("idle-context", [found["kind"] for found in report["findings"]])
        (straggler,) = [found for found in report["findings"] if found["kind"] == "straggler"]
        self.assertEqual((straggler["ranks"], straggler["site"]["line"]), ([1], lines["slow"]))

    def test_a_rank_that_is_slow_and_then_hangs(self):
        job = subprocess.Popen(["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3", GPUTRACE, "record",
                                "-o", "run.%r.gputrace", standin.NCCL_JOB, "hang"], cwd=self.dir,
                               env={**self.env, "FAKE_NCCL_FOLDER": str(self.dir)}, stdin=subprocess.DEVNULL,
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(job.wait)
        self.addCleanup(job.terminate)
        self.until(lambda: time.sleep(0.3) or "hangs" in self.diagnose())
        self.check(self.diagnose(), "running")
        job.terminate()
        job.wait()
        for rank in range(3):  # mpirun follows SIGTERM with SIGKILL, which a slow recorder may meet
            self.gputrace("recover", f"run.{rank}.gputrace", status=None)
        self.check(self.diagnose(), "killed")
