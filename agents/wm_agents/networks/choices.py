"""The settings that choose a model's networks, and the kinds that there are to choose from."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from torch import nn

from wm_agents.discovery import defining
from wm_agents.networks.blobs import BlobDecoder
from wm_agents.networks.foreground import Foreground
from wm_agents.networks.images import ImageDecoder
from wm_agents.networks.interface import Decoder
from wm_agents.networks.mlp import Sizes
from wm_agents.networks.painters import Deconvolutions, DensePainter, LinearPainter, PatchPainter
from wm_agents.networks.predictors import AffinePredictor, MotionPredictor, ResidualPredictor
from wm_agents.networks.transformer import HistoryTransformer, TransformerSettings
from wm_agents.settings import at_least_one, check_choice

DECODERS: dict[str, Callable[[Foreground, int, int, "PixelSettings"], Decoder]] = {
    "linear": lambda shown, size, k, own: ImageDecoder(shown, LinearPainter(k, size)),
    "mlp": lambda shown, size, k, own: ImageDecoder(shown, DensePainter(k, size, own.decoder)),
    "blobs": lambda shown, size, k, own: BlobDecoder(shown, size, k, own.decoder),
    "cnn": lambda shown, size, k, own: ImageDecoder(shown, Deconvolutions(k, size, own.channels)),
    "vit": lambda shown, size, k, own: ImageDecoder(
        shown, PatchPainter(k, size, own.patch, own.vit)
    ),
}
PREDICTORS: dict[str, Callable[[Sizes, "PixelSettings"], nn.Module]] = {
    "linear": lambda sizes, own: AffinePredictor(sizes),
    "mlp": lambda sizes, own: ResidualPredictor(sizes),
    "motion": lambda sizes, own: MotionPredictor(sizes),
    "transformer": lambda sizes, own: HistoryTransformer(sizes, own.transformer, own.history),
}
KINDS: dict[str, Collection[str]] = {
    # Only their names, as the encoders are built from these settings.
    "encoder_kind": defining("wm_agents.networks.encoders", "build"),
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
    """The widths of the hidden layers of the decoders `mlp` and `blobs`, or of one of vectors."""
    action_scale: float = 5.0
    """Brings the data's actions to a deviation of about 1."""
    encoder_kind: str = "moments"
    """`conv`, `pooled`, `cnn`, `mlp`, `vit`, `moments`, `keypoints` or `linear`."""
    decoder_kind: str = "blobs"
    """`mlp`, `blobs`, `cnn`, `vit` or `linear`."""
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
    pixel_share: float = 64 / 36**2
    """How much of a frame the moments encoder reads. It must cover all that moves or changes."""
    tint: bool = False
    """Whether the moments encoder gets the frame's mean colour, or sees colours only up to sign."""
    gate_gain: float = 40.0
    """How fast the moments encoder's masks learn to ignore a place."""

    def __post_init__(self) -> None:
        at_least_one(self, "latent", "recurrent", "patch", "history")
        if not 0 < self.pixel_share <= 1:
            raise ValueError(f"pixel_share must be above 0 and at most 1, got {self.pixel_share}")
        for name, valid in KINDS.items():
            check_choice(name, getattr(self, name), valid)
