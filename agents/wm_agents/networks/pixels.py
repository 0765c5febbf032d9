"""The networks of a model that learns from frames."""

from dataclasses import dataclass

from torch import Tensor, nn

from wm_agents.networks.blobs import BlobDecoder
from wm_agents.networks.foreground import Foreground
from wm_agents.networks.mlp import ResidualPredictor
from wm_agents.networks.moments import LocalMoments
from wm_agents.networks.whitening import Whitening
from wm_agents.objectives.base import Decoder


@dataclass(frozen=True)
class PixelSettings:
    """The sizes of the networks. The tuples are widths of hidden layers."""

    latent: int = 8
    encoder: tuple[int, ...] = (128, 128)
    predictor: tuple[int, ...] = (256, 256, 256)
    decoder: tuple[int, ...] = (128, 128)
    action_scale: float = 5.0
    """Brings the data's actions to a deviation of about 1."""


@dataclass(frozen=True)
class PixelNetworks:
    """Local moments, a residual predictor and a decoder of blobs."""

    background: Tensor
    """The median of the training frames, uint8 (size, size, 3)."""
    action_size: int
    settings: PixelSettings

    @property
    def latent(self) -> int:
        return self.settings.latent

    def encoder(self, whitened: bool) -> nn.Module:
        foreground, size = Foreground(self.background), len(self.background)
        moments = LocalMoments(foreground, size, self.latent, self.settings.encoder, whitened)
        return nn.Sequential(moments, Whitening((self.latent,))) if whitened else moments

    def predictor(self) -> nn.Module:
        sizes = self.settings
        return ResidualPredictor(
            sizes.latent, self.action_size, sizes.predictor, sizes.action_scale
        )

    def decoder(self) -> Decoder:
        sizes = self.settings
        foreground = Foreground(self.background)
        return BlobDecoder(foreground, len(self.background), sizes.latent, sizes.decoder)
