"""The networks of a model that learns from frames, each chosen by a setting."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from wm_agents.networks.blobs import BlobDecoder
from wm_agents.networks.encoders import ENCODERS, Request
from wm_agents.networks.encoders.moments import GATE_GAIN, PIXEL_SHARE
from wm_agents.networks.foreground import Foreground
from wm_agents.networks.images import ImageDecoder
from wm_agents.networks.mlp import AffinePredictor, ResidualPredictor, Sizes
from wm_agents.networks.painters import Deconvolutions, LinearPainter, PatchPainter
from wm_agents.networks.transformer import HistoryTransformer, TransformerSettings
from wm_agents.networks.whitening import WhitenedMeans, Whitening
from wm_agents.objectives.base import Decoder
from wm_agents.settings import at_least_one

DECODERS: dict[str, Callable[[Foreground, int, int, "PixelSettings"], Decoder]] = {
    "linear": lambda shown, size, k, own: ImageDecoder(shown, LinearPainter(k, size)),
    "blobs": lambda shown, size, k, own: BlobDecoder(shown, size, k, own.decoder),
    "cnn": lambda shown, size, k, own: ImageDecoder(shown, Deconvolutions(k, size, own.channels)),
    "vit": lambda shown, size, k, own: ImageDecoder(
        shown, PatchPainter(k, size, own.patch, own.vit)
    ),
}
PREDICTORS: dict[str, Callable[[Sizes, "PixelSettings"], nn.Module]] = {
    "linear": lambda sizes, own: AffinePredictor(sizes),
    "mlp": lambda sizes, own: ResidualPredictor(
        sizes.latent, sizes.action_size, sizes.hidden, sizes.action_scale
    ),
    "transformer": lambda sizes, own: HistoryTransformer(sizes, own.transformer, own.history),
}
KINDS: dict[str, Collection[str]] = {
    "encoder_kind": ENCODERS,
    "decoder_kind": DECODERS,
    "predictor_kind": PREDICTORS,
}


@dataclass(frozen=True)
class PixelSettings:
    """`encoder`, `predictor` and `decoder` are the widths of the hidden layers of their MLPs."""

    latent: int = 8
    encoder: tuple[int, ...] = (128, 128)
    predictor: tuple[int, ...] = (256, 256, 256)
    decoder: tuple[int, ...] = (128, 128)
    action_scale: float = 5.0
    """Brings the data's actions to a deviation of about 1."""
    encoder_kind: str = "moments"
    decoder_kind: str = "blobs"
    predictor_kind: str = "mlp"
    """Of JEPA and the simplified forms. Each other full form has its paper's predictor."""
    recurrent: int = 128
    """The memory of a recurrent predictor."""
    channels: tuple[int, ...] = (32, 64, 64)
    """Of a CNN's layers."""
    patch: int = 6
    """The side of a ViT's patches, in pixels."""
    vit: TransformerSettings = field(default_factory=TransformerSettings)
    transformer: TransformerSettings = field(default_factory=TransformerSettings)
    """The predictor of that kind."""
    history: int = 3
    """The latents that it attends to."""
    whiten: bool = True
    """Whether the means of a Gaussian latent are whitened, so that no dimension falls silent."""
    median: bool = True
    """Whether frames are taken less the data's median frame, or else less a flat grey."""
    pixel_share: float = PIXEL_SHARE
    """How much of a frame the moments encoder reads. It must cover all that moves or changes."""
    tint: bool = False
    """Whether it also gets the frame's mean colour. Without, it sees colours only up to sign."""
    gate_gain: float = GATE_GAIN
    """How fast its masks learn to ignore a place."""

    def __post_init__(self) -> None:
        at_least_one(self, "latent", "recurrent", "patch", "history")
        if not 0 < self.pixel_share <= 1:
            raise ValueError(f"pixel_share must be above 0 and at most 1, got {self.pixel_share}")
        for name, valid in KINDS.items():
            if (kind := getattr(self, name)) not in valid:
                raise ValueError(f"unknown {name} {kind!r}; valid: {', '.join(valid)}")


@dataclass(frozen=True)
class PixelNetworks:
    background: Tensor
    """The median of the training frames, uint8 (size, size, 3)."""
    action_size: int
    settings: PixelSettings

    @property
    def latent(self) -> int:
        return self.settings.latent

    @property
    def sizes(self) -> Sizes:
        own = self.settings
        return Sizes(own.latent, self.action_size, own.predictor, own.recurrent, own.action_scale)

    def encoder(self, whitened: bool) -> nn.Module:
        network = self._encoder(self.latent, steady=whitened)
        return nn.Sequential(network, Whitening((self.latent,))) if whitened else network

    def gaussian_encoder(self) -> nn.Module:
        network = self._encoder(2 * self.latent, steady=True)
        return (
            nn.Sequential(network, WhitenedMeans(self.latent)) if self.settings.whiten else network
        )

    def _encoder(self, width: int, steady: bool) -> nn.Module:
        own = self.settings
        request = Request(own, self._foreground(), len(self.background), width, steady)
        return ENCODERS[own.encoder_kind](request)

    def predictor(self) -> nn.Module:
        return PREDICTORS[self.settings.predictor_kind](self.sizes, self.settings)

    def decoder(self, width: int | None = None) -> Decoder:
        own, size = self.settings, len(self.background)
        return DECODERS[own.decoder_kind](self._foreground(), size, width or self.latent, own)

    def _foreground(self) -> Foreground:
        flat = torch.full_like(self.background, 128)
        return Foreground(self.background if self.settings.median else flat)
