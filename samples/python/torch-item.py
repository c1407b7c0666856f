"""A training loop adds up its loss with .item(), which waits for the GPU in every step.

The fix keeps the sum on the GPU and reads it once. In the `gpu-bound` modes the CPU has nothing
else to do, so the same fix gains next to nothing.
"""

from functools import partial

import torch
from sample import host_work, loop, run_modes


def train(read_each_step: bool, steps: int, batch: int, loading_us: int) -> None:
    layers = [torch.nn.Linear(2048, 2048, device="cuda") for _ in range(2)]
    model = torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    inputs = torch.randn(batch, 2048, device="cuda")
    total, total_on_gpu = 0.0, torch.zeros((), device="cuda")
    for _ in loop(steps):
        host_work(loading_us)
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(inputs), inputs)
        loss.backward()
        optimizer.step()
        if read_each_step:
            total += loss.item()  # culprit
        else:
            total_on_gpu += loss.detach()
    print(f"loss: {total + total_on_gpu.item():.4f}")


run_modes(
    {
        "faulty": partial(train, True, steps=30, batch=4096, loading_us=2500),
        "fixed": partial(train, False, steps=30, batch=4096, loading_us=2500),
        "gpu-bound-faulty": partial(train, True, steps=8, batch=32768, loading_us=0),
        "gpu-bound-fixed": partial(train, False, steps=8, batch=32768, loading_us=0),
    }
)
