"""analyze --html: the file, and what a real browser makes of it."""

import gzip
import json
import re
import shutil
import subprocess
import unittest
import urllib.parse

import lockstep
from harness import RECORDINGS, ROOT, Case
from timeline import MIB, Timeline

BROWSER = shutil.which("chromium")
MARKUP = """</title></script><img/src=x/onerror=alert(1)>"'&amp;"""
AWKWARD = MARKUP + "\x1b[31m\u202e"
REAL = ("free-in-loop-faulty", "torch-item-faulty", "torch-memory-growth")


def recording(name):
    return RECORDINGS / f"{name}.gputrace.gz"


def awkward(source):
    """Markup and control characters in every name, and bytes that are not UTF-8."""
    source.write_bytes(b"// first\n" + AWKWARD.encode() + b"\xff\n")
    t = Timeline(command=AWKWARD)
    t.malloc(1, 0x1000, 3 * MIB, at="main app.cu:1")
    for start in (100, 1200, 2300):
        t.range(AWKWARD, start - 5, start + 1050)
        t.launch(start, (start + 10, start + 1000), name=AWKWARD, at="main app.cu:1")
        t.free(start + 20, 0x2000, at="main app.cu:2", end=start + 1010)
    t.db.execute("UPDATE string SET text = ? WHERE text = 'app.cu'", [str(source)])
    t.db.execute("UPDATE string SET text = CAST(? AS TEXT) WHERE text = 'main'",
                 [b"\xff\"onclick='x'&lt;"])
    for table in "process", "thread", "stream", "device":
        t.db.execute(f"UPDATE {table} SET name = ?", [AWKWARD])
    return t


class File(Case):
    def page(self, *arguments):
        return self.gputrace("analyze", "--html", "-", *arguments).stdout

    def test_it_replaces_an_earlier_page_and_nothing_else(self):
        trace = self.save(lockstep.job(1)[0])
        self.assertEqual(self.gputrace("analyze", "--html", "r.html", trace).stdout, "")
        self.gputrace("analyze", "--html", "r.html", trace)
        self.gputrace("analyze", "--html", "r.html.gz")
        page = (self.dir / "r.html").read_bytes()
        self.assertEqual(gzip.decompress((self.dir / "r.html.gz").read_bytes()).splitlines()[:5],
                         page.splitlines()[:5])
        (self.dir / "notes.txt").write_text("mine")
        for arguments, saying in (((trace, recording(REAL[0])), "is no web page"),
                                  ((trace, recording(REAL[0]), trace), "is an input"),
                                  (("notes.txt", trace), "is no web page"),
                                  (("r.html", "--json", trace), "choose one of"),
                                  (("r.html", "absent.gputrace"), "absent.gputrace"),
                                  (("r.html", trace, "absent.gputrace"), "absent.gputrace"),
                                  (("absent/r.html", trace), "absent/r.html")):
            self.refused("analyze", "--html", *arguments, saying=saying)
        self.assertEqual((self.dir / "r.html").read_bytes(), page)
        self.assertEqual({path.name for path in self.dir.iterdir()} - {".cache"},
                         {trace.name, "r.html", "r.html.gz", "notes.txt"})

    def test_it_stays_under_5_mb_and_says_what_it_leaves_out(self):
        t = Timeline()
        for i in range(700):
            at, name = i * 300, f"k{i}" + '"' * 5000
            t.malloc(at, 0x1000 * (i + 1), MIB, at=f"f{i} app.cu:{i + 1}")
            t.launch(at + 10, (at + 20, at + 200), name=name, at=f"f{i} app.cu:{i + 1}")
            t.free(at + 30, 0x10, at=f"f{i} app.cu:{i + 1001}", end=at + 210)
        t.db.execute("UPDATE string SET text = text || ? WHERE text GLOB 'f[0-9]*'", ['"' * 300])
        trace = self.save(t)
        page = self.page(trace)
        self.assertLess(len(page.encode()), 5_000_000)
        shown = page.count('<details class="finding"')
        left_out = int(re.search(r"leaves out the last (\d+) findings", page)[1])
        self.assertGreater(shown, 20)
        self.assertEqual(shown + left_out, sum(f["part_of"] is None for f in self.findings(trace)))
        self.assertIn("Its picture is left out", page)
        self.assertRegex(page, r"leaves out [\d,]+ frames narrower than")
        self.assertIn("Memory on GPU 0", page)

    def test_what_the_trace_lacks_is_not_recorded(self):
        t = Timeline(("calls",))
        t.call("cudaDeviceSynchronize", 0, 100)
        page = self.page(self.save(t))
        self.assertEqual(page.count(": not recorded</summary>"), 3)
        self.assertIn("Allocations were not recorded", page)

    def test_options_choose_the_findings(self):
        trace = recording("torch-item-faulty")
        self.assertGreater(self.page(trace).count('class="finding"'), 1)
        self.assertEqual(self.page("--top", "1", trace).count('class="finding"'), 1)
        self.assertIn("No finding is of the kinds", self.page("--only", "leak", trace))


@unittest.skipUnless(BROWSER, "there is no chromium")
class Browser(Case):
    """One browser shows every page, light and wide, and dark and as narrow as a phone."""

    seen = reports = None

    def setUp(self):
        super().setUp()
        if Browser.seen is None:
            Browser.seen = {}  # A browser that fails is not started again for each test.
            Browser.reports, Browser.seen = self.browse()
        self.assertTrue(self.seen, "the browser failed in an earlier test")

    def browse(self):
        traces = {name: [recording(name)] for name in REAL}
        traces["awkward"] = [self.save(awkward(self.dir / "app&.cu"))]
        traces["job"] = [self.save(t) for t in lockstep.job(3, sleeps={2: 1500})]
        reports, frames = {}, []
        for name, paths in traces.items():
            self.gputrace("analyze", "--html", f"{name}.html", "--source-dir", ROOT / "samples", *paths)
            reports[name] = json.loads(self.gputrace("analyze", "--json", *paths).stdout)
            reports[name]["text"] = self.gputrace("analyze", *paths).stdout
            frames += [f'<iframe name="{name}" src="{name}.html" width="1200"></iframe>',
                       f'<iframe name="{name} dark" src="{name}.html" width="360" '
                       'style="color-scheme: dark"></iframe>']
        shutil.copy(ROOT / "tests/html/inspect.js", self.dir)
        (self.dir / "all.html").write_text('<!DOCTYPE html><script src="inspect.js"></script>' + "".join(frames))
        done = subprocess.run(
            [BROWSER, "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
             "--disable-background-networking", "--disable-component-update", "--no-first-run",
             "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND",
             "--allow-file-access-from-files", f"--user-data-dir={self.dir / 'profile'}",
             "--dump-dom", (self.dir / "all.html").as_uri()],
            env={**self.env, "HOME": str(self.dir)}, capture_output=True, text=True, timeout=300, check=False)
        found = re.search(r"<body>(%7B.*)</body>", done.stdout)
        self.assertTrue(found, done.stdout[-500:] + done.stderr[-2000:])
        return reports, json.loads(urllib.parse.unquote(found[1]))

    def test_its_figures_are_those_of_the_json(self):
        for name in REAL:
            with self.subTest(name):
                page, report = self.seen[name], self.reports[name]
                window, rows = report["window"], page["budget"]
                self.assertTrue(page["text"].startswith(report["text"].splitlines()[0]))
                self.assertEqual(sum(row["ns"] for row in rows), window["duration_ns"])
                self.assertEqual([(row["ns"], row.get("link")) for row in rows[:-1]],
                                 [(row["ns"], row["finding"] and f"#finding-{row['finding']}")
                                  for row in report["budget"][:len(rows) - 1]])
                for row, share in zip(rows, page["bar"], strict=True):
                    self.assertAlmostEqual(share, row["ns"] / window["duration_ns"], delta=0.002)
                self.assertEqual({key: flame["total"] for key, flame in page["flames"].items()},
                                 {"flame-gpu": sum(line["ns"] for line in report["gpu_lines"]),
                                  "flame-starved": window["duration_ns"] - window["gpu_busy_ns"],
                                  "flame-peak": report["memory"][0]["peak_bytes"]})
                self.assertEqual(page["memory"][0]["peak"], report["memory"][0]["peak_bytes"])
                self.assertEqual(sum(page["memory"][0]["owners"]), page["memory"][0]["peak"])

    def test_each_finding_has_its_words_and_a_picture(self):
        for name in *REAL, "job":
            wanted = [f for f in self.reports[name]["findings"] if f["part_of"] is None]
            for shown, finding in zip(self.seen[name]["findings"], wanted, strict=True):
                with self.subTest(name, rank=finding["rank"]):
                    self.assertEqual(shown["id"], f"finding-{finding['rank']}")
                    self.assertIn(f"{finding['title']} [{finding['kind']}]", shown["headline"])
                    self.assertGreater(shown["shapes"], 0)
                    self.assertFalse(finding["minor"] and shown["id"] in self.seen[name]["wereOpen"])
            self.assertIn("finding-1", self.seen[name]["wereOpen"])

    def test_a_wait_is_shown_with_its_line_and_the_work_that_it_waited_for(self):
        shown, finding = self.seen[REAL[0]]["findings"][0], self.reports[REAL[0]]["findings"][0]
        self.assertIn("cudaFree", shown["source"])
        self.assertIn(finding["fix"], shown["text"])
        self.assertIn(finding["waited_for"], shown["text"].split("GPU 0")[1])
        self.assertEqual([0.1 < share < 0.4 for share in shown["outlined"]], [True, True])

    def test_a_job_names_the_late_rank_and_looks_into_it(self):
        page = self.seen["job"]
        self.assertIn("[straggler]", page["findings"][0]["headline"])
        self.assertIn("of rank 2", page["findings"][0]["text"])
        self.assertIn("What follows is of rank 2 alone", page["text"])
        job = self.reports["job"]
        self.assertEqual(sum(row["ns"] for row in page["budget"]),
                         job["window"]["duration_ns"] + job["members"][2]["report"]["window"]["duration_ns"])
        self.assertIn("#finding-1", [row.get("link") for row in page["budget"]])

    def test_a_click_zooms_a_flame_graph_and_another_goes_back(self):
        before, zoomed, after = self.seen["torch-item-faulty"]["flames"]["flame-gpu"]["shares"]
        self.assertLess(before, 0.9)
        self.assertEqual((zoomed, after), (1, before))

    def test_text_stays_text(self):
        page, plain = self.seen["awkward"], self.seen[REAL[0]]
        self.assertLessEqual(set(page["tags"]), set(plain["tags"]))
        self.assertLessEqual(set(page["attributes"]), set(plain["attributes"]))
        self.assertEqual(page["scripts"], 1)
        shown = MARKUP + r"\x1b[31m\xe2\x80\xae"
        self.assertEqual(page["findings"][0]["source"], shown + r"\xff")
        self.assertTrue(any(shown in row for row in page["findings"][0]["rows"]))
        self.assertTrue(any(tip.startswith(shown) for tip in page["tips"]))
        self.assertIn("\\xff\"onclick='x'&lt; (app&.cu:1)", page["text"])
        self.assertNotRegex(page["text"] + page["title"], "[\x1b\u202e\ufffd]")

    def test_every_page_stands_alone_and_reads_well(self):
        for name, page in self.seen.items():
            with self.subTest(name):
                self.assertEqual((page["loaded"], page["deadLinks"], page["overflow"]), (0, 0, 0))
                self.assertFalse({"src", "srcset", "data", "action"} & set(page["attributes"]))
                self.assertEqual(page["paper"] != "rgb(255, 255, 255)", name.endswith(" dark"))
                self.assertGreaterEqual(page["contrast"], 4.5)
                self.assertEqual(sum(flame["fallen"] for flame in page["flames"].values()), 0)
