"""A Triton kernel that tunes its block size."""

import small
import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": size}) for size in (256, 1024)], key=["count"])
@triton.jit
def damp(source, target, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + at, tl.load(source + at, at < count) * 0.5 + 1, at < count)


values = torch.randn(1 << 20, device="cuda")
for _ in range(small.STEPS):
    damped = torch.empty_like(values)
    damp[lambda chosen: (triton.cdiv(len(values), chosen["BLOCK"]),)](values, damped, len(values))
    values = damped * 1.5
print("result:", values.sum().item())
