"""Puts a picture, a nuisance and the border together."""

from typing import TYPE_CHECKING, Any

import numpy as np

from wm_envs.frame import Border
from wm_envs.nuisance import keying, lookup
from wm_envs.nuisance.base import Cover, Layer
from wm_envs.nuisance.joined import layout

if TYPE_CHECKING:
    from torch import nn


class Compositor:
    """Call it on others' pictures. Our scenes are drawn in their border, and need only `paint`.

    Args:
        size: the side of our own frames, a multiple of 18, or the border of any others.
        nuisance: by default the grey patch.
        median: the pictures' median. What differs from it is taken to be the task.
    """

    def __init__(
        self, size: int | Border, nuisance: lookup.Choice = None, median: np.ndarray | None = None
    ) -> None:
        self.border = size if isinstance(size, Border) else Border.square(size)
        self.nuisance, self.median = lookup.of(nuisance), median
        self.dtype = self.nuisance.blank(0).dtype
        """Of the values."""
        self.layers = [
            (part.painter(self.border), columns, dtype)
            for part, columns, dtype in layout(self.nuisance)
        ]
        self.behind = sum(part.layer < Layer.OBJECTS for part in self.nuisance.parts)
        """How many of the layers lie behind the task's objects."""

    def __call__(
        self, pictures: np.ndarray, values: Any, masks: np.ndarray | None = None
    ) -> np.ndarray:
        """uint8 pictures (..., ·, ·, 3) and the nuisance's values (..., ·), as new frames."""
        if masks is None and self.nuisance.keyed:
            if self.median is None:
                raise ValueError(f"{self.nuisance.name} needs masks, and these pictures have none")
            masks = keying.masks(pictures, self.median)
        frames = self.border.around(pictures)
        cover = None if masks is None else Cover(masks.reshape(-1, *masks.shape[-2:]))
        rows = self.rows(values, frames.shape[:-3])
        self.paint(frames.reshape(-1, *frames.shape[-3:]), cover, rows)
        return frames

    def paint(
        self,
        frames: np.ndarray,
        cover: Cover | None,
        values: np.ndarray,
        which: slice = slice(None),
    ) -> None:
        """Those layers, into contiguous frames (n, ·, ·, 3)."""
        for painter, columns, dtype in self.layers[which]:
            painter(frames, cover, np.ascontiguousarray(values[:, columns], dtype))

    def rows(self, values: Any, batch: tuple[int, ...]) -> np.ndarray:
        """Values that broadcast to a batch of that shape, as `paint` takes them: (n, size)."""
        rows = np.empty((*batch, self.nuisance.size), self.dtype)
        rows[...] = values
        return rows.reshape(-1, self.nuisance.size)

    def on_device(self) -> "nn.Module | None":
        """The same in torch, unless the nuisance can be shown only with numpy, as a user's is."""
        from wm_envs.nuisance.torch_compositor import TorchCompositor, can_show

        return TorchCompositor(self) if can_show(self.nuisance) else None
