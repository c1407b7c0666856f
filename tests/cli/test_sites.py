"""Whose line a wait is, which kind that makes it, and the advice that goes with it."""

from harness import Case
from timeline import OPERATOR, Timeline

CUDART = "cudaFree @/usr/local/cuda/lib64/libcudart.so.13"
PYTHON = "_PyEval_EvalFrameDefault ceval.c:9 @/usr/bin/python3.12"
PACKAGES = "/home/u/env/lib/python3.12/site-packages"
TORCH = f"@{PACKAGES}/torch/lib/libtorch_python.so"
THRUST = "/usr/local/cuda/include/thrust/device_vector.h:9"


def waiting(at, call="cudaFree"):
    t = Timeline()
    t.launch(0, (10, 1000))
    t.call(call, 100, 1010, at, object=1, stream=t.legacy)
    return t


class Sites(Case):
    def blame(self, t, *options):
        (f,) = [f for f in self.analyze(t, *options)["findings"] if f["blocked_ns"]]
        self.fix = f["fix"]
        return f["kind"], f["via"], f["site"]["function"], f["site"]["line"]

    def test_the_innermost_line_of_the_user_is_blamed(self):
        t = waiting(f"main app.cu:5 > ns::solve(int, float*) app.cu:30 > {CUDART}")
        self.assertEqual(self.blame(t), ("free-sync", None, "ns::solve", 30))

    def test_a_static_runtime_is_no_library(self):
        t = waiting("main app.cu:5 > cudaFree > ? > libcudart_static_0a1b")
        self.assertEqual(self.blame(t), ("free-sync", None, "main", 5))

    def test_a_library_is_named_by_its_entry_point(self):
        t = waiting(f"main app.cu:5 > solve @/home/u/libt.so > inner @/home/u/libt.so > {CUDART}")
        self.assertEqual(self.blame(t), ("free-sync", "solve", "main", 5))
        self.assertIn("workspace", self.fix)

    def test_options_move_the_border(self):
        t = waiting("main /home/u/app.cu:5 > solve /home/u/vendor/t.cu:7")
        self.assertEqual(self.blame(t)[3], 7)
        self.assertEqual(self.blame(t, "--library", "vendor"), ("free-sync", "solve", "main", 5))
        self.assertEqual(self.blame(t, "--library", "vend")[3], 7)
        self.assertEqual(self.blame(t, "--library", "vendor", "--user-code", "vendor/t.cu")[3], 7)
        t = waiting(f"<module> run.py:1 > train {PACKAGES}/mine/loop.py:8")
        self.assertEqual(self.blame(t)[3], 1)
        self.assertEqual(self.blame(t, "--user-code", f"{PACKAGES}/mine")[3], 8)

    def test_a_destructor_is_blamed_on_the_line_where_the_object_dies(self):
        t = waiting("step app.cu:13 > thrust::THRUST_300_NS::device_vector<float, A<float> >::"
                    f"~device_vector() {THRUST} > {CUDART}")
        self.assertEqual(self.blame(t), ("destructor-sync", "~device_vector", "step", 13))
        self.assertIn("thrust::mr", self.fix)
        t = waiting("step app.cu:13 > Buffer::~Buffer() buffer.h:4", "cudaDeviceSynchronize")
        self.assertEqual(self.blame(t), ("destructor-sync", "~Buffer", "step", 13))

    def test_a_python_finalizer_is_a_destructor(self):
        t = waiting(f"train train.py:9 > {PYTHON} > Plan.__del__ {PACKAGES}/fft/plan.py:3")
        self.assertEqual(self.blame(t), ("destructor-sync", "Plan.__del__", "train", 9))

    def test_item_is_a_library_sync_with_pytorchs_fix(self):
        t = waiting(f"train train.py:42 > {PYTHON} > torch::autograd::THPVariable_item(_object*) "
                    + TORCH, "cudaStreamSynchronize")
        self.assertEqual(self.blame(t), ("library-sync", "Tensor.item", "train", 42))
        self.assertIn("loss.detach()", self.fix)

    def test_a_synchronize_that_the_user_asks_for_is_explicit(self):
        t = waiting(f"train train.py:42 > synchronize {PACKAGES}/torch/cuda/__init__.py:9",
                    "cudaDeviceSynchronize")
        self.assertEqual(self.blame(t), ("explicit-sync", "torch.cuda.synchronize", "train", 42))
        self.assertEqual(self.blame(waiting(None, "cudaDeviceSynchronize"))[0], "explicit-sync")

    def test_cupy_in_an_environment_named_after_pytorch_gets_cupys_fix(self):
        t = waiting("run run.py:3 > __pyx_pw_4cupy_5_core_4core_13_ndarray_base_163get "
                    "@/opt/torch/lib/python3.12/site-packages/cupy/_core/core.so", "cudaMemcpy")
        self.assertEqual(self.blame(t), ("blocking-copy", "cupy.ndarray.get", "run", 3))
        self.assertIn("cupyx.empty_pinned", self.fix)

    def test_the_backward_thread_belongs_to_the_backward_line_and_its_node(self):
        t = Timeline()
        t.launch(0, (10, 1000), at=f"train train.py:7 > Tensor.backward {PACKAGES}/torch/_tensor.py:5")
        t.call("cudaStreamSynchronize", 100, 1010, thread=t.thread(), stream=t.legacy,
               at=f"torch::autograd::Engine::thread_main() {TORCH} > "
                  f"torch::autograd::generated::IndexBackward0::apply() {TORCH}")
        self.assertEqual(self.blame(t), ("library-sync", "IndexBackward0", "train", 7))

    def test_a_librarys_own_thread_is_named_by_the_library(self):
        module = f"@{PACKAGES}/jaxlib/xla.so"
        t = waiting(f"? @/lib/libc.so.6 > ThreadFn {module} > Profile {module}", "cuStreamSynchronize")
        self.assertEqual(self.blame(t), ("library-sync", "xla.so", None, None))

    def test_a_launch_is_not_blamed_on_the_kernels_own_line(self):
        t = Timeline()
        t.launch(0, (10, 1000), at="main app.cu:9 > relax(float*) app.cu:2 > "
                                   "__device_stub__Z5relaxPf(float*) /tmp/a.cudafe1.stub.c:1")
        t.free(100, 1, "main app.cu:10", end=1010)
        self.assertIn("It waited for kernel (app.cu:9).", self.report(t))

    def test_without_a_stack_the_range_or_operator_is_the_site(self):
        t = waiting(None, "cudaStreamSynchronize")
        t.range("step 12", 0, 2000)
        self.assertEqual(self.blame(t), ("explicit-sync", None, "step", None))
        t.range("aten::item", 50, 1500, OPERATOR)
        t.range("aten::_local_scalar_dense", 50, 1400, OPERATOR)
        self.assertEqual(self.blame(t), ("library-sync", "aten::item", "aten::item", None))

    def test_a_stripped_program_gets_its_module_an_offset_and_a_hint(self):
        text = self.report(waiting(f"? > {CUDART}"))
        self.assertIn("1. app+0x1000: ", text)
        self.assertIn("Build it with -g", text)
