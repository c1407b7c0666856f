"""The views into pools and OpenACC, on the stand-ins."""

import os
import shutil
import subprocess
import sys
import unittest

import pythons
import standin
from harness import BUILD, ROOT, SANITIZED
from pool_cases import MIB, PoolCase

ANNOUNCE = standin.FOLDER / "announce"
PACKAGES = ROOT / "tests" / "pools" / "packages"
OWNER = "SELECT {} FROM memory_event e JOIN stacks s USING (stack) WHERE e.kind = 11 AND {}"
needs_plain_build = unittest.skipIf(SANITIZED, "the program is not built with the sanitizers")


@standin.needs_standin
class Header(PoolCase):
    def test_regions_pieces_refusals_and_checkpoints(self):
        self.record(ANNOUNCE, "pieces")
        self.assertEqual(self.done.stdout, "region 1, errno kept\n")
        self.assertEqual(self.rows("""SELECT p.name, ordinal, bytes, alignment
                                        FROM pool p JOIN device d ON d.id = p.device"""),
                         [("it's a \"segment\"", 1, MIB, 256)])
        self.assertEqual(self.pieces(), f"+256 +512 -256 refused {MIB} -512")
        self.assertEqual(self.column("SELECT requested_bytes FROM allocations WHERE pool NOT NULL "
                                     "ORDER BY id"), [100, 512, MIB - 1])
        self.assertEqual(self.rows("SELECT reserved_bytes, used_bytes FROM pool_sample ORDER BY id"),
                         [(MIB, 0), (MIB, 512), (0, 0)])
        self.assertEqual(self.rows("SELECT name, kind FROM ranges ORDER BY id"),
                         [("before CUDA", "checkpoint"), ("refused", "checkpoint")])

    def test_the_stack_has_the_allocator_and_its_caller(self):
        self.record(ANNOUNCE, "pieces")
        functions = self.column(OWNER.format("function", "action = 1 AND bytes = 256 ORDER BY depth"))
        self.assertEqual(functions[functions.index("hand_out"):][:2], ["hand_out", "pieces"])

    def test_misuse_leaves_the_books_balanced(self):
        self.record(ANNOUNCE, "misuse")
        self.assertEqual(self.pieces(), "+256 -256 +512 -512")

    def test_threads(self):
        self.record(ANNOUNCE, "threads")
        self.assertEqual(self.rows("SELECT count(*), count(end_ns), count(DISTINCT address) "
                                   "FROM allocations WHERE kind = 'piece'"), [(8000, 8000, 4)])

    def test_a_child_does_not_write_into_its_parents_region(self):
        self.record(ANNOUNCE, "forked")
        self.assertEqual(self.rows("SELECT pool, device, bytes FROM allocations WHERE kind = 'piece' "
                                   "ORDER BY id"),
                         [("host", None, 10), ("it's a \"segment\"", 1, 30)])

    def test_untraced_it_does_nothing(self):
        for library in ["", self.dir / "absent.so", standin.INJECT]:
            done = subprocess.run([ANNOUNCE, "pieces"], capture_output=True, text=True, cwd=self.dir,
                                  env={**self.env, "GPUTRACE_LIBRARY": str(library)}, check=True)
            self.assertEqual(done.stdout + done.stderr, "region 0, errno kept\n")
        self.assertEqual(os.listdir(self.dir), [])

    def test_it_builds_alone_and_strictly(self):
        (self.dir / "use.c").write_text(
            '#include <gputrace.h>\nint main(void) { gputrace_checkpoint("x"); return 0; }\n')
        for compiler, *flags in [("cc", "-std=c99"), ("cc", "-std=c99", "-DGPUTRACE_DISABLE"),
                                 ("clang", "-std=c11"),
                                 ("c++", "-xc++", "-std=c++11", "-Wold-style-cast",
                                  "-Wzero-as-null-pointer-constant")]:
            if shutil.which(compiler):
                with self.subTest(compiler, flags=flags):
                    subprocess.run([compiler, *flags, "-Wall", "-Wextra", "-Wpedantic", "-Werror",
                                    "-Wconversion", "-I", BUILD / "include", "use.c", "-o", "use"],
                                   cwd=self.dir, check=True)
                    subprocess.run(self.dir / "use", check=True)


@standin.needs_standin
class NvtxMemory(PoolCase):
    def test_heaps_and_regions(self):
        self.record(ANNOUNCE, "nvtx")
        if self.done.stdout:
            self.skipTest(self.done.stdout)
        self.assertEqual(self.rows("SELECT name, bytes FROM pool"),
                         [("arena", MIB), ("unnamed region", 2 * MIB)])
        self.assertEqual(self.pieces(), "+10 +20 -20 -10 +15 -15 +100 +200 -100 -200 +1000 +2000")


class PythonCase(PoolCase):
    python = sys.executable

    def run_python(self, source, **options):
        (self.dir / "train.py").write_text(source)
        settings = {"PYTHONPATH": PACKAGES, "FAKE_CUDART": standin.CUDART,
                    "FAKE_C10_CUDA": standin.FOLDER / "libc10_cuda.so", **options}
        self.record(self.python, "train.py", **settings)

    def owner_lines(self):
        return self.column(OWNER.format("line", "file LIKE '%train.py' ORDER BY e.id"))


@standin.needs_standin
@needs_plain_build
class PyTorch(PythonCase):
    SCRIPT = ("import torch\n"
              "a = torch.empty(3 << 20)\n"
              "b = torch.empty(512)\n"
              "torch.free(a)\n"
              "a = torch.empty(1024)\n"
              "torch.free(b)\n"
              "torch._C.cache.cache_empty()\n"
              "print(torch._C.cache.reported_bytes())\n")

    def test_blocks_have_their_python_lines(self):
        self.run_python(self.SCRIPT)
        self.assertEqual(self.pieces(), f"+{3 * MIB} +512 -{3 * MIB} +1024 -512")
        self.assertEqual(self.owner_lines(), [2, 3, 5])
        self.assertEqual(self.reserved_mib(), [4, 6, 4])
        self.assertEqual(self.done.stdout, "1024\n")

    def test_the_options(self):
        for options, inside in [(["--no-pools"], 0), (["--light"], 0), (["--light", "--pools"], 1)]:
            self.run_python(self.SCRIPT, options=options)
            self.assertEqual(self.column("SELECT count(*) FROM pool"), [inside], options)

    def test_it_may_be_imported_after_cuda_has_started(self):
        self.run_python(f"import ctypes; ctypes.CDLL({str(standin.CUDART)!r}).cudaFree(None);"
                        + self.SCRIPT)
        self.assertEqual(self.owner_lines(), [2, 3, 5])

    def test_another_buffer_is_not_taken_for_a_segment(self):
        self.run_python("import ctypes, torch\n"
                        "cuda, own = torch._C.cache, ctypes.c_void_p()\n"
                        "cuda.cudaMalloc(ctypes.byref(own), 2 << 20)\n"
                        "torch.empty(2 << 20)\n"
                        "cuda.cudaFree(own)\n")
        self.assertEqual(self.reserved_mib(), [2])

    def test_a_refusal_has_its_limit(self):
        refuse = "torch.empty(3 << 30); torch.empty(2 << 30); print(torch._C.cache.reported_bytes())"
        self.run_python("import torch; torch._C._cuda_setMemoryFraction(0.25, 0)\n" + refuse)
        self.assertEqual(self.pieces(), f"+{3 << 30} refused {2 << 30}")
        self.assertEqual(self.done.stdout, f"{5 << 30}\n")
        last = "SELECT used_bytes, limit_bytes FROM pool_sample ORDER BY id DESC LIMIT 1"
        self.assertEqual(self.rows(last), [(3 << 30, 4 << 30)])
        self.run_python("import torch\n" + refuse,
                        PYTORCH_CUDA_ALLOC_CONF="max_split_size_mb:9,per_process_memory_fraction:0.5")
        self.assertEqual(self.rows(last), [(3 << 30, 8 << 30)])


@standin.needs_standin
@needs_plain_build
class CuPy(PythonCase):
    SCRIPT = ("import threading, cupy; pool = cupy.get_default_memory_pool()\n"
              "a = pool.malloc((4 << 20) - 100)\n"
              "pool.malloc(0)\n"
              "thread = threading.Thread(target=pool.free, args=[a]); thread.start(); thread.join()\n"
              "pool.free(pool.malloc(4 << 20))\n"
              "pool.limit = 5 << 20; pool.malloc(2 << 20)\n"
              "pool.free_all_blocks()\n")

    def test_arrays_have_their_python_lines_on_any_thread(self):
        self.run_python(self.SCRIPT, options=["--pools"])
        self.assertEqual(self.pieces(), f"+{4 * MIB} -{4 * MIB} " * 2 + f"refused {2 * MIB}")
        self.assertEqual(self.owner_lines(), [2, 5, 6])
        self.assertEqual(self.column("SELECT min(requested_bytes) FROM memory_event"), [4 * MIB - 100])
        self.assertEqual(self.reserved_mib(), [4, 4, 0])
        self.assertEqual(self.column("SELECT max(limit_bytes) FROM pool_sample"), [5 * MIB])

    def test_it_takes_the_option(self):
        self.run_python(self.SCRIPT + "print(cupy.cuda.memory_hook.get_memory_hooks())")
        self.assertEqual((self.pieces(), self.done.stdout), ("", "{}\n"))

    def test_the_program_keeps_its_path_and_its_sitecustomize(self):
        (self.dir / "site").mkdir()
        (self.dir / "site" / "sitecustomize.py").write_text("OWN = True")
        script = ("import sys; print(sys.path, sys.modules['sitecustomize'].OWN)\n"
                  "print({'ctypes', 'gputrace'} & set(sys.modules))\n")
        path = f"{self.dir / 'site'}:{PACKAGES}"
        self.run_python(script + self.SCRIPT, PYTHONPATH=path)
        untraced = subprocess.run([self.python, "train.py"], cwd=self.dir, text=True, check=True,
                                  env={**self.env, "PYTHONPATH": path, "FAKE_CUDART": standin.CUDART},
                                  capture_output=True)
        self.assertEqual(self.done.stdout, untraced.stdout)


class Adapters:
    """The tests whose outcome depends on the interpreter."""

    SCRIPT = CuPy.SCRIPT
    test_cupy = CuPy.test_arrays_have_their_python_lines_on_any_thread
    test_sitecustomize = CuPy.test_the_program_keeps_its_path_and_its_sitecustomize


pythons.for_each(globals(), PythonCase, Adapters,
                 decorate=lambda case: standin.needs_standin(needs_plain_build(case)))


@standin.needs_standin
@needs_plain_build
class OpenAcc(PoolCase):
    SOURCE = """int cudaFree(void *); float v[100];
        int main(void) {
            cudaFree(0);
            #pragma acc data copy(v)
            {
                #pragma acc parallel loop
                for (int i = 0; i < 100; i++) v[i]++;
                #pragma acc update self(v)
            }
            #pragma acc enter data copyin(v)
            return 0;
        }"""

    def ranges(self, *flags):
        """With GCC's own runtime, on its host device."""
        (self.dir / "solve.c").write_text(self.SOURCE)
        command = ["gcc", *flags, "-fopenacc", "-foffload=disable", "solve.c", "-o", "solve",
                   standin.CUDART, f"-Wl,-rpath,{standin.FOLDER}"]
        if not shutil.which("gcc") or subprocess.run(command, cwd=self.dir, check=False).returncode:
            self.skipTest("there is no GCC with OpenACC")
        self.record("./solve", ACC_DEVICE_TYPE="host")
        return self.query(self.trace, "SELECT * FROM ranges WHERE kind = 'openacc' ORDER BY start_ns")

    def test_constructs_are_ranges_with_their_lines(self):
        ranges = {row["name"]: row for row in self.ranges("-g")}
        data, loop = ranges["acc data (solve.c:4)"], ranges["acc parallel (solve.c:6)"]
        self.assertTrue(data["start_ns"] < loop["start_ns"] < loop["end_ns"] < data["end_ns"])
        self.assertIn("acc update (solve.c:8)", ranges)
        self.assertGreater(ranges["acc enter data (solve.c:10)"]["start_ns"], data["end_ns"])

    def test_without_debug_information_they_have_no_line(self):
        self.assertIn("acc parallel", [row["name"] for row in self.ranges()])
