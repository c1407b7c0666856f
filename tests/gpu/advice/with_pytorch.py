"""Waits in PyTorch, and the code that the advice for each names. See pairs.py."""

import itertools

import pairs
import torch
import torch_geometric
import torchmetrics
import torchvision

torch.manual_seed(0)
host = torch.randn(1 << 16)
pinned, landing = host.pin_memory(), torch.empty_like(host).pin_memory()
values = host.cuda()
picks = torch.tensor([1, 5, 9], device="cuda")
noise = torch.randn(24, 24, device="cuda")
square = noise @ noise.T + 24 * torch.eye(24, device="cuda")
corners = torch.rand(200, 2, device="cuda")
boxes = torch.cat([corners, corners + 0.2], 1)
labels = torch.randint(24, (24,), device="cuda")
weights = [torch.ones(64, device="cuda", requires_grad=True) for _ in range(2)]
optimizers = [torch.optim.AdamW(weights[:1]), torch.optim.AdamW(weights[1:], fused=True)]
scaler = torch.amp.GradScaler()
metrics = [torchmetrics.Accuracy("multiclass", num_classes=24, validate_args=check).cuda()
           for check in (True, False)]
edges = torch.stack([labels, labels.flip(0)])
layers = [torch_geometric.nn.GCNConv(24, 4, cached=cached).cuda() for cached in (False, True)]
layers[1].load_state_dict(layers[0].state_dict())
positive = (values > 0).nonzero(as_tuple=True)
convolution, sizes = torch.nn.Conv2d(3, 8, 3).cuda(), itertools.count(20)


def item():
    return values.sum().item()


def item_fixed():
    total = torch.zeros((), device="cuda")
    total += values.sum().detach()
    return total


def branch():
    return values if values.sum() > 0 else -values


def branch_fixed():
    torch._assert_async(values.isfinite().all())
    return torch.where(values.sum() > 0, values, -values)


def mask():
    return values[values > 0].sum()


def mask_fixed():
    ways = torch.where(values > 0, values, 0), values.masked_fill(values <= 0, 0), values[positive]
    return sum(way.sum() for way in ways) / 3


def unique():
    return torch.unique(labels)


def repeat():
    return values[:3].repeat_interleave(picks)


def repeat_fixed():
    return values[:3].repeat_interleave(picks, output_size=15)


def host_index():
    return values[[1, 5, 9]]


def host_index_fixed():
    return values[picks]


def download():
    return values.to("cpu")


def download_fixed():
    return values.clone()


def download_pinned():
    return landing.copy_(values)


def download_pinned_fixed():
    landing.zero_().copy_(values, non_blocking=True)
    arrived = torch.cuda.Event()
    arrived.record()
    return lambda: (arrived.synchronize(), landing)[1]


def upload():
    return host.to("cuda")


def upload_fixed():
    return host.pin_memory().to("cuda", non_blocking=True)


def upload_pinned():
    return pinned.to("cuda")


def upload_pinned_fixed():
    return pinned.to("cuda", non_blocking=True)


def constant():
    return torch.tensor([2.0, 3.0], device="cuda")


def constant_fixed():
    return torch.full((2,), 2.0, device="cuda") + torch.arange(2, device="cuda")


def inverse():
    return torch.linalg.inv(square)


def inverse_fixed():
    return torch.linalg.inv_ex(square).inverse


def cholesky():
    return torch.linalg.cholesky(square)


def cholesky_fixed():
    return torch.linalg.cholesky_ex(square).L


def solve():
    return torch.linalg.solve(square, noise)


def solve_fixed():
    return torch.linalg.solve_ex(square, noise).result


def lu():
    return torch.linalg.lu_factor(square).LU


def lu_fixed():
    return torch.linalg.lu_factor_ex(square).LU


def eigh():
    return torch.linalg.eigh(square).eigenvalues


def svd():
    return torch.linalg.svd(square).S


def nms():
    return torchvision.ops.nms(boxes, corners[:, 0], 0.5)


def _scaled_step(which):
    optimizers[which].zero_grad()
    scaler.scale(weights[which].square().sum()).backward()
    scaler.step(optimizers[which])
    scaler.update()
    return weights[which].detach()


def scaled():
    return _scaled_step(0)


def scaled_fixed():
    return _scaled_step(1)


def distribution():
    return torch.distributions.Normal(values, values.exp()).log_prob(values)


def distribution_fixed():
    return torch.distributions.Normal(values, values.exp(), validate_args=False).log_prob(values)


def metric():
    metrics[0].update(labels, labels)


def metric_fixed():
    metrics[1].update(labels, labels)


def distribution_default():
    torch.distributions.Distribution.set_default_validate_args(True)
    return torch.distributions.Normal(values, values.exp()).mean


def distribution_default_fixed():
    torch.distributions.Distribution.set_default_validate_args(False)
    return torch.distributions.Normal(values, values.exp()).mean


def graph():
    return layers[0](square, edges).detach()


def graph_fixed():
    return layers[1](square, edges).detach()


def move():
    torch.nn.Linear(8, 8).cuda()


def autotune():
    torch.backends.cudnn.benchmark = True
    convolution(torch.ones(1, 3, next(sizes), 20, device="cuda"))


def autotune_fixed():
    torch.backends.cudnn.benchmark = False
    convolution(torch.ones(1, 3, next(sizes), 20, device="cuda"))


def empty_cache():
    torch.empty(1 << 26, device="cuda")
    torch.cuda.empty_cache()


def timing():
    torch.cuda.synchronize()


def timing_fixed():
    torch.cuda.Event(enable_timing=True).record()


def _to_numpy(result):
    return torch.as_tensor(result() if callable(result) else result).cpu().numpy().copy()


pairs.run(dict(globals()), lambda: torch.cuda._sleep(30_000_000), torch.cuda.synchronize,
          torch.cuda.nvtx.range, _to_numpy)
