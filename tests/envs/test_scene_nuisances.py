"""What each nuisance in a scene does to the frames, on the CPU and as a GPU draws it."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from wm_envs import nuisance, scene
from wm_envs.frame import Border
from wm_envs.nuisance import Compositor

NAMES = ["light", "flicker", "floor", "video", "camera", "paint", "twin", "noise"]
EVERYTHING = "video+twin+paint+light+camera+noise+cycling"
GOALS = ["NuisancePushGoal-v0", "NuisanceReacherGoal-v0", "NuisanceRoomsGoal-v0"]
STILL = {"light", "floor", "camera", "paint"}
inside = Border.square(72).inside


def films(world, name, episodes=6, steps=3, size=72, **keywords):
    """The first scene of each episode, under the nuisance at each step, and with none."""
    own = scene.find(world)
    renderer = own.renderer(size, nuisance.of(name, **keywords))
    states = own.collect(episodes, 1, 0)[0][:, :1].repeat(steps + 1, 1)
    values = renderer.nuisance.sample(episodes, steps, 0)
    return renderer(states, values).astype(int), own.renderer(size)(states, 128).astype(int)


def shown(name, picture, values, **keywords):
    border = Border(*picture.shape[:2], 0)
    return Compositor(border, nuisance.of(name, **keywords))(picture, values).astype(int)


@pytest.mark.parametrize("world", scene.SCENES)
@pytest.mark.parametrize("name", NAMES)
def test_it_shows_inside_the_border_and_changes_as_it_should(world, name):
    frames, plain = films(world, name)
    assert (frames != plain).any((1, 2, 3, 4)).all()
    assert (frames != plain).sum() == inside(frames != plain).sum()
    assert (frames[:, 0] == frames[:, 1]).all() == (name in STILL)
    flickering, _ = films(world, name, persistence=0.0)
    assert (flickering[:, 0] != flickering[:, 1]).any()


@pytest.mark.parametrize("world", scene.SCENES)
@pytest.mark.parametrize("name", NAMES)
def test_it_fades_out_with_its_strength(world, name):
    gaps = [np.square(np.subtract(*films(world, name, strength=s))).sum() for s in (0, 0.25, 1)]
    assert gaps[0] == 0
    assert 0 < gaps[1] < gaps[2] / 2


@pytest.mark.parametrize("size", [18, 54, 252])
@pytest.mark.parametrize("world", scene.SCENES)
def test_all_at_once_are_drawn_at_any_size_and_in_any_order(world, size):
    frames, plain = films(world, EVERYTHING, 2, 1, size)
    assert (frames != plain).mean() > 0.5
    backwards = "+".join(EVERYTHING.split("+")[::-1])
    assert np.array_equal(films(world, backwards, 2, 1, size)[0], frames)


@pytest.mark.parametrize("id", GOALS)
@pytest.mark.parametrize("name", [*NAMES, EVERYTHING])
def test_a_seed_gives_the_same_physics_and_a_goal_shows_the_nuisance_25_steps_on(id, name):
    envs = [gym.make(id, size=36, nuisance=own).unwrapped for own in (name, "grey")]
    starts = [env.reset(seed=5) for env in envs]
    assert np.array_equal(*(info["goal_state"] for _, info in starts))
    for action in np.random.default_rng(0).uniform(-1, 1, (25, 2)):
        steps = [env.step(action) for env in envs]
        assert np.array_equal(*(step[-1]["state"] for step in steps))
    state = envs[0].get_state()
    later = envs[0].world.renderer(starts[0][1]["goal_state"], state["colour"][0])
    assert np.array_equal(later, starts[0][0]["goal"])


def test_the_light_has_a_gain_of_30_and_a_ramp_of_15_per_cent():
    picture = np.full((100, 100, 3), 100, np.uint8)
    assert (shown("light", picture, [1, 0, -1, 0, 0]) == [130, 100, 70]).all()
    corners = shown("light", picture, [0, 0, 0, 1, -1])[[0, 0, -1], [0, -1, 0], 0]
    assert corners.tolist() == [100, 130, 70]
    faint, weak = films("push", "faint-light")[0], films("push", "light", strength=0.1)[0]
    assert np.array_equal(faint, weak)
    assert np.array_equal(films("push", "light@0.1")[0], weak)


def test_the_camera_shifts_by_6_per_cent_and_turns_by_a_fifth_of_a_radian():
    picture = np.zeros((100, 100, 3), np.uint8)
    picture[49:51, 79:81] = 255

    def spot(values):
        weights = shown("camera", picture, values)[..., 0]
        return (np.indices(weights.shape) * weights).sum((1, 2)) / weights.sum() - 49.5

    assert spot([1, -1, 0]) == pytest.approx([6, 24], abs=0.01)
    assert spot([0, 0, 1]) == pytest.approx([-30 * np.sin(0.2), 30 * np.cos(0.2)], abs=0.1)


def test_noise_is_within_8_levels_and_no_two_pixels_go_together():
    values = nuisance.of("noise").sample(2, 0, 0)[:, 0]
    first, second = (shown("noise", np.full((99, 99, 3), 100, np.uint8), own) for own in values)
    assert (first.min(), first.max()) == (92, 108)
    assert first.mean() == pytest.approx(100, abs=0.1)
    for other in (second, np.roll(first, 1, 0), np.roll(first, 1, 1), np.roll(first, 1, 2)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.03


@pytest.mark.parametrize("world", scene.SCENES)
def test_a_floor_and_a_twin_lie_behind_the_objects_and_paint_on_them(world):
    own = scene.find(world)
    masks = own.renderer(252).cover(own.collect(4, 1, 0)[0][:, 0, : own.renderer.pose_size] * 1.0)
    whole, none = masks.masks == 1, masks.masks == 0
    inner = Border.square(252).inside
    for name in ("floor", "twin", "paint"):
        frames, plain = (inner(each[:, 0]) for each in films(world, name, 4, 0, 252))
        kept = none if name == "paint" else whole
        assert kept.any()
        assert abs(frames - plain)[kept].max() <= (name != "paint")
    assert 130 <= frames[whole].min() <= frames[whole].max() <= 250
    assert np.ptp(frames[0][whole[0]], axis=0).max() <= 1


def test_a_video_pans_by_up_to_one_per_cent_and_never_jumps():
    video = nuisance.of("video")
    places = video.places(video.sample(200, 300, 0).reshape(-1, 5)).reshape(200, -1, 3)
    moves = abs(np.diff(places, axis=1))
    assert moves[..., 0].max() == 0
    assert moves[..., 1:].max() == pytest.approx(0.01, rel=0.02)


def test_the_arms_twin_has_the_arms_physics_and_actions_of_its_own():
    states = scene.find("reacher").collect(500, 40, 0)[0]
    values = scene.find("reacher").renderer(18, "twin").nuisance.sample(500, 40, 0)
    assert np.ptp(values[..., 0], axis=1).max() == 0
    assert values[..., 3:].std((0, 1)) == pytest.approx(states[..., 2:].std((0, 1)), rel=0.05)
    assert abs(np.corrcoef(values[..., 3].ravel(), states[..., 2].ravel())[0, 1]) < 0.05


def test_each_of_joined_nuisances_keeps_its_law_unless_a_keyword_changes_all():
    light, noise = np.split(nuisance.of("noise+light@0.2").sample(50, 2, 0), [5], -1)
    assert 0.19 < abs(light).max() <= 0.2
    assert (light[:, 0] == light[:, 1]).all()
    assert (noise[:, 0] != noise[:, 1]).all()
    parts = nuisance.of("camera+light@0.2+stable", strength=0.5, drift=3).parts
    assert (parts[0].strength, parts[1].strength, parts[2].drift) == (0.2, 0.5, 3)


@pytest.mark.parametrize("name", [*NAMES, EVERYTHING])
@pytest.mark.parametrize("world", scene.SCENES)
def test_torch_draws_a_scene_within_a_level_for_each_layer(world, name):
    own = scene.find(world)
    renderer, states = own.renderer(54, name), own.collect(4, 2, 0)[0]
    values = renderer.nuisance.sample(4, 2, 0)
    frames = own.device_renderer(54, name)(torch.tensor(states), torch.tensor(values)).numpy()
    gaps = abs(frames.astype(int) - renderer(states, values))
    assert gaps.max() <= 1 + len(renderer.nuisance.parts)
    assert gaps.mean() < 0.05 * len(renderer.nuisance.parts)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "twin"])
def test_torch_draws_on_others_pictures_within_a_level(name):
    pictures = np.random.default_rng(0).integers(100, 140, (2, 3, 32, 32, 3), dtype=np.uint8)
    compositor = Compositor(36, name, np.full((32, 32, 3), 110, np.uint8))
    values = compositor.nuisance.sample(2, 2, 0)
    frames = compositor.on_device()(torch.tensor(pictures), torch.tensor(values)).numpy()
    assert abs(frames.astype(int) - compositor(pictures, values)).max() <= 1


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"nuisance": "light+flor"}, "unknown nuisance 'flor'"),
        ({"nuisance": "light+"}, "unknown nuisance ''"),
        ({"nuisance": "stable+cycling"}, "joins 2 patches"),
        ({"nuisance": "light", "pictures": "."}, "pictures is no keyword"),
        ({"nuisance": "light@0.1", "strength": 1}, "strength is no keyword"),
        ({"nuisance": "stable@0.1"}, "strength is no keyword"),
        ({"nuisance": "floor", "strength": -1}, "strength must be between"),
    ],
)
def test_a_slip_is_named(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make("NuisanceReacher-v0", size=36, **keywords)
