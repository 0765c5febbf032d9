"""Before training: will the nuisance enter the latent, and which true values will leave it?

The scene's linear modes and the nuisance's values compete for the latent's k dimensions, by the
objective's score. The winners stand in for the latent, and are judged as a trained one is.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from wm_agents import probes, theory
from wm_agents.objectives import OBJECTIVES
from wm_bench.measures import frame_modes, paired_frames
from wm_bench.measures.frame_modes import Components
from wm_bench.measures.thresholds import ENTERS, LEAVES
from wm_bench.pixels.setups import Tuning
from wm_bench.pixels.tasks import World
from wm_envs.nuisance import Nuisance, Patch

FAINT = 0.05
"""A short training does not find a mode of much less variance than this, in a frame of 36 px."""


def forecast(
    objective: str, tuning: Tuning, world: World, nuisance: Nuisance, seed: int
) -> dict[str, float]:
    """`forecast_enters`, `forecast_leaves_NAME` for each value, and the `forecast_share`."""
    data = replace(tuning.data, window=2, batch=1)  # All objectives then share the scene's modes.
    width, faint = tuning.networks.latent, FAINT * (data.size / frame_modes.SIDE) ** 2
    scene = frame_modes.of_scene(world, data, seed)
    directions, p, a, c = _modes(objective, scene, faint)
    own = theory.scores(objective, p, a, tuning.losses, c)
    best = directions[:, np.argsort(-own, kind="stable")]
    p, a = _rivals(paired_frames.effects(world, nuisance, data, seed), nuisance, width, faint)
    rivals = theory.scores(objective, p, a, tuning.losses, np.zeros_like(a))
    winners = np.argsort(-np.r_[own, rivals], kind="stable")[:width]
    taken = int(np.sum(winners >= len(own)))
    enters = taken / width >= ENTERS
    # A model that the nuisance leaves alone is taken to hold every value.
    left = _explained(scene, best[:, : width - taken], seed) if enters else {}
    return {"forecast_share": taken / width, "forecast_enters": float(enters)} | {
        f"forecast_leaves_{name}": float(left.get(name, 1) < 1 - LEAVES) for name in scene.values
    }


def _rivals(
    effects: paired_frames.Effects, nuisance: Nuisance, width: int, faint: float
) -> tuple[np.ndarray, np.ndarray]:
    """p and a of the nuisance's values that show, and of further functions of those.

    Such a function paints no pixel, but is as predictable as its values.
    """
    shown = effects.variance > 0
    p = effects.variance[shown]
    a = effects.predictability[shown] * p / (p + faint)
    functions = [*theory.harmonics(a, width + len(a))]
    for own in a:
        if own in functions:
            functions.remove(own)
    p, a = np.r_[p, np.zeros(len(functions))], np.r_[a, functions]
    # The colours of a palette allow one function fewer than their number.
    most = nuisance.palette - 1 if isinstance(nuisance, Patch) and nuisance.palette else None
    return p[:most], a[:most]


def _modes(
    objective: str, components: Components, faint: float
) -> tuple[Tensor, np.ndarray, np.ndarray, np.ndarray]:
    """Directions (n, n) among the components, and each one's p, a and c.

    A decoder ranks the components themselves. Without one, the modes are the most predictable
    directions, as they would be under noise of variance `faint`.
    """
    covariance = components.covariance
    directions = torch.eye(len(covariance), dtype=covariance.dtype)
    if not OBJECTIVES[objective].decodes:
        covariance = covariance + faint * directions
        white = torch.linalg.cholesky(covariance).inverse()
        directions = white.T @ torch.linalg.eigh(white @ components.predicted @ white.T)[1]
    p, a, unsteered = (
        (directions * (own @ directions)).sum(0).numpy()
        for own in (covariance, components.predicted, components.unsteered)
    )
    a, unsteered = ((own / p.clip(theory.TINY)).clip(0, 1) for own in (a, unsteered))
    return directions, p, a, (a - unsteered).clip(0)


def _explained(scene: Components, directions: Tensor, seed: int) -> dict[str, float]:
    """A probe's R² for each value, from those directions alone."""
    if not (directions.numel() and scene.values):
        return dict.fromkeys(scene.values, 0.0)
    targets = torch.from_numpy(np.hstack([*scene.values.values()])).double()
    generator = torch.Generator().manual_seed(seed)
    found = probes.nonlinear_probe(scene.shown @ directions.float(), targets, generator, 256)
    parts = found.split([own.shape[1] for own in scene.values.values()])
    return {name: float(own.mean()) for name, own in zip(scene.values, parts, strict=True)}
