import inspect

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import TransformReward
from stable_baselines3 import PPO
from stable_baselines3.common import env_util
from stable_baselines3.common.monitor import load_results
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from wm_envs import NuisancePatch
from wm_envs.sb3 import NativeVecEnv, make_vec_env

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


def small(id):
    return {"max_episode_steps": 3} | ({"size": 36} if "Nuisance" in id else {})


def run(envs, steps=7):
    """Observations, rewards and dones, under the actions that its seed gives."""
    seen = [_plain(envs.reset())]
    for _ in range(steps):
        actions = np.array([envs.action_space.sample() for _ in range(envs.num_envs)])
        observations, rewards, dones, _ = envs.step(actions)
        seen += [_plain(observations), rewards, dones]
    envs.close()
    return seen


def test_it_takes_their_arguments_in_their_order():
    ours, theirs = (
        list(inspect.signature(make).parameters.values())
        for make in (make_vec_env, env_util.make_vec_env)
    )
    for own, their in zip(ours[1 : len(theirs)], theirs[1:], strict=True):
        assert (own.name, own.default, own.kind) == (their.name, their.default, their.kind)


@pytest.mark.parametrize("id", IDS)
@pytest.mark.parametrize("wrapped", [False, True])
def test_their_keywords_give_their_steps_and_their_monitor_files(id, wrapped, tmp_path):
    keywords = {"env_id": id, "n_envs": 2, "seed": 4, "start_index": 5}
    keywords["env_kwargs"] = small(id) | {"disable_env_checker": True}
    extra = ["is_success"] if "Goal" in id else []
    keywords["monitor_kwargs"] = {"info_keywords": tuple(extra)}
    if wrapped:
        keywords |= {"wrapper_class": TransformReward, "wrapper_kwargs": {"func": lambda r: r + 1}}
    ours = make_vec_env(monitor_dir=tmp_path / "ours", **keywords)
    theirs = env_util.make_vec_env(monitor_dir=str(tmp_path / "theirs"), **keywords)
    assert isinstance(ours.unwrapped, NativeVecEnv) is not wrapped
    assert data_equivalence(run(ours), run(theirs), exact=True)
    for name in ("5.monitor.csv", "6.monitor.csv"):
        assert f'"env_id": "{id}"' in (tmp_path / "ours" / name).read_text()
    found, expected = (
        load_results(str(tmp_path / side))[["r", "l", *extra]].sort_values(["r", "l"])
        for side in ("ours", "theirs")
    )
    assert len(found) >= 4
    assert found.to_numpy(float) == pytest.approx(expected.to_numpy(float), rel=1e-5, abs=1e-5)


def test_what_a_batch_cannot_do_gets_single_envs():
    strict = make_vec_env("SpectralModes-v0", monitor_kwargs={"allow_early_resets": False})
    strict.reset()
    with pytest.raises(RuntimeError, match="before done"):
        strict.reset()
    made = make_vec_env(lambda size: gym.make("NuisancePush-v0", size=size), 2, size=18)
    assert made.reset().shape == (2, 18, 18, 3)
    assert made.reset_infos[1]["state"].shape == (7,)
    assert make_vec_env("SpectralModes-v0", render_mode="human").render_mode == "human"


def test_no_time_limit_in_env_kwargs_is_the_ids_own_as_in_gym_make():
    envs = make_vec_env("NuisanceRoomsGoal-v0", env_kwargs={"max_episode_steps": None})
    assert envs.get_attr("_max_episode_steps") == [50]


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"wrapper_class": NuisancePatch},
        {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}},
    ],
    ids=["batch", "wrapped", "workers"],
)
def test_set_attr_takes_effect_or_says_why_it_cannot(keywords):
    envs = make_vec_env("NuisancePush-v0", 2, seed=0, size=36, **keywords)
    assert (envs.reset()[:, 0, 0] == 128).all()
    for name, value, cause in [("nuisance", "red", "unknown nuisance"), ("size", 72, "spaces")]:
        with pytest.raises(ValueError, match=cause):
            envs.set_attr(name, value)
    envs.set_attr("nuisance", "stable")
    assert envs.get_attr("nuisance") == ["stable"] * 2
    assert (envs.step(np.zeros((2, 2)))[0][:, 0, 0] != 128).any(axis=1).all()
    envs.env_method("set_wrapper_attr", "nuisance", "grey")
    assert (envs.step(np.zeros((2, 2)))[0][:, 0, 0] == 128).all()
    envs.close()


@pytest.mark.parametrize("id", IDS)
def test_methods_and_attributes_are_each_envs_own(id):
    answers = []
    for make in (make_vec_env, env_util.make_vec_env):
        envs = make(id, 3, seed=0, env_kwargs=small(id))
        envs.reset()
        envs.set_attr("label", "mine", indices=1)
        answers.append(
            [
                envs.env_method("render"),
                envs.env_method("render", indices=[2, 0]),
                envs.env_method("get_state", indices=-1),
                envs.get_attr("label", 1),
                envs.has_attr("label"),
                envs.get_attr("action_space") == [envs.action_space] * 3,
            ]
        )
    assert data_equivalence(*answers, exact=True)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"id": "CartPole-v1"}, "not from wm_envs"),
        ({"id": "gymnasium:CartPole-v1"}, "not from wm_envs"),
        ({"size": 36, "env_kwargs": {"size": 72}}, "size is given twice"),
        ({"env_kwargs": {"sise": 36}}, "'sise'; valid"),
        ({"env_kwargs": {"sise": 36}, "vec_env_cls": SubprocVecEnv}, "'sise'; valid"),
        ({"threads": 2, "wrapper_class": NuisancePatch}, "need single envs"),
        ({"n_envs": 0, "wrapper_class": NuisancePatch}, "n_envs"),
    ],
)
def test_bad_arguments_are_refused(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        make_vec_env(**{"id": "NuisancePush-v0"} | keywords)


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
