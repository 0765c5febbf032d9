"""Whether a dataset can be trained on as one of a world of ours."""

import numpy as np
import torch

from wm_agents.frames import resized
from wm_bench.pixels import stretches
from wm_bench.pixels.drawn import DrawnWorld
from wm_bench.worlds.logs.survey import Survey
from wm_envs.datasets import Dataset
from wm_envs.patch_look import CELLS

LARGEST_ACTION = 10
"""Our worlds' actions are within ±1, and a log may hold them as they were before clipping."""
FRAMES, SIZE, TOLERANCE = 15, 36, 30


def misfit(dataset: Dataset, found: Survey, world: DrawnWorld) -> str | None:
    """Why its frames and actions cannot be that world's."""
    if not dataset.frame:
        return "its observations are vectors"
    if len(found.low) != world.action_size:
        return f"an action has {len(found.low)} numbers in place of {world.action_size}"
    if (largest := max(-found.low.min(), found.high.max())) > LARGEST_ACTION:
        return f"it has an action of {largest:g}, where relative ones are within about ±1"
    return None


def shows(dataset: Dataset, world: DrawnWorld) -> bool:
    """Whether its median frame has most of the scene's ground, and most of what is drawn on it."""
    places = stretches.cut(dataset.lengths, 100)
    chosen = places[np.linspace(0, len(places) - 1, FRAMES, dtype=int)].tolist()
    frames = [dataset.part(number, first, first).observations for number, first, _ in chosen]
    median = torch.cat([resized(torch.tensor(own), SIZE) for own in frames]).median(0).values
    inner = (slice(SIZE // CELLS, -SIZE // CELLS),) * 2
    scene = world.scene.renderer(SIZE).background[inner].astype(int)
    alike = (abs(median.numpy()[inner] - scene) <= TOLERANCE).all(-1)
    ground = (abs(scene - np.median(scene, (0, 1))) <= TOLERANCE).all(-1)
    return all(alike[part].mean() > 0.5 for part in (ground, ~ground))
