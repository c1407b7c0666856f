"""gputrace export: Perfetto's JSON and folded stacks."""

import collections
import decimal
import json

from harness import SHARED, Case, needs_shared
from timeline import MIB, NVTX, START_END, Timeline


def free_in_loop():
    t = Timeline()
    t.range("solve", 0, 3000)
    t.malloc(1, 0x1000, 3 * MIB, at="main app.cu:5 > make_grid app.cu:40")
    t.malloc(3, 0x2000, MIB, at="main app.cu:6")
    for start in (100, 1200):
        t.launch(start, (start + 10, start + 1000), name="void relax<float>(float*)",
                 at="main app.cu:10")
        t.free(start + 20, 0x2000, at="main app.cu:11", end=start + 1010)
    t.launch(2400, (2410, 2700), at="main app.cu:13")
    t.call("cudaDeviceSynchronize", 2500, 2701, at="main app.cu:14")
    return t


def sampled():
    """A main thread that waits for a worker, which never uses CUDA."""
    t = free_in_loop()
    other = t.host_thread(tid=101, name="log;\"ger")
    t.sample("running", 0, 40, at="main app.cu:5 > make_grid app.cu:40")
    t.sample("io", 40, 90, at="main app.cu:7", system_call="read")
    t.sample("gil", 90, 100, at="main app.cu:8", holder=other)
    t.sample("lock", 0, 100, thread=other)
    for pid in 200, 201:
        t.sample("running", 10, 80, at="decode data.c:3", thread=t.host_thread(pid, pid, parent=100))
    return t


class Perfetto(Case):
    def export(self, trace):
        """The events, once they are shown to be what Perfetto needs."""
        text = self.gputrace("export", "--format", "perfetto", "-o", "-", self.save(trace)).stdout
        events = json.loads(text, parse_float=decimal.Decimal)["traceEvents"]
        lanes = collections.defaultdict(list)
        for event in events:
            if event["ph"] == "X":
                lanes[event["pid"], event["tid"]].append(event)
        named = {(e["pid"], e["tid"]) for e in events if e["name"] == "thread_name"}
        self.assertLessEqual(set(lanes), named)
        for slices in lanes.values():
            ends = []
            for event in sorted(slices, key=lambda e: (e["ts"], -e["dur"])):
                while ends and ends[-1] <= event["ts"]:
                    ends.pop()
                self.assertLessEqual(event["ts"] + event["dur"], ends[-1] if ends else 10**18)
                ends.append(event["ts"] + event["dur"])
        self.lanes = lanes
        return events

    def arrows(self, events, name):
        """The names of the slices at each arrow's tail and head."""
        ends = collections.defaultdict(dict)
        for event in events:
            if event["ph"] in "sf" and event["name"] == name:
                around = [s for s in self.lanes[event["pid"], event["tid"]]
                          if s["ts"] <= event["ts"] < s["ts"] + s["dur"]]
                ends[event["id"]][event["ph"]] = event["ts"], min(around, key=lambda s: s["dur"])
        for pair in ends.values():
            self.assertLessEqual(pair["s"][0], pair["f"][0])
        return [(pair["s"][1]["name"], pair["f"][1]["name"]) for pair in ends.values()]

    def test_samples_have_a_track_for_each_thread(self):
        events = self.export(sampled())
        names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
        samples = [e for e in events if e.get("cat") == "sample"]
        self.assertEqual(
            sorted((e["pid"], names[e["pid"], e["tid"]], e["ts"], e["dur"], e["name"]) for e in samples),
            [(100, "thread 100: samples", 0, 40, "running: app.cu:40"),
             (100, "thread 100: samples", 40, 50, "io: app.cu:7"),
             (100, "thread 100: samples", 90, 10, "gil: app.cu:8"),
             (100, 'thread 101 (log;"ger): samples', 0, 100, "lock"),
             (200, "thread 200: samples", 10, 70, "running: data.c:3"),
             (201, "thread 201: samples", 10, 70, "running: data.c:3")])
        details = {e["args"]["state"]: e["args"] for e in samples}
        self.assertEqual((details["io"]["system_call"], details["gil"]["gil_holder"]), ("read", 101))
        self.assertEqual(sorted(e["pid"] for e in events if e["name"] == "process_name")[:3], [100, 200, 201])

    @needs_shared
    def test_a_sample_without_a_line_is_named_by_its_function(self):
        events = self.export(SHARED / "cases/public/cpu-samples-2025.5.sqlite.gz")
        samples = [e for e in events if e.get("cat") == "sample" and "system_call" not in e["args"]]
        self.assertEqual(len(samples), 141)
        self.assertIn("running: _dl_lookup_symbol_x", {e["name"] for e in samples})

    def test_flows_and_findings(self):
        events = self.export(free_in_loop())
        self.assertEqual(self.arrows(events, "launch"),
                         [("cudaLaunchKernel", "relax<float>")] * 2 + [("cudaLaunchKernel", "kernel")])
        self.assertEqual(self.arrows(events, "wait"),
                         [("relax<float>", "free-sync")] * 2 + [("kernel", "explicit-sync")])
        finding = next(e for e in events if e.get("cat") == "finding")
        self.assertEqual((finding["args"]["kind"], finding["args"]["count"], finding["ts"]),
                         ("free-sync", 2, 120))
        wait = next(e for e in events if e["name"] == "free-sync")
        self.assertEqual((wait["ts"], wait["dur"], wait["args"]["site"]), (120, 980, "app.cu:11"))
        self.assertEqual([e["args"]["bytes"] for e in events if e["ph"] == "C"],
                         [3 * MIB, 4 * MIB, 3 * MIB])

    def test_times_keep_their_nanoseconds(self):
        t = Timeline()
        t.add("time_range", start_ns=9007199254740993, duration_ns=7, thread=1, kind=NVTX)
        event, = (e for e in self.export(t) if e["ph"] == "X")
        self.assertEqual((str(event["ts"]), str(event["dur"])), ("9007199254740.993", "0.007"))

    def test_slices_that_cross_get_lanes_of_their_own(self):
        t = Timeline()
        for kind in (NVTX, START_END):
            t.range("left", 0, 60, kind)
            t.range("right", 30, 90, kind)
        t.range("endless", 95, None)
        t.launch(0, (10, 100))
        t.launch(6, (50, 120))
        self.assertEqual(sum(e["ph"] == "X" for e in self.export(t)), 9)

    def test_text_stays_text(self):
        t = Timeline()
        t.range('"]}\n\x1b[2J\\', 0, 10)
        self.assertIn('"]}\n\x1b[2J\\', [e["name"] for e in self.export(t)])

    @needs_shared
    def test_foreign_traces(self):
        events = self.export(SHARED / "traces/nsys/free-in-loop.sqlite.gz")
        self.assertEqual(sum(e["name"] == "free-sync" for e in events), 874)
        self.assertEqual(sum(e.get("cat") == "gpu,kernel" for e in events), 874)
        events = self.export(SHARED / "traces/nsys/managed-ping-pong.sqlite.gz")
        self.assertEqual(sum(e.get("cat") == "migration" for e in events), 99)


class Folded(Case):
    def folded(self, trace, *options):
        return self.gputrace("export", "--format", "folded", *options, "-o", "-",
                             self.save(trace)).stdout.splitlines()

    def test_by_blocked_time(self):
        self.assertEqual(self.folded(free_in_loop()),
                         ["main (app.cu:11);cudaFree;[free-sync] 1960000",
                          "main (app.cu:14);cudaDeviceSynchronize;[explicit-sync] 200000"])

    def test_by_peak_bytes(self):
        self.assertEqual(self.folded(free_in_loop(), "--weight", "peak"),
                         [f"GPU 0;main (app.cu:5);make_grid (app.cu:40) {3 * MIB}",
                          f"GPU 0;main (app.cu:6) {MIB}"])

    def test_by_host_time(self):
        self.assertEqual(self.folded(sampled(), "--weight", "host"),
                         ["app;decode (data.c:3);[running] 140000",
                          'app;log,"ger;[lock] 100000',
                          "app;main (app.cu:5);make_grid (app.cu:40);[running] 40000",
                          "app;main (app.cu:7);[io] 50000",
                          "app;main (app.cu:8);[gil] 10000"])
        self.refused("export", "--format", "folded", "--weight", "host", "-o", "-",
                     self.save(free_in_loop()), saying="holds no samples")

    def test_without_stacks_the_range_stands_in_and_stays_one_frame(self):
        t = Timeline(("calls", "gpu_ops", "ranges"))
        t.range("a;b\nc", 0, 500)
        t.launch(1, (10, 300))
        t.call("cudaFree", 100, 310)
        self.assertEqual(self.folded(t), ["a,b\\x0ac;cudaFree;[free-sync] 200000"])

    @needs_shared
    def test_weights_add_up_to_the_peak(self):
        lines = self.folded(SHARED / "traces/nsys/gemm-memory-usage.sqlite.gz", "--weight", "peak")
        self.assertEqual(sum(int(line.split()[-1]) for line in lines), 17608520704)
        lines = self.folded(SHARED / "traces/kineto/bert-python-stacks-memory.json.gz",
                            "--weight", "peak")
        self.assertEqual(sum(int(line.split()[-1]) for line in lines), 101305344)


class Usage(Case):
    def test_refusals_write_nothing(self):
        trace = self.save(Timeline(("calls",)))
        for options, saying in (("-o out", "--format perfetto or"),
                                ("--format svg -o out", "--format perfetto or"),
                                ("--format folded", "needs -o"),
                                ("--format perfetto --weight peak -o out", "is for --format folded"),
                                ("--format folded --weight mass -o out", "blocked, peak or host"),
                                ("--format folded --weight peak -o out", "no allocations"),
                                ("--format folded -o out", "lacks the calls or GPU work"),
                                (f"--format perfetto -f -o {trace}", "is the input")):
            self.refused("export", *options.split(), trace, saying=saying)
        self.assertEqual(list(self.dir.glob("out*")), [])

    def test_replaces_a_file_only_when_asked(self):
        trace, out = self.save(free_in_loop()), self.dir / "out"
        out.write_text("mine")
        self.refused("export", "--format", "folded", "-o", out, trace, saying="add -f")
        self.assertEqual(out.read_text(), "mine")
        self.gputrace("export", "--format", "folded", "-f", "-o", out, trace)
        self.assertIn("[free-sync]", out.read_text())
