"""Frames of any shape, at a model's size."""

import torch
from torch import Tensor
from torch.nn import functional


def resized(frames: Tensor, size: int) -> Tensor:
    """uint8 (n, height, width, 3), stretched and averaged to (n, size, size, 3)."""
    if frames.shape[1:3] == (size, size):
        return frames
    averaged = functional.adaptive_avg_pool2d(frames.permute(0, 3, 1, 2).float(), size)
    return averaged.round().to(torch.uint8).permute(0, 2, 3, 1).contiguous()
