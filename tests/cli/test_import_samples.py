"""What the host's threads did, from Nsight Systems' samples and PyTorch's Python functions."""

import subprocess

import pythons
from foreign import PID, TID, Kineto, Nsys, global_id
from harness import SHARED, Case, needs_shared

LIBC, LIBCUDA, SOLVER = "/lib/libc.so.6", "/lib/libcuda.so.1", "/opt/solver"
STATES = [None, "running", "runnable", "gil", "gc", "sleep", "io", "lock", "cuda"]


class Samples(Case):
    def rows(self, source, sql):
        return [tuple(row.values()) for row in self.query(source, sql)]

    def samples(self, source, where="1"):
        """Start and end in us, state, and functions from the outermost."""
        return [(start, end, STATES[state], functions) for start, end, state, functions in self.rows(source, f"""
            SELECT start_ns / 1000 AS s, (start_ns + duration_ns) / 1000 AS e, state,
                   (SELECT group_concat(function, ' ') FROM
                       (SELECT function FROM stacks WHERE stack = h.stack ORDER BY depth DESC)) AS f
              FROM host_sample h JOIN host_thread t ON t.id = thread WHERE {where} ORDER BY h.id""")]

    def recorded(self, source):
        return self.rows(source, "SELECT what FROM recorded WHERE what GLOB 'host_*'")

    def assert_no_overlap(self, source):
        self.assertEqual(self.rows(source, """
            SELECT count(*) FROM (SELECT start_ns + duration_ns - lead(start_ns)
                                      OVER (PARTITION BY thread ORDER BY id) AS over FROM host_sample)
             WHERE over > 0"""), [(0,)])


class Sampled(Nsys):
    def chain(self, table, frames):
        """Frames are (symbol, module), innermost first."""
        self.chains = getattr(self, "chains", 0) + 1
        for depth, (symbol, module) in enumerate(frames):
            self.add(table, id=self.chains, stackDepth=depth, symbol=self.string(symbol),
                     module=self.string(module))
        return self.chains

    def sample(self, time, *frames, pid=PID, tid=TID, cycles=1):
        self.add("COMPOSITE_EVENTS", id=self.chain("SAMPLING_CALLCHAINS", frames), start=time * 1000,
                 globalTid=global_id(pid, tid), threadState=1, cpuCycles=cycles)

    def library_call(self, name, start, end, *frames):
        self.add("OSRT_API", **self.span(start, end), globalTid=global_id(PID, TID), nameId=self.string(name),
                 callchainId=self.chain("OSRT_CALLCHAINS", [(name, LIBC), *frames]))

    def off_cpu(self, start, end):
        for time, is_in in (start, 0), (end, 1):
            self.add("SCHED_EVENTS", start=time * 1000, isSchedIn=is_in, globalTid=global_id(PID, TID))


class NsightSystems(Samples):
    def test_each_sample_lasts_one_period_or_until_the_next(self):
        source = Sampled()
        for time in 2000, 2500, 3000, 3100, 3600, 9000:
            source.sample(time, ("memcmp", LIBC), ("main", SOLVER), ("[Max depth]", "[Max depth]"))
        source.sample(5000, ("main", SOLVER), cycles=0)
        self.assertEqual(self.samples(source), [
            (start, end, "running", "main memcmp") for start, end in
            ((2000, 2500), (2500, 3000), (3000, 3100), (3100, 3600), (3600, 4100), (9000, 9500))])
        self.assertEqual(self.recorded(source), [("host_samples",)])

    def test_a_file_without_samples_says_so(self):
        self.assertEqual((self.recorded(Nsys()), self.samples(Nsys())), ([], []))

    def test_inside_cuda_by_the_stack_or_by_the_call(self):
        source = Sampled()
        source.sample(300, ("memcmp", LIBC))
        source.sample(2000, ("ioctl", LIBC), ("cuInit", LIBCUDA))
        source.sample(3000)
        source.sample(4000, ("flush", "/opt/nsys/libToolsInjection64.so"))
        self.assertEqual([row[2:] for row in self.samples(source)],
                         [("cuda", "memcmp"), ("cuda", "cuInit ioctl"), ("running", None), ("cuda", "flush")])

    def test_a_process_without_cuda_is_only_a_sampled_one(self):
        source = Sampled()
        source.sample(2000, ("main", SOLVER))
        source.sample(2000, ("decode", SOLVER), pid=77, tid=78)
        source.add("PROCESSES", globalPid=global_id(77), name="/opt/worker")
        source.add("ThreadNames", globalTid=global_id(77, 78), nameId=source.string("decoder"))
        self.assertEqual(self.rows(source, """SELECT pid, p.name AS process, tid, t.name FROM host_thread t
                                              JOIN host_process p ON p.id = t.process ORDER BY pid"""),
                         [(77, "worker", 78, "decoder"), (PID, "solver", TID, None)])
        self.assertEqual(self.rows(source, "SELECT pid, tid FROM thread JOIN process p ON p.id = process"),
                         [(PID, TID)])

    def blocking(self):
        source = Sampled()
        source.library_call("poll", 300, 800)
        source.library_call("nanosleep", 2000, 3000, ("main", SOLVER))
        source.library_call("read", 4000, 5000)
        source.library_call("pthread_cond_timedwait", 6000, 7000, ("take_gil", "/bin/python3"))
        source.library_call("sem_wait", 8000, 9000, ("cuInit", LIBCUDA))
        source.library_call("ioctl", 10000, 11000)
        return source

    def test_without_the_scheduler_only_calls_that_must_block(self):
        self.assertEqual(self.samples(self.blocking()),
                         [(2000, 3000, "sleep", "main nanosleep"),
                          (6000, 7000, "gil", "take_gil pthread_cond_timedwait")])

    def test_with_it_the_time_off_the_cpu_inside_a_call(self):
        source = self.blocking()
        for start, end in (310, 790), (2010, 2990), (3200, 3800), (4500, 4900), (8010, 8990), (10010, 10990):
            source.off_cpu(start, end)
        source.sample(4100, ("read", LIBC))
        self.assertEqual(self.samples(source), [(2010, 2990, "sleep", "main nanosleep"),
                                                (4100, 4500, "running", "read"), (4500, 4900, "io", "read")])
        self.assertEqual(self.rows(source, "SELECT text FROM host_sample JOIN string s ON s.id = system_call"),
                         [("nanosleep",), ("read",)])

    def test_wild_times_are_left_out(self):
        source = Sampled()
        for time in -2**53, -60000, 2000, 2**53:
            source.sample(time, ("main", SOLVER))
        source.library_call("sleep", -2**53, 2**53)
        self.assertEqual(self.samples(source), [(2000, 3000, "running", "main")])
        self.assertEqual(self.rows(source, "SELECT min(start_ns) FROM call"), [(100000,)])

    @needs_shared
    def test_a_real_file(self):
        path = SHARED / "cases/public/cpu-samples-2025.5.sqlite.gz"
        self.assertEqual(self.rows(path, """
            SELECT count(*), sum(module GLOB '*/libc.so.6'), sum(module GLOB '*/libcuda.so*')
              FROM host_sample JOIN stacks USING (stack) WHERE depth = 0 AND system_call IS NULL"""),
            [(141, 76, 20)])
        self.assert_no_overlap(path)
        self.assertEqual(self.rows(path, """SELECT DISTINCT pid, tid FROM calls EXCEPT SELECT pid, tid
                                              FROM host_thread JOIN host_process p ON p.id = process"""), [])


class PyTorchProfiler(Samples):
    def profile(self, *functions):
        """The trace starts at 50 us of the source, with its range."""
        source = Kineto()
        for name, start, end in functions:
            source.host("python_function", name, start + 50, end + 50)
        return source

    def test_self_time_with_the_whole_stack(self):
        source = self.profile(("model.py(7): forward", 20, 60), ("nn.Module: Linear_0", 15, 65),
                              ("train.py(1): <module>", 0, 100), ("<built-in function sleep>", 70, 90),
                              ("train.py(9): late", 200, 210))
        source.host("cpu_op", "aten::mm", 80, 90)
        self.assertEqual(self.samples(source), [
            (0, 20, "running", "<module>"), (20, 60, "running", "<module> forward"),
            (60, 70, "running", "<module>"), (70, 90, "sleep", "<module> sleep"),
            (90, 100, "running", "<module>"), (200, 210, "running", "late")])
        self.assertEqual(self.recorded(source), [("host_samples",)])
        self.assertEqual(self.rows(source, "SELECT kind FROM ranges WHERE name = 'aten::mm'"), [("operator",)])
        self.assertEqual(self.rows(source, """SELECT pid, name, tid FROM host_process
                                              JOIN (SELECT process AS id, tid FROM host_thread) USING (id)"""),
                         [(PID, "solver", TID)])

    def test_rounding_makes_no_neighbour_a_caller(self):
        source = self.profile(("a.py(1): outer", 0, 100), ("a.py(2): first", 10, 41), ("a.py(3): second", 40, 101),
                              ("a.py(4): next", 100, 120))
        self.assertEqual([(start, end, stack) for start, end, _, stack in self.samples(source)],
                         [(0, 10, "outer"), (10, 40, "outer first"), (40, 100, "outer second"), (100, 120, "next")])

    def test_a_collection_and_its_finalizers(self):
        source = self.profile(("a.py(1): f", 0, 100), ("Python GC", 10, 50), ("a.py(5): __del__", 20, 50),
                              ("<built-in method select of type object at 0x7f>", 50, 100))
        self.assertEqual(self.samples(source), [(0, 10, "running", "f"), (10, 20, "gc", "f"),
                                                (20, 50, "gc", "f __del__"), (50, 100, "running", "f select")])

    @needs_shared
    def test_a_real_file_has_a_row_for_all_of_its_outermost_frame(self):
        path = SHARED / "traces/kineto/bert-python-stacks-memory.json.gz"
        self.assert_no_overlap(path)
        ((spent, span),) = self.rows(
            path, "SELECT sum(duration_ns), max(start_ns + duration_ns) - min(start_ns) FROM host_sample")
        self.assertEqual(spent, span)

    @pythons.needs("torch")
    def test_what_pytorch_writes_today(self):
        (self.dir / "train.py").write_text(
            "import gc, select, threading, time, torch\n"
            "def nap(): time.sleep(0.05)\n"
            "def wait(): threading.Event().wait(0.05)\n"
            "def poll(): select.poll().poll(50)\n"
            "def collect(): gc.collect()\n"
            "config = torch._C._profiler._ExperimentalConfig(record_python_gc_info=True)\n"
            "with torch.profiler.profile(with_stack=True, experimental_config=config) as profile:\n"
            "    nap(); wait(); poll(); collect()\n"
            "profile.export_chrome_trace('profile.json')\n")
        subprocess.run([pythons.find("torch"), "train.py"], cwd=self.dir, check=True, capture_output=True)
        self.assertEqual(self.rows(self.dir / "profile.json", """
            SELECT function, state FROM host_sample JOIN stacks USING (stack)
             WHERE state > 1 AND file GLOB '*train.py' AND function <> '<module>' GROUP BY 1, 2 ORDER BY line"""),
            [(function, STATES.index(state)) for function, state in
             (("nap", "sleep"), ("wait", "lock"), ("poll", "io"), ("collect", "gc"))])
