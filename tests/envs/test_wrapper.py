import copy
import re
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, Sequence, Tuple
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import AddRenderObservation, TransformObservation

from wm_envs import NuisancePatch


def cart_pole(**keywords):
    return AddRenderObservation(gym.make("CartPole-v1", render_mode="rgb_array"), **keywords)


def image(*shape):
    return Box(0, 255, shape, np.uint8)


class Still(gym.Env):
    """Always shows one sample of a space."""

    action_space = Discrete(1)

    def __init__(self, space):
        space.seed(0)
        self.observation_space, self.shown = space, space.sample()

    def reset(self, *, seed=None, options=None):
        return self.shown, {}

    def step(self, action):
        return self.shown, 0.0, False, False, {}


def frames(env, action, steps=5):
    return np.stack([env.reset(seed=0)[0], *(env.step(action)[0] for _ in range(steps))])


def test_it_frames_cart_pole_and_leaves_its_pixels_alone():
    wrapped = frames(NuisancePatch(cart_pole(), nuisance="stable"), 1)
    assert wrapped.shape == (6, 450, 650, 3)
    assert (wrapped[:, 25:-25, 25:-25] == frames(cart_pole(), 1)).all()
    assert (wrapped[:, :25, :25] == wrapped[0, 0, 0]).all()
    assert (wrapped[0, 0, 0] != 128).any()
    wrapped[:, 25:-25, 25:-25] = wrapped[:, :25, :25] = 128
    assert (wrapped == 128).all()


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped", "ignore:.*infinity")
@pytest.mark.parametrize("render_only", [True, False])
def test_it_passes_the_env_checker_on_images_and_on_dicts(render_only):
    env = NuisancePatch(cart_pole(render_only=render_only), "unpredictable", border=4, hold=2)
    check_env(env, skip_render_check=True)
    assert gym.make(env.spec).observation_space == env.observation_space


@pytest.mark.parametrize(
    "knobs",
    [
        {"nuisance": "grey", "texture": "noise"},
        {"nuisance": "stable", "patch_size": 18, "contrast": 0.3},
        {
            "nuisance": "unpredictable",
            "retention": 0.5,
            "hold": 2,
            "patch_size": 5,
            "texture": "noise",
        },
    ],
)
def test_round_our_bare_scene_it_gives_our_own_frames(knobs):
    space = gym.spaces.Box(0, 255, (224, 224, 3), np.uint8)
    bare = TransformObservation(gym.make("NuisancePush-v0"), lambda f: f[14:-14, 14:-14], space)
    own = gym.make("NuisancePush-v0", **knobs)
    assert (frames(NuisancePatch(bare, **knobs), [1, 1], 9) == frames(own, [1, 1], 9)).all()


@pytest.mark.parametrize("texture", ["colour", "noise"])
@pytest.mark.parametrize(
    ("size", "contrast", "retention"), [(1, 1, 0.8), (4, 0.5, 0.8), (18, 0.25, 0.2)]
)
def test_variance_and_predictability_are_set_apart(size, contrast, retention, texture):
    knobs = {"patch_size": size, "contrast": contrast, "retention": retention, "texture": texture}
    envs = gym.make_vec("NuisancePush-v0", 2000, size=18, nuisance="unpredictable", **knobs)
    first, second = envs.reset(seed=0)[0] - 128.0, envs.step(np.zeros((2000, 2)))[0] - 128.0
    first[:, 1:-1, 1:-1] = second[:, 1:-1, 1:-1] = 0
    cells = 68 if size == 18 else 2 * size - 1
    assert first.var(0).sum() == pytest.approx(3 * cells * (256 * contrast) ** 2 / 12, rel=0.05)
    assert (first * second).sum() / (first**2).sum() == pytest.approx(retention, abs=0.04)
    if size > 1:
        alike = np.corrcoef(first[:, 0, 0, 0], first[:, 0, 1, 0])[0, 1]
        assert alike == pytest.approx(float(texture == "colour"), abs=0.07)


def test_a_copy_or_a_restored_state_continues_with_the_same_colours():
    env = NuisancePatch(gym.make("NuisancePushGoal-v0", size=36), "unpredictable")
    env.reset()
    twin, state = copy.deepcopy(env), env.get_state()
    expected = env.step([1, 0])[0]["pixels"]
    env.set_state(state)
    for each in (env, twin):
        assert (each.step([1, 0])[0]["pixels"] == expected).all()


def test_channels_first_gives_the_same_frames_transposed():
    knobs = {
        "nuisance": "unpredictable",
        "texture": "noise",
        "corner": "top-right",
        "patch_size": 3,
    }
    last = Still(image(32, 48, 3))
    first = TransformObservation(last, lambda f: f.transpose(2, 0, 1), image(3, 32, 48))
    assert NuisancePatch(first).observation_space == image(3, 36, 52)
    found, expected = (frames(NuisancePatch(env, **knobs), 0) for env in (first, last))
    assert np.array_equal(found, expected.transpose(0, 3, 1, 2))


def test_every_image_in_dicts_and_tuples_gets_the_same_patch():
    cameras = Dict([("wrist", image(3, 16, 16)), ("top", image(32, 32, 3))])
    still = Still(Dict(cameras=cameras, rest=Tuple([Discrete(3), Dict(side=image(16, 32, 3))])))
    before = copy.deepcopy(still.shown)
    with warnings.catch_warnings(action="error"):
        env = NuisancePatch(still, "unpredictable")
    assert list(env.observation_space["cameras"]) == ["wrist", "top"]
    for seen in (env.reset(seed=0)[0], env.step(0)[0]):
        assert seen in env.observation_space
        wrist, top, side = *seen["cameras"].values(), seen["rest"][1]["side"]
        assert wrist[:, 0, 0].tolist() == top[0, 0].tolist() == side[0, 0].tolist() != [128] * 3
        assert np.array_equal(wrist[:, 1:-1, 1:-1], before["cameras"]["wrist"])
        assert np.array_equal(side[1:-1, 1:-1], before["rest"][1]["side"])
        assert seen["rest"][0] == before["rest"][0]
    assert still.shown in still.observation_space


@pytest.mark.parametrize(
    ("key", "space"),
    [
        ("depth", Box(0, np.inf, (32, 32, 1))),
        ("depth", Box(0, 9, (8, 8))),
        ("range", Box(0, 65535, (32, 32), np.uint16)),
        ("grey", image(32, 32)),
        ("alpha", image(8, 8, 4)),
        ("scaled", Box(0, 1, (3, 32, 32))),
        ("stack", image(4, 32, 32, 3)),
        ("clip", Sequence(image(32, 32, 3))),
    ],
)
def test_any_other_image_is_left_alone_and_named(key, space):
    others = {"joints": Box(-1, 1, (64,)), "intrinsics": Box(0, 1, (3, 3))}
    still = Still(Dict(rgb=image(32, 32, 3), sensors=Dict({key: space, **others})))
    name = re.escape(f"observation['sensors']['{key}']")
    with pytest.warns(UserWarning, match=f"leaves alone: {name}, [^;]*$"):
        env = NuisancePatch(still, "stable")
    assert env.reset()[0]["sensors"] is still.shown["sensors"]
    with pytest.raises(ValueError, match=name):
        NuisancePatch(Still(Dict(sensors=Dict({key: space}))))


def test_a_keyword_that_is_set_gives_the_frames_of_a_wrapper_made_with_it():
    env, knobs = NuisancePatch(Still(image(32, 32, 3))), {"nuisance": "stable", "patch_size": 4}
    for name, value in knobs.items():
        env.set_wrapper_attr(name, value)
    with pytest.raises(ValueError, match="spaces"):
        env.border = 5
    assert np.array_equal(frames(env, 0), frames(NuisancePatch(env.env, **knobs), 0))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: NuisancePatch(cart_pole(), colour=1), "'colour'; valid: nuisance"),
        (lambda: NuisancePatch(gym.make("CartPole-v1")), "AddRenderObservation"),
        (lambda: NuisancePatch(cart_pole(), "red"), "unknown nuisance"),
        (lambda: NuisancePatch(cart_pole(), border=0), "border"),
        (lambda: NuisancePatch(cart_pole(), patch_size=19), "patch_size must be between 1 and 18"),
        (lambda: NuisancePatch(cart_pole(), contrast=2), "contrast must be between 0 and 1"),
        (lambda: NuisancePatch(cart_pole(), texture="wood"), "unknown texture"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
