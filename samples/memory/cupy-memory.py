"""CuPy's pool: its limit, and arrays that pile up on a second thread."""

import sys
import threading
from functools import partial
from pathlib import Path

import cupy

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from sample import loop, run_modes  # noqa: E402

MIB = 1 << 20
POOL = cupy.get_default_memory_pool()


def print_pool() -> None:
    print(f"used_bytes: {POOL.used_bytes()}\ntotal_bytes: {POOL.total_bytes()}")


def under_limit(limit_mib: int) -> None:
    POOL.set_limit(size=limit_mib * MIB)
    arrays = [cupy.zeros(700 * MIB, dtype=cupy.uint8)]  # culprit: owner
    try:
        arrays.append(cupy.zeros(400 * MIB + 1, dtype=cupy.uint8))  # culprit
    except cupy.cuda.memory.OutOfMemoryError:
        print(f"asked_bytes: {400 * MIB + 1}\nlimit_bytes: {limit_mib * MIB}")
    print_pool()


def collect() -> None:
    frames = []
    for _ in loop(30):
        frames.append(cupy.zeros(MIB))  # culprit: kept
    print_pool()
    frames.clear()
    POOL.free_all_blocks()


def on_thread() -> None:
    thread = threading.Thread(target=collect)
    thread.start()
    thread.join()


run_modes(
    {"faulty": partial(under_limit, 1024), "fixed": partial(under_limit, 2048), "growth": on_thread}
)
