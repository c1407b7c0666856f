"""`gputrace scrub` leaves no private name anywhere in the file, and the same findings."""

import sqlite3
from contextlib import closing

import standin
from harness import SHARED, Case, needs_shared, ROOT
from recording import RecordCase
from timeline import Timeline

PRIVATE = ["alice", "node17", "corp", "secret", "Plans", "bob-job", "10.1.2.3", "a460a5ac"]


def sites(report):
    return [(finding["kind"], finding["via"], finding["count"], finding["blocked_ns"],
             finding["site"]["function"], (finding["site"]["file"] or "").rpartition("/")[2],
             finding["site"]["line"]) for finding in report["findings"] if finding["hidden"]]


class Scrub(Case):
    def private_trace(self, function="solve"):
        line = Timeline()
        line.meta.update(host="node17.corp.example", directory="/data/Big Plans Ahead/secret",
                         command="/home/alice/bin/python3 '/data/Big Plans Ahead/train.py' --key secret",
                         scratch="/scratch/secret", state="incomplete",
                         reason="no room is left to write /data/secret/a.gputrace")
        line.db.execute("UPDATE device SET uuid = 'GPU-a460a5ac-b534-fa0a-8589-4fa2f3393be1'")
        line.db.execute("UPDATE process SET name = '/opt/secret/app'")
        line.add("neighbour", time_ns=1, device=1, pid=9, name="bob-job", bytes=1)
        line.add("note", text="Could not load /data/secret/lib (alice@node17:/srv/secret/x.so).")
        for name, value in (("CUDA_HOME", "/opt/secret"), ("NCCL_COMM_ID", "10.1.2.3:99"),
                            ("NCCL_SOCKET_IFNAME", "corp0"), ("CUDA_LAUNCH_BLOCKING", "1")):
            line.add("environment", process=1, name=name, value=value)
        for name in ("train/forward", "load secret/alice.bin", "/data/Big Plans Ahead/secret/out",
                     "on node17", "s3://secret/x"):
            line.range(name, 0, 1)

        def frame(caller, function, file):
            return line.add("stack", caller=caller, frame=line.add(
                "frame", kind=2, function=line.string(function), file=line.string(file), line=7))

        for turn, folder in enumerate(("/home/alice/secret/a", "/data/Big Plans Ahead/b")):
            stack = frame(None, function, folder + "/util.py")
            stack = frame(stack, "call", "/tmp/torchinductor_alice/secret/graph.py")
            stack = frame(stack, "item", "/home/alice/secret/lib/python3.12/site-packages/torch/_t.py")
            start = 5000 * turn
            line.launch(start, (start + 10, start + 1000 * (turn + 1)))
            call = line.call("cudaFree", start + 20, start + 1000 * (turn + 1) + 5)
            line.db.execute("UPDATE call SET stack = ? WHERE id = ?", [stack, call])
        worker = line.host_thread(200, 200, name="alice@node17")
        line.db.execute("UPDATE host_process SET name = '/opt/secret/worker --key secret'")
        line.sample("io", 0, 900, thread=worker, system_call="read")
        line.db.execute("UPDATE host_sample SET stack = ?", [frame(None, "load", "/home/alice/secret/data.py")])
        line.add("module", path="/usr/local/lib/alice/libx.so", executable=0)
        return self.save(line)

    def test_no_name_is_left_in_any_byte_and_the_findings_are_the_same(self):
        trace = self.private_trace()
        with closing(sqlite3.connect(trace)) as db, db:
            db.execute("PRAGMA secure_delete = OFF")
            db.execute("CREATE TABLE gone AS SELECT 'secret' FROM string")
            db.execute("DROP TABLE gone")
            db.execute("CREATE TABLE alice (text)")
        before, original = self.analyze(trace), trace.read_bytes()
        self.assertEqual(self.gputrace("scrub", trace, "-o", "clean").stderr.count("alice"), 0)
        content = (self.dir / "clean").read_bytes()
        self.assertEqual([name for name in PRIVATE if name.encode() not in original], [])
        self.assertEqual([name for name in PRIVATE if name.encode() in content], [])
        self.assertEqual(trace.read_bytes(), original)
        after = self.analyze(self.dir / "clean")
        self.assertEqual([site[4:] for site in sites(after)], [("solve", "util.py", 7)] * 2)
        self.assertEqual(sites(after), sites(before))
        self.assertEqual({**after["trace"], "file": None}, {**before["trace"], "file": None})
        self.assertEqual(self.query("clean", "SELECT value FROM meta WHERE key = 'command' UNION ALL "
                                    "SELECT value FROM environment WHERE name GLOB '*BLOCKING' UNION "
                                    "ALL SELECT name FROM ranges WHERE name GLOB 'train*'"),
                         [{"value": value} for value in ("python3 train.py", 1, "train/forward")])

    def test_samples_stay(self):
        self.gputrace("scrub", self.private_trace(), "-o", "clean")
        self.assertEqual(self.query("clean", """
            SELECT p.pid, p.name, t.name AS thread, duration_ns, text AS system_call, file
              FROM host_sample h JOIN host_thread t ON t.id = thread JOIN host_process p ON p.id = process
              JOIN string s ON s.id = system_call JOIN stacks USING (stack)"""),
            [{"pid": 200, "name": "worker", "thread": "USER@HOST", "duration_ns": 900000,
              "system_call": "read", "file": "data.py"}])

    def test_a_trace_of_format_1(self):
        old = ROOT / "tests/formats/1.gputrace.gz"
        self.gputrace("scrub", old, "-o", "clean")
        self.assertEqual(sites(self.analyze(self.dir / "clean")), sites(self.analyze(old)))
        self.assertEqual(self.query("clean", "SELECT count(*) AS n FROM host_sample"), [{"n": 0}])

    def test_a_name_that_must_stay_is_pointed_out(self):
        done = self.gputrace("scrub", self.private_trace("alice_solver"), "-o", "clean")
        self.assertIn("alice_solver", done.stderr)

    def test_scrubbing_twice_changes_nothing(self):
        self.gputrace("scrub", self.private_trace(), "-o", "once")
        self.gputrace("scrub", "once", "-o", "twice")
        dumps = []
        for name in ("once", "twice"):
            with closing(sqlite3.connect(self.dir / name)) as db:
                dumps.append(list(db.iterdump()))
        self.assertEqual(set(dumps[0]) ^ set(dumps[1]), set())

    def test_no_file_is_harmed(self):
        trace = self.private_trace()
        (self.dir / "old").write_text("mine")
        self.refused("scrub", trace, saying="-o OUT")
        self.refused("scrub", trace, "-f", "-o", trace, saying="is the input")
        self.refused("scrub", trace, "-o", "old", saying="add -f")
        self.gputrace("scrub", "absent", "-f", "-o", "old", status=2)
        self.assertEqual([path.read_text() for path in self.dir.glob("old*")], ["mine"])

    @needs_shared
    def test_other_profilers_traces_keep_their_findings(self):
        files = [path for path in sorted((SHARED / "traces").rglob("*"))
                 if path.is_file() and path.suffix != ".md" and path.stat().st_size < 600_000]
        self.assertTrue(files)
        for path in files:
            if self.gputrace("scrub", path, "-f", "-o", "clean", status=None).returncode == 0:
                with self.subTest(path.name):
                    self.assertEqual(sites(self.analyze(self.dir / "clean")), sites(self.analyze(path)))
                    self.assertNotIn(b"/home/", (self.dir / "clean").read_bytes())
            else:
                self.gputrace("analyze", path, status=2)


@standin.needs_standin
class Recorded(RecordCase):
    def test_the_sources_are_found_again(self):
        self.whole("malloc a 1M; launch k 200000; free a")
        before = self.report(self.trace, "--all")
        self.gputrace("scrub", self.trace, "-o", "clean")
        for folder in (ROOT, self.dir, standin.FOLDER):
            self.assertNotIn(str(folder).encode(), (self.dir / "clean").read_bytes())
        line = next(line for line in before.splitlines() if " | " in line)
        self.assertNotIn(line, self.report("clean", "--all"))
        self.assertIn(line, self.report("clean", "--all", "--source-dir", ROOT / "tests"))
