import io

import pytest
import torch

from wm_agents.curves import Curves
from wm_agents.networks.pixels import PixelNetworks, PixelSettings
from wm_agents.objectives import FULL_OBJECTIVES, OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.trainer import TrainSettings, train
from wm_bench import worlds
from wm_bench.pixels.data import DataSettings
from wm_envs.nuisance import Patch

SMALL = PixelSettings(latent=2, encoder=(8,), predictor=(8,), decoder=(8,), recurrent=4)


class Kept:
    """Keeps every snapshot, and starts from the one that it is given."""

    def __init__(self, start=None):
        self.start, self.saved = start, []

    def load(self):
        return self.start and torch.load(io.BytesIO(self.start), weights_only=True)

    def is_due(self):
        return True

    def save(self, snapshot):
        torch.save(snapshot, buffer := io.BytesIO())
        self.saved.append(buffer.getvalue())


@pytest.mark.parametrize(
    "kind", [OBJECTIVES["e2c"], *(own for n, own in FULL_OBJECTIVES.items() if n != "dinowm")]
)
@pytest.mark.parametrize("soap", [False, True])
def test_a_resumed_training_ends_exactly_as_an_unbroken_one(kind, soap, monkeypatch):
    monkeypatch.setattr("wm_agents.trainer.READ_EVERY", 3)

    def run(snapshots):
        small = DataSettings(episodes=9, size=18, batch=8)
        data = worlds.find("push").data(Patch("stable"), small, 0)
        torch.manual_seed(0)
        networks = PixelNetworks(data.median_frame(), data.action_size, SMALL)
        model, curves = kind(networks, ObjectiveSettings(sigreg=0.1)), Curves()
        settings = TrainSettings(16, 0.01, soap=soap)
        loss = train(model, data.next_batch, settings, torch.device("cpu"), iter, curves, snapshots)
        return loss, curves.points(), [value.tolist() for value in model.state_dict().values()]

    expected = run(whole := Kept())
    assert run(resumed := Kept(whole.saved[3])) == expected
    assert len(resumed.saved) == len(whole.saved) - 4
