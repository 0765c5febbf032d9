"""Convolutions that each halve the image, then batch norm and an MLP."""

import math
from itertools import pairwise

from torch import nn

from wm_agents.networks.encoders.spec import EncoderSpec
from wm_agents.networks.images import ImageEncoder


def build(spec: EncoderSpec) -> nn.Module:
    own, body = spec.settings, nn.Sequential()
    for inputs, outputs in pairwise((3, *own.channels)):
        body.extend([nn.Conv2d(inputs, outputs, 3, stride=2, padding=1), nn.SiLU()])
    width = own.channels[-1] * math.ceil(spec.size / 2 ** len(own.channels)) ** 2
    return ImageEncoder(spec.foreground, body.append(nn.Flatten()), spec.head(width))
