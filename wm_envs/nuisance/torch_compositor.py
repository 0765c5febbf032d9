"""The compositor and its painters in torch, for batches on a GPU. Importing this loads torch."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from wm_envs.core import streams
from wm_envs.frame import GREY, Border

FIRST, SECOND = (int(multiplier) - 2**64 for multiplier in streams.MULTIPLIERS)
"""As signed numbers."""


class TorchCompositor(nn.Module):
    """Gives what its `Compositor` gives, on the device that it is moved to."""

    def __init__(self, border: Border, paint: nn.Module) -> None:
        super().__init__()
        self.border, self.paint = border, paint

    def forward(self, pictures: Tensor, values: Tensor) -> Tensor:
        """uint8 pictures (..., ·, ·, 3) and the nuisance's values (..., ·), as new frames."""
        batch, shape = pictures.shape[:-3], (self.border.height, self.border.width, 3)
        frames = pictures.new_full((*batch, *shape), GREY)
        self.border.inside(frames).copy_(pictures)
        self.paint(frames.view(-1, *shape), None, self.rows(values, batch))
        return frames

    def rows(self, values: Tensor, batch: torch.Size) -> Tensor:
        """Values that broadcast to a batch of that shape, as `paint` takes them: (n, size)."""
        return values.expand(*batch, -1).reshape(-1, values.shape[-1])


class InsidePainter(nn.Module):
    """Shows a nuisance by its `apply_on_device`."""

    def __init__(self, border: Border, show: Callable[..., Tensor]) -> None:
        super().__init__()
        self.border, self.show = border, show

    def forward(self, frames: Tensor, masks: Tensor | None, values: Tensor) -> None:
        inside = self.border.inside(frames)
        shown = self.show(inside.clone(), masks, values.clone())
        if shown.dtype != torch.uint8 or shown.shape != inside.shape:
            raise ValueError(
                f"apply_on_device must return uint8 frames of shape {tuple(inside.shape)}, "
                f"but returned {shown.dtype} {tuple(shown.shape)}"
            )
        inside.copy_(shown)


class TorchPatchPainter(nn.Module):
    """Paints exactly what a `PatchPainter` with these arrays paints."""

    places: Tensor
    levels: Tensor

    def __init__(self, places: np.ndarray, levels: np.ndarray, noise: bool) -> None:
        super().__init__()
        self.noise = noise
        self.register_buffer("places", torch.from_numpy(places), persistent=False)
        self.register_buffer("levels", torch.from_numpy(levels), persistent=False)

    def forward(self, frames: Tensor, masks: None, values: Tensor) -> None:
        numbers = values[:, None].long()
        colours, pixels = numbers[..., :3], self.places[numbers[:, 0, -1] % len(self.places)]
        if self.noise:
            shifts = 8 * torch.arange(3, device=frames.device)
            keys = (colours << shifts).sum(-1)
            colours = _mix(keys << 32 | pixels)[..., None] >> shifts & 255
        each = torch.arange(len(frames), device=frames.device)[:, None]
        frames.flatten(1, 2)[each, pixels] = self.levels[colours]


def _mix(words: Tensor) -> Tensor:
    """`streams.mix` on int64, whose right shift drags the sign along."""

    def fold(words: Tensor, shift: int) -> Tensor:
        return words ^ (words >> shift & (1 << 64 - shift) - 1)

    return fold(fold(fold(words, 30) * FIRST, 27) * SECOND, 31)
