"""A power iteration turns a norm into a Python float in every step, which waits for the GPU.

The fix leaves the norm on the GPU.
"""

from functools import partial

import cupy
from sample import host_work, loop, run_modes


def iterate(to_float: bool) -> None:
    matrix = cupy.ones((4096, 4096), dtype=cupy.float32)
    vectors = cupy.ones((4096, 2048), dtype=cupy.float32)
    for _ in loop(60):
        vectors = matrix @ vectors
        norm = vectors[0].sum()
        if to_float:
            norm = float(norm)  # culprit
        vectors /= norm
        host_work(1000)


run_modes({"faulty": partial(iterate, True), "fixed": partial(iterate, False)})
