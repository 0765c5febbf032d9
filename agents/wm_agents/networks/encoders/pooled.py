"""A plain CNN in the manner of an image classifier, then a projector with batch norm.

It has convolutions with ReLU, and then a mean over all positions (Lin et al., 2014). Nothing in it
depends on the frame's size or on a scene.
"""

from itertools import pairwise

from torch import Tensor, nn

from wm_agents.networks.encoders.spec import EncoderSpec
from wm_agents.networks.images import ImageEncoder

STEM = 4
"""The first layer's kernel and stride. The others have a kernel of 3, and halve the image where
they add channels."""


class _MeanOverPositions(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        # So the gradient has its channels last, as the images do, and needs no reordering.
        return images.permute(0, 2, 3, 1).mean((1, 2))


def convolutions(channels: tuple[int, ...]) -> nn.Sequential:
    body = nn.Sequential(nn.Conv2d(3, channels[0], STEM, STEM), nn.ReLU(inplace=True))
    for inputs, outputs in pairwise(channels):
        stride = 2 if outputs > inputs else 1
        body.extend([nn.Conv2d(inputs, outputs, 3, stride, padding=1), nn.ReLU(inplace=True)])
    return body


def build(spec: EncoderSpec) -> nn.Module:
    channels = spec.settings.channels
    body = convolutions(channels).append(_MeanOverPositions())
    return ImageEncoder(spec.foreground, body, spec.projector(channels[-1]))
