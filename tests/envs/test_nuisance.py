"""A user's nuisance says only how its values show, and works wherever the patch does."""

import copy
import pickle
import shutil
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import wm_envs
from wm_envs import nuisance
from wm_envs.nuisance.light import Light

IDS = ["NuisancePushGoal-v0", "NuisanceReacherGoal-v0", "NuisanceRoomsGoal-v0"]


class Floor(wm_envs.Nuisance):
    """Paints all but the objects in one colour."""

    size = 3

    def apply(self, frames, masks, values):
        colours = (128 + 127 * values[:, None, None]).astype(np.uint8)
        return (
            colours + 0 * frames if masks is None else np.where(masks[..., None], frames, colours)
        )


def played(envs, steps=6):
    envs.action_space.seed(0)
    taken = [envs.step(envs.action_space.sample()) for _ in range(steps)]
    return [
        np.stack(part)
        for part in zip(*[(o["pixels"], i["state"]) for o, *_, i in taken], strict=True)
    ]


def begun(id, mode=None, **keywords):
    envs = gym.make_vec(id, 3, mode, size=72, **keywords)
    envs.reset(seed=0)
    return envs


@pytest.mark.parametrize("id", IDS)
def test_it_leaves_the_physics_the_border_and_the_objects_alone(id):
    (frames, states), (plain, same) = (played(begun(id, nuisance=own)) for own in (Floor, "grey"))
    assert np.array_equal(states, same)
    changed = (frames != plain).any(-1)
    assert changed[..., 4:-4, 4:-4].sum() == changed.sum()
    assert 0.8 < changed[..., 4:-4, 4:-4].mean() < 0.999


@pytest.mark.parametrize("id", IDS)
def test_a_batch_a_copy_and_a_restored_state_give_the_frames_of_single_envs(id):
    law = {"nuisance": Floor(strength=0.5), "persistence": 0.5}
    expected, envs = played(begun(id, "sync", **law))[0], begun(id, **law)
    state, twin = envs.get_state(), copy.deepcopy(envs)
    assert np.array_equal(played(envs)[0], expected)
    assert np.array_equal(played(twin)[0], expected)
    envs.set_state(state)
    assert np.array_equal(played(envs)[0], expected)


@pytest.mark.parametrize("persistence", [0, 0.7, 1])
def test_strength_sets_the_spread_and_persistence_the_correlation(persistence):
    values = nuisance.of(Floor, strength=0.3, persistence=persistence).sample(4000, 4, seed=0)
    assert abs(values).max() <= 0.3
    assert values[:, -1].var() == pytest.approx(0.3**2 / 3, rel=0.05)
    correlation = np.corrcoef(values[:, 2].ravel(), values[:, 3].ravel())[0, 1]
    assert correlation == pytest.approx(persistence, abs=0.03)


def test_round_anothers_env_it_gets_no_masks():
    env = wm_envs.NuisancePatch(gym.make("NuisanceReacher-v0", size=36), Floor, border=2)
    inside = env.reset(seed=0)[0][2:-2, 2:-2]
    assert inside.shape == (36, 36, 3)
    assert len(np.unique(inside.reshape(-1, 3), axis=0)) == 1


def test_a_file_names_it_and_it_joins_ours(tmp_path):
    (folder := tmp_path / "c++").mkdir()
    shutil.copy(__file__, folder / "own.py")
    named, given = (begun(IDS[1], nuisance=own) for own in (f"{folder}/own.py:Floor", Floor))
    assert np.array_equal(played(named)[0], played(given)[0])
    joined = nuisance.of(f"camera+{folder}/own.py:Floor+light")
    assert joined.name == "camera+Floor+light"
    assert [part.name for part in joined.parts] == ["light", "Floor", "camera"]


def test_an_env_with_a_class_from_a_file_opens_in_another_process(tmp_path):
    envs = begun(IDS[1], nuisance=f"{shutil.copy(__file__, tmp_path)}:Floor@0.5+light")
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).reset(seed=1)[0]['goal'].sum())"
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(envs))
    assert int(printed) == envs.reset(seed=1)[0]["goal"].sum()


def test_a_subclass_of_ours_is_shown_by_its_own_apply():
    class Dark(Light):
        def apply(self, frames, masks, values):
            return 0 * frames

    assert played(begun(IDS[1], nuisance=Dark))[0][..., 4:-4, 4:-4, :].max() == 0


class Needy(Floor):
    def __init__(self, colour):
        self.colour = colour


class Floats(Floor):
    def apply(self, frames, masks, values):
        return frames / 255


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"nuisance": Floats}, "Floats.apply must return uint8"),
        ({"nuisance": type("Idle", (wm_envs.Nuisance,), {})}, "must define apply"),
        ({"nuisance": Floor, "persistence": 2}, "persistence"),
        ({"nuisance": Floor, "corner": "top-right"}, "corner is no keyword"),
        ({"nuisance": "stable", "strength": 0.5}, "strength is no keyword"),
        ({"nuisance": Needy}, "missing a required argument: 'colour'"),
        ({"nuisance": type("Small", (Light,), {"size": 1})}, "must keep the size of Light"),
        ({"nuisance": "flor"}, "unknown nuisance 'flor'"),
        ({"nuisance": type("light", (Floor,), {})}, "needs a name of its own"),
        ({"nuisance": f"{__file__}:IDS"}, "must be a subclass"),
    ],
)
def test_a_slip_is_named(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make("NuisanceReacher-v0", size=36, **keywords).reset()
