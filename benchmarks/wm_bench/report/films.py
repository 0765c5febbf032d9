"""Saliency maps and a video, from what is kept of each group's first seed."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw

from wm_bench.measures.evidence import MAPS
from wm_bench.pixels.tasks import World, unpacked
from wm_bench.report import charts, lettering
from wm_bench.report.section import Picture, Video
from wm_bench.runs.rows import Rows
from wm_bench.worlds.scenes.drawn import DrawnWorld
from wm_envs.nuisance import Patch

SIDE, TITLE, GAP = 216, 44, 8
"""In pixels: a frame, the strip above it, and the space between two frames."""
GHOST = 0.3
"""How strongly the goal shows through."""
LETTERS = 14
"""Pixels of a title's font."""
PAUSE = 15
"""Frames for which a video rests at its end."""

Shot = tuple[np.ndarray, np.ndarray]
"""A step's frame, and the same with the goal showing through."""


def saliency_pictures(groups: Mapping[str, Rows], world: World) -> list[Picture]:
    """One, unless no cell holds its maps."""
    strips: dict[str, list[np.ndarray]] = defaultdict(list)
    for label, rows in groups.items():
        details, share = rows.first_details(), rows.mean("patch_saliency")
        if "scenes" in details:
            starts = _enlarged(unpacked(details["scenes"]))
        else:
            plans = details.get("plans", [])[:MAPS]
            starts = [frame for plan in plans for frame, _ in _shots(plan, world, 1)]
        for start, shares in zip(starts, details.get("saliency", []), strict=False):
            heat = colormaps["inferno"](np.sqrt(np.divide(shares, np.max(shares) or 1)))
            strips[f"{label}\n{share:.0%} on the patch"] += [start, heat]
    if not strips:
        return []
    titles = ["scene", "saliency"] * (min(map(len, strips.values())) // 2)
    caption = (
        "Where the encoder looks: how far the latent moves when one cell shows the data's median "
        "frame instead. Yellow is the furthest. The maps are of the first seed. The "
        "patch's share of the squared distances is a mean over more scenes, and over seeds."
    )
    return [Picture("saliency", charts.film(strips, titles, 1.2), caption)]


def plan_videos(groups: Mapping[str, Rows], world: World) -> list[Video]:
    """One, of the groups side by side, unless no cell holds its plans."""
    each = [{cell.seed for cell in rows} for rows in groups.values()]
    if not each or not (seeds := set.intersection(*each)):
        return []
    first = {label: rows.where(seed=min(seeds)).first_details() for label, rows in groups.items()}
    if not (plans := {label: own["plans"] for label, own in first.items() if own.get("plans")}):
        return []
    tasks = [dict(zip(plans, each, strict=True)) for each in zip(*plans.values(), strict=False)]
    mixed = [task for task in tasks if len({plan["solved"] for plan in task.values()}) > 1]
    task = max(mixed or tasks[:1], key=lambda task: sum(plan["solved"] for plan in task.values()))
    key = lettering.Key()
    # A point of a figure is a pixel here.
    titles = [key.fit(label, SIDE / 72, LETTERS, 1) for label in task]
    if not all(films := [_film(*each, world) for each in zip(titles, task.values(), strict=True)]):
        return []
    frames = [
        _tiled([film[min(step, len(film) - 1)] for film in films])
        for step in range(max(map(len, films)))
    ]
    which = " that as many models as possible solved, but not all" if mixed else ""
    caption = (
        f"The first task of seed {min(seeds)}{which}. The goal shows faintly. {key.sentence()}"
    )
    return [Video("plans", frames + frames[-1:] * PAUSE, caption)]


def _tiled(panels: list[np.ndarray]) -> np.ndarray:
    """In rows that fit a page. Three conditions make a model's row."""
    across = len(panels) if len(panels) <= 4 else 3
    panels = panels + [np.full_like(panels[0], 255)] * (-len(panels) % across)
    return np.vstack([np.hstack(panels[i : i + across]) for i in range(0, len(panels), across)])


def _enlarged(frames: np.ndarray) -> list[np.ndarray]:
    nearest = Image.Resampling.NEAREST
    return [np.asarray(Image.fromarray(frame).resize((SIDE, SIDE), nearest)) for frame in frames]


def _shots(plan: Mapping[str, Any], world: World, most: int | None = None) -> list[Shot]:
    """Of its first steps. There are none if they would have to be drawn by a user's code."""
    if "frames" in plan:
        goal, *frames = _enlarged(unpacked(plan["frames"]))
        newest = np.searchsorted(plan["steps"], range(plan["steps"][-1] + 1), "right") - 1
        return [(frames[i], frames[i] + GHOST * (goal - 1.0 * frames[i])) for i in newest[:most]]
    if not isinstance(world, DrawnWorld):
        return []
    # A fourth number is a moving patch's place.
    patch = Patch("stable", speed=1 if len(plan["colours"][0]) > 3 else None)
    renderer, shots = world.scene.renderer(SIDE, patch), []
    for pose, colour in zip(plan["poses"][:most], plan["colours"], strict=False):
        scene, goal = renderer([pose, plan["goal"]], colour)
        faint = scene + GHOST * (goal - 1.0 * scene)
        shots.append((scene, np.where(scene == renderer.background, faint, scene)))
    return shots


def _film(label: str, plan: Mapping[str, Any], world: World) -> list[np.ndarray]:
    film, last = [], len(shots := _shots(plan, world)) - 1
    for step, (_, ghost) in enumerate(shots):
        panel = Image.new("RGB", (SIDE + GAP, SIDE + TITLE), "white")
        panel.paste(Image.fromarray(ghost.astype(np.uint8)), (GAP // 2, TITLE))
        state = f"step {step}" if step < last else "solved" if plan["solved"] else "failed"
        pen, font = ImageDraw.Draw(panel), lettering.font(LETTERS)
        pen.text((GAP // 2, 6), label, "black", font)
        pen.text((GAP // 2, 24), state, "dimgrey", font)
        film.append(np.asarray(panel))
    return film
