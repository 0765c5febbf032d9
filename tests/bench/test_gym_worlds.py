"""Any Gymnasium env as a world."""

import json
import runpy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import h5py
import numpy as np
import pytest

import wm_bench
from wm_bench import GymWorld
from wm_bench.cli import main
from wm_bench.runs.store import Store
from wm_bench.worlds import user_worlds
from wm_bench.worlds.gym import makers, stored
from wm_envs import datasets
from wm_envs.nuisance import Patch
from wm_envs.replay.view import View

FILE = Path(__file__).parents[1] / "toys.py"
toys = SimpleNamespace(**runpy.run_path(str(FILE)))


def batch_of(world, **changes):
    usual = world.recipes.laptop.tunings["jepa"].data
    return world.data(Patch(), replace(usual, episodes=8, **changes), 0).next_batch()


def dot_x(frames):
    """In widths of the picture."""
    pictures = np.asarray(frames)[..., 2:-2, 2:-2, :].astype(float)
    redness = (pictures[..., 0] - pictures[..., 1]).sum(-2)
    return ((redness * (np.arange(32) + 0.5)).sum(-1) / redness.sum(-1) * 60 / 32 - 5) / 50


@pytest.mark.parametrize(
    ("name", "probes"),
    [("Dot", {"r2_obs_0", "r2_obs_1"}), ("Keys", {"r2_obs_0", "r2_obs_1"}), ("Camera", set())],
)
def test_an_agent_is_trained_saved_and_acts_in_a_plain_loop(name, probes, tmp_path):
    world = GymWorld(getattr(toys, name), goal_steps=5)
    wm_bench.train(world=world, preset="smoke", out=tmp_path / "agent")
    agent = wm_bench.load(tmp_path / "agent")
    env, actions = world.goal_env(agent.size), []
    observation, _ = env.reset(seed=0)
    for _ in range(7):
        actions.append(agent.act(observation))
        observation = env.step(actions[-1])[0]
    assert all(map(env.action_space.contains, actions))
    metrics = wm_bench.evaluate(agent, world, tasks=5)
    assert {key for key in metrics if key.startswith("r2_")} == probes
    assert {"success", "floor_random", "floor_held-random"} < metrics.keys()
    with pytest.raises(ValueError, match=r"a world of your own.*give it as --world"):
        wm_bench.evaluate(agent)
    with pytest.raises(ValueError, match="the model's actions are"):
        wm_bench.evaluate(agent, "reacher")


def test_the_probes_take_the_names_of_the_infos_state():
    scenes = GymWorld(toys.Told).scenes(30, 0, 36)
    assert [*scenes.values] == ["x", "y"]
    frames = scenes.draw(np.arange(30), Patch().blank(30), Patch())
    assert dot_x(frames) == pytest.approx(scenes.values["x"][:, 0], abs=0.02)


def test_a_windows_actions_and_rewards_belong_to_its_frames():
    batch = batch_of(GymWorld(toys.Dot), block=2)
    places = dot_x(batch.observations)
    assert batch.rewards.numpy() == pytest.approx(places[1:], abs=0.02)
    free = (abs(places[1:] - 0.5) < 0.35) & (abs(places[:-1] - 0.5) < 0.35)
    moved = 0.05 * batch.actions[..., ::2].sum(-1).numpy()
    assert np.diff(places, axis=0)[free] == pytest.approx(moved[free], abs=0.03)
    assert abs(moved[free]).max() > 0.08


def test_a_named_policy_gives_the_data():
    world = user_worlds.find(f"{FILE}:Dot", policy=f"{FILE}:rightwards")
    assert batch_of(world).actions.flatten(0, 1).unique(dim=0).tolist() == [[1, 0] * 5]


def test_a_policys_actions_are_learned_as_the_env_takes_them():
    batch = batch_of(GymWorld(toys.Dot, policy=lambda observation: [99, 0]))
    assert batch.actions.flatten(0, 1).unique(dim=0).tolist() == [[1, 0.5] * 5]


def test_worlds_that_differ_in_anything_have_other_versions():
    class Steady:
        def __init__(self, push):
            self.push = push

        def __call__(self, observation):
            return [self.push, 0]

    class Tinted(toys.Camera):
        def __init__(self, level):
            self.level = level

        def observe(self):
            return super().observe()[0] // self.level, {}

    def versions():
        doubled = gym.wrappers.TransformReward(Tinted(1), lambda reward: 2 * reward)
        worlds = [GymWorld(env, goal_steps=3) for env in (Tinted(1), Tinted(2), doubled)]
        worlds += [GymWorld(Tinted(1), Steady(push), goal_steps=3) for push in (0, 1)]
        return [world.version() for world in worlds]

    first = versions()
    assert (len({*first}), versions()) == (5, first)


def test_gymnasiums_env_may_have_drawn_itself_already():
    env = gym.make("MountainCar-v0", render_mode="rgb_array")
    env.reset(seed=0)
    frame = env.render()
    given, named = (View(makers.maker(own, {})()).first for own in (env, env.spec.id))
    assert np.array_equal(given, named)
    assert np.array_equal(env.render(), frame)


def test_a_dataset_gives_the_data(tmp_path):
    env, frames = toys.Camera(), []
    for seed in range(3):
        frames.append(env.reset(seed=seed)[0])
        frames += [env.step(toys.rightwards(None))[0] for _ in range(19)]
    with h5py.File(path := tmp_path / "mine.h5", "w") as file:
        file["pixels"], file["action"] = frames, [toys.rightwards(None)] * 60
        file["ep_len"], file["ep_offset"] = [20] * 3, [0, 20, 40]
    batch = batch_of(GymWorld(toys.Dot, data=path))
    assert batch.actions.flatten(0, 1).unique(dim=0).tolist() == [[1, 0] * 5]
    assert (np.diff(dot_x(batch.observations), axis=0) > -0.01).all()
    assert batch.rewards is None
    with pytest.raises(ValueError, match=r"does not fit the env.*must be one number, got 2"):
        GymWorld(toys.Keys, data=path)
    with h5py.File(path, "r+") as file:
        file["action"][:] *= 100
    with pytest.warns(UserWarning, match="are they in other units"):
        assert batch_of(GymWorld(toys.Dot, data=path)).actions.abs().max() == 1


def test_a_log_of_stacks_is_read_as_the_envs_own_are(tmp_path):
    def make():
        grey = gym.wrappers.GrayscaleObservation(toys.Camera())
        return gym.wrappers.FrameStackObservation(grey, 3)

    env, action = make(), toys.rightwards(None)
    films = [[env.reset(seed=own)[0], *(env.step(action)[0] for _ in range(19))] for own in (2, 3)]
    np.savez(path := tmp_path / "log.npz", pixels=films, action=np.tile(action, (2, 19, 1)))
    inside = batch_of(GymWorld(make, data=path)).observations.numpy()[..., 2:-2, 2:-2, :]
    assert np.ptp(inside) > 0 == np.ptp(inside, -1).max()


def test_a_change_to_any_episode_of_the_data_makes_another_version(tmp_path):
    frames = np.random.default_rng(0).integers(256, size=(60, 16, 16, 3), dtype=np.uint8)
    with h5py.File(path := tmp_path / "mine.h5", "w") as file:
        file["pixels"], file["action"] = frames, [toys.rightwards(None)] * 60
        file["ep_len"], file["ep_offset"] = [20] * 3, [0, 20, 40]
    versions = []
    for column in ("pixels", "action", None, None):
        versions.append(stored.digest(datasets.read(path)))
        if column:
            with h5py.File(path, "r+") as file:
                file[column][30] = 0
    assert len({*versions}) == 3


def test_frames_that_go_blank_during_a_run_are_refused():
    class Dying(toys.Dot):
        lit = True

        def render(self):
            return super().render() * self.lit

    world = GymWorld(Dying, goal_steps=5)
    Dying.lit = False
    with pytest.raises(ValueError, match="have gone blank"):
        batch_of(world)


def test_a_rare_nan_in_the_true_state_is_named():
    class Faulty(toys.Told):
        broken = False

        def observe(self):
            picture, info = super().observe()
            if self.broken and self.np_random.random() < 0.01:
                info["state"]["y"] = np.nan
            return picture, info

    world = GymWorld(Faulty, goal_steps=5)
    Faulty.broken = True
    with pytest.raises(ValueError, match=r"must be finite, but y\[0\] is NaN at step \d+ after"):
        world.scenes(200, 0, 36)


def test_a_worlds_data_have_chosen_columns_and_their_own_rewards(tmp_path, capsys):
    env, rows = toys.Camera(), []
    frame = env.reset(seed=0)[0]
    for action in np.random.default_rng(0).uniform(toys.LOW, toys.HIGH, (60, 2)).astype("f4"):
        following, reward, *_ = env.step(action)
        rows.append((frame[::-1, ::-1], frame, action, reward))
        frame = following
    columns = dict(zip(("pixels", "side", "motor", "reward"), zip(*rows, strict=True), strict=True))
    with h5py.File(path := tmp_path / "mine.h5", "w") as file:
        file.update(columns | {"ep_len": [60], "ep_offset": [0]})
    world = GymWorld(toys.Dot, data=path, observation="side", action="motor")
    batch = batch_of(world, block=3)
    assert batch.rewards.numpy() == pytest.approx(dot_x(batch.observations)[1:], abs=0.02)
    assert world.version() != GymWorld(toys.Dot, data=path, action="motor").version()
    with pytest.raises(ValueError, match="a world's data must be frames"):
        GymWorld(toys.Dot, data=path, observation="motor", action="none")
    flags = [f"--world={FILE}:Dot", f"--data={path}", "--observation=side", "--action=none"]
    with pytest.raises(SystemExit):
        main(["run", "stable-token", *flags, f"--out={tmp_path / 'run'}"])
    said = capsys.readouterr().err
    assert said.index("observations: side") < said.index("has no actions")


def test_an_env_that_is_given_is_left_as_it_was():
    env = toys.Dot()
    before = env.reset(seed=5)[0]
    batch_of(GymWorld(env))
    assert (env.observe()[0].tolist(), env.render_mode) == (before.tolist(), None)


def test_an_env_gets_its_options_and_they_name_its_rows():
    def make(step=1, label=None):
        assert label == "slow"
        return gym.wrappers.TransformReward(toys.Dot(), lambda reward: step * reward)

    slow, other = (user_worlds.find(make, [f"step={step}", "label=slow"]) for step in (".5", "2"))
    assert slow.env == "make label=slow step=0.5"
    assert slow.version() != other.version()
    assert 0.25 < batch_of(slow).rewards.max() <= 0.5
    mars = user_worlds.find("gym:Pendulum-v1", {"g": 3.7})
    assert mars.goal_env().view.env.unwrapped.g == 3.7
    assert not user_worlds.needs_no_code(mars.name)


def test_the_rooms_take_a_random_door_as_a_world_apart(tmp_path, capsys):
    world = ["--world=rooms", "--world-option", "door=random"]
    main(["train", "--preset=smoke", f"--out={(path := tmp_path / 'agent')}", *world])
    assert "r2_door" in wm_bench.evaluate(path)
    main(["evaluate", str(path), *world])
    assert "r2_door" in capsys.readouterr().out


def test_a_high_floor_is_warned_of():
    world = GymWorld(toys.Dot, rule=lambda state, goal: abs(state - goal)[0] < 0.3)
    agent = wm_bench.train(world=world, preset="smoke")
    with pytest.warns(UserWarning, match=r"The floor is high: in Dot, random actions solve \d+%"):
        assert wm_bench.evaluate(agent, world, tasks=12)["floor_held-random"] > 0.35


class Breaks(toys.Dot):
    def step(self, action):
        raise KeyError("motor")


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        ("Pendulum-v1", {}, "write gym:Pendulum-v1"),
        ("gym:Pendullum-v1", {}, "Did you mean: `Pendulum`"),
        (f"{FILE}:make", {}, "has no make"),
        (f"{FILE}:Unseeded", {}, "does not replay"),
        (f"{FILE}:rightwards", {}, "fails when it is called"),
        (Breaks, {}, "KeyError: 'motor'"),
        (dict, {}, "a single Gymnasium env is needed, got dict"),
        (toys.Keys, {"policy": toys.rightwards}, r"the policy gave .* no action of Discrete"),
        (toys.Dot, {"rule": np.isclose}, "the rule must give one True or False"),
        (toys.Dot, {"policy": lambda observation: 1 / 0}, "or its policy or rule, does not run"),
        (toys.Dot, {"policy": toys.rightwards, "data": "a.h5"}, "not both"),
        ("reacher", {"world_option": "door=random"}, "takes no --world-option, but got door"),
        ("rooms", {"world_option": "dor=random"}, "dor.*door"),
        ("rooms", {"world_option": "random"}, "takes NAME=VALUE"),
        ("gym:Pendulum-v1", {"world_option": "G=1"}, "unexpected keyword argument 'G'"),
        (toys.Dot(), {"world_option": "g=1"}, "this env is made already"),
        ("reacher", {"rule": toys.same_side}, "--rule is for a world that is given as a Gym"),
    ],
)
def test_a_bad_world_is_refused_before_anything_is_written(given, options, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        wm_bench.run("stable-token", world=given, out=tmp_path / "run", **options)
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_the_command_runs_gymnasiums_env_and_a_files_with_no_other_code(
    tmp_path, capsys, monkeypatch
):
    command = ["run", "stable-token", "--preset=smoke", "--workers=1", f"--out={tmp_path}"]
    command += ["--set", "data.episodes=5", "probe_scenes=40", "--world", f"{FILE}:Told"]
    main([*command, "gym:CartPole-v1"])
    rows = Store(tmp_path).rows()
    for env, probe in (("CartPole-v1", "r2_obs_1"), ("toys.Told", "r2_x")):
        assert len(rows.where(env=env, objective="jepa").having(probe)) == 3
        assert rows.where(env=env, objective="random").having("success")
    entries = json.loads((tmp_path / "run.json").read_text())["experiments"]
    assert "looks like the goal" in entries["stable-token@toys.Told"]["world"]["rule"]

    # The page needs none of the user's code.
    main(["report", str(tmp_path), "--out", str(page := tmp_path / "again.html")])
    assert page.read_text("utf-8").count("<section") == 2
    assert len([*(tmp_path / "again-figures").glob("*toys.Told-*.png")]) > 2
    path = next((tmp_path / "checkpoints").glob("*CartPole*grey*"))
    cell = rows.where(env="CartPole-v1", objective="jepa", condition="grey", variant="")
    monkeypatch.setattr("wm_envs.replay.tasks.TRIAL_TASKS", 0)  # Slow, and no probe needs it.
    assert wm_bench.evaluate(path)["r2_obs_0"] == pytest.approx(cell.mean("r2_obs_0"))

    with pytest.raises(SystemExit):
        main([*command, f"--rule={FILE}:same_side"])
    assert "another version of that world" in capsys.readouterr().err


@pytest.mark.slow
def test_jepa_beats_the_floors_by_30_points_in_an_env_that_is_new_to_it():
    world = GymWorld(gym.wrappers.TimeLimit(toys.Keys(), 100))
    changes = {"training.steps": 400, "data.episodes": 300, "probe_scenes": 400}
    metrics = wm_bench.evaluate(wm_bench.train(world=world, set=changes), world, tasks=30)
    assert metrics["success"] > max(metrics["floor_random"], metrics["floor_held-random"]) + 0.3
