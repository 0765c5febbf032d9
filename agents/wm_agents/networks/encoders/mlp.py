"""A projector with batch norm, straight from the pixels."""

from torch import Tensor, nn

from wm_agents.networks.encoders.request import Request
from wm_agents.networks.images import ImageEncoder
from wm_agents.networks.mlp import projector


class _Pixels(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 2, 3, 1).flatten(1)  # In the order in which they are stored.


def build(request: Request) -> nn.Module:
    widths = 3 * request.size**2, *request.settings.encoder, request.width
    head = projector(*widths, normalise=request.normalise)
    return ImageEncoder(request.foreground, _Pixels(), head)
