"""Goal tasks in envs that we did not write."""

import runpy
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import TransformAction, TransformObservation

from wm_envs.replay import ReplayGoal
from wm_envs.replay.random_actions import random_actions
from wm_envs.replay.view import View

toys = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "toys.py")))


class Recorder(gym.Wrapper):
    def reset(self, **keywords):
        self.before, self.taken = getattr(self, "taken", []), []
        return super().reset(**keywords)

    def step(self, action):
        self.taken.append(action)
        return super().step(action)


@pytest.mark.parametrize("name", ["Dot", "Keys", "Camera", "Told"])
def test_it_is_a_gymnasium_env_whose_goal_the_replayed_actions_reach(name):
    env = ReplayGoal(inner := Recorder(getattr(toys, name)()), nuisance="stable")
    check_env(env, skip_render_check=True)
    for seed in range(5):
        first = env.reset(seed=seed)[0]
        way = inner.before
        assert len(way) == 25
        assert not np.array_equal(first["pixels"], first["goal"])
        assert any(env.step(action)[2] for action in way)
        env.reset(seed=seed)
        for action in way:
            seen = env.step(action)[0]
        assert np.array_equal(seen["pixels"], first["goal"])


def test_a_goal_is_reached_within_a_fifth_of_the_starts_distance():
    env, ends = ReplayGoal(toys.Dot()), set()
    for seed in range(40):
        info = env.reset(seed=seed)[1]
        reach = np.linalg.norm(info["state"] - info["goal_state"]) / 5
        for action in islice(random_actions(env.action_space, np.random.default_rng(seed)), 50):
            _, reward, solved, cut, info = env.step(action)
            assert reward == solved == (np.linalg.norm(info["state"] - info["goal_state"]) <= reach)
            if solved or cut:
                break
        ends.add((solved, cut))
    assert ends == {(True, False), (False, True)}


def test_without_a_state_the_patch_has_no_bearing_on_the_rule():
    def steps(**patch):
        env = ReplayGoal(inner := Recorder(toys.Camera()), **patch)
        env.reset(seed=3)
        return [env.step(action)[2] for action in inner.before]

    assert steps() == steps(nuisance="unpredictable", patch_size=18)
    assert {*steps()} == {False, True}


def test_a_rule_of_the_users_decides_and_never_holds_at_the_start():
    env = ReplayGoal(toys.Dot(), rule=toys.same_side)
    for seed in range(10):
        info = env.reset(seed=seed)[1]
        assert not toys.same_side(info["state"], info["goal_state"])
    with pytest.raises(ValueError, match="the start always counted as the goal"):
        ReplayGoal(toys.Dot(), rule=lambda state, goal: True).reset(seed=0)


@pytest.mark.parametrize(("nuisance", "colours"), [("stable", 1), ("unpredictable", 6)])
def test_the_patch_lies_in_the_border_and_follows_its_law(nuisance, colours):
    plain, patched = ReplayGoal(toys.Keys()), ReplayGoal(toys.Keys(), nuisance=nuisance)
    films = [
        np.stack([env.reset(seed=0)[0]["pixels"], *(env.step(1)[0]["pixels"] for _ in range(5))])
        for env in (plain, patched)
    ]
    differs = (films[0] != films[1]).any((0, 3))
    assert differs[:2, :2].all()
    assert differs.sum() == 4
    assert len(np.unique(films[1][:, 0, 0], axis=0)) == colours


@pytest.mark.parametrize(
    ("change", "space"),
    [
        (lambda x: x.transpose(2, 0, 1), spaces.Box(0, 255, (3, 40, 60), np.uint8)),
        (lambda x: x / np.float32(255), spaces.Box(0, 1, (40, 60, 3))),
        (lambda x: x / np.float32(255) - 0.5, spaces.Box(-0.5, 0.5, (40, 60, 3))),
        (
            lambda x: (0, {"depth": np.ones((40, 60)), "front": x}),
            spaces.Tuple(
                [
                    spaces.Discrete(2),
                    spaces.Dict(
                        depth=spaces.Box(0, 1, (40, 60)), front=toys.Camera.observation_space
                    ),
                ]
            ),
        ),
        (lambda x: np.dstack([x, x[..., :1]]), spaces.Box(0, 255, (40, 60, 4), np.uint8)),
        (
            lambda x: {"goal": 0 * x, "wrist": x},
            spaces.Dict(dict.fromkeys(["goal", "wrist"], toys.Camera.observation_space)),
        ),
    ],
    ids=["channels first", "floats", "centred", "nested", "alpha", "dict"],
)
def test_a_picture_is_the_same_in_any_layout(change, space):
    view = View(TransformObservation(toys.Camera(), change, space))
    assert np.array_equal(view.picture(32), View(toys.Dot()).picture(32))
    assert view.state() is None


def test_the_true_state_is_the_infos_or_else_the_observation():
    assert [*View(toys.Told()).values()] == ["x", "y"]
    assert View(toys.Told()).state() == pytest.approx(View(toys.Dot()).state())


@pytest.mark.parametrize(
    ("at_reset", "at_step", "probed", "judged"),
    [
        (None, [7], "state", 2),
        ([7], None, "obs", 2),
        ("idle", "busy", "obs", 2),
        (7, 7, "state", 1),
    ],
)
def test_a_state_that_is_not_always_told_serves_where_it_can(at_reset, at_step, probed, judged):
    class Telling(gym.Wrapper):
        def reset(self, **keywords):
            return super().reset(**keywords)[0], {"state": at_reset}

        def step(self, action):
            return *super().step(action)[:4], {"state": at_step}

    view = View(Telling(toys.Keys()))
    assert len(view.state()) == judged
    view.step(1)
    assert ([*view.values()], len(view.state())) == ([probed], judged)


def test_a_stack_of_vectors_is_a_state_and_an_env_need_not_name_its_render_modes():
    env = toys.Dot()
    env.metadata = {}
    view = View(gym.wrappers.FrameStackObservation(env, 3))
    assert (view.state().shape, view.picture(32).shape) == ((6,), (32, 32, 3))


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(-np.inf, np.inf, (2,)),
        spaces.Box(5, np.inf, (2, 3)),
        spaces.Box(-3, 3, (), np.int64),
        spaces.Discrete(3, start=-1),
    ],
)
def test_random_actions_lie_in_their_space(space):
    actions = [*islice(random_actions(space, np.random.default_rng(0)), 100)]
    assert all(map(space.contains, actions))
    assert len(np.unique(actions, axis=0)) > 2


class Remembers(toys.Dot):
    resets = 0

    def render(self):
        return np.roll(super().render(), 7 * self.resets, 0)

    def reset(self, **keywords):
        self.resets += 1
        return super().reset(**keywords)


class Blind(toys.Dot):
    metadata = {}  # noqa: RUF012
    render = gym.Env.render


class Old(toys.Dot):
    def step(self, action):
        return super().step(action)[:4]


class Floats(toys.Dot):
    def render(self):
        return super().render() / 255


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (toys.Unseeded, "does not replay.*the state differs after 1 of the same actions"),
        (Remembers, "does not replay.*the frame differs at the very start"),
        (Blind, r"has no frames.*render\(\) gives none"),
        (Old, "step of .* must return 5 values"),
        (Floats, r"render\(\) must give uint8.*float64"),
        (lambda: TransformAction(toys.Dot(), abs, spaces.MultiBinary(2)), "a Box or Discrete"),
        (lambda: gym.make_vec("Pendulum-v1"), "a single Gymnasium env"),
    ],
)
def test_an_env_that_cannot_give_tasks_is_refused_with_the_reason(make, cause):
    with pytest.raises(ValueError, match=cause):
        ReplayGoal(make())
