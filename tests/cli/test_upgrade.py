"""A trace opens in a gputrace of a later format. That one is built with tests/formats/next.sed."""

import gzip
import json
import sqlite3
import subprocess
import unittest
from contextlib import closing

from harness import BUILD, CAN_MOUNT, ROOT, Case

NEXT = BUILD / "tests" / "next-format" / "gputrace"
PROBE = "SELECT count(*), max(new_column), (SELECT * FROM new_view), (SELECT count(*) FROM findings) FROM calls"


def sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def rows(path, tables=None):
    with closing(sqlite3.connect(path)) as db:
        tables = tables or [name for name, in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {"version": db.execute("PRAGMA user_version").fetchone(),
                **{name: db.execute(f"SELECT * FROM {name}").fetchall() for name in tables if name != "version"}}


class Upgrade(Case):
    """self.old lacks a table and three columns. In self.blank they are there, and hold nothing."""

    executable = NEXT

    def setUp(self):
        super().setUp()
        self.old, self.blank = self.dir / "old" / "t.gputrace", self.dir / "t.gputrace"
        self.old.parent.mkdir()
        for path in self.old, self.blank:
            path.write_bytes(gzip.decompress((ROOT / "tests/formats/1.gputrace.gz").read_bytes()))
        sql(self.blank, "DELETE FROM neighbour; UPDATE gpu_op SET graph_node = NULL; "
                        "UPDATE reading SET tracer_device_bytes = NULL; UPDATE call SET target = 0")
        sql(self.old, "DROP VIEW gpu_ops; DROP TABLE neighbour; ALTER TABLE gpu_op DROP graph_node; "
                      "ALTER TABLE reading DROP tracer_device_bytes; ALTER TABLE call DROP target")

    def expected_probe(self):
        return f"{len(rows(self.old)['call'])},0,0,{len(self.today('t.gputrace')['findings'])}\n"

    def today(self, name):
        return json.loads(self.gputrace("analyze", "--json", name, executable=BUILD / "bin/gputrace").stdout)

    def test_it_reads_as_if_the_new_parts_were_blank_and_its_rows_stay(self):
        before = rows(self.old)
        for _ in "first", "cached":
            report = self.gputrace("analyze", "--json", "t.gputrace", cwd=self.old.parent).stdout
            self.assertEqual(json.loads(report), self.today("t.gputrace"))
        self.assertEqual(json.loads(report)["findings"][0]["kind"], "destructor-sync")
        self.assertEqual(rows(self.old, before), before)

    def test_queries_see_the_new_views_wherever_the_findings_are_kept(self):
        expected = self.expected_probe()
        for options in (), ("--library", "/nowhere"):
            self.assertIn(expected, self.gputrace("query", *options, self.old, PROBE).stdout)

    def test_a_look_up_by_key_does_not_become_a_scan(self):
        plan = self.query(self.old, "EXPLAIN QUERY PLAN SELECT * FROM call WHERE id > 5 ORDER BY id")
        self.assertEqual(len(plan), 1)
        self.assertIn("USING INTEGER PRIMARY KEY", plan[0]["detail"])

    def test_a_read_only_file_stays_the_same_to_the_byte(self):
        self.old.chmod(0o444)
        before = self.old.read_bytes()
        self.assertIn(self.expected_probe(), self.gputrace("query", self.old, PROBE).stdout)
        self.gputrace("export", "--format", "perfetto", "-o", "out.json", self.old)
        self.gputrace("scrub", "-o", "copy.gputrace", self.old)
        self.assertEqual(rows(self.dir / "copy.gputrace")["version"], (1000,))
        self.assertEqual(len(rows(self.dir / "copy.gputrace")["call"]), len(rows(self.old)["call"]))
        self.assertEqual(self.old.read_bytes(), before)
        self.assertEqual(list(self.old.parent.iterdir()), [self.old])

    @unittest.skipUnless(CAN_MOUNT, "no private mounts here")
    def test_on_a_read_only_disk_that_also_holds_the_cache_and_tmpdir(self):
        expected = self.expected_probe()
        script = ('mount --bind old old && mount -o remount,ro,bind old && cd old && ! touch x && '
                  'TMPDIR=$PWD XDG_CACHE_HOME=$PWD exec "$0" query t.gputrace "$1"')
        # A killed recorder leaves its trace in the mode of the write-ahead log.
        for mode in "DELETE", "WAL":
            sql(self.old, f"PRAGMA journal_mode = {mode}")
            done = subprocess.run(["unshare", "-rm", "sh", "-c", script, NEXT, PROBE], cwd=self.dir,
                                  env=self.env, capture_output=True, text=True, check=False)
            self.assertIn(expected, done.stdout, mode + done.stderr)

    def test_recover_finishes_an_older_recording_in_the_new_format(self):
        sql(self.old, "UPDATE meta SET value = 'recording' WHERE key = 'state'")
        self.gputrace("recover", self.old)
        tables = ["call", "gpu_op", "reading", "neighbour"]
        self.assertEqual(rows(self.old, tables), {**rows(self.blank, tables), "version": (1000,)})
        self.assertEqual(rows(self.old, ["new_view"])["new_view"], [(0,)])

    def test_a_missing_table_of_its_own_format_is_still_damage(self):
        sql(self.old, "DROP TABLE overhead")
        self.refused("analyze", self.old, saying="it has no table `overhead`")

    def test_today_refuses_the_later_format(self):
        self.gputrace("scrub", "-o", "copy.gputrace", self.old)
        self.executable = BUILD / "bin/gputrace"
        self.refused("analyze", "copy.gputrace", saying="newer gputrace (format 1000")
