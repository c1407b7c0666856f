"""Two epochs of Lightning's Trainer."""

import lightning
import small
import torch
from lightning.fabric.plugins.environments import LightningEnvironment


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.network = small.model()

    def training_step(self, batch):
        loss = torch.nn.functional.mse_loss(self.network(batch[0]), batch[1])
        self.log("loss", loss, prog_bar=True)
        return loss

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


trainer = lightning.Trainer(max_epochs=2, logger=False, enable_checkpointing=False, devices=1,
                            plugins=[LightningEnvironment()])
trainer.fit(Regression(), torch.utils.data.DataLoader(small.data(), 64))
print("\nresult:", trainer.callback_metrics["loss"].item())
