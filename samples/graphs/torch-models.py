"""Four PyTorch models with random weights. NAME runs one eagerly, and NAME-graph as a CUDA graph.

`gpt2` answers one short request at a time, `lstm` unrolls a cell, `train` trains a transformer
encoder, and `resnet` is bound by the GPU.
"""

import sys
from functools import partial
from pathlib import Path
from typing import Callable, Dict

import torch
from capturing import Step, run_eagerly, run_graph
from torch import nn
from torchvision.models import resnet50
from transformers import GPT2Config, GPT2LMHeadModel

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from sample import run_modes  # noqa: E402


def gpt2() -> Step:
    config = GPT2Config(use_cache=False)
    with torch.device("cuda"):
        model = GPT2LMHeadModel(config).bfloat16().eval()
        tokens = torch.randint(config.vocab_size, (1, 64))
    return Step(torch.no_grad()(lambda: model(input_ids=tokens)), waits=True)


def lstm() -> Step:
    cell = nn.LSTMCell(256, 512, device="cuda")
    sequence = torch.randn(40, 32, 256, device="cuda")

    @torch.no_grad()
    def unroll() -> None:
        state = None
        for item in sequence:
            state = cell(item, state)

    return Step(unroll)


def train() -> Step:
    with torch.device("cuda"):
        layers = [nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True) for _ in range(4)]
        model = nn.Sequential(nn.Embedding(1000, 256), *layers, nn.Linear(256, 1000))
        tokens = torch.randint(1000, (8, 64))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, capturable=True)

    def update() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()).backward()
        optimizer.step()

    return Step(update)


def resnet() -> Step:
    with torch.device("cuda"):
        model = resnet50().half().eval()
        images = torch.randn(256, 3, 224, 224, dtype=torch.half)
    return Step(torch.no_grad()(lambda: model(images)))


if __name__ == "__main__":
    modes: Dict[str, Callable[[], None]] = {}
    for make in gpt2, lstm, train, resnet:
        modes[make.__name__] = partial(run_eagerly, make)
        modes[f"{make.__name__}-graph"] = partial(run_graph, make)
    run_modes(modes)
