import math
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import SAC, HerReplayBuffer

from wm_envs.sb3 import make_vec_env

IDS = [id for id, spec in gym.registry.items() if str(spec.entry_point).startswith("wm_envs")]
goal_envs = pytest.mark.parametrize("id", [id for id in IDS if "Goal" in id])


@goal_envs
def test_the_episodes_are_those_of_states_and_compute_reward_gives_their_rewards(id):
    envs, states = (gym.make_vec(id, 256, obs_type=kind) for kind in ("goal", "state"))
    envs.reset(seed=0), states.reset(seed=0), envs.action_space.seed(0)
    successes = 0
    for _ in range(50):
        actions = envs.action_space.sample()
        (seen, rewards, terminated, *_), (plain, expected, *_) = (
            each.step(actions) for each in (envs, states)
        )
        goals = seen["achieved_goal"], seen["desired_goal"]
        assert np.array_equal(seen["observation"], plain["state"])
        assert goals[0] == pytest.approx(plain["state"][:, : goals[0].shape[1]], abs=1e-4)
        assert np.array_equal(rewards, expected)
        assert np.array_equal(envs.compute_reward(*goals, None), rewards)
        assert np.array_equal(envs.compute_terminated(*goals, None), terminated)
        assert not envs.compute_truncated(*goals, None).any()
        successes += rewards.sum()
    assert successes > 0


@pytest.mark.parametrize(
    ("id", "goal", "near", "far"),
    [
        ("NuisanceReacherGoal-v0", [math.pi - 0.02, 1], [0.02 - math.pi, 1.04], [math.pi, 1.06]),
        ("NuisanceRoomsGoal-v0", [50, 50], [61, 61], [62, 62]),
        ("NuisancePushGoal-v0", [9, 9, 9, 9, 0.1], [18, 18, 18, 18, 6.2], [9, 9, 9, 9, 0.5]),
    ],
)
def test_compute_reward_follows_the_rule_of_success_in_any_batch_shape(id, goal, near, far):
    reward = gym.make(id, obs_type="goal").get_wrapper_attr("compute_reward")
    assert isinstance(reward(near, goal, {}), float)
    assert (reward(near, goal, {}), reward(far, goal, {})) == (1, 0)
    assert reward(np.float32([[near, far]] * 3), goal, {}).tolist() == [[1, 0]] * 3
    assert reward(np.zeros((0, len(goal))), goal, []).shape == (0,)
    for bad, cause in [([1.0], "shape"), ([np.nan] * len(goal), "NaN")]:
        with pytest.raises(ValueError, match=f"desired_goal.*{cause}"):
            reward(near, bad, {})


@pytest.mark.parametrize("id", IDS)
def test_no_other_observations_pass_for_a_goal_envs(id):
    assert not gym.make(id).has_wrapper_attr("compute_reward")
    assert not make_vec_env(id).has_attr("compute_reward")
    if "Nuisance" in id and "Goal" not in id:
        with pytest.raises(ValueError, match="Goal in its id"):
            gym.make(id, obs_type="goal")


@goal_envs
@pytest.mark.parametrize("make", [gym.make, lambda id, **rest: make_vec_env(id, 2, **rest)])
def test_her_replay_buffer_rewards_the_goals_that_it_relabels(id, make):
    envs = make(id, obs_type="goal", max_episode_steps=5)
    small = {"buffer_size": 100, "learning_starts": 28, "policy_kwargs": {"net_arch": [4]}}
    agent = SAC("MultiInputPolicy", envs, replay_buffer_class=HerReplayBuffer, seed=0, **small)
    batch = agent.learn(30).replay_buffer.sample(200)
    after = batch.next_observations
    exact = (after["achieved_goal"] == after["desired_goal"]).all(dim=1)
    assert exact.any()
    assert (batch.rewards[exact] == 1).all()
    assert (batch.rewards == 0).any()


@pytest.mark.slow
def test_the_example_learns_the_arm():
    script = Path(__file__).parents[2] / "examples" / "sb3_her.py"
    printed = subprocess.check_output([sys.executable, script, "24000", "100"], text=True)
    floor, learnt = (float(line.split()[-1].rstrip("%")) for line in printed.splitlines())
    assert floor < 15
    assert learnt > 4 * floor
