"""The Python package: its ranges and captures, analyze(), and the command that pip installs."""

import html.parser
import json
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from gzip import decompress
from unittest import mock

import pythons
import standin
from harness import BUILD, GPUTRACE, RECORDINGS, ROOT, SANITIZED
from package import PACKAGE, PackageCase, records

sys.path.insert(0, str(PACKAGE))
import gputrace

TRACE = RECORDINGS / "vector-in-loop-faulty.gputrace.gz"


class Analyze(PackageCase):
    def setUp(self):
        super().setUp()
        patch = mock.patch.dict(os.environ, self.env)
        patch.start()
        self.addCleanup(patch.stop)

    def test_the_json_is_there_as_attributes(self):
        report = gputrace.analyze(TRACE)
        self.assertEqual(json.loads(json.dumps(report)), self.analyze(TRACE))
        first = report.findings[0]
        self.assertEqual((first.kind, first.site.line, report.window.steps), ("destructor-sync", 13, 150))
        self.assertIn("saving_ns", dir(first))
        with self.assertRaisesRegex(AttributeError, "no field 'savings'; there are rank, kind"):
            first.savings

    def test_no_key_of_the_schema_is_hidden_by_a_method(self):
        keys = set()
        json.loads((ROOT / "schemas/report.schema.json").read_text(),
                   object_hook=lambda node: keys.update(node.get("properties", ())) or node)
        self.assertIn("findings", keys)
        self.assertEqual(keys & set(dir(gputrace.Report)), set())

    def test_options_and_jobs(self):
        report = gputrace.analyze(str(TRACE), range="step", source_dir=ROOT / "samples")
        self.assertEqual(report.window.kind, "range")
        self.assertIn("// culprit", str(report))
        other = RECORDINGS / "free-in-loop-faulty.gputrace.gz"
        self.assertEqual(len(gputrace.analyze(TRACE, other).members), 2)

    def test_bad_input_raises_the_commands_message(self):
        with self.assertRaisesRegex(gputrace.Error, "--absent"):
            gputrace.analyze("--absent")
        with self.assertRaisesRegex(gputrace.Error, 'has no range "nowhere"'):
            gputrace.analyze(TRACE, range="nowhere")

    def test_a_traces_text_stays_text_in_a_notebook(self):
        path, markup = self.dir / "marked.gputrace", "</pre><img/src=x>&amp;"
        path.write_bytes(decompress(TRACE.read_bytes()))
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("UPDATE string SET text = replace(text, 'vector-in-loop.cu', ?)",
                       [markup.replace("/", " ")])
            db.execute("UPDATE meta SET value = '<script>' WHERE key = 'command'")
        report = gputrace.analyze(path, range="step")
        tags, texts = [], []
        parser = html.parser.HTMLParser()
        parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
        parser.feed(report._repr_html_())
        self.assertEqual(tags, ["pre", "b"])
        self.assertEqual("".join(texts), self.report(path, "--range", "step").rstrip())
        self.assertIn("<img src=x>&amp;", "".join(texts))


class Command(PackageCase):
    def test_the_traced_program_inherits_nothing_from_the_python_that_started_it(self):
        if SANITIZED or not standin.APP.exists():
            self.skipTest("needs the collector, without sanitizers")
        self.env = {"PYTHONPATH": str(PACKAGE), "PATH": os.defpath}
        program = ["record", "-f", "sh", "-c", "grep SigIgn /proc/$$/status; echo ${LC_CTYPE-}; exit 7"]
        direct = self.gputrace(*program, status=7).stdout
        self.assertIn("SigIgn", direct)
        self.assertEqual(
            self.gputrace("-m", "gputrace", *program, executable=sys.executable, status=7).stdout, direct)


class Untraced(PackageCase):
    def python(self, source, **env):
        return self.gputrace("-S", "-c", source, executable=sys.executable, env=env)

    def test_marks_import_nothing_and_let_exceptions_through(self):
        done = self.python("import os, sys; before = set(sys.modules); import gputrace\n"
                           "try:\n"
                           "    with gputrace.capture(), gputrace.range('a'): 1 / 0\n"
                           "except ZeroDivisionError: print(*sorted(set(sys.modules) - before))")
        self.assertEqual((done.stdout, done.stderr), ("gputrace gputrace._marks\n", ""))

    def test_a_collector_that_lacks_them_does_not_stop_the_program(self):
        done = self.python("import gputrace\nwith gputrace.range('a'): print('ran')",
                           GPUTRACE_LIBRARY="libm.so.6")
        self.assertEqual(done.stdout, "ran\n")
        self.assertIn("are not recorded", done.stderr)

    def test_a_name_must_be_text(self):
        with self.assertRaisesRegex(TypeError, "not int"):
            gputrace.range(3)


class Marks(PackageCase):
    def record(self, source, *options):
        self.gputrace("record", "-o", "t.gputrace", *options, self.python, self.write("train.py", source))
        return self.dir / "t.gputrace"

    def test_ranges_nest_mark_steps_and_end_on_an_exception(self):
        trace = self.record("""
            with gputrace.range("größe \\udc80"):
                for _ in range(12):
                    try:
                        with gputrace.range("step"):
                            launch(microseconds=500); cuda.cudaDeviceSynchronize(); 1 / 0
                    except ZeroDivisionError: pass
            """)
        self.assertEqual(self.query(trace, "SELECT name, count(end_ns) n FROM ranges GROUP BY 1 ORDER BY 1"),
                         [{"name": "größe ?", "n": 1}, {"name": "step", "n": 12}])
        summary = self.analyze(trace)["trace"]
        self.assertEqual((summary["step_name"], summary["steps"]), ("step", 12))

    def test_only_captures_are_recorded_even_nested_or_before_cuda_starts(self):
        trace = self.record("""
            def work(name): launch(name, 100); cuda.cudaDeviceSynchronize()
            with gputrace.capture():
                with gputrace.capture(): work(b"inner")
                work(b"outer")
            work(b"between")
            with gputrace.capture(): work(b"again")
            work(b"after")
            """, "--capture-profiler-api")
        self.assertEqual([row["name"] for row in self.query(trace, "SELECT name FROM gpu_ops ORDER BY start_ns")],
                         ["inner", "outer", "again"])


pythons.for_each(globals(), Marks, names=["3.10", "3.15", "ft"], decorate=records)
del Marks


@records
class WheelsCupti(PackageCase):
    """The program's runtime lies elsewhere and names no CUPTI, as with one linked statically."""

    def test_doctor_and_record_take_the_newest_that_the_driver_supports(self):
        packages = self.dir.resolve() / "site-packages"
        native, alone = packages / "gputrace/_native", self.dir / "alone"
        wheels = {"13000": packages / "nvidia/cu13/lib/libcupti.so.13",
                  "12040": packages / "nvidia/cuda_cupti/lib/libcupti.so.12"}
        copies = [(GPUTRACE, native / "bin/gputrace"),
                  (standin.INJECT, native / standin.INJECT.relative_to(BUILD)),
                  *((standin.CUPTI, path) for path in wheels.values()),
                  *((standin.FOLDER / name, alone / name)
                    for name in ("app", "libcudart.so.13", "libcuda.so.1"))]
        for source, path in copies:
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, path)
        self.executable = native / "bin/gputrace"
        for driver, cupti in wheels.items():
            self.env = {"LD_LIBRARY_PATH": str(alone), "FAKE_DRIVER_VERSION": driver}
            self.assertRegex(self.gputrace("doctor", status=None).stdout, f"CUPTI +ok +{cupti}")
            self.assertIn(str(cupti), self.gputrace("record", "-f", alone / "app", "launch k 1; sync; maps").stdout)
