"""A nonlinear encoder ranks functions of the modes. At which width does the task get in?

It runs on modes, and also in each world of frames that is named.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import product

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
from wm_bench.report import charts, pixels
from wm_bench.report.entries import number
from wm_bench.report.section import LABELS, Picture, Section, Table
from wm_bench.runs.experiment import Experiment
from wm_bench.runs.rows import Rows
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
ENTERED = 0.5
"""The task has entered once it has so many of the latent's dimensions."""
THEORIES = {"counted_width": "The count of functions", "linear_width": "The linear theory"}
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


def presets(world: World) -> dict[str, Setup]:
    penalty = {"tunings": {"jepa": {"losses": {"regulariser": "covariance"}}}}
    setups = world.recipes.harmonics or world.recipes.gauntlet
    return {name: own.changed(penalty) for name, own in setups.items()}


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


def entries(rows: Rows) -> np.ndarray:
    """For each seed, the least width at which the task had entered, or NaN if it never did."""
    entered = rows.select(lambda cell: rows.metrics[cell]["task_dimensions"] >= ENTERED)
    seeds = sorted({cell.seed for cell in rows})
    return np.array([min(entered.where(seed=s).values("latent"), default=np.nan) for s in seeds])


def section(rows: Rows, world: World | None = None) -> Section:
    """Without a world it is that of the modes."""
    place, groups = world.title if world else "modes", {}
    for objective, name in product(rows.objectives(), TITLES):
        own, label = rows.where(objective=objective), f"{place}, {TITLES[name]}"
        if objective != "jepa":
            label += f", {LABELS[objective]}"
        if cells := {c: m for c, m in own.metrics.items() if _parsed(c)[0] == NUISANCES[name]}:
            groups[label] = Rows(cells)
    said = _accuracy(groups)
    here = f"Here an MLP encodes the modes. The task's has a = {task_entry.TASK:.2f}."
    if world:
        best = max(rows.having("latent").values("success"), default=0)
        said.append(f"The best of these models solves {best:.0%}.")
        said.append(pixels.floor_sentence(pixels.references(rows, world.tasks.floors)))
        here = "Here the nuisance is the stable patch, with a colour from a palette."
    return Section(
        f"Functions of the patch's colour: {world.title}" if world else "Functions of the modes",
        " ".join(said),
        f"{INTRODUCTION} {here}",
        [_picture(groups), _table(groups)] if groups else [],
    )


def _accuracy(groups: Mapping[str, Rows]) -> list[str]:
    sentences = []
    for metric, name in THEORIES.items():
        errors = np.hstack([[], *(abs(entries(own) - own.mean(metric)) for own in groups.values())])
        sentences.append(
            f"{name} names the width in {np.sum(errors == 0)} of {len(errors)} cases, "
            f"and comes within one in {np.sum(errors <= 1)}."
        )
    measured = np.hstack([[], *map(entries, groups.values())])
    best = max((np.sum(measured == width) for width in measured), default=0)
    return [*sentences, f"The best constant answer names it in {best}."]


def _picture(groups: Mapping[str, Rows]) -> Picture:
    panels = defaultdict(list)
    for label, own in groups.items():
        widths = entries(own)
        text = ", ".join("never" if np.isnan(each) else f"{each:g}" for each in np.unique(widths))
        for metric, name in THEORIES.items():
            panels[name].append(charts.Bar(label, widths, text, theory=own.mean(metric)))
    return Picture(
        "widths",
        charts.bars(panels, "the latent's width at which the task enters"),
        f"A dot is a seed: the least width at which the task had {ENTERED} dimensions. Never means "
        "at no width that ran. An orange mark is the width that the panel's theory names.",
    )


def _table(groups: Mapping[str, Rows]) -> Table:
    widths = np.unique(np.hstack([own.values("latent") for own in groups.values()]))
    body = []
    for label, own in groups.items():
        at = [own.values("task_dimensions")[own.values("latent") == width] for width in widths]
        body.append([label, *(number(each.mean() if len(each) else np.nan, ".2f") for each in at)])
    caption = (
        "The task's dimensions: the width times the share of the latent's variance that is left "
        "when the nuisance is held fixed."
    )
    return Table("dimensions", ["Width", *(f"{width:.0f}" for width in widths)], body, caption)


_LAPTOP = HarmonicsSettings()
_SMOKE = replace(_LAPTOP, episodes=16, batch=32, training=replace(_LAPTOP.training, steps=2))
_IN_A_WORLD = pixel_experiment(
    "harmonics",
    ON_PIXELS,
    section,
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
