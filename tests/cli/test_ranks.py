"""Collectives: who is late and why, and how long nothing overlaps them.

GT_JOB_SEEDS=COUNT tries more generated jobs.
"""

import gzip
import os
import random
import sqlite3

from harness import SHARED, Case, needs_shared
from lockstep import (ALL_REDUCE, BYTES, RECEIVES, SEND_RECV, SENDS, STEPS, TRANSFER, WORK, Rank, job, meet,
                      one_trace, run_job, step_ends, traced_ranks)
from timeline import Timeline

US = 1000
SEEDS = int(os.environ.get("GT_JOB_SEEDS", 8))


def of_kind(report, *kinds):
    return [finding for finding in report["findings"] if finding["kind"] in kinds]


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
        self.assertRegex(of_kind(report, "exposed-communication")[0]["detail"], "7[89]% is waiting")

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
        for some in [traces[0], *traces[2:]], job(4, world_size=5, sleeps={2: 1500}), \
                job(4, told=True, sleeps={2: 1500})[:3]:
            paths = list(map(self.save, some))
            self.assertEqual(self.late(paths), [])
            self.assertIn("1 rank of the job is missing", self.text(paths))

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

    def test_the_job_leads_with_its_step_and_budget(self):
        paths = list(map(self.save, job(4, sleeps={2: 1500})))
        report, text = self.joined(paths), self.text(paths)
        window, rows = report["window"], {row["cause"]: row for row in report["budget"]}
        self.assertEqual(sum(row["ns"] for row in report["budget"]), window["duration_ns"])
        self.assertAlmostEqual(window["step_ns"], (1500 + WORK + TRANSFER) * US, delta=60 * US)
        for cause, length in ("gpu-work", WORK), ("straggler", 1500), ("exposed-communication", TRANSFER):
            self.assertAlmostEqual(rows[cause]["ns"] / window["steps"], length * US, delta=150 * US)
        self.assertEqual((rows["straggler"]["finding"], rows["straggler"]["site"]["line"]), (1, 7))
        self.assertRegex(text, r"^app: 12 steps of 3.8\d ms on 4 ranks; .* bring a step to about 2.3\d ms "
                               r".*Where a step goes .* busy idle exposed peak")

    def test_a_rank_that_holds_more_memory_has_its_own_line(self):
        traces = job(3)
        for trace, size in zip(traces, (1 << 30, 1 << 30, 2 << 30)):
            trace.malloc(0, 0x1000, size)
        paths = list(map(self.save, traces))
        self.assertEqual([row["peak_bytes"] >> 30 for row in self.joined(paths)["ranks"]], [1, 1, 2])
        self.assertRegex(self.text(paths), r"1.00 GiB [^G]* rank 0; likewise 1 [^G]* 2.00 GiB [^G]* rank 2")

    def test_other_kernels_communicate_once_they_are_named(self):
        paths = list(map(self.save, job(3, works={1: 1500}, name="void cross_device_reduce<8>()")))
        self.assertEqual(self.late(paths), [])
        for name in "cross_device", "*_reduce<*":
            self.assertEqual(self.late([f"--collective={name}", *paths]), [1])


def grid(width, height):
    """Rows meet, and then columns."""
    count = width * height
    levels = [[range(row, row + width) for row in range(0, count, width)]]
    return levels + [[range(column, count, width) for column in range(width)]] * (height > 1)


class Matching(JobCase):
    def matched(self, traces):
        return [row["matched"] for row in self.joined(traces)["ranks"]]

    def test_traces_that_begin_and_end_at_different_collectives(self):
        traced = {0: range(0, 18), 1: range(3, 20), 2: range(1, 19), 3: range(2, 20)}
        for told in False, True:
            traces = job(4, steps=20, traced=traced, sleeps={1: 1500}, jitter=600, told=told)
            report = self.joined(traces)
            self.assertEqual([row["matched"] for row in report["ranks"]], [15] * 4)
            self.assertEqual([finding["ranks"] for finding in of_kind(report, "straggler")], [[1]])
            self.assertEqual(report["ranks"][1]["arrived_last"], 15)

    def test_equally_long_traces_of_other_steps_are_lined_up_by_their_ends(self):
        self.assertEqual(self.matched(job(2, steps=16, traced={0: range(12), 1: range(4, 16)}, jitter=2000)), [8, 8])

    def test_traces_with_no_step_in_common_do_not_match(self):
        for told in False, True:
            traces = job(2, steps=24, traced={0: range(12), 1: range(12, 24)}, jitter=2000, told=told)
            self.assertEqual(self.matched(traces), [0, 0])

    def test_communicators_tell_apart_the_groups_of_one_stream(self):
        options = {"levels": grid(2, 2), "one_stream": True, "sleeps": {3: 3000}, "jitter": 2000}
        report = self.joined(job(4, told=True, **options))
        self.assertEqual([row["matched"] for row in report["ranks"]], [2 * STEPS] * 4)
        self.assertEqual([finding["ranks"] for finding in of_kind(report, "straggler")], [[3]])
        self.assertEqual(self.matched(job(4, **options)), [0] * 4)

    def test_sequence_numbers_match_a_single_collective_and_skip_a_lost_one(self):
        self.assertEqual(self.matched(job(2, steps=1, told=True)), [1, 1])
        self.assertEqual(self.matched(job(2, steps=1)), [0, 0])
        self.assertEqual(self.matched(job(2, told=True, traced={1: {*range(STEPS)} - {5}})), [STEPS - 1] * 2)

    def test_equal_numbers_from_another_run_do_not_match(self):
        self.assertEqual(self.matched([job(2, told=True)[0], job(2, told=True, sleeps={0: 4000})[1]]), [0, 0])

    def test_sends_pair_with_receives_along_a_pipeline(self):
        """The middle stage has both of its neighbours on one stream."""
        rng = random.Random(2)
        ranks = traced_ranks(3, rng)
        for step in range(STEPS):
            for stage in range(3):
                ranks[stage].run(WORK + rng.randrange(500))
                if stage < 2:
                    send, receive = meet(ranks[stage:stage + 2], rng, SEND_RECV)
                    ranks[stage].tell(send, SENDS, range(3), stage, peer=stage + 1, sequence=step)
                    ranks[stage + 1].tell(receive, RECEIVES, range(3), stage + 1, peer=stage, sequence=step)
        report = self.joined([rank.t for rank in ranks])
        self.assertEqual([row["matched"] for row in report["ranks"]], [STEPS, 2 * STEPS, STEPS])
        self.assertAlmostEqual(report["ranks"][2]["transfer_ns"], STEPS * TRANSFER * US, delta=STEPS * 6 * US)
        self.assertAlmostEqual(report["ranks"][0]["bus_bytes_per_second"] / (BYTES / TRANSFER * 1e6), 1, delta=0.02)
        self.assertEqual(of_kind(report, "straggler"), [])

    def test_bus_bandwidth_leaves_out_the_waiting(self):
        paths = list(map(self.save, job(4, told=True, sleeps={2: 1500})))
        for row in self.joined(paths)["ranks"]:
            self.assertAlmostEqual(row["bus_bytes_per_second"] / (1.5 * BYTES / TRANSFER * 1e6), 1, delta=0.02)
        self.assertRegex(self.text(paths), r"bus bandwidth is (29.\d|30.0) GB/s")
        self.assertRegex(self.text(paths[:1]), r"bus bandwidth is at least [45].\d GB/s")
        self.assertIsNone(self.joined(job(2))["ranks"][0]["bus_bytes_per_second"])


class Prices(JobCase):
    def assert_saves(self, report, saving_ns, count, faulty, fixed):
        """Against the job that was generated without the fault, within 5% or 10 us a step."""
        steps = report["window"]["steps"]
        slow, quick = ([0, *step_ends(count, **options)] for options in (faulty, {**faulty, **fixed}))
        true_ns = (slow[-1] - slow[-1 - steps] - quick[-1] + quick[-1 - steps]) * US
        self.assertAlmostEqual(saving_ns, true_ns, delta=max(0.05 * true_ns, steps * 10 * US))
        return true_ns

    def test_generated_jobs(self):
        """Those who wait for the late rank in one group are late in the next, but not at fault."""
        for seed in range(SEEDS):
            rng = random.Random(seed)
            width, height = rng.choice([2, 3]), rng.choice([1, 2, 3])
            count, cause = width * height, rng.choice(["sleeps", "sleeps", "works", None])
            late, delay = rng.randrange(count), rng.randrange(1500, 9000)
            options = {"seed": seed, "levels": grid(width, height), "told": rng.random() < 0.3,
                       "jitter": rng.choice([40, 200]), **({cause: {late: delay}} if cause else {})}
            with self.subTest(seed=seed):
                paths = list(map(self.save, job(count, world_size=count, **options)))
                report = self.joined(paths)
                found = of_kind(report, "straggler")
                self.assertEqual([finding["ranks"] for finding in found], [[late]] if cause else [])
                self.assertEqual([row["collectives"] - row["matched"] for row in report["ranks"]], [0] * count)
                for finding in found:
                    self.assertEqual(finding["site"]["line"], 7 if cause == "sleeps" else None)
                    self.assertIsNone(finding["saving_low_ns"])
                    self.assert_saves(report, finding["window_saving_ns"], count, options, {cause: {}})
                    self.assertEqual(report["window"]["saving_ns"], finding["window_saving_ns"])
                del paths[rng.randrange(count)]
                self.assertEqual(self.late(paths), [])

    def test_the_cause_on_the_late_rank_is_a_part_with_one_figure(self):
        options = {"sleeps": {1: 3000}}
        for traces in job(3, **options), [one_trace(3, **options)]:
            report = self.joined(traces)
            (cause,), (straggler,) = of_kind(report, "host-blocked"), of_kind(report, "straggler")
            self.assertEqual((cause["part_of"], cause["saving_low_ns"]), (straggler["rank"], None))
            self.assertNotIn("range", cause["detail"])
            self.assert_saves(report, straggler["window_saving_ns"], 3, options, {"sleeps": {}})
        self.assertIsNotNone(of_kind(self.analyze(job(3, **options)[1]), "host-blocked")[0]["saving_low_ns"])

    def test_a_fault_of_all_ranks_saves_its_time_once_and_adds_to_the_straggler(self):
        options = {"launching": dict.fromkeys(range(3), 1000), "sleeps": {2: 1500}}
        report = self.joined(job(3, **options))
        (finding,) = [found for found in of_kind(report, "host-blocked") if found["site"]["line"] == 8]
        self.assertEqual((finding["part_of"], finding["saving_low_ns"]), (None, None))
        self.assert_saves(report, report["window"]["saving_ns"], 3, options, {"launching": {}, "sleeps": {}})
        del options["sleeps"]
        report = self.joined(job(3, **options))
        self.assert_saves(report, of_kind(report, "host-blocked")[0]["window_saving_ns"], 3, options, {"launching": {}})

    def test_a_fix_saves_only_as_much_as_the_other_ranks_allow(self):
        """All ranks but one take as long in some other way."""
        for others in 1500, 1200:
            options = {"sleeps": {0: 1500}, "works": {1: others, 2: others}}
            report = self.joined(job(3, **options))
            (finding,) = of_kind(report, "host-blocked")
            self.assertEqual(of_kind(report, "straggler"), [])
            self.assert_saves(report, finding["window_saving_ns"], 3, options, {"sleeps": {}})
            self.assertIn("would then wait for others", finding["detail"])

    def test_ranks_whose_cpus_are_nearly_as_slow_gain_little(self):
        """No CPU waits, so the late rank's falls further behind in each step."""
        options = {"synchronizes": False, "launching": {0: 4000, 1: 4000, 2: 4000}, "sleeps": {1: 400}, "steps": 30}
        report = self.joined(job(3, **options))
        (finding,) = of_kind(report, "straggler")
        self.assert_saves(report, finding["window_saving_ns"], 3, options, {"sleeps": {}})
        self.assertIn("CPUs are hardly ahead", finding["detail"])

    def test_collectives_that_overlap_the_work(self):
        """As in data-parallel training, where only the update needs the gradients."""
        for cause in "sleeps", "works":
            options = {"levels": [[range(3)]] * 4, "one_stream": True, "overlaps": True, cause: {1: 5000}}
            report = self.joined(job(3, **options))
            (finding,) = of_kind(report, "straggler")
            self.assertEqual(finding["ranks"], [1])
            self.assertLessEqual(finding["cost_ns"], STEPS * 5000 * US)
            self.assert_saves(report, finding["window_saving_ns"], 3, options, {cause: {}})

    def test_ranks_that_start_two_collectives_in_different_orders(self):
        ranks = traced_ranks(2, random.Random(0))
        for _ in range(STEPS):
            ranks[1].run(3000, "extra")
            end = ranks[1].gpu + WORK + TRANSFER
            for rank, streams in zip(ranks, ((0, 1), (1, 0))):
                rank.run(WORK)
                worked = rank.gpu
                for delay, stream in enumerate(streams):
                    rank.gpu = worked + delay
                    rank.run(end + stream - rank.arrival(), f"{ALL_REDUCE}{stream}", stream)
                rank.synchronize(True)
        report = self.joined([rank.t for rank in ranks])
        (finding,) = of_kind(report, "straggler")
        self.assertAlmostEqual(finding["window_saving_ns"] / report["window"]["duration_ns"], 3000 / 5300, delta=0.05)

    def test_gpus_in_several_traces(self):
        nodes = [Timeline(rank=2 * node) for node in range(2)]
        run_job([Rank(t, thread, skew) for t, skew in zip(nodes, (0, 777))
                 for thread in (1, t.process(device=t.device()))], levels=grid(2, 2), sleeps={1: 3000}, told=True,
                rng=random.Random(1))
        paths = list(map(self.save, nodes))
        report = self.joined(paths)
        (finding,) = of_kind(report, "straggler")
        self.assertEqual(finding["title"], "the others wait for GPU 1 of rank 0")
        self.assert_saves(report, finding["window_saving_ns"], 4, {"levels": grid(2, 2), "sleeps": {1: 3000}}, {"sleeps": {}})
        self.assertIn("In this trace, 24 of 48 collective kernels match none", self.text(paths[:1]))
        self.assertNotIn("match none", self.text(paths))

    def test_cpus_that_wait_outside_cuda_follow_their_gpus(self):
        options = {"synchronizes": "unseen", "works": {1: 3000}}
        report = self.joined(job(3, **options))
        self.assert_saves(report, of_kind(report, "straggler")[0]["window_saving_ns"], 3, options, {"works": {}})

    def test_a_hidden_wait_on_one_rank(self):
        options = {"levels": [[range(3)]] * 3, "reads": [1], "launching": dict.fromkeys(range(3), 150), "jitter": 5}
        report = self.joined(job(3, **options))
        (finding,) = [found for found in report["findings"] if found["hidden"]]
        self.assertIsNone(finding["saving_low_ns"])
        self.assertGreater(self.assert_saves(report, finding["window_saving_ns"], 3, options, {"reads": []}), 0)

    def test_with_a_rank_missing_a_saving_stays_a_range(self):
        report = self.joined(job(3, world_size=4, sleeps={1: 3000}))
        self.assertIsNotNone(of_kind(report, "host-blocked")[0]["saving_low_ns"])
        self.assertIsNone(report["window"]["saving_ns"])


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
        keys = ("behind_next_ns", "others_waited_ns", "all_waited_ns", "waited_ns", "exposed_communication_ns",
                "work_ns", "idle_ns")
        self.assertEqual([[report["ranks"][rank][key] // US for key in keys] for rank in (0, 2, 6)],
                         [[167232, 237451, 1533538, 191092, 241191, 131536, 222514],
                          [22014, 24883, 170806, 363226, 413325, 131644, 65886],
                          [135228, 181770, 1219278, 213747, 263846, 133705, 208748]])
        self.assertIn("CPUs are hardly ahead", first["detail"])
        self.assertEqual([found for found in report["findings"] if not found["minor"] and found["saving_low_ns"]], [])
        self.assertEqual(self.late(paths[:7]), [])

    def ask_source(self, path, sql):
        """Asks the profiler's own file, with no part of gputrace."""
        (self.dir / "source").write_bytes(gzip.decompress(path.read_bytes()))
        db = sqlite3.connect(self.dir / "source")
        self.addCleanup(db.close)
        return db.execute(sql).fetchall()

    def test_four_gpus_in_four_communicators(self):
        """On one clock, the kernels of one collective are those that end within a millisecond."""
        path = SHARED / "traces" / "nvprof" / "nccl-four-gpu.sqlite.gz"
        wanted = self.ask_source(path, """
            WITH k AS (SELECT deviceId, end, end - start AS ns FROM CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL),
            met AS (SELECT k.*, min(o.ns) AS least, max(o.ns) AS most FROM k JOIN k AS o
                    ON abs(o.end - k.end) < 1000000 GROUP BY k.deviceId, k.end)
            SELECT count(*), sum(ns), sum(ns - least), sum(least), sum(ns = least), sum((ns = least) * (most - ns))
              FROM met GROUP BY deviceId ORDER BY deviceId""")
        report = self.analyze(path)
        keys = "matched", "exposed_communication_ns", "waited_ns", "transfer_ns", "arrived_last", "others_waited_ns"
        self.assertEqual([tuple(row[key] for key in keys) for row in report["ranks"]], wanted)
        self.assertEqual(of_kind(report, "straggler"), [])

    def test_two_gpus_without_collectives(self):
        """Naming a kernel makes them parties. Each GPU uses one stream at a time, so nothing overlaps it."""
        path = SHARED / "traces" / "nsys" / "two-process-two-gpu.sqlite.gz"
        wanted = self.ask_source(path, """
            WITH op AS (SELECT deviceId, start, end, value = 'reduce_kernel' AS named
                          FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON id = shortName
                        UNION ALL SELECT deviceId, start, end, 0 FROM CUPTI_ACTIVITY_KIND_MEMCPY
                        UNION ALL SELECT deviceId, start, end, 0 FROM CUPTI_ACTIVITY_KIND_MEMSET),
            part AS (SELECT *, max(0, end - max(start, coalesce(max(end) OVER (PARTITION BY deviceId ORDER BY start
                            ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), start))) AS ns FROM op)
            SELECT sum(named), sum(ns * named), sum(ns * NOT named), max(end) - min(start) - sum(ns)
              FROM part GROUP BY deviceId ORDER BY deviceId""")
        report = self.analyze(path)
        self.assertEqual(("ranks" in report, of_kind(report, "straggler", "exposed-communication")), (False, []))
        self.assertEqual([row["busy_ns"] for row in report["gpu_time"]], [row[1] + row[2] for row in wanted])
        keys = "collectives", "exposed_communication_ns", "work_ns", "idle_ns"
        rows = self.analyze(path, "--collective", "::reduce_kernel<")["ranks"]
        self.assertEqual([tuple(row[key] for key in keys) for row in rows], wanted)
