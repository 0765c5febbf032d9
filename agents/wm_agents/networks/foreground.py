"""What a frame shows beyond the data's median frame."""

import math

import torch
from torch import Tensor, nn

from wm_agents import fused
from wm_agents.fused.foreground import scaled_differences

GAIN = 4 / 255
"""Brings a typical object's difference from the background to about 1."""


def check_frames(frames: Tensor, side: int) -> None:
    if frames.shape[-3:] != (side, side, 3):
        raise ValueError(
            f"this model was built for frames (..., {side}, {side}, 3), but got "
            f"{tuple(frames.shape)}; make the env with size={side}"
        )


class Foreground(nn.Module):
    background: Tensor

    def __init__(self, background: Tensor) -> None:
        """`background` is the median frame, uint8 (size, size, 3)."""
        super().__init__()
        self.register_buffer("background", background.flatten(0, 1).to(torch.int16))

    def forward(self, frames: Tensor) -> Tensor:
        """uint8 frames (n, size, size, 3) as differences (n, rows, 3, columns)."""
        background = self.background.view(frames.shape[1:]).mT.contiguous().float()
        return frames.mT.contiguous().float().sub_(background).mul_(GAIN)

    def images(self, frames: Tensor) -> Tensor:
        """uint8 frames (..., size, size, 3) as differences (n, 3, size, size), channels last."""
        self.check(frames)
        frames = frames.reshape(-1, *frames.shape[-3:])
        if fused.applies(frames) and frames.dtype == torch.uint8:
            return scaled_differences(frames, self.background, GAIN).permute(0, 3, 1, 2)
        background = self.background.view(frames.shape[1:]).float()
        levels = frames.to(torch.float32, copy=True)
        return levels.sub_(background).mul_(GAIN).permute(0, 3, 1, 2)

    def check(self, frames: Tensor) -> None:
        check_frames(frames, math.isqrt(len(self.background)))

    def strongest(self, frames: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Of frames (n, size, size, 3), the `count` pixels that differ most.

        Returns their differences (n, count, 3) and their indices (n, count).
        """
        differences = frames.flatten(1, 2).to(torch.int16).sub_(self.background)
        red, green, blue = differences.abs().unbind(-1)
        indices = (red + green + blue).topk(count, sorted=False).indices
        firsts = differences.shape[1] * torch.arange(len(frames), device=frames.device)[:, None]
        return GAIN * nn.functional.embedding(indices + firsts, differences.flatten(0, 1)), indices
