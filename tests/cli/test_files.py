"""What every command does with its files: signals, gzip, "-", full disks, read-only folders and logs."""

import gzip
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import time
import unittest

from foreign import Kineto
from harness import CAN_MOUNT, GPUTRACE, Case
from timeline import Timeline
from wide import many_sites

WRITERS = (("export", "--format", "perfetto"), ("import",), ("scrub",))


class Files(Case):
    def setUp(self):
        super().setUp()
        (self.dir / "scratch").mkdir()
        self.env["TMPDIR"] = str(self.dir / "scratch")
        self.trace = self.save(many_sites(3))

    def leftovers(self):
        return list(self.dir.glob("scratch/*")) + list(self.dir.rglob("*partial*"))

    def tearDown(self):
        self.assertEqual(self.leftovers(), [])

    def piped(self, *arguments, content=b"", status=0):
        done = subprocess.run([GPUTRACE, *arguments], input=content, env=self.env, cwd=self.dir,
                              capture_output=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout


class Signals(Files):
    def start(self, arguments, ignored=None):
        """The command is left waiting for the rest of its input, with its files made."""
        def dispose():
            for number in signal.SIGINT, signal.SIGHUP:
                signal.signal(number, signal.SIG_IGN if number == ignored else signal.SIG_DFL)

        child = subprocess.Popen([GPUTRACE, *arguments], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                                 env=self.env, cwd=self.dir, preexec_fn=dispose)
        child.stdin.write(Kineto().text()[:-1].encode() + b" " * 400000)
        child.stdin.flush()
        self.assertTrue(self.leftovers())
        return child

    def test_leave_nothing(self):
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            for arguments in *((*writer, "-", "-o", "out") for writer in WRITERS), ("analyze", "-"):
                with self.subTest(number=number, command=arguments[0]), self.start(arguments) as child:
                    child.send_signal(number)
                    self.assertEqual((child.wait(), self.leftovers(), list(self.dir.glob("out*"))), (-number, [], []))

    def test_leave_nothing_in_the_cache(self):
        event = json.dumps(Kineto().named("cudaFree")).encode() + b","
        (self.dir / "long.gz").write_bytes(gzip.compress(b"[") + gzip.compress(event * 10000) * 500)
        with subprocess.Popen([GPUTRACE, "analyze", "long.gz"], env=self.env, cwd=self.dir) as child:
            while not list(self.dir.glob(".cache/gputrace/*partial*")) and child.poll() is None:
                time.sleep(0.005)
            child.terminate()
        self.assertEqual((child.returncode, list(self.dir.glob(".cache/gputrace/*"))), (-signal.SIGTERM, []))

    def test_nohup_is_respected(self):
        with self.start(("import", "-", "-o", "out"), signal.SIGHUP) as child:
            child.send_signal(signal.SIGHUP)
            child.stdin.write(b"}")
        self.assertEqual(self.analyze("out")["trace"]["calls"], 5)


class Names(Files):
    def test_gz_is_gzipped_and_dash_is_the_standard_output(self):
        for *command, name in (*((*writer, "-o", writer[0]) for writer in WRITERS), ("graph", "-o", "g.dot"),
                               ("check", "--write-rules", "--rules", "rules")):
            with self.subTest(command[0]):
                for output in name, f"{name}.gz":
                    self.gputrace(*command, output, self.trace)
                plain = (self.dir / name).read_bytes()
                self.assertEqual(gzip.decompress((self.dir / f"{name}.gz").read_bytes()), plain)
                self.assertEqual(self.piped(*command, "-", self.trace), plain)
        self.gputrace("check", "--rules", "rules.gz", "import.gz")
        self.assertFalse((self.dir / "-").exists())

    def test_junit(self):
        for _ in range(2):
            self.gputrace("check", "--junit", "out.xml.gz", self.trace, status=1)
        self.assertEqual(self.piped("check", "--junit", "-", self.trace, status=1),
                         gzip.decompress((self.dir / "out.xml.gz").read_bytes()))
        self.gputrace("import", self.trace, "-o", "trace.gz")
        self.refused("check", "--junit", "trace.gz", self.trace, saying="is no JUnit report")
        error = self.gputrace("check", "--junit", "absent/out.xml", self.trace, status=2).stderr
        self.assertTrue(error.endswith("No such file or directory; choose another place\n"), error)

    def test_dash_is_the_standard_input(self):
        content = self.trace.read_bytes()
        for given in content, gzip.compress(content):
            self.assertEqual(json.loads(self.piped("analyze", "--json", "-", content=given))["findings"],
                             self.findings(self.trace))
        self.assertIn(b"3 unchanged", self.piped("diff", self.trace, "-", content=content))
        self.assertIn(b"stdin", self.piped("check", "-", content=content, status=1))
        self.piped("analyze", self.trace, "-", content=content)
        self.piped("check", "--rules", "-", self.trace, content=b"no-waits\nallow * *\n")
        self.refused("analyze", "-", saying="stdin is empty")
        with self.trace.open() as source:
            self.assertIn("is the input", self.gputrace("scrub", "-", "-f", "-o", self.trace, stdin=source, status=2).stderr)

    def test_a_trace_is_not_sent_to_a_terminal(self):
        ours, theirs = os.openpty()
        done = subprocess.run([GPUTRACE, "import", self.trace, "-o", "-"], stdout=theirs, stderr=subprocess.PIPE,
                              env=self.env, timeout=60, check=False)
        os.close(ours)
        os.close(theirs)
        self.assertIn(b"a trace is not text", done.stderr)

    def test_record_says_how_to_get_the_standard_output(self):
        self.refused("record", "-o", "-", "true", saying="gputrace import TRACE -o -")

    def test_a_full_disk_is_told_whatever_the_status(self):
        for command in ("doctor",), ("check", self.trace), ("analyze", self.trace), ("scrub", self.trace, "-o", "-"):
            with open("/dev/full", "w", encoding="ascii") as full:
                done = subprocess.run([GPUTRACE, *command], stdout=full, stderr=subprocess.PIPE, env=self.env, check=False)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(b"cannot write the output: No space left", done.stderr)


class ReadOnly(Files):
    def killed_writer(self, mode, parts):
        """A folder with these parts of a trace, as they are in the midst of a write."""
        source, folder = self.save(many_sites(3)), self.dir / f"{mode}{len(parts)}"
        folder.mkdir()
        db = sqlite3.connect(source, isolation_level=None)
        db.executescript(f"""PRAGMA journal_mode = {mode}; PRAGMA cache_size = 1;
            UPDATE meta SET value = 'last' WHERE key = 'command';
            BEGIN; UPDATE meta SET value = hex(zeroblob(200000)) WHERE key = 'command'""")
        for part in parts:
            shutil.copy(f"{source}{part}", folder / f"trace{part}")
        db.close()
        return folder

    @unittest.skipUnless(CAN_MOUNT, "it needs a namespace of its own")
    def test_a_killed_writers_trace_opens(self):
        # Once on a read-only mount, and once as a user without the right to write.
        ways = (["unshare", "-rm", "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"'],
                ["unshare", "-U", "sh", "-c", 'chmod -R a-w "$0" && exec "$@"'])
        for mode, parts in ("WAL", ("", "-wal")), ("WAL", ("", "-wal", "-shm")), ("DELETE", ("", "-journal")):
            folder = self.killed_writer(mode, parts)
            for way in ways:
                with self.subTest(parts=parts, way=way[1]):
                    sql = "SELECT value, (SELECT count(*) FROM stalls) FROM meta WHERE key = 'command'"
                    done = self.gputrace(*way[1:], folder, GPUTRACE, "query", folder / "trace", sql, executable=way[0])
                    self.assertEqual(done.stdout.splitlines()[1], "last,3")
            self.assertEqual(len(list(folder.iterdir())), len(parts))


class Logs(Files):
    def test_a_traces_text_gives_no_orders(self):
        t = Timeline(command="::error::app")
        for i, name in enumerate(("::error::a", " \u00a0::warning::b", "c\n::error::\x1b[2J", "##vso[task.x]", "##[error]",
                                  *("w" * n + " ::error::d" * 12 for n in range(1, 11)))):
            t.range(name, 1000 * i, 1000 * i + 900)
            t.launch(1000 * i + 1, (1000 * i + 10, 1000 * i + 500), name=name)
            t.call("cudaFree", 1000 * i + 20, 1000 * i + 510, at=f"{name} ::error::f{i}.cu:3" if i % 2 else None)
        trace = self.save(t)
        for command in (("analyze", "--all"), ("check",), ("diff", self.trace), ("analyze", "--range", "absent"),
                        ("export", "--format", "folded", "-o", "-"), ("query",)):
            done = self.gputrace(*command, trace, *["SELECT name FROM ranges"] * (command == ("query",)), status=None)
            text = done.stdout + done.stderr
            self.assertIn("error", text, command)
            self.assertIsNone(re.search(r"(?m)^\s*::|##\w*\[|\x1b", text), command)
            if "--range" in command:
                self.assertRegex(text, r"\Agputrace: .* has no range .*\n\Z")
