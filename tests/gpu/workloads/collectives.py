"""Some of NCCL's operations, under torchrun. Two ranks on one GPU can hang it, so there is one.
With a file's name, the all-to-all also goes to PyTorch's own profiler."""

import os
import sys

import torch
import torch.distributed as dist

assert os.environ["WORLD_SIZE"] == "1"
dist.init_process_group("nccl", device_id=torch.device("cuda", 0))
data, result = torch.ones(1000, device="cuda"), torch.empty(1000, device="cuda")
for _ in range(3):
    dist.all_reduce(data)  # all-reduce
dist.broadcast(data[:10], 0)  # broadcast
dist.all_gather_into_tensor(result[:20], data[:20])  # all-gather
# There is no reduce-scatter: with one rank, PyTorch 2.11 copies instead of calling NCCL.
group = dist.new_group([0])
dist.all_reduce(data[:5].double(), group=group)  # group
dist.all_to_all([result[:50]], [data[:50]])  # all-to-all
torch.cuda.synchronize()
if sys.argv[1:]:
    with torch.profiler.profile() as profile:
        dist.all_to_all([result[:50]], [data[:50]])
        torch.cuda.synchronize()
    profile.export_chrome_trace(sys.argv[1])
print("sum", int(result[:50].sum()))
dist.destroy_process_group()
