#!/usr/bin/env python3
"""What tracing costs on a GPU, beside no tracer, CUPTI alone, Nsight Systems and torch.profiler.

The same program is started once under each tracer, and the copies then take turns at a batch of
work, in a new order each round. A ratio is the median of the rounds' own ratios; the brackets hold
its quartiles. "bare again" shows how far two equal processes differ.
"""

import argparse
import glob
import importlib.util
import os
import random
import select
import shutil
import signal
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
PATIENCE_S = 90
BATCH = 8000
# Where a process happens to lie in memory changes its speed a little, so several are sampled.
STARTS = 5
STEPS = 3


class Worker:
    """The program under one tracer. It takes its orders through two named pipes."""

    def __init__(self, folder, prefix, settings, program):
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        pipes = [self.folder / "orders", self.folder / "answers"]
        for pipe in pipes:
            os.mkfifo(pipe)
        self.orders, self.answers = (os.open(pipe, os.O_RDWR) for pipe in pipes)
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*prefix, *program, *pipes], cwd=self.folder, env={**os.environ, **settings},
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)

    def order(self, line):
        os.write(self.orders, f"{line}\n".encode())

    def answer(self):
        deadline = time.monotonic() + PATIENCE_S
        while not select.select([self.answers], [], [], 0.2)[0]:
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise ChildProcessError((self.folder / "log").read_text()[-2000:])
        return float(os.read(self.answers, 100))

    def ask(self, line):
        self.order(line)
        return self.answer()

    def end_orders(self):
        if self.orders is not None:
            os.close(self.orders)
        self.orders = None

    def kernels(self):
        """Lets it finish, and counts the kernels in its trace."""
        self.end_orders()
        self.process.wait(PATIENCE_S)
        with closing(sqlite3.connect(self.folder / "run.gputrace")) as trace:
            return trace.execute("SELECT count(*) FROM gpu_ops WHERE kind = 'kernel'").fetchone()[0]

    def close(self):
        """Nobody reads the other tracers' reports, so they get no time to write them."""
        self.end_orders()
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.answers)


def find_nsys():
    bundled = glob.glob("/opt/nvidia/nsight-*/*/host/target-linux-x64/nsys")
    return shutil.which("nsys") or max(bundled, default=None)


def tracers(options):
    """For each, what goes before the command line and into the environment."""
    record = [options.build / "bin" / "gputrace", "record", "-o", "run.gputrace"]
    floor = {"CUDA_INJECTION64_PATH": options.build / "tests/bench/libfloor.so"}
    found = {
        "bare": ([], {}),
        "bare again": ([], {}),
        "floor": ([], floor),
        "floor, empty callbacks": ([], {**floor, "FLOOR_CALLBACKS": "runtime driver"}),
        "floor, the driver's alone": ([], {**floor, "FLOOR_CALLBACKS": "driver"}),
        "gputrace": ([*record, "--"], {}),
        "gputrace --no-samples": ([*record, "--no-samples", "--"], {}),
        "gputrace --light": ([*record, "--light", "--"], {}),
    }
    if find_nsys():
        nsys = [find_nsys(), "profile", "--trace=cuda,nvtx", "--cpuctxsw=none"]
        found["nsys"] = ([*nsys, "--sample=none"], {})
        found["nsys with backtraces"] = (
            [*nsys, "--cudabacktrace=all:0", "--cuda-memory-usage=true"], {})
    for other in options.beside:
        found[other.name] = ([other.resolve() / "bin" / "gputrace", *record[1:], "--"], {})
    return found


def start(stack, chosen, program, warm_up):
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="gputrace-bench-"))
    workers = {name: stack.enter_context(closing(Worker(folder, *tracer, program)))
               for name, tracer in chosen.items()}
    for worker in workers.values():
        worker.order(warm_up)
    for name, worker in list(workers.items()):
        try:
            worker.answer()
        except ChildProcessError as error:
            print(f"{name} did not start:\n{error}")
            del workers[name]
    return workers


def take_turns(workers, order, rounds, figures):
    for name in workers:
        figures.setdefault(name, [])
    for _ in range(rounds):
        for name in random.sample(list(workers), len(workers)):
            figures[name].append(workers[name].ask(order))
    return figures


def spread(values, digits=2):
    low, middle, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{middle:.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]"


def ratios(figures, name, base):
    return [a / b for a, b in zip(figures.get(name, []), figures.get(base, []))]


def show(title, unit, figures):
    print(f"\n{title}\n{'':28}{unit:26}{'to bare':22}to the floor")
    for name, values in figures.items():
        columns = [spread(ratios(figures, name, base)) for base in ("bare", "floor") if base in figures]
        print(f"{name:28}{spread(values):26}" + "".join(f"{text:22}" for text in columns).rstrip())


def judge(what, values, limit):
    if not values:
        print(f"  not measured: {what}")
        return
    verdict = "met" if statistics.median(values) <= limit else "MISSED"
    print(f"  {verdict}: {what} is {spread(values, 3)}; the target is {limit}")


def over_floor(figures):
    return [a - b for a, b in zip(figures["gputrace"], figures["floor"])]


def bench_launches(options):
    one, eight, kernels = {}, {}, 0
    for _ in range(STARTS):
        with ExitStack() as stack:
            workers = start(stack, tracers(options), [options.build / "tests/bench/launches"], f"8 {BATCH}")
            take_turns(workers, f"1 {BATCH}", options.rounds, one)
            take_turns(workers, f"8 {BATCH}", options.rounds, eight)
            kernels += workers["gputrace"].kernels()
    show("Empty kernels, one thread", "µs per launch", one)
    judge("gputrace over the floor", ratios(one, "gputrace", "floor"), 1.10)
    judge("gputrace over nsys with backtraces", ratios(one, "gputrace", "nsys with backtraces"), 0.7)
    print(f"  gputrace over the floor with empty callbacks: "
          f"{spread(ratios(one, 'gputrace', 'floor, empty callbacks'), 3)}")
    show("Empty kernels, eight threads", "wall µs per launch", eight)
    print(f"  µs over the floor with one thread: {spread(over_floor(one))}")
    judge("µs over the floor with eight", over_floor(eight),
          round(2 * max(statistics.median(over_floor(one)), 0), 2))
    print(f"  kernels in the traces: {kernels} of {STARTS * BATCH * (2 * options.rounds + 1)}")


def bench_steps(options):
    if not all(importlib.util.find_spec(name) for name in ("torch", "transformers")):
        print("\nGPT-2: not measured, since this Python lacks torch or transformers")
        return
    chosen = {name: tracer for name, tracer in tracers(options).items() if "driver" not in name}
    chosen["gputrace --no-pools"] = ([*chosen["gputrace"][0][:-1], "--no-pools", "--"], {})
    chosen["torch.profiler"] = ([], {"BENCH_TORCH_PROFILER": "plain"})
    chosen["torch.profiler with stacks"] = ([], {"BENCH_TORCH_PROFILER": "stacks"})
    copies = {(name, copy): tracer for name, tracer in chosen.items() for copy in range(options.copies)
              if name in options.tracer or not options.tracer}
    with ExitStack() as stack:
        workers = start(stack, copies, [sys.executable, HERE / "steps.py"], 1)
        by_tracer = {}
        for (name, _), times in take_turns(workers, STEPS, options.rounds, {}).items():
            by_tracer.setdefault(name, []).append(times)
        figures = {name: list(map(statistics.median, zip(*times))) for name, times in by_tracer.items()}
        show("GPT-2 training, 1 x 64 tokens", "ms per step", figures)
        print("\nEach copy's median")
        for name, times in by_tracer.items():
            print(f"{name:28}" + " ".join(f"{statistics.median(copy):.2f}" for copy in times))
        judge("gputrace over nsys", ratios(figures, "gputrace", "nsys"), 1.0)
        judge("gputrace over --no-samples", ratios(figures, "gputrace", "gputrace --no-samples"), 1.02)
        judge("gputrace over the floor", ratios(figures, "gputrace", "floor"), 1.05)
        judge("--light over bare", ratios(figures, "gputrace --light", "bare"), 1.04)


def bench_finish(options):
    launches = 1000000
    with ExitStack() as stack:
        worker = start(stack, {"gputrace": tracers(options)["gputrace"]},
                       [options.build / "tests/bench/launches"], f"1 {launches}")["gputrace"]
        worker.end_orders()
        left_main = worker.answer()
        worker.process.wait()
        seconds = time.monotonic() - left_main
        size = (worker.folder / "run.gputrace").stat().st_size
        print(f"\nA million launches\n  {'met' if seconds < 3 else 'MISSED'}: the trace was finished "
              f"{seconds:.2f} s after the program left main; the target is 3\n"
              f"  kernels in the trace: {worker.kernels()}, at {size / launches:.0f} bytes a launch")


def main():
    parts = {"launches": bench_launches, "steps": bench_steps, "finish": bench_finish}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default="build")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--only", action="append", choices=list(parts))
    parser.add_argument("--copies", type=int, default=1, help="of GPT-2, under each tracer")
    parser.add_argument("--tracer", action="append", default=[], help="for GPT-2; default: all")
    parser.add_argument("--beside", metavar="BUILD", action="append", type=Path, default=[],
                        help="another build of gputrace, to compare")
    options = parser.parse_args()
    if not shutil.which("nvidia-smi"):
        print("bench-gpu: skipped, this machine has no NVIDIA GPU")
        return
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=True)
    for name in options.only or parts:
        parts[name](options)


main()
