"""A user's objective, and a model that was trained elsewhere."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from wm_agents import checkpoint
from wm_agents.networks.linear import LinearNetworks
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.objectives.frozen import FrozenEncoder
from wm_agents.objectives.vae import VAE
from wm_bench.cell import Cell, Worker
from wm_bench.cli import main
from wm_bench.experiments import EXPERIMENTS, fingerprint
from wm_bench.experiments.on_pixels import Condition, Trial
from wm_bench.given import user_objectives
from wm_bench.report import boundaries
from wm_bench.runs.rows import Rows
from wm_bench.runs.store import Store
from wm_bench.scoring import score
from wm_bench.worlds.scenes.push import WORLD

EXAMPLE = Path(__file__).parents[2] / "examples" / "my_objective.py"
MINE = Path(__file__).with_name("mine.py")
CPU = torch.device("cpu")


@pytest.mark.slow
def test_the_example_goes_through_every_experiment(tmp_path):
    assert len(EXAMPLE.read_text("utf-8").splitlines()) < 40
    names = [name for name, experiment in EXPERIMENTS.items() if experiment.objectives]
    spec = f"{EXAMPLE}:Contrastive"
    main(
        ["run", *names, "--preset=smoke", "--workers=1", "--objectives", spec, f"--out={tmp_path}"]
    )
    assert (
        Store(tmp_path).rows().where(objective="Contrastive").present("experiment", names) == names
    )
    page = (tmp_path / "report.html").read_text("utf-8")
    assert all(
        "Contrastive" in section
        for section in page.split("<section")[1:]
        if "horizon" not in section[:20]
    )
    assert not re.search(r"\bnan\b", re.sub('src=".*?"', "", page))
    path = tmp_path / "checkpoints" / "push_grey_Contrastive_full_seed0.safetensors"
    with pytest.raises(ValueError, match=r"call load\(path, Contrastive\)"):
        checkpoint.load(path)
    assert type(checkpoint.load(path, user_objectives.find(spec).kind)).__name__ == "Contrastive"


@pytest.mark.parametrize(
    ("spec", "nearest"), [(f"{EXAMPLE}:Contrastive", "jepa"), (f"{MINE}:Robust", "vae")]
)
def test_a_fingerprint_tells_what_a_new_loss_follows(spec, nearest):
    source, settings = user_objectives.find(spec), fingerprint.EXPERIMENT.presets["laptop"]
    worker, metrics = Worker(CPU, own=source.kind), {}
    # Large and unpredictable, and small and predictable.
    for condition in ("a0.0500-p2.2800", "a0.9500-p0.3600"):
        cell = Cell("fingerprint", "", condition, source.name, "full", "", 1000)
        metrics[cell] = fingerprint.run(cell, settings, worker).metrics
    assert Rows(metrics).winners().tolist() == ([0, 1] if nearest == "jepa" else [1, 0])
    shares = boundaries.likeness(Rows(metrics))
    assert (shares[nearest], shares["vae"] + shares["jepa"]) == (1, 1)


def test_a_module_may_import_its_neighbours(tmp_path, monkeypatch):
    (package := tmp_path / "lab_of_mine").mkdir()
    (package / "__init__.py").touch()
    (package / "parts.py").write_text("from wm_agents.objectives.e2c import E2C")
    (package / "losses.py").write_text("from .parts import E2C\nclass Mine(E2C): pass")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    kind = user_objectives.find("lab_of_mine.losses:Mine").kind
    assert user_objectives.tuned_as("Mine", kind) == "e2c"

    (file := tmp_path / "child.py").write_text("from lab_of_mine.losses import Mine")
    before = user_objectives.find(f"{file}:Mine").version()
    (package / "losses.py").write_text("from .parts import E2C\nclass Mine(E2C): decodes = False")
    assert user_objectives.find(f"{file}:Mine").version() != before


def test_a_refitted_predictor_learns_on_the_latents_that_the_planner_gets():
    class Doubled(VAE):
        def encode(self, observations):
            return 2 * super().encode(observations)

    model = Doubled(LinearNetworks(3, 2, 1, 1), ObjectiveSettings()).eval()
    refit, observations = FrozenEncoder(model, model.networks.predictor()), torch.randn(1, 9, 3)
    assert torch.equal(refit.embed(observations), model.embed(observations))


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        ("", "Mine", "has no class or function Mine"),
        ("class Mine: pass", "Mine", "must be a subclass"),
        ("class Mine(Objective): pass", "Mine", "needs a method loss"),
        ("class Mine(Objective)", "Mine", "line 2"),
        ("import no_such_thing", "Mine", "No module named 'no_such_thing'"),
        ("class Mine(Objective): loss = print; tuned_as = 'gan'", "Mine", "unknown Mine.tuned_as"),
        ("", "jepa", "rename yours"),
        ("", "Random", "rename yours"),
        ("", "=1+1", "unknown objective"),
    ],
)
def test_a_bad_objective_gets_its_cause(text, name, cause, tmp_path):
    (file := tmp_path / "bad.py").write_text(f"from wm_agents.objectives import Objective\n{text}")
    with pytest.raises(ValueError, match=cause):
        user_objectives.resolve([f"{file}:{name}"])


def test_two_classes_of_one_name_are_refused(tmp_path):
    (twin := tmp_path / "twin.py").write_text(MINE.read_text())
    assert list(user_objectives.resolve([f"{MINE}:Plain", "vae", f"{MINE}:Plain"])) == [
        "Plain",
        "vae",
    ]
    with pytest.raises(ValueError, match="two objectives are called Plain"):
        user_objectives.resolve([f"{MINE}:Plain", f"{twin}:Plain"])


class Outsider:
    """Has nothing but the two methods, for plain batches."""

    def __init__(self, model):
        self.inner = model

    def encode(self, frames):
        assert frames.ndim == 4
        return self.inner.encode(frames).numpy()

    def predict(self, latents, actions):
        assert latents.ndim == actions.ndim == 2
        return self.inner.predict(latents, actions)


@pytest.mark.slow
def test_a_model_from_elsewhere_is_scored_as_our_own_are(monkeypatch):
    monkeypatch.setattr("wm_agents.device.has_bf16", lambda device: False)
    smoke = WORLD.recipes.usual["smoke"].only("jepa")
    smoke = smoke.changed({"training": {"steps": 150}, "distance_floor": None})
    setup = replace(smoke, tasks=30, planner=WORLD.recipes.laptop.planner)
    law, cell = {"nuisance": "stable"}, Cell("", "", "", "jepa", "full", "", 1000)
    outcome, trained = Trial(cell, WORLD, Condition(law), setup, Worker(CPU)).run()
    ours = outcome.metrics
    options = {"seed": 1000, "tasks": 30, "probe_scenes": 200}
    theirs = score(Outsider(trained.model), law, **options)
    assert theirs.pop("success_low") < theirs["success"] < theirs.pop("success_high")
    assert 0 < theirs.pop("patch_saliency") < 1
    assert theirs == pytest.approx({name: ours[name] for name in theirs})
    assert {"success", "patch_share", "r2_block_angle"} < theirs.keys()


def test_a_model_that_does_not_fit_gets_its_cause():
    with pytest.raises(ValueError, match="needs a method encode"):
        score(object())
    model = Outsider(None)
    model.encode = lambda frames: frames[0]
    with pytest.raises(ValueError, match=r"encode must give latents \(2, \.\.\.\)"):
        score(model, tasks=2)
