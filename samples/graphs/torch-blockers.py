"""Two training steps that cannot be captured as a CUDA graph. NAME-graph tries, and says so.

`adam` has an optimizer that counts its steps on the CPU. `mask` selects with a boolean mask, which
reads back the size of the result, in the backward pass too. A failed capture can spoil later ones,
so `mask-graph` goes last.
"""

import sys
from functools import partial
from pathlib import Path

import torch
import torch._dynamo  # an optimizer would import it later, during its turn on the GPU
from capturing import Step, run_eagerly, run_graph
from torch import nn

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from sample import run_modes  # noqa: E402


def training(capturable: bool, masks: bool) -> Step:
    with torch.device("cuda"):
        model = nn.Sequential(*(nn.Sequential(nn.Linear(64, 64), nn.ReLU()) for _ in range(6)))
        inputs, targets = torch.randn(2, 32, 64)
    optimizer = torch.optim.Adam(model.parameters(), capturable=capturable)

    def update() -> None:
        optimizer.zero_grad()
        errors = (model(inputs) - targets).square()
        if masks:
            errors = errors[targets > 0]  # culprit: mask
        errors.mean().backward()  # culprit: backward
        optimizer.step()  # culprit: adam

    return Step(update)


if __name__ == "__main__":
    adam, mask = partial(training, False, False), partial(training, True, True)
    run_modes(
        {
            "adam": partial(run_eagerly, adam),
            "adam-graph": partial(run_graph, adam),
            "mask": partial(run_eagerly, mask),
            "mask-graph": partial(run_graph, mask),
        }
    )
