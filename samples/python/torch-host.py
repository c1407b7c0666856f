"""PyTorch loops whose GPU starves because of the CPU, each with its fix. In the `hidden` modes the
CPU is as busy, but the GPU has enough queued."""

import gc
import itertools
import threading
import time
from functools import partial
from typing import Callable

import numpy as np
import torch
import torch._dynamo
from sample import host_work, loop, run_modes

STEPS = 60


def gpu_step(products: int = 2) -> Callable[[], None]:
    matrix = torch.randn(4096, 4096, device="cuda")

    def step() -> None:
        for _ in range(products):
            matrix @ matrix
        matrix.sum()

    return step


class Pictures(torch.utils.data.Dataset):
    def __len__(self) -> int:
        return 1 << 20

    def __getitem__(self, index: int) -> int:
        host_work(4000)
        return index


def loading(workers: int, products: int = 2) -> None:
    step = gpu_step(products)
    batches = iter(torch.utils.data.DataLoader(Pictures(), 8, num_workers=workers))
    for _ in loop(STEPS, warm_up=2 * workers):
        next(batches)  # culprit: loader
        step()


def epochs(persistent: bool) -> None:
    step = gpu_step()
    loader = partial(torch.utils.data.DataLoader, range(4), num_workers=4)
    batches = loader(persistent_workers=True) if persistent else loader()
    for _ in loop(10):
        for _ in batches:  # culprit: epochs
            step()


def augmenting(size: int, products: int = 2) -> None:
    step = gpu_step(products)
    values = np.random.default_rng(0).random(size)
    for _ in loop(STEPS):
        np.sort(values)  # culprit: numpy
        step()


def pausing(seconds: float) -> None:
    step = gpu_step()
    for _ in loop(STEPS):
        step()
        time.sleep(seconds)  # culprit: sleep


def monitored(polls: bool) -> None:
    step, done = gpu_step(), threading.Event()

    def monitor() -> None:
        while not done.wait(0 if polls else 0.1):
            host_work(1000 * polls)

    thread = threading.Thread(target=monitor)
    thread.start()
    for _ in loop(STEPS):
        step()
        torch.cuda.synchronize()
    done.set()
    thread.join()


def collecting(frozen: bool) -> None:
    step = gpu_step()
    if frozen:
        gc.freeze()
    for _ in loop(10, warm_up=1):
        step()
        gc.collect()  # culprit: collector
    gc.unfreeze()


@torch.compile(backend="aot_eager", dynamic=False)
def normalize(rows: torch.Tensor) -> torch.Tensor:
    return (rows - rows.mean()) / rows.std()


def compiling(padded: bool) -> None:
    torch.compiler.reset()
    step = gpu_step()
    lengths = itertools.repeat(64) if padded else (8 + at // 10 for at in itertools.count())
    for _ in loop(STEPS):
        normalize(torch.ones(next(lengths), 256, device="cuda"))  # culprit: compile
        step()
        torch.cuda.synchronize()


run_modes(
    {
        "two-workers": partial(loading, 2),
        "eight-workers": partial(loading, 8),
        "hidden-loader": partial(loading, 2, products=12),
        "epochs": partial(epochs, False),
        "persistent": partial(epochs, True),
        "numpy": partial(augmenting, 2_000_000),
        "no-numpy": partial(augmenting, 1),
        "hidden-numpy": partial(augmenting, 500_000, products=12),
        "sleep": partial(pausing, 0.015),
        "no-sleep": partial(pausing, 0),
        "polling": partial(monitored, True),
        "blocking": partial(monitored, False),
        "collector": partial(collecting, False),
        "frozen": partial(collecting, True),
        "shapes": partial(compiling, False),
        "padded": partial(compiling, True),
    }
)
