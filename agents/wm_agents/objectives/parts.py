"""What the full forms are built from."""

from typing import Protocol

from torch import Tensor, nn

from wm_agents.networks.mlp import Sizes, mlp
from wm_agents.objectives.base import Decoder, Networks, mean_square


class FullNetworks(Networks, Protocol):
    """Makes the encoders and decoders of the full forms. A full form makes its own predictor."""

    @property
    def sizes(self) -> Sizes: ...

    def gaussian_encoder(self) -> nn.Module:
        """An encoder with 2k outputs, as `gaussian` takes them."""
        ...

    def decoder(self, width: int | None = None) -> Decoder:
        """A decoder with `width` inputs; by default the latent's."""
        ...


class Translator(nn.Module):
    """From a predicted state to the latent that its frame, seen alone, would have.

    Its error is taken on detached values, and so has no say in what the model keeps.
    """

    def __init__(self, sizes: Sizes, memory: int) -> None:
        super().__init__()
        self.latent = sizes.latent
        self.change = mlp(sizes.latent + memory, *sizes.hidden[-2:], sizes.latent)

    def forward(self, states: Tensor) -> Tensor:
        return states[..., : self.latent] + self.change(states)

    def error(self, states: Tensor, latents: Tensor) -> Tensor:
        return mean_square(self(states.detach()) - latents.detach()) / self.latent
