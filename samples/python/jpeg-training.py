"""An epoch of torchvision's ResNet-50 on a folder of JPEG files. `workers-N` loads with N workers."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sample import run_modes, timed
from torchvision import datasets, models, transforms

BATCH = 64
BATCHES = 40
CLASSES = 8


def write_pictures(folder: Path) -> None:
    random = np.random.default_rng(0)
    for label in range(CLASSES):
        first = folder / str(label) / "0.jpg"
        first.parent.mkdir()
        coarse = Image.fromarray(random.integers(0, 256, (94, 125, 3), np.uint8))
        coarse.resize((500, 375)).save(first, quality=90)
        for number in range(1, BATCH * BATCHES // CLASSES):
            first.with_stem(str(number)).hardlink_to(first)


def train(workers: int) -> None:
    model = models.resnet50(num_classes=CLASSES).cuda()
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)

    def step(images: torch.Tensor, labels: torch.Tensor) -> float:
        with torch.autocast("cuda", dtype=torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images.cuda()), labels.cuda())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return float(loss.item())

    prepare = transforms.Compose(
        [
            transforms.RandomResizedCrop(224),
            transforms.RandomHorizontalFlip(),
            transforms.ToTensor(),
            transforms.Normalize([0.5] * 3, [0.25] * 3),
        ]
    )
    with tempfile.TemporaryDirectory() as folder:
        write_pictures(Path(folder))
        pictures = datasets.ImageFolder(folder, prepare)
        loader = torch.utils.data.DataLoader(pictures, BATCH, shuffle=True, num_workers=workers)
        for _ in range(2):
            step(torch.zeros(BATCH, 3, 224, 224), torch.zeros(BATCH, dtype=torch.long))
        with timed():
            for images, labels in loader:  # culprit
                step(images, labels)


run_modes({f"workers-{workers}": partial(train, workers) for workers in range(16)})
