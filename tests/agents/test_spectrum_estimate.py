import gymnasium as gym
import numpy as np
import pytest

from wm_agents.spectrum import Components, Moments, estimate


def fit(observations, actions):
    moments = Moments(observations.shape[2], actions.shape[2])
    for episode in zip(observations, actions, strict=True):
        moments.add(*episode)
    return estimate(moments, len(observations))


def explore(policy=lambda modes: 0, **keywords):
    """100,000 transitions of SpectralModes-v0."""
    env = gym.make_vec("wm_envs:SpectralModes-v0", 500, **keywords)
    noise = np.random.default_rng(0).normal(0, 0.2, (200, *env.action_space.shape))
    first, info = env.reset(seed=0)
    observations, actions = [first], []
    for each in noise:
        actions.append(np.clip(each + policy(info["modes"]), -1, 1))
        observation, *_, info = env.step(actions[-1])
        observations.append(observation)
    return np.stack(observations, 1).astype(float), np.stack(actions, 1), env.world.system


def simulate(matrix, noise=None, episodes=200):
    generator = np.random.default_rng(0)
    noise = np.eye(len(matrix)) if noise is None else np.array(noise)
    states = generator.standard_normal((episodes, 151, len(matrix))) @ noise.T
    for t in range(150):
        states[:, t + 1] += states[:, t] @ np.transpose(matrix)
    return states[:, 50:], np.empty((episodes, 100, 0))


def system(variance, persistence, control):
    return {"variance": variance, "persistence": persistence, "control": control}


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        system([2], [0.3], [0]),
        system([2, 2, 2], [0.9, -0.5, 0.5], [0, 0.3, 0.3]),
        system([2, 2.02], [0.8, 0.2], [0, 0]),
        system([2, 2], [0.5, 0.5], [0, 0.5]),
        system([1e4, 1, 1e-6, 1e-6], [0.5, 0.9, 0.8, -0.3], [0.2, 0, 0.3, 0]),
        system([1, 1, 1], [0, 0.6, 0.8], [1, 0.64, 0.36]),
    ],
    ids=["default", "one", "equal p", "near p", "equal p and rho", "tiny", "no noise"],
)
def test_a_system_is_recovered_whatever_its_mean(keywords):
    observations, actions, true = explore(**keywords)
    found = fit(observations + 1e4, actions + 3)
    overlaps = abs(found.directions @ true.basis)
    match = overlaps.argmax(1)
    assert sorted(match) == list(range(len(true.variance)))
    assert overlaps.max(1).min() > 0.99
    assert (np.diff(found.variance) <= 0).all()
    np.testing.assert_allclose(found.variance, true.variance[match], rtol=0.05)
    for name in ("persistence", "control", "predictability"):
        np.testing.assert_allclose(getattr(found, name), getattr(true, name)[match], atol=0.03)
    assert found.misfit.max() < 0.01
    assert found.feedback < 0.01


def test_chance_does_not_spread_many_identical_modes():
    observations, actions, true = explore(
        **system([1.3] + [1] * 24, [0.2] + [0.85] * 24, [0.5] + [0] * 24)
    )
    found = fit(observations, actions)
    np.testing.assert_allclose(found.variance, true.variance, rtol=0.02)
    np.testing.assert_allclose(found.persistence, true.persistence, atol=0.01)


def test_feedback_is_not_taken_for_persistence():
    keywords = system([4, 1], [0.8, 0.3], [0.3, 0])
    found = fit(*explore(lambda modes: -0.1 * modes[:, :1], **keywords)[:2])
    np.testing.assert_allclose(found.persistence, [0.8, 0.3], atol=0.01)
    assert found.feedback > 0.2


def test_an_action_that_the_state_fixes_gets_no_credit():
    observations, _ = simulate(np.diag([0.8, 0.3]))
    found = fit(observations, observations[:, :-1, :1] / 2)
    np.testing.assert_allclose(found.persistence, [0.8, 0.3], atol=0.02)
    np.testing.assert_allclose(found.control, 0, atol=1e-9)
    assert found.feedback > 0.99


def test_a_mode_that_never_moves_has_persistence_one():
    observations, actions = simulate(np.diag([0.5, 0.0]))
    observations[..., 1] = 3 * observations[:, :1, 1]
    found = fit(observations @ np.array([[0.6, 0.8], [-0.8, 0.6]]), actions)
    np.testing.assert_allclose([found.persistence[0], found.predictability[0]], 1, atol=1e-6)
    assert found.misfit.max() < 0.02
    assert found.variance_error[0] == pytest.approx(np.sqrt(2 / 200), rel=0.01)


def test_misfit_grows_as_the_modes_turn_into_one_another():
    def misfit(angle):
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        return fit(*simulate(0.9 * turn)).misfit.max()

    angles = np.array([0, 0.1, 0.3, 1])
    exact = (0.9 * np.sin(angles)) ** 2 / (1 - (0.9 * np.cos(angles)) ** 2)
    np.testing.assert_allclose([misfit(angle) for angle in angles], exact, atol=0.02)


def test_noise_that_two_modes_share_is_misfit():
    assert fit(*simulate(np.diag([0.9, 0.1]), [[1, 0], [2, 0.5]])).misfit.max() > 0.1


def test_columns_in_very_different_units_are_all_modes():
    observations, actions = simulate(np.diag([0.2, 0.5, 0.8]))
    found = fit(observations * [1e9, 1, 1e-4], actions)
    np.testing.assert_allclose(found.persistence, [0.2, 0.5, 0.8], atol=0.02)


def test_moments_in_parts_equal_those_of_the_whole():
    generator = np.random.default_rng(0)
    moments, rows = Moments(2, 1), []
    for number, steps in enumerate([1, 3000, 7, 2500, 40]):
        x, u = generator.normal(number, 1, (steps + 1, 2)), generator.normal(0, 1, (steps, 1))
        moments.add(x, u)
        rows.append(np.hstack([x[:-1], u, x[1:]]))
    np.testing.assert_allclose(moments.covariance(), np.cov(np.vstack(rows).T, bias=True))


def test_streaming_components_match_exact_ones_when_the_mean_drifts():
    generator = np.random.default_rng(0)
    rows = generator.standard_normal((1000, 300)) * 0.8 ** np.arange(300) + 50
    rows[:, 200] += np.arange(1000) // 128
    sketch = Components(300, 5)
    for part in np.array_split(rows, 13):
        sketch.add(part)
    exact = np.linalg.svd(rows - rows.mean(0), full_matrices=False)[2][:5]
    np.testing.assert_allclose(abs(sketch.directions() @ exact.T), np.eye(5), atol=1e-3)
