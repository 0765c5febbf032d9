"""A nuisance that is added to a log's own frames, which have no border and no masks."""

import numpy as np

from wm_envs.datasets import Dataset
from wm_envs.frame import Border
from wm_envs.nuisance import Compositor, Nuisance
from wm_envs.nuisance.base import Layer


def check(nuisance: Nuisance, dataset: Dataset) -> None:
    if not dataset.frame:
        raise ValueError(f"{nuisance.name} needs frames, and {dataset.path} has vectors")
    if nuisance.keyed or any(part.layer in (Layer.TWIN, Layer.BORDER) for part in nuisance.parts):
        raise ValueError(
            f"{nuisance.name} needs a scene's border or masks, so it cannot change the frames of "
            f"{dataset.path}; light, flicker, camera, noise and a nuisance of your own can"
        )


def shown(frames: np.ndarray, nuisance: Nuisance, values: np.ndarray) -> np.ndarray:
    """Frames (n, height, width, 3) with values (n, size), as new frames."""
    return Compositor(Border(frames.shape[1], frames.shape[2], 0), nuisance)(frames, values)


def throughout(
    frames: np.ndarray, nuisance: Nuisance, episode: int, steps: np.ndarray
) -> np.ndarray:
    """Those steps of an episode. No seed changes the values, so all commands see the same log."""
    if not nuisance.varies:
        return frames
    return shown(frames, nuisance, nuisance.sample(1, int(steps.max()), 0, episode)[0, steps])
