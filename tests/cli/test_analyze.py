"""The options and the report of `analyze`, where its findings are kept, `query` and `explain`."""

import os
import sqlite3

from harness import RECORDINGS, Case
from timeline import DEVICE, PAGEABLE, Timeline

HOSTILE = "a\x1b[2J\"b\\N&lt;\n'); DROP TABLE call; --"


def training(steps=6, name="step", **meta):
    """A blocking copy at start-up, and then a free that waits in each step."""
    t = Timeline(**meta)
    t.launch(0, (10, 5000), name="fill", at="main app.cu:3")
    t.copy("cudaMemcpy", 20, 5020, (5005, 5010), DEVICE, PAGEABLE, at="main app.cu:4")
    for step in range(steps):
        start = 10_000 + step * 1000
        if name:
            t.range(name.format(step), start, start + 990)
        t.launch(start, (start + 10, start + 500), at="main app.cu:10")
        t.free(start + 20, 0x1000, "main app.cu:11", end=start + 520)
    return t


class Options(Case):
    def test_range_counts_only_what_is_inside(self):
        report = self.analyze(training(), "--range", "step")
        self.assertEqual((report["trace"]["duration_ns"], report["trace"]["kernels"]), (5_940_000, 6))
        self.assertEqual(report["total"]["blocked_ns"], 6 * 480_000)

    def test_a_traced_window_is_the_duration(self):
        report = self.analyze(training(window_start_ns=10_000_000, window_end_ns=12_000_000))
        self.assertEqual(report["trace"]["duration_ns"], 2_000_000)

    def test_only_and_top(self):
        def kinds(*options):
            return [f["kind"] for f in self.analyze(training(), *options)["findings"]]
        self.assertEqual(kinds("--top", "1"), ["free-sync"])
        self.assertEqual(kinds("--only", "Blocking-Copy, leak"), ["blocking-copy"])
        self.assertIn("1 minor finding: --all lists it.", self.report(training(), "--top", "1"))

    def test_bad_options_name_the_cause(self):
        trace = self.save(training())
        self.refused("analyze", "--range", "stpe", trace, saying='no range "stpe"; its longest are "step"')
        self.refused("analyze", "--step", "x", trace, saying='no range "x"')
        self.refused("analyze", "--only", "free", trace, saying='called "free"')
        self.refused("analyze", "--top", "0", trace, saying="--top")
        self.refused("analyze", "--source-dir", "nowhere", trace, saying="not a folder")
        self.refused("analyze", "--jsno", trace, saying="--jsno")

    def test_without_a_file_the_one_recorded_last_is_read(self):
        self.refused("analyze", saying="no .gputrace file in this folder")
        for age, name in enumerate(("new", "old")):
            training(command=name).write(self.dir / f"{name}.gputrace")
            os.utime(self.dir / f"{name}.gputrace", (0, 1000 - age))
        self.gputrace("analyze", "old.gputrace")
        self.assertTrue(self.gputrace("analyze").stdout.startswith("new: "))

    def test_source_dir_finds_the_line_unless_two_files_fit(self):
        for folder in ("src/a", "src/b"):
            (self.dir / folder).mkdir(parents=True)
            (self.dir / folder / "app.cu").write_text("\r\n" * 10 + "\tcudaFree(p);\r\n")
        self.assertIn("      11 | cudaFree(p);\n", self.report(training(), "--source-dir", "src/a"))
        self.assertNotIn("cudaFree(p)", self.report(training(), "--source-dir", "src"))


class Text(Case):
    def hostile(self):
        t = Timeline(command=HOSTILE)
        t.range(HOSTILE, 0, 2000)
        t.launch(0, (10, 1000), name=HOSTILE)
        t.free(100, 1, end=1010)
        return self.save(t)

    def test_names_from_a_trace_cannot_drive_the_terminal(self):
        text = self.report(self.hostile())
        self.assertNotIn("\x1b", text)
        self.assertIn("1. a\\x1b[2J", text)

    def test_they_survive_json_and_sql(self):
        trace = self.hostile()
        self.assertEqual(self.findings(trace, "free-sync")[0]["site"]["function"], HOSTILE)
        self.assertEqual(self.query(trace, "SELECT range FROM stalls"),
                         [{"range": HOSTILE.replace("\x1b", "\\x1b")}])

    def test_an_incomplete_trace_names_the_call_of_each_thread(self):
        t = training(state="incomplete", reason="the program was killed")
        t.add("open_call", thread=1, api=t.once("api", name="cudaFree", symbol="cudaFree"),
              since_ns=15_000_000, stack=t.stack("main app.cu:11"))
        self.assertIn("This trace is incomplete: the program was killed.\n"
                      "  thread 100 had been in cudaFree for 990 us, from app.cu:11\n", self.report(t))
        self.assertEqual(self.analyze(t)["open_calls"][0]["site"]["line"], 11)


class Keeping(Case):
    def test_findings_are_kept_in_the_trace_and_rebuilt_when_stale(self):
        path = self.save(training())
        first = self.analyze(path)
        with sqlite3.connect(path) as db:
            self.assertEqual(db.execute("SELECT count(*) FROM stalls").fetchone(), (7,))
            db.execute("UPDATE finding SET count = 99")
        self.assertEqual(self.analyze(path)["findings"][0]["count"], 99)
        with sqlite3.connect(path) as db:
            db.execute("UPDATE stamp SET text = 'an older analyzer'")
        self.assertEqual(self.analyze(path), first)

    def test_options_do_not_replace_the_kept_findings(self):
        path = self.save(training())
        first = self.analyze(path)
        self.assertNotEqual(self.analyze(path, "--range", "step"), first)
        self.assertEqual(self.analyze(path), first)

    def test_a_read_only_trace_stays_as_it_is_and_uses_the_cache(self):
        path = self.save(training())
        path.chmod(0o444)
        before = path.read_bytes()
        self.assertEqual(self.analyze(path), self.analyze(path))
        self.assertEqual(self.query(path, "SELECT count(*) n FROM stalls JOIN calls ON id = call_id"),
                         [{"n": 7}])
        self.assertEqual(path.read_bytes(), before)
        self.assertEqual(len(list((self.dir / ".cache/gputrace").glob("*.findings"))), 1)

    def test_files_that_are_no_whole_trace_are_refused_and_left_alone(self):
        whole = self.save(training()).read_bytes()
        newer = whole[:60] + (99).to_bytes(4, "big") + whole[64:]
        for content, saying in ((whole[:len(whole) // 2 + 7], "cut short"), (newer, "newer gputrace"),
                                (b"hello\n", "trace"), (b"", "empty")):
            (self.dir / "bad.gputrace").write_bytes(content)
            self.refused("analyze", "bad.gputrace", saying=saying)
            self.assertEqual((self.dir / "bad.gputrace").read_bytes(), content)
        self.refused("analyze", "absent", saying="No such file")


class Query(Case):
    def test_csv_is_quoted_and_a_formula_stays_text(self):
        sql = "SELECT 'a,\"b\"' x, NULL y, '' z, -1 n, '=1+1' f, x'00ff' b"
        self.assertEqual(self.gputrace("query", self.save(training()), sql).stdout,
                         'x,y,z,n,f,b\n"a,""b""",,"",-1,\'=1+1,00ff\n')

    def test_it_only_reads(self):
        path = self.save(training())
        for sql in ("DELETE FROM call", "DROP TABLE finding", "ATTACH 'other' AS other",
                    "VACUUM INTO 'other'", "PRAGMA user_version = 9"):
            self.refused("query", path, sql, saying="read-only")
        self.refused("query", path, "SELECT 1; DELETE FROM call", saying="one statement")
        self.refused("query", path, "SELECT * FROM absent", saying="no such table")
        self.assertFalse((self.dir / "other").exists())

    def test_every_promised_view_can_be_read(self):
        path = self.save(training())
        rows = {"calls": 14, "gpu_ops": 8, "allocations": 0, "ranges": 6, "migrations": 0, "stalls": 7}
        for view, count in rows.items():
            self.assertEqual(len(self.query(path, f"SELECT * FROM {view}")), count, view)
        self.assertEqual(self.query(path, "SELECT kind FROM findings")[0], {"kind": "free-sync"})


class Explain(Case):
    def test_each_kind_has_a_reason_and_a_fix(self):
        kinds = [line.split()[0] for line in self.gputrace("explain").stdout.splitlines()
                 if line.startswith(" ")]
        self.assertEqual(len(kinds), 42)
        for kind in kinds:
            self.assertRegex(self.gputrace("explain", kind).stdout, rf"(?s)^{kind}: .+\n\n.+\n\nFix: ")
        self.assertRegex(self.gputrace("explain").stdout, r"(?s)\nTime\n  slow-copy .*\nMemory\n  leak .*\nErrors\n")
        self.refused("explain", "slow", saying="gputrace explain")
