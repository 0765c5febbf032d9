import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

from wm_envs.sb3 import make_vec_env

IDS = [id for id, spec in gym.registry.items() if str(spec.entry_point).startswith("wm_envs")]


def assert_same_steps(ours, theirs, steps):
    assert data_equivalence(*(_plain(envs.reset()) for envs in (ours, theirs)), exact=True)
    ours.action_space.seed(0)
    for _ in range(steps):
        actions = np.array([ours.action_space.sample() for _ in range(ours.num_envs)])
        found, expected = (
            (_plain(o), *rest) for o, *rest in (e.step(actions) for e in (ours, theirs))
        )
        assert data_equivalence(found, expected, exact=True)
        assert data_equivalence(ours.reset_infos, theirs.reset_infos, exact=True)


def _plain(observations):
    return dict(observations) if isinstance(observations, dict) else observations


@pytest.mark.parametrize("id", IDS)
def test_it_equals_dummy_vec_env(id):
    theirs = DummyVecEnv([lambda: gym.make(id, max_episode_steps=4)] * 3)
    theirs.seed(5)
    assert_same_steps(make_vec_env(id, 3, seed=5, max_episode_steps=4).venv, theirs, 10)


def test_each_env_takes_its_own_options_and_a_success_is_no_time_out():
    keywords = {"id": "NuisancePush-v0", "obs_type": "state", "max_episode_steps": 2}
    both = make_vec_env(n_envs=2, **keywords).venv, DummyVecEnv([lambda: gym.make(**keywords)] * 2)
    for envs in both:
        envs.seed(0)
        envs.set_options([{}, {"state": [30, 30, 256, 256, np.pi / 4]}])
    assert_same_steps(*both, 5)


def test_it_records_episodes_and_renders():
    envs = make_vec_env("wm_envs:SpectralModes-v0", 4, max_episode_steps=1)
    envs.reset()
    _, rewards, _, infos = envs.step(np.zeros((4, 7)))
    assert [info["episode"]["r"] for info in infos] == rewards.tolist()
    assert envs.render().shape == (256, 256, 3)
    with pytest.raises(ValueError, match="one batch"):
        envs.set_attr("target", 1, indices=0)


def test_another_librarys_env_is_refused():
    with pytest.raises(ValueError, match="not from wm_envs"):
        make_vec_env("CartPole-v1", 2)


@pytest.mark.parametrize(
    ("id", "policy", "size"),
    [("NuisancePush-v0", "CnnPolicy", 252), ("NuisancePushGoal-v0", "MultiInputPolicy", 36)],
)
@pytest.mark.parametrize("make", [gym.make, make_vec_env])
def test_a_cnn_trains_on_the_pixels_with_no_wrapper(id, policy, size, make):
    agent = PPO(
        policy, make(id, size=size), n_steps=8, batch_size=8, n_epochs=2, seed=0, device="cpu"
    )
    convolution = next(m for m in agent.policy.modules() if isinstance(m, torch.nn.Conv2d))
    before = convolution.weight.clone()
    agent.learn(8)
    assert not torch.equal(convolution.weight, before)
