"""What holds for every pixel world, so that a new one is covered unasked."""

import json
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import wm_bench
from wm_agents import checkpoint
from wm_bench.cli import main
from wm_bench.experiments import EXPERIMENTS
from wm_bench.pixels.data import DataSettings
from wm_bench.runs.store import Store
from wm_bench.worlds import WORLDS
from wm_envs import datasets
from wm_envs.nuisance import Patch

every_world = pytest.mark.parametrize("world", WORLDS.values(), ids=[*WORLDS])
OTHERS = [name for name in WORLDS if name != "push"]
SMOKE = ["--preset=smoke", "--workers=1", "--objectives=jepa"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("worlds")
    command = ["run", "stable-token", *SMOKE, f"--out={folder}", "--set", "tasks=40"]
    main([*command, "distance_floor=0.01", "--world", *WORLDS])
    return Store(folder)


def saved(run, world):
    (cell,) = run.rows().where(env=world.env, condition="stable", objective="jepa", variant="")
    return cell, run.folder / "checkpoints" / f"{cell.name}.safetensors"


@every_world
def test_each_world_has_rows_of_its_own_beside_its_floors(run, world):
    rows = run.rows().where(env=world.env, variant="")
    assert {cell.objective for cell in rows} == {"jepa", *world.tasks.floors}
    assert len(rows) == 3 * (1 + len(world.tasks.floors))
    values = world.values(world.scene.collect(1, 1, 0)[0])
    for metric in [*(f"r2_{name}" for name in values), "patch_share", "patch_saliency"]:
        assert len(rows.values(metric)) == 3
    for name in world.tasks.subsets:
        assert 0 < rows.values(f"tasks_{name}").min() == rows.values(f"tasks_{name}").max() < 40
    page = (run.folder / "report.html").read_text("utf-8")
    floor = rows.where(objective="random").mean("success")
    assert re.search(f"{world.title}</a>.*?With no model: random {floor:.0%}", page)


@every_world
def test_an_agent_from_its_file_repeats_its_rows(run, world, capsys):
    cell, path = saved(run, world)
    main(["evaluate", str(path), "--json", "--device=cpu"])
    found, rows = json.loads(capsys.readouterr().out), run.rows()
    floors = {name: found.pop(f"floor_{name}") for name in world.tasks.floors}
    own = rows.where(env=world.env, condition="stable")
    assert floors == {name: own.where(objective=name).mean("success") for name in floors}
    assert found == pytest.approx({name: rows.metrics[cell][name] for name in found})
    agent = wm_bench.load(path)
    assert agent.weights is not None
    assert (
        world.tasks.attempt(agent, {"nuisance": "stable"}, 0, 40).plans
        == rows.details[cell]["plans"]
    )


@every_world
def test_a_loaded_agent_acts_in_a_plain_loop_and_names_a_wrong_size(run, world):
    agent = wm_bench.load(saved(run, world)[1])
    env = gym.make(world.env, size=agent.size)
    observation, _ = env.reset(seed=0)
    planned = agent.plan({name: frame[None] for name, frame in observation.items()})
    agent.reset()
    assert np.array_equal([agent.act(observation) for _ in planned], planned[:, 0])
    assert planned[0, 0] in env.action_space
    with pytest.raises(ValueError, match="make the env with size=36"):
        agent.act(gym.make(world.env).reset()[0])


@every_world
def test_the_oracle_solves_the_tasks_and_random_actions_do_not(world):
    oracle, random = (
        world.tasks.reference(name, 1000, 60, world.recipes.laptop.planner_of()).solved.mean()
        for name in ("oracle", "random")
    )
    assert random < 0.15 < 0.85 < oracle


@pytest.mark.slow
def test_every_pixel_experiment_runs_in_every_other_world(tmp_path):
    names = [name for name, own in EXPERIMENTS.items() if own.on and name != "stable-token"]
    main(["run", *names, *SMOKE, f"--out={tmp_path}", "--world", *OTHERS])
    page = (tmp_path / "report.html").read_text("utf-8")
    sections = dict(
        re.findall('(?s)<section id="(.*?)"(.*?)</section', re.sub('src=".*?"', "", page))
    )
    assert "modes" in sections.pop("harmonics")
    assert [*sections] == [f"{name}-{world}" for name in names for world in OTHERS]
    planned = [text for name, text in sections.items() if not name.startswith("harmonics")]
    assert all("random" in text.lower() for text in planned)
    assert not re.search(r"\bnan\b", re.sub('src=".*?"', "", page))


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("format", datasets.FORMATS)
def test_a_dataset_knows_its_world_and_trains_an_agent_for_it(name, format, tmp_path, capsys):
    data, out = tmp_path / "data-v0", tmp_path / "agent"
    main(
        ["collect", str(data), f"--world={name}", f"--format={format}", "--episodes=3", "--size=36"]
    )
    states = WORLDS[name].scene.collect(3, 60, 0)[0]
    assert np.array_equal(datasets.read(data)[2].states, states[2])
    command = ["train", str(data), f"--out={out}", "--preset=smoke"]
    with pytest.raises(SystemExit):
        main([*command, "--world=push"])
    assert f"collected in the world {name}, not in push" in capsys.readouterr().err
    main([*command, "--objective=dreamer", "--form=full"])
    assert ", reward " in capsys.readouterr().out
    assert wm_bench.load(out).origin["world"] == name


def test_training_without_a_file_collects_in_the_world(tmp_path):
    main(["train", "--world=reacher", "--preset=smoke", f"--out={tmp_path / 'agent'}"])
    assert {"r2_wrist", "floor_random"} < wm_bench.evaluate(tmp_path / "agent").keys()


def test_the_cells_of_a_seed_share_its_episodes():
    world, settings = WORLDS["reacher"], DataSettings(episodes=20)
    cells = [("grey", 0), ("stable", 0), ("stable", 1)]
    grey, stable, other = (world.data(Patch(name), settings, seed).episodes for name, seed in cells)
    assert grey.states is stable.states
    assert not np.array_equal(grey.states, other.states)
    assert not np.array_equal(grey.values, stable.values)


def test_an_older_checkpoint_gets_a_planner_and_a_warning():
    data = Path(__file__).parents[1] / "data"
    with pytest.warns(UserWarning, match="holds no planner"):
        agent = wm_bench.load(path := data / "release-0.1" / "jepa.safetensors")
    frames = torch.zeros(1, 36, 36, 3, dtype=torch.uint8)
    assert torch.equal(agent.model.encode(frames), checkpoint.load(path).encode(frames))
    assert agent.act(gym.make("NuisancePushGoal-v0", size=36).reset()[0]).shape == (2,)
    with pytest.raises(ValueError, match="without a planner"):
        wm_bench.load(next((data / "format-1" / "run" / "checkpoints").iterdir()))


def test_only_a_worlds_own_file_imports_it():
    root = Path(wm_bench.__file__).parent
    named = re.compile(rf"(wm_envs|scenes)\.({'|'.join(WORLDS)})\b|Nuisance\w+-v\d")
    for folder in ("pixels", "measures", "report", "experiments"):
        assert not [path for path in (root / folder).glob("*.py") if named.search(path.read_text())]
