"""How a patch's colour is shown in a frame. The look sets its variance; `Patch`, its law."""

import numpy as np

from wm_envs import checks, streams
from wm_envs.kernel import kernel

GREY = 128
CELLS = 18
"""The article's frame is this many cells wide. Its border is one cell, and so is its patch."""
CORNERS = ("top-left", "top-right", "bottom-left", "bottom-right")


class Look:
    """The patch lies in the frame's grey border, and never hides the scene.

    Args:
        patch_size: how many cells it runs along the two borders of its corner, from 1 to 18. At 18
            it fills the whole border of a square frame.
        contrast: from 0 to 1, the share of its colour's difference from grey that is shown.
        texture: `colour` is flat. `noise` gives each pixel a colour of its own, as a function of
            the patch's colour, so that all of them change when that does.
        corner: `top-left`, `top-right`, `bottom-left` or `bottom-right`.
    """

    def __init__(
        self,
        patch_size: int = 1,
        contrast: float = 1.0,
        texture: str = "colour",
        corner: str = "top-left",
    ) -> None:
        self.patch_size = checks.integer("patch_size", patch_size, 1, CELLS)
        self.contrast = checks.number("contrast", contrast, 0, 1)
        self.texture = checks.choice("texture", texture, ("colour", "noise", "color"))
        self.corner = checks.choice("corner", corner, CORNERS)

    def pixels(self, height: int, width: int, border: int) -> np.ndarray:
        """The patch's pixels in a frame, as flat indices."""
        covered = np.zeros((height, width), bool)
        covered[: self.patch_size * border, : self.patch_size * border] = True
        covered[border:-border, border:-border] = False
        rows, columns = (-1 if side in self.corner else 1 for side in ("bottom", "right"))
        return np.flatnonzero(covered[::rows, ::columns])

    def levels(self) -> np.ndarray:
        """The value shown for each of the 256 values of a channel."""
        return np.rint(GREY + self.contrast * (np.arange(256) - GREY)).astype(np.uint8)


@kernel
def paint(
    frame: np.ndarray, colour: np.ndarray, pixels: np.ndarray, levels: np.ndarray, noise: bool
) -> None:
    """Paint one frame's patch, given a `Look`'s `pixels` and `levels`."""
    flat = frame.reshape(-1)
    key = np.int64(colour[0]) | np.int64(colour[1]) << 8 | np.int64(colour[2]) << 16
    for pixel in pixels:
        word = streams.mix(np.uint64(key << 32 | pixel)) if noise else np.uint64(key)
        for channel in range(3):
            flat[3 * pixel + channel] = levels[word >> np.uint64(8 * channel) & np.uint64(255)]
