"""Trains a small model under torch.compile, whose Triton kernels are launched by the driver API."""

import torch
from sample import loop, run_modes


def train() -> None:
    model = torch.nn.Sequential(
        torch.nn.Linear(1024, 1024), torch.nn.GELU(), torch.nn.Linear(1024, 1024)
    ).cuda()
    compiled = torch.compile(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    inputs = torch.randn(256, 1024, device="cuda")
    for _ in loop(10):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(compiled(inputs), inputs)
        loss.backward()
        optimizer.step()
    print(f"loss: {loss.item():.4f}")


run_modes({"train": train})
