"""Trains GPT-2 or ResNet-50 in bf16 on random data, for `gputrace top --by operator`.

NAME-profiled runs the same steps under torch.profiler, and prints its self CUDA time of each
operator in nanoseconds. Run that mode without gputrace, since only one of the two can have CUPTI.
"""

import sys
from functools import partial
from pathlib import Path
from typing import Callable, Dict

import torch
from torch import nn
from torchvision.models import resnet50
from transformers import GPT2Config, GPT2LMHeadModel

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from sample import loop, run_modes  # noqa: E402

STEPS = 3
Step = Callable[[], None]


def warmed_up(loss: Callable[[], torch.Tensor], optimizer: torch.optim.Optimizer) -> Step:
    def step() -> None:
        with torch.autocast("cuda", dtype=torch.bfloat16):
            value = loss()
        value.backward()
        optimizer.step()
        optimizer.zero_grad()

    step()
    step()
    torch.cuda.synchronize()
    return step


def gpt2() -> Step:
    config = GPT2Config()
    with torch.device("cuda"):
        model = GPT2LMHeadModel(config).train()
        tokens = torch.randint(config.vocab_size, (8, 1024))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    return warmed_up(lambda: model(input_ids=tokens, labels=tokens).loss, optimizer)


def resnet() -> Step:
    with torch.device("cuda"):
        model = resnet50().train()
        images, labels = torch.randn(128, 3, 224, 224), torch.randint(1000, (128,))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    return warmed_up(lambda: nn.functional.cross_entropy(model(images), labels), optimizer)


def train(make: Callable[[], Step]) -> None:
    torch.manual_seed(0)
    step = make()
    for _ in loop(STEPS, warm_up=0):
        step()


def profile(make: Callable[[], Step]) -> None:
    torch.manual_seed(0)
    step = make()
    with torch.profiler.profile() as profiler:
        for _ in loop(STEPS, warm_up=0):
            step()
    for row in profiler.key_averages():
        if row.key.startswith("aten::") and row.self_device_time_total:
            print(f"{row.key}: {row.self_device_time_total * 1000:.0f}")


if __name__ == "__main__":
    modes: Dict[str, Callable[[], None]] = {}
    for model in gpt2, resnet:
        modes[model.__name__] = partial(train, model)
        modes[f"{model.__name__}-profiled"] = partial(profile, model)
    run_modes(modes)
