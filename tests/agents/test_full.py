"""The published methods: each learns, plans, and is stored whole."""

import pytest
import torch
from torch import distributions
from torch.nn.utils import parameters_to_vector

from wm_agents import checkpoint
from wm_agents.batch import Batch
from wm_agents.networks.gaussian import gaussian, prior_divergence
from wm_agents.networks.mlp import Sizes
from wm_agents.networks.predictors import LocalDynamics
from wm_agents.networks.vectors import VectorNetworks
from wm_agents.objectives import FULL_OBJECTIVES
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.objectives.jepa import vicreg
from wm_agents.planner import Planner, PlannerSettings
from wm_agents.trainer import TrainSettings, train

CPU = torch.device("cpu")
VIEW = torch.tensor([[1.0, 0.5, 0, -1], [0, 1, -1, 0.5]])
"""A point in the plane is seen through this. It follows x′ = 0.9 x + 0.4 action."""
PLANNER = PlannerSettings(horizon=1, samples=100, iterations=6, elites=10, deviation=1.0, limit=2)
CASES = [(name, None) for name in FULL_OBJECTIVES if name not in ("jepa", "dinowm")]
CASES += [("jepa", regulariser) for regulariser in ("sigreg", "vicreg", "covariance")]


def windows(steps=5, count=64):
    points, actions = [torch.randn(count, 2)], torch.randn(steps, count, 2)
    for action in actions:
        points.append(0.9 * points[-1] + 0.4 * action)
    points = torch.stack(points)
    return Batch(points @ VIEW, actions, points[1:, :, 0])


def build(name, **losses):
    torch.manual_seed(0)
    networks = VectorNetworks(4, Sizes(2, 2, (32,), 16, 1.0))
    return FULL_OBJECTIVES[name](networks, ObjectiveSettings(sigma2=0.02, **losses))


def reach(model, points, goals):
    """The actions of six steps of planning to `goals`, and where they lead."""
    with torch.no_grad():
        targets = model.embed(goals @ VIEW)[:, None]

    def cost(states, actions):
        return (model.expect(states[-1]) - targets).square().sum(-1)

    planner, actions = Planner(model, cost, 2, PLANNER, torch.Generator().manual_seed(0)), []
    for _ in range(6):
        actions += planner.plan(points @ VIEW)
        points = 0.9 * points + 0.4 * actions[-1]
    return torch.stack(actions), points


# TD-MPC keeps only what the reward depends on, which here is one of the two coordinates.
@pytest.mark.parametrize(("name", "regulariser"), [own for own in CASES if own[0] != "tdmpc"])
def test_each_learns_to_reach_goals_and_plans_the_same_after_a_checkpoint(
    name, regulariser, tmp_path
):
    model = build(name, regulariser=regulariser)
    starts, goals = torch.randn(2, 32, 2)
    assert (reach(model.eval(), starts, goals)[1] - goals).norm(dim=1).mean() > 0.6
    train(model, windows, TrainSettings(300, 0.02, warmup=10, clip=10), CPU, iter)
    actions, ends = reach(model, starts, goals)
    assert (ends - goals).norm(dim=1).mean() < 0.2

    (path := tmp_path / "model.safetensors").write_bytes(checkpoint.dumps(model))
    loaded = checkpoint.load(path)
    assert type(loaded) is type(model)
    assert torch.equal(reach(loaded, starts, goals)[0], actions)


def test_the_vaes_predictor_learns_on_a_frozen_encoder():
    model, names, weights = build("vae"), [], []

    def log(step, terms):
        names.append(list(terms))
        parts = model.encoder, model.predictor
        weights.append([parameters_to_vector(part.parameters()) for part in parts])

    train(model, windows, TrainSettings(100, 0.01, weight_decay=0.1), CPU, iter, log)
    assert names == 2 * [["reconstruction", "prior"]] + 2 * [["prediction"]]
    first, middle, _, last = weights
    assert [*map(torch.equal, first, middle)] == [False, True]
    assert [*map(torch.equal, middle, last)] == [True, False]


@pytest.mark.parametrize(("stage", "horizon"), [(0, 1), (1, 3), (2, 5)])
def test_observations_are_predicted_further_ahead_in_each_stage(stage, horizon):
    model, batch = build("obs").eval(), windows()
    model.stage, expected = stage, 0
    for t in range(5):
        if t % horizon == 0:
            latents = model.encode(batch.observations[t])
        predicted = model.predictor(latents, batch.actions[t])
        expected += model.decoding_error(predicted[None], batch.observations[t + 1, None]) / 5
        latents = model.predict(latents, batch.actions[t])
    torch.testing.assert_close(model.loss(batch)["prediction"], expected)


@pytest.mark.parametrize("name", ["obs", "dreamer"])
def test_the_translator_has_no_say_in_the_rest_of_the_model(name):
    model = build(name)
    model.loss(windows())["translation"].backward()
    moved = {key.split(".")[0] for key, value in model.named_parameters() if value.grad is not None}
    assert moved == {"translator"}


def test_the_divergences_are_those_of_their_gaussians():
    torch.manual_seed(0)
    current, following = gaussian(torch.randn(7, 6) + 1), gaussian(torch.randn(7, 6) + 1)
    v, r, shift = torch.randn(3, 7, 3)
    matrix = torch.eye(3) + v[..., None] * r[:, None]
    predicted = distributions.MultivariateNormal(
        ((matrix @ current.mean[..., None])[..., 0] + shift).double(),
        matrix.double() @ current.variance.diag_embed().double() @ matrix.mT.double(),
    )
    encoded = distributions.MultivariateNormal(
        following.mean.double(), following.variance.diag_embed().double()
    )
    torch.testing.assert_close(
        LocalDynamics(v, r, shift).divergence(current, following),
        distributions.kl_divergence(predicted, encoded).float(),
        rtol=1e-4,
        atol=1e-4,
    )
    unit = distributions.Normal(0.0, 1.0)
    expected = distributions.kl_divergence(current, unit).sum(-1).mean()
    torch.testing.assert_close(prior_divergence(current), expected)


def test_e2cs_prediction_is_affine_in_the_action():
    model, latents, (first, second) = build("e2c"), torch.randn(5, 2), torch.randn(2, 5, 2)
    ends = model.predict(latents, first) + model.predict(latents, second)
    torch.testing.assert_close(model.predict(latents, (first + second) / 2), ends / 2)


def test_dreamer_learns_the_reward_and_pays_nothing_within_its_free_nats():
    model, batch = build("dreamer"), windows()
    before = model.loss(batch)["reward"]
    train(model, windows, TrainSettings(100, 0.02), CPU, iter)
    assert model.loss(batch)["reward"] < 0.1 * before
    assert "reward" not in model.loss(Batch(*batch))
    assert build("dreamer", free_nats=1e4, beta=2).loss(batch)["consistency"] == 2e4


def test_dreamers_state_comes_to_hold_a_velocity_that_no_frame_shows():
    def drifting():
        place, velocity = torch.randn(2, 64, 2)
        points = place + 0.5 * velocity * torch.arange(4)[:, None, None]
        return Batch(points @ VIEW, torch.zeros(3, 64, 2))

    model = build("dreamer")
    train(model, drifting, TrainSettings(300, 0.02, warmup=10, clip=10), CPU, iter)
    frames, actions = drifting()
    carried = model.correct(model.predict(model.encode(frames[0]), actions[0]), frames[1])
    with_past, without = (
        (model.decoder(model.predict(state, actions[1])) - frames[2]).square().mean()
        for state in (carried, model.encode(frames[1]))
    )
    assert with_past < 0.25 * without


def test_the_recurrence_is_pytorchs_gru():
    recurrence = build("vae").predictor.recurrence
    latents, memory, actions = torch.randn(5, 2), torch.randn(5, 16), torch.randn(5, 2)
    expected = recurrence.cell(recurrence.inputs(torch.cat([latents, actions], -1)), memory)
    torch.testing.assert_close(recurrence(latents, memory, actions), expected)


@pytest.mark.parametrize(("name", "regulariser"), CASES)
def test_each_loss_is_much_the_same_in_bf16(name, regulariser):
    losses = []
    for bf16 in (False, True):
        model = build(name, regulariser=regulariser)
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            losses.append(model.total_loss(windows()).item())
    assert losses[1] == pytest.approx(losses[0], rel=0.05)


def test_vicreg_charges_for_a_collapsed_dimension_and_for_a_repeated_one():
    torch.manual_seed(0)
    noise = torch.randn(1, 100_000, 1)
    terms = vicreg(torch.cat([2 * noise, 2 * noise, 0 * noise, 0.5 * torch.randn_like(noise)], -1))
    assert terms["variance"] == pytest.approx((0.99 + 0.5) / 4, rel=0.01)
    assert terms["covariance"] == pytest.approx(2 * 4**2 / 4 / 25, rel=0.03)
