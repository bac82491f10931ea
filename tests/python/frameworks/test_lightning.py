"""The callback, with Lightning itself."""

import lightning
import pytest
import torch
from torch_models import Perturbed

import pinncheck


@pytest.mark.filterwarnings("ignore")
def test_the_callback_stops_a_trainer(square, tmp_path):
    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = Perturbed(0.5)

        def forward(self, x):
            return self.net(x)

        def training_step(self, batch, index):
            return self.net.size.square()

        def configure_optimizers(self):
            # Each step halves the error.
            return torch.optim.SGD(self.parameters(), lr=0.25)

    monitor = pinncheck.Monitor(square, every=2, until=0.05)
    trainer = lightning.Trainer(max_steps=50, callbacks=[monitor.lightning_callback()], default_root_dir=tmp_path)
    trainer.fit(Module(), torch.utils.data.DataLoader(range(50)))
    assert trainer.global_step == 4
    assert monitor.history.table()["u.l2.relative"] == pytest.approx([1 / 8, 1 / 32], rel=0.01)
