"""Training linear models to their global optimum.

Gradient descent has local optima, which restarts get round. And where scores are negative the
optimum has a rank below k, which a whitened latent cannot reach, so each rank is trained too.
The lowest training loss alone picks the winner.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from wm_agents.batch import Batch
from wm_agents.curves import Progress
from wm_agents.networks.linear import LinearNetworks
from wm_agents.objectives import Objective
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.snapshots import Snapshots
from wm_agents.trainer import TrainSettings, train

MISS_MARGIN = 1e-3
"""A restart whose loss is this far above the best one's has missed the optimum."""


@dataclass(frozen=True)
class LinearFit:
    model: Objective
    """On the CPU, in eval mode."""
    loss: float
    miss_rate: float
    """The share of the restarts, at the best rank, that ended in a worse optimum."""


def fit_linear(
    objective: type[Objective],
    datasets: Sequence[Batch],
    latent: int,
    losses: ObjectiveSettings,
    training: TrainSettings,
    restarts: int,
    device: torch.device,
    progress: Progress,
    snapshots: Snapshots | None = None,
) -> list[LinearFit]:
    """A model for each of `datasets`, all trained side by side.

    Those are of one shape and from `batch.condense`, so every step sees all their transitions.
    """
    ranks = torch.arange(0 if objective.decodes else latent, latent + 1).repeat(restarts)
    batch, own_data = datasets[0], len(datasets) > 1
    if own_data:
        parts = zip(*datasets, strict=True)
        batch = Batch(*(torch.stack(part, 2).repeat_interleave(len(ranks), 2) for part in parts))
    batch = batch.to(device)
    sizes = batch.observations.shape[-1], batch.actions.shape[-1]
    networks = LinearNetworks(*sizes, latent, tuple(ranks.tolist() * len(datasets)), own_data)
    ensemble = objective(networks, losses)
    train(ensemble, lambda: batch, training, device, progress, snapshots=snapshots)
    with torch.no_grad():
        # In training mode the whitening is exact.
        all_losses = ensemble.train().total_loss(batch).cpu().view(len(datasets), -1)
    weights, fits = ensemble.state_dict(), []
    for number, member_losses in enumerate(all_losses):
        best = int(member_losses.argmin())
        model = objective(LinearNetworks(*sizes, latent, int(ranks[best])), losses)
        member = number * len(ranks) + best
        model.load_state_dict({name: value[member] for name, value in weights.items()})
        missed = member_losses[ranks == ranks[best]] > member_losses[best] + MISS_MARGIN
        miss_rate = float(missed.float().mean())
        fits.append(LinearFit(model.eval(), float(member_losses[best]), miss_rate))
    return fits
