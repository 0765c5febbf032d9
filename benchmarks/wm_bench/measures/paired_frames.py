"""What each of a nuisance's values does to the frames, from pairs that differ in it alone."""

from dataclasses import dataclass

import numpy as np
import torch

from wm_agents import probes
from wm_agents.networks.foreground import GAIN
from wm_bench.measures.frame_modes import SIDE
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.tasks import World
from wm_envs.nuisance import Nuisance

PAIRS, TRANSITIONS = 512, 2_048
NUDGE = 0.1
"""Of the way to another draw. What so small a change does is too rough for a network to learn."""


@dataclass(frozen=True)
class Effects:
    """Each has an entry for each value."""

    variance: np.ndarray
    """That which it causes in a frame of one scene, in a decoder's units, less the rough part."""
    predictability: np.ndarray
    """The share of its own variance that the values of the frame before explain."""


def effects(world: World, nuisance: Nuisance, data: DataSettings, seed: int) -> Effects:
    side, which = min(data.size, SIDE), np.arange(PAIRS)
    values = nuisance.sample(TRANSITIONS, data.steps, seed)
    now = np.random.default_rng(seed).integers(data.steps - data.block + 1, size=TRANSITIONS)
    before, after = (values[np.arange(TRANSITIONS), step] for step in (now, now + data.block))
    scenes, (own, others) = world.scenes(PAIRS, seed, side), np.split(before[: 2 * PAIRS], 2)
    frames = scenes.draw(which, own, nuisance).astype(np.float32)

    def caused(column: int, way: float) -> float:
        changed = own.copy()
        changed[:, column] = (1 - way) * own[:, column] + way * others[:, column]
        squares = np.square(scenes.draw(which, changed, nuisance) - frames).sum(dtype=float)
        return (GAIN * data.size / side) ** 2 * squares / (2 * PAIRS)

    variance = [caused(column, 1) - caused(column, NUDGE) for column in range(nuisance.size)]
    inputs, targets = (torch.from_numpy(each).float() for each in (before, after))
    explained = probes.r_squared(probes.fit_affine(inputs, targets)(inputs), targets)
    return Effects(np.clip(variance, 0, None), explained.nan_to_num(0, 0, 0).clamp(0, 1).numpy())
