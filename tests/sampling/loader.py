"""A DataLoader whose two workers are slower than the loop that they feed."""

import time

import torch


class Slow(torch.utils.data.Dataset):
    def __len__(self):
        return 40

    def __getitem__(self, index):
        began = time.monotonic_ns()
        while time.monotonic_ns() < began + 40_000_000: sum(range(1000))  # decodes
        return time.monotonic_ns() - began


batches = iter(torch.utils.data.DataLoader(Slow(), batch_size=2, num_workers=2))
start, decoded = time.time_ns(), 0
for batch in batches:  # waits
    decoded += int(batch.sum())
print(start, time.time_ns(), decoded)
