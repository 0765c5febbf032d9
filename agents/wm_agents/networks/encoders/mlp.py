"""A projector with batch norm, straight from the pixels."""

from torch import Tensor, nn

from wm_agents.networks.encoders.spec import EncoderSpec
from wm_agents.networks.images import ImageEncoder


class _Pixels(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 2, 3, 1).flatten(1)  # In the order in which they are stored.


def build(spec: EncoderSpec) -> nn.Module:
    return ImageEncoder(spec.foreground, _Pixels(), spec.projector(3 * spec.size**2))
