"""Why PyTorch holds more than expected. No loop here marks its steps."""

import sys
from functools import partial
from pathlib import Path

import torch
from torch import nn

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from sample import run_modes  # noqa: E402

MIB = 1 << 20


def network() -> nn.Module:
    return nn.Sequential(nn.Linear(256, 1024), nn.GELU(), nn.Linear(1024, 256)).cuda()


def print_peaks() -> None:
    print(f"max_memory_allocated: {torch.cuda.max_memory_allocated()}")
    print(f"max_memory_reserved: {torch.cuda.max_memory_reserved()}")


def running_mean(detach: bool) -> None:
    model = network()
    mean = torch.zeros((), device="cuda")
    for _ in range(30):
        inputs = torch.rand(1024, 256, device="cuda")
        error = nn.functional.mse_loss(model(inputs), inputs)  # culprit: mean
        mean = 0.9 * mean + 0.1 * (error.detach() if detach else error)
    print_peaks()


def epochs(validation_grad: bool) -> None:
    model = network()
    optimizer = torch.optim.Adam(model.parameters())
    scores = []
    for _ in range(8):
        for _ in range(5):
            inputs = torch.rand(1024, 256, device="cuda")
            nn.functional.mse_loss(model(inputs), inputs).backward()
            optimizer.step()
            optimizer.zero_grad()
        with torch.set_grad_enabled(validation_grad):
            for _ in range(2):
                inputs = torch.rand(2048, 256, device="cuda")
                scores.append(model(inputs).abs().mean())  # culprit: validation
    print_peaks()


def longer_sequences() -> None:
    for length in range(40, 70):
        attention = torch.ones(length * MIB, device="cuda")  # culprit: sizes
        attention.sum()
        del attention
    print_peaks()


def transforms(most_plans: int) -> None:
    torch.backends.cuda.cufft_plan_cache[0].max_size = most_plans
    audio = torch.rand(MIB, device="cuda")
    for length in range(300_007, 300_007 + 30 * 22, 22):
        torch.fft.rfft(audio[:length])  # culprit: plans
    print(f"plans: {torch.backends.cuda.cufft_plan_cache[0].size}")


def staging(mib: int) -> None:
    batches = [torch.zeros(mib * MIB // 4, pin_memory=True) for _ in range(4)]  # culprit: pinned
    for batch in 3 * batches:
        batch.cuda(non_blocking=True).sum()
    torch.cuda.synchronize()
    print(f"asked_bytes: {4 * mib * MIB}")


run_modes(
    {
        "kept-graph": partial(running_mean, False),
        "detached": partial(running_mean, True),
        "validation": partial(epochs, True),
        "no-grad": partial(epochs, False),
        "reserve": longer_sequences,
        "plans": partial(transforms, 4096),
        "few-plans": partial(transforms, 2),
        "pinned": partial(staging, 70),
        "pinned-fits": partial(staging, 64),
    }
)
