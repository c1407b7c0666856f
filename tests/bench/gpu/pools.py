#!/usr/bin/env python3
"""Measures what looking inside PyTorch's and CuPy's pools adds to a recording.

Each workload runs in several processes at once, half under --pools and half under --no-pools. They
take turns at one batch each, so that the machine's moods touch all alike.
"""

import argparse
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
import types
from pathlib import Path

GPT2 = Path(__file__).resolve().parents[3] / "samples" / "python" / "gpt2.py"
OPERATIONS = 500
MODULES = {"gpt2-step": "transformers", "torch-operation": "torch", "cupy-operation": "cupy"}


def batch_for(workload):
    """A function to time, and how many steps or operations it makes."""
    if workload == "gpt2-step":
        sys.modules["sample"] = types.SimpleNamespace(loop=None, run_modes=lambda modes: None)
        return runpy.run_path(str(GPT2))["warmed_up_step"](1, 64), 1
    module = __import__(MODULES[workload])
    array = module.zeros(256, device="cuda") if module.__name__ == "torch" else module.zeros(256)

    def operations():
        for _ in range(OPERATIONS):
            result = array + 1
        float(result[0])

    return operations, OPERATIONS


def work(workload):
    batch, count = batch_for(workload)
    while sys.stdin.readline():
        start = time.perf_counter()
        batch()
        print((time.perf_counter() - start) / count * 1e6, flush=True)


def measure(workload, processes, rounds):
    times = {"--no-pools": [], "--pools": []}
    for turn in range(-3, rounds):
        for option, process in processes:
            process.stdin.write("\n")
            process.stdin.flush()
            microseconds = float(process.stdout.readline())
            if turn >= 0:
                times[option].append(microseconds)
    without, inside = (statistics.median(values) for values in times.values())
    print(f"{workload}: {without:.2f} us without, {inside:.2f} us with, "
          f"{(inside / without - 1) * 100:+.1f}%", flush=True)


def main():
    from importlib.util import find_spec

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gputrace", default="build/bin/gputrace")
    parser.add_argument("--pairs", type=int, default=2, help="of processes for each workload")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--worker", choices=MODULES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.worker:
        return work(arguments.worker)
    if not Path("/dev/nvidiactl").exists():
        return print("the cost of pools: skipped, this machine has no NVIDIA GPU")
    with tempfile.TemporaryDirectory() as folder:
        groups = {
            workload: [(option, subprocess.Popen(
                [arguments.gputrace, "record", "--quiet", option, "-o", f"{folder}/%p.gputrace", "--",
                 sys.executable, __file__, "--worker", workload],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
                for option in ("--no-pools", "--pools") * arguments.pairs]
            for workload, module in MODULES.items() if find_spec(module)}
        for workload, processes in groups.items():
            measure(workload, processes, arguments.rounds)
        for processes in groups.values():
            for _, process in processes:
                process.stdin.close()
        for processes in groups.values():
            for _, process in processes:
                process.wait()


if __name__ == "__main__":
    main()
