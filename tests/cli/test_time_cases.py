"""Recordings of programs that others wrote: their steps, their window, and where its time goes."""

from budget import share, shown
from harness import SHARED, Case, needs_shared

MS = 1_000_000


@needs_shared
class Cases(Case):
    def load(self, name, steps, window_ms=None, warm_up=None):
        path = SHARED / "cases" / "recorded" / f"{name}.gputrace.gz"
        report = self.analyze(path)
        self.text = self.report(path)
        self.assertEqual(report["trace"]["steps"], steps)
        self.assertLess(len(self.text.splitlines()), 90, self.text)
        self.assertNotIn("nothing else to fix", self.text)
        if window_ms:
            self.assertAlmostEqual(report["window"]["duration_ns"], window_ms * MS, delta=0.05 * window_ms * MS)
        if warm_up is not None:
            self.assertEqual(report["window"]["warm_up_steps"], warm_up)
        return report

    def first(self, report):
        return report["findings"][0]["kind"], report["findings"][0]["site"]["line"]

    def test_jax_graph_fault_finished_no_step(self):
        report = self.load("jax_graph_fault", None)
        self.assertEqual((self.first(report), report["window"]["saving_ns"]), (("failed-call", 28), None))
        self.assertNotIn("save", self.text.replace("No saving", ""))

    def test_jx_idles_between_its_steps(self):
        report = self.load("jx", 310)
        self.assertEqual(self.first(report), ("host-work", 28))
        self.assertGreater(share(report, "host-work"), 0.5)
        self.assertNotIn(22, [found["site"]["line"] for found in shown(report) if found["bytes"] is None])

    def test_gpt2_is_launch_bound_and_its_upload_is_start_up(self):
        report = self.load("gpt2_eager", 30, 467)
        window = report["window"]
        self.assertAlmostEqual(window["gpu_busy_ns"] / window["steps"], 0.71 * MS, delta=0.01 * MS)
        self.assertEqual([found["kind"] for found in shown(report)], ["launch-bound"])
        self.assertEqual(window["saving_ns"], 0)

    def test_numpy_keeps_the_gpu_idle(self):
        report = self.load("numpy_between_launches", 60, 2570)
        self.assertEqual(self.first(report)[0], "host-work")
        self.assertAlmostEqual(share(report, "host-work"), 1 - 353 / 2570, delta=0.02)
        self.assertAlmostEqual(report["findings"][0]["saving_ns"], (2570 - 353) * MS, delta=80 * MS)

    def test_resnet_waits_between_its_last_line_and_its_first(self):
        report = self.load("resnet", 30, warm_up=1)
        row = report["budget"][0]
        self.assertEqual((row["from_site"]["line"], row["site"]["line"], row["finding"]), (24, 18, 1))
        self.assertAlmostEqual(share(report, "host-work", 18), 0.74, delta=0.05)
        window = report["window"]
        self.assertAlmostEqual(window["step_ns"] * (1 - window["saving_ns"] / window["duration_ns"]), 43 * MS, delta=5 * MS)
        self.assertLess(sum(found["window_saving_ns"] or 0 for found in shown(report)[1:]), 0.1 * window["duration_ns"])

    def test_comp_compiles_in_warm_up_and_twice_more(self):
        report = self.load("comp", 180, 22_400 - 9500, warm_up=1)
        self.assertIn("1 step of warm-up took 9.5", self.text)
        self.assertEqual(self.first(report), ("compile", 14))
        self.assertAlmostEqual(report["findings"][0]["budget_ns"], 12_100 * MS, delta=600 * MS)
        self.assertRegex(" ".join(self.text.split()), r"in step 60 and .* in step 120")

    def test_jax_recompiles_in_each_step(self):
        report = self.load("jax_recompile", 16, 3024)
        self.assertEqual((self.first(report), report["findings"][0]["count"]), (("compile", 23), 16))
        self.assertNotIn("keep the value as a JAX array", self.text)
        self.assertIn("energy()", report["findings"][0]["detail"])

    def test_autotune_searches_in_each_step(self):
        report = self.load("torch_autotune", 12, 2810 * 1.03)
        self.assertEqual([found["site"]["line"] for found in shown(report)], [16])
        self.assertIn("cudnn.benchmark", report["findings"][0]["fix"])

    def test_empty_cache_is_one_finding(self):
        report = self.load("torch_empty_cache", 40)
        window = report["window"]
        self.assertEqual([found["site"]["line"] for found in shown(report)], [26])
        self.assertAlmostEqual(window["saving_ns"], 73 * MS, delta=4 * MS)
        self.assertAlmostEqual(window["saving_ns"] / window["duration_ns"], 0.21, delta=0.01)

    def test_validation_names_its_setting(self):
        self.load("torch_validation", 150)
        self.assertIn("validate_args=False", self.text)

    def test_lit(self):
        self.assertGreater(share(self.load("lit", 61, warm_up=1), "launch-bound"), 0.5)

    def test_cupy_counts_the_outer_loop(self):
        self.assertGreater(share(self.load("cupy_library_waits", 12), "gpu-work"), 0.85)

    def test_thrust_sort_has_an_upload_and_a_temporary(self):
        report = self.load("thrust_sort", 100)
        priced = [found for found in shown(report) if found["window_saving_ns"]]
        self.assertEqual([found["site"]["line"] for found in priced], [29, 30])
        self.assertEqual(priced[0]["kind"], "slow-copy")

    def test_a_graph_is_not_told_to_become_one(self):
        report = self.load("already_a_graph", 1000)
        self.assertEqual((self.first(report), report["window"]["forecast_step_ns"]), (("explicit-sync", 41), None))
        self.assertNotIn("a CUDA graph", self.text)

    def test_a_profile_that_waits_for_its_loader(self):
        report = self.analyze(SHARED / "cases" / "public" / "dataloader-bound.json.gz")
        self.assertEqual((report["trace"]["steps"], self.first(report)[0]), (30, "loader-wait"))
        self.assertIn("8.20 s in 30 calls", report["findings"][0]["detail"])
        self.assertAlmostEqual(report["findings"][0]["saving_ns"], 4726 * MS, delta=0.1 * 4726 * MS)

    def test_migrations_whose_faults_were_not_recorded_are_not_called_minor(self):
        traces = SHARED / "traces" / "nsys"
        self.assertIn("[managed-thrashing]", self.report(traces / "managed-ping-pong.sqlite.gz"))
        self.assertIn("The GPU loses 38.9 ms", self.report(traces / "vecadd-managed-faulting.sqlite.gz"))
