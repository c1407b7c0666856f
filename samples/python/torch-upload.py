"""Targets are moved with a plain .to("cuda") after the forward pass, which waits for that pass.

The fix is pinned memory and non_blocking=True.
"""

from functools import partial

import torch
from sample import host_work, loop, run_modes

STEPS = 60


def evaluate(pinned: bool) -> None:
    weights = torch.randn(4096, 4096, device="cuda")
    inputs = torch.randn(2048, 4096, device="cuda")
    targets = torch.randint(4096, (STEPS, 2048))
    if pinned:
        targets = targets.pin_memory()
    total = torch.zeros((), device="cuda")
    for step in loop(STEPS):
        host_work(800)
        logits = inputs @ weights
        target = targets[step].to("cuda", non_blocking=pinned)  # culprit
        total += torch.nn.functional.cross_entropy(logits, target)


run_modes({"faulty": partial(evaluate, False), "fixed": partial(evaluate, True)})
