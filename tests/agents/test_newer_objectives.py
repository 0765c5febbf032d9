"""The objectives beyond the article's five keep what their scores say."""

import numpy as np
import pytest
import torch

from wm_agents import checkpoint, theory
from wm_agents.batch import Batch
from wm_agents.networks.mlp import Sizes
from wm_agents.networks.pixels import PixelNetworks, PixelSettings
from wm_agents.networks.vectors import VectorNetworks
from wm_agents.objectives import OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.trainer import TrainSettings, train

NEWER = [name for name in OBJECTIVES if name not in (*theory.OBJECTIVE_NAMES, "dinowm")]
# The most persistent mode, the most predictable, the best controlled, and a weak one.
PERSISTENCE, CONTROL = torch.tensor([[0.9, 0.8, 0.0, 0.3], [0.0, 0.27, 0.85, 0.1]])


def windows(persistence=PERSISTENCE, control=CONTROL):
    actions, modes = torch.randn(2, 256, len(control)), [torch.randn(256, len(control))]
    noise = (1 - persistence**2 - control).sqrt()
    for action in actions:
        step = control.sqrt() * action + noise * torch.randn_like(action)
        modes.append(persistence * modes[-1] + step)
    return Batch(modes := torch.stack(modes), actions, modes[1:, :, -1])


def kept(name, modes=(PERSISTENCE, CONTROL), **own):
    torch.manual_seed(0)
    networks = VectorNetworks(count := len(modes[0]), Sizes(1, count, (32,), 1, 1.0))
    model = OBJECTIVES[name].with_settings(own)(networks, ObjectiveSettings())
    train(model, lambda: windows(*modes), TrainSettings(400, 0.05, clip=10.0), progress=iter)
    seen = torch.randn(2000, count)
    shares = torch.cat([model.embed(seen).detach(), seen], 1).T.corrcoef()[0, 1:].square()
    assert shares.max() > 0.85
    return int(shares.argmax())


@pytest.mark.parametrize(
    ("name", "mode"), [("vamp", 0), ("spr", 0), ("infonce", 1), ("inverse", 2)]
)
def test_training_keeps_the_mode_of_the_highest_score(name, mode):
    a, c = (PERSISTENCE**2 + CONTROL).numpy(), CONTROL.numpy()
    assert theory.solve(name, np.ones(4), a, 1, theory.LossWeights(), c).kept == [mode]
    assert kept(name, **{"momentum": 0.9} if name == "spr" else {}) == mode


def test_tdmpc_keeps_the_rewarded_mode_and_needs_rewards():
    assert kept("tdmpc", torch.tensor([[0.9, 0.7], [0.0, 0.1]]), consistency=0.5) == 1
    model = OBJECTIVES["tdmpc"](VectorNetworks(4, Sizes(1, 4, (8,), 1, 1.0)), ObjectiveSettings())
    with pytest.raises(ValueError, match="these data have none"):
        model.loss(Batch(*windows()))


def test_negatives_of_the_same_window_take_away_a_constants_advantage():
    modes = torch.tensor([[1.0, 0.5], [0.0, 0.6]])
    assert (kept("infonce", modes), kept("infonce", modes, negatives="window")) == (0, 1)


def test_the_change_alone_favours_a_persistent_mode():
    modes = torch.tensor([[0.0, 0.9], [0.75, 0.11]])  # 0.75 : 0.58, and 0.38 : 0.55
    assert (kept("inverse", modes), kept("inverse", modes, difference=True)) == (0, 1)


@pytest.mark.parametrize("name", NEWER)
def test_each_trains_on_frames_and_opens_again_without_its_class(name, tmp_path):
    frames = torch.randint(256, (3, 8, 18, 18, 3), dtype=torch.uint8)
    batch = Batch(frames, torch.randn(2, 8, 2), torch.randn(2, 8))
    networks = PixelNetworks(frames[0, 0], 2, PixelSettings(4, (8,), (8,), encoder_kind="mlp"))
    model = OBJECTIVES[name](networks, ObjectiveSettings())
    before = next(model.encoder.parameters()).clone()
    train(model, lambda: batch, TrainSettings(3, 0.01), progress=iter)
    assert not before.equal(next(model.encoder.parameters()))
    (path := tmp_path / "model.safetensors").write_bytes(checkpoint.dumps(model))
    assert checkpoint.load(path).encode(frames).equal(model.encode(frames))


def test_the_functions_of_gaussian_modes_are_their_powers_and_products():
    np.testing.assert_allclose(theory.harmonics([0.9], 3), [0.9, 0.81, 0.729])
    expected = [0.9, 0.85, 0.81, 0.765, 0.729, 0.7225]
    np.testing.assert_allclose(theory.harmonics([0.85, 0.9, 0.1], 6), expected)
    assert theory.harmonics([1.0], 64).tolist() == [1] * 64
