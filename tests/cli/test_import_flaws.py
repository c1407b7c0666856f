"""Invalid JSON as PyTorch writes it, begin and end events, Nsight's reports and lookalike files."""

import gzip
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import unittest
from pathlib import Path

from foreign import Kineto, Nsys
from harness import GPUTRACE, SHARED, Case

NAMES = ('lib = Library("_test", "IMPL")\n(1): <module>', r"torch\cuda\nn\__init__.py(219): _lazy_init",
         '{"device": "cpu", "dtype": "float32"}(12): run', "config.py(0): \x01\t\x1b", 'a"', "ends in \\",
         'x"] }] "y', r"C:\users\u00")
PUBLIC = SHARED / "cases" / "public"


class Files(Case):
    def file(self, content, name="file"):
        (self.dir / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.dir / name

    def result(self, source):
        report = self.analyze(source)
        return report["trace"]["calls"], report["trace"]["kernels"], report["total"], report["findings"]

    def notes(self, source):
        return " ".join(self.analyze(source)["notes"])


class InvalidJson(Files):
    def test_names_come_through_as_they_were(self):
        for indent in None, 2:
            source = Kineto()
            for number in range(len(NAMES)):
                source.host("user_annotation", f"@{number}@", 2000 + 10 * number, 2005 + 10 * number)
            text = source.text(indent=indent)
            for number, name in enumerate(NAMES):
                text = text.replace(f"@{number}@", name)
            path = self.file(text)
            rows = self.query(path, "SELECT 'x' || hex(name) AS name FROM ranges ORDER BY start_ns")
            self.assertEqual([bytes.fromhex(row["name"][1:]).decode() for row in rows], ["solve", *NAMES])
            self.assertIn(f"{len(NAMES)} events were mended, and 0 skipped", self.notes(path))
            self.assertEqual(self.query(path, "SELECT value FROM meta WHERE key = 'origin_ns'"),
                             self.query(Kineto(), "SELECT value FROM meta WHERE key = 'origin_ns'"))

    def test_flaws_that_cost_nothing(self):
        expected, text = self.result(Kineto()), Kineto().text()
        bare = json.dumps(Kineto().events)
        for name, variant in {
            "numbers": text.replace('"grid"', '"a": inf, "b": [-inf, NaN, -nan(ind), Infinity], "grid"'),
            "arguments": text.replace('"correlation"', '"Input": "say "hi", C:\\x", "correlation"'),
            "before the events": '{"note": "a\\b "c"", ' + text[1:],
            "after the events": text[:-1] + ', "traceName": "C:\\Users\\me"}',
            "commas": text.replace('}, {"ph": "s"', '},, {"ph": "s"').replace('}, {"ph": "X"', '} {"ph": "X"')
                          .replace('}}], "base', '}},\n], "base'),
            "bare array": bare.replace('"args": {', '"x": NaN, "args": {'),
        }.items():
            with self.subTest(name):
                path = self.file(variant)
                self.assertEqual(self.result(path), expected)
                self.assertTrue(self.analyze(path)["trace"]["complete"])
                self.assertIn("invalid JSON", self.notes(path))

    def test_what_cannot_be_mended_is_counted_and_fails_check(self):
        for place in 0, 5, 17:
            source = Kineto()
            source.events.insert(place, {"ph": "X", "cat": "cpu_op", "ts": "@"})
            path = self.file(source.text().replace('"@"', "1 2 \0"))
            self.assertEqual(self.result(path)[:2], (5, 2))
            self.assertEqual(self.analyze(path)["trace"]["dropped"], 1)
            self.assertIn("0 events were mended, and 1 skipped", self.notes(path))
        self.assertIn("1 dropped record", self.gputrace("check", path, status=1).stdout)

    def test_flaws_across_the_blocks_of_a_long_file(self):
        source = Kineto()
        for number in range(6000):
            source.host("cpu_op", f"op@{'x' * (number % 97)}", 2000 + 2 * number, 2001 + 2 * number)
        source.events.insert(3000, {"ph": "X", "args": "@long"})
        path = self.file(source.text().replace('"@long"', "?" * 3000000).replace("@", '"\\'))
        self.assertEqual(self.query(path, "SELECT count(*) AS n FROM ranges"), [{"n": 6001}])
        self.assertIn("6,000 events were mended, and 1 skipped", self.notes(path))

    def test_cut_short_in_a_flawed_event_or_followed_by_another_trace(self):
        text = Kineto().text()
        self.assertFalse(self.analyze(self.file(text[:text.index("process_name")] + 'a"b'))["trace"]["complete"])
        self.refused("analyze", self.file(text + text), saying=f"not valid JSON at byte {len(text) + 1}")


class Halves(Files):
    def split(self, named):
        source, halves = Kineto(), []
        source.host("other", "ignored", 60, 1050)
        for event in source.events:
            if event["ph"] == "X" and (named or event["cat"] != "cuda_sync"):  # nameless ends must nest
                end = {"ph": "E", "pid": event["pid"], "tid": event["tid"], "ts": event["ts"] + event.pop("dur")}
                halves.append({**end, "name": event["name"], "args": event.pop("args")} if named else end)
                event["ph"] = "B"
        source.events[:] = sorted(source.events + halves, key=lambda event: (event["ts"], event["ph"] == "B"))
        return source

    def test_give_the_same_result_as_whole_events(self):
        for named in False, True:
            self.assertEqual(self.result(self.split(named)), self.result(Kineto()))

    def test_a_lone_half_is_counted(self):
        source = self.split(True)
        source.add("B", "cuda_runtime", "cudaMalloc", 70)
        source.add("E", "cuda_runtime", "cudaFree", 5000)
        source.add("B", "other", "ignored", 5000)
        self.assertEqual(self.analyze(source)["trace"]["dropped"], 2)
        self.assertIn("2 begin or end events were skipped", self.notes(source))


REPORT = b"NVIDIA Tegra Profiler Report 2024@1\n"
# Takes only the documented options, and "exports" what follows the report's first line.
STAND_IN = f"""#!{sys.executable}
import os, sys, time
command, kind, force, output, report = sys.argv[1:]
assert (command, kind, force) == ("export", "--type=sqlite", "--force-overwrite=true")
assert output.startswith("--output=") and output.endswith(".sqlite") and report.endswith(".nsys-rep")
content = open(report, "rb").read().split(b"\\n", 1)[1]
print("Processing 100%")
os.unlink(output[9:])
open(output[9:], "wb").write(content)
with open("runs", "a") as runs:
    print(os.getpid(), file=runs)
if content == b"slow":
    time.sleep(60)
sys.exit("the report is too new" if content == b"new" else 0)
"""


class Reports(Files):
    def setUp(self):
        super().setUp()
        for folder in "bin", "scratch":
            (self.dir / folder).mkdir()
        self.file(STAND_IN, "bin/nsys").chmod(0o755)
        self.env.update(PATH=f"{self.dir}/bin:{self.env['PATH']}", TMPDIR=str(self.dir / "scratch"))

    def tearDown(self):
        self.assertEqual(list(self.dir.glob("scratch/*")) + list(self.dir.rglob("*partial*")), [])

    def test_are_exported_once(self):
        export = self.save(Nsys())
        report = self.file(REPORT + export.read_bytes(), "my run.nsys-rep")
        for _ in range(2):
            self.assertEqual(self.result(report), self.result(export))
        self.assertEqual(len((self.dir / "runs").read_text().split()), 1)
        self.assertEqual(self.result(self.file(gzip.compress(report.read_bytes()))), self.result(export))

    def test_nsys_is_found_in_the_toolkit(self):
        self.env.update(PATH="/nowhere", CUDA_HOME=str(self.dir))
        self.assertEqual(self.result(self.file(REPORT + self.save(Nsys()).read_bytes()))[0], 5)

    def test_a_failure_is_quoted(self):
        self.refused("analyze", self.file(REPORT + b"new"), saying="the report is too new")
        self.refused("analyze", self.file(REPORT), saying="could not export")
        self.refused("analyze", self.file(REPORT + b"junk", "a.nsys-rep"), saying="a.nsys-rep is damaged")

    def test_a_signal_ends_nsys_too(self):
        runs = self.file("", "runs")
        with subprocess.Popen([GPUTRACE, "analyze", self.file(REPORT + b"slow")], env=self.env, cwd=self.dir) as child:
            while not runs.read_text() and child.poll() is None:
                time.sleep(0.01)
            child.terminate()
        self.assertEqual(child.returncode, -signal.SIGTERM)
        self.assertRaises(ProcessLookupError, os.kill, int(runs.read_text()), 0)

    @unittest.skipIf(any(Path("/").glob("opt/nvidia/*")) or any(Path("/").glob("usr/local/cuda*/bin/nsys")),
                     "nsys may be in one of its usual folders")
    def test_without_nsys_the_error_has_the_command(self):
        shutil.rmtree(self.dir / "bin")
        self.env.update(PATH="/nowhere", CUDA_HOME="")
        for name, command in (
                ("run.nsys-rep", "nsys export --type sqlite --output run.sqlite run.nsys-rep"),
                ("my run.qdrep", "nsys export --type sqlite --output 'my run.sqlite' 'my run.qdrep'"),
                ("renamed", "nsys export --type sqlite --output renamed.sqlite renamed")):
            self.file(REPORT + b"\0\1", name)
            self.refused("analyze", name, saying=command)
        self.refused("analyze", "renamed", saying="Install Nsight Systems")


class Lookalikes(Files):
    def test_made_up(self):
        db = sqlite3.connect(self.dir / "results.db")
        db.execute("CREATE TABLE rocpd_kernel_dispatch (id)")
        db.close()
        self.refused("analyze", "results.db", saying="is a rocprof file")
        for content, saying in (
                (b"\n\x90\x01\x12\r/device:GPU:0", "is a JAX or TensorFlow profile"),
                ('{"traceEvents": [{"ph": "M", "name": "process_name", "args": {"name": "/host:CPU"}}]}', "is a JAX"),
                (b"\x80\x04}\x94(\x8c\x08segments\x94]", "is a PyTorch memory snapshot"),
                ('{"rocprofiler-sdk-tool": [{}]}', "is a rocprof file"),
                ('"Kind","Agent_Id","Queue_Id"\n', "is a rocprof file"),
                ('"Index","KernelName","gpu-id"\n', "is a rocprof file")):
            self.refused("analyze", self.file(content), saying=saying)

    def test_a_trace_with_the_same_words_is_read(self):
        self.assertEqual(self.result(self.file(Kineto().text().replace("solver", "/host:CPU")))[0], 5)

    @unittest.skipUnless(PUBLIC.is_dir(), "$GT_SHARED has no public cases")
    def test_real(self):
        self.refused("analyze", PUBLIC / "jax-attention.xplane.pb.gz", saying="is a JAX or TensorFlow profile")
        self.refused("analyze", PUBLIC / "memory-snapshot.pickle.gz", saying="is a PyTorch memory snapshot")
