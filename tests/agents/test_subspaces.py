import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

from wm_agents import theory
from wm_agents.batch import Batch
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.spectrum import Moments
from wm_agents.spectrum.subspace_losses import (
    DreamerLoss,
    E2CLoss,
    InfoNCELoss,
    InverseLoss,
    JEPALoss,
    VAMPLoss,
)
from wm_agents.spectrum.subspaces import column_variance, kept_subspaces
from wm_agents.spectrum.whitened import whiten
from wm_agents.trainer import TrainSettings

SCRIPTS = Path(__file__).parents[2] / "benchmarks" / "scripts"
WEIGHTS = theory.LossWeights()
DEFAULT = np.array(
    [
        [3.7, 3.3, 2.7, 2.1, 2.0, 1.8, 0.4, 0.3],
        [0.25, 0.2, 0.2, 0.45, 0.55, 0.2, 0.9, 0.25],
        [0.05, 0.05, 0.1, 0.25, 0.65, 0.7, 0.1, 0],
    ]
)


def of_modes(variance, persistence, control, basis):
    """The exact covariance of (x, u, x′), with an action for each mode."""
    state, lag = (basis * variance) @ basis.T, (basis * variance * persistence) @ basis.T
    driven, zero = basis * np.sqrt(variance * control), np.zeros_like(basis)
    return np.block(
        [[state, zero, lag], [zero, np.eye(len(basis)), driven.T], [lag, driven, state]]
    )


def coupled(seed, d=4, episodes=300, steps=12):
    """Episodes that start far from the steady state, under actions that follow the state."""
    generator = np.random.default_rng(seed)
    a = 0.5 * np.eye(d) + generator.normal(0, 0.4 / d**0.5, (d, d))
    b, states, actions = generator.normal(0, 1, (2, d)), [generator.normal(0, 3, (episodes, d))], []
    for _ in range(steps):
        actions.append(generator.normal(0, 1, (episodes, 2)) - 0.1 * states[-1] @ b.T)
        states.append(states[-1] @ a + actions[-1] @ b + generator.normal(0, 1, (episodes, d)))
    return np.stack(states, 1), np.stack(actions, 1)


def covariance(observations, actions):
    moments = Moments(observations.shape[2], actions.shape[2])
    for episode in zip(observations, actions, strict=True):
        moments.add(*episode)
    return moments.covariance()


def retained(observations, actions, k=2, names=theory.OBJECTIVE_NAMES):
    joint, d = covariance(observations, actions), observations.shape[2]
    variance = column_variance(joint, d)
    kept = kept_subspaces(joint, d, k, WEIGHTS)
    return np.array([own.retained(variance) for own in map(kept.get, names)])


def assert_as_the_theory(modes, k, weights, generator):
    variance, persistence, control = modes
    d = len(variance)
    basis = np.linalg.qr(generator.standard_normal((d, d)))[0]
    for name, kept in kept_subspaces(of_modes(*modes, basis), d, k, weights).items():
        solution = theory.solve(name, variance, persistence**2 + control, k, weights, control)
        shares = np.square(basis.T @ kept.loadings).sum(1) / variance
        np.testing.assert_allclose(shares, np.isin(range(d), solution.kept), atol=1e-3)
        if name in theory.OBJECTIVE_NAMES:
            assert kept.loss == pytest.approx(solution.loss, abs=1e-6)


@pytest.mark.parametrize("k", [1, 3, 8])
def test_the_default_system_keeps_the_theorys_modes_at_the_theorys_loss(k):
    assert_as_the_theory(DEFAULT, k, WEIGHTS, np.random.default_rng(k))


@pytest.mark.parametrize(("d", "k"), [(2, 1), (5, 2), (6, 4), (40, 3)])
def test_any_shared_basis_keeps_the_theorys_modes(d, k):
    generator = np.random.default_rng(d)
    persistence = generator.uniform(-0.95, 0.95, d)
    control = generator.uniform(0, 1, d) * (1 - persistence**2)
    weights = theory.LossWeights(*generator.uniform(0.5, 2, 3))
    assert_as_the_theory(
        [generator.uniform(0.2, 4, d), persistence, control], k, weights, generator
    )


def test_the_gradients_are_those_of_the_losses():
    data, generator = whiten(covariance(*coupled(0)), 4), np.random.default_rng(0)
    point = np.linalg.qr(generator.standard_normal((4, 2)))[0]
    turn = (np.eye(4) - point @ point.T) @ generator.standard_normal((4, 2))
    points = np.stack([point, point + 1e-6 * turn, point - 1e-6 * turn])
    gains = data.variance / 2
    sizeless = [kind(data) for kind in (JEPALoss, InfoNCELoss, InverseLoss, VAMPLoss)]
    decoding = DreamerLoss(data, 0.7, gains=gains), E2CLoss(data, 0.7, gains=gains, prior=0.4)
    for loss in (*sizeless, *decoding):
        lean = np.zeros((3, 4, 2))
        for _ in range(50):
            values, gradients, *_, lean = loss(points, lean)
        assert (values[1] - values[2]) / 2e-6 == pytest.approx((gradients[0] * turn).sum(), 1e-5)


def test_constant_and_redundant_columns_and_actions_change_nothing():
    observations, actions = coupled(1)
    expected = retained(observations, actions)
    # Two copies at 1/√2 of the size weigh as much as the one column.
    padded = observations[..., [0, 1, 2, 3, 3, 0]] * [1, 1, 1, 0.5**0.5, 0.5**0.5, 0] + 7
    more = np.dstack([actions, 1 - actions.sum(2, keepdims=True), 0 * actions])
    found = retained(padded.astype(np.float32), more.astype(np.float32))
    np.testing.assert_allclose(found[:, :5], expected[:, [0, 1, 2, 3, 3]], atol=1e-3)
    assert not found[:, 5].any()


def test_a_latent_wider_than_what_varies_keeps_all_of_it():
    observations, actions = coupled(2, d=2)
    found = retained(100 * observations[..., [0, 1, 1]], actions[..., :0], k=3)
    np.testing.assert_allclose(found, 1, atol=1e-6)


def test_an_action_that_the_state_fixes_tells_jepa_of_that_state_for_free():
    generator = np.random.default_rng(0)
    noise = generator.standard_normal((1, 5002, 1))
    slow = np.convolve(generator.standard_normal(5100), 0.9 ** np.arange(100), "valid")
    # Column 1 is column 0 a step later, and column 0 is noise.
    observations = np.dstack([noise[:, 1:], noise[:, :-1], slow[None, :, None]])
    told = retained(observations, observations[:, :-1, :1], k=1)[-1]
    untold = retained(observations, observations[:, :-1, :0], k=1)[-1]
    np.testing.assert_allclose([told, untold], [[0, 1, 0], [0, 0, 1]], atol=0.02)


def test_units_move_only_the_objectives_with_a_decoder():
    observations, actions = coupled(3)
    rescaled = retained(observations * [1e-5, 1, 1e6, 30], actions, names=theory.SCORED)
    moved = abs(rescaled - retained(observations, actions, names=theory.SCORED)).max(1)
    assert moved[4:].max() < 1e-3 < 0.1 < moved[:4].min()


def test_a_column_of_huge_units_does_not_drown_the_choice_among_the_rest():
    modes = DEFAULT.copy()
    modes[0, 7] = 1e20
    joint = of_modes(*modes, np.eye(8))
    for name, kept in kept_subspaces(joint, 8, 3, WEIGHTS).items():
        solution = theory.solve(name, modes[0], modes[1] ** 2 + modes[2], 3, WEIGHTS, modes[2])
        assert np.flatnonzero(kept.retained(modes[0]) > 0.99).tolist() == solution.kept


def test_columns_get_the_same_answer_through_their_principal_components():
    observations, actions = coupled(4, d=3)
    directions = np.linalg.qr(np.random.default_rng(0).standard_normal((7, 3)))[0].T
    columns = observations @ directions
    variance = column_variance(covariance(columns, actions), 7)
    kept = kept_subspaces(covariance(observations, actions), 3, 2, WEIGHTS)
    np.testing.assert_allclose(
        [own.retained(variance, directions) for own in kept.values()],
        retained(columns, actions, names=kept),
        atol=1e-3,
    )


@pytest.mark.slow
def test_trained_models_keep_what_is_foretold_of_coupled_systems():
    compare = runpy.run_path(str(SCRIPTS / "coupled_systems.py"))["compare"]
    for row in (*compare(1003, episodes=500), *compare(1007, episodes=500)):
        assert row["trained"] == pytest.approx(row["theory"], abs=0.05)
        assert row["trained_loss"] == pytest.approx(row["theory_loss"], rel=0.05)


def test_the_script_on_nonlinear_models_gives_rows_for_the_articles_objectives():
    compare = runpy.run_path(str(SCRIPTS / "nonlinear_models.py"))["compare"]
    compare.__globals__.update(LINEAR=TrainSettings(2, 0.01), NEURAL=TrainSettings(2, 0.01))
    torch.manual_seed(0)
    rows = compare(Batch(torch.randn(2, 400, 3), torch.randn(1, 400, 1)), 2, ObjectiveSettings(), 1)
    assert {row["objective"] for row in rows} == {*theory.OBJECTIVE_NAMES}
