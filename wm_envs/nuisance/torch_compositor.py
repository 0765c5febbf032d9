"""The border and the patch in torch, for batches on a GPU. Importing this loads torch."""

import torch
from torch import Tensor, nn

from wm_envs.core import streams
from wm_envs.frame import GREY, Border
from wm_envs.nuisance.patch import Patch

FIRST, SECOND = (int(multiplier) - 2**64 for multiplier in streams.MULTIPLIERS)
"""As signed numbers."""


class TorchCompositor(nn.Module):
    """Gives what its `Compositor` gives, on the device that it is moved to."""

    places: Tensor
    levels: Tensor

    def __init__(self, border: Border, patch: Patch) -> None:
        super().__init__()
        self.border, self.noise = border, patch.noise
        self.register_buffer("places", torch.from_numpy(patch.places(border)), persistent=False)
        self.register_buffer("levels", torch.from_numpy(patch.levels), persistent=False)

    def forward(self, pictures: Tensor, values: Tensor) -> Tensor:
        """uint8 pictures (..., ·, ·, 3) and the patch's values (..., ·), as new frames."""
        frames = pictures.new_full((*pictures.shape[:-3], *self.border[:2], 3), GREY)
        self.border.inside(frames).copy_(pictures)
        return self.paint(frames, values)

    def paint(self, frames: Tensor, values: Tensor) -> Tensor:
        """Into contiguous frames (..., ·, ·, 3), which it returns."""
        numbers = values.expand(*frames.shape[:-3], -1).reshape(-1, 1, values.shape[-1]).long()
        colours, pixels = numbers[..., :3], self.places[numbers[:, 0, -1] % len(self.places)]
        if self.noise:
            shifts = 8 * torch.arange(3, device=frames.device)
            keys = (colours << shifts).sum(-1)
            colours = _mix(keys << 32 | pixels)[..., None] >> shifts & 255
        each = torch.arange(len(numbers), device=frames.device)[:, None]
        frames.view(-1, *frames.shape[-3:]).flatten(1, 2)[each, pixels] = self.levels[colours]
        return frames


def _mix(words: Tensor) -> Tensor:
    """`streams.mix` on int64, whose right shift drags the sign along."""

    def fold(words: Tensor, shift: int) -> Tensor:
        return words ^ (words >> shift & (1 << 64 - shift) - 1)

    return fold(fold(fold(words, 30) * FIRST, 27) * SECOND, 31)
