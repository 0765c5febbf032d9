"""The networks of a model that learns from frames, each chosen by a setting."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from wm_agents.networks.blobs import BlobDecoder
from wm_agents.networks.encoders import ENCODERS, Request
from wm_agents.networks.encoders.moments import GATE_GAIN, PIXEL_SHARE
from wm_agents.networks.foreground import Foreground
from wm_agents.networks.images import ImageDecoder, ImageEncoder
from wm_agents.networks.mlp import AffinePredictor, MotionPredictor, ResidualPredictor, Sizes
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
    "motion": lambda sizes, own: MotionPredictor(sizes),
    "transformer": lambda sizes, own: HistoryTransformer(sizes, own.transformer, own.history),
}
KINDS: dict[str, Collection[str]] = {
    "encoder_kind": ENCODERS,
    "decoder_kind": DECODERS,
    "predictor_kind": PREDICTORS,
}


@dataclass(frozen=True)
class PixelSettings:
    latent: int = 8
    """The latent's width."""
    encoder: tuple[int, ...] = (128, 128)
    """The widths of the hidden layers of the MLP at the encoder's end."""
    predictor: tuple[int, ...] = (256, 256, 256)
    """The widths of the predictor's hidden layers."""
    decoder: tuple[int, ...] = (128, 128)
    """The widths of the hidden layers of the decoder `blobs`, or of one of vectors."""
    action_scale: float = 5.0
    """Brings the data's actions to a deviation of about 1."""
    encoder_kind: str = "moments"
    """`pooled`, `cnn`, `mlp`, `vit`, `moments`, `keypoints` or `linear`."""
    decoder_kind: str = "blobs"
    """`blobs`, `cnn`, `vit` or `linear`."""
    predictor_kind: str = "mlp"
    """`mlp`, `motion`, `transformer` or `linear`. A full form other than JEPA has its paper's."""
    recurrent: int = 128
    """The width of a recurrent predictor's memory."""
    channels: tuple[int, ...] = (32, 64, 64)
    """The channels of each of a CNN's layers."""
    patch: int = 6
    """The side of a ViT's patches, in pixels."""
    vit: TransformerSettings = field(default_factory=TransformerSettings)
    transformer: TransformerSettings = field(default_factory=TransformerSettings)
    """The predictor of that kind."""
    history: int = 3
    """The latents that a Transformer predictor attends to."""
    whiten: bool = True
    """Whether the means of a Gaussian latent are whitened, so that no dimension falls silent."""
    median: bool = True
    """Whether frames are taken less the data's median frame, or else less a flat grey."""
    pixel_share: float = PIXEL_SHARE
    """How much of a frame the moments encoder reads. It must cover all that moves or changes."""
    tint: bool = False
    """Whether the moments encoder gets the frame's mean colour, or sees colours only up to sign."""
    gate_gain: float = GATE_GAIN
    """How fast the moments encoder's masks learn to ignore a place."""

    def __post_init__(self) -> None:
        at_least_one(self, "latent", "recurrent", "patch", "history")
        if not 0 < self.pixel_share <= 1:
            raise ValueError(f"pixel_share must be above 0 and at most 1, got {self.pixel_share}")
        for name, valid in KINDS.items():
            if (kind := getattr(self, name)) not in valid:
                raise ValueError(f"unknown {name} {kind!r}; valid: {', '.join(valid)}")


class ChosenNetworks(ABC):
    """What follows from the settings, whatever is observed."""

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

    def predictor(self) -> nn.Module:
        return PREDICTORS[self.settings.predictor_kind](self.sizes, self.settings)

    @abstractmethod
    def decoder(self, width: int | None = None) -> Decoder: ...

    @abstractmethod
    def _encoder(self, width: int, steady: bool) -> nn.Module: ...


@dataclass(frozen=True)
class PixelNetworks(ChosenNetworks):
    background: Tensor
    """The median of the training frames, uint8 (size, size, 3)."""
    action_size: int
    settings: PixelSettings

    def __post_init__(self) -> None:
        if (shape := tuple(self.background.shape)) != (self.size, self.size, 3):
            raise ValueError(
                f"our networks take square RGB frames, got {shape}. A world made of your env, "
                "with --world or wm_bench.GymWorld, stretches its frames to fit"
            )

    @property
    def size(self) -> int:
        """The side of a frame."""
        return len(self.background)

    def from_images(self, network: nn.Module) -> nn.Module:
        """An encoder of frames, made of a network from floats (n, 3, size, size) to (n, k)."""
        return ImageEncoder(self._foreground(), network, nn.Identity())

    def _encoder(self, width: int, steady: bool) -> nn.Module:
        own = self.settings
        request = Request(own, self._foreground(), self.size, width, steady)
        return ENCODERS[own.encoder_kind](request)

    def decoder(self, width: int | None = None) -> Decoder:
        own = self.settings
        return DECODERS[own.decoder_kind](self._foreground(), self.size, width or self.latent, own)

    def _foreground(self) -> Foreground:
        flat = torch.full_like(self.background, 128)
        return Foreground(self.background if self.settings.median else flat)
