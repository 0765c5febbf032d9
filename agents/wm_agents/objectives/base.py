"""What the objectives share: their parts, and the world model that these make."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

import torch
from torch import Tensor, nn

from wm_agents import theory
from wm_agents.batch import Batch


@dataclass(frozen=True)
class ObjectiveSettings(theory.LossWeights):
    """The theory's constants, and the choices that it does not cover."""

    sigreg: float | None = None
    """JEPA's weight of SIGReg, which then replaces the covariance penalty."""


class Decoder(nn.Module, ABC):
    """From latents to observations."""

    @abstractmethod
    def error(self, latents: Tensor, observations: Tensor) -> Tensor:
        """The mean of ‖D z − x‖² over T and B."""


class Networks(Protocol):
    """Makes an objective's parts.

    Their outputs may have one more leading dimension than their inputs: an ensemble of models,
    trained side by side.
    """

    @property
    def latent(self) -> int:
        """k, the latent's width."""
        ...

    def encoder(self, whitened: bool) -> nn.Module: ...

    def predictor(self) -> nn.Module: ...

    def decoder(self) -> Decoder: ...


class Objective(nn.Module, ABC):
    """A world model together with the loss that trains it."""

    decodes: ClassVar[bool] = True
    """Whether it has a decoder. If so its latent is whitened: Cov z = I."""
    rolls_out: ClassVar[bool] = True
    """Whether the loss ties ẑ to z′. If not, planning needs a predictor fitted afterwards."""

    def __init__(self, networks: Networks, settings: ObjectiveSettings) -> None:
        super().__init__()
        self.networks, self.settings = networks, settings
        self.encoder = networks.encoder(whitened=self.decodes)
        self.predictor = networks.predictor()
        if self.decodes:
            self.decoder = networks.decoder()

    @abstractmethod
    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """The loss's weighted terms by name: scalars, or one value for each member."""

    def total_loss(self, batch: Batch) -> Tensor:
        return torch.stack([*self.loss(batch).values()]).sum(0)

    def encode(self, observations: Tensor) -> Tensor:
        return self.encoder(observations)

    def predict(self, latents: Tensor, actions: Tensor) -> Tensor:
        return self.predictor(latents, actions)

    def transitions(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """z, ẑ and z′, each (..., T, B, k)."""
        latents = self.encode(batch.observations)
        before, after = latents[..., :-1, :, :], latents[..., 1:, :, :]
        return before, self.predict(before, batch.actions), after

    def decoding_error(self, latents: Tensor, observations: Tensor) -> Tensor:
        """‖D z − x‖² / 2σ²"""
        return self.decoder.error(latents, observations) / (2 * self.settings.sigma2)

    def retained(self, observations: Tensor) -> Tensor:
        """What a linear model keeps of observations: the features on which the theory judges it."""
        return self.encode(observations)


def mean_square(values: Tensor) -> Tensor:
    """The mean of ‖·‖² over the T and B of `values` (..., T, B, features)."""
    return (values * values).sum((-3, -2, -1)) / (values.shape[-3] * values.shape[-2])
