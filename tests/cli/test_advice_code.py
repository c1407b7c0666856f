"""Every piece of code that the analyzer's sentences name exists: C++ is compiled here, and Python
must be in a program that `make check-gpu` runs."""

import re
import subprocess
import unittest

from harness import BUILD, ROOT, Case

CONFIG = (BUILD.parent / "config.mk").read_text()
NVCC = re.search(r"^NVCC = *(.*)", CONFIG, re.M)[1]
LITERAL = r'"((?:[^"\\\n]|\\.)*)"'
CUDA_NAME = r"\b(?:cuda|cublas|cu)[A-Z]\w+"
# Names of libraries, and a call that CUDA 13 no longer has in this form, for traces from before it.
NOT_CODE = {"cuBLAS", "cuDNN", "cuFFT", "cuRAND", "cuSOLVER", "cuSPARSE"}
BEFORE_CUDA_13 = ("cudaMemPrefetchAsync(pointer, bytes, cudaCpuDeviceId, stream)",
                  "cudaMemPrefetchAsync(pointer, bytes, device, stream)")


def sentences():
    """The string literals that are prose or a whole call, with adjacent ones joined."""
    for path in sorted((ROOT / "analyzer").rglob("*.c")):
        if "import" in path.relative_to(ROOT).parts:  # Importers speak of other profilers.
            continue
        source = re.sub(rf"{LITERAL}|'(?:[^'\\]|\\.)'|/\*.*?\*/|\\\n",
                        lambda m: m[0] if m[0][0] == '"' else " ", path.read_text(), flags=re.S)
        for run in re.finditer(rf"(?:{LITERAL}\s*)+", source):
            text = "".join(re.findall(LITERAL, run[0])).replace('\\"', '"')
            if " " in text and "|" not in text and not re.search("SELECT|WHERE|PRAGMA", text):
                yield text


def named(pattern):
    return sorted({found for text in sentences() for found in re.findall(pattern, text)})


def words_of(*patterns):
    return re.sub(r"\s", "", "".join(path.read_text() for pattern in patterns
                                     for path in ROOT.glob(pattern)))


class Code(Case):
    def compile(self, source, *options):
        (self.dir / "advice.cu").write_text(source)
        return subprocess.run([NVCC, "-std=c++17", *options, "advice.cu"], cwd=self.dir, text=True,
                              capture_output=True, check=False)

    def compile_calls(self, names, calls):
        return self.compile("\n".join([
            "#include <cublas_v2.h>", "#include <cuda.h>", "#include <cuda_profiler_api.h>",
            *(f"#ifndef {name}\nnamespace uses_{name} {{ using ::{name}; }}\n#endif" for name in names),
            "void advice(void *pointer, size_t bytes, int device, cudaStream_t stream,",
            "            cublasHandle_t handle) {", *(f"{call};" for call in calls), "}"]), "-c")

    def is_cuda_13(self):
        version = subprocess.run([NVCC, "--version"], capture_output=True, text=True, check=True)
        return int(re.search(r"release (\d+)", version.stdout)[1]) >= 13

    @unittest.skipUnless(NVCC, "there is no nvcc")
    def test_cuda_names_exist_and_calls_compile_as_written(self):
        calls = named(CUDA_NAME + r"\([^()%]+\)")
        self.assertLessEqual(set(BEFORE_CUDA_13), set(calls))
        prefetches = [call for call in calls if "Prefetch" in call]
        other_version = [call for call in prefetches if (call in BEFORE_CUDA_13) == self.is_cuda_13()]
        names = set(named(CUDA_NAME)) - NOT_CODE
        self.assertGreater(len(names), 20)
        done = self.compile_calls(sorted(names), sorted(set(calls) - set(other_version)))
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotEqual(self.compile_calls([], other_version).returncode, 0)

    @unittest.skipUnless(NVCC, "there is no nvcc")
    def test_thrusts_advice_compiles(self):
        program = "tests/gpu/advice/with_thrust.cu"
        code = named(r"\b(?:thrust|cub)::[\w:.]*\w(?:\([\w.]*(?:\(\))?\))?")
        self.assertGreater(len(code), 4)
        self.assertEqual([one for one in code if one not in words_of(program)], [])
        done = self.compile((ROOT / program).read_text(), "-cuda")
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_python_and_openacc_are_run_on_the_gpu(self):
        run = words_of("tests/gpu/**/*.py", "samples/**/*.py", "samples/**/*acc*.c",
                       "tests/gpu/advice/*.cu").replace('"', "")
        # A setting that a program takes from a tuple is not spelled out there.
        run += "".join(f"{name}=True" for name in re.findall(r"for(\w+)in\(False,True\)", run))
        code = named(r"\b(?:torch|cupyx?|jax)\.[\w.]*\w|\b[a-z_]+=(?:True|False)|\bacc_\w+"
                     r"|\b(?:PYTORCH|XLA|CUPY)_[A-Z_]+\b|\b[a-z]+(?:_[a-z]+)+(?=[(=])")
        self.assertGreater(len(code), 30)
        self.assertEqual([one for one in code if one not in run], [])
