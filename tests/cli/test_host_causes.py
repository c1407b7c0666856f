"""Why the GPU starves, from made-up samples beside a simulated GPU whose true savings are known."""

import random

from budget import check_sums, share, shown
from harness import Case
from machine import Machine, line, random_program, simulate
from timeline import OPERATOR, STATES

STEPS = 40
SITE = "/env/lib/python3.12/site-packages"
LOADER = f"__next__ {SITE}/torch/utils/data/dataloader.py:700"
FETCH = f"fetch {SITE}/torch/utils/data/_utils/fetch.py:52"
WORKER = f"{LOADER} > _worker_loop {SITE}/torch/utils/data/_utils/worker.py:300"
XLA = "start_thread @/usr/lib/libc.so.6 > xla::Run @" + SITE + "/jaxlib/libjax_common.so"


def py(number, function="<module>"):
    return f"{function} train.py:{number}"


class Sampled(Machine):
    """Notes what its thread does, and is sampled about once a millisecond as `record` would."""

    def __init__(self):
        super().__init__()
        self.doing = []

    def do(self, duration, state, at, **more):
        self.doing.append((self.now, self.now + duration, state, at, more))
        self.work(duration)

    def sample(self, thread=None):
        rng, rows, index = random.Random(1), [], 0
        moments = [0]
        while moments[-1] < self.now:
            moments.append(moments[-1] + rng.uniform(700, 1300))
        for before, moment, after in zip(moments, moments[1:], moments[2:]):
            while index < len(self.doing) and self.doing[index][1] <= moment:
                index += 1
            inside = index < len(self.doing) and self.doing[index][0] <= moment
            seen = self.doing[index][2:] if inside else ("cuda", line(1), {})
            if rows and rows[-1][2] == seen:
                rows[-1][1] = (moment + after) / 2
            else:
                rows.append([(before + moment) / 2, (moment + after) / 2, seen])
        for start, end, (state, at, more) in rows:
            self.timeline.sample(state, start, end, at, thread, **more)

    def launches(self, gpu=2000, at=py):
        for number in 1, 2:
            self.launch(self.legacy, gpu / 2, at(90 + number), name=f"kernel{number}")


class HostCase(Case):
    def run_loop(self, step, sampled=True, setup=None, steps=STEPS, **arguments):
        m = Sampled()
        if setup:
            setup(m)
        for m.step in range(steps):
            step(m, **arguments)
        m.finish()
        if sampled:
            m.sample()
        return m

    def loop(self, step, **arguments):
        self.timeline = self.run_loop(step, **arguments).timeline
        report = self.analyze(self.timeline)
        check_sums(self, report)
        return report

    def first(self, step, kind, number, **arguments):
        """The first finding, whose saving must be that of `step(m, fixed=True)`."""
        report = self.loop(step, **arguments)
        found = report["findings"][0]
        self.assertEqual((found["kind"], found["site"]["line"]), (kind, number), self.report(self.timeline))
        truth = 1000 * (self.run_loop(step, **arguments).now - self.run_loop(step, fixed=True, **arguments).now)
        self.assertAlmostEqual(found["saving_ns"], truth, delta=0.1 * truth)
        self.assertLess(share(report, "unexplained"), 0.01)
        return found


class Kinds(HostCase):
    CAUSES = (("running", "host-work", "computes", {}),
              ("sleep", "host-blocked", "sleeps", {"system_call": "nanosleep"}),
              ("sleep", "host-blocked", "is blocked", {}),
              ("io", "host-blocked", "in the kernel", {"system_call": "mmap"}),
              ("io", "host-blocked", "waits for I/O", {"system_call": "read"}),
              ("io", "host-blocked", "writes", {"system_call": "fsync"}),
              ("io", "host-blocked", "child process", {"system_call": "wait4"}),
              ("lock", "host-blocked", "another thread", {"system_call": "futex"}),
              ("gil", "gil-wait", "GIL", {}),
              ("gc", "gc-pause", "garbage", {}),
              ("runnable", "cpu-starved", "core", {}))

    def test_each_state_has_its_kind_its_line_and_its_price(self):
        for state, kind, words, more in self.CAUSES:
            for waits in False, True:
                def step(m, fixed=False, state=state, more=more, waits=waits):
                    m.do(0 if fixed else 9000, state, py(10), **more)
                    m.launches()
                    if waits:
                        m.synchronize(at=py(20))
                with self.subTest(words, waits=waits):
                    self.assertIn(words, self.first(step, kind, 10)["title"])

    def test_none_counts_while_the_gpu_has_work(self):
        for state, _, words, more in self.CAUSES:
            def step(m, state=state, more=more):
                m.launches(10_000)
                m.do(9000, state, py(10), **more)
            with self.subTest(words):
                report = self.loop(step)
                self.assertEqual((shown(report), report["window"]["all_clear"]), ([], True))

    def test_two_causes_in_one_pause_have_prices_that_add_up(self):
        def step(m):
            m.do(8000, "sleep", py(10))
            m.do(4000, "running", py(11))
            m.launches(100)
        report = self.loop(step)
        self.assertEqual([(found["kind"], found["site"]["line"]) for found in shown(report)],
                         [("host-blocked", 10), ("host-work", 11)])
        for found, each in zip(shown(report), (8000, 4000)):
            self.assertAlmostEqual(found["window_saving_ns"], each * 1000 * STEPS, delta=0.06 * 12e6 * STEPS)

    def test_pauses_shorter_than_the_time_between_samples(self):
        def step(m):
            m.launches(20)
            m.do(600, "sleep", py(10))
            m.launch(m.legacy, 10, py(30), name="small")
            m.do(300, "running", py(11))
        report = self.loop(step, steps=1000)
        self.assertAlmostEqual(share(report, "host-work", 11), 0.32, delta=0.07)
        self.assertAlmostEqual(share(report, "host-blocked", 10), 0.64, delta=0.07)

    def test_a_wait_keeps_the_time_that_its_fix_wins(self):
        def step(m, host):
            m.launches(4000)
            m.free(py(20))
            m.do(host, "running", py(10))
        self.assertEqual([found["kind"] for found in shown(self.loop(step, host=3000))], ["free-sync"])
        self.assertEqual([found["kind"] for found in shown(self.loop(step, host=8000))], ["free-sync", "host-work"])
        report = self.loop(step, host=40_000)
        self.assertEqual([found["kind"] for found in shown(report)], ["host-work", "free-sync"])
        self.assertAlmostEqual(report["findings"][0]["saving_ns"], 40e6 * STEPS, delta=2e6 * STEPS)

    def test_time_inside_cuda_is_not_the_users_work(self):
        def step(m):
            m.do(5000, "cuda", py(10))
            m.launches()
        self.assertIn("slow CUDA call", self.loop(step)["findings"][0]["title"])

    def test_a_gap_of_a_minute_keeps_its_proportions(self):
        def step(m):
            for _ in range(10_000 * (m.step == 20)):
                m.do(2100, "sleep", py(10))
                m.do(4200, "io", py(11))
            m.launches()
        report = self.loop(step)
        self.assertAlmostEqual(share(report, "host-blocked", 10), 1 / 3, delta=0.04)
        self.assertAlmostEqual(share(report, "host-blocked", 11), 2 / 3, delta=0.04)

    def test_check_cannot_vouch_for_a_state_without_samples(self):
        (self.dir / "rules").write_text("forbid gil-wait\n")
        for sampled, status in (True, 0), (False, 1):
            self.loop(Sampled.launches, sampled=sampled)
            done = self.gputrace("check", "--rules", "rules", self.save(self.timeline), status=status)
            self.assertEqual("cannot be checked" in done.stdout, not sampled)


class Sums(HostCase):
    def test_any_samples_beside_any_program(self):
        """Also rows that overlap, are empty, or name a state or a thread that there is not."""
        stacks = [None, line(50), py(10), f"{py(11)} > {LOADER}", f"{py(11)} > {WORKER} > {FETCH}", XLA,
                  f"{py(12)} > {Jax.READ}", f"{py(13)} > _compile {SITE}/torch/_dynamo/convert_frame.py:9"]
        for seed in range(40):
            rng = random.Random(seed)
            timeline, length = simulate(random_program, seed=seed)
            threads = [timeline.host_thread(), timeline.host_thread(7), timeline.host_thread(200, 200, 100), 99]
            for thread in threads:
                start = 0
                while start < length / 1000:
                    end = start + rng.choice([0, 30, 1000, 1000, 20_000])
                    row = timeline.sample(rng.choice(STATES), start, end, rng.choice(stacks), thread, holder=rng.choice(threads))
                    if rng.random() < 0.02:
                        timeline.db.execute("UPDATE host_sample SET state = -3, stack = 9999, duration_ns = ? WHERE id = ?",
                                            [rng.choice([-5, 1 << 62]), row])
                    start = max(start + 1, end + rng.choice([0, 0, -500, 3000]))
            for options in ((), ("--range", "step" if seed % 3 == 0 else "part0x")):
                with self.subTest(seed=seed, options=options):
                    check_sums(self, self.analyze(timeline, *options))


class Lines(HostCase):
    def test_work_is_named_by_the_line_that_calls_it(self):
        def step(m, fixed=False):
            for number in range(40, 50):
                m.do(0 if fixed else 700, "running",
                     f"{py(10)} > {py(number, 'augment')} > sort {SITE}/numpy/fromnumeric.py:5")
            m.launches()
        detail = self.first(step, "host-work", 10)["detail"]
        self.assertRegex(detail, r"100% in augment\(\) \(train.py:4\d\), and 100% in sort\(\) \(numpy/fromnumeric.py\)")

    def test_work_beside_the_launches_is_named_inside_their_function(self):
        def inside(number):
            return f"{py(5)} > {py(number, 'train')}"

        def step(m, fixed=False):
            m.do(0 if fixed else 9000, "running", inside(10))
            m.launches(at=inside)
        self.first(step, "host-work", 10)

    def test_the_lines_of_an_inner_loop_are_one_finding(self):
        def step(m, fixed=False):
            for _ in range(0 if fixed else 50):
                for number, each in (10, 37), (11, 121), (12, 53):
                    m.do(each, "running", py(number))
            m.launches()
        self.assertIn("several lines", self.first(step, "host-work", 11)["detail"])

    def test_work_on_many_lines_is_not_unexplained(self):
        def step(m):
            for number in range(100, 300):
                m.do(1500, "running", py(number))
            m.launches()
        report = self.loop(step, steps=8)
        self.assertEqual((share(report, "unexplained") < 0.01, len(shown(report))), (True, 1))

    def test_a_frameworks_thread_is_followed_to_the_users(self):
        m = Sampled()
        backward = m.timeline.thread()
        for _ in range(STEPS):
            m.switch(1, [backward])
            m.launches()
            m.do(9000, "sleep", py(10), system_call="nanosleep")
            m.switch(backward, [1])
            m.launch(m.legacy, 100, XLA, name="back")
        m.finish()
        m.sample()
        m.timeline.sample("lock", 0, m.now, XLA, m.timeline.host_thread(101))
        found = self.findings(m.timeline)[0]
        self.assertEqual((found["title"], found["site"]["line"]), ("the GPU idles while the CPU sleeps", 10))


class Underneath(HostCase):
    def beside(self, state, at, **thread):
        """Analyzes the last loop again, with another thread that does one thing throughout."""
        self.timeline.sample(state, 0, self.timeline.latest / 1000, at, self.timeline.host_thread(**thread))
        return self.findings(self.timeline)[0]

    def test_the_holder_of_the_gil(self):
        def step(m):
            m.do(5000, "gil", py(10), holder=m.timeline.host_thread(7, name="monitor"))
            m.launches()
        self.loop(step)
        self.assertRegex(self.beside("running", py(60, "poll"), tid=7)["detail"],
                         r"(?s)thread 7 \(monitor\).*100% in poll\(\) \(train.py:60\)")
        self.loop(step)
        self.assertEqual(self.beside("gc", py(60, "poll"), tid=7)["kind"], "gc-pause")

    def test_the_stack_is_at_the_line_that_is_named(self):
        """Line 10 has the longest sample, and line 20 most of the time."""
        for state in "gil", "gc", "runnable":
            def step(m, state=state):
                m.do(20_000 if m.step == 20 else 2000, state, py(10))
                m.do(6000, state, py(20))
                m.launches()
            with self.subTest(state):
                self.loop(step)
                self.assertEqual(self.query(self.timeline, """
                    SELECT finding.line AS named, stacks.line AS shown
                      FROM finding JOIN stacks USING (stack) WHERE rank = 1"""), [{"named": 20, "shown": 20}])

    def test_who_takes_the_cores(self):
        def step(m):
            m.do(5000, "runnable", py(10))
            m.launches()
        self.assertIn("other programs", self.loop(step)["findings"][0]["fix"])
        self.loop(step, setup=lambda m: m.timeline.host_thread(quota_percent=150))
        self.assertIn("CPU limit", self.findings(self.timeline)[0]["fix"])
        self.loop(step, setup=lambda m: m.timeline.host_thread(cores=1))
        self.assertIn("fewer threads", self.beside("running", py(60, "spin"), tid=7)["fix"])

    def loader(self, workers, cores, state="running", busy=True):
        """A batch takes a worker 40 ms, and the GPU 5."""
        def step(m):
            m.do(40_000 / workers, "lock", f"{py(10)} > {LOADER}")
            m.launches(5000)
        self.loop(step, setup=lambda m: m.timeline.host_thread(cores=cores))
        at = f"{py(10)} > {WORKER}" + f" > {FETCH} > decode data.py:23" * busy
        return [self.beside(state, at, tid=200 + n, pid=200 + n, parent=100) for n in range(workers)][-1]

    def test_a_loader_gets_the_workers_that_it_needs(self):
        found = self.loader(2, cores=16)
        self.assertEqual((found["kind"], found["site"]["line"]), ("loader-wait", 10))
        self.assertIn("2 workers", found["title"])
        self.assertIn("100% in decode() (data.py:23)", found["detail"])
        self.assertRegex(found["fix"], r"num_workers=1[01]; this process may use 16 cores\.$")
        self.assertAlmostEqual(found["saving_ns"], 15e6 * STEPS, delta=1e6 * STEPS)

    def test_with_few_cores_it_is_promised_only_what_they_give(self):
        found = self.loader(2, cores=5)
        self.assertIn("num_workers=4", found["fix"])
        self.assertAlmostEqual(found["saving_ns"], 10e6 * STEPS, delta=1e6 * STEPS)
        self.assertIn("More workers will not help", self.loader(2, cores=3)["fix"])
        self.assertRegex(self.loader(2, cores=3, state="io")["fix"], "num_workers=1[01]")

    def test_more_workers_do_not_hasten_an_epochs_first_batch(self):
        def step(m):
            if m.step == STEPS // 2:
                m.do(10_000, "running", f"{py(10)} > {LOADER} > _get_iterator {SITE}/torch/utils/data/dataloader.py:4")
                m.do(200_000, "lock", f"{py(10)} > {LOADER}")
            m.do(20_000, "lock", f"{py(10)} > {LOADER}")
            m.launches(5000)
        self.loop(step, setup=lambda m: m.timeline.host_thread(cores=16))
        at = f"{py(10)} > {WORKER} > {FETCH} > decode data.py:23"
        found = [self.beside("running", at, tid=200 + n, pid=200 + n, parent=100) for n in range(2)][-1]
        self.assertAlmostEqual(found["saving_ns"], 15e6 * STEPS, delta=2e6 * STEPS)

    def test_idle_workers_are_not_multiplied(self):
        self.assertNotIn("num_workers", self.loader(2, cores=16, state="io", busy=False)["fix"])

    def test_a_loader_without_workers(self):
        def step(m, fixed=False):
            m.do(0 if fixed else 20_000, "running", f"{py(10)} > {LOADER} > {FETCH} > decode data.py:23")
            m.launches(5000)
        found = self.first(step, "loader-wait", 10)
        self.assertIn("no workers", found["detail"])
        self.assertRegex(found["fix"], "num_workers=[56];")

    def test_compiling_is_compiling_in_any_state(self):
        def step(m, fixed=False):
            for state in ("running", "io") * (m.step % 10 == 9 and not fixed):
                m.do(100_000, state, f"{py(10)} > _compile {SITE}/torch/_dynamo/convert_frame.py:9")
            m.launches()
        found = self.first(step, "compile", 10)
        self.assertIn("TORCH_LOGS", found["fix"])
        self.assertNotIn("The function", found["detail"])

    def test_the_launch_after_compiling_names_the_function_if_it_is_compiled_code(self):
        wrapper = f"compile_wrapper {SITE}/torch/_dynamo/eval_frame.py:5"
        for between, is_named in (f" > {wrapper}", True), ("", False):
            def step(m, fixed=False):
                if m.step % 10 == 9 and not fixed:
                    m.do(100_000, "running",
                         f"{py(10)} > {wrapper} > _compile {SITE}/torch/_dynamo/convert_frame.py:9")
                m.launches(at=lambda number: f"{py(10)}{between} > {py(number, 'attend')}")
            self.assertEqual("attend()" in self.first(step, "compile", 10)["detail"], is_named)

    def test_cudnns_attention_has_advice_of_its_own(self):
        for entry, is_attention in ("run_cudnn_SDP_fprop", True), ("cudnn_convolution", False):
            def step(m, fixed=False):
                inside = f"{py(10)} > at::native::{entry} @{SITE}/torch/lib/libtorch_cuda.so"
                m.do(0 if fixed else 50_000, "running", f"{inside} > nvrtcCompileProgram @/usr/lib/libnvrtc.so.13")
                m.launches(at=lambda number: inside)
            self.assertEqual("enable_cudnn_sdp" in self.first(step, "compile", 10)["fix"], is_attention)

    def test_setting_up_nccl_is_not_taken_for_slow_input(self):
        for function, is_set_up in ("_new_process_group_helper", True), ("barrier", False):
            def step(m):
                m.do(9000, "io", f"{py(10)} > {function} {SITE}/torch/distributed/distributed_c10d.py:9")
                m.launches()
            self.assertEqual("NCCL sets up" in self.loop(step)["findings"][0]["title"], is_set_up)

    def test_generate_is_given_its_static_cache(self):
        for frame, is_generate in ("GenerationMixin._sample", True), ("GenerationMixin.prepare", False):
            def step(m):
                for kernel in range(50):
                    m.launch(m.legacy, 2, f"{py(10)} > {frame} {SITE}/transformers/generation/utils.py:9",
                             name=f"kernel{kernel}")
                    m.do(30, "running", py(10))
                m.timeline.range("step", m.now - 1700, m.now)
            found = self.loop(step)["findings"][0]
            self.assertEqual((found["kind"], "cache_implementation" in found["fix"]), ("launch-bound", is_generate))


class Jax(HostCase):
    JIT, READ = f"cache_hit {SITE}/jax/_src/pjit.py:9", f"ArrayImpl._value {SITE}/jax/_src/array.py:640"

    def step(self, m, fixed=False, late=False):
        m.do(3000, "running", f"{py(10)} > {self.JIT}")
        m.launches(5000, lambda number: f"{py(10)} > {self.JIT}")
        if late:
            m.do(6000, "sleep", py(11))
        if not fixed:
            m.do(max(m.ends[m.legacy] - m.now, 0) + 1500 * late, "lock", f"{py(12)} > {self.READ}")

    def test_dispatching_is_the_librarys_work_and_not_the_users(self):
        for inside, words in (f" > {self.JIT}", "library's own work"), ("", "do this work on the GPU"):
            def step(m):
                m.do(6000, "running", py(10) + inside)
                m.launches(at=lambda number: XLA)
            self.assertIn(words, self.loop(step)["findings"][0]["fix"])

    def test_a_read_that_makes_no_call_is_a_wait(self):
        found = self.first(self.step, "library-sync", 12)
        self.assertEqual((found["hidden"], found["call"]), (True, None))
        self.assertAlmostEqual(found["blocked_ns"], 5e6 * STEPS, delta=0.3e6 * STEPS)
        self.assertIn("JAX array", found["fix"])
        (self.dir / "rules").write_text("no-waits\n")
        self.assertIn("train.py:12", self.gputrace("check", "--rules", "rules", self.save(self.timeline), status=1).stdout)

    def test_a_read_of_what_is_ready_is_none(self):
        self.assertNotIn("library-sync", [found["kind"] for found in self.loop(self.step, late=True)["findings"]])

    def test_its_own_threads_get_the_users_line(self):
        for sampled, number in (True, 12), (False, None):
            m = Sampled()
            own = m.timeline.thread()
            for _ in range(STEPS):
                self.step(m, fixed=True)
                start = m.now
                m.switch(own, [1])
                m.work(2000)
                m.copy(m.legacy, 10, XLA, pinned=False)
                m.switch(1, [own])
                m.doing.append((start, m.now, "lock", f"{py(12)} > {self.READ}", {}))
            m.finish()
            if sampled:
                m.sample()
            self.assertEqual([found["site"]["line"] for found in self.findings(m.timeline, "pageable-copy")], [number])


class WithoutSamples(HostCase):
    def covered(self, name, kind=1):
        def step(m, fixed=False):
            m.timeline.range(name, m.now, m.now + 9000 * (not fixed), kind)
            m.work(9000 * (not fixed))
            m.launches()
        return step

    def test_a_pause_is_priced_and_named_by_its_range(self):
        for name, kind in ("preprocess", 1), ("aten::sort", OPERATOR):
            self.assertIn(f'"{name}"', self.first(self.covered(name, kind), "host-work", 91, sampled=False)["detail"])

    def test_a_range_may_show_a_loader_or_a_compilation(self):
        for name, kind in (("data loading", "loader-wait"), ("enumerate(DataLoader)#next", "loader-wait"),
                           ("compile", "compile"), ("Torch-Compiled Region", "host-work"), ("upload data", "host-work")):
            with self.subTest(name):
                self.first(self.covered(name), kind, 91, sampled=False)

    def test_so_may_a_frame(self):
        def step(m, fixed=False):
            m.work(9000 * (not fixed))
            m.launch(m.legacy, 10, f"{py(10)} > {LOADER}", name="collate")
            m.launches()
        self.first(step, "loader-wait", 10, sampled=False)


class SlowSteps(HostCase):
    def slow(self, step):
        return [found for found in self.loop(step)["findings"] if found["kind"] == "slow-step"]

    def test_they_are_listed_with_the_rows_that_grew(self):
        def step(m):
            m.do({10: 50_000, 30: 90_000}.get(m.step, 0), "io", py(10), system_call="write")
            m.launches(25_000 if m.step == 30 else 5000)
            m.synchronize(at=py(20))
        (found,) = self.slow(step)
        self.assertEqual((found["count"], found["site"]["line"], found["saving_ns"]), (2, 10, None))
        self.assertAlmostEqual(found["cost_ns"], 160e6, delta=1e6)
        self.assertRegex(" ".join(self.report(self.timeline).split()),
                         r"step 30 \(115 ms\) and step 10 \(55.\d ms\).* writing at train.py:10, by 1[34]\d ms; GPU work, by 20.0 ms")

    def test_a_long_kernel_counts_in_its_own_step_when_the_next_is_queued(self):
        def step(m):
            m.launch(m.legacy, 45_000 if m.step == 20 else 5000, py(10))
        (found,) = self.slow(step)
        self.assertRegex(found["detail"], r"(?s)step 20 .*What grew in them: GPU work, by 40.0 ms")

    def test_uneven_steps_and_warm_up_are_not_slow(self):
        self.assertEqual(self.slow(lambda m: m.launches(5000 + 4000 * (m.step % 4 == 3))), [])
        self.assertEqual(self.slow(lambda m: m.launches(500_000 if m.step == 0 else 5000)), [])
        self.assertEqual(self.slow(lambda m: m.launches(300 if m.step == 20 else 50)), [])

    def test_one_among_many_is_minor(self):
        self.assertEqual([found["minor"] for found in self.slow(lambda m: m.launches(5000 + 6000 * (m.step == 20)))], [True])


class View(HostCase):
    def test_it_has_the_users_line_wherever_the_findings_are_kept(self):
        m = Sampled()
        m.timeline.sample("io", 5, 9, f"{py(10, 'load')} > read {SITE}/numpy/io.py:3", system_call="read")
        m.timeline.sample("running", 9, 11)
        for writable in True, False:
            path = self.save(m.timeline)
            path.chmod(0o644 if writable else 0o444)
            for _ in range(2):
                self.assertEqual([list(row.values()) for row in self.query(
                    path, "SELECT start_ns, end_ns, pid, tid, state, file, line, function FROM host_samples")],
                    [[5000, 9000, 100, 100, "io", "train.py", 10, "load"], [9000, 11000, 100, 100, "running", None, None, None]])

    def test_start_up_names_its_longest_import(self):
        def imports(m):
            load = "_find_and_load importlib.py:1"
            m.timeline.shared["string", ("text", "importlib.py")] = m.timeline.string("<frozen importlib._bootstrap>")
            for package, each in ("numpy", 200_000), ("torch", 900_000):
                m.do(each, "running", f"{py(1)} > {load} > <module> {SITE}/{package}/__init__.py:1"
                                      f" > {load} > <module> {SITE}/sympy/a.py:1")
        self.loop(Sampled.launches, setup=imports)
        self.assertRegex(self.report(self.timeline), r"Start-up took 1.10 s, (899|90\d) ms of it in `import torch`")
