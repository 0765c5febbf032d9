"""A Transformer sees three circles, and has room for one."""

from dataclasses import replace

import numpy as np

from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.linear import circle_frames
from wm_bench.report import charts, linear
from wm_bench.report.section import Picture, Section
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows
from wm_envs.circles import MODES, frames_of
from wm_envs.modes import ModeSystem

SYSTEM = ModeSystem(**MODES)
PLACES = ("top", "left", "right")
KEPT = 0.9
BETAS = {f"beta-{beta:g}": beta for beta in (0.75, 1.8, 4.0)}
"""Dreamer's variants: one within each range of β in which the theory names one circle."""
TRAVERSAL = (-3, -1.5, 0, 1.5, 3)
"""In standard deviations of the latent."""
CONTRAST = 3


def run(cell: Cell, settings: circle_frames.CirclesSettings, worker: Worker) -> Outcome:
    if cell.variant:
        losses = replace(settings.losses, beta=BETAS[cell.variant])
        settings = replace(settings, losses=losses, restarts=settings.sweep_restarts)
    return circle_frames.run(cell, settings, worker)


def section(rows: Rows) -> Section:
    main = rows.where(variant="")
    groups = linear.groups(main)
    sweep = {
        f"Dreamer, β = {BETAS[variant]:g}": rows.where(variant=variant)
        for variant in rows.present("variant", BETAS)
    }
    headline = f"{linear.tally(main, KEPT)} models kept the circle that the theory names."
    if not main.having("predicted_mode_0"):
        headline = "The theory names no circle for these models."
    elif sweep:
        others = rows.select(lambda cell: cell.variant in BETAS)
        headline += f" So did {linear.tally(others, KEPT)} of Dreamer's with a larger β."
    names = [f"{place} circle" for place in PLACES]
    return Section(
        "Three circles, room for one",
        headline,
        "Three circles have the same size and texture, and each is scaled by one mode. The top one "
        "varies most, and the right one is the most predictable. A Transformer encodes the frame "
        "as one number, under each simplified loss. As β grows, Dreamer charges more for surprise, "
        "and the theory moves it from the VAE's circle to JEPA's.",
        [
            _latents(groups | sweep),
            linear.kept_picture(groups | sweep, linear.mode_labels(SYSTEM, names)),
            linear.training_table(groups | sweep, KEPT),
        ],
    )


def _latents(groups: dict[str, Rows]) -> Picture:
    strips = {}
    for label, rows in groups.items():
        details = rows.first_details()
        slopes, attention = np.array(details["traversal"]), np.array(details["attention"])
        slopes *= np.sign(slopes[abs(slopes).argmax()])
        frames = 0.5 + CONTRAST * (frames_of(np.outer(TRAVERSAL, slopes)) / 255 - 0.5)
        strips[label] = [*frames.clip(0, 1), np.dstack([attention / attention.max()] * 3)]
    return Picture(
        "latents",
        charts.film(strips, [*(f"z = {z:g}" for z in TRAVERSAL), "attention"], 1.0),
        "Each latent's traversal, for the first seed: the frame to expect at each value of the "
        f"standardised latent z, by a linear fit, at {CONTRAST} times its contrast. At the "
        "right, the class token's mean attention to the 16 patches; white is the most.",
    )


_LAPTOP = circle_frames.CirclesSettings()
_BRIEF = replace(_LAPTOP.training, steps=5)
_SMOKE = replace(_LAPTOP, training=_BRIEF, batch=8, sweep_restarts=2, probe_frames=50)

EXPERIMENT = Experiment(
    "circles",
    circle_frames.ENV_ID,
    ("default",),
    {"smoke": _SMOKE, "demo": _LAPTOP, "laptop": _LAPTOP},
    "simplified",
    run,
    section,
    further={"dreamer": [("simplified", variant) for variant in BETAS]},
)
