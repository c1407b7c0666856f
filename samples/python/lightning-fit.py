"""Lightning fits a ResNet-18 to small augmented pictures. `workers-N` loads with N workers."""

import sys
from functools import partial
from typing import Any, List

import lightning
import torch
from lightning.fabric.plugins.environments import LightningEnvironment
from lightning.pytorch.callbacks import TQDMProgressBar
from sample import run_modes, timed
from torchvision import datasets, models, transforms

BATCH = 128


class Classifier(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.network = models.resnet18(num_classes=10)

    def training_step(self, batch: List[torch.Tensor]) -> torch.Tensor:
        loss = torch.nn.functional.cross_entropy(self.network(batch[0]), batch[1])
        self.log("loss", loss, prog_bar=True)
        return loss

    def configure_optimizers(self) -> Any:
        return torch.optim.AdamW(self.parameters())


def fit(model: Classifier, batches: int, workers: int) -> None:
    prepare = transforms.Compose(
        [transforms.RandomCrop(32, 4), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
    )
    pictures = datasets.FakeData(batches * BATCH, (3, 32, 32), transform=prepare)
    loader = torch.utils.data.DataLoader(pictures, BATCH, num_workers=workers)
    trainer = lightning.Trainer(
        max_epochs=1,
        devices=1,
        logger=False,
        enable_checkpointing=False,
        enable_model_summary=False,
        callbacks=[TQDMProgressBar()],
        plugins=[LightningEnvironment()],
    )
    trainer.fit(model, loader)  # culprit
    sys.stdout.write("\n")


def train(workers: int) -> None:
    model = Classifier()
    fit(model, 2, 0)
    with timed():
        fit(model, 50, workers)


run_modes({f"workers-{workers}": partial(train, workers) for workers in range(16)})
