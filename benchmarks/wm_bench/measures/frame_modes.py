"""The linear modes of a scene's frames, from transitions alone."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from wm_agents import probes
from wm_agents.networks.foreground import GAIN
from wm_bench.pixels.data import DataSettings
from wm_bench.pixels.tasks import World
from wm_envs.nuisance import Patch

SIDE = 36
"""Larger frames are drawn at this size, and their variances scaled."""
TRANSITIONS, SPANNING, SCENES = 8_192, 2_048, 3_000
COMPONENTS = 128
STEERED = 8
"""An action's effect may depend on so many of the largest components."""


@dataclass(frozen=True)
class Components:
    """Principal components, in a decoder's units."""

    covariance: Tensor
    """(n, n)"""
    predicted: Tensor
    """That of a linear regression of them on the frame and the actions before."""
    unsteered: Tensor
    """The same without the actions."""
    shown: Tensor
    """(scenes, n): their values in held-out scenes."""
    values: dict[str, np.ndarray]
    """What the probes look for in those."""


@lru_cache(2)
def of_scene(world: World, data: DataSettings, seed: int) -> Components:
    """Under the grey patch."""
    count, side = _count(data), min(data.size, SIDE)
    batches = world.data(Patch(), replace(data, size=side, window=2, batch=count), seed)
    frames, (actions,) = batches.next_batch()
    scenes = world.scenes(min(count, SCENES), seed, side)
    which = np.arange(min(count, SCENES))
    shown = torch.from_numpy(scenes.draw(which, Patch().blank(len(which)), Patch()))
    before, after, held_out = _projected([*frames, shown], data.size / side, seed)
    steering = torch.cat([torch.ones(count, 1), before[:, :STEERED]], 1)
    steered = (actions[:, :, None] * steering[:, None]).flatten(1)
    predicted = _explained(torch.cat([before, steered], 1), after)
    return Components(
        _covariance(after), predicted, _explained(before, after), held_out, scenes.values
    )


def _count(data: DataSettings) -> int:
    return min(TRANSITIONS, 20 * data.episodes)


def _projected(frames: list[Tensor], scale: float, seed: int) -> list[Tensor]:
    """Each stack of frames on the first's principal components."""
    spanning = frames[0][:SPANNING].flatten(1)
    varying = (spanning != spanning[0]).any(0)
    varying[0] = True  # So that there is a component, if only one of no variance.
    spanning = spanning[:, varying].float()
    mean = spanning.mean(0)
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        directions = torch.svd_lowrank(spanning - mean, min(COMPONENTS, *spanning.shape))[2]
    return [GAIN * scale * (own.flatten(1)[:, varying] - mean) @ directions for own in frames]


def _explained(inputs: Tensor, targets: Tensor) -> Tensor:
    return _covariance(probes.fit_affine(inputs, targets, ridge=1e-6)(inputs))


def _covariance(samples: Tensor) -> Tensor:
    return torch.atleast_2d(torch.cov(samples.double().T))
