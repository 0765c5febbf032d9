"""What an encoder is built from."""

from dataclasses import dataclass

from torch import nn

from wm_agents.networks.choices import PixelSettings
from wm_agents.networks.foreground import Foreground
from wm_agents.networks.mlp import mlp, projector
from wm_agents.networks.whitening import Standardisation


@dataclass(frozen=True)
class EncoderSpec:
    """For a module from uint8 frames (..., size, size, 3) to float32 (..., width)."""

    settings: PixelSettings
    foreground: Foreground
    size: int
    width: int
    steady: bool
    """Whether to keep the noise of batch statistics out of the latent, for a decoder's sake.

    SIGReg, which judges the batch as a whole, trains far better with plain batch norm.
    """

    def normalise(self, features: int) -> nn.Module:
        return (Standardisation if self.steady else nn.BatchNorm1d)(features)

    def head(self, features: int) -> nn.Module:
        """Batch norm, and then an MLP."""
        return mlp(features, *self.settings.encoder, self.width).insert(0, self.normalise(features))

    def projector(self, features: int) -> nn.Module:
        return projector(features, *self.settings.encoder, self.width, normalise=self.normalise)
