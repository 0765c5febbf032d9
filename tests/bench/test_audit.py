"""`audit`, on encoders of which we know what they look at."""

import html
import json
import re
from functools import partial

import pandas as pd
import pytest
import torch
from torch import nn

import wm_bench
from wm_agents.planner import PlannerSettings
from wm_bench.audits import measuring
from wm_bench.cli import main
from wm_bench.experiments import gauntlet
from wm_bench.report.page import write_report
from wm_bench.scoring import score

FEW = {"scenes": 300, "share_scenes": 16, "saliency_scenes": 2}
FLAGS = ["--nuisances=grey", "--set", *(f"{name}={value}" for name, value in FEW.items())]


class Corner:
    def encode(self, frames):
        return frames[:, 0, 0].numpy()


class Finder:
    """The place of the agent in the two rooms, which is the only red thing within the border."""

    size = 36

    def encode(self, frames):
        inner = frames[:, 2:-2, 2:-2].float()
        red, steps = (inner[..., 0] - inner[..., 2]).clamp(min=0) + 1e-6, torch.arange(32.0)
        return torch.stack([red.sum(1) @ steps, red.sum(2) @ steps], 1) / red.sum((1, 2))[:, None]


def audited(model, **keywords):
    rows = wm_bench.audit(model, **{"world": "rooms", "set": FEW, "nuisances": "grey"} | keywords)
    own = rows.query("form == 'full'")
    return own.set_index(["condition", "metric"]).value, rows.attrs["verdict"], rows


def test_an_encoder_of_the_patch_alone_is_found_out():
    found, verdict, _ = audited(Corner())
    assert found["stable", "patch_share"] == pytest.approx(1, abs=0.05)
    assert (found["stable", "patch_saliency"], found["grey", "patch_share"]) == (1, 0)
    assert found["unpredictable", "r2_patch"] > 0.99
    assert found["stable", "r2_agent_x"] < 0.1
    assert verdict.startswith("Corner looks at the patch.")
    assert "little or nothing of agent x and agent y" in verdict
    assert "--fit-predictor fits one" in verdict


def test_an_encoder_of_the_task_alone_is_cleared():
    found, verdict, _ = audited(Finder)
    assert (found["stable", "patch_share"], found["stable", "patch_saliency"]) == (0, 0)
    assert min(found["stable", "r2_agent_x"], found["grey", "r2_agent_y"]) > 0.99
    assert verdict.startswith("Finder ignores the patch.")
    assert "Given 300 scenes with the grey patch, probes read agent x and agent y well" in verdict


def test_the_gauntlets_nuisances_are_tried_unless_others_are_named():
    found, verdict, _ = audited(Finder, nuisances=None)
    shares = found[:, "nuisance_share"]
    assert {*shares.index, "stable"} == {*gauntlet.RANKED[gauntlet.VERSION]}
    assert shares["paint"] > 0.25
    assert re.search(r"Of the gauntlet's other nuisances, it looks at [^;]*paint", verdict)


def test_a_latent_with_nothing_of_the_task_is_not_first_said_to_ignore_the_patch():
    class Hash:
        def encode(self, frames):
            weights = torch.arange(32 * 32 * 3).double() ** 2
            return (frames[:, 2:-2, 2:-2].flatten(1).double() @ weights).sin()[:, None]

    assert audited(Hash)[1].startswith("Hash holds little or nothing of the task.")


def test_only_a_model_that_trains_here_is_advised_on_its_training():
    assert "erase" not in audited(Corner())[1]
    agent = wm_bench.train(world="rooms", preset="smoke")
    agent.model.encode = lambda frames: frames[..., 0, 0, :].float()
    assert "losses.erase=true" in audited(agent, tasks=0)[1]


class Grid:
    """A probe needs thousands of scenes to find the wrist in this latent."""

    def __init__(self, size):
        self.size = size

    def encode(self, frames):
        return nn.functional.adaptive_avg_pool2d(frames.permute(0, 3, 1, 2).float(), 4).flatten(1)


@pytest.mark.slow
def test_a_probe_reads_as_much_at_any_size_and_says_when_it_had_too_few_scenes():
    given = {"world": "reacher", "set": {"share_scenes": 8, "saliency_scenes": 1}}
    small, large = (audited(Grid(size), **given)[0]["grey", "r2_wrist"] for size in (72, 144))
    assert small > 0.8
    assert large == pytest.approx(small, abs=0.05)
    found, verdict, _ = audited(Grid(144), world="reacher", set=FEW | {"scenes": 100})
    assert found["grey", "r2_wrist"] < 0.5
    assert re.search(r"100 scenes are too few to judge [^;]*wrist", verdict)
    assert "little or nothing of wrist" not in verdict


def test_a_constant_encoder_is_not_said_to_ignore_the_patch():
    model = Corner()
    model.encode = lambda frames: torch.ones(len(frames), 4)
    assert audited(model)[1].startswith("Corner sees nothing")


@pytest.mark.slow
def test_a_fitted_predictor_plans_with_a_good_encoder_and_not_with_a_bad_one():
    changes = FEW | {"fit_frames": 4000, "fit_steps": 300, "planner.samples": 48}
    found, verdict, rows = audited(Finder(), fit_predictor=True, tasks=20, set=changes)
    assert found[:, "success"].min() > 0.5
    assert "With a fitted predictor it solves" in verdict
    assert len(rows.query("objective == 'random' and metric == 'success'")) == 3
    found, verdict, _ = audited(Corner(), fit_predictor=True, tasks=20, set=changes)
    assert found[:, "success"].max() < 0.2
    assert "not clearly above the floor" in verdict


def test_a_model_is_left_as_it_was_and_gets_frames_of_its_size():
    class Normed(nn.Module):
        size = 28

        def __init__(self):
            super().__init__()
            self.norm = nn.BatchNorm1d(28 * 28 * 3)

        def encode(self, frames):
            assert frames.dtype == torch.uint8
            return self.norm(frames.flatten(1).float())[:, ::50]

    audited(model := Normed())
    assert (model.training, model.norm.num_batches_tracked) == (True, 0)


def test_a_checkpoints_page_opens_with_its_verdict(tmp_path, capsys):
    agent = wm_bench.train(world="reacher", preset="smoke", out=tmp_path / "<b>.safetensors")
    command = ["audit", str(tmp_path / "<b>.safetensors"), f"--out={tmp_path / 'audit'}"]
    main([*command, "--tasks=6", *FLAGS])
    verdict = capsys.readouterr().out.splitlines()[0]
    page = (tmp_path / "audit" / "report.html").read_text("utf-8")
    assert "<b>" not in page
    assert verdict in html.unescape(page.partition("<img")[0])
    assert "saliency" in {path.stem.partition("-")[2] for path in tmp_path.rglob("*.png")}
    rows = pd.read_csv(tmp_path / "audit" / "results.csv").query("metric == 'success'")
    assert {*rows.env} == {"NuisanceReacherGoal-v0"}
    success = rows.set_index(["objective", "condition"]).value
    expected = wm_bench.evaluate(agent, patch={"nuisance": "stable"}, tasks=6)
    assert success["<b>", "stable"] == expected["success"]
    assert success["random", "stable"] == expected["floor_random"]
    assert json.loads((tmp_path / "audit" / "audit.json").read_text())["format_version"] == 3

    with pytest.raises(ValueError, match=r"planner\.block is fixed by the model"):
        wm_bench.audit(agent, set={"planner.block": 2})
    with pytest.raises(FileExistsError, match="holds an audit of <b>"):
        audited(Corner(), out=tmp_path / "audit")


def test_a_file_may_give_the_model(tmp_path, capsys):
    main(["audit", f"{__file__}:Corner", f"--out={tmp_path}", *FLAGS])
    assert capsys.readouterr().out.startswith("Corner looks at the patch.")


def test_a_folder_of_someone_elses_results_is_left_alone(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="not from an audit"):
        audited(Corner(), out=tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("encode", "cause"),
    [
        (None, "needs a method encode"),
        (nn.Linear(64, 2), "encode fails on tensors of torch.uint8.*give it an attribute size"),
        (lambda frames: frames[0], r"must give latents \(8, \.\.\.\)"),
        (lambda frames: Finder().encode(frames) + torch.randn(2), "other latents for the same"),
        (lambda frames: frames[:, 0, 0] / 0, "NaN or infinity"),
        (lambda frames: {"z": frames}, "one array, got dict"),
    ],
)
def test_a_model_that_does_not_fit_gets_its_cause(encode, cause):
    model = Corner()
    model.encode = encode
    with pytest.raises(ValueError, match=re.compile(cause, re.DOTALL)):
        audited(model)


class Still(Finder):
    def predict(self, latents, actions):
        self.asked = {*getattr(self, "asked", ()), tuple(actions.shape)}
        return latents


def test_score_keeps_the_tuned_planner_or_says_what_it_drops():
    given = {"world": "rooms", "tasks": 1, "probe_scenes": 40}
    metrics = score(model := Still(), planner={"method": "mppi", "iterations": 1}, **given)
    assert model.asked == {(128, 10)}
    assert metrics["patch_saliency"] == 0
    with pytest.warns(UserWarning, match="in place of the tuned.*block=5"):
        score(Still(), planner=PlannerSettings(1, 8, 1, 2, 0.5), **given)


class Strided(nn.Module):
    def __init__(self, stride):
        super().__init__()
        self.stride = stride

    def encode(self, frames):
        return frames[:, :: self.stride, 0, 0].float()


def test_only_an_audit_of_the_same_model_is_replaced(tmp_path):
    for number in (0, 1):
        path = tmp_path / str(number) / "model.safetensors"
        wm_bench.train(world="rooms", preset="smoke", seed=number, out=path)
    given = {"out": tmp_path / "audit", "tasks": 0}
    audited(first := tmp_path / "0" / path.name, **given)
    audited(first, seed=1, **given)
    kept = (tmp_path / "audit" / "results.csv").read_bytes()
    with pytest.raises(FileExistsError, match="whose model is another"):
        audited(path, **given)
    with pytest.raises(FileExistsError, match="an audit's page"):
        write_report([], None, tmp_path / "audit" / "report.html")
    assert (tmp_path / "audit" / "results.csv").read_bytes() == kept


def test_a_network_with_another_plain_setting_is_another_model(tmp_path):
    def network(gain):
        model = torch.nn.Module()
        model.encode, model.gain = Corner().encode, gain
        return model

    audited(network(1.0), out=tmp_path)
    with pytest.raises(FileExistsError, match="whose model is another"):
        audited(network(-1.0), out=tmp_path)


def test_an_audit_that_ended_meanwhile_is_not_replaced(tmp_path, monkeypatch):
    def overlapped(*given):
        monkeypatch.undo()
        audited(Strided(4), out=tmp_path)
        return measuring.measure(*given)

    monkeypatch.setattr(measuring, "measure", overlapped)
    with pytest.raises(FileExistsError, match="whose model is another"):
        audited(Strided(6), out=tmp_path)


def test_an_audit_of_format_1_stays(tmp_path):
    about = {"format_version": 1, "model": "Corner", "world": "NuisanceRoomsGoal-v0", "seed": 0}
    (tmp_path / "audit.json").write_text(json.dumps(about))
    with pytest.raises(FileExistsError, match="from another release"):
        audited(Corner(), out=tmp_path)


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_predictions_that_are_no_numbers_get_no_score(value):
    model = Finder()
    model.predict = lambda latents, actions: latents + value
    for judge in (partial(score, probe_scenes=40), audited):
        with pytest.raises(ValueError, match="NaN or infinite; check what the model's predict"):
            judge(model, world="rooms", tasks=1)
