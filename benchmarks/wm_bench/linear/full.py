"""A full form on a system of modes: its training, and what it makes of an episode."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.networks.mlp import Sizes
from wm_agents.networks.vectors import VectorNetworks
from wm_agents.objectives import Objective
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.trainer import TrainSettings, train
from wm_bench.cell import Cell, Worker
from wm_bench.given.user_objectives import objective_of
from wm_bench.linear.data import draw_windows

NO_REWARD = "no-reward"
"""The variant of Dreamer whose reward head has no weight."""
FAINT = 0.01
"""A share of the largest variance."""


@dataclass(frozen=True)
class FullSettings:
    hidden: tuple[int, ...] = (32,)
    """The widths of the predictor's hidden layers."""
    recurrent: int = 16
    """The width of a recurrent predictor's memory."""
    window: int = 6
    """Observations in a training window."""
    batch: int = 128
    """Windows in a batch."""
    training: TrainSettings = TrainSettings(1_000, 0.05, warmup=20, clip=10.0)
    regulariser: str = "sigreg"
    """What keeps full JEPA from collapse: `sigreg`, `vicreg` or `covariance`."""
    fitting_episodes: int = 500
    """Of the training episodes, those on which the planner's model is fitted afterwards."""


def train_full(
    cell: Cell,
    episodes: Batch,
    latent: int,
    losses: ObjectiveSettings,
    settings: FullSettings,
    worker: Worker,
) -> tuple[Objective, float]:
    """The model, frozen and on the CPU, and its final loss.

    It trains on sampled windows, with no ensemble, and so takes any loss.
    """
    sizes = Sizes(latent, episodes.actions.shape[-1], settings.hidden, settings.recurrent, 1.0)
    if cell.form == "full":
        losses = replace(losses, regulariser=settings.regulariser)
    if cell.variant == NO_REWARD:
        losses = replace(losses, reward=0.0)
    networks = VectorNetworks(episodes.observations.shape[-1], sizes)
    model = objective_of(cell, worker)(networks, losses)
    generator = torch.Generator().manual_seed(cell.seed)
    next_batch = partial(draw_windows, episodes, settings.window, settings.batch, generator)
    loss = fit(model, next_batch, settings.training, worker)
    return model.requires_grad_(False), loss


def fit(
    model: Objective, next_batch: Callable[[], Batch], training: TrainSettings, worker: Worker
) -> float:
    """Train with what the worker lends, bring the model back to the CPU, and give its loss."""
    lent = worker.device, worker.progress, worker.log, worker.snapshots()
    loss = train(model, next_batch, training, *lent)
    model.cpu()
    return loss


class Filter:
    """Follows episodes, and gives what a model holds of them: as a rule, its latent.

    A model that decodes its whole state is judged by the decoded observation, since the state also
    holds whatever its memory happens to echo of the actions. Directions in which that hardly varies
    over `episodes` are left out: a read-out would magnify their errors.
    """

    def __init__(self, model: Objective, episodes: Batch) -> None:
        self.model = model
        self.states: Tensor | None = None
        self.directions = torch.eye(episodes.observations.shape[-1])
        if model.filters:
            decoded = self.follow(episodes).observations.flatten(0, 1)
            variances, directions = torch.linalg.eigh(torch.cov(decoded.T))
            self.directions = directions[:, variances >= FAINT * variances[-1]]

    def see(self, observations: Tensor, controls: Tensor | None) -> Tensor:
        """`controls` are the u that led to `observations`, or None at the episodes' start."""
        if not self.model.filters:
            return self.model.retained(observations)
        if self.states is None or controls is None:
            self.states = self.model.encode(observations)
        else:
            expected = self.model.predict(self.states, controls)
            self.states = self.model.correct(expected, observations)
        return self.model.decoder(self.states) @ self.directions

    def follow(self, episodes: Batch) -> Batch:
        """The episodes, with what the model holds in place of each observation."""
        held = map(self.see, episodes.observations, [None, *episodes.actions])
        return Batch(torch.stack([*held]), episodes.actions)
