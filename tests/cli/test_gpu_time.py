"""Where the GPU's own time goes, what a graph would gain, and the commands that show and guard it."""

import gzip
import json
from collections import Counter
from decimal import Decimal

from harness import RECORDINGS, ROOT, SHARED, Case, needs_shared
from machine import FULL, Machine, line
from timeline import OPERATOR, Timeline

STEPS = 20
PACKAGES = "/env/lib/python3.12/site-packages"
TORCH = f"{PACKAGES}/torch"


def loop(step, steps=STEPS):
    m = Machine()
    m.own = m.stream()
    for m.step in range(steps):
        start = m.now
        step(m)
        m.timeline.range("step", start, m.now)
    m.finish()
    return m.timeline


def small_kernels(m, count=20, at=10):
    for number in range(count):
        m.work(30)
        m.launch(m.own, 4, line(at), name=f"kernel{number}")


class TopCase(Case):
    def top(self, trace, *options):
        return json.loads(self.gputrace("top", "--json", *options, self.save(trace)).stdout)["rows"]


class Top(TopCase):
    @staticmethod
    def training(m):
        forward = f"<module> train.py:5 > Linear.forward {TORCH}/nn/modules/linear.py:9"
        m.timeline.range("aten::linear", m.now, m.now + 7, OPERATOR)
        m.timeline.range("aten::addmm", m.now + 0.5, m.now + 6.5, OPERATOR)
        m.launch(m.legacy, 300, forward, FULL, "product")
        m.work(2)
        m.launch(m.legacy, 500, f"<module> train.py:6 > backward {TORCH}/autograd/__init__.py:3 > "
                 f"at::_ops::add__Tensor::call() @{TORCH}/lib/libtorch_cpu.so", FULL, "product")
        m.copy(m.legacy, 100, "<module> train.py:7")

    def test_each_way_of_summing_has_all_the_time(self):
        path = self.save(loop(self.training))
        steps = self.analyze(path)["window"]["steps"]
        for by, expected in (("line", [6, 5, 7]), ("operator", ["aten::add_", "aten::addmm", None]),
                             ("kernel", ["product", "product", "(copy)"]), ("module", [None, "Linear", None])):
            rows = self.top(path, "--by", by)
            self.assertEqual([row["site"]["line"] if by == "line" else row[by] for row in rows], expected)
            self.assertEqual([(row["ns"], row["count"], row["backward"]) for row in rows],
                             [(us * 1000 * steps, steps, us == 500) for us in (500, 300, 100)])
        self.assertEqual([(row["site"]["line"], row["operator"], row["module"]) for row in self.analyze(path)["gpu_lines"]],
                         [(6, "aten::add_", None), (5, "aten::addmm", "Linear"), (7, None, None)])
        self.assertRegex(self.report(path), r"GPU's own time.*\n +500 us +56% +1 x +train.py:6 +backward, product\n")
        self.assertEqual(self.query(path, "SELECT sum(ns) AS ns FROM gpu_lines"), [{"ns": 900_000 * steps}])

    def test_what_a_trace_lacks_is_refused(self):
        path = self.save(loop(self.training))
        self.refused("top", "--host", path, saying="no samples")
        self.refused("top", "--by", "layer", path, saying="--by takes")
        self.refused("top", "--host", "--by", "kernel", path, saying="by line only")
        self.refused("top", ROOT / "tests/formats/2.gputrace.gz", saying="--host shows")
        self.assertIsNone(self.analyze(Timeline(recorded=["calls"], mode="light"))["gpu_lines"])

    def test_the_host_counts_only_the_main_threads_waits(self):
        t = Timeline()
        other = t.host_thread(7)
        t.sample("sleep", 0, 900, line(10))
        t.sample("lock", 0, 500, line(20), other)
        t.sample("running", 500, 800, line(21), other)
        self.assertEqual([(row["site"]["line"], row["state"], row["ns"]) for row in self.top(t, "--host")],
                         [(10, "sleep", 900_000), (21, "running", 300_000)])

    def test_names_stay_text(self):
        text = self.gputrace("top", self.save(loop(lambda m: m.launch(m.legacy, 99, name="a\x1b[2J\nb")))).stdout
        self.assertEqual((len(text.split("\x1b")), text.count("\nb")), (1, 0))

    def test_gpt2_has_its_lines(self):
        rows = self.top(RECORDINGS / "gpt2-gpu-bound.gputrace.gz")
        self.assertGreater(sum(row["ns"] for row in rows if row["site"]), 0.98 * sum(row["ns"] for row in rows))
        self.assertEqual([row["backward"] for row in rows[:2]], [True, False])

    def test_the_report_names_operators_where_they_were_recorded(self):
        self.assertIn("By operator: 41% in aten::cudnn_convolution, 32% in ", self.report(RECORDINGS / "torch-models-resnet.gputrace.gz"))
        self.assertNotIn("By operator", self.report(self.save(loop(self.training))), "the copy has none")

    @needs_shared
    def test_operators_agree_with_the_profilers_own_links(self):
        path = SHARED / "traces" / "kineto" / "resnet-fractional-us.json.gz"
        events = json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)["traceEvents"]
        operators = {event["args"]["External id"]: event["name"] for event in events if event.get("cat") == "cpu_op"}
        truth, ours = Counter(), Counter()
        for event in events:
            if event.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset"):
                truth[operators.get(event["args"]["External id"])] += int(1000 * event["dur"])
        for row in self.top(path, "--by", "operator"):
            ours[row["operator"]] += row["ns"]
        for name, ns in truth.most_common(10):
            self.assertAlmostEqual(ours[name], ns, delta=0.03 * ns, msg=name)


class Waste(TopCase):
    def waste(self, step, pool=False, capability=90):
        timeline = loop(step)
        if pool:
            timeline.add("pool", process=1, device=1, kind=2)
        timeline.db.execute("UPDATE device SET capability = ?", [capability])
        return self.top(timeline, "--by", "kernel")[0]["waste"]

    def test_a_small_grid(self):
        self.assertIn("1 block, for 100", self.waste(lambda m: m.launch(m.legacy, 900)))
        self.assertIsNone(self.waste(lambda m: m.launch(m.legacy, 900, blocks=60)))
        self.assertIsNone(self.waste(lambda m: m.launch(m.legacy, 5)), "too short to gain")
        self.assertIsNone(self.waste(lambda m: m.launch(m.legacy, 900, name="ncclDevKernel_AllReduce")))

    def test_small_grids_side_by_side(self):
        def step(m):
            m.streams = getattr(m, "streams", None) or [m.stream() for _ in range(4)]
            for stream in m.streams:
                m.launch(stream, 900)
        self.assertIsNone(self.waste(step))

    def test_products_in_fp32(self):
        def product(name, at=line(1)):
            return lambda m: m.launch(m.legacy, 900, at, FULL, name)
        fp32 = product("ampere_sgemm_128x64_tn")
        self.assertIn("allow_tf32", self.waste(fp32, pool=True))
        self.assertIsNone(self.waste(fp32), "no framework has the setting")
        self.assertIsNone(self.waste(fp32, pool=True, capability=75))
        self.assertIsNone(self.waste(product("sm90_xmma_gemm_f32f32_tf32f32_f32_tn"), pool=True))
        self.assertIsNone(self.waste(product("ampere_sgemm_64x64", f"Conv2d.forward {TORCH}/nn/modules/conv.py:9"), pool=True))


class Capture(Case):
    def blockers(self, step):
        self.result = self.analyze(loop(step))
        return [(row["reason"], row["site"]["line"]) for row in self.result["capture_blockers"]]

    def test_the_forecast_is_the_gpus_own_time(self):
        self.assertEqual(self.blockers(lambda m: (small_kernels(m), small_kernels(m, 5, 11))), [])
        found = self.result["findings"][0]
        self.assertEqual((found["kind"], found["forecast_step_ns"]), ("launch-bound", self.result["window"]["forecast_step_ns"]))
        self.assertAlmostEqual(found["forecast_step_ns"], 100_000, delta=5000)
        self.assertIn("25 launches: 20 at app.cu:10, 5 at app.cu:11", found["detail"])

    def test_steps_that_capture(self):
        def logging(m):
            small_kernels(m)
            if m.step % 10 == 9:
                m.copy(m.legacy, 2, line(20), name="cudaMemcpy")
        for step in (lambda m: (small_kernels(m), m.synchronize(at=line(20))), logging,
                     lambda m: (small_kernels(m), m.launch(m.legacy, 4, "<module> train.py:20")),
                     lambda m: (m.copy(m.own, 2, line(20), upload=True), small_kernels(m))):
            self.assertEqual(self.blockers(step), [])
            self.assertIn("nothing that blocks", self.result["findings"][0]["detail"])

    def test_steps_that_do_not(self):
        for reason, middle in (("wait", lambda m: m.synchronize(at=line(20))),
                               ("wait", lambda m: m.copy(m.legacy, 2, line(20), name="cudaMemcpy")),
                               ("stream", lambda m: m.launch(m.legacy, 4, line(20))),
                               ("allocation", lambda m: m.malloc(line(20))),
                               ("difference", lambda m: m.launch(m.own, 4, line(20), blocks=1 + m.step % 3)),
                               ("difference", lambda m: small_kernels(m, m.step % 2, 20))):
            self.assertEqual(self.blockers(lambda m, middle=middle: (small_kernels(m), middle(m), small_kernels(m, at=11))),
                             [(reason, 20)])
            (found,) = [found for found in self.result["findings"] if found["kind"] == "launch-bound"]
            self.assertIn("stays outside: app.cu:20", found["detail"])

    def test_a_wait_that_a_library_leaves_out_of_a_capture(self):
        for function, blockers in ("find_packed_sequence_indices", []), ("create_causal_mask", [("wait", 20)]):
            at = f"<module> train.py:20 > {function} {PACKAGES}/transformers/masking_utils.py:9"
            self.assertEqual(self.blockers(lambda m, at=at: (small_kernels(m), m.synchronize(at=at), small_kernels(m))), blockers)
            (found,) = [found for found in self.result["findings"] if found["kind"] == "launch-bound"]
            self.assertEqual("transformers 5 leaves out its own wait under train.py:20" in found["detail"], not blockers)

    def test_such_a_wait_does_not_rule_out_the_advice(self):
        self.assertIn("reduce-overhead", self.findings(RECORDINGS / "torch-models-gpt2.gputrace.gz")[0]["fix"])

    def test_an_optimizer_that_is_not_capturable(self):
        adam = f"_multi_tensor_adam {TORCH}/optim/adam.py:9 > "
        for caller, overload, blockers in (adam, "ScalarList", [("setting", 20)]), (adam, "Scalar", []), ("", "ScalarList", []):
            at = f"<module> train.py:20 > {caller}at::_ops::_foreach_addcdiv__{overload}::call() @{TORCH}/lib/libtorch_cpu.so"
            self.assertEqual(self.blockers(lambda m, at=at: (small_kernels(m), m.launch(m.own, 4, at))), blockers)
            self.assertEqual("train.py:20 steps an optimizer that needs capturable=True" in self.result["findings"][0]["detail"], bool(blockers))

    def test_a_graph_gets_no_forecast(self):
        report = self.analyze(RECORDINGS / "graph-replay-replay.gputrace.gz")
        self.assertEqual((report["window"]["forecast_step_ns"], report["capture_blockers"]), (None, None))

    @needs_shared
    def test_gpt2_as_a_graph(self):
        report = self.analyze(SHARED / "cases" / "recorded" / "gpt2_eager.gputrace.gz")
        self.assertAlmostEqual(report["findings"][0]["forecast_step_ns"], 850_000, delta=0.15 * 850_000)
        self.assertEqual(report["capture_blockers"], [], "the step did capture")


class Gates(Case):
    def check(self, rule, trace, status):
        (self.dir / "rules").write_text(rule)
        done = self.gputrace("check", "--rules", "rules", self.save(trace), status=status)
        return done.stdout + done.stderr

    def test_budgets_for_a_step(self):
        path = self.save(loop(small_kernels))
        for rule in "max-step 0.73 ms", "max-step 730us", "MAX-STEP 1 s", "max-launches 20":
            self.check(rule, path, 0)
        self.assertIn("takes 720 us, 20.0 us over", self.check("max-step 700 µs", path, 1))
        self.assertIn("20 launches, 1 over", self.check("max-launches 19", path, 1))
        for rule in "max-step 5", "max-step 1,5 ms", "max-step -1 ms", "max-launches 1,200", "max-launches":
            self.assertIn("is not a", self.check(rule, path, 2))

    def test_without_steps_neither_passes(self):
        for rule in "max-step 1 s", "max-launches 100":
            t = Timeline()
            t.launch(0, (10, 20))
            self.assertIn("no steps", self.check(rule, t, 1))

    def test_diff_compares_a_step_whatever_their_number(self):
        def step(work, host):
            return lambda m: (m.work(host), m.launch(m.legacy, work, line(10 if host else 15), name="slow"),
                              m.launch(m.legacy, 100, line(11), name="same"), m.synchronize())
        paths = self.save(loop(step(900, 2000))), self.save(loop(step(300, 0), 2 * STEPS))
        time = json.loads(self.gputrace("diff", "--json", *paths).stdout)["time"]
        self.assertEqual([list(row.values()) for row in time["kernels"]], [["slow", 900_000, 300_000], ["same", 100_000, 100_000]])
        self.assertEqual((time["per_step"], time["budget"][0]["after_ns"]), (True, 0))
        self.assertEqual(time["gpu_lines"][0], {"name": "app.cu:15", "before_ns": 900_000, "after_ns": 300_000})
        text = self.gputrace("diff", *paths).stdout
        self.assertRegex(text, r"by kernel, in a step:\n +900 us -> +300 us +slow\n$")
