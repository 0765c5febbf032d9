import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from wm_envs.reacher import SCENE, Renderer, physics
from wm_envs.reacher.render import ARM, FLOOR, TARGET

ID, GOAL_ID = "wm_envs:NuisanceReacher-v0", "wm_envs:NuisanceReacherGoal-v0"
DATA = Path(__file__).parents[2] / "data" / "reacher_rollouts.jsonl"
ROLLOUTS = [json.loads(line) for line in DATA.read_text().splitlines()]


def finger(states):
    return 0.12 * np.exp(1j * states[..., 0]) * (1 + np.exp(1j * states[..., 1]))


def pixel(frame, point):
    """At 252 px the scene is 224 px for 0.6, round the centre, with y pointing up."""
    row, column = (int(126 + value * 224 / 0.6) for value in (-point.imag, point.real))
    return tuple(frame[row, column])


@pytest.mark.parametrize("id", [ID, GOAL_ID])
def test_it_follows_every_rollout_of_mujoco_also_at_the_wrists_limit(id):
    env = gym.make(id, obs_type="state")
    assert sum(abs(np.array(r["states"])[:, 1]).max() > np.radians(160) for r in ROLLOUTS) >= 3
    for rollout in ROLLOUTS:
        env.reset(options={"state": rollout["start"]})
        states = [env.step(action)[4]["state"][:4] for action in rollout["actions"]]
        np.testing.assert_allclose(states, rollout["states"], atol=1e-6)


def test_the_series_give_the_cosine_and_the_sine():
    angles = np.linspace(-2 * np.pi, 2 * np.pi, 4001)
    exact = np.stack([np.cos(angles), np.sin(angles)], 1)
    np.testing.assert_allclose([*map(physics.cos_sin, angles)], exact, rtol=0, atol=1e-15)


def test_a_batch_of_several_blocks_moves_bit_for_bit_as_each_arm_alone():
    random, count = np.random.default_rng(0), 2 * physics.BLOCK + 37
    states, actions = random.uniform(-3, 3, (count, 6)), random.uniform(-1.5, 1.5, (count, 2))
    which, alone = random.random(count) < 0.8, states.copy()
    for i in np.flatnonzero(which):
        physics.advance(alone[i], *actions[i])
    physics.step(which, actions, states)
    np.testing.assert_array_equal(states, alone)


@pytest.mark.parametrize("law", [{}, {"drift": 9}, {"speed": 2}, {"cycle": 7}, {"hold": 2}])
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_the_quick_step_of_one_arm_equals_the_general_one(law, dtype):
    nuisance = "unpredictable" if "hold" in law else "stable"
    keywords = {"obs_type": "state", "nuisance": nuisance, "render_mode": "rgb_array", "size": 36}
    quick, general = (gym.make(ID, **keywords, **law) for _ in range(2))
    quick.reset(seed=0), general.reset(seed=0)
    for action in np.random.default_rng(0).uniform(-2, 2, (9, 2)).astype(dtype):
        assert data_equivalence(quick.step(action), general.step(action.tolist()), exact=True)
        np.testing.assert_array_equal(quick.render(), general.render())


def test_the_reward_is_1_while_the_finger_touches_the_target_for_500_steps():
    envs = gym.make_vec(ID, 50, obs_type="state")
    targets = envs.reset(seed=0)[1]["state"][:, 4:] @ [1, 1j]
    assert 0.05 <= abs(targets).min() < abs(targets).max() <= 0.2
    envs.action_space.seed(0)
    total = 0
    for step in range(1, 501):
        _, rewards, terminated, truncated, info = envs.step(envs.action_space.sample())
        assert (rewards == (abs(finger(info["state"]) - targets) <= 0.06)).all()
        assert (terminated.any(), truncated.any()) == (False, step == 500)
        total += rewards.sum()
    assert total > 0


@pytest.mark.parametrize(
    ("goal", "reached"),
    [
        ([1.04, -0.96], True),
        ([1.04 - 4 * np.pi, -1], True),
        ([1.06, -1], False),
        ([1, -1.06], False),
    ],
)
def test_a_goal_needs_both_joints_but_no_whole_turns(goal, reached):
    env = gym.make(GOAL_ID, obs_type="state")
    env.reset(options={"state": [1, -1], "goal": goal})
    _, reward, terminated, _, info = env.step(np.zeros(2))
    assert reward == terminated == info["is_success"] == reached


def test_no_task_starts_nearly_solved():
    info = gym.make_vec(GOAL_ID, 2000, obs_type="state").reset(seed=0)[1]
    gaps = abs(info["goal_state"] - info["state"])[:, :2].max(1)
    assert 0.15 <= gaps.min() < 0.16
    assert not info["state"][:, 2:].any()


def test_the_picture_shows_the_links_and_only_the_first_env_a_target():
    frame, info = gym.make(ID).reset(seed=2, options={"state": [0.5, 1.2]})
    wrist, target = 0.12 * np.exp(0.5j), info["state"][4:] @ [1, 1j]
    assert pixel(frame, wrist / 2) == pixel(frame, (wrist + finger(info["state"])) / 2) == ARM
    assert pixel(frame, target) == TARGET
    observation, _ = gym.make(GOAL_ID).reset(options={"state": [0.5, 1.2], "goal": [2, 0]})
    assert pixel(observation["pixels"], target) == pixel(observation["goal"], wrist / 2) == FLOOR
    assert (observation["goal"] == Renderer()([2, 0], 128)).all()


def test_a_small_frame_shows_a_fifth_of_the_tolerance():
    frames = Renderer(36)([[1, 1], [1.01, 1], [1, 1.01]], 128)
    assert all((frame != frames[0]).any() for frame in frames[1:])


def test_the_data_are_episodes_of_the_env_under_uniform_actions():
    states, actions = SCENE.collect(200, 30, seed=0)
    assert (actions.mean(), actions.std()) == pytest.approx((0, 3**-0.5), abs=0.02)
    env = gym.make(GOAL_ID, obs_type="state")
    env.reset(options={"state": states[0, 0, :2]})
    replayed = [env.step(action)[4]["state"] for action in actions[0]]
    np.testing.assert_allclose(replayed, states[0, 1:], atol=1e-4)
    rewards = SCENE.rewards(states[0].astype(float))
    np.testing.assert_allclose(rewards, -abs(finger(states[0]) - 0.15j), atol=1e-6)


@pytest.mark.parametrize(("state", "cause"), [([0, 3.1], "wrist"), ([0, 0, 0], "shape")])
def test_an_impossible_start_is_refused(state, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(ID).reset(options={"state": state})
