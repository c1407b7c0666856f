"""Indexing with a boolean mask waits for the GPU, because the result's size depends on the data.

The fix keeps the shape and masks with torch.where.
"""

from functools import partial

import torch
from sample import host_work, loop, run_modes


def score(index_with_mask: bool) -> None:
    weights = torch.randn(4096, 4096, device="cuda")
    inputs = torch.randn(2048, 4096, device="cuda")
    total = torch.zeros((), device="cuda")
    for _ in loop(60):
        host_work(1000)
        scores = (inputs @ weights).mean(dim=1)
        if index_with_mask:
            total += scores[scores > 0].sum()  # culprit
        else:
            total += torch.where(scores > 0, scores, 0.0).sum()


run_modes({"faulty": partial(score, True), "fixed": partial(score, False)})
