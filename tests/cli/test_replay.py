"""Replay gives back what was recorded, and seeded programs keep its promises."""

import gzip
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing

from harness import BUILD, RECORDINGS, SHARED, Case, needs_shared
from machine import FULL, WAKE, Machine, Replay, line
from timeline import BLOCKING, NON_BLOCKING

SEEDS = range(40)
FREES, COPIES = (10, 11, 12), (20, 21)
LONGER = 1_000_000


def random_program(seed, fixed=(), simple=False):
    """A loop of random calls, without those on the `fixed` lines. A simple one has only small
    kernels, frees and synchronizes, whose fixes the machine can follow exactly."""
    choose, m = random.Random(seed), Machine()
    streams = [m.legacy] + [m.stream(choose.choice((BLOCKING, NON_BLOCKING)))
                            for _ in range(choose.randrange(4))]
    threads = [1] + [m.timeline.thread() for _ in range(choose.randrange(3))]
    actions = ["launch"] * 5 + ["work", "work", "free", "synchronize", "record", "wait", "thread"]
    if not simple:
        actions += ["fill", "read", "upload", "malloc"]
    body = [(choose.choice(actions), choose.choice(streams), choose.randrange(1 << 20))
            for _ in range(choose.randrange(4, 30))]
    m.launch(m.legacy, 100)
    for action, stream, number in body * choose.randrange(1, 12):
        duration = round(choose.choice((10, 100, 1000)) * choose.uniform(1, 3))
        if action in ("launch", "fill"):
            m.launch(stream, duration, blocks=FULL if action == "fill" else 1)
        elif action == "work":
            m.work(duration)
        elif action == "free" and FREES[number % 3] in fixed:
            m.work(21)  # What it costs without its wait.
        elif action == "free":
            m.free(line(FREES[number % 3]))
        elif action == "read":
            m.copy(stream, 5, line(COPIES[number % 2]), pinned=False)
        elif action == "upload":
            m.copy(stream, duration, upload=True)
        elif action == "malloc":
            m.malloc()
        elif action == "synchronize":
            m.synchronize(stream if number % 2 else None)
        elif action == "record":
            m.record(1 + number % 2, stream)
        elif action == "wait":
            m.stream_wait(stream, 1 + number % 2)
        elif action == "thread":
            m.switch(threads[number % len(threads)], after=threads)
    return m, m.finish() * 1000


class ReplayCase(Case):
    def rows(self, path, sql):
        with closing(sqlite3.connect(path)) as db:
            return db.execute(sql).fetchall()

    def check_promises(self, path):
        report = self.analyze(path)
        length = report["trace"]["duration_ns"]
        for figure in [report["total"], *report["findings"]]:
            low, saving, high = (figure.get(f"saving{end}_ns") for end in ("_low", "", "_high"))
            known = [value for value in (0, low, saving, high, length) if value is not None]
            self.assertEqual(known, sorted(known), figure)
        for gpu in report["gpu_time"]:
            parts = [value for key, value in gpu.items() if key not in ("device", "idle_ns")]
            self.assertEqual(sum(parts), length)
            self.assertGreaterEqual(min(parts), 0)
        return report

    def check_identity(self, path):
        """Not only the end: every call and operation must come back at its recorded time."""
        replay = Replay(self, path)
        ops = self.rows(path, "SELECT launch, sequence, start_ns, start_ns + duration_ns "
                              "FROM gpu_op WHERE start_ns + duration_ns IS NOT NULL")
        self.assertEqual(len(replay.ops), len(ops))
        self.assertEqual([op for op in ops if replay.ops[op[:2]] != op[2:]][:3], [])
        ends = dict(self.rows(path, "SELECT id, start_ns + coalesce(duration_ns, 0) FROM call"))
        self.assertEqual([id for id, (_, end) in replay.calls.items() if ends[id] != end][:3], [])
        return replay


class Seeded(ReplayCase):
    def test_identity_bounds_and_sums(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                machine, length = random_program(seed)
                path = self.save(machine.timeline)
                self.assertEqual(self.check_identity(path).duration, length)
                report = self.check_promises(path)
                waits = [f for f in report["findings"] if f["blocked_ns"] is not None]
                idle = sum(f["gpu_idle_ns"] for f in waits)
                [gpu] = report["gpu_time"]
                self.assertLessEqual(gpu["after_waits_ns"], idle)
                self.assertLessEqual(idle, gpu["after_waits_ns"] + gpu["startup_ns"])
                for finding in waits:
                    self.assertLessEqual(finding["gpu_idle_ns"], finding["blocked_ns"])

    def test_planted_stalls_are_all_found_and_none_invented(self):
        planted = 0
        for seed in SEEDS:
            with self.subTest(seed=seed):
                machine, _ = random_program(seed)
                found = self.query(machine.timeline, "SELECT start_ns, blocked_ns, line FROM stalls")
                found = {(row["start_ns"], line(row["line"])): row["blocked_ns"] for row in found}
                self.assertEqual(set(found), {(start * 1000, at) for start, _, at in machine.stalls})
                for start, blocked, at in machine.stalls:
                    self.assertAlmostEqual(found[start * 1000, at], blocked * 1000, delta=WAKE * 1000)
                planted += len(machine.stalls)
        self.assertGreater(planted, 10 * len(SEEDS))

    def test_a_fix_gives_the_run_that_the_fixed_program_has(self):
        compared = 0
        for seed in SEEDS:
            machine, length = random_program(seed, simple=True)
            path = self.save(machine.timeline)
            for row in self.query(path, "SELECT rank, line FROM findings WHERE kind = 'free-sync'"):
                with self.subTest(seed=seed, line=row["line"]):
                    truth = random_program(seed, [row["line"]], simple=True)[1]
                    self.assertAlmostEqual(Replay(self, path, row["rank"]).duration, truth,
                                           delta=length / 200)
                    compared += length - truth > length / 50
        self.assertGreater(compared, 5)

    def test_a_kernel_off_the_critical_path_moves_nothing_until_its_slack_is_used(self):
        m = Machine()
        long, short = m.launch(m.stream(), 5000), m.launch(m.stream(), 1000)
        length, path = m.finish() * 1000, self.save(m.timeline)
        self.assertEqual([Replay(self, path, 0, *change).duration - length
                          for change in ((long, LONGER), (short, LONGER), (short, 5 * LONGER))],
                         [LONGER, 0, LONGER + 6000])

    def test_threads_that_run_side_by_side(self):
        path = self.dir / "generated.gputrace"
        subprocess.run([BUILD / "tests" / "bench" / "generate", "30000", path], check=True)
        report = self.check_promises(path)
        self.assertEqual(self.check_identity(path).duration, report["trace"]["duration_ns"])
        self.assertGreater(report["total"]["saving_ns"], 0)
        self.assertLess(Replay(self, path, -1).duration, report["trace"]["duration_ns"])

    def test_absurd_times_keep_the_promises(self):
        for seed in SEEDS[:12]:
            with self.subTest(seed=seed):
                choose, (machine, _) = random.Random(seed), random_program(seed)
                for table, column in (("call", "duration_ns"), ("call", "overhead_ns"),
                                      ("call", "thread"), ("call", "stream"),
                                      ("gpu_op", "start_ns"), ("gpu_op", "duration_ns"),
                                      ("gpu_op", "stream"), ("gpu_op", "shape")):
                    value = choose.choice((None, 0, -1, 77, 1 << 40, (1 << 63) - 1, 1 - (1 << 63)))
                    machine.timeline.db.execute(
                        f"UPDATE {table} SET {column} = ? WHERE start_ns / 1000 % 11 = ?",
                        [value, choose.randrange(11)])
                self.check_promises(self.save(machine.timeline))


class RealTraces(ReplayCase):
    def check_real(self, path):
        """Returns whether it had a kernel that is known to be on the critical path."""
        figures = self.check_promises(path)["replay"]
        if figures["replayed_ns"] is None:
            return False
        self.assertEqual(figures["replayed_ns"], figures["recorded_ns"])
        self.assertLessEqual(figures["untraced_ns"], figures["recorded_ns"])
        self.check_identity(path)
        # Any kernel is on the critical path once it is longer than the whole run.
        for (launch,) in self.rows(path, "SELECT launch FROM gpu_op WHERE kind = 1 AND launch % 2 "
                                         "AND duration_ns ORDER BY launch DESC LIMIT 1"):
            long, longer = (Replay(self, path, 0, launch, figures["recorded_ns"] + more).duration
                            for more in (0, LONGER))
            self.assertEqual(longer - long, LONGER)
        # With one thread, whatever it waited for is on the critical path.
        if len(self.rows(path, "SELECT DISTINCT thread FROM call")) > 1:
            return False
        critical = self.rows(path, """
            SELECT waited_launch FROM stall JOIN finding ON finding.id = stall.finding
             WHERE finding.kind <> 'queue-full' AND waited_launch % 2 = 1
               AND (SELECT count(*) FROM gpu_op WHERE launch = waited_launch AND kind = 1) = 1
             ORDER BY stall.blocked_ns DESC LIMIT 1""")
        for (launch,) in critical:
            self.assertEqual(Replay(self, path, 0, launch, LONGER).duration,
                             figures["recorded_ns"] + LONGER)
        return bool(critical)

    def test_recordings(self):
        recordings = sorted(RECORDINGS.glob("**/*.gputrace.gz"))
        lengthened = 0
        for recording in recordings:
            path = self.dir / recording.stem
            with self.subTest(recording.name), gzip.open(recording) as packed:
                with open(path, "wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
                lengthened += self.check_real(path)
        self.assertGreater(lengthened, len(recordings) / 4)

    @needs_shared
    def test_other_profilers_traces(self):
        lengthened = 0
        for source in sorted(SHARED.glob("traces/*/*.gz")):
            path = self.dir / f"{source.stem}.gputrace"
            with self.subTest(source.name):
                self.gputrace("import", source, "-o", path)
                lengthened += self.check_real(path)
        self.assertGreater(lengthened, 5)
