"""Trains three models, and prints the bytes of their parameters, gradients and optimizer state.

The sums are taken inside the NVTX range "update" of the last step, and at the probes just before
and just after the moment when PyTorch's allocated bytes were highest.
"""

import sys
from functools import partial
from pathlib import Path
from typing import Callable, Iterable

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from sample import run_modes  # noqa: E402


def total_bytes(values: Iterable[object]) -> int:
    return sum(x.nbytes for x in values if isinstance(x, torch.Tensor) and x.is_cuda)


class Sums:
    def __init__(self, model: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        self.parameters, self.optimizer = list(model.parameters()), optimizer
        self.peak = 0
        self.latest = self.before_peak = self.after_peak = self.now()
        for parameter in self.parameters:
            parameter.register_post_accumulate_grad_hook(lambda _: self.probe())

    def now(self) -> dict[str, int]:
        states = self.optimizer.state.values()
        return {
            "parameters": total_bytes(self.parameters),
            "gradients": total_bytes(parameter.grad for parameter in self.parameters),
            "optimizer": total_bytes(value for state in states for value in state.values()),
        }

    def probe(self) -> None:
        earlier, self.latest = self.latest, self.now()
        if torch.cuda.max_memory_allocated() > self.peak:
            self.peak = torch.cuda.max_memory_allocated()
            self.before_peak, self.after_peak = earlier, self.latest

    def print(self) -> None:
        for name, size in self.latest.items():
            print(f"{name}: {size}\n{name}_before_peak: {self.before_peak[name]}")
            print(f"{name}_after_peak: {self.after_peak[name]}")


def train(
    model: nn.Module, optimizer: torch.optim.Optimizer, loss: Callable[[], torch.Tensor]
) -> None:
    sums = Sums(model, optimizer)
    for step in range(3):
        optimizer.zero_grad()
        sums.probe()
        value = loss()
        sums.probe()
        value.backward()  # culprit: backward
        sums.probe()
        with torch.cuda.nvtx.range("update" if step == 2 else "early update"):
            optimizer.step()
        sums.probe()
    sums.print()


def gpt2() -> None:
    from transformers import GPT2Config, GPT2LMHeadModel

    with torch.device("cuda"):
        model = GPT2LMHeadModel(GPT2Config()).train()
        tokens = torch.randint(50000, (4, 512))
    optimizer = torch.optim.AdamW(model.parameters())
    train(model, optimizer, lambda: model(input_ids=tokens, labels=tokens).loss)


def resnet() -> None:
    from torchvision.models import resnet50

    model = resnet50().cuda()
    images = torch.rand(32, 3, 224, 224, device="cuda")
    labels = torch.randint(1000, (32,), device="cuda")
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    train(model, optimizer, lambda: nn.functional.cross_entropy(model(images), labels))


class Encoder(nn.Module):
    def __init__(self, checkpointed: bool, reentrant: bool = False) -> None:
        super().__init__()
        self.checkpointed, self.reentrant = checkpointed, reentrant
        self.positions = nn.Parameter(torch.rand(1024, 768, device="cuda"))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(768, 12, 3072, batch_first=True, device="cuda")
            for _ in range(12)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x + self.positions
        for layer in self.layers:
            x = checkpoint(layer, x, use_reentrant=self.reentrant) if self.checkpointed else layer(x)
        return x


def encoder(checkpointed: bool, reentrant: bool = False) -> None:
    model = Encoder(checkpointed, reentrant)
    inputs = torch.rand(8, 1024, 768, device="cuda")
    train(model, torch.optim.AdamW(model.parameters()), lambda: model(inputs).square().mean())


def in_four_gib(checkpointed: bool) -> None:
    torch.cuda.set_per_process_memory_fraction((4 << 30) / torch.cuda.mem_get_info()[1])
    try:
        encoder(checkpointed)
    except torch.cuda.OutOfMemoryError:
        print("out_of_memory: 1")


run_modes(
    {
        "gpt2": gpt2,
        "resnet": resnet,
        "checkpointed": partial(in_four_gib, True),
        "reentrant": partial(encoder, True, True),
        "out-of-memory": partial(in_four_gib, False),
    }
)
