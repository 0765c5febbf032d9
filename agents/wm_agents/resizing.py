"""Frames of any shape, at a model's size."""

import torch
from torch import Tensor
from torch.nn import functional

PIXELS = 2**19
"""That are turned into floats at once. Memory for many more takes longer to get than to fill."""


def resized(frames: Tensor, size: int) -> Tensor:
    """uint8 (n, height, width, 3), stretched and averaged to (n, size, size, 3)."""
    if frames.shape[1:3] == (size, size):
        return frames
    parts = frames.permute(0, 3, 1, 2).split(max(PIXELS // (frames.shape[1] * frames.shape[2]), 1))
    averaged = torch.cat([functional.adaptive_avg_pool2d(own.float(), size) for own in parts])
    return averaged.round().to(torch.uint8).permute(0, 2, 3, 1).contiguous()
