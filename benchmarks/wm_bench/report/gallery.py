"""What each nuisance is, in words and in frames."""

from collections.abc import Sequence

import numpy as np

from wm_bench.pixels import nuisances
from wm_bench.pixels.nuisances import Keywords
from wm_bench.pixels.tasks import World, packed, unpacked
from wm_bench.report import charts
from wm_bench.report.section import Picture
from wm_bench.runs.rows import Rows
from wm_envs.nuisance.course import GOAL_STEPS

MEANINGS = {
    "stable": "a small patch of colour in the border, which lasts for an episode",
    "faint-light": "a light that differs by ±3% between episodes",
    "light": "a light that differs by ±30% between episodes",
    "flicker": "a light that differs by ±30% between frames",
    "floor": "a picture behind the task, another in each episode",
    "video": "a picture behind the task, which moves",
    "camera": "a camera that is shifted and turned a little in each episode",
    "paint": "another colour for the task's objects in each episode",
    "twin": "a second agent, which acts by itself",
    "noise": "a sensor's noise",
    "flickering": "a patch with a new colour in every frame",
    "large-flickering": "a patch of 17 cells with a new colour in every frame",
    "cycling": "a patch that goes round the hues in 40 steps",
    "moving": "a patch that goes round the border",
    "large-slow": "a patch of 17 cells whose colour drifts",
}
"""At their own strength and persistence."""
MOMENTS = {
    "an episode": (0, 0),
    f"{GOAL_STEPS} steps on": (0, GOAL_STEPS),
    "another episode": (1, 0),
}
ACROSS = 10


def in_words(names: Sequence[str]) -> str:
    said = "; ".join(f"{name} is {MEANINGS[name]}" for name in names if name in MEANINGS)
    return f"By default, {said}." if said else ""


def details(world: World, keywords: Keywords, size: int) -> dict[str, str]:
    """For a cell: one scene at the nuisance's `MOMENTS`, and the knobs that were turned."""
    nuisance = world.nuisance(keywords)
    values = nuisance.sample(2, GOAL_STEPS, seed=2)[tuple(zip(*MOMENTS.values(), strict=True))]
    frames = world.scenes(1, 0, size).draw(np.zeros(len(MOMENTS), int), values, nuisance)
    return {"frames": packed(frames), "knobs": nuisances.in_words(keywords)}


def title(rows: Rows) -> str:
    """Of cells of one nuisance."""
    name, knobs = next(iter(rows)).condition, rows.first_details().get("knobs")
    return f"{name} ({knobs})" if knobs else name


def pictures(rows: Rows, conditions: Sequence[str]) -> list[Picture]:
    """Of those conditions whose cells hold their frames."""
    shown = {}
    for name in conditions:
        for objective in (under := rows.where(condition=name)).objectives():
            if text := (own := under.where(objective=objective)).first_details().get("frames"):
                shown[title(own).replace("+", "\n+").replace(" ", "\n")] = unpacked(text)
    made, names = [], [*shown]
    for first in range(0, len(names), ACROSS):
        own_names = names[first : first + ACROSS]
        strips = {moment: [shown[n][i] for n in own_names] for i, moment in enumerate(MOMENTS)}
        caption = "One scene under each nuisance, as the models see it."
        figure = charts.film(strips, own_names, 1.2 if "=" in "".join(names) else 0.82)
        made.append(Picture(f"nuisances-{first + 1}" if first else "nuisances", figure, caption))
    return made
