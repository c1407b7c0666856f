"""Training under torch.compile, in the mode that is named."""

import sys

import small
import torch

network = torch.compile(small.model().cuda(), mode=sys.argv[1])
small.train(network, torch.utils.data.DataLoader(small.data(), 64))
