"""The Python and the environment variables that advice on memory and contexts names, each with a
check that it has its effect."""

import io
import os

os.environ.update(PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True", CUDA_VISIBLE_DEVICES="0",
                  CUDA_MODULE_LOADING="LAZY", CUPY_GPU_MEMORY_LIMIT=str(1 << 30))

import cupy
import torch
import torch.utils.checkpoint

torch.cuda.set_device(0)
torch.cuda.set_per_process_memory_fraction(0.5)
weight = torch.ones(8, device="cuda", requires_grad=True)
assert all(segment["is_expandable"] for segment in torch.cuda.memory_snapshot())

saved = io.BytesIO()
torch.save(weight.detach(), saved)
assert not torch.load(io.BytesIO(saved.getvalue()), map_location="cpu").is_cuda
assert weight.sum().item() == 8 and weight.detach().cpu().grad_fn is None
with torch.no_grad():
    assert (weight * 2).grad_fn is None
torch.utils.checkpoint.checkpoint(torch.sum, weight, use_reentrant=False).backward()
torch.optim.SGD([weight]).zero_grad(set_to_none=True)
assert weight.grad is None
for optimizer in (torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD):
    assert optimizer([weight], fused=True)._step_supports_amp_scaling

torch.backends.cuda.cufft_plan_cache.max_size = 2
for size in range(8, 16):
    torch.fft.rfft(torch.ones(size, device="cuda"))
assert torch.backends.cuda.cufft_plan_cache.size == 2

precise = torch.backends.cuda.matmul.allow_tf32
torch.backends.cuda.matmul.allow_tf32 = True
assert not precise and torch.get_float32_matmul_precision() == "high"

first, second = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
doubled = weight.detach() * 2
with torch.cuda.graph(first):
    doubled = weight.detach() * 2
with torch.cuda.graph(second, pool=first.pool()):
    doubled = doubled * 2
assert first.pool() == second.pool()

assert len(list(torch.utils.data.DataLoader(range(4), num_workers=2))) == 4
for compiled in (torch.compile(torch.sin, dynamic=True),
                 torch.compile(torch.sin, mode="reduce-overhead")):
    assert compiled(weight.detach()).allclose(weight.sin())

torch.cuda.set_sync_debug_mode("error")
try:
    weight.sum().item()
except RuntimeError:
    torch.cuda.set_sync_debug_mode("default")
assert torch.cuda.get_sync_debug_mode() == 0

assert cupy.get_default_memory_pool().get_limit() == 1 << 30

cupy.fft.config.get_plan_cache().set_size(2)
for size in range(8, 16):
    cupy.fft.rfft(cupy.ones(size))
assert cupy.fft.config.get_plan_cache().get_curr_size() == 2
