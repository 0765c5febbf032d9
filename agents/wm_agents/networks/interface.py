"""What an objective may ask of its networks, whatever they observe."""

from abc import ABC, abstractmethod
from typing import Protocol

from torch import Tensor, nn

from wm_agents.networks.mlp import Sizes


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

    @property
    def action_size(self) -> int:
        """m, the numbers that a predictor gets as its action."""

    def encoder(self, whitened: bool) -> nn.Module: ...

    def predictor(self) -> nn.Module: ...

    def decoder(self) -> Decoder: ...


class FullNetworks(Networks, Protocol):
    """Makes the encoders and decoders of the full forms. A full form makes its own predictor."""

    @property
    def sizes(self) -> Sizes: ...

    def gaussian_encoder(self) -> nn.Module:
        """An encoder with 2k outputs, as `gaussian` takes them."""

    def decoder(self, width: int | None = None) -> Decoder:
        """A decoder with `width` inputs; by default the latent's."""


def mean_square(values: Tensor) -> Tensor:
    """The mean of ‖·‖² over the T and B of `values` (..., T, B, features)."""
    return (values * values).sum((-3, -2, -1)) / (values.shape[-3] * values.shape[-2])


def check_flat(states: Tensor, actions: Tensor) -> None:
    """For a predictor with a memory, which lies beside a latent that is one row."""
    if states.ndim != actions.ndim:
        raise ValueError(
            "this predictor has a memory, and so needs a latent that is a vector; flatten yours, "
            "or set networks.predictor_kind=mlp"
        )
