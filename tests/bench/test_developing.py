"""What it takes to develop a loss: its settings, sweeps, hooks, parts, dry runs and live curves."""

import copy
from dataclasses import dataclass

import pytest
import torch
from torch import nn

import wm_bench
from wm_agents.objectives import JEPA, Objective
from wm_agents.objectives.base import ObjectiveSettings
from wm_bench.cli import main
from wm_bench.experiments import EXPERIMENTS
from wm_bench.runs.changes import Changes, combinations

FILE = """
from dataclasses import dataclass
from wm_agents.objectives import JEPA

class Mine(JEPA):
    @dataclass
    class Settings:
        tau: float = 0.5
        '''How much to remember.'''
        shift: float = 0.0

    def loss(self, batch):
        terms = super().loss(batch)
        told = 0 * terms["prediction"] + self.settings.tau + self.settings.shift
        return terms | {"told": told}
"""
SMALL = {"preset": "smoke", "world": "reacher"}


@pytest.fixture
def mine(tmp_path):
    (file := tmp_path / "loss.py").write_text(FILE)
    return f"{file}:Mine"


class Averaged(Objective):
    """It has an encoder and a predictor of its own, and a moving average of that encoder."""

    decodes = False

    @dataclass
    class Settings:
        tau: float = 0.5
        hidden: tuple[int, ...] = (4,)

    class Predictor(nn.Bilinear):
        def forward(self, latents, actions):
            return latents + super().forward(latents, actions)

    def build(self, networks):
        (width,) = self.settings.hidden
        layers = nn.Conv2d(3, width, 18, 18), nn.Flatten(), nn.Linear(4 * width, networks.latent)
        self.encoder = networks.from_images(nn.Sequential(*layers))
        self.predictor = self.Predictor(networks.latent, networks.action_size, networks.latent)
        self.target = copy.deepcopy(self.encoder).requires_grad_(False)
        self.register_buffer("steps", torch.tensor(0))

    def loss(self, batch):
        predicted = self.transitions(batch)[1]
        return {"error": (predicted - self.target(batch.observations[1:])).square().mean()}

    def after_step(self):
        self.steps += 1
        for old, new in zip(self.target.parameters(), self.encoder.parameters(), strict=True):
            old.lerp_(new, 1 - self.settings.tau)


@pytest.mark.parametrize("tau", [0, 0.9])
def test_own_parts_and_the_hook_train_and_come_back_from_a_checkpoint(tau, tmp_path):
    changes = {"Averaged.tau": tau, "Averaged.hidden": [3]}
    trained = wm_bench.train(objective=Averaged, set=changes, out=tmp_path / "a", **SMALL)
    model = (agent := wm_bench.load(tmp_path / "a", Averaged)).model
    assert (model.steps, model.settings.tau, model.settings.hidden) == (10, tau, (3,))
    assert model.settings.sigreg == 0.025
    pairs = zip(model.target.parameters(), model.encoder.parameters(), strict=True)
    # Called before the optimiser's step, the hook would leave the target behind at tau = 0.
    assert all(torch.equal(old, new) for old, new in pairs) == (tau == 0)
    assert wm_bench.evaluate(agent) == wm_bench.evaluate(trained)


def test_a_checkpoint_under_the_wrong_class_is_refused(tmp_path, mine):
    class Other(JEPA):
        pass

    wm_bench.train(objective=mine, out=tmp_path / "mine", **SMALL)
    wm_bench.train(out=tmp_path / "ours", **SMALL)
    with pytest.raises(ValueError, match="holds a Mine, not a Other"):
        wm_bench.load(tmp_path / "mine", Other)
    with pytest.raises(ValueError, match="holds our JEPA, not a Mine"):
        wm_bench.load(tmp_path / "ours", mine)
    with pytest.raises(ValueError, match="holds our JEPA, not vae"):
        wm_bench.load(tmp_path / "ours", "vae")
    assert isinstance(wm_bench.load(tmp_path / "ours", "jepa").model, JEPA)
    with pytest.raises(ValueError, match=r"another version of Mine.*no setting shift, tau"):
        wm_bench.load(tmp_path / "mine", type("Mine", (JEPA,), {}))


def test_frames_of_the_wrong_size_are_named():
    agent, frames = wm_bench.train(**SMALL), torch.zeros(2, 72, 72, 3, dtype=torch.uint8)
    with pytest.raises(ValueError, match=r"36 × 36 × 3.*\(72, 72, 3\).*size=36"):
        agent.act({"pixels": frames[0].numpy(), "goal": frames[1].numpy()})
    with pytest.raises(ValueError, match=r"36.*72"):
        agent.model.encode(frames)


def declaring(name="tau", default=0.5, parent=JEPA, wrap=dataclass):
    members = {"__annotations__": {name: float}} | ({} if default is ... else {name: default})
    return type("Mine", (parent,), {"Settings": wrap(type("Settings", (), members))})


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        (declaring("beta"), "has beta, as every objective has"),
        (declaring(parent=declaring()), "has tau, as Settings has"),
        (declaring(default=...), "needs a default for tau"),
        (declaring(default=print), "must be a number"),
        (declaring(wrap=lambda kind: kind), "put @dataclass above it"),
    ],
)
def test_settings_that_cannot_work_are_refused(kind, cause):
    with pytest.raises(ValueError, match=cause):
        wm_bench.settings("modes", objectives=kind)


def test_a_childs_settings_join_its_parents():
    kind = declaring("gamma", 2.0, parent=declaring())
    model = kind(wm_bench.train(**SMALL).model.networks, ObjectiveSettings(beta=3))
    assert (model.settings.tau, model.settings.gamma, model.settings.beta) == (0.5, 2, 3)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--set=Mine.taus=1"], "Mine.taus"),
        (["--set=Mine.tau=high"], "Mine.tau"),
        (["--sweep=Mine.tau=0.1,high"], "Mine.tau"),
        (["--sweep=Mine.tau"], "--sweep takes NAME=A,B,C"),
        (["--sweep=Mine.tau="], "no values for Mine.tau"),
        (["--sweep=training.step=1,2"], "training.step"),
        (["--sweep=tunings.vae.training.steps=1,2"], "no model of this run uses"),
        (["--sweep=Mine.tau=1,2", "--set=Mine.tau=3"], "given to both"),
    ],
)
def test_a_bad_change_is_refused_before_anything_is_written(flags, cause, mine, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", "stable-token", f"--out={tmp_path / 'run'}", *flags, "--objectives", mine])
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_setting_that_the_conditions_replace_cannot_be_swept():
    with pytest.raises(ValueError, match="which the conditions of latent-width set"):
        wm_bench.run("latent-width", sweep="tunings.jepa.networks.latent=3,5", dry_run=True)


def test_a_script_that_is_named_for_its_class_is_read_up_to_its_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = "import wm_bench\nrows = wm_bench.run('modes', objectives=Mine)\nLate = Mine"
    (tmp_path / "script.py").write_text(FILE + run)
    assert "Mine.tau" in {*wm_bench.settings("modes", objectives="script.py:Mine").name}
    with pytest.raises(
        ValueError, match=r"has no class or function Late before its call of wm_bench\.run"
    ):
        wm_bench.settings("modes", objectives="script.py:Late")
    assert not (tmp_path / "runs").exists()


def test_values_mean_the_same_as_they_are_typed():
    wanted = [{"a": 0.5, "b": [1, 2]}, {"a": True, "b": [1, 2]}, {"a": "vit", "b": [1, 2]}]
    for given in (["a = .5, True,vit,", "b=[1,2]"], {"a": (0.5, True, "vit"), "b": [(1, 2)]}):
        assert [own.values for own in combinations(given)] == wanted


@pytest.mark.slow
def test_swept_values_reach_the_loss_and_stand_side_by_side(mine, tmp_path):
    out = tmp_path / "run"
    given = {"out": out, "objectives": [mine, "jepa"], "set": {"Mine.shift": 10}, "workers": 1}
    sweep = {"Mine.tau": [0.25, 0.75], "training.steps": [2, 3]}
    rows = wm_bench.run("push", sweep=sweep, **given, **SMALL).set_index("variant")
    assert rows.query("metric == 'loss_told'").value.to_dict() == {
        f"Mine.tau={tau} training.steps={steps}": 10 + tau
        for tau in (0.25, 0.75)
        for steps in (2, 3)
    }
    steps = rows.query("metric == 'train_steps' and objective == 'jepa'").value
    assert steps.to_dict() == {"training.steps=2": 2, "training.steps=3": 3}
    assert {*rows.query("objective == 'random'").index} == {""}
    page = (out / "report.html").read_text("utf-8")
    assert all(name in page for name in rows.query("objective == 'Mine'").index)

    with pytest.raises(ValueError, match=r"Mine\.shift is 10 there and 11 here"):
        wm_bench.run("push", **given | {"set": "Mine.shift=11"}, **SMALL)


@pytest.mark.slow
def test_a_page_shows_models_that_had_different_numbers_of_tasks(tmp_path):
    rows = wm_bench.run("stable-token", sweep="tasks=1,3", out=tmp_path, workers=1, **SMALL)
    assert "tasks=1" in rows.attrs["report"].read_text("utf-8")


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_listed_setting_has_a_meaning_and_can_be_set_to_its_value(name):
    listed, usual = wm_bench.settings(name), EXPERIMENTS[name].presets["laptop"]
    assert [*listed.query("meaning == ''").name] == []
    if hasattr(usual, "tunings"):  # `data.batch` would also change a tuning that is not listed.
        usual = usual.only(*EXPERIMENTS[name].objectives)
    assert Changes.of(listed.name + "=" + listed.value).apply(usual) == usual


def test_the_command_lists_a_users_settings_beside_ours(mine, capsys):
    main(["settings", "stable-token", "--world=reacher", "--objectives", mine])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "Mine.tau = 0.5 How much to remember." in lines
    assert "training.steps = 2500 Steps of the optimiser." in lines


@pytest.mark.slow
def test_a_dry_run_writes_nothing_and_finds_a_fault_in_the_loss(mine, tmp_path, capsys):
    command = ["run", "push", "--world=reacher", "--preset=smoke", "--workers=1", "--dry-run"]
    command += [f"--out={tmp_path / 'run'}", "--seeds=2", "--objectives", mine]
    main([*command, "--sweep=training.steps=10,100000"])
    *cells, last = capsys.readouterr().out.splitlines()[1:]
    assert last.startswith("8 of 8 cells are left to run")
    assert [line.endswith(" s") for line in cells if "Mine" in line] == [True, False] * 2

    (tmp_path / "loss.py").write_text(FILE.replace("self.settings.shift", "self.settings.lift"))
    with pytest.raises(SystemExit, match="has no attribute 'lift'"):
        main(command)
    assert not (tmp_path / "run").exists()


def untimed(rows):
    return rows.query("metric != 'train_seconds'").to_dict("list")


@pytest.mark.slow
def test_curves_reach_tensorboard_and_wandb_and_change_no_result(tmp_path, monkeypatch):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    given = SMALL | {"workers": 1, "set": {"training.steps": 30, "tasks": 1}}
    plain, *logged = (
        untimed(wm_bench.run("stable-token", out=tmp_path / str(log), log=log, **given))
        for log in (None, "tensorboard", "wandb")
    )
    assert logged == [plain, plain]

    (folder,) = (tmp_path / "tensorboard" / "tensorboard").glob("*_stable_*")
    events = EventAccumulator(str(folder)).Reload()
    assert [point.step for point in events.Scalars("loss_prediction")] == [25, 30]
    assert [(p.step, 0 < p.value < 1) for p in events.Scalars("patch_share")] == [(25, 1), (30, 1)]
    files = [*(tmp_path / "wandb").glob("wandb/offline-run-*/*.wandb")]
    assert len(files) == 3
    assert all(b"patch_share" in file.read_bytes() for file in files)
