"""Whole cells, an audit and a run, at the preset `smoke`."""

import io
import tempfile
from contextlib import redirect_stderr
from typing import Any

import torch

from wm_agents.agent import Agent
from wm_agents.device import CPU
from wm_agents.settings import override
from wm_bench import worlds
from wm_bench.api.run import run
from wm_bench.audits.fitting import with_predictor
from wm_bench.audits.settings import AuditSettings
from wm_bench.cell import Cell, Worker
from wm_bench.experiments import EXPERIMENTS, choose
from wm_bench.gpu_check.acting import PLANNER
from wm_bench.gpu_check.finding import Finding, relative
from wm_bench.gpu_check.noise import CpuNoise
from wm_bench.gpu_check.training import Case
from wm_bench.runs.experiment import Experiment
from wm_envs.nuisance import Patch

ALLOWED = 0.05
OTHER_NOISE = 0.25
"""What is allowed where the device draws random numbers of its own."""
PLAIN = {"training": {"bf16": False, "steps": 4}, "refit_steps": 2, "tasks": 2, "probe_scenes": 32}
"""Changes to `smoke` on pixels."""


def on_pixels(objective: str, device: torch.device) -> Finding:
    """From the arm's data to a checkpoint, with the curve of `patch_share` watched."""
    experiment = _on_the_arm("stable-token")
    setup = experiment.presets["smoke"].changed(PLAIN)
    found, expected = (_metrics(experiment, "stable", objective, setup, on) for on in (device, CPU))
    names = ("loss", "patch_share", "patch_saliency")
    return Finding({name: relative(found[name], expected[name], ALLOWED) for name in names})


def linear(device: torch.device) -> Finding:
    """Restarts side by side, which go to a GPU only if it is named."""
    experiment = EXPERIMENTS["modes"]
    settings = override(experiment.presets["smoke"], {"training": {"steps": 5}})
    found, expected = (_metrics(experiment, "task-a", "obs", settings, on) for on in (device, CPU))
    return Finding({"loss": relative(found["loss"], expected["loss"], ALLOWED)})


def audit(device: torch.device) -> Finding:
    """The predictor that an audit fits on a frozen encoder."""
    settings, errors = AuditSettings(PLANNER, fit_frames=256, fit_steps=4), []
    for on in (device, CPU):
        model, next_batch = Case(networks={"encoder_kind": "linear"}).made()
        agent, batch = Agent(model.eval(), PLANNER, 18, 2).to(on), next_batch().to(on)
        with CpuNoise():
            fitted = with_predictor(agent, worlds.find("push"), Patch(), settings, 0).model
        with torch.no_grad():
            latents = fitted.encode(batch.observations)
            errors.append((fitted.predict(latents[:-1], batch.actions) - latents[1:]).norm())
    return Finding({"error": relative(errors[0], errors[1], OTHER_NOISE)})


def workers(device: torch.device) -> Finding:
    """A run with a worker on every GPU, and at least two."""
    count = max(torch.cuda.device_count() if device == torch.device("cuda") else 1, 2)
    asked: dict[str, Any] = {"world": "reacher", "objectives": "jepa", "preset": "smoke"}
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()):
        rows = run("push", **asked, seeds=count, device=str(device), workers=count, out=folder)
    found = rows[rows["metric"] == "loss_prediction"].sort_values("seed")["value"].tolist()
    push = _on_the_arm("push")
    expected = [
        _metrics(push, "grey", "jepa", push.presets["smoke"], CPU, seed)["loss_prediction"]
        for seed in range(count)
    ]
    return Finding({"loss": relative(found, expected, OTHER_NOISE)}, {"workers": count})


def _on_the_arm(name: str) -> Experiment:
    return choose([name], [worlds.find("reacher")])[0]


def _metrics(
    own: Experiment, condition: str, objective: str, settings: Any, on: torch.device, seed: int = 0
) -> dict[str, float]:
    def unseen(step: int, values: dict[str, float]) -> None:
        """With someone to tell, a training measures its model as it goes."""

    cell = Cell(own.name, own.env, condition, objective, own.form_of(objective, settings), "", seed)
    with CpuNoise():
        return own.run(cell, settings, Worker(on, log=unseen, show=unseen)).metrics
