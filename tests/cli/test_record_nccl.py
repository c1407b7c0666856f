"""NCCL's operations, recorded from its NVTX ranges.

GT_NCCL lists real libnccl files, between colons, whose payloads are then read too; that needs no GPU.
"""

import os
import sys
import unittest

import standin
from harness import SANITIZED
from recording import RecordCase

LINE = "(SELECT line FROM stacks s WHERE s.stack = c.stack AND file GLOB '*/nccl_job.c' ORDER BY depth)"
KERNEL = "(SELECT name FROM gpu_ops o WHERE o.call_id = c.call_id)"
LINES = standin.nccl_job_lines()


class Collectives(RecordCase):
    def collectives(self, columns):
        return self.rows(f"SELECT {columns} FROM collectives c ORDER BY id")


@standin.needs_nccl_standin
class StandIn(Collectives):
    OPERATIONS = [("all-reduce", 4096, None), ("broadcast", 10, 3),
                  *[("send", 100, 3), ("receive", 200, 1)] * 2, ("all-gather", 5 << 30, None)]

    def test_operations_with_their_lines_sequences_and_kernels(self):
        self.whole([standin.NCCL_JOB, "operations"])
        self.assertEqual(self.collectives("operation, bytes, peer"), self.OPERATIONS)
        self.assertEqual(self.collectives(LINE), [(LINES[name],) for name, _, _ in self.OPERATIONS])
        self.assertEqual(self.collectives("sequence"), [(1,), (2,), (1,), (1,), (2,), (2,), (3,)])
        self.assertEqual(set(self.collectives(f"communicator, size, rank, device, end_ns >= start_ns, {KERNEL}")),
                         {("0xa1", 4, 2, 0, 1, "ncclDevKernel_Generic")})
        self.assertEqual(self.one("SELECT count(DISTINCT call_id) FROM collectives"), 5)
        self.assertEqual(self.column("SELECT name FROM ranges WHERE end_ns IS NULL"), [])

    def test_an_older_nccl_names_no_communicator(self):
        self.whole([standin.NCCL_JOB, "operations"], env={"FAKE_NCCL_VERSION": "22200"})
        self.assertEqual(self.collectives("operation, bytes, peer"), self.OPERATIONS)
        self.assertEqual(set(self.collectives("communicator, size, rank, sequence")), {(None,) * 4})

    def test_one_rank_launches_nothing_and_has_its_line(self):
        self.whole([standin.NCCL_JOB, "alone"])
        self.assertEqual(self.collectives(f"operation, bytes, size, call_id, {LINE}"),
                         [("all-reduce", 64, 1, None, LINES["alone"])])

    def test_what_nccl_does_not_tell_is_null(self):
        self.whole([standin.NCCL_JOB, "communicators"])
        self.assertEqual(self.collectives("communicator, size, rank, sequence, call_id NOT NULL"), [
            ("0xa1", 4, 2, 1, 1),  # made in a group, before it had a hash
            ("0xb2", None, None, 1, 0),  # split off, and in a group with two kernels
            ("0xb3", 2, 0, 1, 0),  # likewise, but it told its size when it was destroyed
            ("0xb4", 2, None, None, 1),  # the process holds both ranks
            ("0xb5", 2, None, None, 1)])

    def test_sequences_count_on_outside_the_window(self):
        self.record([standin.NCCL_JOB, "window"], "--capture-profiler-api")
        self.assertEqual(self.collectives("operation, bytes, sequence, rank"), [("reduce", 3, 3, 0)])

    def test_light_mode_has_all_but_the_kernels(self):
        self.whole([standin.NCCL_JOB, "operations"], "--light")
        self.assertEqual(self.collectives("operation, bytes, peer, call_id"), [(*row, None) for row in self.OPERATIONS])

    def test_a_group_that_outlasts_a_commit_and_one_that_never_ends(self):
        self.record([standin.NCCL_JOB, "killed"], status=None)
        self.assertEqual(self.collectives("bytes, sequence, call_id NOT NULL"), [(1, 1, 1), (2, 2, 0)])

    def test_the_users_profiler_plug_in_is_left_alone(self):
        script = ["sh", "-c", "env | grep ^NCCL_"]
        self.env = {name: value for name, value in self.env.items() if not name.startswith("NCCL_")}
        self.assertEqual(self.record(script, env={"NCCL_PROFILER_PLUGIN": "mine"}).stdout,
                         "NCCL_PROFILER_PLUGIN=mine\n")


@standin.needs_standin
@unittest.skipUnless(os.environ.get("GT_NCCL"), "$GT_NCCL names no NCCL")
@unittest.skipIf(SANITIZED, "Python cannot load a sanitized library")
class Real(Collectives):
    def test_payloads(self):
        """NCCL opens its range before it refuses the missing communicator."""
        script = ("import ctypes, sys; nccl, count = ctypes.CDLL(sys.argv[1]), ctypes.c_size_t\n"
                  "nccl.ncclSend(None, count(5), 7, 3, None, None)\n"
                  "nccl.ncclAllReduce(None, None, count(100), 7, 2, None, None)\n"
                  "nccl.ncclReduce(None, None, count(10), 8, 2, 1, None, None)\n")
        for library in os.environ["GT_NCCL"].split(":"):
            self.record([sys.executable, "-c", script, library])
            self.assertEqual(self.collectives("operation, bytes, peer, (SELECT line FROM stacks WHERE stack = c.stack)"),
                             [("send", 20, 3, 2), ("all-reduce", 400, None, 3), ("reduce", 80, 1, 4)], library)
