"""Trains GPT-2 for overhead.py. For each line "STEPS" read from the first file, it writes the
median time of that many launch-bound steps, in milliseconds, to the second."""

import contextlib
import os
import statistics
import sys
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "samples" / "python"))
from gpt2 import warmed_up_step  # noqa: E402


def profiler():
    wanted = os.environ.get("BENCH_TORCH_PROFILER")
    return torch.profiler.profile(with_stack=wanted == "stacks") if wanted else contextlib.nullcontext()


def timed(step):
    start = time.perf_counter()
    step()
    return (time.perf_counter() - start) * 1000


def take_two_cores():
    """Cores differ in speed, so every copy gets the same ones: for the loop and the backward pass."""
    cores = sorted(os.sched_getaffinity(0))[-3::2]
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cores)


def main():
    with open(sys.argv[1]) as orders, open(sys.argv[2], "w", buffering=1) as answers:
        step = warmed_up_step(1, 64)
        take_two_cores()
        for order in orders:
            with profiler():
                times = [timed(step) for _ in range(int(order))]
            print(statistics.median(times), file=answers)


main()
