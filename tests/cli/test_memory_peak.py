"""The high-water marks, their owners, the driver's layers and the footprint."""

import random
import re

from harness import SHARED, Case, needs_shared
from memory_timeline import *
from timeline import KIB, MANAGED, PINNED, STATIC, STREAM_ORDERED


class Peaks(Case):
    def test_the_peak_is_exact_and_its_owners_are_those_of_that_moment(self):
        t = Program()
        t.give(t.take(250, line(1)))
        t.take(300_000_001, line(2))
        scratch = [t.take(1000, line(3)) for _ in range(8)]
        peak_at = t.now - 1
        for address in scratch:
            t.give(address)
        t.take(7999, line(4))
        t.take(5_000_011, line(5), kind=PINNED, name="cudaMallocHost")
        t.take(77, line(6), kind=MANAGED, name="cudaMallocManaged")
        t.memory(ALLOCATED, t.wait(), 64, 1 << 30, STATIC)
        report = self.analyze(t)
        gpu, = report["memory"]
        self.assertEqual((gpu["peak_bytes"], gpu["peak_at_ns"]), (300_008_001, ns(peak_at)))
        self.assertEqual(places(gpu["owners"]), [(2, 300_000_001), (3, 8000)])
        self.assertEqual(places(report["host"]["pinned_owners"]), [(5, 5_000_011)])
        self.assertEqual(report["host"]["pinned_peak_bytes"], 5_000_011)
        self.assertEqual(report["host"]["managed_peak_bytes"], 77)
        self.assertIsNone(gpu["driver_peak_bytes"])
        self.assertIn("7.81 KiB  app.cu:3  main(), 8 buffers", self.report(t))

    def test_a_helper_is_shown_with_its_callers(self):
        t = Program()
        for caller, size in ((1, MIB), (2, 3 * MIB), (1, MIB)):
            t.take(size, f"main app.cu:{caller} > device_floats util.cu:9")
        t.take(MIB, "main app.cu:3 > grid app.cu:20")
        text = self.report(t)
        self.assertIn("called from app.cu:2 (3.00 MiB), app.cu:1 (2.00 MiB)", text)
        self.assertEqual(text.count("called from"), 1)

    def test_random_programs_agree_with_counting_by_brute_force(self):
        for seed in range(8):
            with self.subTest(seed=seed):
                chance, t, live, levels = random.Random(seed), Program(), {}, []
                for count in range(1500):
                    if live and chance.random() < (0.45 if count < 500 else 0.52):
                        address = chance.choice(list(live))
                        t.give(address)
                        del live[address]
                    else:
                        where, size = chance.randint(1, 6), chance.randint(1, 1 << 30)
                        live[t.take(size, line(where))] = (where, size)
                    levels.append({where: sum(size for at, size in live.values() if at == where)
                                   for where in range(1, 7)})
                top = max(levels, key=lambda level: sum(level.values()))
                gpu, = self.analyze(t)["memory"]
                self.assertEqual(gpu["peak_bytes"], sum(top.values()))
                self.assertEqual(dict(places(gpu["owners"])), {k: v for k, v in top.items() if v})
                for owner in gpu["owners"]:
                    rest = max(sum(level.values()) - level[owner["site"]["line"]] for level in levels)
                    self.assertEqual(owner["lowers_peak_bytes"], gpu["peak_bytes"] - rest)

    def test_the_next_peak_limits_what_an_owner_can_save(self):
        t = Program()
        t.take(1 * GIB, line(1))
        early = t.take(2 * GIB, line(2))
        t.give(early)
        t.give(t.take(3 * GIB, line(3)))
        owners = self.analyze(t)["memory"][0]["owners"]
        self.assertEqual([(o["lowers_peak_bytes"], o["next_peak_at_ns"]) for o in owners],
                         [(GIB, 1_003_000), (GIB, None)])
        self.assertIn("app.cu:3 lowers the peak by up to 1.00 GiB; then the peak at 1.00 ms",
                      self.report(t))

    def test_a_peak_whose_time_would_read_the_same_is_placed_beside_the_first(self):
        for sizes, words in (((2, 3), "4.00 us earlier"), ((3, 2), "4.00 us later")):
            t = Program()
            t.wait(14_500_000)
            t.take(1 * GIB, line(1))
            for size in sizes:
                t.give(t.take(size * GIB, line(size)))
            report = " ".join(self.report(t).split())
            self.assertIn("peak 4.00 GiB at 14.5 s", report)
            self.assertIn(f"then the peak {words} takes over", report)

    def test_each_gpu_has_its_own_and_an_ended_process_holds_nothing(self):
        t = Program()
        second, third = t.process(), t.process(device=t.device())
        t.take(5 * MIB, line(1), address=4096)
        t.take(9 * MIB, line(3), address=4096, thread=third)
        t.set("process", ended_ns=ns(t.wait()))
        t.wait()
        t.take(6 * MIB, line(2), address=4096, thread=second)
        self.assertEqual([(gpu["device"], gpu["peak_bytes"]) for gpu in self.analyze(t)["memory"]],
                         [(0, 6 * MIB), (1, 9 * MIB)])

    def test_a_range_has_the_peak_of_its_own_time(self):
        t = Program()
        t.take(100, line(1))
        t.give(t.take(5000, line(2)))
        t.range("quiet", t.wait(), t.wait())
        t.wait()
        t.take(900, line(3))
        gpu, = self.analyze(t, "--range", "quiet")["memory"]
        self.assertEqual(places(gpu["owners"]), [(1, 100)])

    def test_what_was_not_recorded_is_null(self):
        t = Program(recorded=("calls", "gpu_ops"))
        t.work()
        report = self.analyze(t)
        self.assertEqual([gpu["peak_bytes"] for gpu in report["memory"]], [None])
        self.assertIsNone(report["host"]["pinned_peak_bytes"])

    def test_absurd_rows_do_no_harm(self):
        t = Program()
        huge = (1 << 63) - 1
        pool = t.pool(ANNOUNCED, address=-huge, bytes=huge, device=99)
        for size in (huge, -huge, huge, None):
            t.take(size, line(1))
            t.piece(pool, huge - 5, size, line(2), asked=size and -size)
            t.refuse_piece(pool, size, line(3), asked=huge)
            t.sample(77, size, size, size)
            t.read(LIMIT, process_bytes=size, device_used_bytes=size, device_free_bytes=size,
                   anonymous_bytes=size, tracer_bytes=size, tracer_device_bytes=size)
        t.give(12345)
        self.assertGreater(self.analyze(t)["memory"][0]["peak_bytes"], 0)
        self.assertIn("Memory on GPU 0", self.report(t))


class Pools(Case):
    def test_tensors_stand_in_for_the_segments_that_hold_them(self):
        t = Program()
        pool = t.pool(PYTORCH)
        base = t.take(100 * MIB, script(10))
        t.sample(pool, 100 * MIB, 30 * MIB)
        t.piece(pool, base, 30 * MIB, script(10))
        t.piece(pool, base + 30 * MIB, 50 * MIB, script(20))
        t.drop(pool, base)
        gpu, = self.analyze(t)["memory"]
        self.assertEqual([(o["role"], o["site"]["line"], o["bytes"] // MIB) for o in gpu["owners"]],
                         [("tensors", 20, 50), ("tensors", 10, 30), ("unused", None, 20)])
        self.assertEqual((gpu["pool_used_peak_bytes"], gpu["pool_reserved_peak_bytes"]),
                         (80 * MIB, 100 * MIB))
        self.assertIsNone(gpu["note"])

    def test_without_the_inside_the_owners_are_called_segments(self):
        t = Program()
        t.take(100 * MIB, script(10))
        gpu, = self.analyze(t)["memory"]
        self.assertEqual(gpu["owners"][0]["role"], "segments")
        self.assertIn("tensors held them was not recorded", gpu["note"])
        self.assertIsNone(gpu["pool_used_peak_bytes"])

    def test_one_large_buffer_may_be_an_unannounced_pool(self):
        t = Program()
        t.charge(CONTEXT, 512 * MIB)
        base = t.take_and_read(512 * MIB, line(7))
        text = " ".join(self.report(t).split())
        self.assertIn("512 MiB at app.cu:7, its inside was not recorded", text)
        self.assertIn("gputrace.h", text)
        self.assertIn("15.0 GiB free", text)
        t.piece(t.pool(ANNOUNCED, address=base, bytes=512 * MIB), base, MIB, line(8))
        report = self.analyze(t)
        self.assertIsNone(report["memory"][0]["note"])
        self.assertEqual(places(report["pools"][0]["owners"]), [(8, MIB)])

    def test_an_announced_piece_belongs_to_the_allocators_caller(self):
        t = Program()
        pool = t.pool(ANNOUNCED, address=0, bytes=MIB)
        t.piece(pool, 0, 300, "main app.cu:3 > get heap.c:9 > gputrace_piece_allocated gputrace.h:1")
        t.piece(pool, 512, 200, "main app.cu:4 > get heap.c:9")
        self.assertEqual(places(self.analyze(t)["pools"][0]["owners"]), [(3, 300), (4, 200)])

    def test_a_region_is_reserved_only_while_its_buffer_lives(self):
        t = Program()
        for _ in range(3):
            base = t.take(8 * MIB, line(1))
            pool = t.pool(ANNOUNCED, address=base, bytes=8 * MIB)
            t.piece(pool, base, KIB, line(2))
            t.drop(pool, base)
            t.give(base)
        self.assertEqual(self.analyze(t)["memory"][0]["pool_reserved_peak_bytes"], 8 * MIB)


class Layers(Case):
    def started(self):
        t = Program()
        t.others = 3 * GIB
        t.charge(CONTEXT, 518 * MIB)
        return t

    def layers(self, t):
        gpu, = self.analyze(t)["memory"]
        self.assertEqual(sum(filter(None, gpu["layers"].values())), gpu["driver_peak_bytes"])
        return {name: size / MIB for name, size in gpu["layers"].items() if size}

    def test_each_cause_has_its_layer(self):
        t = self.started()
        t.charge(MODULE, 6 * MIB)
        t.charge(LIMIT, 200 * MIB)
        t.charge(OBJECT, 2 * MIB)
        t.take_and_read(64 * MIB, cublas(3, "cublasCreate_v2"))
        t.charged += 10 * MIB
        t.read(NOTHING, tracer_device_bytes=10 * MIB)
        t.take_and_read(1001 * MIB, line(4))
        self.assertEqual(self.layers(t), {
            "allocations": 1001, "library_workspaces": 64, "context": 518, "modules": 6,
            "kernel_stacks": 200, "streams_and_graphs": 2, "rounding": 1, "tracer": 10})
        gpu, = self.analyze(t)["memory"]
        self.assertEqual((gpu["driver_peak_bytes"], gpu["driver_peak_estimated"]), (t.charged, False))
        self.assertEqual(gpu["other_processes_bytes"], 3 * GIB)
        self.assertIn("nvidia-smi would show 1.76 GiB, which adds:\n    518 MiB  the CUDA context",
                      self.report(t))

    def test_a_planted_amount_is_unexplained_wherever_it_falls(self):
        for cause, rounding in ((NOTHING, 0), (None, 0), (ALLOCATION, 8)):
            with self.subTest(cause=cause):
                t = self.started()
                t.take_and_read(100 * MIB, line(1))
                t.charged += 300 * MIB
                t.read(cause, TIMER if cause is None else AFTER)
                layers = self.layers(t)
                self.assertEqual((layers["context"], layers["unexplained"]), (518, 300 - rounding))

    def test_a_timer_that_fires_inside_a_call_explains_nothing(self):
        t = self.started()
        t.charged += 100 * MIB
        t.read(None, TIMER)
        t.take_and_read(100 * MIB, line(1), charge=0)
        self.assertEqual(self.layers(t), {"allocations": 100, "context": 518})

    def test_readings_inside_a_runtime_call_see_its_effect_at_the_right_time(self):
        t = self.started()
        t.charged += 100 * MIB
        t.read(ALLOCATION, AFTER, time=t.now + 40)
        address = t.take(100 * MIB, line(1), took=50)
        t.read(NOTHING, BEFORE, time=t.now + 5)
        t.give(address, took=50)
        t.charged -= 100 * MIB
        t.read(ALLOCATION)
        self.assertEqual(self.layers(t), {"allocations": 100, "context": 518})
        self.assertFalse(self.analyze(t)["memory"][0]["driver_peak_estimated"])

    def test_a_peak_that_no_reading_saw_is_estimated(self):
        t = self.started()
        t.give(t.take(99 * MIB, line(1)))
        t.read(ALLOCATION)
        self.assertEqual(self.layers(t), {"allocations": 99, "context": 518, "rounding": 1})
        self.assertIn("would show about 618 MiB", self.report(t))

    def test_the_drivers_peak_may_come_at_another_time(self):
        t = self.started()
        t.give(t.take_and_read(100 * MIB, line(1)))
        t.charged -= 100 * MIB
        t.charge(LIMIT, 900 * MIB)
        self.assertEqual(self.layers(t), {"context": 518, "kernel_stacks": 900})
        self.assertIn("would show its most, 1.38 GiB, at", self.report(t))

    def test_the_drivers_peak_just_after_the_programs_says_how_long_after(self):
        t = self.started()
        t.wait(14_500_000)
        t.give(t.take_and_read(100 * MIB, line(1)))
        t.charged -= 100 * MIB
        t.charge(LIMIT, 900 * MIB)
        gpu = self.analyze(t)["memory"][0]
        gap_us = (gpu["driver_peak_at_ns"] - gpu["peak_at_ns"]) / 1000
        self.assertIn(f"would show its most, 1.38 GiB, {gap_us:.3g} us later:", self.report(t))

    def test_a_stream_ordered_pool_has_a_reserve_with_or_without_samples(self):
        for sampled in (True, False):
            t = self.started()
            pool = t.pool(CUDA_POOL) if sampled else None
            t.memory(ALLOCATED, t.wait(), 4096, 10 * MIB, STREAM_ORDERED, line(1), pool=pool)
            if sampled:
                t.sample(pool, 64 * MIB, 10 * MIB)
            t.wait()
            t.charged += 64 * MIB
            t.read(ALLOCATION)
            self.assertEqual(self.layers(t), {"allocations": 10, "context": 518, "pool_reserve": 54})

    def test_small_buffers_between_readings_come_out_of_the_rounding(self):
        t = self.started()
        t.take_and_read(KIB, line(1))
        for _ in range(100):
            t.take(2 * KIB, line(2))
        t.read(NOTHING, BEFORE)
        self.assertEqual(self.layers(t), {"allocations": 201 / 1024, "context": 518,
                                          "rounding": 2 - 201 / 1024})
        self.assertIn("would show 520 MiB, which adds", self.report(t))

    def test_a_graphs_memory_is_charged_only_once_it_is_launched(self):
        t = self.started()
        pool = t.pool(CUDA_POOL)
        t.memory(ALLOCATED, t.wait(), 4096, 60 * MIB, STREAM_ORDERED, line(1), pool=pool)
        t.wait()
        t.charge(OBJECT, 2 * MIB)
        t.sample(pool, 64 * MIB, 64 * MIB)
        t.wait()
        t.charged += 64 * MIB
        t.read(FIRST_USE)
        self.assertEqual(self.layers(t), {"allocations": 60, "context": 518, "pool_reserve": 4,
                                          "streams_and_graphs": 2})

    def test_a_new_context_starts_from_nothing(self):
        t = self.started()
        t.charge(MODULE, 6 * MIB)
        t.charge(CONTEXT, -524 * MIB)
        t.charge(CONTEXT, 518 * MIB)
        t.take_and_read(100 * MIB, line(1))
        self.assertEqual(self.layers(t), {"allocations": 100, "context": 518})

    def test_in_a_container_the_gpus_change_across_calls_stands_in(self):
        t = Program()
        t.blind = True
        t.charge(CONTEXT, 518 * MIB)
        t.others += GIB
        t.read(NOTHING, BEFORE)
        t.take_and_read(100 * MIB, line(1))
        self.assertEqual(self.layers(t), {"allocations": 100, "context": 518})
        self.assertIsNone(self.analyze(t)["memory"][0]["unexplained_bytes"])
        self.assertIn("NVML did not list the process", self.report(t))

    def test_with_only_a_timer_nothing_is_booked_to_the_context(self):
        t = Program()
        t.take(100 * MIB, line(1))
        t.charged = 618 * MIB
        t.read(None, TIMER)
        self.assertEqual(self.layers(t), {"allocations": 100, "unexplained": 518})


class Footprint(Case):
    def program(self):
        t = Program()
        for cause, size in ((LAUNCH, 107), (TRACER, 40), (CUDA_START, 9)):
            t.wait(999)
            t.host += size * MIB
            t.read(cause, device=None)
        t.charge(CONTEXT, 518 * MIB, cublas(5, "cublasCreate_v2"), host=88 * MIB, took=128_000)
        t.host += 3 * MIB
        t.read(NOTHING, BEFORE, cublas(5, "cublasCreate_v2"))
        t.take_and_read(68 * MIB, cublas(5, "cublasCreate_v2"))
        t.host += 20 * MIB
        t.read(NOTHING, BEFORE, line(6))
        t.take_and_read(4 * MIB, line(6))
        t.host += 50 * MIB
        t.charge(MODULE, 2 * MIB, cublas(7, "cublasSgemm_v2"), host=43 * MIB)
        return t

    def test_the_steps_add_up_to_the_totals(self):
        t = self.program()
        footprint, = self.analyze(t)["footprint"]
        self.assertEqual([(step["kind"], step["anonymous_bytes"] / MIB, step["device_bytes"] / MIB)
                          for step in footprint["steps"]],
                         [("load", 107, 0), ("init", 9, 0), ("context", 88, 518), ("handle", 3, 68),
                          ("first-use", 93, 2), ("allocations", 0, 4), ("tracer", 40, 0),
                          ("other", 20, 0)])
        self.assertEqual((footprint["host_bytes"], footprint["device_bytes"]), (t.host, t.charged))
        self.assertEqual(footprint["steps_host_bytes"], t.host - 20 * MIB)
        self.assertEqual(footprint["steps"][2]["duration_ns"], 128_000_000)
        finding, = self.findings(t, "footprint")
        self.assertEqual(finding["site"]["line"], 5)
        self.assertRegex(self.report(t), r"3.00 MiB +- +68.0 MiB  cublasCreate \(app.cu:5\)")

    def test_no_finding_where_the_programs_own_memory_is_larger(self):
        t = self.program()
        t.take_and_read(2 * GIB, line(8))
        self.assertEqual(self.findings(t, "footprint"), [])
        self.assertNotIn("Footprint", self.report(t))
        self.assertIn("first use of cuBLAS", self.report(t, "--only", "footprint"))


class Graph(Case):
    def edges(self, t):
        self.gputrace("graph", "--memory", "-o", "memory.dot", self.save(t))
        dot = (self.dir / "memory.dot").read_text()
        names = dict(re.findall(r'^  (\d+) \[.*?label="(.*?)(?:\\n|"\];)', dot, re.M))
        return {(names[a], names[b]): label
                for a, b, label in re.findall(r'(\d+) -> (\d+) .*label=" (.*) "', dot)}

    def test_bytes_flow_through_the_callers_to_each_line(self):
        t = Program()
        t.charge(CONTEXT, 512 * MIB)
        t.take_and_read(300 * MIB, "main app.cu:1 > solve app.cu:20 > solve app.cu:21 > grid app.cu:40")
        t.take_and_read(100 * MIB, "main app.cu:2 > grid app.cu:40")
        t.take_and_read(50 * MIB, 'main app.cu:1 > solve app.cu:22 > odd x"y.cu:5')
        self.assertEqual(self.edges(t), {
            ("nvidia-smi would show", "GPU 0"): "450 MiB",
            ("nvidia-smi would show", "the CUDA context"): "512 MiB",
            ("GPU 0", "main"): "450 MiB", ("main", "solve"): "line 1: 350 MiB",
            ("main", "app.cu:40"): "line 2: 100 MiB", ("solve", "app.cu:40"): "line 21: 300 MiB",
            ("solve", 'x\\"y.cu:5'): "line 22: 50.0 MiB"})

    def test_bad_requests(self):
        path = self.save(Program())
        self.refused("graph", "--memory", "-o", "m.dot", path, saying="no peak to draw")
        self.refused("graph", "--memory", "--finding", "1", "-o", "m.dot", path, saying="not both")
        self.assertFalse((self.dir / "m.dot").exists())


@needs_shared
class Imported(Case):
    def test_nsight_systems(self):
        report = self.analyze(SHARED / "traces/nsys/gemm-memory-usage.sqlite.gz")
        self.assertEqual([gpu["peak_bytes"] for gpu in report["memory"]], [17_608_520_704])
        self.assertEqual(report["host"]["pinned_peak_bytes"], 16_000_000_000)

    def test_pytorch(self):
        gpu, = self.analyze(SHARED / "traces/kineto/bert-python-stacks-memory.json.gz")["memory"]
        self.assertEqual((gpu["pool_used_peak_bytes"], gpu["pool_reserved_peak_bytes"]),
                         (101_305_344, 121_634_816))
        self.assertEqual(sum(owner["bytes"] for owner in gpu["owners"]), 101_305_344)
        self.assertIsNone(gpu["peak_bytes"])
