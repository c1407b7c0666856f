"""Traces with wrong values in them get a report or a clear refusal, and never a crash or a hang.

GT_DAMAGE=FIRST:COUNT tries other seeds.
"""

import gzip
import os
import random
import sqlite3

from harness import RECORDINGS, Case

SOURCES = ("tridiagonal-faulty", "torch-item-faulty", "legacy-stream-faulty", "known-peak-faulty",
           "lock-wait-faulty", "stuck-threads-killed", "graph-replay-replay", "latency-kernels")
VALUES = (None, 0, -1, 1, 2, 3, 11, 10**6, 10**12, -10**12, "", "x", b"\0\xff", 0.5)
FIRST, COUNT = map(int, os.environ.get("GT_DAMAGE", "0:24").split(":"))


def add_samples(path):
    """Gives a recording a sample from each of its calls to the next, on two threads."""
    db = sqlite3.connect(path)
    db.executescript("""
        DELETE FROM host_sample; DELETE FROM host_thread; DELETE FROM host_process;
        INSERT OR IGNORE INTO recorded VALUES ('host_samples'), ('host_states');
        INSERT INTO host_process SELECT 1, pid, NULL, name, 4, 200 FROM process WHERE id = 1;
        INSERT INTO host_process VALUES (2, 7, 1, 'worker', 4, NULL);
        INSERT INTO host_thread SELECT 1, 1, tid, name FROM thread WHERE id = 1;
        INSERT INTO host_thread VALUES (2, 2, 7, NULL);
        INSERT INTO host_sample
        SELECT id, start_ns, coalesce(lead(start_ns) OVER (ORDER BY id) - start_ns, 1),
               1 + (id % 5 = 0), 1 + id / 2 % 8, stack, 1, 2 FROM call;""")
    db.close()


def damage(path, chance, prefix=""):
    db = sqlite3.connect(path)
    tables = [name for name, in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
              if name.startswith(prefix) and db.execute(f"SELECT 1 FROM [{name}]").fetchone()]
    for _ in range(12):
        table = chance.choice(tables)
        columns = db.execute(f"PRAGMA table_info([{table}])").fetchall()
        _, column, _, _, _, is_key = chance.choice(columns)
        values = VALUES + ((2**62, -2**62, 2**63 - 1) if column.endswith("_ns") else ())
        if not is_key and column != "caller":
            period = chance.choice((1, 3, 50))
            db.execute(f"UPDATE OR IGNORE [{table}] SET [{column}] = ? "
                       f"WHERE [{columns[0][1]}] / 2 % ? = 0", [chance.choice(values), period])
    db.commit()
    db.close()


class Damaged(Case):
    def test_every_reading_command_survives(self):
        commands = (("analyze",), ("analyze", "--html", "r.html"),
                    ("analyze", "--json", "--range", "step"), ("check",),
                    ("graph", "-f", "-o", "g.dot"), ("graph", "--memory", "-f", "-o", "g.dot"),
                    ("export", "--format", "perfetto", "-f", "-o", "p.json"))
        reports = 0
        for seed in range(FIRST, FIRST + COUNT):
            source = RECORDINGS / f"{SOURCES[seed % len(SOURCES)]}.gputrace.gz"
            path = self.dir / "damaged.gputrace"
            path.write_bytes(gzip.decompress(source.read_bytes()))
            damage(path, random.Random(seed))
            for command in commands:
                with self.subTest(seed=seed, command=command):
                    done = self.gputrace(*command, path, status=None, timeout=120)
                    self.assertNotRegex(done.stderr, "runtime error|Sanitizer|no command")
                    self.assertIn(done.returncode, (0, 1, 2), done.stderr)
                    reports += done.returncode == 0
        self.assertGreater(reports, COUNT, "most damage must get past the checks on opening")

    def test_damaged_samples(self):
        commands = (("analyze",), ("export", "--format", "perfetto", "-f", "-o", "p.json"),
                    ("export", "--format", "folded", "--weight", "host", "-o", "-"))
        path, reports = self.dir / "damaged.gputrace", 0
        for seed in range(FIRST, FIRST + COUNT // 2):
            path.unlink(missing_ok=True)
            self.gputrace("scrub", RECORDINGS / f"{SOURCES[seed % 2]}.gputrace.gz", "-o", path)
            add_samples(path)
            damage(path, random.Random(seed), "host_")
            for command in (*commands, ("scrub", "-o", f"clean{seed}")):
                with self.subTest(seed=seed, command=command):
                    done = self.gputrace(*command, path, status=None, timeout=120)
                    self.assertNotRegex(done.stderr, "runtime error|Sanitizer|no command")
                    self.assertIn(done.returncode, (0, 2), done.stderr)
                    reports += done.returncode == 0
        self.assertGreater(reports, COUNT // 2, "most damage must get past the checks on opening")
