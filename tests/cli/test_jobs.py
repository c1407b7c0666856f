"""Several processes: interference on one GPU, and the ranks of a job."""

import json

from harness import Case
from timeline import COPY, DEVICE, GIB, MANAGED, MIB, PINNED, RECORDED, Timeline

EPOCH = 1_800_000_000 * 10**9


def serve(t, delay=300):
    """90 kernels of 100 us, one each millisecond. The middle third start late."""
    for step in range(90):
        start = step * 1000 + 10 + (delay if 30 <= step < 60 else 0)
        t.launch(step * 1000, (start, start + 100), name="serve", at="main a.cu:7")
    return t


def disturb(t, thread=1, shift=0, sides=None):
    """Work in the gaps before those late kernels: kernels, or else copies between these sides."""
    for step in range(30, 60):
        start = step * 1000 - shift
        if sides:
            call = t.call("cudaMemcpyAsync", start, start + 2, thread=thread)
            t.op(call, (start + 5, start + 300), t.legacy_of[t.context_of[thread]], COPY,
                 source=sides[0], target=sides[1], bytes=MIB)
        else:
            t.launch(start, (start + 5, start + 300), name="grind", thread=thread)
    return t


class Interference(Case):
    def together(self, delay=300, sides=None, other_gpu=False):
        t = serve(Timeline(), delay)
        disturb(t, t.process("batch", t.device() if other_gpu else 1), sides=sides)
        return self.findings(t, "interference")

    def test_it_names_the_other_process_what_it_did_and_the_cost(self):
        (finding,) = self.together()
        self.assertEqual((finding["cost_ns"], finding["count"], finding["site"]["line"]), (30 * 300_000, 30, 7))
        self.assertEqual(finding["title"], "batch (pid 101) delays the GPU work of app (pid 100)")
        self.assertIn("running grind", finding["detail"])

    def test_copies_within_the_gpu_and_of_managed_memory_interfere(self):
        self.assertIn("copying within the GPU", self.together(sides=(DEVICE, DEVICE))[0]["detail"])
        self.assertIn("copying managed memory", self.together(sides=(PINNED, MANAGED))[0]["detail"])

    def test_no_delay_pinned_copies_another_gpu_and_no_neighbour_do_not(self):
        self.assertEqual(self.together(delay=0), [])
        self.assertEqual(self.together(sides=(PINNED, DEVICE)), [])
        self.assertEqual(self.together(other_gpu=True), [])
        self.assertEqual(self.findings(serve(Timeline()), "interference"), [])

    def apart(self, origin_ns, uuid="GPU-0"):
        other = disturb(Timeline(origin_ns=origin_ns), shift=20_000)
        other.db.execute("UPDATE device SET uuid = ?", [uuid])
        report = self.analyze(other, self.save(serve(Timeline(origin_ns=EPOCH))))
        return [f["cost_ns"] for f in report["findings"] if f["kind"] == "interference"]

    def test_traces_recorded_apart_are_lined_up_by_their_clocks_and_gpus(self):
        self.assertEqual(self.apart(EPOCH + 20_000_000), [30 * 300_000])
        self.assertEqual(self.apart(EPOCH + 60 * 10**9), [])
        self.assertEqual(self.apart(EPOCH + 20_000_000, "GPU-elsewhere"), [])

    def test_untraced_processes_are_listed(self):
        t = serve(Timeline(RECORDED + ("readings",)))
        for time, size in ((0, GIB), (5, 2 * GIB), (9, 0)):
            t.add("neighbour", time_ns=time, device=1, pid=77, name="miner", bytes=size)
        self.assertEqual(self.analyze(t)["other_processes"],
                         [{"pid": 77, "name": "miner", "device": 0, "peak_bytes": 2 * GIB}])
        self.assertIn("2.00 GiB  pid 77, miner on GPU 0", self.report(t))
        self.assertIsNone(self.analyze(serve(Timeline()))["other_processes"])


class Jobs(Case):
    def rank(self, rank, kernel=500, size=GIB, extra=False, **meta):
        t = Timeline(rank=rank, duration_ns=30_000_000, **meta)
        t.malloc(0, 0x1000, size, "main a.cu:3")
        for start in range(1000, 21_000, 4000):
            t.launch(start, (start + 10, start + kernel))
            t.call("cudaFree", start + 20, start + kernel + 10, "main a.cu:11", object=1)
        if extra:
            t.launch(25_000, (25_010, 25_100))
            t.call("cudaMemcpy", 25_020, 25_110, "log a.cu:30", stream=t.legacy)
        t.write(self.dir / f"run.{rank}.gputrace")
        return f"run.{rank}.gputrace"

    def test_equal_findings_merge_and_no_rank_differs(self):
        files = [self.rank(rank) for rank in range(12)]
        report = json.loads(self.gputrace("analyze", "--json", *sorted(files)).stdout)
        (finding,) = [found for found in report["findings"] if found["hidden"]]
        self.assertEqual((finding["count"], finding["blocked_ns"], finding["members"]),
                         (60, 60 * 480_000, list(range(12))))
        self.assertEqual((report["trace"]["kernels"], report["differences"]), (60, []))
        self.assertEqual([member["rank"] for member in report["members"]], list(range(12)))
        self.assertEqual(report["members"][3]["report"]["trace"]["kernels"], 5)
        self.assertIn("In all 12 ranks.", self.gputrace("analyze", *files).stdout)

    def test_the_rank_that_differs_is_named(self):
        files = [self.rank(0, extra=True), self.rank(1, state="incomplete"),
                 self.rank(2, kernel=3000), self.rank(3, size=3 * GIB)]
        text = self.gputrace("analyze", "--all", *files).stdout
        for part in ("rank 2 differs: it ran kernels for 14.9 ms", "Most in rank 2: 14.9 ms, against a median of 2.40 ms.",
                     "rank 3 differs: it had a peak of 3.00 GiB, against a median of 1.00 GiB.",
                     "Only in rank 0.", "rank 1 is incomplete.", "peak is that of rank 3"):
            self.assertIn(part, text)

    def test_a_bad_or_repeated_file_is_named(self):
        files = [self.rank(rank) for rank in range(3)]
        self.refused("analyze", *files, "run.9.gputrace", saying="run.9.gputrace")
        self.refused("analyze", *files, files[1], saying="given twice")
