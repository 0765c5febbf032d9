"""Trained with linear maps, each objective finds the optimum that the theory names."""

import pytest
import torch

from wm_agents import probes, theory
from wm_agents.batch import Batch, condense
from wm_agents.networks.linear import LinearNetworks
from wm_agents.objectives import OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.restarts import fit_linear
from wm_agents.trainer import TrainSettings, train
from wm_envs.modes import PRESETS, ModeSystem

SYSTEM = ModeSystem(**PRESETS["default"])
CPU, LOSSES = torch.device("cpu"), ObjectiveSettings()


def transitions(count=200_000):
    """From the definition of the system, in a basis of its own, with no env."""
    torch.manual_seed(0)
    p, rho, c = (
        torch.tensor(x).float() for x in (SYSTEM.variance, SYSTEM.persistence, SYSTEM.control)
    )
    modes, u, noise = torch.randn(3, count, 8)
    after = rho * modes + c.sqrt() * u + (1 - rho**2 - c).sqrt() * noise
    basis = torch.linalg.qr(torch.randn(8, 8)).Q
    return Batch(torch.stack([modes, after]) * p.sqrt() @ basis, u[None]), modes


@pytest.mark.parametrize(
    ("objective", "latent"), [*((o, 3) for o in theory.OBJECTIVE_NAMES), ("vae", 8), ("dreamer", 8)]
)
def test_training_reaches_the_predicted_modes_and_loss(objective, latent):
    data, modes = transitions()
    datasets, training = [condense(data)], TrainSettings(800, 0.05)
    (fit,) = fit_linear(OBJECTIVES[objective], datasets, latent, LOSSES, training, 4, CPU, iter)
    solution = theory.solve(objective, SYSTEM.variance, SYSTEM.predictability, latent, LOSSES)
    features = fit.model.retained(data.observations[0]).detach()
    r2 = probes.r_squared(probes.fit_affine(features, modes)(features), modes)
    expected = torch.tensor([float(j in solution.kept) for j in range(8)])
    torch.testing.assert_close(r2, expected, atol=0.05, rtol=0)
    assert fit.loss == pytest.approx(solution.loss, rel=0.01)


@pytest.mark.parametrize("objective", theory.OBJECTIVE_NAMES)
def test_the_condensed_batch_has_the_loss_of_the_whole_dataset(objective):
    (observations, actions), _ = transitions(500)
    data = Batch(torch.cat([observations, -observations], 1), torch.cat([actions, -actions], 1))
    model = OBJECTIVES[objective](LinearNetworks(8, 8, 3, (1, 3)), LOSSES)
    torch.testing.assert_close(
        model.total_loss(condense(data)), model.total_loss(data), rtol=1e-4, atol=0
    )


def test_a_diverged_training_says_so():
    data, _ = transitions(10)
    model = OBJECTIVES["jepa"](LinearNetworks(8, 8, 3, 3), LOSSES)
    with pytest.raises(FloatingPointError, match="diverged"):
        train(model, lambda: data, TrainSettings(5, 1e30), CPU, iter)
