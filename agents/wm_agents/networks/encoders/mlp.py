"""A projector with batch norm, straight from the pixels."""

from torch import nn

from wm_agents.networks.encoders.spec import EncoderSpec
from wm_agents.networks.images import Flattened, ImageEncoder


def build(spec: EncoderSpec) -> nn.Module:
    return ImageEncoder(spec.foreground, Flattened(), spec.projector(3 * spec.size**2))
