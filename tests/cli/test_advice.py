"""Advice fits the evidence: the direction and memory of a copy, and whose line reads the value."""

import gzip
import shutil

import advice_cases
from harness import ROOT, SHARED, Case, needs_shared
from timeline import DEVICE, PAGEABLE, PINNED, Timeline

SITE = "/env/lib/python3.12/site-packages"
TORCH = f"@{SITE}/torch/lib/libtorch_python.so"
TO = f"torch::autograd::THPVariable_to() {TORCH}"
ITEM = f"torch::autograd::THPVariable_item() {TORCH}"


def waits(*calls, steps=1):
    """Each of `calls` is (stack, source, target): a copy and a synchronize behind a 1 ms kernel."""
    t, now = Timeline(), 0
    for step in range(steps):
        t.range("step", now, now + 2000 * len(calls))
        for at, source, target in calls:
            t.launch(now + 1, (now + 10, now + 1000), at="main app.py:1")
            t.copy("cudaMemcpyAsync", now + 20, now + 25, (now + 1001, now + 1003), source, target,
                   at=at)
            t.call("cudaStreamSynchronize", now + 30, now + 1006, at, stream=t.legacy)
            now += 2000
    t.launch(now, (now + 10, now + 1000), at="main app.py:1")
    return t


class Evidence(Case):
    def waits(self, timeline, *options):
        found = [f for f in self.analyze(timeline, *options)["findings"] if f["hidden"]]
        return sorted(found, key=lambda finding: finding["first_ns"])

    def test_one_line_that_copies_both_ways_gets_advice_for_each(self):
        at = f"move app.py:5 > {TO}"
        up, pinned, down = self.waits(waits((at, PAGEABLE, DEVICE), (at, PINNED, DEVICE),
                                            (at, DEVICE, PINNED)))
        self.assertIn("pin the host tensor", up["fix"])
        self.assertIn("pinned already", pinned["fix"])
        self.assertNotIn("pin_memory", pinned["fix"] + down["fix"])
        self.assertIn("synchronize on that before reading", down["fix"])

    def test_plain_cuda_is_told_by_direction_and_memory(self):
        for source, target, words in ((PAGEABLE, DEVICE, "with pinned memory. Do not change"),
                                      (PINNED, DEVICE, "pinned already. Do not change"),
                                      (DEVICE, PAGEABLE, "with pinned memory. Synchronize"),
                                      (DEVICE, PINNED, "pinned already. Synchronize")):
            t = Timeline()
            t.launch(0, (10, 1000))
            t.copy("cudaMemcpy", 20, 1010, (1001, 1005), source, target, at="main app.cu:5")
            self.assertIn(words, self.waits(t)[0]["fix"])

    def test_a_librarys_own_line_is_named_and_promises_nothing_unless_it_is_the_users(self):
        t = waits(*[(f"main app.py:5 > solve {SITE}/ode/core.py:{line} > {ITEM}", DEVICE, PINNED)
                    for line in (70, 90)], steps=4)
        found = self.waits(t)
        self.assertEqual([(f["site"]["line"], f["library_file"], f["library_line"], f["saving_ns"])
                          for f in found], [(5, "ode/core.py", line, None) for line in (70, 90)])
        self.assertEqual(self.analyze(t)["total"]["saving_ns"], 0)
        for finding in self.waits(t, "--user-code", "ode"):
            self.assertIn("keep the value on the GPU", finding["fix"])
            self.assertIsNotNone(finding["saving_ns"])

    def test_a_fix_under_one_line_removes_only_its_own_waits(self):
        fit = f"main app.py:5 > fit {SITE}/trainer/loop.py:9 > "
        scaler = fit + f"GradScaler._maybe_opt_step {SITE}/torch/amp/grad_scaler.py:371 > {ITEM}"
        check = fit + f"Distribution.__init__ {SITE}/torch/distributions/distribution.py:76 > {ITEM}"
        report = self.analyze(waits((scaler, DEVICE, PINNED), (check, DEVICE, PINNED), steps=10))
        savings = [f["saving_ns"] for f in report["findings"] if f["hidden"]]
        self.assertEqual(len(savings), 2)
        self.assertLess(max(savings), 0.7 * report["total"]["saving_ns"])

    def test_moving_a_model_can_be_avoided_only_if_it_recurs(self):
        module = f"{SITE}/torch/nn/modules/module.py"
        at = f"main app.py:5 > Module.to {module}:1384 > Module.to.<locals>.convert {module}:1370 > {TO}"
        once = waits((at, PAGEABLE, DEVICE), steps=2)
        self.assertIsNone(self.waits(once)[0]["saving_ns"])
        self.assertGreater(self.waits(waits((at, PAGEABLE, DEVICE), steps=8))[0]["saving_ns"], 0)

    def test_unloading_code_is_unavoidable_only_where_a_library_decides_it(self):
        for below, avoidable in ((" > cudnnBackendExecute @/lib/libcudnn_graph.so.9", False),
                                 (" > cufftDestroy @/lib/libcufft.so.12", True), ("", True)):
            t = Timeline()
            t.launch(0, (10, 1000))
            t.call("cuLibraryUnload", 20, 1010, "main app.cu:5" + below)
            [finding] = self.waits(t)
            self.assertEqual(finding["saving_ns"] is not None, avoidable)
            self.assertEqual(finding["fix"].startswith("none"), not avoidable)

    def test_only_a_copy_between_host_buffers_is_titled_so(self):
        for name, titled in (("cudaMemcpyAsync", True), ("cuMemcpyDtoHAsync", False)):
            t = Timeline()
            t.launch(0, (10, 1000))
            t.copy(name, 20, 1010, (1001, 1005), PINNED, PAGEABLE, at="main app.cu:5")
            self.assertEqual("both sides are host" in self.waits(t)[0]["title"], titled)

    def test_generated_code_is_not_the_users_wherever_it_lies(self):
        for name, line in (("c" + "j7o6vncy5twurdnmv" * 3, 5), ("compute_" + "x" * 44, 641),
                           ("torch_geometric.nn.conv.gcn_conv_GCNConv_propagate_19n_lhyo", 5)):
            at = f"main app.py:5 > call /scratch/cache/j7/{name}.py:641 > {ITEM}"
            self.assertEqual(self.waits(waits((at, DEVICE, PINNED)))[0]["site"]["line"], line)

    def test_code_from_exec_is_the_users_unless_a_library_calls_it(self):
        for outer, line in ((f"main app.py:5 > run {SITE}/torch/_inductor/heuristics.py:9 > ", 5), ("", 2)):
            t = waits((f"{outer}launcher string.py:2 > {ITEM}", DEVICE, PINNED))
            t.db.execute("UPDATE string SET text = '<string>' WHERE text = 'string.py'")
            self.assertEqual(self.waits(t)[0]["site"]["line"], line)

    def test_lightnings_batches_are_told_to_be_pinned_only_if_they_are_not(self):
        at = (f"main app.py:5 > Strategy.batch_to_device {SITE}/lightning/pytorch/strategy.py:280 > "
              f"batch_to {SITE}/lightning/fabric/utilities/apply_func.py:104 > {TO}")
        for source in (PAGEABLE, PINNED):
            [finding] = self.waits(waits((at, source, DEVICE)))
            self.assertEqual("pin_memory=True" in finding["fix"], source == PAGEABLE)

    def test_a_backward_pass_that_a_library_starts_belongs_to_the_users_line(self):
        t = Timeline()
        t.launch(0, (10, 1000), at=f"main app.py:5 > fit {SITE}/trainer/loop.py:9 > "
                                   f"Tensor.backward {SITE}/torch/_tensor.py:631")
        t.call("cudaStreamSynchronize", 20, 1010, f"torch::autograd::Engine::thread_main() {TORCH}",
               t.thread(), stream=t.legacy)
        self.assertEqual(self.waits(t)[0]["site"]["line"], 5)

    def test_operators_are_not_shown_as_calls(self):
        for function, shown in (("Scale::operator()(int) const", "in Scale()"),
                                ("operator()", "in a lambda or functor"),
                                ("Grid<int>& Grid<int>::operator=<float>(Grid<float>&)",
                                 "in Grid::operator=")):
            t = Timeline()
            t.launch(0, (10, 1000))
            t.call("cudaFree", 20, 1010, f"{function} app.cu:5", object=1)
            self.assertRegex(self.report(t, "--top", "5"), shown.replace("()", r"\(\)") + "[^(]")


class Recorded(Case):
    def unpack(self, source):
        path = self.dir / source.stem
        with gzip.open(source) as packed, open(path, "wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        return path

    def test_each_wait_gets_its_advice_and_following_it_removes_the_wait(self):
        for name in advice_cases.ADVICE:
            advice_cases.check(self, name, self.unpack(ROOT / f"tests/advice/{name}.gputrace.gz"))

    def case(self, name):
        self.path = self.unpack(SHARED / f"cases/recorded/{name}.gputrace.gz")
        return self.findings(self.path)

    def at(self, findings, line):
        found = [f for f in findings if f["site"]["line"] == line and f["hidden"]]
        self.assertTrue(found)
        return found

    @needs_shared
    def test_jax_is_not_blamed_for_its_own_streams_or_its_autotuner(self):
        for name in ("jx", "jax_recompile"):
            found = self.case(name)
            self.assertEqual([f for f in found if f["kind"] == "no-overlap"], [])
            hidden = [f for f in found if f["hidden"]]
            self.assertEqual({(f["title"], f["saving_ns"]) for f in hidden},
                             {("XLA times kernels while it compiles", None)})

    @needs_shared
    def test_resnet(self):
        [move] = self.at(self.case("resnet"), 11)
        self.assertEqual((move["saving_ns"], "pin" in move["fix"]), (None, False))

    @needs_shared
    def test_torch_autotune(self):
        for finding in self.at(self.case("torch_autotune"), 16):
            self.assertIn("cudnn.benchmark = False", finding["fix"])

    @needs_shared
    def test_torch_empty_cache(self):
        found = self.case("torch_empty_cache")
        [free] = self.at(found, 26)
        self.assertIn("do not call torch.cuda.empty_cache()", free["fix"])
        self.assertEqual({f["fix"] for f in found if f["kind"] == "alloc-churn"}, {free["fix"]})

    @needs_shared
    def test_torch_validation(self):
        found = self.case("torch_validation")
        for finding in self.at(found, 17) + self.at(found, 19):
            self.assertIn("validate_args=False", finding["fix"])

    @needs_shared
    def test_lit(self):
        found = {f["library_file"].split("/")[-1]: f for f in self.at(self.case("lit"), 35)}
        self.assertIn("prog_bar=False", found["result.py"]["fix"])
        self.assertLess(found["result.py"]["saving_ns"], 10_000_000)
        self.assertIn("moves a model", found["module.py"]["title"])
        self.assertIsNone(found["module.py"]["saving_ns"])

    @needs_shared
    def test_cupy_library_waits(self):
        found = self.case("cupy_library_waits")
        self.assertIn("cupy.where", self.at(found, 24)[0]["fix"])
        for line in (25, 26, 28):
            [finding] = self.at(found, line)
            self.assertIn("not your code", finding["fix"])
            self.assertIsNone(finding["saving_ns"])

    @needs_shared
    def test_thrust_sort(self):
        found = self.case("thrust_sort")
        [upload] = [f for f in self.at(found, 29) if f["hidden"]]
        self.assertEqual(upload["via"], "thrust::device_vector::operator=")
        self.assertIn("uploads from pageable memory", upload["title"])
        self.assertNotIn("par_nosync", upload["fix"])
        [fix] = {f["fix"] for f in found if f["site"]["line"] == 30 and f["kind"] not in ("launch-bound", "slow-step")}
        self.assertIn("caching allocator", fix)

    @needs_shared
    def test_comp(self):
        found = self.case("comp")
        self.assertEqual({f["site"]["file"] for f in found if f["hidden"]}, {"comp.py"})
        self.assertEqual({f["site"]["line"] for f in found if "times the kernels" in f["title"]},
                         {14, 16})
        self.assertNotRegex(self.report(self.path, "--top", "50"), r"[a-z2-7]{52}|eval_frame")
