"""Odd and bad input to the importers, the `import` command, and the cache of conversions."""

import gzip
import json
import os
import resource
import signal
import sqlite3
import subprocess

from foreign import ACTIVITY, Kineto, Nsys, Nvprof
from harness import GPUTRACE, ROOT, Case
from timeline import Timeline


class Files(Case):
    def file(self, content, name="file"):
        path = self.dir / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def result(self, source):
        report = self.analyze(source)
        return ([report["trace"][key] for key in ("complete", "calls", "kernels", "duration_ns")],
                report["total"], report["findings"])

    def counter(self, source, name):
        return self.query(source, f"SELECT value FROM counter WHERE name = '{name}'")[0]["value"]


class Recognizing(Files):
    def test_by_content_plain_gzipped_or_piped(self):
        native = Timeline()
        native.launch(0, (10, 100))
        for source in Nsys(), Nvprof(), Kineto(), native:
            content = self.save(source).read_bytes()
            expected = self.result(self.file(content, "misleading.nsys-rep"))
            self.assertGreater(expected[0][1], 0)
            self.assertEqual(self.result(self.file(gzip.compress(content), "x.txt")), expected)
            piped = subprocess.run([GPUTRACE, "analyze", "--json", "/dev/stdin"], input=content,
                                   env=self.env, capture_output=True, check=True)
            self.assertEqual(json.loads(piped.stdout)["findings"], expected[2])

    def test_what_is_no_trace(self):
        other = sqlite3.connect(self.dir / "other.db")
        other.execute("CREATE TABLE people (name)")
        other.close()
        self.refused("analyze", "other.db", saying="not one of gputrace, Nsight Systems or nvprof")
        self.refused("analyze", ".", saying="is a folder")
        self.refused("analyze", "absent", saying="No such file")
        for content, saying in ((b"", "is empty"), (b"hello", "is not a trace"),
                                (b"PK\3\4rest", "is an archive"), ("[]".encode("utf-16"), "iconv"),
                                ('{"a": 1}', 'no "traceEvents"'), ("[1, 2]", "no events"),
                                ('{"traceEvents": [}', "not valid JSON at byte 18"),
                                ('{"schemaVersion": 1, "tra', "cut short before its first event")):
            self.refused("analyze", self.file(content), saying=saying)
        self.assertEqual(list(self.dir.glob(".cache/gputrace/*")), [])


class Json(Files):
    def test_spellings_give_the_same_result(self):
        def quoted(value):
            if isinstance(value, dict):
                return {key: quoted(item) for key, item in value.items()}
            return [quoted(item) for item in value] if isinstance(value, list) else str(value)

        source = Kineto()
        expected, text = self.result(source), source.text(indent=2)
        for name, variant in {
            "byte-order mark": "\ufeff" + text,
            "CRLF": text.replace("\n", "\r\n"),
            "tabs": "\n " + source.text(indent="\t") + "\n\n",
            "sorted keys": source.text(sort_keys=True),
            "reversed events": json.dumps({**source.top, "traceEvents": source.events[::-1]}),
            "bare array": json.dumps(source.events),
            "string ids": json.dumps(quoted(source.top)),
            "escapes": text.replace('"name"', '"\\u006eame"'),
            "unknown keys": text.replace('"args": {', '"x": {"ts": [{"ph": 1}], "": null}, "args": {'),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.result(self.file(variant)), expected)

    def test_cut_short_gives_what_is_there(self):
        text = Kineto().text()
        cut = text.rindex('"cudaLaunchKernel"') + 5
        packed = gzip.compress(text.encode(), compresslevel=0)
        for content in text[:cut], packed[:packed.rindex(b"cudaLaunchKernel")]:
            (complete, calls, *_), total, _ = self.result(self.file(content))
            self.assertEqual((complete, calls, total["blocked_ns"]), (False, 3, 700000))
        self.assertIn("cut short", self.report(self.dir / "file"))

    def test_limits(self):
        def with_extra(value):
            return self.file(Kineto().text()[:-1] + f', "extra": {value}}}')

        self.assertEqual(self.result(with_extra("[" * 63 + "]" * 63))[0][1], 5)
        self.assertEqual(self.result(with_extra('"%s"' % ("x" * 2**20)))[0][1], 5)
        self.refused("analyze", with_extra("[" * 64), saying="limit of 64 levels")
        self.refused("analyze", with_extra('"%s"' % ("x" * (2**20 + 1))), saying="limit of 1 MiB")

    def test_an_endless_string_is_refused_before_its_end(self):
        with subprocess.Popen([GPUTRACE, "analyze", "/dev/stdin"], stdin=subprocess.PIPE, bufsize=0,
                              stderr=subprocess.PIPE, env=self.env) as child:
            with self.assertRaises(BrokenPipeError):
                child.stdin.write(b'[{"name": "')
                for _ in range(64):
                    child.stdin.write(b"x" * 2**16)
            self.assertIn(b"limit of 1 MiB", child.stderr.read())

    def test_names_that_are_not_utf8(self):
        content = Kineto().text().encode().replace(b'"solve"', b'"caf\xe9\\u001b[2J"')
        self.assertIn("caf\\xe9\\x1b[2J", self.report(self.file(content)))

    def test_the_fuzzers_inputs(self):
        paths = sorted((ROOT / "tests" / "fuzz" / "json").iterdir())
        self.assertTrue(paths)
        for path in paths:
            with self.subTest(path.name):
                self.assertEqual(self.query(path, (
                    "SELECT count(*) AS n FROM (SELECT start_ns, end_ns FROM calls UNION ALL SELECT "
                    "start_ns, end_ns FROM gpu_ops UNION ALL SELECT start_ns, end_ns FROM ranges) "
                    "WHERE start_ns < 0 OR end_ns < start_ns")), [{"n": 0}])


class Times(Files):
    def check_left_out(self, source, kernel_ns=70000):
        report = self.analyze(source)
        self.assertEqual((report["trace"]["calls"], report["trace"]["kernels"]), (5, 2))
        self.assertEqual((report["trace"]["kernel_ns"], report["total"]["blocked_ns"]), (kernel_ns, 0))
        self.assertLessEqual(report["trace"]["duration_ns"], 1100000)
        self.assertEqual(self.counter(source, "impossible"), 1)
        self.assertIn("backward", " ".join(report["notes"]))

    def test_in_databases(self):
        for make, table in (Nsys, "KERNEL"), (Nvprof, "CONCURRENT_KERNEL"):
            for times in ({"start": 0, "end": 0}, {"start": 0}, {"end": make.origin + 100000},
                          {"end": None}, {"start": -2**63 + 1}, {"end": 2**63 - 1}):
                with self.subTest(table=table, times=times):
                    source = make()
                    source.rows(table)[0].update(times)
                    self.check_left_out(self.save(source))
            source = make()
            source.rows("RUNTIME")[2]["start"] = 0
            self.check_left_out(source, 840000)

    def test_in_json(self):
        for times in {"ts": 0}, {"dur": -5}, {"ts": 1e300}, {"dur": "long"}, {"dur": 9e15}:
            with self.subTest(times):
                source = Kineto()
                source.events[1].update(times)
                self.check_left_out(self.save(source))
                source = Kineto()
                source.named("cudaFree").update(times)
                self.check_left_out(self.save(source), 840000)

    def test_a_clock_may_start_at_zero(self):
        source = Kineto()
        for event in source.events:
            event["ts"] -= Kineto.origin + 50
        self.assertEqual(self.result(source), self.result(Kineto()))


class Databases(Files):
    def changed(self, sql, make=Nsys):
        (self.dir / "changed").unlink(missing_ok=True)
        return make().write(self.dir / "changed", then=sql)

    def test_each_missing_table_or_column_is_survived(self):
        for make in Nsys, Nvprof:
            for table, rows in make().tables.items():
                changes = [f"DROP TABLE {table}"] + [
                    f"ALTER TABLE {table} RENAME [{column}] TO other" for column in rows[0]]
                for sql in changes:
                    with self.subTest(sql):
                        self.gputrace("analyze", self.changed(sql, make))

    def test_the_report_says_what_is_missing(self):
        for sql, saying in (
                (f"DROP TABLE {ACTIVITY}KERNEL", "no kernels, though 2 calls asked"),
                (f"DROP TABLE {ACTIVITY}SYNCHRONIZATION", "judged by time alone"),
                (f"DROP TABLE {ACTIVITY}MEMCPY", "waits for copies cannot be found"),
                (f"DROP TABLE {ACTIVITY}RUNTIME", "no CUDA calls, so waits cannot be found"),
                ("DROP TABLE StringIds", "no usable table StringIds"),
                ("DROP TABLE TARGET_INFO_GPU", "no table TARGET_INFO_GPU"),
                (f"ALTER TABLE {ACTIVITY}MEMCPY DROP end", "no column end, so copies are left out"),
                (f"ALTER TABLE {ACTIVITY}KERNEL DROP correlationId", "tied to no call")):
            self.assertIn(saying, " ".join(self.analyze(self.changed(sql))["notes"]))
        self.assertIsNone(self.analyze(self.changed(f"DROP TABLE {ACTIVITY}KERNEL"))["trace"]["kernels"])

    def test_views_and_generated_columns_never_run(self):
        endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT max(n)"
        path = self.changed(
            f"DROP TABLE NVTX_EVENTS; CREATE VIEW NVTX_EVENTS (start) AS {endless} FROM r;"
            f"ALTER TABLE {ACTIVITY}RUNTIME ADD callchainId AS (abs(-9223372036854775807 - eventClass - 1))")
        self.assertEqual(self.result(path)[1]["blocked_ns"], 700000)

    def test_cut_short_or_damaged(self):
        for source in Nsys(), Timeline():
            content = self.save(source).read_bytes()
            for damaged in (gzip.compress(content[:-4096]), gzip.compress(content[:-100]),
                            gzip.compress(content)[:-20], content[:50], content[:-100]):
                self.refused("analyze", self.file(damaged), saying="cut short")
        packed = bytearray(gzip.compress(Kineto().text().encode()))
        packed[-6] ^= 1
        self.refused("analyze", self.file(packed), saying="gzip cannot unpack it")

    def test_the_source_and_its_folder_are_left_as_they_were(self):
        folder = self.dir / "theirs"
        folder.mkdir()
        Nsys().write(folder / "plain")
        Nsys().write(folder / "logged", then="PRAGMA journal_mode = WAL")

        def state():
            return {p.name: (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.iterdir()}

        before = state()
        for name in before:
            self.assertEqual(self.result(folder / name)[0][1], 5)
        self.assertEqual(state(), before)


class Command(Files):
    def test_writes_a_trace_that_stands_alone(self):
        source = self.save(Nsys())
        expected = self.result(source)
        self.assertIn("Wrote out: 5 calls and 3 GPU operations",
                      self.gputrace("import", source, "-o", "out").stdout)
        source.unlink()
        self.assertEqual(self.result("out"), expected)

    def test_loses_nothing(self):
        source, out = self.save(Kineto()), self.file("mine", "out")
        self.refused("import", source, saying="needs -o")
        self.refused("import", source, "-o", out, saying="add -f")
        self.refused("import", source, "-f", "-o", source, saying="is the input")
        self.refused("import", self.file("[{]"), "-f", "-o", out, saying="not valid JSON")
        self.assertEqual(out.read_text(), "mine")
        self.assertEqual(list(self.dir.glob("*partial*")), [])

    def test_no_room_for_the_output(self):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

        self.gputrace("import", self.save(Kineto()), "-o", "out", preexec_fn=limit, status=2)
        self.assertEqual(list(self.dir.glob("out*")), [])


class Cache(Files):
    def cached(self):
        return sorted(self.dir.glob(".cache/gputrace/*"))

    def test_converts_once(self):
        source = self.save(Kineto())
        self.analyze(source)
        kept, = self.cached()
        os.link(kept, self.dir / "witness")
        self.analyze(source)
        self.assertEqual(self.cached(), [kept])
        self.assertTrue(kept.samefile(self.dir / "witness"))

    def test_follows_a_source_that_changes_in_place(self):
        path = self.file(Kineto().text())
        self.assertIn("solve:", self.report(path))
        before = path.stat()
        path.write_text(Kineto().text().replace('"solve"', '"other"'))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertIn("other:", self.report(path))

    def test_replaces_a_damaged_conversion(self):
        source = self.save(Nsys())
        expected = self.result(source)
        os.truncate(self.cached()[0], 5000)
        self.assertEqual(self.result(source), expected)

    def test_many_at_once(self):
        source = self.save(Nsys())
        children = [subprocess.Popen([GPUTRACE, "analyze", "--json", source], env=self.env,
                                     stdout=subprocess.PIPE) for _ in range(8)]
        reports = {child.communicate()[0] for child in children}
        self.assertEqual([json.loads(report)["total"]["blocked_ns"] for report in reports], [700000])
        self.assertEqual([path.suffix for path in self.cached() if path.suffix != ".findings"],
                         [".gputrace"])

    def test_without_a_cache_nothing_is_left_behind(self):
        scratch = self.dir / "scratch"
        scratch.mkdir()
        source = self.file(gzip.compress(self.save(Nsys()).read_bytes()))
        self.env.update(XDG_CACHE_HOME=str(source), TMPDIR=str(scratch))
        self.assertEqual(self.result(source)[0][1], 5)
        self.assertEqual(list(scratch.iterdir()), [])
