"""Two modes whose ranking flips as a model predicts further ahead."""

from dataclasses import replace
from typing import Any

import numpy as np

from wm_agents import theory
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.linear import pairs
from wm_bench.linear.data import ENV_ID
from wm_bench.report import charts, linear
from wm_bench.report.section import Picture, Section
from wm_bench.report.text import listed
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows
from wm_envs.modes import ModeSystem

SYSTEM: dict[str, Any] = {"variance": (3.0, 3.1), "persistence": (0.9, 0.2), "control": (0, 0.3)}
NAMES = ("persistent", "driven")
HORIZONS = {f"horizon-{steps}": steps for steps in (1, 2, 3, 4, 6, 8)}


def run(cell: Cell, settings: pairs.PairSettings, worker: Worker) -> Outcome:
    return pairs.run(cell, [SYSTEM], settings, worker, HORIZONS[cell.condition])[0]


def section(rows: Rows) -> Section:
    system, conditions = ModeSystem(**SYSTEM), rows.present("condition", HORIZONS)
    steps = np.array([HORIZONS[condition] for condition in conditions])
    fine = np.linspace(1, max(HORIZONS.values()), 100)
    predicted = theory.predictability(system.persistence, system.control, fine[:, None])
    curves = {}
    for j, name in enumerate(NAMES):
        dots = [rows.where(condition=own).mean(f"predictability_mode_{j}") for own in conditions]
        curves[f"{name} mode"] = charts.Curve(fine, predicted[:, j], (steps, dots))
    flips = []
    for label, own in linear.groups(rows).items():
        kept = [own.where(condition=name).mean("r2_mode_1") > 0.5 for name in conditions]
        if onwards := [h for number, h in enumerate(steps) if all(kept[number:])]:
            flips.append(f"{label} from {onwards[0]}")
    headline, titles = linear.agreement(rows), {n: f"h = {h}" for n, h in HORIZONS.items()}
    if flips:
        headline += f" The driven mode is kept by {listed(flips)} steps ahead."
    return Section(
        "Predicting further ahead",
        headline,
        "A persistent mode is the easier to predict one step ahead, but it fades. What actions "
        "explain of a mode does not. Each objective is trained with linear maps and a latent of "
        "one number to predict h steps ahead, given the actions on the way. The driven mode has 3% "
        "more variance, so the VAE, which predicts nothing, should keep it throughout.",
        [
            Picture(
                "predictability",
                charts.lines({"": curves}, "horizon h", "predictability"),
                "Lines are the theory, ρ²ʰ + c (1 − ρ²ʰ)/(1 − ρ²). Dots are measured.",
            ),
            linear.winner_picture(rows, titles, "the driven mode"),
        ],
    )


_LAPTOP = replace(pairs.PRESETS["laptop"], training_episodes=4_000, probe_episodes=400)

EXPERIMENT = Experiment(
    "horizon",
    ENV_ID,
    tuple(HORIZONS),
    pairs.PRESETS | {"demo": _LAPTOP, "laptop": _LAPTOP},
    "linear",
    run,
    section,
)
