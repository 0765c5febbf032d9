"""What the docs of a release named, and what it wrote, must keep working."""

import json
import pkgutil
import re
import shutil
from pathlib import Path

import pytest
import torch

from wm_agents import checkpoint
from wm_bench import worlds
from wm_bench.cli import main
from wm_bench.pixels.data import DataSettings
from wm_envs import datasets
from wm_envs.nuisance import Patch

STORED = Path(__file__).parent / "data" / "release-0.1"
NAMES = {
    "wm_envs": "NuisancePatch",
    "wm_envs.nuisance": "Patch",
    "wm_envs.datasets": "read write Recipe",
    "wm_envs.sb3": "make_vec_env",
    "wm_envs.circles": "TEXTURES",
    "wm_envs.push.torch_render": "TorchRenderer",
    "wm_agents.theory": "scores solve predictability planning_cost LossWeights",
    "wm_agents.checkpoint": "load",
    "wm_agents.batch": "Batch",
    "wm_agents.curves": "Curves",
    "wm_agents.trainer": "train TrainSettings",
    "wm_agents.planner": "PlannerSettings",
    "wm_agents.world_model": "StatefulModel",
    "wm_agents.objectives": "Objective OBJECTIVES FULL_OBJECTIVES VAE ObservationPrediction E2C "
    "Dreamer JEPA",
    "wm_agents.objectives.jepa": "JEPA",
    "wm_agents.objectives.base": "ObjectiveSettings",
    "wm_agents.networks.pixels": "PixelNetworks PixelSettings",
    "wm_agents.spectrum": "Moments estimate",
    "wm_bench.scoring": "score",
    "wm_bench.pixels.data": "DataSettings",
    "wm_bench.worlds": "find",
}


def rows(folder):
    lines = (folder / "results.csv").read_text().splitlines()[1:]
    return {key: float(value) for key, value in (line.rsplit(",", 1) for line in lines)}


@pytest.mark.parametrize("module", NAMES)
def test_a_documented_name_imports(module):
    for name in NAMES[module].split():
        assert pkgutil.resolve_name(f"{module}:{name}") is not None


@pytest.mark.parametrize("name", ["push.states", "push.h5", "push-v0"])
def test_a_dataset_opens_and_is_what_its_flags_still_give(name, tmp_path):
    patch = {"nuisance": "stable", "drift": 4, "corner": "bottom-right"}
    datasets.write(datasets.Recipe(1, 3, 0, 18, patch), tmp_path / "new")
    (stored,), (new,) = datasets.read(STORED / name), datasets.read(tmp_path / "new")
    assert (stored.pixels == new.pixels).all()
    assert stored.actions == pytest.approx(new.actions)
    assert stored.states == pytest.approx(new.states)


def test_a_checkpoint_predicts_what_it_did_on_the_documented_data():
    data = worlds.find("push").data(Patch("stable"), DataSettings(episodes=3), seed=0)
    assert (data.action_size, data.median_frame().shape) == (20, (36, 36, 3))
    observations, actions = data.next_batch()
    model = checkpoint.load(STORED / "jepa.safetensors")
    with torch.no_grad():
        predicted = model.predict(model.encode(observations[0, 0]), actions[0, 0])
    assert predicted[:3].tolist() == pytest.approx([-0.4566, 0.325, -0.5558], abs=2e-3)


def test_a_blind_runs_page_owns_up_to_it(tmp_path):
    folder = shutil.copytree(
        STORED / "run",
        tmp_path / "run",
        ignore=shutil.ignore_patterns("[lrs]*_*", "push-*", "cures_*"),
    )
    main(["report", str(folder)])
    first = (folder / "report.html").read_text("utf-8").split("<li>")[1]
    assert "a blind start: no actions for the first 40%" in first


@pytest.mark.slow
def test_the_command_of_a_stored_run_gives_its_losses_and_floors_again(tmp_path):
    stored = STORED.with_name("runs-3") / "stable-token-push"
    entry = json.loads((stored / "run.json").read_text())["experiments"]["push"]
    preset, *changes = entry["preset"].split()
    flags = [f"--preset={preset}", "--objectives=jepa", "--workers=1", f"--out={tmp_path}"]
    main(["run", "stable-token", "push", *flags, "--set", *changes])
    before = {
        key: value
        for key, value in rows(stored).items()
        if re.search(",reference,|,full,,0,loss", key)
    }
    after = rows(tmp_path)
    assert {key: after[key] for key in before} == pytest.approx(before, rel=0.02, abs=0.02)
