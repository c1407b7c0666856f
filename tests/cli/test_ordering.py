"""Stall detection and replay follow CUDA's ordering rules, as tests/lib/cuda_rules.py states them."""

import random
import subprocess

from cuda_rules import STREAMS, Run, Stream
from harness import BUILD, Case
from machine import Machine, Replay, line, simulate
from timeline import BLOCKING, LEGACY, MIB, NON_BLOCKING

SEEDS = range(60)
FREES = (10, 11)
# Launch latencies that a wait had hidden are estimates; the shortest kernel is ten times this.
TOLERANCE_NS = 50_000
LEGACY_1, BLOCKING_1, _, SIDE_1, OTHER_1, LEGACY_2, _, _, SIDE_2, _ = STREAMS


def random_program(choose):
    streams = choose.sample(STREAMS, choose.randrange(2, 7)) + [LEGACY_1, BLOCKING_1]
    actions = {"launch": 10, "work": 2, "record": 4, "stream_wait": 4, "free": 3, "event_sync": 1,
               "stream_sync": 1, "device_sync": 0.3, "peer_copy": choose.choice((0, 1))}
    program = [("launch", LEGACY_1, 500)]
    for action in choose.choices(list(actions), list(actions.values()), k=60):
        number = choose.randrange(500, 5000) if action in ("launch", "work", "peer_copy") else \
            choose.choice(FREES) if action == "free" else choose.randrange(1, 4)
        program.append((action, choose.choice(streams), number))
    return program


class Seeded(Case):
    def misses(self, seed, damage=None):
        """Replays a random program with each line of frees fixed or none, and a kernel lengthened.
        Returns the calls whose operations, or the run's end, are not where the rules put them."""
        choose = random.Random(seed)
        program = random_program(choose)
        recorded = Run(program)
        if damage:
            recorded.timeline.db.execute(damage)
        path = self.save(recorded.timeline)
        fixes = self.query(path, "SELECT rank, line FROM findings WHERE kind = 'free-sync'")
        kernels = [index for index, (action, *_) in enumerate(program) if action == "launch"]
        missed = []
        for fix in [{"rank": 0, "line": None}, *fixes]:
            kernel, longer = choose.choice(kernels), choose.choice((0, 3000, 30000))
            truth = Run(program, [fix["line"]], {kernel: longer})
            replay = Replay(self, path, fix["rank"], recorded.calls[kernel], longer * 1000)
            starts = {launch: start for (launch, _), (start, _) in replay.ops.items()}
            missed += [(fix["line"], kernel, index, program[index])
                       for index, (start, _) in truth.ops.items()
                       if abs(starts[recorded.calls[index]] - start * 1000) > TOLERANCE_NS]
            if abs(replay.duration - truth.now * 1000) > TOLERANCE_NS:
                missed.append((fix["line"], kernel, "end"))
        return missed

    def test_replay_moves_every_operation_as_the_rules_do(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.assertEqual(self.misses(seed)[:3], [])

    def test_that_test_fails_when_replay_lacks_an_edge(self):
        def rename(name):
            return f"UPDATE api SET name = 'cudaGetLastError' WHERE name = '{name}'"

        for edge, damage in {
            "legacy stream": f"UPDATE stream SET kind = {NON_BLOCKING} WHERE kind = {BLOCKING}",
            "stream wait": rename("cudaStreamWaitEvent"),
            "event synchronize": rename("cudaEventSynchronize"),
            "stream synchronize": rename("cudaStreamSynchronize"),
            "peer copy": "UPDATE api SET name = 'cuMemcpyDtoD' WHERE name = 'cudaMemcpyPeer'",
        }.items():
            with self.subTest(edge):
                self.assertTrue(any(self.misses(seed, damage) for seed in SEEDS))

    def test_stall_detection_finds_the_waits_that_the_rules_give(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                run = Run(random_program(random.Random(seed)))
                found = self.query(run.timeline, "SELECT id, blocked_ns FROM stall")
                self.assertEqual({row["id"]: row["blocked_ns"] / 1000 for row in found}, run.waits)


class Rules(Case):
    def check_saving(self, program, microseconds):
        """The frees are on line 10. Both the rules and replay must give this saving."""
        recorded = Run(program)
        self.assertAlmostEqual(recorded.now - Run(program, [10]).now, microseconds, delta=50)
        [finding] = self.findings(recorded.timeline, "free-sync")
        self.assertAlmostEqual(finding["saving_ns"] / 1000, microseconds, delta=50)

    def test_any_number_of_live_events_keep_their_edges(self):
        def program(m, fixed=False):
            first, second, idle = m.stream(), m.stream(), m.stream()
            m.launch(first, 80000)
            m.record(0x5000, first)
            for event in range(1, 20000):
                m.record(0x5000 + 48 * event, idle)
            if fixed:
                m.work(21)
            else:
                m.free(line(10))
            m.work(1500)
            m.stream_wait(second, 0x5000)
            m.launch(second, 50000)

        timeline, length = simulate(program)
        truth = length - simulate(program, fixed=True)[1]
        self.assertAlmostEqual(truth, 1_500_000, delta=50_000)
        [finding] = self.findings(timeline, "free-sync")
        self.assertAlmostEqual(finding["saving_ns"], truth, delta=10_000)

    def test_an_event_on_a_blocking_stream_comes_after_legacy_work(self):
        for stream, saving in ((BLOCKING_1, 1000), (OTHER_1, 19000)):
            with self.subTest(stream.kind):
                self.check_saving([("launch", LEGACY_1, 20000), ("free", LEGACY_1, 10),
                                   ("work", None, 1000), ("record", stream, 1),
                                   ("stream_wait", SIDE_1, 1), ("launch", SIDE_1, 18000)], saving)

    def test_waiting_for_such_an_event_is_a_wait_for_the_legacy_kernel(self):
        run = Run([("launch", LEGACY_1, 20000), ("record", BLOCKING_1, 1),
                   ("event_sync", BLOCKING_1, 1)])
        [finding] = self.findings(run.timeline, "explicit-sync")
        self.assertEqual((finding["call"], finding["blocked_ns"]),
                         ("cudaEventSynchronize", 19_995_000))

    def test_a_peer_copy_follows_pending_work_on_both_gpus(self):
        for busy in (SIDE_1, SIDE_2):
            with self.subTest(gpu=busy.gpu):
                self.check_saving([("launch", busy, 20000), ("free", busy, 10), ("work", None, 1000),
                                   ("peer_copy", LEGACY_1, 10000)], 1000)

    def test_later_work_on_both_gpus_follows_a_peer_copy(self):
        for later in (SIDE_1, SIDE_2, LEGACY_2):
            with self.subTest(later):
                self.check_saving([("peer_copy", LEGACY_1, 20000), ("free", LEGACY_1, 10),
                                   ("work", None, 1000), ("launch", later, 10000)], 1000)

    def test_a_peer_copy_neither_blocks_the_cpu_nor_hides_from_the_other_gpu(self):
        run = Run([("launch", SIDE_1, 20000), ("peer_copy", LEGACY_1, 1000),
                   ("free", Stream(2, LEGACY, 0), 10)])
        [finding] = self.findings(run.timeline, "free-sync", "blocking-copy", "explicit-sync")
        self.assertEqual((finding["call"], finding["blocked_ns"]), ("cudaFree", 20_996_000))


def uploads(m, name, pinned=False, host=300):
    m.copy(m.legacy, 400, upload=True, bytes=16 * MIB)  # Shows how fast pinned memory is.
    m.synchronize()
    for _ in range(10):
        m.work(host)
        m.copy(m.legacy, 400 if pinned else 2000, line(7), True, pinned, name, 16 * MIB)
        m.work(host)
        m.launch(m.legacy, 1000)
        m.synchronize()


class Remedies(Case):
    def saving(self, timeline, *changes):
        done = subprocess.run([BUILD / "tests" / "replay" / "trial", self.save(timeline),
                               *map(str, changes)], env=self.env, capture_output=True, check=True)
        return int(done.stdout)

    def test_pinning_shortens_a_copy_and_frees_only_an_asynchronous_call(self):
        for name, each in (("cudaMemcpy", 1600), ("cudaMemcpyAsync", 1900)):
            with self.subTest(name):
                timeline, length = simulate(uploads, name=name)
                truth = length - simulate(uploads, name=name, pinned=True)[1]
                self.assertAlmostEqual(truth, each * 10_000, delta=150_000)
                self.assertAlmostEqual(self.saving(timeline, "pin", 7), truth, delta=100_000)

    def test_cutting_host_time_saves_only_what_starved_the_gpu(self):
        m, cuts = Machine(), []
        for _ in range(10):
            m.launch(m.legacy, 1000)
            cuts += ["cut", 1, m.now * 1000, (m.now + 2500) * 1000]
            m.work(3000)
        m.launch(m.legacy, 1000)
        m.finish()
        self.assertAlmostEqual(self.saving(m.timeline, *cuts), 20_000_000, delta=100_000)
        self.assertEqual(self.saving(m.timeline, *cuts[:4], *cuts[:4]),
                         self.saving(m.timeline, *cuts[:4]))
        self.assertEqual(self.saving(m.timeline, "cut", 1, 100_000, 600_000), 500_000)
        m.timeline.process()
        self.assertEqual(self.saving(m.timeline, "cut", 2, 0, 9_000_000), 0)
