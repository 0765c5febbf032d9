"""Training on a log of no world: any units, vectors, and any length."""

import tracemalloc

import h5py
import numpy as np
import pytest
import torch
from torch import nn

import wm_bench
from wm_agents.objectives import JEPA, OBJECTIVES
from wm_bench.cli import main
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.windows import Windows
from wm_bench.worlds.logs import stretches
from wm_bench.worlds.logs.pool import Pool
from wm_bench.worlds.logs.survey import survey
from wm_envs import datasets

UNITS, ORIGIN = np.array([1e-4, 1e3, 0]), np.array([0, 1e12, 5])
"""The third column is constant, and float32 could not hold the second."""
BRIEF = {"training.steps": 120, "data.batch": 32, "data.block": 2, "planner.samples": 64}


def moved(places, pushes):
    return 0.98 * places + 0.1 * pushes


def shown(places):
    return np.pad(places, [(0, 0)] * (places.ndim - 1) + [(0, 1)]) * UNITS + ORIGIN


def logged(path, pushes, actions=None, **columns):
    """A point that is moved by `pushes` (episodes, steps, 2), which the log holds as `actions`."""
    places = [np.random.default_rng(0).uniform(-1, 1, (len(pushes), 2))]
    for push in pushes.swapaxes(0, 1):
        places.append(moved(places[-1], push))
    columns |= {} if actions is None else {"actions": actions}
    np.savez(path, observations=shown(np.stack(places, 1)), **columns)
    return path


def uniform(episodes=60, steps=30):
    return np.random.default_rng(1).uniform(-1, 1, (episodes, steps, 2))


def misses(act):
    """For 40 tasks, the least distance from the goal in 20 steps, as a share of the first."""
    places, goals = np.random.default_rng(2).uniform(-0.7, 0.7, (2, 40, 2))
    path = [places]
    for _ in range(20):
        pushes = act({"observation": shown(path[-1]), "goal": shown(goals)})
        path.append(moved(path[-1], pushes))
    distances = np.linalg.norm(np.array(path) - goals, axis=-1)
    return distances.min(0) / distances[0]


def solved(act):
    return (misses(act) < 0.2).mean()


def test_a_loaded_agent_reaches_goals_whatever_the_units_of_its_actions(tmp_path):
    pushes, found = uniform(), []
    for name, scale, shift in [("pixels", 256, 256), ("torques", np.array([1e-7, 3e-9]), 0)]:
        actions = np.insert(scale * pushes + shift, 1, 7.5, axis=-1)
        log = logged(tmp_path / f"{name}.npz", pushes, actions)
        wm_bench.train(log, out=tmp_path / name, set=BRIEF)
        agent = wm_bench.load(tmp_path / name)

        def act(observation, agent=agent, scale=scale, shift=shift):
            given = agent.act(observation)
            assert (given[:, 1] == 7.5).all()
            return (given[:, ::2] - shift) / scale

        found.append(misses(act))
    generator = np.random.default_rng(3)
    floor = solved(lambda observation: generator.uniform(-1, 1, (40, 2)))
    assert floor < 0.2 < 0.8 < (found[0] < 0.2).mean()
    assert np.median(abs(found[0] - found[1])) < 1e-3


@pytest.mark.parametrize("kind", ["two labels", "a label and an amount", "one-hot"])
def test_discrete_actions_are_learned_and_given_as_the_log_has_them(kind, tmp_path):
    labels, moves = np.array([3, 8, 4]), np.array([(1, 0), (-1, 0), (0, 1), (0, -1)])
    generator = np.random.default_rng(1)
    actions = generator.choice(labels, (60, 30, 2))
    if kind == "a label and an amount":
        actions = np.stack([actions[..., 0], 50 * uniform()[..., 0]], -1)
    elif kind == "one-hot":
        actions = np.eye(4)[generator.integers(4, size=(60, 30))]

    def pushes(given):
        if kind == "one-hot":
            assert (np.sort(given) == [0, 0, 0, 1]).all()
            return given @ moves
        hot = given[..., None] == labels
        assert hot[..., : 1 + (kind == "two labels"), :].any(-1).all()
        return np.where(hot.any(-1), hot @ [0, -1, 1], given / 50)

    log = logged(tmp_path / "log.npz", pushes(actions), actions)
    wm_bench.train(log, out=tmp_path / "agent", set=BRIEF)
    agent = wm_bench.load(tmp_path / "agent")
    assert solved(lambda observation: pushes(agent.act(observation))) > 0.7


@pytest.mark.parametrize("form", ["simplified", "full"])
@pytest.mark.parametrize("objective", sorted(OBJECTIVES.keys() - {"dinowm"}))
def test_each_objective_trains_on_vectors_and_is_saved(objective, form, tmp_path):
    log = logged(tmp_path / "log.npz", uniform(4), 100 * uniform(4), rewards=uniform(4)[..., 0])
    given = {"objective": objective, "form": form, "preset": "smoke"}
    trained = wm_bench.train(log, out=tmp_path / "agent", **given)
    agent, seen = wm_bench.load(tmp_path / "agent"), datasets.read(log)[0].states
    assert agent.encode(seen).shape == (31, 2)
    assert np.array_equal(agent.encode(seen), trained.encode(seen))
    assert agent.act({"observation": seen[0], "goal": seen[9]}).shape == (2,)


def test_a_users_objective_has_its_own_encoder_of_vectors(tmp_path):
    class Mine(JEPA):
        def build(self, networks):
            super().build(networks)
            linear = nn.Linear(networks.observation_size, networks.latent)
            self.encoder = networks.from_vectors(linear)

    log = logged(tmp_path / "log.npz", uniform(4), uniform(4))
    wm_bench.train(log, out=(path := tmp_path / "agent"), objective=Mine, preset="smoke")
    agent = wm_bench.load(path, Mine)
    assert 0.01 < abs(agent.encode(datasets.read(log)[0].states)).mean() < 10
    with pytest.raises(ValueError, match=r"vectors of 3 numbers, got shape \(2,\)"):
        agent.encode(np.zeros(2))
    with pytest.raises(ValueError, match="It sees vectors, and a world's tasks are frames"):
        wm_bench.evaluate(agent)
    with pytest.raises(ValueError, match="an audit needs a model of frames"):
        wm_bench.audit(path, objective=Mine)


def test_a_log_without_actions_gives_an_agent_that_only_encodes(tmp_path):
    log = logged(tmp_path / "log.npz", uniform(20, 4))
    with pytest.warns(UserWarning, match="there are no actions"):
        agent = wm_bench.train(log, preset="smoke", objective="obs", form="full")
    seen = datasets.read(log)[0].states
    assert agent.encode(seen).std(0).all()
    with pytest.raises(ValueError, match="cannot act, as its log had no actions"):
        agent.act({"observation": seen[0], "goal": seen[1]})


def test_the_command_says_what_it_read_and_finds_a_path_after_the_names(tmp_path, capsys):
    generator = np.random.default_rng(0)
    rows = np.c_[
        np.arange(200) // 2, generator.normal(size=(200, 3)), generator.choice([2, 5], 200)
    ]
    header = "trial,angle,speed,load,gear"
    np.savetxt(log := tmp_path / "rig.csv", rows, "%g", ",", header=header, comments="")
    flags = [f"--out={tmp_path / 'agent'}", "--preset=smoke", "--episode=trial", "--action=gear"]
    main(["train", *flags, "--observation", "speed", "angle", str(log)])
    assert "left out: load" in capsys.readouterr().err
    agent = wm_bench.load(tmp_path / "agent")
    assert (agent.origin["observations"], agent.planner.block) == (["speed", "angle"], 1)
    action = agent.act({"observation": [0, 0], "goal": [1, 1]})
    assert (action.shape, action in (2, 5)) == ((), True)
    with pytest.raises(ValueError, match=r"--action chooses.*no dataset is given"):
        wm_bench.train(action="gear")


def recording(path, steps, frame):
    """Step t has the action t, the reward −t, and t in its frame's red and green."""
    t = np.arange(steps + 1)
    with h5py.File(path, "w") as file:
        colours = np.stack([t // 256, t % 256, 0 * t], -1).astype(np.uint8)
        file["pixels"] = np.broadcast_to(colours[:, None, None], (steps + 1, *frame, 3))
        file.update({"action": t[:, None] + 0.0, "reward": -1.0 * t})
        file.update({"ep_len": [steps + 1], "ep_offset": [0]})
    return datasets.read(path)


def test_an_agent_takes_frames_of_the_logs_shape(tmp_path):
    dataset = recording(tmp_path / "log.h5", 40, (30, 90))
    wm_bench.train(dataset.path, out=tmp_path / "agent", preset="smoke")
    agent, frames = wm_bench.load(tmp_path / "agent"), dataset[0].pixels
    assert 0 <= agent.act({"pixels": frames[0], "goal": frames[9]}).item() <= 40
    with pytest.raises(ValueError, match="takes uint8 frames of 30 × 90 × 3"):
        agent.encode(frames[:, :20])


@pytest.mark.parametrize("ends", [[(-1, -0.25), (1, 0.25)], [(-0.3, -0.3), (1, 1)], [-1.4, 1.4]])
def test_an_agent_of_frames_uses_each_actions_whole_range(ends, tmp_path):
    generator = np.random.default_rng(0)
    frames = generator.integers(256, size=(8, 41, 8, 8, 3), dtype=np.uint8)
    np.savez(tmp_path / "log.npz", pixels=frames, actions=generator.uniform(*ends, (8, 40, 2)))
    wild = {"planner.deviation": 100.0, "planner.elites": 1}
    agent = wm_bench.train(tmp_path / "log.npz", preset="smoke", set=wild)
    plans = agent.plan({"pixels": frames[:, 0], "goal": frames[:, 1]}).reshape(-1, 2)
    from_an_end = abs(plans[:, None] - np.reshape(ends, (2, -1))).min(1)
    assert np.quantile(from_an_end, 0.9) < 0.04


def test_every_window_of_one_long_recording_passes_through_a_small_pool(tmp_path, monkeypatch):
    dataset = recording(tmp_path / "log.h5", 400, (8, 6))
    monkeypatch.setattr(stretches, "READ_BYTES", 20 * 8 * 6 * 3)
    part, asked = dataset.part, []
    dataset.part = lambda n, first, last: asked.append(last - first) or part(n, first, last)
    settings = DataSettings(size=4)
    pool = Pool(dataset, stretches.reader(dataset, 4), settings, 0, rows=100, stretch=50)
    windows, starts = Windows(pool, settings, 0), set()
    for _ in range(100):
        batch = windows.next_batch()
        steps = batch.observations[:, :, 0, 0].long() @ torch.tensor([256, 1, 0])
        assert (steps.diff(dim=0) == 5).all()
        expected = (steps[:-1, :, None] + torch.arange(-5, 5)).clamp(min=0)
        assert torch.equal(batch.actions, expected.float())
        assert torch.equal(batch.rewards, 1.0 - steps[1:])
        starts |= {*steps[0].tolist()}
    assert starts == {*range(400 - 15 + 1)}
    assert (max(asked), pool.capacity < 200) == (20, True)
    assert sum(asked) < pool.capacity + 100 * 256 / 16


def test_the_survey_of_a_long_recording_is_exact_and_holds_little_of_it(tmp_path):
    values = 1e6 + np.random.default_rng(0).normal(size=(1_000_000, 4))
    values[5, 0] = 1e9
    with h5py.File(tmp_path / "log.h5", "w") as file:
        file.update({"observations": values, "actions": values[:, :1]})
        file.update({"ep_len": [len(values)], "ep_offset": [0]})
    dataset = datasets.read(tmp_path / "log.h5")
    tracemalloc.start()
    found, peak = survey(dataset), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 3
    assert found.deviation == pytest.approx(values.std(0), rel=1e-3)
    # One spike does not squeeze all the other actions to 0.
    assert found.actions.to_model(values[10:999, :1]).std() == pytest.approx(1 / 3, abs=0.05)


@pytest.mark.parametrize("columns", [["valve"], ["valve", "push"]])
def test_an_agent_gives_words_where_its_log_has_words(columns, tmp_path):
    pushes = uniform(1, 200)[0].tolist()
    rows = [f"{x},{'Open' if y > 0 else 'shut'},{y}\n" for x, y in pushes]
    (tmp_path / "log.csv").write_text("".join(["obs,valve,push\n", *rows]))
    log = datasets.read(tmp_path / "log.csv", action=columns)
    wm_bench.train(log, out=tmp_path / "agent", preset="smoke")
    agent = wm_bench.load(tmp_path / "agent")
    given = agent.act({"observation": [0.1], "goal": [0.5]})
    word, *others = [given] if isinstance(given, str) else given
    assert word in agent.actions.words[0]
    assert sorted(agent.actions.words[0]) == ["Open", "shut"]
    assert [type(own) for own in others] == [float] * (len(columns) - 1)
    assert np.ravel(agent.actions.to_env(agent.actions.to_model([given])))[0] == word
