"""A spatial softmax (Levine et al., 2016), then batch norm and an MLP."""

import math

import torch
from torch import Tensor, nn

from wm_agents.networks.encoders.spec import EncoderSpec
from wm_agents.networks.images import ImageEncoder

KEYPOINTS = 12
SHARPNESS = 3.0


def build(spec: EncoderSpec) -> nn.Module:
    return ImageEncoder(spec.foreground, Keypoints(spec.size), spec.head(3 * KEYPOINTS))


class Keypoints(nn.Module):
    """Each map's mean position, and its value there."""

    def __init__(self, size: int) -> None:
        super().__init__()
        stride = math.ceil(size / 18)
        self.maps = nn.Sequential(
            nn.Conv2d(3, 16, 3 * stride, stride, padding=stride),
            nn.SiLU(),
            nn.Conv2d(16, KEYPOINTS, 1),
        )

    def forward(self, images: Tensor) -> Tensor:
        maps = self.maps(images).float()
        weights = (SHARPNESS * maps).flatten(2).softmax(-1).view_as(maps)
        axis = torch.linspace(-1, 1, maps.shape[-1], device=maps.device)
        return torch.cat([(weights * each).sum((2, 3)) for each in (axis, axis[:, None], maps)], 1)
