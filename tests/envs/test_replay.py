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

from wm_envs.replay.goal import ReplayGoal
from wm_envs.replay.liveness import check_lively
from wm_envs.replay.pictures import SIDE, blurred, gap, squared
from wm_envs.replay.random_actions import random_actions
from wm_envs.replay.repeats import check_replays
from wm_envs.replay.tasks import usual_tolerance
from wm_envs.replay.view import View

toys = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "toys.py")))


def goal_env(env, goal_steps=25, **keywords):
    """After the checks that a world makes."""
    check_replays(view := View(env), view, goal_steps)
    check_lively(view)
    return ReplayGoal(view, goal_steps=goal_steps, **keywords)


@pytest.mark.parametrize("name", ["Dot", "Keys", "Camera", "Told"])
def test_it_is_a_gymnasium_env_whose_goal_the_replayed_actions_reach(name):
    env = goal_env(getattr(toys, name)(), goal_steps=4, nuisance="stable")
    check_env(env, skip_render_check=True)
    way, first = env.draw(np.random.default_rng(3)).way, env.reset(seed=3)[0]
    steps = [env.step(action) for action in way]
    assert (len(way), steps[0][2], steps[-1][2]) == (4, False, True)
    assert not np.array_equal(first["pixels"], first["goal"])
    assert np.array_equal(steps[-1][0]["pixels"], first["goal"])


class Racing(toys.Dot):
    """Its true state also has a large speed, which no frame shows."""

    def observe(self):
        speed = 100 * (self.place - getattr(self, "before", self.place))
        return super().observe()[0], {"state": [*self.place, *speed]}

    def step(self, action):
        self.before = self.place
        return super().step(action)


def test_a_goal_is_reached_where_the_frame_shows_it_whatever_the_speed():
    env, misses = goal_env(Racing(), goal_steps=10), {True: [], False: []}
    for seed in range(4):
        env.begin(task := env.draw(np.random.default_rng(seed)))
        for action in [*task.way, *islice(random_actions(env.action_space, env.np_random), 25)]:
            _, reward, solved, _, info = env.step(action)
            assert reward == solved
            misses[solved].append(abs(info["state"] - info["goal_state"])[:2].max())
    assert max(misses[True]) < 0.1
    assert min(misses[False]) > 0.02


def test_a_pendulum_that_is_30_degrees_off_has_not_reached_its_goal():
    view, looks = View(gym.make("Pendulum-v1", render_mode="rgb_array")), []
    for angle in np.radians(np.arange(0, 360, 30)):
        view.env.unwrapped.state = np.array([angle, 0])
        looks.append(blurred(squared(view.env.render(), SIDE)))
    assert gap(np.array(looks), np.roll(looks, 1, 0), usual_tolerance(view, 25)).min() > 1


def test_the_patch_has_no_bearing_on_the_rule():
    def steps(**patch):
        env = goal_env(toys.Camera(), goal_steps=5, **patch)
        env.begin(task := env.draw(np.random.default_rng(3)))
        return [env.step(action)[2] for action in task.way]

    assert (plain := steps()) == steps(nuisance="unpredictable", patch_size=18)
    assert {*plain} == {False, True}


class Paddle(toys.Keys):
    """It is quick and has little room, so chance passes near every place."""

    def direction(self, action):
        return np.array([(6, 0), (-6, 0)][action % 2]) * self.np_random.uniform(0.3, 1)


def test_random_actions_seldom_solve_a_task():
    env, generator, solved = goal_env(toys.Keys(), goal_steps=6), np.random.default_rng(0), []
    for _ in range(10):
        task = env.draw(generator)
        for hold in (1, 5, 5, 5):
            env.begin(task)
            actions = random_actions(env.action_space, generator, hold)
            while not env.over:
                env.advance(next(actions))
            solved.append(env.solved)
    assert np.mean(solved) <= 0.2


def test_the_tolerance_is_halved_where_chance_passes_near_every_goal():
    env = goal_env(Paddle(), goal_steps=6)
    assert (env.draw(np.random.default_rng(0)).tolerance == usual_tolerance(env.view, 6) / 2).all()


class Pair(toys.Camera):
    """A large thing follows x, and a small one y."""

    def observe(self):
        picture, (x, y) = np.zeros((40, 60, 3), np.uint8), (self.place * [40, 56]).astype(int)
        picture[:12, x : x + 20], picture[34:37, y : y + 4, 0] = 255, 255
        return picture, {}


def test_a_large_thing_hides_no_small_one():
    view, looks = View(Pair()), []
    for y in (0.5, 0.7):
        view.env.place = np.array([0.5, y])
        looks.append(blurred(squared(view.env.observe()[0], SIDE)))
    assert gap(*looks, usual_tolerance(view, 25)) > 1


def test_a_rule_of_the_users_decides_and_never_holds_at_the_start():
    env = goal_env(toys.Dot(), goal_steps=10, rule=toys.same_side)
    for seed in range(3):
        info = env.reset(seed=seed)[1]
        assert not toys.same_side(info["state"], info["goal_state"])
    with pytest.raises(ValueError, match="the start always counted as the goal"):
        goal_env(toys.Dot(), goal_steps=3, rule=lambda state, goal: True).reset(seed=0)


@pytest.mark.parametrize(("nuisance", "colours"), [("stable", 1), ("unpredictable", 6)])
def test_the_patch_lies_in_the_border_and_follows_its_law(nuisance, colours):
    plain, patched = (
        goal_env(toys.Keys(), goal_steps=3, nuisance=law) for law in ("grey", nuisance)
    )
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


def grey(picture):
    return picture[..., 1]


GREY = spaces.Box(0, 255, (40, 60), np.uint8)


@pytest.mark.parametrize(
    "space", [spaces.Box(0, 1, (40, 60), np.uint8), spaces.MultiBinary((40, 60))]
)
def test_a_picture_of_zeros_and_ones_is_scaled_by_its_space(space):
    env = TransformObservation(toys.Camera(), lambda x: (grey(x) > 99).astype(space.dtype), space)
    picture = View(env).picture(32)
    assert (picture.min(), picture.max()) == (0, 255)


@pytest.mark.parametrize("side", [7, 20])
def test_a_grid_of_codes_gives_way_to_render(side):
    def codes(place):
        return np.full((side, side, 3), 10 * place[0], np.uint8)

    env = TransformObservation(toys.Dot(), codes, spaces.Box(0, 255, (side, side, 3), np.uint8))
    assert np.array_equal(View(env).picture(32), View(toys.Dot()).picture(32))


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize("layout", ["first", "last", "newest first", "colour"])
def test_a_stack_is_read_as_its_newest_frame(count, layout):
    def single():
        return (
            toys.Camera() if layout == "colour" else TransformObservation(toys.Camera(), grey, GREY)
        )

    env = gym.wrappers.FrameStackObservation(single(), count)
    if layout in ("last", "newest first"):
        order = slice(None, None, 1 if layout == "last" else -1)
        space = spaces.Box(0, 255, (40, 60, count), np.uint8)
        env = TransformObservation(env, lambda x: np.moveaxis(x[order], 0, -1), space)
    assert np.array_equal(View(env).first, View(single()).first)


def test_mujoco_envs_draw_in_their_own_context_whichever_others_are_closed():
    current = []

    class Viewer:
        con = SimpleNamespace(free=lambda: None)

        def make_context_current(self):
            current[:] = [self]

        def free(self):
            current.clear()

    class Shared(toys.Dot):
        """It treats its context as Gymnasium's MuJoCo envs do."""

        def __init__(self):
            self.mujoco_renderer = type("Renderer", (), {"viewer": None, "_viewers": {}})()

        def render(self):
            if not (renderer := self.mujoco_renderer).viewer:
                renderer.viewer = Viewer()
                renderer.viewer.make_context_current()
            return super().render() * (current == [renderer.viewer])

    view = View(Shared())
    goal_env(Shared()).close()
    assert view.fault() == ""


def test_an_atari_game_is_loaded_once_for_each_seed_in_a_row():
    class Game(toys.Dot):
        def __init__(self):
            self.loads, self.ale = [], self

        def getInt(self, name):
            return self.seed

        def load_game(self):
            self.loads.append(self.seed)

        def cloneState(self, include_rng):
            return self.loads[-1]

        def restoreState(self, state):
            self.restored = state

        def reset(self, *, seed):
            self.seed = seed
            self.load_game()
            assert self.restored == seed
            return super().reset(seed=seed)

    view = View(Game())
    for seed in (1, 1, 2, 2, 1):
        view.reset(seed)
    assert view.env.loads == [0, 1, 2, 1]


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


class Fades(toys.Dot):
    """After ten steps, its frames are black or frozen."""

    def __init__(self, frozen):
        self.frozen = frozen

    def reset(self, **keywords):
        self.shown = []
        return super().reset(**keywords)

    def step(self, action):
        result = super().step(action)
        self.shown.append(super().render())
        return result

    def render(self):
        return self.shown[:10][-1] * (self.frozen or len(self.shown) <= 10)


class Smudged(toys.Dot):
    """The frame of a reset still shows the last action, as gym-pusht's does."""

    last = 0

    def step(self, action):
        self.last = action[0]
        return super().step(action)

    def render(self):
        return super().render() - np.uint8(5 * self.last)


def test_an_env_may_draw_the_last_action_of_the_episode_before():
    assert not goal_env(Smudged(), goal_steps=3).reset(seed=0)[1]["is_success"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (toys.Unseeded, "does not replay.*the state differs at the very start"),
        (lambda: Fades(frozen=False), "go blank"),
        (lambda: Fades(frozen=True), "stop changing"),
        (
            lambda: TransformObservation(toys.Camera(), lambda x: grey(x) // 255, GREY),
            "values lie between 0 and 1.*Give the space its true bounds",
        ),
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
        goal_env(make())
