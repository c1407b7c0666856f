"""Sources that say something in an unusual way, or something that cannot be true."""

import gzip
import shutil
import sqlite3
from contextlib import closing

from foreign import ACTIVITY, Kineto, Nsys, Nvprof
from harness import SHARED, Case, needs_shared
from timeline import Timeline

SECOND = 10**9
ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float> >(int)"


def waits(report):
    return {f["kind"]: f["blocked_ns"] for f in report["findings"] if f["blocked_ns"]}


class PeerCopies(Case):
    def source(self, **names):
        """A copy to another GPU runs for 100 ms behind a kernel of 3, and a synchronize waits for both."""
        source = Kineto()
        source.events.clear()
        source.host("cuda_runtime", "cudaLaunchKernel", 0, 5, correlation=1)
        source.host("cuda_runtime", "cudaMemcpyAsync", 10, 15, correlation=2)
        source.host("cuda_runtime", "cudaDeviceSynchronize", 20, 103025, correlation=3)
        source.gpu("kernel", "k", 10, 3020, 1)
        source.add("X", "gpu_memcpy", "Memcpy PtoP (Device -> Device)", 3020, dur=100000, pid=0, tid=13,
                   args={"stream": 13, "correlation": 2, "bytes": 1 << 30, **names})
        source.gpu("cuda_sync", "Context Sync", 20, 103025, 3, stream=-1)
        return source

    def test_the_copy_lies_in_the_context_of_its_stream_whatever_it_names_and_wherever_it_stands(self):
        peer = dict(fromDevice=0, inDevice=0, toDevice=1, fromContext=1, inContext=1, toContext=2)
        for names in peer, {}:
            for order in 1, -1:
                source = self.source(**names)
                source.events[:] = source.events[::order]
                self.assertEqual(waits(self.analyze(source)), {"explicit-sync": 103_000_000})
                self.assertEqual(self.query(source, "SELECT number FROM context"), [{"number": 1}])

    def test_a_copy_in_the_other_gpus_stream_is_not_waited_for(self):
        source = self.source(fromDevice=0, inDevice=1, toDevice=1, fromContext=1, inContext=2, toContext=2)
        self.assertEqual(self.query(source, "SELECT device FROM gpu_ops WHERE kind = 'copy'"), [{"device": 1}])
        self.assertEqual(waits(self.analyze(source)), {"explicit-sync": 3_000_000})


def shifted(make, ns):
    source = make()
    if make is Kineto:
        for event in source.events:
            event["ts"] += ns // 1000 * (event["cat"] in ("kernel", "gpu_memcpy"))
        return source
    for table in "KERNEL", "CONCURRENT_KERNEL", "MEMCPY":
        for row in source.tables.get(ACTIVITY + table, []):
            row["start"] += ns
            row["end"] += ns
    return source


class Clocks(Case):
    def test_a_gpu_clock_that_is_off_is_set_right_with_a_note(self):
        for make in Nvprof, Nsys, Kineto:
            right = self.analyze(make())
            for ns in 186_111 * SECOND, -186_111 * SECOND, 2_000_000, -2_000_000, -400 * 86400 * SECOND:
                with self.subTest(make=make.__name__, ns=ns):
                    report = self.analyze(shifted(make, ns))
                    self.assertAlmostEqual(waits(report)["free-sync"], 700_000, delta=5000)
                    self.assertEqual([report["trace"][key] for key in ("duration_ns", "kernel_ns", "impossible")],
                                     [right["trace"]["duration_ns"], 840_000, 0])
                    added = [note for note in report["notes"] if note not in right["notes"]]
                    self.assertEqual(len(added), 1, added)
                    self.assertIn("ahead of the CPU's" if ns > 0 else "behind the CPU's", added[0])

    def test_each_gpu_has_its_own_offset(self):
        source = Nvprof()
        source.call("RUNTIME", 211, 2000, 2005, 6)
        source.op("CONCURRENT_KERNEL", 2005 - 10**9, 2500 - 10**9, 6).update(deviceId=1, contextId=2)
        self.assertEqual(self.query(source, "SELECT device, start_ns / 1000 AS us FROM gpu_ops WHERE kind = 'kernel'"),
                         [{"device": 0, "us": 80}, {"device": 0, "us": 880}, {"device": 1, "us": 1955}])

    def test_a_long_queue_is_no_offset(self):
        source = shifted(Nsys, 20 * SECOND)
        del source.tables[ACTIVITY + "MEMCPY"]
        for table in "RUNTIME", "SYNCHRONIZATION":
            source.rows(table)[-1]["end"] += 20 * SECOND
        report = self.analyze(source)
        self.assertNotIn("clock", " ".join(report["notes"]))
        self.assertEqual(waits(report)["explicit-sync"], 20 * SECOND + 60_000)

    def test_one_wild_kernel_is_left_out_and_moves_nothing(self):
        for hours in 50, -50:
            source = Nvprof()
            source.rows("CONCURRENT_KERNEL")[1].update(source.span(hours * 3600 * 10**6, hours * 3600 * 10**6 + 70))
            report = self.analyze(source)
            self.assertEqual((report["trace"]["impossible"], report["trace"]["duration_ns"]), (1, 1_050_000))
            self.assertEqual(waits(report)["free-sync"], 700_000)
            self.assertNotIn("were moved", " ".join(report["notes"]))

    @needs_shared
    def test_real_files_give_the_same_findings_on_another_clock(self):
        for name in "nvprof/nccl-four-gpu", "nvprof/openacc-driver-only", "nsys/free-in-loop", "nsys/managed-ping-pong":
            path = self.dir / "right.sqlite"
            path.write_bytes(gzip.decompress((SHARED / f"traces/{name}.sqlite.gz").read_bytes()))
            right = self.analyze(path)
            self.assertNotRegex(" ".join(right["notes"]), "clock|contradict")
            for ns in 186_111 * SECOND, -186_111 * SECOND:
                with self.subTest(name=name, ns=ns), closing(sqlite3.connect(shutil.copy(path, self.dir / "off"))) as db:
                    for table, in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                        if table.removeprefix(ACTIVITY) in ("KERNEL", "CONCURRENT_KERNEL", "MEMCPY", "MEMCPY2", "MEMSET"):
                            db.execute(f"UPDATE {table} SET start = start + {ns}, end = end + {ns}")
                    db.commit()
                    report = self.analyze(self.dir / "off")
                    for key in "duration_ns", "kernel_ns", "impossible":
                        self.assertAlmostEqual(report["trace"][key], right["trace"][key], delta=50_000 * (key != "impossible"))
                    self.assertEqual(report["migrations"], right["migrations"])
                    kind, blocked_ns = max(waits(right).items(), key=lambda item: item[1])
                    self.assertAlmostEqual(waits(report)[kind] / blocked_ns, 1, delta=0.1)


class BlockingCopies(Case):
    def source(self, kernel=ELEMENTWISE, gap=2, copy_kind=2):
        """Ten steps that each launch a kernel, copy four bytes, and synchronize."""
        source = Nsys()
        for table in "RUNTIME", "KERNEL", "MEMCPY", "SYNCHRONIZATION":
            source.rows(table).clear()
        del source.tables["NVTX_EVENTS"]
        for step in range(10):
            at, n = 1000 + 2000 * step, 3 * step + 1
            source.call("cudaLaunchKernel_v7000", at, at + 5, n)
            source.kernel(at + 10, at + 1000, n)["demangledName"] = source.string(kernel)
            source.call("cudaMemcpyAsync_v3020", at + 50, at + 60, n + 1)
            source.op("MEMCPY", at + 1001, at + 1003, n + 1, bytes=4, copyKind=copy_kind,
                      srcKind=1 if copy_kind == 1 else 2, dstKind=1 if copy_kind == 2 else 2)
            source.call("cudaStreamSynchronize_v3020", at + 60 + gap, at + 1006, n + 2)
            source.op("SYNCHRONIZATION", at + 60 + gap, at + 1006, n + 2, syncType=3, eventId=2**32 - 1)
        return source

    def test_pytorchs_copy_and_synchronize_is_a_hidden_wait(self):
        for copy_kind, via in (2, "a PyTorch download"), (1, "a PyTorch upload"):
            source = self.source(copy_kind=copy_kind)
            found, = self.findings(source, "library-sync", "explicit-sync")
            self.assertEqual((found["kind"], found["via"], found["count"], found["blocked_ns"]),
                             ("library-sync", via, 10, 9_410_000))
            self.assertIn(via, self.gputrace("check", self.save(source), status=1).stdout)

    def test_near_misses_stay_explicit(self):
        for source in self.source(kernel="relax"), self.source(gap=40), self.source(copy_kind=8):
            self.assertEqual([f["kind"] for f in self.findings(source, "library-sync", "explicit-sync")],
                             ["explicit-sync"])

    @needs_shared
    def test_a_real_file_shows_the_same_waits_without_its_operators(self):
        path = self.dir / "bare.sqlite"
        path.write_bytes(gzip.decompress((SHARED / "traces/nsys/two-process-two-gpu.sqlite.gz").read_bytes()))
        hidden_ns = self.analyze(path)["total"]["blocked_ns"]
        with closing(sqlite3.connect(path)) as db:
            db.execute("DROP TABLE NVTX_EVENTS")
        self.assertGreater(hidden_ns, 850_000_000)
        self.assertEqual(self.analyze(path)["total"]["blocked_ns"], hidden_ns)


class FirstLaunches(Case):
    def fix(self, *slow):
        """The fix for 70 launches of one kernel, of which these wait for another stream's work."""
        t = Timeline()
        other = t.stream()
        for number in range(1, 71):
            at = number * 10_000
            t.launch(at, (at + 5, at + 5000), name="long", stream=other, at="main app.cu:1")
            end = at + (5010 if number in slow else 25)
            t.launch(at + 20, (end + 5, end + 10), name="short", at="main app.cu:2", end=end)
        found, = self.findings(t, "implicit-sync")
        self.assertEqual(found["count"], len(slow))
        return found["fix"]

    def test_only_a_first_launch_is_called_one(self):
        self.assertIn("first launch", self.fix(1))
        self.assertNotIn("first", self.fix(65))
        self.assertNotIn("first", self.fix(1, 65))
