"""failed-alloc, fragmentation and padding."""

from harness import Case
from memory_timeline import *
from timeline import KIB, PINNED

KINDS = ("failed-alloc", "fragmentation", "padding")


class Refusals(Case):
    def started(self):
        t = Program()
        t.charge(CONTEXT, 512 * MIB)
        return t

    def kinds(self, t):
        return sorted((f["kind"], f["site"]["line"]) for f in self.findings(t, *KINDS))

    def refusal(self, t, *keys):
        refusal, = self.analyze(t)["refusals"]
        return tuple(refusal[key] for key in keys)

    def segment(self, pieces, size, asked=None):
        t = self.started()
        base = t.take_and_read(64 * MIB, line(1))
        pool = t.pool(ANNOUNCED, name="heap", address=base, bytes=64 * MIB)
        for index in range(pieces):
            t.piece(pool, base + index * size, size, line(2), asked)
        return t, pool, base

    def test_a_full_segment_on_an_empty_gpu(self):
        t, pool, _ = self.segment(15, 4 * MIB)
        t.set("process", rank=3)
        for _ in range(4):
            t.refuse_piece(pool, 6 * MIB, line(9), asked=6 * MIB - 100)
        self.assertEqual(self.kinds(t), [("failed-alloc", 9)])
        self.assertEqual(self.refusal(t, "limit", "rank", "asked_bytes", "padded_bytes", "free_bytes",
                                      "largest_free_bytes", "device_free_bytes"),
                         ("segment", 3, 6 * MIB - 100, 6 * MIB, 4 * MIB, 4 * MIB, 16 * GIB - 576 * MIB))
        self.assertEqual(places(self.refusal(t, "owners")[0]), [(2, 60 * MIB)])
        self.assertEqual(self.analyze(t)["findings"][0]["count"], 4)
        self.assertIn("its segment is full, not the GPU", self.report(t))

    def test_enough_is_free_but_not_in_one_piece(self):
        t, pool, base = self.segment(16, 4 * MIB)
        for index in range(0, 16, 2):
            t.drop(pool, base + index * 4 * MIB)
        self.assertEqual(self.kinds(t), [])
        t.refuse_piece(pool, 6 * MIB, line(9))
        self.assertEqual(self.kinds(t), [("failed-alloc", 9), ("fragmentation", 9)])
        self.assertEqual(self.refusal(t, "free_bytes", "largest_free_bytes"), (32 * MIB, 4 * MIB))

    def test_padding_is_a_finding_when_it_is_large_or_causes_a_refusal(self):
        self.assertEqual(self.kinds(self.segment(20, 2 * MIB, asked=MIB + 1)[0]), [("padding", 2)])
        t, pool, _ = self.segment(32, 2 * MIB, asked=1800 * KIB)
        self.assertEqual(self.kinds(t), [])
        t.refuse_piece(pool, 2 * MIB, line(9), asked=1800 * KIB)
        self.assertEqual(self.kinds(t), [("failed-alloc", 9), ("padding", 2)])
        self.assertEqual(self.findings(t, "padding")[0]["bytes"], 32 * 248 * KIB)

    def test_the_drivers_rounding_is_padding_only_if_readings_show_it(self):
        for charge, expected in ((4 * MIB, [("padding", 2)]), (2 * MIB + 512, [])):
            t = self.started()
            for _ in range(100):
                t.take_and_read(2 * MIB + 1, line(2), charge)
            self.assertEqual(self.kinds(t), expected)

    def test_larger_than_the_card(self):
        t = self.started()
        t.others = 8 * GIB
        t.refuse(20 * GIB, line(9))
        self.assertEqual(self.refusal(t, "limit", "limit_bytes"), ("device", 16 * GIB))
        self.assertIn("larger than the whole GPU", self.report(t))

    def test_the_program_filled_the_gpu(self):
        t = self.started()
        t.take_and_read(15 * GIB, line(2))
        t.refuse(GIB, line(9))
        self.assertEqual(self.refusal(t, "limit", "free_bytes"), ("device", 512 * MIB))
        self.assertIn("15.0 GiB: app.cu:2", self.report(t))

    def test_a_pool_keeps_what_it_does_not_use(self):
        for used, blamed in ((GIB, True), (15 * GIB - MIB, False)):
            t = self.started()
            t.take_and_read(15 * GIB, script(2))
            t.sample(t.pool(PYTORCH), 15 * GIB, used)
            t.refuse(GIB, line(9))
            self.assertEqual("empty_cache" in self.findings(t, "failed-alloc")[0]["fix"], blamed)

    def test_another_process_filled_it(self):
        t = self.started()
        t.others = 15 * GIB
        t.add("neighbour", time_ns=5, device=1, pid=77, name="gone", bytes=15 * GIB + 1)
        t.add("neighbour", time_ns=6, device=1, pid=77, name="gone", bytes=0)
        t.add("neighbour", time_ns=7, device=1, pid=4321, name="hog", bytes=15 * GIB)
        t.refuse(GIB, line(9))
        self.assertEqual(self.refusal(t, "limit", "other_processes_bytes"), ("other-process", 15 * GIB))
        self.assertIn("hog, pid 4321", " ".join(self.report(t).split()))

    def test_no_limit_is_blamed_without_evidence(self):
        t = self.started()
        t.refuse(GIB, line(9))
        self.assertEqual(self.refusal(t, "limit"), ("unknown",))

    def test_pinned_memory(self):
        t = self.started()
        t.refuse(GIB, line(9), "cudaMallocHost", PINNED)
        self.assertEqual(self.refusal(t, "limit", "device"), ("host", None))

    def test_another_error_is_no_lack_of_memory(self):
        t = self.started()
        t.refuse(GIB, line(9), "cudaHostRegister", PINNED, result=712)
        t.refuse(GIB, line(9), "cudaMallocAsync", result=0)
        self.assertEqual(self.kinds(t), [])

    def test_an_imported_call_that_failed(self):
        t = Program(recorded=("calls",), source="nsys")
        t.do("cudaMalloc", 5, result=2)
        self.assertEqual(self.refusal(t, "limit", "asked_bytes"), ("unknown", None))

    def torch(self):
        t = self.started()
        pool = t.pool(PYTORCH)
        for _ in range(3):
            t.piece(pool, t.take_and_read(GIB, script(2)), 600 * MIB, script(2))
        t.sample(pool, 3 * GIB, 1800 * MIB, limit=int(3.2 * GIB))
        return t, pool

    def test_pytorch_under_a_memory_fraction(self):
        t, pool = self.torch()
        t.refuse_piece(pool, 2 * GIB, script(9))
        self.assertEqual(self.kinds(t), [("failed-alloc", 9)])
        self.assertEqual(self.refusal(t, "limit", "limit_bytes"), ("pool", int(3.2 * GIB)))
        self.assertIn("memory_fraction", self.findings(t, "failed-alloc")[0]["fix"])

    def test_pytorchs_segments_do_not_join(self):
        t, pool = self.torch()
        t.refuse_piece(pool, 500 * MIB, script(9))
        self.assertEqual(self.kinds(t), [("failed-alloc", 9), ("fragmentation", 9)])
        self.assertEqual(self.refusal(t, "largest_free_bytes"), (424 * MIB,))

    def test_a_retry_that_succeeds_is_no_failure(self):
        t = self.started()
        t.refuse(GIB, script(9))
        t.take(GIB, script(9))
        self.assertEqual(self.analyze(t)["refusals"], [])
        self.assertIn("succeeded when tried again", self.report(t, "--only", "failed-alloc"))

    def test_a_retry_that_fails_is_one_failure(self):
        for inside in (False, True):
            t = self.started()
            t.refuse(20 * GIB, script(9))
            t.refuse(20 * GIB, script(9))
            if inside:
                t.refuse_piece(t.pool(PYTORCH), 20 * GIB, script(9))
            t.take(2 * MIB, script(10))
            self.assertEqual([f["count"] for f in self.findings(t, "failed-alloc")], [1])
            self.assertEqual(self.refusal(t, "limit"), ("device",))
