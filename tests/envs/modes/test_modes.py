import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wm_envs.modes import PRESETS

ID = "wm_envs:SpectralModes-v0"
FREE = {"variance": [5, 0.1, 1], "persistence": [-0.6, 0.6, 0], "control": [0, 0.64, 0.3]}


def explore(count=1000, **keywords):
    """Modes (201, count, d) and controls u (200, count, m)."""
    envs = gym.make_vec(ID, count, **keywords)
    controls = np.random.default_rng(0).standard_normal((200, *envs.action_space.shape))
    steps = [envs.reset(seed=0), *(envs.step(u / 5) for u in controls)]
    return np.stack([step[-1]["modes"] for step in steps]), controls


def assert_has_the_stated_law(keywords, stated, count=1000, tolerance=0.01):
    modes, controls = explore(count, **keywords)
    p, rho, c = (np.array(stated[name]) for name in ("variance", "persistence", "control"))
    before, after = (part.reshape(-1, len(p)) for part in (modes[:-1], modes[1:]))
    np.testing.assert_allclose(
        np.atleast_2d(np.corrcoef(after.T)), np.eye(len(p)), atol=3 * tolerance
    )
    np.testing.assert_allclose(after.var(0), p, rtol=4 * tolerance)
    np.testing.assert_allclose((before * after).mean(0) / before.var(0), rho, atol=tolerance)
    inputs = np.hstack([before, controls.reshape(len(before), -1)])
    unexplained = (after - inputs @ np.linalg.lstsq(inputs, after)[0]).var(0) / after.var(0)
    np.testing.assert_allclose(1 - unexplained, rho**2 + c, atol=tolerance)


@pytest.mark.parametrize("preset", PRESETS)
def test_long_rollouts_of_a_preset_have_the_stated_law(preset):
    assert_has_the_stated_law({"preset": preset}, PRESETS[preset])


@settings(max_examples=10, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.floats(0.01, 100), st.floats(-0.9, 0.9), st.floats(0, 1)),
        min_size=1,
        max_size=4,
    )
)
def test_long_rollouts_of_any_system_have_the_stated_law(modes):
    p, rho, share = np.array(modes).T
    stated = {"variance": p, "persistence": rho, "control": share * (1 - rho**2)}
    assert_has_the_stated_law(stated, stated, count=300, tolerance=0.02)


def test_episodes_start_from_the_stationary_law():
    modes = gym.make_vec(ID, 20_000, **FREE).reset(seed=0)[1]["modes"]
    np.testing.assert_allclose(modes.var(0), FREE["variance"], rtol=0.04)


def test_the_observation_is_a_seeded_rotation_of_the_modes():
    def basis(seed):
        observations, info = gym.make_vec(ID, 50, basis_seed=seed).reset(seed=0)
        return np.linalg.lstsq(info["modes"], observations)[0]

    np.testing.assert_allclose(basis(0) @ basis(0).T, np.eye(8), atol=1e-5)
    assert np.linalg.det(basis(0)) == pytest.approx(1, abs=1e-4)
    assert abs(basis(0) - basis(1)).max() > 0.5


def test_the_reward_is_minus_the_task_cost():
    env = gym.make(ID, **FREE, task_weights=[1, 2, 0], target=1.5)
    env.reset(seed=0)
    _, reward, _, _, info = env.step([0.2, -0.4])
    errors = info["modes"] / np.sqrt(FREE["variance"]) - 1.5
    assert reward == pytest.approx(-(errors[0] ** 2 + 2 * errors[1] ** 2 + 0.1 * (1 + 4)))


def test_an_episode_lasts_200_steps():
    env = gym.make(ID)
    env.reset(seed=0)
    endings = [env.step(np.zeros(7))[2:4] for _ in range(200)]
    assert endings == [(False, False)] * 199 + [(False, True)]


def test_a_system_without_control_has_one_action_that_moves_nothing():
    envs = [gym.make(ID, variance=[1], persistence=[0.5], control=[0]) for _ in range(2)]
    for env in envs:
        env.reset(seed=0)
    assert envs[0].step([1])[0] == envs[1].step([-1])[0]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        (
            FREE | {"control": [0, 0.65, 0]},
            r"persistence² \+ control\) must be at most 1, but mode 1",
        ),
        (FREE | {"variance": [1, 0, 1]}, "variance must be above 0, but mode 1 has 0"),
        (FREE | {"variance": [1, 1, -2]}, "variance must be above 0, but mode 2 has -2"),
        (FREE | {"variance": [1, float("nan"), 1]}, "variance must be finite"),
        (FREE | {"variance": "1, 2, 3"}, "variance must hold only numbers"),
        (FREE | {"variance": []}, "variance must be a non-empty list"),
        (FREE | {"persistence": [1, 0, 0]}, "persistence must be above -1 and below 1"),
        (FREE | {"control": [-0.1, 0, 0]}, "control must be at least 0"),
        (FREE | {"control": [0, 0]}, "variance has 3 entries, control has 2"),
        (FREE | {"preset": "default"}, "not both"),
        ({"variance": [1]}, "persistence is missing"),
        ({"task_weights": [1]}, "variance has 8 entries, task_weights has 1"),
        ({"preset": "trap"}, "unknown preset 'trap'; valid: 'default', 'trap-vae'"),
        ({"target": None}, "target must be a finite number"),
        ({"basis_seed": 0.5}, "basis_seed must be an integer"),
    ],
)
def test_a_bad_system_is_refused_with_its_cause(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(ID, **keywords)
