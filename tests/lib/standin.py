"""Where the stand-in for CUDA and CUPTI is. tests/fake-cupti/README.md says how to use it."""

import subprocess
import unittest

from harness import BUILD, ROOT

FOLDER = BUILD / "tests" / "fake-cupti"
APP = FOLDER / "app"
CUDART = FOLDER / "libcudart.so.13"
CUPTI = FOLDER / "libcupti.so.13"
DAEMON = FOLDER / "libdaemon.so"
NCCL_JOB = FOLDER / "nccl-job"
INJECT = BUILD / "lib" / "gputrace" / "libgputrace-inject.so"

needs_standin = unittest.skipUnless(APP.exists(), "built without CUDA's headers")
needs_nccl_standin = unittest.skipUnless(NCCL_JOB.exists(), "built without NVTX's payload header")


def places(frames):
    """The function and the line of each frame in a spool's stack."""
    native = {}
    for module in {frame.module for frame in frames if not frame.function}:
        addresses = sorted({frame.address for frame in frames if frame.module == module})
        lines = subprocess.run(["addr2line", "-fse", module, *(hex(a - 1) for a in addresses)],
                               capture_output=True, text=True, check=True).stdout.splitlines()
        native.update({(module, a): place for a, place in zip(addresses, zip(lines[::2], lines[1::2]))})
    return [(frame.function, f"{frame.file}:{frame.address}") if frame.function
            else native[frame.module, frame.address] for frame in frames]


def nccl_job_lines():
    """The line of NCCL_JOB's source that each comment marks."""
    source = (ROOT / "tests/fake-cupti/nccl_job.c").read_text()
    return {text.rpartition("/* ")[2].removesuffix(" */"): number
            for number, text in enumerate(source.splitlines(), 1)}
