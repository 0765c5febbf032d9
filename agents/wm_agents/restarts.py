"""Training linear models to their global optimum.

Gradient descent has local optima, which restarts get round. And where scores are negative the
optimum has a rank below k, which a whitened latent cannot reach, so each rank is trained too.
The lowest training loss alone picks the winner.
"""

from dataclasses import dataclass, replace

import torch

from wm_agents.batch import Batch, condense
from wm_agents.networks.linear import LinearNetworks
from wm_agents.objectives import Objective
from wm_agents.objectives.base import ObjectiveSettings
from wm_agents.trainer import Progress, TrainSettings, progress_bar, train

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
    transitions: Batch,
    latent: int,
    losses: ObjectiveSettings,
    training: TrainSettings,
    restarts: int,
    device: torch.device,
    progress: Progress = progress_bar,
) -> LinearFit:
    """Train on `transitions` (T = 1), with every step seeing all of them."""
    batch = condense(transitions).to(device)
    ranks = torch.arange(0 if objective.decodes else latent, latent + 1).repeat(restarts)
    sizes = batch.observations.shape[-1], batch.actions.shape[-1]
    networks = LinearNetworks(*sizes, latent, tuple(ranks.tolist()))
    ensemble = objective(networks, losses)
    train(ensemble, lambda: batch, training, device, progress)
    with torch.no_grad():
        # In training mode the whitening is exact.
        member_losses = ensemble.train().total_loss(batch).cpu()
    best = int(member_losses.argmin())
    model = objective(replace(networks, rank=int(ranks[best])), losses)
    model.load_state_dict({name: value[best] for name, value in ensemble.state_dict().items()})
    missed = member_losses[ranks == ranks[best]] > member_losses[best] + MISS_MARGIN
    return LinearFit(model.eval(), float(member_losses[best]), float(missed.float().mean()))
