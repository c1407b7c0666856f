"""`summarize`: a summary stands for its trace in `analyze`."""

import gzip
import os
import random
import shutil
import sqlite3
import unittest

from harness import GPUTRACE, RECORDINGS, SHARED, Case, needs_shared
from lockstep import job, one_trace
from stuck import stuck_job
from test_damaged import damage
from test_jobs import EPOCH, disturb, serve
from timeline import Timeline

LEVELS = [[range(2), range(2, 4)], [range(4)]]


class SummaryCase(Case):
    def summarize(self, trace, *options):
        path = self.save(trace)
        out = self.dir / f"{os.path.basename(path)}.summary"
        self.gputrace("summarize", *options, path, "-o", out)
        return out

    def assert_same(self, traces, *options, shown=((), ("--json",))):
        """But for the names of the files that a job was given."""
        paths = list(map(self.save, traces))
        summaries = [self.summarize(path, *options) for path in paths]
        for how in shown:
            wanted = self.gputrace("analyze", *options, *how, *paths).stdout
            got = self.gputrace("analyze", *options, *how, *summaries).stdout
            for path, summary in zip(paths, summaries):
                got = got.replace(str(summary), str(path))
            self.assertEqual(got, wanted)
        return got


class SameResult(SummaryCase):
    def test_a_job(self):
        traces = job(4, levels=LEVELS, sleeps={2: 1500}, reads=[0], told=True)
        traces[3].malloc(0, 0x1000, 1 << 30, "main a.cu:3")
        self.assertIn('"straggler"', self.assert_same(traces, shown=((), ("--all",), ("--json",))))

    def test_with_options_and_several_gpus_in_a_trace(self):
        self.assertIn('"straggler"', self.assert_same([one_trace(2, works={1: 1500}, name="ring")],
                                                      "--collective", "ring", "--range", "step"))

    def test_recordings_alone_and_together(self):
        names = "torch-item-faulty", "known-peak-faulty", "stuck-threads-killed"
        paths = [RECORDINGS / f"{name}.gputrace.gz" for name in names]
        self.assert_same(paths, shown=[("--json",)])
        for path in paths:
            self.assertEqual(self.report(self.dir / f"{path.name}.summary"), self.report(path))

    def test_a_hung_job(self):
        self.assertIn("never arrived", self.assert_same(stuck_job(), shown=[("--json",), ()]))

    def test_a_web_page_has_the_words_without_the_pictures(self):
        page = self.gputrace("analyze", "--html", "-", *map(self.summarize, job(2, sleeps={1: 1500}))).stdout
        self.assertIn("the others wait for rank 1", page)
        self.assertIn("A summary has no events to draw", page)

    def test_summaries_mix_with_traces(self):
        paths = list(map(self.save, job(3, sleeps={1: 1500})))
        self.assertEqual(self.analyze(paths[0], self.summarize(paths[1]), paths[2])["findings"],
                         self.analyze(*paths)["findings"])

    def test_a_shared_gpu_is_mentioned_since_its_cost_is_lost(self):
        traces = serve(Timeline(origin_ns=EPOCH)), disturb(Timeline(origin_ns=EPOCH + 20_000_000), shift=20_000)
        self.assertIn("It shared its GPU", self.report(*map(self.summarize, traces)))

    @needs_shared
    def test_two_imported_ranks(self):
        self.assert_same(sorted((SHARED / "cases" / "public" / "megatron-tp8").glob("rank[06].*")), shown=[("--json",)])


class Launchers(SummaryCase):
    def setUp(self):
        super().setUp()
        for name in "RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID":
            self.env.pop(name, None)
        for rank, trace in enumerate(job(2, sleeps={1: 1500})):
            trace.write(self.dir / f"run.{rank}.gputrace")

    def assert_joined(self):
        self.assertEqual(self.analyze("0.summary", "1.summary")["findings"][0]["ranks"], [1])

    def test_each_rank_takes_its_own_trace(self):
        for rank in "01":
            self.gputrace("summarize", "run.%r.gputrace", "-o", "%r.summary", env={"SLURM_PROCID": rank})
        self.assert_joined()

    @unittest.skipUnless(shutil.which("mpirun"), "mpirun is not installed")
    def test_under_mpirun(self):
        self.gputrace("--allow-run-as-root", "--oversubscribe", "-n", 2, GPUTRACE, "summarize", "run.%r.gputrace", "-o", "%r.summary",
                      executable="mpirun")
        self.assert_joined()

    def test_without_a_launcher_only_the_output_has_a_rank(self):
        self.refused("summarize", "run.%r.gputrace", "-o", "out", saying="needs a rank for %r")
        for rank in "01":
            self.gputrace("summarize", f"run.{rank}.gputrace", "-o", "%r.summary")
        self.assert_joined()
        self.refused("summarize", "run.0.gputrace", "-o", "0.summary", saying="0.summary")
        self.refused("summarize", "run.0.gputrace", saying="-o OUT")
        self.gputrace("summarize", "run.0.gputrace", "-o", "0.gz")
        self.assertEqual(self.report("0.gz"), self.report("0.summary"))


class BadSummaries(SummaryCase):
    def setUp(self):
        super().setUp()
        self.good, self.path = map(self.summarize, job(2, sleeps={1: 1500}, reads=[0], told=True))
        self.packed = self.path.read_bytes()
        self.first_line, self.database = gzip.decompress(self.packed).split(b"\n", 1)

    def assert_refused(self, content, saying):
        self.path.write_bytes(content)
        self.refused("analyze", self.good, self.path, saying=f"{self.path} {saying}")

    def test_cut_short_changed_or_from_another_version(self):
        middle = len(self.packed) // 2
        for content in (self.packed[:middle], self.packed[:-4],
                        self.packed[:middle] + bytes([self.packed[middle] ^ 1]) + self.packed[middle + 1:],
                        self.first_line, self.first_line + b"\nnot a database"):
            self.assert_refused(content, "is a damaged summary")
        self.assert_refused(gzip.compress(b"gputrace summary 99.0.0-1\n" + self.database),
                            "is a summary from gputrace 99.0.0-1")

    def test_other_options_and_other_commands(self):
        self.refused("analyze", "--range", "a b", self.good, saying="with no options, and cannot be analyzed with --range 'a b'")
        for command in ("top",), ("check",), ("summarize", "-o", "again"):
            self.refused(*command, self.good, saying="is a summary, which has no events")

    def test_wrong_values_never_crash_a_job(self):
        copy, reports = self.dir / "copy", 0
        for seed in range(int(os.environ.get("GT_JOB_SEEDS", 12))):
            copy.write_bytes(self.database)
            rng = random.Random(seed)
            damage(copy, rng, rng.choice(["", "party", "summary", "budget", "finding"]))
            db = sqlite3.connect(copy)
            for table, column in ("party_kernels", "kernels"), ("party_gains", "gains"):
                for id, blob in db.execute(f"SELECT id, {column} FROM {table} WHERE typeof({column}) = 'blob'").fetchall():
                    blob = bytes(rng.randrange(256) if rng.random() < 0.01 else byte for byte in blob)
                    db.execute(f"UPDATE {table} SET {column} = ? WHERE id = ?", [blob, id])
            db.commit()
            db.close()
            self.path.write_bytes(self.first_line + b"\n" + copy.read_bytes())
            with self.subTest(seed=seed):
                done = self.gputrace("analyze", *["--json"] * (seed % 2), self.good, self.path, status=None)
                self.assertNotRegex(done.stderr, "runtime error|Sanitizer")
                self.assertIn(done.returncode, (0, 2), done.stderr)
                reports += done.returncode == 0
        self.assertGreater(reports, 6)
