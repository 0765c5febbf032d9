"""What the docs of a release named, and what it wrote, must keep working."""

import pkgutil
import shutil
from pathlib import Path

import pytest
import torch

from wm_agents import checkpoint
from wm_bench.cli import main
from wm_envs import datasets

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
    "wm_agents.objectives": "Objective OBJECTIVES VAE ObservationPrediction E2C Dreamer JEPA",
    "wm_agents.objectives.jepa": "JEPA",
    "wm_agents.objectives.base": "ObjectiveSettings",
    "wm_agents.objectives.full": "FULL_OBJECTIVES",
    "wm_agents.networks.pixels": "PixelNetworks PixelSettings",
    "wm_agents.spectrum": "Moments estimate",
    "wm_bench.scoring": "score",
    "wm_bench.studies.push_data": "PushData DataSettings",
}
EXPERIMENTS = ["push", "stable-token", "retention", "latent-width", "push-traps", "cures"]
CHANGES = [
    "training.bf16=false",
    "training.blind=0.4",
    "tunings.jepa.networks.encoder=[8]",
    "tunings.jepa.networks.predictor=[8]",
]


def rows(folder):
    lines = (folder / "results.csv").read_text().splitlines()[1:]
    pairs = (line.rsplit(",", 1) for line in lines if "train_seconds" not in line)
    return {key: float(value) for key, value in pairs}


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
    from wm_bench.studies.push_data import DataSettings, PushData
    from wm_envs.nuisance import Patch

    PushData.collect(DataSettings(episodes=3), Patch("stable"), seed=0).actions[:] = 0
    data = PushData.collect(DataSettings(episodes=3), Patch("stable"), seed=0)
    assert data.actions.any()
    assert (data.action_size, data.median_frame().shape) == (20, (36, 36, 3))
    observations, actions = data.next_batch()
    model = checkpoint.load(STORED / "jepa.safetensors")
    with torch.no_grad():
        predicted = model.predict(model.encode(observations[0, 0]), actions[0, 0])
    assert predicted[:3].tolist() == pytest.approx([-0.4566, 0.325, -0.5558], abs=2e-3)


@pytest.mark.slow
def test_a_run_goes_on_to_the_rows_that_the_release_gave(tmp_path):
    folder = shutil.copytree(STORED / "run", tmp_path / "run")
    lost = ["push_grey_[ojw]*", "*_stable_jepa_full_seed7*", "*-0.9_*", "*-k4_*", "*wide*"]
    for pattern in lost:
        assert [path.unlink() for path in (folder / "cells").glob(pattern)]
    flags = ["--preset=smoke", "--objectives=jepa", "--first-seed=7", "--workers=1"]
    main(["run", *EXPERIMENTS, *flags, f"--out={folder}", "--set", *CHANGES])
    before, after = rows(STORED / "run"), rows(folder)
    assert {key: after[key] for key in before} == pytest.approx(before, rel=0.02, abs=0.02)
