"""Waits inside training frameworks, and the setting that the advice names for each. See pairs.py."""

import accelerate
import lightning
import pairs
import torch
import transformers
from lightning.fabric.plugins.environments import LightningEnvironment

STEPS = 3
rows = torch.ones(4 * STEPS, 1 << 19)


def _occupy():
    torch.cuda._sleep(60_000_000)


class _Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))

    def forward(self, inputs):
        _occupy()
        return {"loss": (inputs * self.weight).mean()}


class _Model(lightning.LightningModule):
    def __init__(self, prog_bar):
        super().__init__()
        self.network, self.prog_bar = _Network(), prog_bar

    def training_step(self, batch):
        loss = self.network(batch)["loss"]
        self.log("loss", loss, prog_bar=self.prog_bar)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


def _fit(prog_bar=False, log_every_n_steps=50, pin_memory=True):
    model = _Model(prog_bar)
    trainer = lightning.Trainer(max_epochs=1, enable_checkpointing=False, devices=1,
                                logger=lightning.pytorch.loggers.CSVLogger("logs"),
                                log_every_n_steps=log_every_n_steps, plugins=[LightningEnvironment()])
    trainer.fit(model, torch.utils.data.DataLoader(rows, 4, pin_memory=pin_memory))
    return model.network.weight.detach()


def fit():
    return _fit(log_every_n_steps=1)


def fit_bar():
    return _fit(prog_bar=True)


def fit_batches():
    return _fit(pin_memory=False)


def fit_fixed():
    return _fit(prog_bar=False, log_every_n_steps=50, pin_memory=True)


def _train(**settings):
    model = _Network()
    settings = transformers.TrainingArguments("out", num_train_epochs=1, report_to=[],
                                              per_device_train_batch_size=4, save_strategy="no",
                                              **settings)
    transformers.Trainer(model, settings, train_dataset=[{"inputs": row} for row in rows]).train()
    return model.weight.detach()


def train():
    return _train()


def train_logging():
    return _train(logging_nan_inf_filter=False, logging_steps=1)


def train_fixed():
    return _train(logging_nan_inf_filter=False, logging_steps=50, dataloader_pin_memory=True,
                  accelerator_config={"non_blocking": True})


def _load(pin_memory=False, **settings):
    loader = torch.utils.data.DataLoader(rows, 4, pin_memory=pin_memory)
    return sum(batch.sum() for batch in accelerate.Accelerator(**settings).prepare(loader))


def load():
    return _load()


def load_fixed():
    return _load(pin_memory=True,
                 dataloader_config=accelerate.DataLoaderConfiguration(non_blocking=True))


pairs.run(dict(globals()), _occupy, torch.cuda.synchronize, torch.cuda.nvtx.range,
          lambda result: result.cpu().numpy())
