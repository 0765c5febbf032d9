"""The nuisances of a scene, round someone else's env."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from wm_envs import AddNuisance

NAMES = ["light", "flicker", "floor", "video", "camera", "paint", "noise", "light+video+paint"]
pytestmark = pytest.mark.filterwarnings("ignore:.*median frame", "ignore:.*unwrapped version")


class Square(gym.Env):
    """A red square that starts anywhere on a striped table, which is wider than it is tall."""

    action_space = gym.spaces.Discrete(3)
    observation_space = gym.spaces.Box(0, 255, (24, 40, 3), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = int(self.np_random.integers(36))
        return self.frame(), {}

    def step(self, action):
        self.x = (self.x + int(action)) % 36
        return self.frame(), 0.0, False, False, {}

    def frame(self):
        frame = np.full(self.observation_space.shape, 100, np.uint8)
        frame[::2] = 120
        frame[8:12, self.x : self.x + 4] = 200, 0, 0
        return frame

    def get_state(self):
        return self.x

    def set_state(self, state):
        self.x = state


def is_red(frame):
    return frame[..., 1] == 0


def played(env):
    return np.stack([env.step(1)[0] for _ in range(4)])


@pytest.mark.parametrize("name", NAMES)
def test_it_keeps_the_space_and_replays_after_a_restore_or_a_pickle(name):
    env = AddNuisance(Square(), name, strength=0.8)
    assert env.observation_space == Square.observation_space
    check_env(env, skip_render_check=True, skip_close_check=True)
    assert (env.reset(seed=0)[0] != Square().reset(seed=0)[0]).any()
    state, others = env.get_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = played(env)
    env.set_state(state)
    assert all(np.array_equal(played(own), expected) for own in [env, *others])


@pytest.mark.parametrize("masks", [None, is_red])
@pytest.mark.parametrize("name", ["floor", "paint"])
def test_a_floor_spares_the_task_and_paint_all_else(name, masks):
    env, plain = AddNuisance(Square(), name, masks=masks), Square().reset(seed=3)[0]
    changed = (env.reset(seed=3)[0] != plain).any(-1)
    spared = is_red(plain) if name == "floor" else ~is_red(plain)
    assert not changed[spared].any()
    assert changed[~spared].mean() > 0.99


def test_keying_says_so_and_leaves_the_envs_stream_as_it_was():
    (env := Square()).reset(seed=1)
    expected = copy.deepcopy(env).reset()[0]
    with pytest.warns(UserWarning, match="differs from the median frame"):
        AddNuisance(env, "floor")
    assert np.array_equal(env.reset()[0], expected)


def test_keying_leaves_no_generator_seeded():
    envs = [AddNuisance(gym.make("NuisanceReacher-v0", size=36), "floor") for _ in range(2)]
    assert not np.array_equal(*(env.reset()[1]["state"] for env in envs))


def test_an_env_is_not_played_if_no_median_is_needed():
    for keywords in ({"nuisance": "light+camera"}, {"nuisance": "floor", "masks": is_red}):
        AddNuisance(env := Square(), **keywords)
        assert not hasattr(env, "x")


def test_a_patch_brings_its_border():
    assert AddNuisance(Square(), "light+stable").reset()[0].shape == (28, 44, 3)


class Snow(Square):
    def frame(self):
        return self.np_random.integers(256, size=(24, 40, 3), dtype=np.uint8)


@pytest.mark.parametrize(
    ("kind", "keywords", "cause"),
    [
        (Square, {"nuisance": "light+twin"}, "twin is only for our scenes"),
        (Snow, {"nuisance": "floor"}, "differs from the median frame"),
        (Square, {"nuisance": "floor", "masks": lambda frame: frame}, "a mask must have shape"),
        (Square, {"nuisance": "paint", "masks": lambda frame: frame[..., 0]}, "from 0 to 1"),
    ],
)
def test_what_cannot_be_shown_is_refused(kind, keywords, cause):
    with pytest.raises(ValueError, match=cause):
        AddNuisance(kind(), **keywords).reset()
