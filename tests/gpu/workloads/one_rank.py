"""DistributedDataParallel over NCCL. Two ranks on one GPU can hang it, so there is one."""

import small
import torch

torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0,
                                     world_size=1)
network = torch.nn.parallel.DistributedDataParallel(small.model().cuda())
small.train(network, torch.utils.data.DataLoader(small.data(), 64))
torch.distributed.destroy_process_group()
