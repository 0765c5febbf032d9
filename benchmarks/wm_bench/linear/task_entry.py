"""An MLP on a task's mode and a nuisance: how much of its latent goes to the task?"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from wm_agents import theory
from wm_agents.batch import Batch
from wm_agents.networks.columns import ColumnNetworks
from wm_agents.networks.pixels import PixelSettings
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.settings import at_least_one
from wm_agents.trainer import TrainSettings
from wm_bench.cell import Cell, Worker
from wm_bench.given.user_objectives import objective_of
from wm_bench.linear.data import EPISODE_STEPS, PROBING, TRAINING, ModeEpisodes, draw_windows
from wm_bench.linear.full import fit
from wm_envs.nuisance import Patch

PERSISTENCE, CONTROL = 0.7, 0.2
"""Of the task's mode."""
TASK = PERSISTENCE**2 + CONTROL
MOST_FUNCTIONS = 100
SIDE = 128
"""So many values of the nuisance are each shown with so many of the task's mode."""


@dataclass(frozen=True)
class NuisanceModes:
    """A colour that is constant in an episode, or else Gaussian modes."""

    palette: int = 0
    predictabilities: tuple[float, ...] = ()

    def functions(self) -> np.ndarray:
        """The predictabilities of those that beat the task's mode."""
        if self.palette:
            return np.ones(self.palette - 1)
        best = theory.harmonics(self.predictabilities, MOST_FUNCTIONS)
        return best[best > TASK]

    def widths(self) -> dict[str, int]:
        """At which the task enters: by the count of functions, and by the linear theory."""
        modes = sum(a > TASK for a in self.predictabilities) or min(self.palette - 1, 3)
        return {"counted_width": len(self.functions()) + 1, "linear_width": modes + 1}


@dataclass(frozen=True)
class HarmonicsSettings:
    losses: ObjectiveSettings = ObjectiveSettings()
    episodes: int = 1_000
    """Episodes of training data."""
    encoder: tuple[int, ...] = (64, 64)
    """The widths of the encoder's hidden layers."""
    predictor: tuple[int, ...] = (64,)
    """The widths of the predictor's hidden layers."""
    batch: int = 2_048
    """Transitions in a batch."""
    training: TrainSettings = TrainSettings(800, 0.06, 20, clip=1.0, soap=True)
    """At a lower rate the encoder stays with the linear features that it finds first."""

    def __post_init__(self) -> None:
        at_least_one(self, "episodes", "batch")


def measure(
    cell: Cell, nuisance: NuisanceModes, width: int, settings: HarmonicsSettings, worker: Worker
) -> dict[str, float]:
    episodes = _record(nuisance, cell.seed, settings.episodes, TRAINING)
    deviation, mean = torch.std_mean(episodes.observations, (0, 1))
    sizes = PixelSettings(width, settings.encoder, settings.predictor, action_scale=1.0)
    torch.manual_seed(cell.seed)
    networks = ColumnNetworks(mean.tolist(), deviation.tolist(), 1, sizes)
    model = objective_of(cell, worker)(networks, settings.losses)
    generator = torch.Generator().manual_seed(cell.seed)
    next_batch = partial(draw_windows, episodes, 2, settings.batch, generator)
    loss = fit(model, next_batch, settings.training, worker)
    held_out = _record(nuisance, cell.seed, SIDE, PROBING).observations[-1]
    grid = held_out[:, None].repeat(1, SIDE, 1)
    grid[..., 0] = held_out[:, 0]
    latents = model.as_rows(model.requires_grad_(False).embed(grid))
    metrics = {"loss": loss, "task_dimensions": task_dimensions(latents)}
    if cell.objective == "jepa" and width <= len(best := np.r_[nuisance.functions(), TASK]):
        metrics["optimal_loss"] = theory.solve("jepa", best, best, width, settings.losses).loss
    return metrics


def task_dimensions(latents: Tensor) -> float:
    """k times the share of their variance that latents (nuisances, scenes, k) have at one nuisance.

    A probe would not do: it reads a value from a trace, which is of no use to a planner.
    """
    within, total = (
        float(own.double().var(-2, correction=0).sum(-1).mean())
        for own in (latents, latents.flatten(0, 1))
    )
    return latents.shape[-1] * within / total if total else 0.0


def _record(nuisance: NuisanceModes, seed: int, count: int, use: int) -> Batch:
    """An observation is the task's mode, and then the nuisance."""
    others = np.sqrt(nuisance.predictabilities)
    system = {
        "variance": np.ones(1 + len(others)),
        "persistence": np.r_[PERSISTENCE, others],
        "control": np.r_[CONTROL, 0 * others],
        "task_weights": np.r_[1, 0 * others],
    }
    envs = ModeEpisodes(system, seed, count, use)
    episodes, modes = envs.record()
    if nuisance.palette:
        colours = Patch("stable", palette=nuisance.palette).sample(count, EPISODE_STEPS, envs.seed)
        modes = torch.cat([modes, torch.from_numpy(colours).transpose(0, 1) / 255], -1)
    return episodes.showing(modes)
