"""Trains GPT-2 on random tokens, in bf16 with AdamW. The model is built from its configuration.

`launch-bound` uses 1 x 64 tokens and `gpu-bound` 16 x 1024; `gpu-bound-fixed` does not read its
loss. `count-kernels` runs the launch-bound steps under torch.profiler and prints its kernel count;
run that mode without gputrace, since only one of the two can have CUPTI.
GPT2_STEPS sets the number of steps.
"""

import os
import statistics
import time
from functools import partial
from typing import Callable

import torch
from sample import loop, run_modes
from transformers import GPT2Config, GPT2LMHeadModel

STEPS = int(os.environ.get("GPT2_STEPS", "3"))


def warmed_up_step(batch: int, length: int, read_loss: bool = True) -> Callable[[], None]:
    torch.manual_seed(0)
    config = GPT2Config()
    with torch.device("cuda"):
        model = GPT2LMHeadModel(config).train()
        tokens = torch.randint(config.vocab_size, (batch, length))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)

    def step() -> None:
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = model(input_ids=tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if read_loss:
            loss.item()  # culprit

    step()
    step()
    return step


def train(batch: int, length: int, read_loss: bool = True) -> None:
    step = warmed_up_step(batch, length, read_loss)
    seconds = []
    for _ in loop(STEPS, warm_up=0):
        start = time.perf_counter()
        step()
        seconds.append(time.perf_counter() - start)
    print(f"median_step_ms: {statistics.median(seconds) * 1000:.2f}")
    print(f"max_memory_allocated: {torch.cuda.max_memory_allocated()}")
    print(f"max_memory_reserved: {torch.cuda.max_memory_reserved()}")


def count_kernels() -> None:
    step = warmed_up_step(1, 64)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        for _ in loop(STEPS, warm_up=0):
            step()
    kernels = [
        event
        for event in profiler.events()
        if event.device_type == torch.autograd.DeviceType.CUDA
        and not event.is_user_annotation
        and not event.name.startswith(("Memcpy", "Memset"))
    ]
    print(f"profiler_kernels: {len(kernels)}")


if __name__ == "__main__":
    run_modes(
        {
            "launch-bound": partial(train, 1, 64),
            "gpu-bound": partial(train, 16, 1024),
        "gpu-bound-fixed": partial(train, 16, 1024, read_loss=False),
            "count-kernels": count_kernels,
        }
    )
