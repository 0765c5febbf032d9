import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import wm_envs  # noqa: F401

IDS = [id for id, spec in gym.registry.items() if str(spec.entry_point).startswith("wm_envs")]
PATCH = {"nuisance": "unpredictable", "hold": 2, "corner": "top-right"}
CHANGES = [(id, PATCH if "Nuisance" in id else {"target": -1.0}) for id in IDS]
CHANGES += [
    ("NuisanceRoomsGoal-v0", {"door": "random"}),
    ("SpectralCircles-v0", {"variance": np.array([0.1, 0.2, 0.3])}),
]


def make(id, mode=None, **keywords):
    return gym.make_vec(id, 2, mode, **({"size": 36} if "Nuisance" in id else {}), **keywords)


def play(envs):
    return [envs.reset(seed=0), *(envs.step(np.ones(envs.action_space.shape)) for _ in range(3))]


@pytest.mark.parametrize(("id", "changes"), CHANGES, ids=str)
@pytest.mark.parametrize("mode", [None, "sync"])
def test_a_keyword_that_is_set_gives_the_env_made_with_it(id, changes, mode):
    envs = make(id, mode)
    before = play(envs)
    for name, value in changes.items():
        envs.set_attr(name, value)
        assert data_equivalence(envs.get_attr(name), (value, value))
    after = play(envs)
    assert data_equivalence(after, play(make(id, **changes)), exact=True)
    assert not data_equivalence(after, before, exact=True)


def test_a_new_nuisance_shows_at_once_in_frame_and_goal_and_moves_nothing():
    envs, other = make("NuisancePushGoal-v0"), make("NuisancePushGoal-v0")
    play(envs), play(other)
    envs.set_attr("nuisance", "stable")
    (seen, *rest), (_, *expected) = (each.step(np.zeros((2, 2))) for each in (envs, other))
    assert data_equivalence(rest, expected, exact=True)
    assert (seen["pixels"][:, 0, 0] != 128).any(axis=1).all()
    assert np.array_equal(seen["pixels"][:, 0, 0], seen["goal"][:, 0, 0])


@pytest.mark.parametrize(
    ("id", "name", "value", "cause"),
    [
        ("NuisancePush-v0", "size", 72, "make a new env"),
        ("NuisancePush-v0", "action_type", "absolute", "make a new env"),
        ("NuisanceRoomsGoal-v0", "obs_type", "goal", "make a new env"),
        ("SpectralModes-v0", "basis_seed", 1, "make a new env"),
        ("NuisanceReacher-v0", "nuisance", "red", "unknown nuisance"),
        ("NuisanceReacher-v0", "drift", 3, "needs nuisance='stable'"),
    ],
)
@pytest.mark.parametrize("mode", [None, "sync"])
def test_a_change_that_cannot_be_made_says_why_and_changes_nothing(id, name, value, cause, mode):
    envs = make(id, mode)
    before = play(envs), envs.get_attr(name)
    with pytest.raises(ValueError, match=cause):
        envs.set_attr(name, value)
    assert data_equivalence((play(envs), envs.get_attr(name)), before, exact=True)
