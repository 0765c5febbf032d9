"""One linear map of all the pixels."""

from torch import nn

from wm_agents.networks.encoders.spec import EncoderSpec
from wm_agents.networks.images import ImageEncoder


def build(spec: EncoderSpec) -> nn.Module:
    head = nn.Linear(3 * spec.size**2, spec.width)
    return ImageEncoder(spec.foreground, nn.Flatten(), head)
