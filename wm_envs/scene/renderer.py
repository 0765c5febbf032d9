"""Draws a scene's frames and their masks, and has the compositor show a nuisance in them."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from wm_envs import checks
from wm_envs.core.threads import split
from wm_envs.frame import CELLS, GREY
from wm_envs.nuisance import Compositor, of
from wm_envs.nuisance.base import Cover
from wm_envs.nuisance.lookup import Choice
from wm_envs.nuisance.twin import Body

BUILD_BYTES = 24
"""For each pixel, while the background is drawn."""


class SceneRenderer(ABC):
    """Draws batches of scenes at one `size`, a multiple of 18, by default under the grey patch.

    A subclass draws its background once, and its objects over any background that it is given.
    """

    pose_size: int
    """How many of a state's first numbers decide its picture."""
    draw_scenes: Any
    """The kernel: (frames, poses, background)."""
    body: Body | None = None
    """For `twin`. With one, a pose of two numbers must be drawn as the agent alone."""

    def __init__(self, size: int = 252, nuisance: Choice = None) -> None:
        self.size = checks.integer("size", size, CELLS)
        checks.fits_in_memory(f"frames of size {size:,}", BUILD_BYTES * self.size**2)
        self.nuisance = of(nuisance).in_scene(self)
        self.compositor = Compositor(self.size, self.nuisance)
        self.background = np.full((self.size, self.size, 3), GREY, np.uint8)
        self.draw_background(self.background, self.compositor.border.thickness)

    @abstractmethod
    def draw_background(self, frame: np.ndarray, cell: int) -> None:
        """Draw all that never changes into a grey frame, whose border is `cell` pixels wide."""

    def __call__(self, poses: Any, values: Any) -> np.ndarray:
        """Poses (..., ≥ pose_size) and the nuisance's values, as uint8 (..., size, size, 3)."""
        batch, width = np.shape(poses)[:-1], self.pose_size
        poses = checks.array("poses", np.asarray(poses)[..., :width], (*batch, width))
        frames = self.draw(poses.reshape(-1, width), self.compositor.rows(values, batch))
        return frames.reshape(*batch, *self.background.shape)

    def draw(self, poses: np.ndarray, values: np.ndarray, threads: int = 1) -> np.ndarray:
        """The same without checks, for finite float64 poses (n, ·) and values (n, size)."""
        frames = np.empty((len(poses), self.size, self.size, 3), np.uint8)
        split(threads, self._fill, (frames, poses, values))
        return frames

    def cover(self, poses: np.ndarray) -> Cover:
        """The objects are drawn over black and over white, which differ by all that is left."""
        frames = np.empty((2, len(poses), *self.background.shape), np.uint8)
        for own, level in zip(frames, (0, 255), strict=True):
            self.draw_scenes(own, poses, np.full_like(self.background, level))
        dark, light = self.compositor.border.inside(frames)
        return Cover(1 - (light[..., 0] - dark[..., 0]) / np.float32(255), dark)

    def _fill(self, frames: np.ndarray, poses: np.ndarray, values: np.ndarray) -> None:
        compositor, background = self.compositor, self.background
        if behind := compositor.behind:
            frames[...], background = background, background[:0]
            compositor.paint(frames, None, values, slice(behind))
        self.draw_scenes(frames, poses, background)
        cover = self.cover(poses) if self.nuisance.needs_masks else None
        compositor.paint(frames, cover, values, slice(behind, None))
