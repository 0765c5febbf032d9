import gymnasium as gym
import numpy as np
import pytest

from wm_envs.nuisance import Patch
from wm_envs.push import Renderer

ID = "wm_envs:NuisancePush-v0"
GREY = (128, 128, 128)


def episode(steps=20, count=4, **keywords):
    """Frames (steps + 1, count, size, size, 3), and states."""
    envs = gym.make_vec(ID, count, **keywords)
    envs.action_space.seed(0)
    results = [envs.reset(seed=0), *(envs.step(envs.action_space.sample()) for _ in range(steps))]
    return np.stack([r[0] for r in results]), np.stack([r[-1]["state"] for r in results])


def test_the_nuisances_differ_in_the_patch_and_nowhere_else():
    grey, states = episode(max_episode_steps=8)
    assert grey.shape[2:] == (252, 252, 3)
    assert (grey == episode(nuisance="gray", max_episode_steps=8)[0]).all()
    patch = np.zeros((252, 252), bool)
    patch[:14, :14] = True
    for nuisance in ("stable", "unpredictable"):
        frames, other_states = episode(nuisance=nuisance, max_episode_steps=8)
        assert (states == other_states).all()
        assert ((frames != grey).any((0, 1, 4)) == patch).all()
        assert (frames[:, :, :14, :14] == frames[:, :, :1, :1]).all()


@pytest.mark.parametrize(
    ("keywords", "changes"),
    [
        ({"nuisance": "stable"}, [0, 0, 0, 0, 0, 0]),
        ({"nuisance": "unpredictable"}, [1, 1, 1, 1, 1, 1]),
        ({"nuisance": "unpredictable", "retention": 1}, [0, 0, 0, 0, 0, 0]),
        ({"nuisance": "unpredictable", "retention": 0.7, "hold": 3}, [0, 0, 0.3, 0, 0, 0.3]),
    ],
)
def test_the_colour_follows_its_law_in_envs_and_in_datasets(keywords, changes):
    in_envs = episode(6, 4000, size=18, **keywords)[0][:, :, 0, 0]
    for colours in (in_envs, Patch(**keywords).sample(4000, 6, seed=0).swapaxes(0, 1)):
        np.testing.assert_allclose(
            (colours[1:] != colours[:-1]).any(2).mean(1), changes, atol=0.025
        )
        assert (colours.min(), colours.max()) == (0, 255)
        np.testing.assert_allclose(np.cov(colours[-1].T), np.eye(3) * 256**2 / 12, atol=300)


def test_each_thing_is_drawn_in_its_place_and_colour():
    frame = Renderer()([100, 400, 380, 60, 0], (1, 2, 3))

    def at(x, y):
        return tuple(frame[14 + int(y * 224 / 512), 14 + int(x * 224 / 512)])

    assert at(100, 400) == (78, 126, 255)
    assert at(380, 170) == at(330, 75) == (143, 163, 184)
    assert at(250, 270) == (144, 238, 144)
    assert at(330, 120) == (255, 255, 255)
    assert at(5, 256) == (211, 211, 211)
    assert (tuple(frame[13, 13]), tuple(frame[13, 14]), tuple(frame[-1, -1])) == (
        (1, 2, 3),
        GREY,
        GREY,
    )


def test_a_small_frame_is_close_to_a_large_one_averaged():
    pose = [100.3, 400.7, 300, 200, 0.6]
    large = Renderer(360)(pose, GREY).reshape(36, 10, 36, 10, 3).mean((1, 3))
    errors = abs(Renderer(36)(pose, GREY) - large)
    assert errors.max() < 25
    assert errors.mean() < 0.3


def test_a_shift_of_a_tenth_of_a_pixel_shows():
    renderer = Renderer(36)
    darkness = renderer.background - renderer(
        [[30, 30, x, 60, 0.3] for x in (380, 381.6)], GREY
    ).astype(float)
    columns = darkness[:, :, 18:].sum((1, 3))
    centres = columns @ np.arange(18) / columns.sum(1)
    assert centres[1] - centres[0] == pytest.approx(0.1, abs=0.03)


def test_things_outside_the_arena_never_touch_the_border():
    renderer = Renderer(36)
    frames = renderer(np.random.default_rng(0).uniform(-600, 1100, (2000, 5)), GREY)
    frames[:, 2:-2, 2:-2] = 128
    assert (frames == 128).all()


def test_render_shows_the_scene_with_state_observations_too():
    pixels, state = (
        gym.make(ID, obs_type=t, render_mode="rgb_array", nuisance="stable")
        for t in ("pixels", "state")
    )
    state.reset(seed=0)
    assert (pixels.reset(seed=0)[0] == state.render()).all()


@pytest.mark.parametrize(
    ("corner", "flips"),
    [("top-right", (3,)), ("bottom-left", (2,)), ("bottom-right", (2, 3))],
)
def test_a_corner_mirrors_the_patch_and_leaves_the_scene(corner, flips):
    keywords = {"nuisance": "stable", "patch_size": 3, "size": 36}
    grey, usual = episode(2, size=36)[0], episode(2, **keywords)[0]
    moved = episode(2, corner=corner, **keywords)[0]
    assert (np.flip(usual - grey, flips) == moved - grey).all()


def test_a_drifting_colour_takes_small_steps_and_stays_uniform():
    keywords = {"nuisance": "stable", "drift": 4}
    in_envs = episode(30, 4000, size=18, **keywords)[0][:, :, 0, 0]
    for colours in (in_envs, Patch(**keywords).sample(4000, 30, seed=0).swapaxes(0, 1)):
        moves = np.diff(colours.astype(int), axis=0)
        assert (moves.min(), moves.max()) == (-4, 4)
        assert moves.var() == pytest.approx(4 * 5 / 3, rel=0.03)
        np.testing.assert_allclose(np.cov(colours[-1].T), np.eye(3) * 256**2 / 12, atol=300)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"drift": 1}, "drift needs nuisance='stable'"),
        ({"nuisance": "stable", "drift": 256}, "drift must be"),
        ({"corner": "top"}, "unknown corner"),
    ],
)
def test_a_knob_that_cannot_apply_is_refused(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(ID, **keywords)
