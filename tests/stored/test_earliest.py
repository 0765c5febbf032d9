"""What a release stored must open in every later one. The samples are never made again."""

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch

import wm_bench
from wm_agents import checkpoint
from wm_agents.actions import DiscreteActions
from wm_agents.objectives.jepa import JEPA
from wm_bench.cli import main
from wm_bench.runs.store import Store
from wm_envs import datasets

FORMAT_1 = Path(__file__).parents[1] / "data" / "format-1"


@pytest.mark.parametrize("name", ["push.states", "push.h5", "push-v0"])
def test_a_dataset_opens(name):
    (episode,) = datasets.read(FORMAT_1 / name)
    sums = [array.sum() for array in (episode.pixels, episode.actions, episode.states)]
    assert sums == pytest.approx([869796, 0.7617729, 2805.3938], rel=1e-6)


@pytest.mark.parametrize(
    ("name", "expected"), [("jepa", [0.57008, 0.12076]), ("dreamer", [1.48632, -0.81038])]
)
def test_a_pixel_checkpoint_predicts_what_it_did(name, expected):
    model = checkpoint.load(FORMAT_1 / f"{name}.safetensors")
    frame = torch.from_numpy(datasets.read(FORMAT_1 / "push.states")[0].pixels[0])
    predicted = model.predict(model.encode(frame), torch.ones(20))
    assert predicted.tolist() == pytest.approx(expected, abs=2e-3)


def test_a_run_opens_with_its_linear_checkpoint(tmp_path):
    main(["report", str(FORMAT_1 / "run"), "--out", str(tmp_path / "page.html")])
    sections = re.findall('<section id="(.*?)"', (tmp_path / "page.html").read_text("utf-8"))
    assert sections == ["unfinished", "modes", "stable-token"]  # Only three of its cells are kept.
    (path,) = (FORMAT_1 / "run" / "checkpoints").iterdir()
    latent = checkpoint.load(path).encode(torch.ones(8))
    assert latent.tolist() == pytest.approx([-0.87122, -1.32187, 0.47880], abs=1e-4)


def test_a_run_takes_another_experiment_and_keeps_its_own(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "run", tmp_path / "run")
    flags = ["--preset=smoke", "--objectives=jepa", "--workers=1", f"--out={folder}"]
    main(["run", "boundary", *flags])
    assert '<section id="stable-token"' in (folder / "report.html").read_text("utf-8")
    with pytest.raises(SystemExit, match="2"):
        main(["run", "modes", *flags])
    before, after = (
        json.loads((own / "run.json").read_text())["experiments"]
        for own in (FORMAT_1 / "run", folder)
    )
    for part, entry in before.items():
        assert after[part]["earlier"]["settings"].items() >= entry["settings"].items()
    for path in (FORMAT_1 / "run" / "cells").iterdir():
        assert (folder / "cells" / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("vae", [0.3963, -3.2224]),
        ("obs", [-0.0099, 0.3988]),
        ("e2c", [1.368, -1.3214]),
        ("dreamer", [0.6357, -0.0653]),
        ("jepa", [-0.2223, 0.1196]),
    ],
)
def test_a_full_forms_checkpoint_predicts_what_it_did(name, expected):
    model = checkpoint.load(FORMAT_1.with_name("format-2") / f"{name}.safetensors")
    frame = torch.from_numpy(datasets.read(FORMAT_1 / "push.states")[0].pixels[0])
    states = model.correct(model.predict(model.encode(frame), torch.ones(20)), frame)
    predicted = model.expect(model.predict(states, torch.ones(20)))
    assert predicted.tolist() == pytest.approx(expected, abs=2e-3)


def test_a_users_checkpoint_predicts_what_it_did():
    class Mine(JEPA):
        pass

    model = checkpoint.load(FORMAT_1.with_name("format-3") / "own.safetensors", Mine)
    frame = torch.from_numpy(datasets.read(FORMAT_1 / "push.states")[0].pixels[0])
    predicted = model.predict(model.encode(frame), torch.ones(20))
    assert predicted.tolist() == pytest.approx([2.6639, 1.4204], abs=2e-3)


def test_a_run_opens_with_its_controls_and_details(tmp_path):
    rows = Store(folder := FORMAT_1.with_name("format-3") / "run").rows()
    assert {cell.variant for cell in rows} == {"", "tested-grey", "tested-stable"}
    (cell,) = rows.where(condition="stable", variant="")
    assert rows.metrics[cell]["patch_share"] == pytest.approx(0.5998, abs=1e-4)
    main(["report", str(folder), "--out", str(tmp_path / "page.html")])
    figures = {path.stem for path in (tmp_path / "page-figures").iterdir()}
    assert {"stable-token-plans", "stable-token-saliency"} <= figures


def test_a_swept_run_in_a_users_env_opens_with_its_agent(tmp_path):
    class Mine(JEPA):
        @dataclass
        class Settings:
            tau: float = 0.5

    folder = FORMAT_1.with_name("format-4") / "run"
    main(["report", str(folder), "--out", str(tmp_path / "page.html")])
    page = (tmp_path / "page.html").read_text("utf-8")
    assert all(words in page for words in ("toys.Keys", "Mine.tau=0.25", "within a fifth"))
    agent = wm_bench.load(*(folder / "checkpoints").iterdir(), Mine)
    model = agent.model
    assert (model.settings.tau, agent.actions) == (0.25, DiscreteActions(4, 1))
    frame = (torch.arange(18 * 18 * 3) % 251).to(torch.uint8).view(18, 18, 3)
    predicted = model.expect(model.predict(model.encode(frame), torch.ones(20)))
    assert predicted.tolist() == pytest.approx([0.4376, 0.2772], abs=2e-3)
