"""A simulation saves a row of each step's result with .get(), which waits for the GPU.

The fix copies into pinned memory without blocking, and reads the rows at the end.
"""

from functools import partial

import cupy
import cupyx
import numpy
from sample import host_work, loop, run_modes

STEPS = 60


def simulate(pinned: bool) -> None:
    matrix = cupy.ones((4096, 4096), dtype=cupy.float32)
    state = cupy.ones((2048, 4096), dtype=cupy.float32)
    history = (cupyx.zeros_pinned if pinned else numpy.zeros)((STEPS, 4096), dtype=numpy.float32)
    for step in loop(STEPS):
        result = state @ matrix
        result[0].get(out=history[step], blocking=not pinned)  # culprit
        host_work(1800)


run_modes({"faulty": partial(simulate, False), "fixed": partial(simulate, True)})
