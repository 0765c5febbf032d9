"""A plain CNN whose last map is flattened, as DQN's is (Mnih et al., 2015), then a projector.

It is `pooled` without the mean over positions, and so knows where in the frame each thing is.
"""

import torch
from torch import nn

from wm_agents.networks.encoders.pooled import convolutions
from wm_agents.networks.encoders.spec import EncoderSpec
from wm_agents.networks.images import Flattened, ImageEncoder


def build(spec: EncoderSpec) -> nn.Module:
    body = convolutions(spec.settings.channels).append(Flattened())
    width = body(torch.zeros(1, 3, spec.size, spec.size)).shape[1]
    return ImageEncoder(spec.foreground, body, spec.projector(width))
