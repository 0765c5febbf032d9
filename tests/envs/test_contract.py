"""What holds for every registered env, so that a new one is covered unasked."""

import copy
import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import wm_envs  # noqa: F401

IDS = [id for id, spec in gym.registry.items() if str(spec.entry_point).startswith("wm_envs")]
PATCH_VARIANTS = [
    {"nuisance": "unpredictable", "retention": 0.5, "hold": 2, "size": 36},
    {"nuisance": "stable", "size": 36},
    {"obs_type": "state"},
    {"nuisance": "floor+flicker", "strength": 0.5, "size": 36},
    {"nuisance": "video+twin+paint+light+camera+noise+moving", "persistence": 0.9, "size": 36},
]
CASES = [(id, {}) for id in IDS]
CASES += [(id, keywords) for id in IDS if "Nuisance" in id for keywords in PATCH_VARIANTS]
CASES += [(id, {"obs_type": "state", "walls": "legacy"}) for id in IDS if "Push" in id]
CASES += [(id, {"obs_type": "goal"}) for id in IDS if "Goal" in id]
CASES += [("NuisanceRoomsGoal-v0", {"door": "random", "size": 36})]
every_env = pytest.mark.parametrize(("id", "keywords"), CASES, ids=str)


def started(id, keywords):
    env = gym.make(id, **keywords)
    env.reset(seed=3)
    env.action_space.seed(0)
    for _ in range(7):
        env.step(env.action_space.sample())
    return env, [env.action_space.sample() for _ in range(12)]


def play(env, actions):
    """Through a reset, which draws from the random streams."""
    return [*map(env.step, actions), env.reset(), *map(env.step, actions)]


def same(first, second):
    return data_equivalence(first, second, exact=True)


def test_the_registry_has_the_released_ids():
    names = "SpectralModes", "SpectralCircles", "NuisancePush", "NuisancePushGoal"
    names += "NuisanceReacher", "NuisanceReacherGoal", "NuisanceRoomsGoal"
    assert {f"{name}-v0" for name in names} <= set(IDS)


@every_env
def test_passes_both_env_checkers_without_a_warning(id, keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        if "Circles" in id:  # Its 32 px are the article's, and SB3's default CNN wants 36.
            warnings.filterwarnings("ignore", "The minimal resolution for an image is 36x36")
        check_env(gym.make(id, **keywords).unwrapped)
        env = gym.make(id, render_mode="rgb_array", **keywords)
        # It asks the outermost wrapper for `compute_reward`, and Gymnasium's pass nothing on.
        hindsight = keywords.get("obs_type") == "goal"
        check_sb3_env(env.unwrapped if hindsight else env, skip_render_check=False)


@every_env
def test_set_state_replays_bit_for_bit_in_another_env(id, keywords):
    env, actions = started(id, keywords)
    state = env.unwrapped.get_state()
    expected = play(env, actions)
    other = gym.make(id, **keywords)
    other.reset(seed=99)
    for _ in range(2):
        other.unwrapped.set_state(state)
        assert same(play(other, actions), expected)


@every_env
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_bit_for_bit_with_its_time_limit(id, keywords, clone):
    env, actions = started(id, {**keywords, "max_episode_steps": 10})
    twin = clone(env)
    steps = play(twin, actions)
    assert same(steps, play(env, actions))
    assert [step[3] for step in steps[:3]] == [False, False, True]


@every_env
def test_bad_input_is_refused_and_changes_nothing(id, keywords):
    env, (action, *_) = started(id, keywords)
    before = env.unwrapped.get_state()
    for bad, cause in [
        (action * np.nan, "NaN"),
        (np.full_like(action, np.inf), "infinity"),
        (action[None], "shape"),
        (np.append(action, 0), "shape"),
        (0.5, "shape"),
        (["left"] * len(action), "numbers"),
        (None, "numbers"),
    ]:
        with pytest.raises(ValueError, match=cause):
            env.step(bad)
    with pytest.raises(ValueError, match="unknown reset option 'stat'; valid"):
        env.reset(seed=1, options={"stat": 1})
    with pytest.raises(ValueError, match="seed"):
        env.reset(seed=-1)
    with pytest.raises(ValueError, match="get_state"):
        env.unwrapped.set_state({})
    with pytest.raises(ValueError, match="shape"):
        env.unwrapped.set_state({name: 0 * v for name, v in before.items()} | {"stream": [1, 2]})
    assert same(env.unwrapped.get_state(), before)


@every_env
def test_actions_out_of_range_are_clipped(id, keywords):
    env, (action, *_) = started(id, keywords)
    twin = copy.deepcopy(env)
    assert same(env.step(1e9 * np.sign(action)), twin.step(np.sign(action)))


@every_env
def test_observations_stay_in_their_space_under_extreme_actions(id, keywords):
    envs = gym.make_vec(id, 4, **keywords)
    observations, _ = envs.reset(seed=0)
    envs.action_space.seed(0)
    for step in range(120):
        assert observations in envs.observation_space
        if step % 40 == 0:
            actions = np.sign(envs.action_space.sample())
        observations = envs.step(actions)[0]


@every_env
def test_what_was_returned_is_never_written_to_again(id, keywords):
    env, actions = started(id, keywords)
    result = env.step(actions[0])
    kept = copy.deepcopy(result)
    play(env, actions)
    assert same(result, kept)


@pytest.mark.parametrize("id", IDS)
def test_envs_that_were_never_seeded_differ(id):
    assert not same(gym.make(id).reset()[0], gym.make(id).reset()[0])


@every_env
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_native_vector_env_equals_sync_vector_env(id, keywords, mode):
    keywords = {**keywords, "max_episode_steps": 6}
    native = gym.make_vec(id, 3, autoreset_mode=mode, **keywords)
    sync = gym.make_vec(id, 3, "sync", {"autoreset_mode": mode}, **keywords)
    assert type(native).__module__.startswith("wm_envs")
    assert native.metadata["autoreset_mode"] is mode
    assert (native.observation_space, native.action_space) == (
        sync.observation_space,
        sync.action_space,
    )
    assert same(native.reset(seed=5), sync.reset(seed=5))
    native.action_space.seed(0)
    for step in range(20):
        actions = native.action_space.sample()
        result = native.step(actions)
        assert same(result, sync.step(actions))
        # One env restarts early, so that they no longer end together.
        mask = np.array([False, step == 1, False])
        if mode is AutoresetMode.DISABLED:
            mask |= result[2] | result[3]
        if mask.any():
            assert same(*(envs.reset(options={"reset_mask": mask}) for envs in (native, sync)))


@pytest.mark.parametrize("id", IDS)
def test_a_vector_env_replays_from_its_state(id):
    envs = gym.make_vec(id, 2, max_episode_steps=3)
    envs.reset(seed=0)
    actions = [envs.action_space.sample() for _ in range(5)]
    for action in actions[:3]:
        envs.step(action)
    state = envs.get_state()
    expected = play(envs, actions)
    envs.set_state(state)
    assert same(play(envs, actions), expected)


@pytest.mark.parametrize("id", IDS)
def test_a_vector_env_refuses_bad_input(id):
    envs = gym.make_vec(id, 2, max_episode_steps=1, autoreset_mode="Disabled")
    actions = envs.action_space.sample()
    with pytest.raises(gym.error.ResetNeeded):
        envs.step(actions)
    envs.reset(seed=0)
    before = envs.get_state()
    for call, cause in [
        (lambda: envs.step(actions * [[1], [np.nan]]), "NaN"),
        (lambda: envs.step(actions[0]), "shape"),
        (lambda: envs.reset(seed=[1, 2, 3]), "3 seeds for 2 envs"),
        (lambda: envs.reset(options={"reset_mask": [1, 0]}), "reset_mask"),
        (lambda: gym.make_vec(id, 0), "num_envs"),
        (lambda: gym.make_vec(id, 2, autoreset_mode="next"), "NextStep"),
        (lambda: gym.make_vec(id, 10**12), "GB of memory"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()
    assert same(envs.get_state(), before)
    envs.step(actions)
    with pytest.raises(gym.error.ResetNeeded, match="reset_mask"):
        envs.step(actions)


@pytest.mark.parametrize("id", IDS)
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_a_misspelt_keyword_is_refused_with_the_valid_ones(id, make):
    with pytest.raises(ValueError, match=r"unexpected keyword argument 'sise'; valid: \w+, "):
        make(id, sise=36)


def test_stepping_needs_no_import_and_loads_no_heavy_library():
    script = f"""
import sys, gymnasium as gym
for id in {IDS}:
    env = gym.make("wm_envs:" + id)
    env.reset()
    env.step(env.action_space.sample())
print(sorted({{"torch", "pygame", "cv2", "wm_agents", "wm_bench"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize("id", [id for id in IDS if "Nuisance" in id])
def test_the_patch_changes_its_own_pixels_and_nothing_else(id):
    results = []
    for nuisance in ("grey", "unpredictable"):
        env, actions = started(id, {"nuisance": nuisance, "size": 36})
        observation, *_, info = env.step(actions[0])
        results.append((observation["pixels"] if "Goal" in id else observation, info))
    (grey, info), (coloured, other) = results
    assert same(info, other)
    assert np.argwhere((grey != coloured).any(-1)).tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
    grey[2:-2, 2:-2] = 128
    assert (grey == 128).all()


@pytest.mark.parametrize("id", [id for id in IDS if "Goal" in id])
@pytest.mark.parametrize(
    ("nuisance", "choice", "matches"),
    [
        ("stable", None, [True, True]),
        ("stable", "fresh", [False, False]),
        ("unpredictable", None, [False, False]),
        ("unpredictable", "start", [True, False]),
        ("unpredictable", "current", [True, True]),
    ],
)
def test_the_goals_patch_has_the_colour_that_is_asked_for(id, nuisance, choice, matches):
    env = gym.make(id, nuisance=nuisance, goal_colour=choice, size=18)
    seen = env.reset(seed=0)[0], env.step(np.zeros(2))[0]
    assert [(each["goal"][0, 0] == each["pixels"][0, 0]).all() for each in seen] == matches
