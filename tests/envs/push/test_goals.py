import gymnasium as gym
import numpy as np
import pytest

from wm_envs.push import SCENE, Renderer

ID = "wm_envs:NuisancePushGoal-v0"
START = np.array([100, 100, 300, 300, 0.1])


def test_in_every_task_the_block_must_move():
    _, info = gym.make_vec(ID, 2000, obs_type="state").reset(seed=0)
    change = info["goal_state"] - info["state"][:, :5]
    turned = abs(np.angle(np.exp(1j * change[:, 4]))) > np.radians(20)
    assert ((np.hypot(*change[:, 2:4].T) > 20) | turned).all()
    assert not info["is_success"].any()


@pytest.mark.parametrize(
    ("offset", "solved"),
    [
        ([9.9, 9.9, 9.9, 9.9, 0], True),
        ([10.1, 10.1, 10.1, 10.1, 0], False),
        ([0, 0, 0, 0, np.radians(-19.9)], True),
        ([0, 0, 0, 0, np.radians(-20.1)], False),
    ],
)
def test_success_is_20_px_in_one_norm_and_20_degrees(offset, solved):
    env = gym.make(ID, obs_type="state")
    env.reset(options={"state": START, "goal": START + offset})
    _, reward, terminated, _, info = env.step([0, 0])
    assert (reward, terminated, info["is_success"]) == (float(solved), solved, solved)


@pytest.mark.parametrize(("nuisance", "shared"), [("stable", True), ("unpredictable", False)])
def test_the_goal_image_shows_the_goal_with_the_right_patch(nuisance, shared):
    env = gym.make(ID, nuisance=nuisance)
    first, info = env.reset(seed=0)
    colour = first["goal"][0, 0]
    assert (first["goal"] == Renderer()(info["goal_state"], colour)).all()
    assert (colour == first["pixels"][0, 0]).all() == shared
    assert (env.step([0, 0])[0]["goal"] == first["goal"]).all()


def test_an_episode_is_cut_at_50_steps():
    env = gym.make(ID, obs_type="state")
    env.reset(seed=0)
    assert [env.step([0, 0])[3] for _ in range(50)] == [False] * 49 + [True]


def test_training_data_shares_no_start_with_the_tasks():
    tasks = gym.make_vec(ID, 500, obs_type="state").reset(seed=0)[0]["state"]
    starts = SCENE.collect(500, 1, seed=0)[0][:, 0, :5]
    assert abs(tasks[:, None] - starts).max(2).min() > 0.1


def test_collected_episodes_replay_in_the_env_and_move_the_block():
    poses, actions = SCENE.collect(100, 60, seed=0)
    assert np.mean(abs(poses[:, -1, 2:4] - poses[:, 0, 2:4]).max(1) > 20) > 0.8
    env = gym.make("NuisancePush-v0", obs_type="state")
    env.reset(options={"state": poses[0, 0, :5]})
    np.testing.assert_allclose(
        [env.step(action)[0] for action in actions[0]], poses[0, 1:, :5], atol=0.01
    )
