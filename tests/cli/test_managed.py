"""managed-migration and managed-thrashing: where they must fire, and where they must not."""

from harness import Case
from timeline import KIB, MANAGED, MIB, RECORDED, Timeline, ns

TO_DEVICE, TO_HOST, CPU_FAULT, GPU_FAULT, THRASHING, THROTTLING, BETWEEN = 1, 2, 3, 4, 5, 6, 8
UNKNOWN, PREFETCH, FAULT, SPECULATION, EVICTION = range(5)
ARRAY, OTHER = 0x7F0000000000, 0x7F0010000000
MIGRATION, THRASH = "managed-migration", "managed-thrashing"


class Managed(Timeline):
    def __init__(self, recorded=(*RECORDED, "migrations", "faults")):
        super().__init__(recorded)

    def managed(self, start, address=ARRAY, bytes=8 * MIB, at="main app.cu:10"):
        self.malloc(start, address, bytes, at, name="cudaMallocManaged", kind=MANAGED)

    def move(self, kind, start, bytes=4 * KIB, address=ARRAY, cause=FAULT, length=2, **row):
        self.add("migration", kind=kind, cause=cause, start_ns=ns(start), duration_ns=ns(length),
                 address=address, bytes=bytes, **{"process": 1, "device": 1, **row})

    def fault(self, kind, start, address=ARRAY, faults=1, length=None, at=None):
        self.move(kind, start, None, address, UNKNOWN, length, faults=faults, stack=self.stack(at))

    def rounds(self, count, start=100, back=ARRAY, cause=FAULT, each=lambda time: None):
        """A kernel takes a page, and the host then takes one back."""
        for time in range(start, start + 100 * count, 100):
            each(time - 10)
            self.launch(time, (time + 10, time + 40), name="step", at="main app.cu:20")
            self.call("cudaDeviceSynchronize", time + 6, time + 41)
            self.move(TO_DEVICE, time + 12)
            self.move(TO_HOST, time + 50, address=back, cause=cause)
        return self


def without_allocations():
    return Managed(("calls", "gpu_ops", "migrations"))


class Migration(Case):
    def test_ties_traffic_to_its_allocation_and_kernel(self):
        t = Managed()
        t.managed(0)
        t.managed(2, OTHER, at="main app.cu:11")
        t.launch(10, (20, 90), name="earlier", at="main app.cu:19")
        t.launch(16, (100, 900), name="relax", at="main app.cu:20")
        t.fault(GPU_FAULT, 110, faults=3, length=30)
        t.move(TO_DEVICE, 120, length=5)
        t.move(TO_DEVICE, 135, 60 * KIB, ARRAY + 4 * KIB, SPECULATION, length=15)
        t.move(TO_DEVICE, 300, 4 * KIB, OTHER + MIB)
        found = {f["site"]["line"]: f for f in self.findings(t, MIGRATION)}
        self.assertEqual({line: (f["bytes"], f["count"], f["cost_ns"]) for line, f in found.items()},
                         {10: (64 * KIB, 2, 40000), 11: (4 * KIB, 1, 2000)})
        self.assertIn("after 3 page faults", found[10]["detail"])
        self.assertIn("touched by relax (app.cu:20).", found[10]["detail"])
        self.assertIn("before relax (app.cu:20)", found[10]["fix"])

    def test_names_the_host_code_and_leaves_out_its_first_touches(self):
        t = Managed()
        t.managed(0)
        for time in (10, 11, 12):
            t.fault(CPU_FAULT, time, at="fill app.cu:5")
        t.move(TO_DEVICE, 20, 8 * KIB, cause=PREFETCH)
        t.fault(CPU_FAULT, 50, at="check app.cu:30")
        t.move(TO_HOST, 51)
        t.move(TO_HOST, 53, address=ARRAY + 4 * KIB, cause=SPECULATION)
        found, = self.findings(t, MIGRATION)
        self.assertIn("after 1 page fault.", found["detail"])
        self.assertIn("touched by host code (app.cu:30).", found["detail"])
        self.assertIn("{cudaMemLocationTypeHost, 0}, 0, stream)", found["fix"])
        t.meta["cupti_version"] = 26  # CUDA 12.8
        self.assertIn("cudaCpuDeviceId, stream)", self.findings(t, MIGRATION)[0]["fix"])

    def test_prefetched_traffic_is_counted_but_is_no_fault(self):
        t = Managed()
        t.managed(0)
        t.fault(CPU_FAULT, 5)
        t.call("cudaMemPrefetchAsync", 10, 12)
        t.move(TO_DEVICE, 12, 2 * MIB, cause=PREFETCH)
        t.move(TO_HOST, 50, MIB, cause=PREFETCH)
        report = self.analyze(t)
        self.assertEqual(report["migrations"], {"to_device_bytes": 2 * MIB, "to_host_bytes": MIB})
        self.assertEqual(self.findings(t, MIGRATION, THRASH), [])
        self.assertIn("2.00 MiB moved to the GPU and 1.00 MiB to the host", self.report(t))

    def test_totals_tell_none_from_not_recorded(self):
        self.assertEqual(self.analyze(Managed())["migrations"],
                         {"to_device_bytes": 0, "to_host_bytes": 0})
        self.assertEqual(self.analyze(Timeline())["migrations"],
                         {"to_device_bytes": None, "to_host_bytes": None})

    def test_gives_address_ranges_where_there_are_no_allocations(self):
        t = without_allocations()
        for time, address in enumerate((ARRAY, ARRAY + 2 * MIB, OTHER)):
            t.move(TO_DEVICE, 10 + 5 * time, 2 * MIB, address)
        found, = self.findings(t, MIGRATION)
        self.assertIn("4.00 MiB at 0x7f0000000000, 2.00 MiB at 0x7f0010000000", found["detail"])
        self.assertIn("Page faults were not recorded", found["detail"])
        self.assertNotIn("touched", found["detail"])

    def test_an_address_belongs_to_the_allocation_that_is_live(self):
        t = Managed()
        t.managed(0)
        t.free(10, ARRAY, kind=MANAGED)
        t.managed(20, at="main app.cu:12")
        t.move(TO_DEVICE, 30)
        self.assertEqual([f["site"]["line"] for f in self.findings(t, MIGRATION)], [12])

    def test_another_process_neither_owns_nor_touches_it(self):
        t = Managed()
        other = t.process()
        t.malloc(0, ARRAY, MIB, "main other.cu:3", name="cudaMallocManaged", kind=MANAGED,
                 thread=other)
        t.launch(5, (10, 100), name="theirs", thread=other)
        t.move(TO_DEVICE, 20)
        found, = self.findings(t, MIGRATION)
        self.assertIsNone(found["site"]["file"])
        self.assertNotIn("theirs", found["detail"])

    def test_says_when_kernels_overlap(self):
        t = Managed()
        t.launch(0, (10, 100), t.stream(), "left")
        t.launch(6, (12, 100), t.stream(), "right")
        t.move(TO_DEVICE, 20)
        self.assertIn("at the same time", self.findings(t, MIGRATION)[0]["detail"])

    def test_traffic_without_a_cause_counts_only_where_nothing_is_prefetched(self):
        t = Managed()
        t.move(TO_DEVICE, 20, cause=UNKNOWN)
        self.assertEqual(len(self.findings(t, MIGRATION)), 1)
        t.call("cudaMemPrefetchAsync", 10, 12)
        self.assertEqual(self.findings(t, MIGRATION), [])
        self.assertIn("does not say why 4.00 KiB", self.report(t))

    def test_eviction_gets_advice_of_its_own(self):
        t = Managed()
        t.managed(0)
        t.move(TO_HOST, 20, 2 * MIB, cause=EVICTION)
        found, = self.findings(t, MIGRATION)
        self.assertIn("evicted", found["title"])
        self.assertIn("does not fit", found["fix"])

    def test_range_narrows_findings_and_totals(self):
        t = Managed()
        t.range("solve", 50, 100)
        t.move(TO_DEVICE, 20, MIB)
        t.move(TO_DEVICE, 60, address=OTHER)
        report = self.analyze(t, "--range", "solve")
        self.assertEqual(report["migrations"]["to_device_bytes"], 4 * KIB)
        self.assertEqual([f["bytes"] for f in report["findings"]], [4 * KIB])

    def test_survives_sizes_and_addresses_that_cannot_be(self):
        t = Managed()
        t.managed(0, bytes=2**63 - 1)
        for time, (bytes, address) in enumerate(((2**63 - 1, ARRAY), (-5, ARRAY), (None, None),
                                                 (4096, 2**63 - 1), (4096, -4096))):
            t.move(TO_DEVICE, 10 + time, bytes, address)
            t.move(TO_HOST, 20 + time, bytes, address, PREFETCH)
        self.assertEqual(self.analyze(t)["migrations"]["to_device_bytes"], 2**63 - 1)


class Thrashing(Case):
    def test_a_page_that_keeps_changing_sides(self):
        t = Managed()
        t.managed(0)
        found, = self.findings(t.rounds(10), THRASH)
        self.assertEqual((found["site"]["line"], found["count"], found["bytes"]), (10, 20, 80 * KIB))
        self.assertIn("The page at 0x7f0000000000 changed sides 20 times", found["detail"])
        self.assertIn("step (app.cu:20)", found["detail"])
        self.assertIn("host code after cudaDeviceSynchronize", found["detail"])

    def test_it_takes_four_round_trips(self):
        self.assertEqual(self.findings(Managed().rounds(3), THRASH), [])
        self.assertEqual(self.findings(Managed().rounds(4), THRASH)[0]["count"], 8)

    def test_pages_count_wherever_their_transfers_start(self):
        t = Managed()
        for time in range(1, 6):
            t.move(TO_DEVICE, 100 * time, 64 * KIB, ARRAY + 2 * MIB - 4 * KIB * time)
            t.move(TO_HOST, 100 * time + 50, 8 * KIB, ARRAY + 2 * MIB)
        self.assertIn("8.00 KiB of pages changed sides, up to 10 times",
                      self.findings(t, THRASH)[0]["detail"])

    def test_not_when_the_sides_take_neighbouring_pages(self):
        self.assertEqual(self.findings(Managed().rounds(10, back=ARRAY + 4 * KIB), THRASH), [])

    def test_not_when_the_program_moves_it_back_itself(self):
        self.assertEqual(self.findings(Managed().rounds(10, cause=PREFETCH), THRASH), [])

    def test_not_when_each_round_allocates_the_address_anew(self):
        def renew(time):
            t.free(time - 5, ARRAY, kind=MANAGED)
            t.managed(time)

        t = Managed()
        self.assertEqual(self.findings(t.rounds(10, each=renew), THRASH), [])

    def test_nor_when_only_the_calls_show_that(self):
        def renew(time):
            t.call("cudaFree", time - 5, time - 4)
            t.call("cudaMallocManaged", time, time + 1)

        t = without_allocations()
        self.assertEqual(self.findings(t.rounds(10, each=renew), THRASH), [])
        self.assertEqual(len(self.findings(without_allocations().rounds(10), THRASH)), 1)

    def test_between_two_gpus_but_not_when_copied_to_many(self):
        for devices, expected in (([1, 2] * 5, 1), (range(1, 11), 0)):
            t = Managed()
            for _ in range(9):
                t.device()
            for time, device in enumerate(devices):
                t.move(BETWEEN, 10 * time, device=device)
            self.assertEqual(len(self.findings(t, THRASH)), expected)

    def test_the_drivers_own_alarms(self):
        t = Managed()
        t.managed(0)
        t.move(THRASHING, 10, cause=UNKNOWN, length=None)
        t.move(THROTTLING, 20, None, cause=UNKNOWN, length=500)
        found, = self.findings(t, THRASH)
        self.assertEqual((found["site"]["line"], found["cost_ns"]), (10, 500000))
        self.assertIn("reported thrashing 1 time.", found["detail"])
