"""Saliency maps and a video, from what `pixels.evidence` kept of each group's first seed."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw

from wm_bench.pixels.world import PixelWorld
from wm_bench.report import charts
from wm_bench.report.section import Picture, Video
from wm_bench.runs.rows import Rows
from wm_envs.patch_look import CELLS
from wm_envs.renderer import SceneRenderer

SIDE, TITLE, GAP = 216, 30, 8
"""In pixels: a frame, the strip above it, and the space between two frames."""
GHOST = 0.3
"""How strongly the goal shows through."""
PAUSE = 15
"""Frames for which a video rests at its end."""


def _having(groups: Mapping[str, Rows], key: str) -> dict[str, Mapping[str, Any]]:
    details = {label: rows.first_details() for label, rows in groups.items()}
    return {label: own for label, own in details.items() if key in own}


def saliency_pictures(groups: Mapping[str, Rows], world: PixelWorld) -> list[Picture]:
    """One, unless no cell holds its maps."""
    renderer, strips = world.scene.renderer(SIDE), {}
    for label, details in _having(groups, "saliency").items():
        strip = []
        for plan, shares in zip(details["plans"], details["saliency"], strict=False):
            heat = np.sqrt(np.divide(shares, np.max(shares) or 1))
            shade = colormaps["inferno"](np.kron(heat, np.ones((SIDE // CELLS,) * 2)))
            strip += [renderer(plan["poses"][0], plan["colours"][0]), shade]
        share = groups[label].mean("patch_saliency")
        strips[f"{label}\n{share:.0%} on the patch"] = strip
    if not strips:
        return []
    scenes = range(1, len(strip) // 2 + 1)
    titles = [title for number in scenes for title in (f"task {number}", "saliency")]
    caption = (
        "Where the encoder looks: how far the latent moves when one cell shows the data's median "
        "frame instead. Yellow is the furthest. The maps are of the first seed's first tasks. The "
        "patch's share of the squared distances is a mean over tasks and seeds."
    )
    return [Picture("saliency", charts.film(strips, titles, 1.2), caption)]


def plan_videos(groups: Mapping[str, Rows], world: PixelWorld) -> list[Video]:
    """One, of the groups side by side, unless no cell holds its plans."""
    each = [{cell.seed for cell in rows} for rows in groups.values()]
    if not each or not (seeds := set.intersection(*each)):
        return []
    first = {label: rows.where(seed=min(seeds)) for label, rows in groups.items()}
    if not (plans := {label: own["plans"] for label, own in _having(first, "plans").items()}):
        return []
    tasks = [dict(zip(plans, each, strict=True)) for each in zip(*plans.values(), strict=True)]
    mixed = [task for task in tasks if len({plan["solved"] for plan in task.values()}) > 1]
    task = max(mixed or tasks[:1], key=lambda task: sum(plan["solved"] for plan in task.values()))
    renderer = world.scene.renderer(SIDE)
    films = [_film(label, plan, renderer) for label, plan in task.items()]
    frames = [
        np.hstack([film[min(step, len(film) - 1)] for film in films])
        for step in range(max(map(len, films)))
    ]
    which = (
        "the first that as many models as possible solved, but not all" if mixed else "the first"
    )
    caption = f"One task of seed {min(seeds)}, {which}. The goal shows faintly."
    return [Video("plans", frames + frames[-1:] * PAUSE, caption)]


def _film(label: str, plan: Mapping[str, Any], renderer: SceneRenderer) -> list[np.ndarray]:
    film, last = [], len(plan["poses"]) - 1
    for step, pose in enumerate(plan["poses"]):
        scene, goal = renderer([pose, plan["goal"]], plan["colours"][step])
        ghost = np.where(scene == renderer.background, scene + GHOST * (goal - 1.0 * scene), scene)
        panel = Image.new("RGB", (SIDE + GAP, SIDE + TITLE), "white")
        panel.paste(Image.fromarray(ghost.astype(np.uint8)), (GAP // 2, TITLE))
        state = f"step {step}" if step < last else "solved" if plan["solved"] else "failed"
        ImageDraw.Draw(panel).text((GAP // 2, 6), f"{label}: {state}", "black", font_size=14)
        film.append(np.asarray(panel))
    return film
