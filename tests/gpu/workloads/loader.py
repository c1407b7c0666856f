"""Two epochs from a DataLoader whose workers start by the method that is named."""

import itertools
import sys

import small
import torch

if __name__ == "__main__":
    network = small.model().cuda()
    loader = torch.utils.data.DataLoader(small.data(), 64, num_workers=2, pin_memory=True,
                                         multiprocessing_context=sys.argv[1])
    small.train(network, itertools.chain(loader, loader))
