import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from wm_envs.rooms import SCENE, Renderer

ID = "wm_envs:NuisanceRoomsGoal-v0"
DATA = Path(__file__).parents[2] / "data" / "rooms_rollouts.jsonl"
ROLLOUTS = [json.loads(line) for line in DATA.read_text().splitlines()]


def test_it_follows_every_rollout_of_the_original_through_the_door_and_into_the_wall():
    env, paths = gym.make(ID, -1, obs_type="state"), [np.array(r["states"]) for r in ROLLOUTS]
    assert any(path[:, 0].min() < 100 < 124 < path[:, 0].max() for path in paths)
    assert any(np.isin(path[:, 0], [99.5, 124.5]).any() for path in paths)
    for rollout in ROLLOUTS:
        env.reset(options={"state": rollout["start"]})
        states = [env.step(action)[4]["state"][:2] for action in rollout["actions"]]
        np.testing.assert_allclose(states, rollout["states"], atol=1e-3)


@pytest.mark.parametrize("door", ["fixed", "random"])
def test_tasks_are_far_and_half_of_them_lead_through_the_door(door):
    info = gym.make_vec(ID, 2000, obs_type="state", door=door).reset(seed=0)[1]
    starts, goals = info["state"], info["goal_state"]
    assert np.linalg.norm(goals - starts, axis=1).min() >= 40
    assert np.mean((starts[:, 0] < 112) != (goals[:, 0] < 112)) == pytest.approx(0.5, abs=0.04)
    assert len({*starts[:, 2]}) == (1 if door == "fixed" else 2000)


@pytest.mark.parametrize(("gap", "reached"), [(15.9, True), (16.1, False)])
def test_a_goal_is_reached_within_16_px(gap, reached):
    env = gym.make(ID, obs_type="state")
    env.reset(options={"state": [50, 100], "goal": [50 + 0.6 * gap, 100 + 0.8 * gap]})
    assert env.step(np.zeros(2))[1:3] == (reached, reached)


@pytest.mark.parametrize(("offset", "passes"), [(0, True), (15, True), (17, False), (-17, False)])
def test_a_random_door_is_open_where_it_is_drawn(offset, passes):
    env = gym.make(ID, door="random")
    door = env.reset(seed=1)[1]["state"][2]
    assert abs(door - 49) > 30
    observation, _ = env.reset(seed=1, options={"state": [80, door + offset], "goal": [30, 200]})
    wall = observation["pixels"][14:-14, 14 + 112, 0]
    assert (wall[round(door)], wall[49]) == (255, 0)
    *_, info = [env.step([1, 0])[4] for _ in range(10)]
    assert info["state"].tolist() == [130 if passes else 99.5, door + offset, door]


def test_the_picture_is_the_originals():
    scene = Renderer()([60, 150, 49], 128)[14:-14, 14:-14]
    black = ~scene.any(-1)
    assert np.flatnonzero(black[100]).tolist() == [
        *range(10, 14),
        *range(107, 118),
        *range(210, 214),
    ]
    assert np.flatnonzero(~black[:, 112]).tolist() == [*range(35, 64)]
    assert scene[150, 60].tolist() == [255, 0, 0]
    assert scene[150, 67, 1] == round(255 * (1 - np.exp(-0.5)))


def test_the_data_are_episodes_of_the_env_that_often_pass_the_door():
    states, actions = SCENE.collect(300, 60, seed=0)
    assert np.diff(states[..., 0] < 112).any(1).mean() > 0.3
    env = gym.make(ID, -1, obs_type="state")
    env.reset(options={"state": states[0, 0, :2]})
    replayed = [env.step(action)[4]["state"] for action in actions[0]]
    np.testing.assert_allclose(replayed, states[0, 1:], atol=1e-3)
