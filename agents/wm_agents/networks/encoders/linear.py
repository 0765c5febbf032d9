"""One linear map of all the pixels."""

from torch import nn

from wm_agents.networks.encoders.request import Request
from wm_agents.networks.images import ImageEncoder


def build(request: Request) -> nn.Module:
    head = nn.Linear(3 * request.size**2, request.width)
    return ImageEncoder(request.foreground, nn.Flatten(), head)
