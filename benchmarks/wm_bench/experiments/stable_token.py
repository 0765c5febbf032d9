"""JEPA under three patches that differ only in how their colour changes."""

from dataclasses import replace

from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.experiment import Experiment
from wm_bench.report.stable_token import THEORY, section
from wm_bench.studies import push, push_control, push_evidence, push_presets
from wm_envs.nuisance import NUISANCES

__all__ = ["EXPERIMENT", "THEORY", "run", "section"]

SWAPPED = {"grey": "stable", "stable": "grey"}
"""The control: a model that was trained under one of these is also tested under the other."""
MAPS = 3
"""Saliency maps that a cell keeps."""


def run(cell: Cell, settings: push.PushSettings, worker: Worker) -> Outcome:
    law = {"nuisance": cell.condition}
    trained = push.Trained(law, cell, settings, worker)
    tasks = trained.attempt(law)
    outcome = trained.outcome(tasks)
    maps = push_evidence.saliencies(trained.model, tasks, trained.background.to(worker.device))
    details = {"saliency": maps[:MAPS].astype(float).round(5).tolist()}
    controls = {}
    if other := SWAPPED.get(cell.condition):
        controls[f"tested-{other}"] = push.success(trained.attempt({"nuisance": other}))
    return replace(
        outcome,
        metrics=outcome.metrics | {"patch_saliency": float(maps[:, 0, 0].mean())},
        details=outcome.details | details | {"plans": push_evidence.plans(tasks)},
        controls=controls,
    )


_CURRENT = Experiment(
    "stable-token",
    push_control.ENV_ID,
    NUISANCES,
    push_presets.STABLE_TOKEN,
    push.form,
    run,
    section,
    objectives=("jepa",),
)
EXPERIMENT = replace(_CURRENT, earlier=replace(_CURRENT, presets=push_presets.PRESETS))
