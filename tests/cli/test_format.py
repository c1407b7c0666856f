"""Every released format stays readable: tests/formats holds a real recording in each, which is
never made again, beside the rows that its views had when it was released."""

import gzip
import hashlib
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

from harness import ROOT, Case
from timeline import Timeline

FORMATS = ROOT / "tests" / "formats"
# A fixture stands for the traces that users hold, so a new digest for an old format is a mistake.
DIGESTS = {1: "08940ff45db0a492ea6c790c95d741440653588b95fce31e653da3b2d59a4256",
           2: "67e3d0bdf66062f55effdcc50e04a69d37d7ebd4f73e3b649e238fdae072d53a",  # of a program that uses no CUDA
           3: "f78ffcf61b12720fb27c405c6a277e80f9e76ced4afe4e8de8da7b07746475c4"}  # likewise


def layout(path):
    db = sqlite3.connect(path)
    tables = [name for name, in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    columns = {table: db.execute(f"PRAGMA table_info([{table}])").fetchall() for table in tables}
    version = db.execute("PRAGMA user_version").fetchone()[0]
    db.close()
    return version, columns


class Formats(Case):
    def fixture(self, version):
        path = self.dir / f"{version}.gputrace"
        path.write_bytes(gzip.decompress((FORMATS / f"{version}.gputrace.gz").read_bytes()))
        return path

    def test_no_fixture_is_made_again(self):
        self.assertEqual({int(path.name.split(".")[0]): hashlib.sha256(path.read_bytes()).hexdigest()
                          for path in FORMATS.glob("*.gputrace.gz")}, DIGESTS)

    def test_each_fixture_opens_whole(self):
        current, _ = layout(self.save(Timeline()))
        for version in range(1, current + 1):
            path = self.fixture(version)
            expected = json.loads((FORMATS / f"{version}.json").read_text())
            for sql, digest in expected["queries"].items():
                rows = self.gputrace("query", path, sql).stdout
                self.assertEqual(hashlib.sha256(rows.encode()).hexdigest()[:16], digest, sql)
            top = next(iter(self.findings(path)), None)
            self.assertEqual(top and {key: top[key] for key in expected["top"]}, expected["top"])

    def test_each_fixture_gets_todays_tables_and_views(self):
        new = self.save(Timeline())
        current, _ = layout(new)
        names = [row["name"] for row in self.query(new, "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")]
        sql = " UNION ALL ".join(f"SELECT '{name}' AS of, name FROM pragma_table_info('{name}')" for name in names)
        for version in range(1, current + 1):
            self.assertEqual(self.query(self.fixture(version), sql), self.query(new, sql), version)

    def test_an_older_trace_has_no_collectives_and_recover_adds_their_tables(self):
        path = self.fixture(2)
        self.assertEqual(self.query(path, "SELECT count(*) AS n FROM collectives"), [{"n": 0}])
        self.assertNotIn("collective_call", layout(path)[1])
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("UPDATE meta SET value = 'recording' WHERE key = 'state'")
        self.gputrace("recover", path)
        version, tables = layout(self.save(Timeline()))
        self.assertEqual(layout(path)[0], version)
        self.assertEqual(layout(path)[1]["collective_call"], tables["collective_call"])

    def test_the_tables_change_only_with_the_version(self):
        version, columns = layout(self.save(Timeline()))
        self.assertEqual(layout(self.fixture(version)), (version, columns))

    def test_a_trace_opens_after_a_writer_was_killed_in_it(self):
        path = self.fixture(1)
        calls = self.query(path, "SELECT count(*) FROM calls")
        subprocess.run([sys.executable, "-c", "import os, sqlite3, sys\n"
                        "db = sqlite3.connect(sys.argv[1])\n"
                        "db.execute('PRAGMA cache_size = 1')\n"
                        "db.execute('UPDATE string SET text = zeroblob(50000)')\n"
                        "os._exit(0)", path], check=True)
        self.assertTrue(path.with_name(path.name + "-journal").exists())
        self.assertEqual(self.query(path, "SELECT count(*) FROM calls"), calls)
