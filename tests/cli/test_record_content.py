"""What a recording holds: rows, stacks, windows and samples."""

import http.server
import re
import shutil
import subprocess
import sys
import threading
import unittest

import standin
from harness import SANITIZED
from recording import MIB, RecordCase

SOURCE = """extern "C" int cudaFree(void *), cudaMalloc(void **, unsigned long);
namespace space {
struct Buffer {
    void *memory;
    __attribute__((always_inline)) Buffer() { cudaMalloc(&memory, 64); }
    __attribute__((always_inline)) ~Buffer() { cudaFree(memory); asm volatile(""); }
};
template <class T> __attribute__((noinline)) void solve(T) {
    Buffer scratch;
}
}
int main(int count, char **) {
    space::solve(count * 1.0);
    return 0;
}
"""
FREED_AT = [("space::Buffer::~Buffer()", "solver.cc", 6, "inlined"),
            ("void space::solve<double>(double)", "solver.cc", 10, "native"),
            ("main", "solver.cc", 13, "native")]


@standin.needs_standin
class Rows(RecordCase):
    def test_calls_and_their_work(self):
        self.whole("malloc a 1M; pageable h 1M; stream s non-blocking; name-stream s side; "
                   "name-thread boss; launch _Z4stepIfEvPT_ 200 s; copy h a 4k; memset a 64 s; sync; "
                   "try { malloc b 99G }")
        self.assertEqual(self.rows(
            "SELECT c.name, kind, o.name, stream_kind, o.bytes, source, target FROM gpu_ops o "
            "JOIN calls c ON c.id = o.call_id AND c.stream = o.stream ORDER BY c.id"), [
            ("cudaLaunchKernel", "kernel", "void step<float>(float*)", "non-blocking", None, None, None),
            ("cudaMemcpy", "copy", None, "legacy", 4096, "device", "pageable"),
            ("cudaMemsetAsync", "memset", None, "non-blocking", 64, None, "device")])
        self.assertEqual(self.rows("SELECT duration_ns, grid_x, block_x FROM gpu_ops WHERE name NOT NULL"),
                         [(200_000, 4, 128)])
        self.assertEqual(self.column("SELECT result FROM calls WHERE name = 'cudaMalloc'"), [0, 2])
        self.assertEqual(self.column("SELECT name FROM thread"), ["boss"])
        self.assertEqual(self.column("SELECT name FROM stream WHERE name NOT NULL"), ["side"])
        self.assertEqual(self.rows("SELECT ordinal, multiprocessors FROM device"), [(0, 132)])

    def test_every_kind_of_allocation(self):
        self.whole("malloc a 1; pinned b 2; pageable c 4k; register c 3; malloc-async d 4; "
                   "managed e 5; physical f 2M; array g 2 2; try { malloc h 99G }; free a; "
                   "free-pinned b; free-async d; release f")
        self.assertEqual(self.rows("SELECT kind, end_ns NOT NULL, failed, call FROM allocations "
                                   "ORDER BY id"), [
            ("device", 1, 0, "cudaMalloc"), ("pinned", 1, 0, "cudaMallocHost"),
            ("registered", 0, 0, "cudaHostRegister"), ("stream-ordered", 1, 0, "cudaMallocAsync"),
            ("managed", 0, 0, "cudaMallocManaged"), ("virtual", 1, 0, "cuMemCreate"),
            ("array", 0, 0, "cuArray3DCreate"), ("device", 0, 1, "cudaMalloc")])

    def test_memory_is_live_until_its_free_begins(self):
        self.whole("malloc a 1M; launch k 3000; free a")
        self.assertEqual(self.one("SELECT end_ns FROM allocations"),
                         self.one("SELECT start_ns FROM calls WHERE name = 'cudaFree'"))

    def test_ranges_that_nest_cross_threads_or_never_end(self):
        self.whole("malloc a 1; push never; start across; push outer; push inner lib; "
                   "mark here; sleep 150; pop lib; pop; thread { end across }; join")
        self.assertEqual(self.rows("SELECT name, kind, domain, duration_ns >= 150e6 FROM ranges "
                                   "ORDER BY id"), [
            ("never", "nvtx", None, None), ("across", "nvtx-start-end", None, 1),
            ("outer", "nvtx", None, 1), ("inner", "nvtx", "lib", 1), ("here", "mark", None, 0)])

    def test_managed_traffic(self):
        self.whole("managed m 4M; counter 1 m 2M 2; counter 3 m 1 2; counter 4 m 7 1")
        self.assertEqual(self.rows("SELECT kind, cause, bytes, faults FROM migrations ORDER BY id"),
                         [("to-device", "fault", 2 * MIB, None), ("cpu-fault", None, None, 1),
                          ("gpu-fault", None, None, 7)])

    def test_a_launch_with_its_kernel_takes_at_most_120_bytes(self):
        self.whole("init; repeat 4 { thread { repeat 25000 { launch k 0 } } }; join; sync")
        self.assertEqual(self.one("SELECT count(call_id) FROM gpu_ops"), 100_000)
        self.assertLessEqual(self.trace.stat().st_size, 120 * 100_000)

    def test_light_has_no_kernels_and_says_so(self):
        self.whole("malloc a 1M; launch k 100; free a", "--light")
        self.assertEqual((self.meta("mode"), self.count("cudaFree"), self.count("LaunchKernel")),
                         ("light", 1, 0))
        self.assertNotIn("gpu_ops", self.column("SELECT what FROM recorded"))


@standin.needs_standin
class Windows(RecordCase):
    def check(self, kernels):
        self.assertEqual(self.column("SELECT name FROM gpu_ops"), kernels)
        self.assertEqual(self.analyze(self.trace)["memory"][0]["peak_bytes"], 3 * MIB)
        start, end = int(self.meta("window_start_ns")), int(self.meta("window_end_ns"))
        self.assertEqual(self.rows(f"SELECT * FROM calls WHERE start_ns NOT BETWEEN {start} AND {end}"
                                   " AND name = 'cudaLaunchKernel'"), [])

    def script(self, opens, closes):
        return (f"malloc a 1M; launch before 1; sync; {opens}; malloc b 2M; launch inside 1; sync; "
                f"{closes}; launch after 1; free a; free b")

    def test_by_range(self):
        self.whole(self.script("push hot", "pop"), "--capture-range", "hot")
        self.check(["inside"])

    def test_by_profiler_api(self):
        self.whole(self.script("profiler-start", "profiler-stop"), "--capture-profiler-api")
        self.check(["inside"])

    def test_by_delay_and_duration(self):
        self.whole(self.script("sleep 2500", "sleep 3000"), "--delay", "2s", "--duration", "2500ms")
        self.check(["inside"])

    def test_a_window_that_never_opens_is_explained(self):
        errors = self.record(self.script("push hot", "pop"), "--capture-range", "cold").stderr
        self.assertIn('never ran inside an NVTX range named "cold"', errors)
        self.check([])


@standin.needs_standin
class Stacks(RecordCase):
    def frames(self, call):
        return self.rows("SELECT function, file, line, kind, module, offset FROM stacks WHERE stack = "
                         f"(SELECT stack FROM calls WHERE name = '{call}') ORDER BY depth")

    def own_frames(self):
        return [(function, file and file.removeprefix(f"{self.dir}/"), line, kind)
                for function, file, line, kind, module, _ in self.frames("cudaFree")
                if module == str(self.dir / "solver")][:3]

    def build(self, *flags, compiler="g++"):
        if SANITIZED or not shutil.which(compiler):
            self.skipTest(f"needs {compiler}, and a build without sanitizers")
        (self.dir / "solver.cc").write_text(SOURCE)
        subprocess.run([compiler, "-O2", *flags, "scratch/../solver.cc", standin.CUDART, "-o", "solver",
                        f"-Wl,--disable-new-dtags,-rpath,{standin.FOLDER}"], cwd=self.dir, check=True)

    def notes(self):
        return " ".join(self.column("SELECT text FROM note"))

    def test_inlined_frames_and_lines(self):
        for compiler, *flags in (["g++", "-g"], ["g++", "-gdwarf-4", "-no-pie"], ["g++", "-g", "-gz"],
                                 ["g++", "-g", "-flto"], ["g++", "-g", "-gsplit-dwarf"],
                                 ["clang++", "-g"]):
            with self.subTest(compiler=compiler, flags=flags):
                self.build(*flags, compiler=compiler)
                self.whole(["./solver"])
                self.assertEqual(self.own_frames(), FREED_AT)
                self.assertNotIn("-g", self.notes())

    def test_a_separate_debug_file(self):
        self.build("-g")
        subprocess.run("objcopy --only-keep-debug solver solver.debug && strip solver && "
                       "objcopy --add-gnu-debuglink=solver.debug solver", shell=True, cwd=self.dir,
                       check=True)
        self.whole(["./solver"])
        self.assertEqual(self.own_frames(), FREED_AT)

    def test_a_stripped_program_gets_offsets_and_a_hint_and_nothing_is_downloaded(self):
        asked = []

        class Server(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_error(404)

        server = http.server.HTTPServer(("127.0.0.1", 0), Server)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.build("-g")
        shutil.copy(self.dir / "solver", self.dir / "whole")
        subprocess.run(["strip", "solver"], cwd=self.dir, check=True)
        self.whole(["./solver"], env={"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}"})
        self.assertEqual((self.own_frames()[0], asked), ((None, None, None, "native"), []))
        self.assertIn("Build it with -g", self.notes())
        offset = next(frame[5] for frame in self.frames("cudaFree") if frame[4].endswith("/solver"))
        self.assertRegex(subprocess.check_output(["addr2line", "-e", "whole", hex(offset)],
                                                 cwd=self.dir, text=True), r"solver\.cc:6\b")

    def test_a_library_that_was_unloaded(self):
        self.whole("plugin")
        self.assertEqual(self.rows("SELECT DISTINCT line > 0 FROM stacks WHERE function = "
                                   "'plugin_work' AND file GLOB '*/plugin.c'"), [(1,)])

    def test_a_library_that_was_rebuilt_meanwhile_gets_no_wrong_names(self):
        library = self.dir / "libmine.so"
        shutil.copy(standin.FOLDER / "libplugin.so", library)
        process = self.start(f"print begun; read; plugin {library}; print used")
        process.stdout.readline()
        process.send_signal(19)
        process.stdin.write("x")
        process.stdin.flush()
        process.stdout.readline()
        library.unlink()
        shutil.copy(standin.CUDART, library)
        process.send_signal(18)
        process.communicate()
        self.assertEqual(self.column("SELECT DISTINCT function FROM stacks WHERE module GLOB '*mine*'"),
                         [None])
        self.assertIn("libmine.so was removed or rebuilt", self.notes())

    @unittest.skipIf(SANITIZED, "Python cannot load a sanitized library")
    def test_python_frames_stand_among_the_native_ones(self):
        (self.dir / "train.py").write_text(f"import ctypes\ncuda = ctypes.CDLL('{standin.CUDART}')\n"
                                           "def step():\n    cuda.cudaDeviceSynchronize()\nstep()\n")
        self.whole([sys.executable, "train.py"])
        frames = self.frames("cudaDeviceSynchronize")
        self.assertEqual([frame[:3] for frame in frames if frame[3] == "python"],
                         [("step", f"{self.dir}/train.py", 4), ("<module>", f"{self.dir}/train.py", 5)])
        self.assertTrue(re.fullmatch("[ni]+p+[ni]+", "".join(frame[3][0] for frame in frames)))
        self.assertNotIn("-g", self.notes())


@standin.needs_standin
class Sampling(RecordCase):
    def sample(self, **settings):
        (self.dir / "nvml").mkdir()
        process = self.start("malloc a 100M; print ready; read", env={
            "LD_LIBRARY_PATH": str(standin.FOLDER), "FAKE_NVML_FOLDER": str(self.dir / "nvml"),
            **{f"FAKE_NVML_{name}": str(value) for name, value in settings.items()}})
        process.stdout.readline()
        self.until(lambda: self.one("SELECT count(device) FROM reading WHERE cause IS NULL") > 3)
        process.communicate()
        self.neighbours = self.rows("SELECT pid, bytes FROM neighbour")
        return self.rows("SELECT process_bytes, clock_mhz, power_mw, anonymous_bytes > 0 FROM reading "
                         "WHERE cause IS NULL AND device ORDER BY id LIMIT 1 OFFSET 3")[0]

    def test_the_program_and_a_neighbour(self):
        self.assertEqual(self.sample(NEIGHBOUR_MIB=300), (630 * MIB, 1980, 115000, 1))
        self.assertEqual(self.neighbours, [(4000001, 300 * MIB)])

    def test_in_a_container_the_program_is_not_its_own_neighbour(self):
        self.assertEqual(self.sample(NEIGHBOUR_MIB=300, PID_OFFSET=5000000)[0], 630 * MIB)
        self.assertEqual(self.neighbours, [(4000001, 300 * MIB)])

    def test_a_program_that_nvml_hides_is_unknown_and_not_zero(self):
        self.assertEqual(self.sample(HIDDEN=1), (None, 1980, 115000, 1))

    def test_without_nvml_the_host_is_still_sampled(self):
        self.assertEqual(self.sample(INIT_RESULT=9), (None, None, None, 1))
        self.assertIn("kernel module", " ".join(self.column("SELECT text FROM note")))
