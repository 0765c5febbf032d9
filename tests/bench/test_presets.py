"""The presets meant for a GPU, as far as a CPU can take them."""

from functools import partial

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend

from wm_agents import checkpoint
from wm_agents.theory import OBJECTIVE_NAMES
from wm_bench.cell import Cell, Worker
from wm_bench.experiments import EXPERIMENTS
from wm_bench.pixels.training import train_model
from wm_envs.nuisance import Patch

PUSH = EXPERIMENTS["push"]
FULL = PUSH.presets
WORKER = Worker(torch.device("cpu"))
BRIEF = {
    "data": {"episodes": 8, "batch": 2},
    "training": {"steps": 3, "warmup": 0, "compile": False},
    # The rollouts of an untrained E2C overflow within five blocks.
    "planner": {"samples": 4, "elites": 2, "iterations": 1, "horizon": 1},
    "tasks": 1,
    "probe_scenes": 16,
}


def run(preset, objective, folder):
    cell = Cell("push", "", "grey", objective, "full", "", 0)
    outcome = PUSH.run(cell, FULL[preset].changed(BRIEF), WORKER)
    (path := folder / "model.safetensors").write_bytes(outcome.checkpoint)
    return checkpoint.load(path), outcome.metrics


@pytest.mark.slow
def test_the_paper_preset_trains_and_plans_with_leworldmodel_at_252_px(tmp_path):
    model, metrics = run("paper", "jepa", tmp_path)
    # Counted from the published code, which has 68 fewer positions, for frames of 224 px.
    assert sum(each.numel() for each in model.parameters()) == pytest.approx(18.05e6, rel=0.002)
    images = model.encoder.foreground.images(torch.zeros(252, 252, 3, dtype=torch.uint8))
    assert model.encoder.body.attention(images).shape == (1, 18, 18)
    assert all(block.modulation.weight.any() for block in model.predictor.blocks)
    assert min(metrics["loss_prediction"], metrics["loss_sigreg"]) > 0


@pytest.mark.parametrize("objective", OBJECTIVE_NAMES)
def test_the_gpu_preset_trains_and_plans_with_a_transformer(objective, tmp_path):
    model, metrics = run("gpu", objective, tmp_path)
    assert model.networks.settings.encoder_kind == "vit"
    assert metrics["train_steps"] == 3


@pytest.mark.slow
@pytest.mark.parametrize("objective", OBJECTIVE_NAMES)
def test_a_loss_compiles_to_one_graph_a_stage_and_stays_the_same(objective, monkeypatch):
    tiny = {"networks": {"vit": {"depth": 1}}, "data": {"window": 3}}
    tuning = FULL["gpu"].changed(BRIEF).changed(tiny).tunings[objective]
    counter, losses = CompileCounterWithBackend("eager"), []
    monkeypatch.setattr("wm_agents.compiling.possible", lambda device: True)
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=counter))
    torch.distributions.kl._KL_MEMOIZE.clear()  # As in a fresh process.
    for compile in (True, False):
        own = tuning.but(training={"steps": 8, "compile": compile})
        data = PUSH.world.data(Patch(), own.data, 0)
        torch.manual_seed(0)
        networks = PUSH.world.networks(data, own.networks)
        model, loss = train_model(objective, networks, data.next_batch, own, WORKER)
        losses.append(loss)
    assert counter.frame_count == len(model.stages)
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)
