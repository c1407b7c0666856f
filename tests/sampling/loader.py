"""A DataLoader whose two workers are slower than the loop that they feed."""

import time

import torch


class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 40

    def __getitem__(self, index):
        end = time.monotonic() + 0.04
        while time.monotonic() < end: sum(range(1000))  # decodes
        return torch.zeros(4)


batches = iter(torch.utils.data.DataLoader(Slow(), batch_size=2, num_workers=2))
start = time.time_ns()
for batch in batches:  # waits
    pass
print(start, time.time_ns())
