"""Puts a picture, a nuisance and the border together."""

from typing import TYPE_CHECKING, Any

import numpy as np

from wm_envs.frame import Border
from wm_envs.nuisance import lookup
from wm_envs.nuisance.patch import Patch

if TYPE_CHECKING:
    from torch import nn


class Compositor:
    """Call it on others' pictures. Our scenes are drawn in their border, and need only `paint`.

    `size` is the side of the frames, a multiple of 18. The nuisance is by default the grey patch.
    """

    def __init__(self, size: int, nuisance: lookup.Choice = None) -> None:
        self.border = Border.square(size)
        self.nuisance = lookup.of(nuisance)
        self.paint = self.nuisance.painter(self.border)
        self.dtype = self.nuisance.blank(0).dtype
        """Of the values."""

    def __call__(self, pictures: np.ndarray, values: Any) -> np.ndarray:
        """uint8 pictures (..., ·, ·, 3) and the nuisance's values (..., ·), as new frames."""
        frames = self.border.around(pictures)
        rows = self.rows(values, frames.shape[:-3])
        self.paint(frames.reshape(-1, *frames.shape[-3:]), None, rows)
        return frames

    def rows(self, values: Any, batch: tuple[int, ...]) -> np.ndarray:
        """Values that broadcast to a batch of that shape, as `paint` takes them: (n, size)."""
        rows = np.empty((*batch, self.nuisance.size), self.dtype)
        rows[...] = values
        return rows.reshape(-1, self.nuisance.size)

    def on_device(self) -> "nn.Module | None":
        """The same in torch, which can paint only a patch."""
        from wm_envs.nuisance.torch_compositor import TorchCompositor

        patch = self.nuisance
        return TorchCompositor(self.border, patch) if isinstance(patch, Patch) else None
