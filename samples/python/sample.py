"""What the Python samples share: modes, a timed loop with NVTX ranges, and work for the CPU.

A sample prints what it measured as "key: value" lines, which tests compare with the analyzer.
"""

import argparse
import os
import sys
import time
from contextlib import contextmanager
from typing import Callable, Dict, Iterator, NamedTuple


class Gpu(NamedTuple):
    """The three things that the loop needs from a framework."""

    synchronize: Callable[[], object]
    push_range: Callable[[str], object]
    pop_range: Callable[[], object]


def _framework() -> Gpu:
    if "torch" in sys.modules:
        cuda = sys.modules["torch"].cuda
        return Gpu(cuda.synchronize, cuda.nvtx.range_push, cuda.nvtx.range_pop)
    cuda = sys.modules["cupy"].cuda
    return Gpu(cuda.runtime.deviceSynchronize, cuda.nvtx.RangePush, cuda.nvtx.RangePop)


@contextmanager
def timed() -> Iterator[None]:
    """The NVTX range "loop". It prints the range's time, from an idle GPU to an idle GPU."""
    gpu = _framework()
    gpu.synchronize()
    gpu.push_range("loop")
    start = time.perf_counter()
    yield
    gpu.synchronize()
    elapsed = time.perf_counter() - start
    gpu.pop_range()
    print(f"loop_ms: {elapsed * 1000:.3f}")


def loop(steps: int, warm_up: int = 3) -> Iterator[int]:
    """Yields step 0 a few times to warm up, and then each step of a timed() loop."""
    gpu = _framework()
    for _ in range(warm_up):
        gpu.push_range("warm-up")
        yield 0
        gpu.pop_range()
    print(f"steps: {steps}")
    with timed():
        for step in range(steps):
            gpu.push_range("step")
            yield step
            gpu.pop_range()


def host_work(microseconds: float) -> None:
    """Stands for CPU work that needs nothing from the GPU, such as decoding the next input."""
    end = time.perf_counter() + microseconds / 1e6
    while time.perf_counter() < end:
        pass


def run_modes(modes: Dict[str, Callable[[], None]]) -> None:
    """Runs each mode named on the command line in turn, so one process can time several.

    With SAMPLE_TAKE_TURNS set, it says when its imports are done, and waits for its standard input
    to close before it touches the GPU. Several samples can then do their slow imports together.
    """
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("mode", nargs="+", choices=list(modes))
    chosen = parser.parse_args().mode
    if "SAMPLE_TAKE_TURNS" in os.environ:
        print("ready for a turn", flush=True)
        sys.stdin.read()
    for mode in chosen:
        print(f"mode: {mode}")
        modes[mode]()
