"""Prediction in latent space, with no decoder."""

import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.objectives.base import Objective, mean_square
from wm_agents.objectives.sigreg import sigreg


class JEPA(Objective):
    """Simplified: ‖ẑ − z′‖² + ‖Cov z − I‖². Full, as in LeWorldModel: ‖ẑ − z′‖²/k + w SIGReg(z).

    A mode scores a, so it keeps what is predictable, however small.
    """

    decodes = False

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        latents, predicted, following = self.transitions(batch)
        error = mean_square(predicted - following)
        if self.settings.sigreg is None:
            return {"prediction": error, "covariance": covariance_penalty(latents)}
        window = torch.cat([latents[..., :1, :, :], following], dim=-3)
        return {
            "prediction": error / latents.shape[-1],
            "sigreg": self.settings.sigreg * sigreg(window),
        }


def covariance_penalty(latents: Tensor) -> Tensor:
    """‖Cov z − I‖²_F of latents (..., T, B, k)."""
    samples = latents.flatten(-3, -2)
    centred = samples - samples.mean(-2, keepdim=True)
    covariance = centred.mT @ centred / samples.shape[-2]
    return (covariance - torch.eye(samples.shape[-1], device=samples.device)).square().sum((-2, -1))
