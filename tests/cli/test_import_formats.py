"""What each importer brings over, on small files of our own."""

import re
import unittest
from pathlib import Path

from foreign import ACTIVITY, KERNEL, PID, TID, Kineto, Nsys, Nvprof, global_id
from harness import BUILD, Case

ADDRESS = 0x7F0000000000


class Foreign(Case):
    def rows(self, source, sql):
        return [tuple(row.values()) for row in self.query(source, sql)]

    def notes(self, source):
        return " ".join(self.analyze(source)["notes"])


class SameRun(Foreign):
    def test_every_format_tells_the_same_story(self):
        for name, source in ("nsys", Nsys()), ("nvprof", Nvprof()), ("kineto", Kineto()):
            with self.subTest(name):
                path = self.save(source)
                report = self.analyze(path)
                self.assertEqual([report["trace"][key] for key in (
                    "source", "complete", "calls", "kernels", "kernel_ns", "unmatched")],
                    [name, True, 5, 2, 840000, 0])
                self.assertEqual([(f["kind"], f["site"]["function"], f["blocked_ns"])
                                  for f in report["findings"] if f["blocked_ns"]],
                                 [("free-sync", "solve", 700000), ("explicit-sync", "solve", 60000)])
                self.assertEqual(
                    self.rows(path, "SELECT c.name AS call, o.name, o.start_ns - c.start_ns, o.pid, "
                                    "o.stream, o.bytes, source, target, grid_x, shared_bytes "
                                    "FROM gpu_ops o JOIN calls c ON c.id = call_id LIMIT 2"),
                    [("cudaMemcpyAsync", None, 5000, PID, 13, 4096, "pageable", "device", None, None),
                     ("cudaLaunchKernel", KERNEL, 10000, PID, 13, None, None, None, 8, 64)])
                self.assertEqual(
                    self.rows(path, "SELECT d.name AS gpu, capability, multiprocessors, p.name, "
                                    "(SELECT stream FROM calls ORDER BY id DESC) "
                                    "FROM device d, process p"),
                    [("Test GPU", 75, 40, "solver", 13)])

    def test_the_origin_is_kept_to_the_nanosecond(self):
        for source, origin in ((Nsys(), 1700000000123456789), (Nvprof(), Nvprof.origin + 50000),
                               (Kineto(), 1751410836000000000 + (Kineto.origin + 50) * 1000)):
            self.assertEqual(self.rows(source, "SELECT value FROM meta WHERE key = 'origin_ns'"),
                             [(origin,)])


class NsightSystems(Foreign):
    def with_backtraces(self, first_reference):
        source = Nsys()
        for chain, (name, correlation) in enumerate((("cudaFree", 3), ("cudaLaunchKernel", 4)), 1):
            source.call(name, 199, 911, correlation, eventClass=67,
                        callchainId=chain - 1 + first_reference)
            frames = (("0x7fd9", "/lib/libcuda.so.1"), (name, "/lib/libcudart.so.12"),
                      (f"caller{chain}(int)", "/opt/solver"), ("[Max depth]", "[Max depth]"))
            for depth, (symbol, module) in enumerate(frames):
                source.add("CUDA_CALLCHAINS", id=chain, stackDepth=depth, originalIP=0x401001,
                           symbol=source.string(symbol), module=source.string(module))
        return source

    def test_a_backtrace_joins_its_call_however_chains_are_numbered(self):
        for first_reference in 1, 0:
            report = self.analyze(self.with_backtraces(first_reference))
            site = report["findings"][0]["site"]
            self.assertEqual((report["trace"]["calls"], site["function"], site["offset"]),
                             (5, "caller1", 0x401000))

    def test_stream_kinds(self):
        source = Nsys()
        source.kernel(1200, 1300, 9, streamId=7)
        source.add("TARGET_INFO_CUDA_CONTEXT_INFO", nullStreamId=7, hwId=0, vmId=1, processId=PID,
                   contextId=1)
        self.assertEqual(self.rows(source, "SELECT number, kind, priority FROM stream"),
                         [(13, 3, -5), (7, 1, None)])

    def test_correlation_is_joined_within_a_process(self):
        source = Nsys()
        source.call("cuLaunchKernel", 10, 20, 2, pid=77)
        source.kernel(30, 40, 2, pid=77)
        for pid, gpu in (PID, 0), (77, 1):
            source.add("TARGET_INFO_CUDA_DEVICE", pid=pid, cudaId=0, gpuId=gpu)
        self.assertEqual(self.rows(source, "SELECT DISTINCT c.name, c.pid AS caller, o.pid, device "
                                           "FROM gpu_ops o JOIN calls c ON c.id = call_id "
                                           "WHERE kind = 'kernel'"),
                         [("cuLaunchKernel", 77, 77, 1), ("cudaLaunchKernel", PID, PID, 0)])

    def test_work_belongs_to_the_outermost_call(self):
        source = Nsys()
        source.call("cuLaunchKernel", 121, 124, 2, eventClass=1)
        source.call("cuLaunchKernel", 122, 123, 8, eventClass=1)
        source.kernel(901, 902, 8)
        self.assertEqual(self.rows(source, "SELECT name, depth, (SELECT count(*) FROM gpu_ops WHERE "
                                           "call_id = id) FROM calls WHERE name LIKE '%Launch%'"),
                         [("cudaLaunchKernel", 0, 2), ("cuLaunchKernel", 1, 0),
                          ("cuLaunchKernel", 2, 0), ("cudaLaunchKernel", 0, 1)])

    def test_work_without_its_call_is_still_waited_for(self):
        source = Nsys()
        del source.rows("RUNTIME")[1]
        source.rows("KERNEL")[0]["start"] = 300000
        report = self.analyze(source)
        self.assertEqual((report["trace"]["unmatched"], report["total"]["blocked_ns"]), (1, 700000))

    def test_a_graph_timed_as_a_whole(self):
        source = Nsys()
        del source.rows("KERNEL")[0]
        source.op("GRAPH_TRACE", 130, 900, 2, graphId=5)
        self.assertEqual(self.findings(source, "free-sync")[0]["waited_for"], "CUDA graph 5")
        self.assertIn("--cuda-graph-trace=node", self.notes(source))

    def test_ranges(self):
        source = Nsys()
        source.range("library", 1, 0, eventType=75, domainId=2)
        source.range(None, 60, 70, textId=source.string("registered"), domainId=2)
        source.range("spanning", 65, 80, eventType=60)
        source.range("here", 66, 0, eventType=34)["end"] = None
        source.range("aten::item, seq = 3, op_id = 41", 935, 1002)
        source.range("endless", 1050, 0)["end"] = None
        self.assertEqual(self.rows(source, "SELECT name, kind, domain, duration_ns FROM ranges")[1:],
                         [("registered", "nvtx", "library", 10000),
                          ("spanning", "nvtx-start-end", None, 15000), ("here", "mark", None, 0),
                          ("aten::item", "operator", None, 67000), ("endless", "nvtx", None, None)])

    def test_allocations(self):
        source = Nsys()
        source.call("cudaMalloc_v3020", 10, 20, 11)
        source.call("cudaMallocAsync_v11020", 30, 40, 12)
        for time, address, operation, correlation in (19, 1, 0, 11), (39, 2, 0, 12), (905, 1, 1, 3):
            source.add("CUDA_GPU_MEMORY_USAGE_EVENTS", start=time * 1000, globalPid=global_id(),
                       deviceId=0, contextId=1, address=ADDRESS * address, bytes=5 << 30, memKind=2,
                       memoryOperationType=operation, correlationId=correlation)
        self.assertEqual(self.rows(source, "SELECT kind, call, end_ns FROM allocations ORDER BY id"),
                         [("device", "cudaMalloc", 905000),
                          ("stream-ordered", "cudaMallocAsync", None)])
        self.assertEqual(self.analyze(source)["memory"][0]["peak_bytes"], 10 << 30)

    def test_migrations_and_faults(self):
        source = Nsys()
        for start, direction, cause in (60, 11, 1), (141, 11, 2), (1011, 12, 2):
            source.op("MEMCPY", start, start + 2, 0, copyKind=direction, migrationCause=cause,
                      bytes=4096, virtualAddress=ADDRESS, contextId=0, streamId=0)
        source.add("CUDA_UM_GPU_PAGE_FAULT_EVENTS", **source.span(140, 150), deviceId=0,
                   globalPid=global_id(), address=ADDRESS, numberOfPageFaults=7)
        source.add("CUDA_UM_CPU_PAGE_FAULT_EVENTS", start=1010000, globalPid=global_id(),
                   address=ADDRESS, CpuInstruction=source.string("check(float*)"),
                   module=source.string("/opt/solver"))
        report = self.analyze(source)
        self.assertEqual(report["migrations"], {"to_device_bytes": 8192, "to_host_bytes": 4096})
        details = " ".join(f["detail"] for f in self.findings(source, "managed-migration"))
        for part in "after 7 page faults", "relax<float>", "after 1 page fault.", "host code (check)":
            self.assertIn(part, details)

    def test_managed_memory_without_a_transfer_was_not_watched(self):
        source = Nsys()
        self.assertEqual(self.analyze(source)["migrations"]["to_host_bytes"], 0)
        source.call("cudaMallocManaged_v6000", 10, 20, 11)
        self.assertIsNone(self.analyze(source)["migrations"]["to_host_bytes"])

    def test_keeps_only_cudas_part_of_the_environment(self):
        source = Nsys()
        for value in "TOKEN=secret", "CUDA_LAUNCH_BLOCKING=1":
            source.add("META_DATA_CAPTURE", name="PROCESS_0:ENVIRONMENT_VARIABLE", value=value)
        self.gputrace("import", self.save(source), "-o", "out")
        self.assertEqual(self.rows("out", "SELECT name, value FROM environment"),
                         [("CUDA_LAUNCH_BLOCKING", 1)])
        self.assertNotIn(b"secret", (self.dir / "out").read_bytes())


class NvprofDatabase(Foreign):
    def test_driver_calls_threads_and_devices(self):
        source = Nvprof()
        source.call("DRIVER", 307, 1200, 1210, 6)
        source.call("DRIVER", 99999, 1220, 1230, 7)
        self.assertEqual(self.rows(source, "SELECT name, tid FROM calls")[-2:],
                         [("cuLaunchKernel", Nvprof.THREAD + 2**32),
                          ("driver call 99999", Nvprof.THREAD + 2**32)])
        self.assertEqual(self.rows(source, "SELECT uuid FROM device"),
                         [("GPU-00010203-0405-0607-0809-0a0b0c0d0e0f",)])

    def test_unified_memory_counters_and_allocations(self):
        source = Nvprof()
        source.add(ACTIVITY + "MEMORY", **source.span(60, 1050), memoryKind=5, address=ADDRESS,
                   bytes=1 << 20, deviceId=0, contextId=1)
        for kind, value, flags in (4, 3, 1), (1, 8192, 2), (3, 0x401000, 2), (2, 4096, 1):
            source.add(ACTIVITY + "UNIFIED_MEMORY_COUNTER", **source.span(140, 150), value=value,
                       counterKind=kind, address=ADDRESS, srcId=0, dstId=0, flags=flags)
        self.assertEqual(self.rows(source, "SELECT kind, cause, bytes, faults FROM migrations"),
                         [("gpu-fault", None, None, 3), ("to-device", "fault", 8192, None),
                          ("cpu-fault", None, None, 1), ("to-host", "prefetch", 4096, None)])
        found, = self.findings(source, "managed-migration")
        self.assertIn("Its allocation is the 1.00 MiB at 0x7f0000000000", found["detail"])

    def test_an_openacc_directive_is_the_site(self):
        source = Nvprof()
        source.add(ACTIVITY + "OPENACC_DATA", **source.span(190, 915), eventKind=12, lineNo=76,
                   cuThreadId=Nvprof.THREAD, srcFile=source.string("main.cpp"),
                   funcName=source.string("main"))
        site = self.findings(source, "free-sync")[0]["site"]
        self.assertEqual((site["file"], site["line"]), ("main.cpp", 76))

    def test_a_name_that_demangles_without_end_stays_mangled(self):
        source = Nvprof()
        bomb = "_Z1f1AIiE" + "".join(f"S_IS{n:X}_S{n:X}_E" for n in range(16))
        bomb += "".join(f"S_IS{n}_S{n}_E" for n in "GHIJKLMNOPQRSTUVWXYZ")
        source.rows("CONCURRENT_KERNEL")[0]["name"] = source.string(bomb)
        self.assertIn((bomb,), self.rows(source, "SELECT name FROM gpu_ops"))

    def test_call_names_are_cuptis(self):
        home = re.search(r"^CUDA_HOME = (.+)", (BUILD.parent / "config.mk").read_text(), re.M)
        for table in "RUNTIME", "DRIVER":
            header = Path(home[1] if home else "/", "include", f"cupti_{table.lower()}_cbid.h")
            if not header.exists():
                raise unittest.SkipTest("CUPTI's headers are absent")
            names = {int(number): name.split("_")[0] for name, number in
                     re.findall(r"_CBID_(cu\w+)\s*=\s*(\d+)\b", header.read_text())
                     if int(number) < 440}
            source = Nvprof()
            for number in names:
                source.call(table, number, 2000 + 2 * number, 2001 + 2 * number, 1000 + number)
            self.assertEqual({number - 1000: name.split("_")[0] for number, name in self.rows(
                source, "SELECT correlation, name FROM calls WHERE correlation > 1000")}, names)


class PyTorchProfiler(Foreign):
    def test_times_are_read_exactly(self):
        path = self.dir / "exact.json"
        path.write_text("[%s]" % ",".join(
            f'{{"ph":"X","cat":"cpu_op","name":"op","ts":{start},"dur":{length}}}'
            for start, length in (("1712195495519689.001", "0.001"), ("1712195495519690.127", "1e3"),
                                  ("1.712195495519691999e15", "2.0004999"))))
        self.assertEqual(self.rows(path, "SELECT start_ns, duration_ns FROM ranges"),
                         [(0, 1), (1126, 1000000), (2998, 2000)])

    def test_python_functions_become_stacks(self):
        source = Kineto()
        for name, start, end in (("<built-in method item of Tensor object at 0x7f>", 930, 1005),
                                 ("nn.Module: Net_0", 925, 1008), ("train.py(3): main", 60, 1050),
                                 ("train.py(20): gone", 70, 90), ("model.py(12): loss", 926, 1007)):
            source.host("python_function", name, start, end)
        source.host("cpu_op", "aten::item", 931, 1004)
        self.assertEqual(self.rows(source, "SELECT function, line FROM stacks WHERE stack = (SELECT "
                                           "stack FROM calls ORDER BY id DESC) ORDER BY depth"),
                         [("Tensor.item", None), ("loss", 12), ("main", 3)])
        self.assertEqual([(f["kind"], f["site"]["function"]) for f in self.findings(source)
                          if f["blocked_ns"]], [("free-sync", "main"), ("library-sync", "loss")])

    def test_the_layout_of_2021(self):
        source = Kineto()
        old = {"kernel": "Kernel", "gpu_memcpy": "Memcpy", "cuda_runtime": "Runtime"}
        source.host("Operator", "aten::empty", 190, 915,
                    **{"Call stack": "torch/nn/x.py(1): f;net.py(44): train;net.py(54): <module>"})
        for event in source.events:
            event["cat"] = old.get(event["cat"], event["cat"])
            event["tid"] = "stream 13" if event["pid"] == 0 else str(TID)
            event.get("args", {}).pop("stream", None)
        for time, size in (60, -512), (61, 512), (62, 1024), (63, 512), (64, -512), (65, -1024):
            source.memory(time, Bytes=size)
        self.assertEqual(self.findings(source, "free-sync")[0]["site"]["line"], 44)
        self.assertEqual(self.rows(source, "SELECT DISTINCT stream FROM gpu_ops"), [(13,)])
        self.assertEqual(self.rows(source, "SELECT bytes, end_ns FROM allocations ORDER BY id"),
                         [(512, None), (1024, 15000), (512, 14000)])
        self.assertIn("matched by size", self.notes(source))

    def test_the_allocator_counts_what_came_before(self):
        source = Kineto()
        source.memory(60, Addr=ADDRESS, Bytes=512, Total_Allocated=10752, Total_Reserved=1 << 21)
        source.memory(61, Addr=64, Bytes=1 << 30, Device_Type=0)
        source.memory(70, Addr=ADDRESS, Bytes=-512, Total_Allocated=10240, Total_Reserved=1 << 21)
        source.memory(80, "[OutOfMemory]", Bytes=1 << 40, Total_Allocated=10240,
                      Total_Reserved=1 << 21)
        memory, = self.analyze(source)["memory"]
        self.assertEqual((memory["pool_used_peak_bytes"], memory["pool_reserved_peak_bytes"]),
                         (10752, 1 << 21))
        self.assertEqual(self.findings(source, "failed-alloc")[0]["bytes"], 1 << 40)

    def test_a_wait_for_an_event_tells_where_it_was_recorded(self):
        source = Kineto()
        source.host("cuda_runtime", "cudaEventRecord", 1010, 1011, correlation=6)
        source.host("cuda_runtime", "cudaStreamWaitEvent", 1012, 1013, correlation=7)
        source.gpu("cuda_sync", "Stream Wait Event", 1012, 1013, 7, stream=20, wait_on_stream=13,
                   wait_on_cuda_event_record_corr_id=6, wait_on_cuda_event_id=19)
        self.assertEqual(self.rows(source, "SELECT object, number FROM call JOIN stream s "
                                           "ON s.id = stream WHERE object"), [(19, 13), (19, 20)])

    def test_calls_within_one_microsecond_do_not_nest(self):
        source = Kineto()
        source.host("cuda_runtime", "cudaMalloc", 1010, 1015, correlation=7)
        source.host("cuda_runtime", "cudaStreamIsCapturing", 1010, 1010, correlation=6)
        source.host("cuda_runtime", "cudaEventQuery", 1015, 1015, correlation=8)
        self.assertEqual(self.rows(source, "SELECT correlation, depth FROM calls")[5:],
                         [(6, 0), (7, 0), (8, 0)])

    def test_a_profile_of_the_cpu_alone(self):
        source = Kineto()
        del source.events[1:]
        self.assertIsNone(self.analyze(source)["total"]["blocked_ns"])
        self.assertIn("no CUDA calls or GPU work", self.notes(source))

    def test_a_profile_from_rocm_is_not_called_free_of_waits(self):
        source = Kineto()
        for event in source.events:
            event["name"] = event["name"].replace("cuda", "hip")
        self.assertIsNone(self.analyze(source)["total"]["blocked_ns"])
        self.assertIn("HIP", self.notes(source))
