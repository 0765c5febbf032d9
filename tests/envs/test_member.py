"""`call`, `get_attr` and `set_attr` on a native batch, beside `SyncVectorEnv`."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import wm_envs  # noqa: F401

IDS = [id for id, spec in gym.registry.items() if str(spec.entry_point).startswith("wm_envs")]


def make(id, mode=None):
    size = {"size": 36} if "Nuisance" in id else {}
    return gym.make_vec(id, 3, mode, render_mode="rgb_array", max_episode_steps=4, **size)


def same(first, second):
    return data_equivalence(first, second, exact=True)


def session(envs):
    """What LeRobot's evaluation asks, and then calls that change the envs."""
    actions = np.full(envs.action_space.shape, 0.5, np.float32)
    yield envs.reset(seed=7)
    yield envs.call("_max_episode_steps"), envs.call("render"), envs.envs[1].render()
    yield envs.get_attr("render_mode"), envs.get_attr("np_random_seed")
    yield envs.get_attr("observation_space") == (envs.single_observation_space,) * 3
    yield [(spec.id, spec.max_episode_steps, spec.kwargs) for spec in envs.get_attr("spec")]
    envs.set_attr("task", ["a", "b", "c"])
    yield envs.call("task")
    yield (states := envs.call("get_state"))
    yield envs.call("step", actions[0])
    yield envs.envs[2].reset(seed=1), envs.get_attr("_elapsed_steps")
    envs.envs[0].unwrapped.set_state(states[1])
    yield [envs.step(actions) for _ in range(6)]
    envs.set_attr("_max_episode_steps", 2)
    yield envs.call("reset", seed=3)
    yield [envs.call("step", actions[0]) for _ in range(2)]


@pytest.mark.parametrize("id", IDS)
def test_calls_give_what_sync_vector_env_gives(id):
    for found, expected in zip(session(make(id)), session(make(id, "sync")), strict=True):
        assert same(found, expected)


@pytest.mark.parametrize("mode", [None, "sync"])
def test_mistakes_raise_what_sync_vector_env_raises(mode):
    envs = make("NuisancePush-v0", mode)
    with pytest.raises(AttributeError, match="task_description"):
        envs.call("task_description")
    with pytest.raises(ValueError, match="values"):
        envs.set_attr("task", [1, 2])
    with pytest.raises(gym.error.ResetNeeded):
        envs.call("step", np.zeros(2))


def test_envs_that_were_reset_one_by_one_step_together():
    envs = make("SpectralModes-v0")
    for i, env in enumerate(envs.envs):
        env.reset(seed=i)
    (other := make("SpectralModes-v0")).reset(seed=0)
    actions = envs.action_space.sample()
    assert same(envs.step(actions), other.step(actions))


def test_a_pickled_batch_still_has_its_own_envs():
    envs = make("NuisancePush-v0")
    envs.reset(seed=0)
    envs.set_attr("task", ["a", "b", "c"])
    twin = pickle.loads(pickle.dumps(envs))
    frames = twin.step(np.ones((3, 2)))[0]
    assert twin.call("task") == ("a", "b", "c")
    assert np.array_equal(twin.call("render"), frames)
    assert not np.array_equal(envs.call("render"), frames)


def test_one_env_of_a_batch_cannot_have_its_own_keyword():
    envs = make("NuisancePush-v0")
    for change in (
        lambda: envs.set_attr("nuisance", ["grey", "stable", "stable"]),
        lambda: envs.set_attr("_max_episode_steps", [1, 2, 3]),
        lambda: envs.envs[0].set_wrapper_attr("nuisance", "stable"),
    ):
        with pytest.raises(ValueError, match=r"one batch.*vectorization_mode='sync'"):
            change()
    assert envs.get_attr("nuisance") == ("grey",) * 3
