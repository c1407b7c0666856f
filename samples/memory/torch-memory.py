"""PyTorch's pool: running out under a memory fraction, and tensors that pile up."""

import sys
from functools import partial
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from sample import loop, run_modes  # noqa: E402

MIB = 1 << 20


def print_peaks() -> None:
    print(f"max_memory_allocated: {torch.cuda.max_memory_allocated()}")
    print(f"max_memory_reserved: {torch.cuda.max_memory_reserved()}")


def under_fraction(limit_mib: int) -> None:
    total = torch.cuda.mem_get_info()[1]
    torch.cuda.set_per_process_memory_fraction(limit_mib * MIB / total)
    weights = torch.zeros(700 * MIB, dtype=torch.uint8, device="cuda")  # culprit: owner
    try:
        torch.zeros(400 * MIB, dtype=weights.dtype, device="cuda")  # culprit
    except torch.cuda.OutOfMemoryError:
        print(f"asked_bytes: {400 * MIB}\nlimit_bytes: {limit_mib * MIB}")
    print_peaks()


def evaluate(keep_tensors: bool) -> None:
    inputs = torch.rand(MIB, device="cuda")
    outputs = []
    for _ in loop(30):
        output = inputs.sin()  # culprit: kept
        outputs.append(output if keep_tensors else output.shape)
    print_peaks()
    outputs.clear()
    torch.cuda.empty_cache()
    print(f"memory_reserved: {torch.cuda.memory_reserved()}")


run_modes(
    {
        "faulty": partial(under_fraction, 1024),
        "fixed": partial(under_fraction, 2048),
        "growth": partial(evaluate, True),
        "steady": partial(evaluate, False),
    }
)
