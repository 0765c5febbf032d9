"""Convolutions that each halve the image, then batch norm and an MLP."""

import math
from itertools import pairwise

from torch import nn

from wm_agents.networks.encoders.request import Request
from wm_agents.networks.images import ImageEncoder
from wm_agents.networks.mlp import mlp


def build(request: Request) -> nn.Module:
    own, body = request.settings, nn.Sequential()
    for inputs, outputs in pairwise((3, *own.channels)):
        body.extend([nn.Conv2d(inputs, outputs, 3, stride=2, padding=1), nn.SiLU()])
    width = own.channels[-1] * math.ceil(request.size / 2 ** len(own.channels)) ** 2
    head = mlp(width, *own.encoder, request.width).insert(0, request.normalise(width))
    return ImageEncoder(request.foreground, body.append(nn.Flatten()), head)
