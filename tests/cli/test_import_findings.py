"""What `analyze` says of the reference traces in $GT_SHARED/traces, read directly."""

from harness import Case, needs_shared
from test_import_reference import MIGRATIONS, TOTALS, reference

MIB = 1 << 20


@needs_shared
class Findings(Case):
    def of(self, name, kind):
        return self.findings(reference(name), kind)

    def test_totals(self):
        for name, (kernels, kernel_ns, calls, *_) in TOTALS.items():
            with self.subTest(name):
                trace = self.analyze(reference(name))["trace"]
                self.assertEqual(
                    [trace[key] for key in ("source", "complete", "kernels", "kernel_ns", "calls")],
                    [reference(name).parent.name, True, kernels, kernel_ns, calls])

    def test_frees_that_wait(self):
        for name, expected in (("free-in-loop", (874, 62354015)), ("cudf-free-stalls", (5, 153881))):
            found = self.of(name, "free-sync")
            self.assertEqual((sum(f["count"] for f in found), sum(f["blocked_ns"] for f in found)),
                             expected)

    def test_frees_that_are_only_slow(self):
        for name in "alexnet-syncs", "nccl-four-gpu", "gemm-memory-usage", "async-alloc-loop-nvtx":
            self.assertEqual(self.of(name, "free-sync"), [], name)

    def test_traffic_on_demand_is_all_but_the_prefetches(self):
        for name, rows in MIGRATIONS.items():
            with self.subTest(name):
                self.assertEqual(self.analyze(reference(name))["migrations"], {
                    f"{way.replace('-', '_')}_bytes": sum(row[3] for row in rows if row[0] == way)
                    for way in ("to-device", "to-host")})
                self.assertEqual(sum(f["bytes"] for f in self.of(name, "managed-migration")),
                                 sum(row[3] for row in rows if row[1] != "prefetch"))
        found, = self.of("vecadd-managed-prefetch", "managed-migration")
        self.assertEqual((found["title"], found["bytes"]),
                         ("managed memory moves to the host on demand", 256 * MIB))

    def test_thrashing(self):
        found, = self.of("managed-ping-pong", "managed-thrashing")
        self.assertIn(f"The page at {140607263604736:#x} changed sides 94 times", found["detail"])
        for name in "vecadd-managed-faulting", "vecadd-managed-prefetch":
            self.assertEqual(self.of(name, "managed-thrashing"), [])

    def test_peaks(self):
        report = self.analyze(reference("gemm-memory-usage"))
        self.assertEqual((report["memory"][0]["peak_bytes"], report["host"]["pinned_peak_bytes"]),
                         (17608520704, 16000000000))
        memory, = self.analyze(reference("bert-python-stacks-memory"))["memory"]
        self.assertEqual((memory["pool_used_peak_bytes"], memory["pool_reserved_peak_bytes"]),
                         (101305344, 121634816))
