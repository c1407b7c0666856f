"""Collectives: who is late and why, and how long nothing overlaps them."""

import random

from harness import SHARED, Case, needs_shared
from lockstep import ALL_REDUCE, SEND_RECV, STEPS, job, one_trace
from timeline import Timeline

US = 1000


def of_kind(report, kind):
    return [finding for finding in report["findings"] if finding["kind"] == kind]


class JobCase(Case):
    def joined(self, traces):
        return self.analyze(*map(self.save, traces))

    def text(self, traces):
        return " ".join(self.report(*map(self.save, traces)).split())

    def late(self, traces):
        return [rank for finding in of_kind(self.joined(traces), "straggler") for rank in finding["ranks"]]


class Stragglers(JobCase):
    def test_a_rank_that_sleeps_is_named_with_its_line(self):
        report = self.joined(job(4, sleeps={2: 1500}))
        first = report["findings"][0]
        self.assertEqual((first["kind"], first["ranks"], first["site"]["line"]), ("straggler", [2], 7))
        self.assertAlmostEqual(first["cost_ns"], (STEPS - 1) * 1500 * US, delta=STEPS * 50 * US)
        self.assertIn("at a.cu:7", first["detail"])
        self.assertEqual([row["arrived_last"] for row in report["ranks"]], [0, 0, STEPS, 0])
        self.assertEqual(report["differences"], [])
        self.assertIn("most of it is waiting", of_kind(report, "exposed-communication")[0]["fix"])

    def test_a_rank_with_more_work_gets_other_advice(self):
        (finding,) = of_kind(self.joined(job(3, works={0: 1500})), "straggler")
        self.assertEqual((finding["ranks"], finding["site"]["line"]), ([0], None))
        self.assertIn("same amount of work", finding["fix"])
        self.assertNotIn("idles", finding["detail"])

    def test_always_last_by_little_is_not_late(self):
        report = self.joined(job(4, sleeps={2: 150}))
        self.assertEqual((report["ranks"][2]["arrived_last"], of_kind(report, "straggler")), (STEPS, []))
        self.assertIn("most of it is transfer", of_kind(report, "exposed-communication")[0]["fix"])

    def test_two_that_are_late_together_cost_the_time_once(self):
        (finding,) = of_kind(self.joined(job(6, sleeps={1: 1500, 4: 1500})), "straggler")
        self.assertEqual((finding["ranks"], finding["title"]), ([1, 4], "the others wait for rank 1 and rank 4"))
        self.assertAlmostEqual(finding["cost_ns"], (STEPS - 1) * 1500 * US, delta=STEPS * 50 * US)

    def test_one_early_rank_does_not_make_the_others_late(self):
        self.assertEqual(self.late(job(4, works={0: 1500, 1: 1500, 2: 1500})), [])

    def test_the_first_collective_blames_nobody(self):
        report = self.joined(job(2, first_delay=500_000))
        self.assertGreater(report["ranks"][0]["others_waited_ns"], 499_000 * US)
        self.assertEqual(of_kind(report, "straggler"), [])

    def test_the_stages_of_a_pipeline_are_not_blamed(self):
        self.assertEqual(self.late(job(2, works={0: 1500}, name=SEND_RECV)), [])

    def test_several_gpus_of_one_trace(self):
        report = self.analyze(one_trace(3, works={1: 1500}))
        (finding,) = of_kind(report, "straggler")
        self.assertEqual((finding["ranks"], finding["title"]), ([1], "the others wait for GPU 1"))
        self.assertEqual(of_kind(report, "exposed-communication")[0]["part_of"], finding["rank"])
        self.assertEqual(sum(row["ns"] for row in report["budget"]), report["window"]["duration_ns"])
        self.assertEqual(of_kind(self.analyze(one_trace(3)), "straggler"), [])

    def test_missing_ranks_are_said_and_nobody_is_blamed(self):
        traces = job(4, sleeps={2: 1500})
        for some in [traces[0], *traces[2:]], job(4, world_size=5, sleeps={2: 1500}):
            paths = list(map(self.save, some))
            self.assertEqual(self.late(paths), [])
            self.assertIn("The trace of 1 rank of the job is missing", self.text(paths))

    def test_traces_of_different_runs_do_not_match(self):
        paths = [self.save(job(2, sleeps={0: 1500})[0]), self.save(job(2, sleeps={0: 4000})[1])]
        report = self.joined(paths)
        self.assertEqual([(row["matched"], row["others_waited_ns"]) for row in report["ranks"]], [(0, None)] * 2)
        self.assertEqual(of_kind(report, "straggler"), [])
        self.assertIn("24 of 24 collective kernels match none", self.text(paths))

    def test_ranks_that_are_alike_share_a_line(self):
        text = self.text(job(9, sleeps={4: 1500}))
        self.assertIn("rank 4, late", text)
        self.assertIn("rank 0; likewise 1, 2, 3, 5, 6 and 2 more", text)

    def test_generated_jobs_with_sub_groups(self):
        """Those who wait for the late rank in one group are late in the next, but not at fault."""
        for seed in range(24):
            rng = random.Random(seed)
            width, height = rng.choice([2, 3]), rng.choice([1, 2, 3])
            count = width * height
            levels = [[range(row, row + width) for row in range(0, count, width)]]
            levels += [[range(column, count, width) for column in range(width)]] * (height > 1)
            cause = rng.choice(["sleeps", "works", None])
            late, delay = rng.randrange(count), rng.randrange(1200, 9000)
            with self.subTest(seed=seed):
                report = self.joined(job(count, rng, levels=levels, **{cause: {late: delay}} if cause else {}))
                found = of_kind(report, "straggler")
                self.assertEqual([finding["ranks"] for finding in found], [[late]] if cause else [])
                for finding in found:
                    self.assertEqual(finding["site"]["line"], 7 if cause == "sleeps" else None)
                    self.assertAlmostEqual(finding["cost_ns"] / ((STEPS - 1) * delay * US), 1, delta=0.05)


class OneRank(Case):
    def loop(self, overlapped, name=ALL_REDUCE):
        """Steps with 1 ms of work and a collective of 600 us, of which so much is under the work."""
        t = Timeline()
        side, step = t.stream(), 1610 - overlapped
        for start in range(0, 20 * step, step):
            t.launch(start, (start + 10, start + 1010), at="main a.cu:10", blocks=1000)
            t.launch(start + 6, (start + 1010 - overlapped, start + step), side, name, "main a.cu:20")
        return t

    def test_what_no_work_overlaps_is_exposed_and_is_not_busy(self):
        report = self.analyze(self.loop(200))
        (finding,) = of_kind(report, "exposed-communication")
        (row,) = report["ranks"]
        self.assertEqual((finding["site"]["line"], finding["saving_ns"]), (20, None))
        self.assertEqual((row["exposed_communication_ns"], row["collectives"], row["arrived_last"]),
                         (20 * 400 * US, 20, None))
        window = report["window"]
        self.assertAlmostEqual(window["gpu_busy_ns"] / window["duration_ns"], 1000 / 1410, delta=0.01)

    def test_overlapped_collectives_and_other_kernels_are_not(self):
        report = self.analyze(self.loop(590))
        self.assertEqual(of_kind(report, "exposed-communication"), [])
        self.assertFalse(report["window"]["all_clear"])
        self.assertNotIn("ranks", self.analyze(self.loop(0, "pack_for_nccl")))

    def test_a_rule_against_stragglers_cannot_pass_on_one_rank(self):
        rules = self.dir / "rules"
        rules.write_text("forbid straggler\n")
        self.gputrace("check", "--rules", rules, self.save(one_trace(2)))
        self.gputrace("check", "--rules", rules, self.save(self.loop(0)), status=1)


@needs_shared
class PublicTraces(JobCase):
    def test_megatron(self):
        paths = sorted((SHARED / "cases" / "public" / "megatron-tp8").glob("*.gz"))
        report = self.joined(paths)
        first = report["findings"][0]
        self.assertEqual((first["kind"], first["ranks"], report["differences"]), ("straggler", [0, 6], []))
        self.assertIn("host work in _ReduceFromModelParallelRegion", first["detail"])
        self.assertEqual([row["arrived_last"] for row in report["ranks"]], [32, 4, 4, 13, 2, 0, 25, 4])
        keys = "others_waited_ns", "waited_ns", "exposed_communication_ns", "work_ns", "idle_ns"
        self.assertEqual([[report["ranks"][rank][key] // US for key in keys] for rank in (0, 2, 6)],
                         [[237451, 191092, 241191, 131536, 222514], [24883, 363226, 413325, 131644, 65886],
                          [181770, 213747, 263846, 133705, 208748]])
        self.assertEqual(self.late(paths[:7]), [])

    def test_four_gpus_in_four_communicators(self):
        """On one clock, the kernels of one collective are those that end within a millisecond."""
        path = SHARED / "traces" / "nvprof" / "nccl-four-gpu.sqlite.gz"
        wanted = self.query(path, """
            WITH k AS (SELECT * FROM gpu_ops WHERE name LIKE 'nccl%')
            SELECT count(*), sum(duration_ns), sum(duration_ns - (SELECT min(duration_ns) FROM k AS other
                WHERE abs(other.end_ns - k.end_ns) < 1000000)) FROM k GROUP BY device ORDER BY device""")
        report = self.analyze(path)
        self.assertEqual([(row["matched"], row["exposed_communication_ns"], row["waited_ns"])
                          for row in report["ranks"]], [tuple(row.values()) for row in wanted])
        self.assertEqual(of_kind(report, "straggler"), [])

    def test_two_gpus_without_collectives(self):
        self.assertNotIn("ranks", self.analyze(SHARED / "traces" / "nsys" / "two-process-two-gpu.sqlite.gz"))
