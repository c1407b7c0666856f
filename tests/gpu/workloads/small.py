"""What the PyTorch workloads share: repeatable arithmetic, a small model and its data."""

import os

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"

import torch

torch.manual_seed(0)
torch.set_num_threads(1)
STEPS = 24


def model():
    return torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.GELU(), torch.nn.Linear(512, 8))


def data():
    return torch.utils.data.TensorDataset(torch.randn(64 * STEPS, 256), torch.randn(64 * STEPS, 8))


def train(network, batches):
    optimizer = torch.optim.SGD(network.parameters(), lr=0.05)
    total = torch.zeros((), device="cuda")
    for inputs, targets in batches:
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(network(inputs.cuda()), targets.cuda())
        loss.backward()
        optimizer.step()
        total += loss.detach()
    print("result:", total.item())
