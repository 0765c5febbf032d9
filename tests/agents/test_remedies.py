import math

import pytest
import torch

from wm_agents.batch import Batch
from wm_agents.networks.linear import LinearNetworks
from wm_agents.networks.mlp import Sizes
from wm_agents.networks.vectors import VectorNetworks
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.objectives.jepa import JEPA
from wm_agents.objectives.remedies import StillShuffle
from wm_agents.trainer import TrainSettings, train
from wm_bench import worlds
from wm_bench.pixels.data import DataSettings
from wm_envs.nuisance import Patch


def windows():
    """Value 0 hardly changes in a window. Actions drive value 1, which is less predictable."""
    actions, driven = torch.randn(3, 128, 1), [torch.randn(128, 1)]
    for action in actions:
        driven.append(0.6 * driven[-1] + 0.7 * action + 0.39 * torch.randn(128, 1))
    slow = torch.randn(128, 1) + 0.18 * torch.randn(4, 128, 1)
    return Batch(torch.cat([slow, torch.stack(driven)], -1), actions)


@pytest.mark.parametrize(
    ("remedy", "least", "most"),
    [
        ({}, 0, 0.1),
        ({"inverse": 10.0}, 4, math.inf),
        ({"still": 0.05}, 4, math.inf),
        # It asks only that the latent move, which a mixture of the two does.
        ({"centred": 0.5}, 0.4, 0.8),
    ],
)
def test_each_remedy_makes_jepa_hold_the_driven_feature(remedy, least, most):
    torch.manual_seed(0)
    model = JEPA(
        VectorNetworks(2, Sizes(1, 1, (16,), 1, 1.0)), ObjectiveSettings(sigreg=0.05, **remedy)
    )
    with torch.no_grad():
        model.encoder.weight.fill_(0.7)
    train(model, windows, TrainSettings(200, 0.02), torch.device("cpu"), iter)
    slow, driven = model.encoder.weight.abs().flatten().tolist()
    assert least < driven / slow < most


@pytest.mark.parametrize(
    ("law", "found"),
    [
        ({"nuisance": "stable"}, True),
        ({"nuisance": "stable", "corner": "bottom-right", "drift": 4}, True),
        ({"nuisance": "unpredictable"}, False),
        ({"nuisance": "grey"}, False),
    ],
)
def test_the_shuffle_finds_a_slow_patch_unaided_and_leaves_the_scene_alone(law, found):
    patch, shuffle = Patch(**law), StillShuffle(0.05)
    data = worlds.find("push").data(patch, DataSettings(episodes=500), 0)
    for _ in range(30):
        frames = data.next_batch().observations
        shuffled = shuffle(frames)
    changed = (shuffled != frames).any(-1).any(0).any(0).flatten().nonzero().flatten()
    assert changed.tolist() == (patch.covered(36).tolist() if found else [])
    assert torch.equal(shuffled.sort(1).values, frames.sort(1).values)


def test_linear_maps_refuse_a_remedy():
    with pytest.raises(ValueError, match="need neural networks"):
        JEPA(LinearNetworks(2, 1, 1, 1), ObjectiveSettings(centred=0.1))
