"""A patch that moves, cycles, or takes its colour from a palette."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from wm_bench.cli import main
from wm_envs import NuisancePatch, datasets, scene
from wm_envs.frame import GREY, Border
from wm_envs.nuisance import Patch
from wm_envs.nuisance.patch_look import PLACES

LAWS = [{"palette": 3}, {"cycle": 7}, {"speed": 2.5}, {"speed": 1, "cycle": 9, "patch_size": 3}]


@pytest.mark.parametrize("nuisance", ["stable", "unpredictable"])
@pytest.mark.parametrize("count", [1, 4, 40])
def test_a_palette_has_just_so_many_colours_and_each_is_as_likely(nuisance, count):
    colours = Patch(nuisance, palette=count).sample(4000, 3, seed=0)
    found, times = np.unique(colours[:, -1], axis=0, return_counts=True)
    assert len(found) == count
    np.testing.assert_allclose(times, 4000 / count, rtol=0.4)
    assert (colours[:, 0] == colours[:, -1]).all() == (nuisance == "stable" or count == 1)


@pytest.mark.parametrize("cycle", [2, 7, 40])
def test_a_hue_comes_round_after_its_cycle_and_no_sooner(cycle):
    colours = Patch("stable", cycle=cycle).sample(200, 2 * cycle, seed=0)
    same = (colours == colours[:, :1]).all(2)
    assert (same == (np.arange(2 * cycle + 1) % cycle == 0)).all()
    assert (colours.max(2) == 255).all()
    assert not colours.min(2).any()


@pytest.mark.parametrize("speed", [0.1, 1, 2.5])
@pytest.mark.parametrize("law", [{"nuisance": "stable"}, {"nuisance": "unpredictable", "hold": 3}])
def test_a_patch_moves_at_its_speed_from_any_place(speed, law):
    colours = Patch(**law, speed=speed).sample(1000, 60, seed=0).astype(int)
    places = colours[..., 3]
    assert len(np.unique(places[:, 0])) == PLACES
    assert ((places - places[:, :1]) % PLACES == (speed * np.arange(61) + 1e-9) // 1 % PLACES).all()
    changed = np.flatnonzero(np.diff(colours[..., :3], axis=1).any((0, 2))) + 1
    assert changed.tolist() == ([*range(3, 61, 3)] if "hold" in law else [])


def test_the_places_go_clockwise_and_cover_the_border_once():
    places = Patch("stable", speed=1).places(Border.square(18))[:, 0]
    assert places[[0, 1, 17, 18, 34, 51, 67]].tolist() == [0, 1, 17, 35, 323, 306, 18]
    assert sorted(places) == Patch("stable", patch_size=18).covered().tolist()


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("name", scene.SCENES)
def test_it_stays_in_the_border_and_both_renderers_draw_it_alike(name, law):
    own = scene.find(name)
    patch, states = Patch("stable", **law), own.collect(30, 1, 0)[0][:, 0]
    colours = patch.sample(30, 0, 0)[:, 0]
    frames = own.renderer(36, patch)(states, colours)
    plain = own.renderer(36)(states, Patch().blank(30))
    changed = (frames != plain).any(3)
    assert not changed[:, 2:-2, 2:-2].any()
    assert (changed.sum((1, 2)) == 4 * (2 * law.get("patch_size", 1) - 1)).all()
    drawn = own.device_renderer(36, patch)(*map(torch.from_numpy, (states, colours)))
    assert (drawn.numpy()[changed] == frames[changed]).all()


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("name", ["NuisanceReacher-v0", "NuisanceRoomsGoal-v0", "wrapped"])
def test_an_env_goes_on_alike_from_a_saved_state(name, law):
    def make():
        if name == "wrapped":
            inner = gym.make("wm_envs:NuisanceReacher-v0", size=36).unwrapped
            return NuisancePatch(inner, nuisance="stable", **law)
        return gym.make(f"wm_envs:{name}", size=36, nuisance="stable", **law).unwrapped

    def frames(env):
        seen = [env.step(np.zeros(2, np.float32))[0] for _ in range(4)]
        return np.stack([own["pixels"] if isinstance(own, dict) else own for own in seen])

    first, second = make(), make()
    first.reset(seed=0), second.reset(seed=1), frames(first)
    second.set_state(first.get_state())
    np.testing.assert_array_equal(shown := frames(first), frames(second))
    border = shown[:, :2], shown[:, -2:], shown[:, :, :2], shown[:, :, -2:]
    assert any((own != GREY).any() for own in border)
    assert any((own != own[0]).any() for own in border) == ("palette" not in law)


def test_a_running_batch_can_be_given_a_speed_and_lose_it():
    env = gym.make_vec("wm_envs:NuisanceReacher-v0", 3, size=36, nuisance="stable")
    env.reset(seed=0)
    for speed in (3, None):
        env.set_attr("speed", speed)
        before, after = (env.step(np.zeros((3, 2), np.float32))[0] for _ in range(2))
        before[:, 2:-2, 2:-2] = after[:, 2:-2, 2:-2] = 0
        assert (before != after).any() == bool(speed)


@pytest.mark.parametrize("format", ["states", "hdf5"])
def test_a_dataset_keeps_a_moving_patch(format, tmp_path):
    flags = ["--episodes=3", "--size=36", "--nuisance=stable", "--speed=2", "--cycle=9"]
    main(["collect", str(path := tmp_path / f"arm.{format}"), "--world=reacher", *flags])
    assert datasets.read(path).recipe.patch["speed"] == 2


@pytest.mark.parametrize(
    ("law", "cause"),
    [
        ({"nuisance": "grey", "speed": 1}, "speed needs nuisance"),
        ({"nuisance": "unpredictable", "cycle": 9}, "cycle needs nuisance='stable'"),
        ({"nuisance": "stable", "cycle": 9, "palette": 2}, "give one of them"),
        ({"nuisance": "stable", "palette": 0}, "palette"),
        ({"nuisance": "stable", "speed": -1}, "speed"),
    ],
)
def test_a_law_that_makes_no_sense_gets_its_cause(law, cause):
    with pytest.raises(ValueError, match=cause):
        Patch(**law)
