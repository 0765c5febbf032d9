"""A nonlinear encoder ranks functions of the modes. At which width does the task get in?

It runs on modes, and also in each world of frames that is named.
"""

from dataclasses import replace

import numpy as np
import torch

from wm_agents.world_model import embed
from wm_bench.cell import Cell, Outcome, Worker
from wm_bench.experiments.on_pixels import Condition, Trial, pixel_experiment
from wm_bench.linear import task_entry
from wm_bench.linear.data import ENV_ID
from wm_bench.linear.task_entry import HarmonicsSettings, NuisanceModes
from wm_bench.pixels.setups import Setup
from wm_bench.pixels.tasks import World
from wm_bench.report import harmonics as report
from wm_bench.report import pixels
from wm_bench.report.section import Section
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows
from wm_bench.worlds import WORLDS
from wm_envs.nuisance import Patch

NUISANCES = {f"palette{n}": NuisanceModes(n) for n in (2, 4, 8)} | {
    "gaussian0.8": NuisanceModes(0, (0.8,)),
    "gaussian0.9": NuisanceModes(0, (0.9,)),
    "gaussian0.95": NuisanceModes(0, (0.95,)),
    "gaussians": NuisanceModes(0, (0.9, 0.85)),
}
TITLES = {
    name: f"a palette of {own.palette}"
    if own.palette
    else "Gaussian, a = " + " and ".join(map(str, own.predictabilities))
    for name, own in NUISANCES.items()
}
CONDITIONS = [
    f"{name}-k{width}"
    for name, own in NUISANCES.items()
    for width in range(1, own.widths()["counted_width"] + 2)
]
ON_PIXELS = {
    f"palette{colours}-k{width}": Condition(
        {"nuisance": "stable", "palette": colours}, {"networks": {"latent": width}}
    )
    for colours, widths in {4: (2, 3, 4, 5), 8: (4, 6, 7, 8, 9)}.items()
    for width in widths
}
SCENES = 256
INTRODUCTION = (
    "JEPA with the covariance penalty keeps the most predictable uncorrelated features. A linear "
    "encoder can choose only among modes. A neural one can also make functions of them: n colours "
    "offer n − 1, all constant, and a Gaussian mode of predictability a offers polynomials of a², "
    "a³ and so on. The task should enter after every function that beats it."
)


def _parsed(cell: Cell) -> tuple[NuisanceModes, int]:
    name, _, width = cell.condition.rpartition("-k")
    return NUISANCES[name], int(width)


def run(cell: Cell, settings: HarmonicsSettings, worker: Worker) -> Outcome:
    nuisance, width = _parsed(cell)
    measured = task_entry.measure(cell, nuisance, width, settings, worker)
    return Outcome(measured | nuisance.widths() | {"latent": width})


def section(rows: Rows) -> Section:
    """The docs give it rows from our worlds of frames too."""
    groups = report.cases(rows.where(env=ENV_ID), TITLES, "modes")
    for world in WORLDS.values():
        groups |= report.cases(rows.where(env=world.env), TITLES, world.title)
    return Section(
        "Functions of the modes",
        report.headline(groups),
        f"{INTRODUCTION} Here an MLP encodes the modes. The task's has a = {task_entry.TASK:.2f}.",
        report.blocks(groups),
    )


def presets(world: World) -> dict[str, Setup]:
    penalty = {"tunings": {"jepa": {"losses": {"regulariser": "covariance"}}}}
    return {name: own.changed(penalty) for name, own in world.recipes.gauntlet.items()}


def measure(trial: Trial) -> Outcome:
    nuisance, width = _parsed(trial.cell)
    outcome, agent = trial.run()
    patch, which = Patch(**trial.condition.keywords), np.arange(SCENES)
    scenes = trial.world.scenes(SCENES, trial.cell.seed, agent.size)
    frames = [scenes.draw(which, np.tile(own, (SCENES, 1)), patch) for own in patch.colours]
    with torch.inference_mode():
        latents = [embed(agent.model, torch.from_numpy(own).to(agent.device)) for own in frames]
    found = {"task_dimensions": task_entry.task_dimensions(torch.stack(latents).cpu())}
    return replace(outcome, metrics=outcome.metrics | found | nuisance.widths() | {"latent": width})


def section_on_pixels(rows: Rows, world: World) -> Section:
    groups, floors = (
        report.cases(rows, TITLES, world.title),
        pixels.references(rows, world.tasks.floors),
    )
    models = rows.having("latent")
    best = f"The best of these models solves {max(models.values('success'), default=0):.0%}."
    return Section(
        f"Functions of the patch's colour: {world.title}",
        " ".join([report.headline(groups), best, pixels.floor_sentence(floors)]),
        f"{INTRODUCTION} Here the nuisance is the stable patch, with a colour from a palette.",
        report.blocks(groups),
    )


_LAPTOP = HarmonicsSettings()
_SMOKE = replace(_LAPTOP, episodes=16, batch=32, training=replace(_LAPTOP.training, steps=2))
_IN_A_WORLD = pixel_experiment(
    "harmonics",
    ON_PIXELS,
    section_on_pixels,
    measure,
    presets,
    objectives=("jepa",),
    overrides=(".latent",),
    form="simplified",
)

EXPERIMENT = Experiment(
    "harmonics",
    ENV_ID,
    CONDITIONS,
    {"smoke": _SMOKE, "demo": _LAPTOP, "laptop": _LAPTOP},
    "simplified",
    run,
    section,
    objectives=("jepa",),
    on=_IN_A_WORLD.on,
)
