"""Prediction in latent space, with no decoder."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.device import full_precision
from wm_agents.erasing.mask import Mask
from wm_agents.networks.interface import FullNetworks, mean_square
from wm_agents.objectives.base import Listing, Objective, ObjectiveSettings
from wm_agents.objectives.remedies import InverseDynamics
from wm_agents.objectives.sigreg import sigreg

PUBLISHED_SIGREG = 0.09
BESIDE_STILL_THINGS = 10.0
"""The weight of inverse dynamics, if a mask shows still things."""
VICREG_COVARIANCE = 1 / 25
"""VICReg weighs invariance, variance and covariance as 25, 25 and 1."""


class JEPA(Objective):
    """The error of ẑ, with no stop-gradient, plus a term against collapse. By `regulariser`:

    - `covariance`, the simplified form: ‖ẑ − z′‖² + ‖Cov z − I‖²
    - `sigreg`, as in LeWorldModel (Maes et al., 2026): ‖ẑ − z′‖²/k + w SIGReg(z)
    - `vicreg` (Bardes et al., 2022): ‖ẑ − z′‖²/k + Σ max(0, 1 − std z_i)/k + Σ_i≠j Cov(z)²_ij/25k

    A mode scores a, so it keeps what is predictable, however small. The setting `inverse` adds a
    remedy for that.
    """

    decodes = False
    _may_add_inverse = False
    """A subclass that builds its own parts could not load the weights of one."""

    def build(self, networks: Any) -> None:
        super().build(networks)
        if self.settings.inverse:
            if not hasattr(networks, "sizes"):
                raise ValueError("inverse needs neural networks, not linear maps")
            self.inverse = InverseDynamics(networks.sizes)
        self._may_add_inverse = True

    def fit_eraser(self, next_batch: Callable[[], Batch], transitions: int) -> None:
        """A still thing that the mask keeps, such as a door, would trap JEPA as a patch does."""
        super().fit_eraser(next_batch, transitions)
        is_free = self._may_add_inverse and not hasattr(self, "inverse")
        if is_free and isinstance(mask := self._eraser, Mask) and mask.obstacles.any():
            self.settings = replace(self.settings, inverse=BESIDE_STILL_THINGS)
            sizes = cast(FullNetworks, self.networks).sizes
            self.inverse = InverseDynamics(sizes).to(mask.obstacles.device)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        settings = self.settings
        latents, predicted, following = map(self.as_rows, self.transitions(batch))
        window = torch.cat([latents[..., :1, :, :], following], dim=-3)
        terms = self._own_terms(window, mean_square(predicted - following))
        if settings.inverse:
            terms["inverse"] = settings.inverse * self.inverse(following - latents, batch.actions)
        return terms

    def _own_terms(self, window: Tensor, error: Tensor) -> dict[str, Tensor]:
        settings = self.settings
        regulariser = regulariser_of(settings)
        if regulariser == "covariance":
            return {"prediction": error, "covariance": covariance_penalty(window[..., :-1, :, :])}
        terms = {"prediction": error / window.shape[-1]}
        if regulariser == "vicreg":
            return terms | vicreg(window)
        weight = PUBLISHED_SIGREG if settings.sigreg is None else settings.sigreg
        return terms | {"sigreg": weight * sigreg(window, settings.directions)}


def regulariser_of(settings: ObjectiveSettings) -> str:
    return settings.regulariser or ("covariance" if settings.sigreg is None else "sigreg")


def covariance_penalty(latents: Tensor) -> Tensor:
    """‖Cov z − I‖²_F of latents (..., T, B, k)."""
    identity = torch.eye(latents.shape[-1], device=latents.device)
    return (_covariance(latents.flatten(-3, -2)) - identity).square().sum((-2, -1))


def vicreg(latents: Tensor) -> dict[str, Tensor]:
    """VICReg's two terms for latents (..., T, B, k), taken over the batch at each step."""
    covariance = _covariance(latents, correction=1)
    variances = covariance.diagonal(dim1=-2, dim2=-1)
    off_diagonal = covariance.square().sum(-1) - variances.square()
    return {
        "variance": torch.relu(1 - (variances + 1e-4).sqrt()).mean((-2, -1)),
        "covariance": VICREG_COVARIANCE * off_diagonal.mean((-2, -1)),
    }


def _covariance(samples: Tensor, correction: int = 0) -> Tensor:
    with full_precision(samples.device):
        centred = samples.float() - samples.float().mean(-2, keepdim=True)
        return centred.mT @ centred / (samples.shape[-2] - correction)


OBJECTIVE = Listing("JEPA", JEPA, is_full=lambda settings: regulariser_of(settings) != "covariance")
