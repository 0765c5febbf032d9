"""The frame of three modes m: grey + `LEVELS` × Σ m_j × texture j, rounded and clipped."""

import numpy as np

from wm_envs.core.kernel import kernel
from wm_envs.core.threads import split
from wm_envs.frame import GREY

SIZE = 32
RADIUS = 6.4
CENTRES = ((16, 8), (8, 24), (24, 24))
"""(x, y), on the corners of pixels, so that all three circles have the same pixels."""
LEVELS = 255.0
TINT = (1.0, 0.2, -1.0)
"""Orange for a positive value, and blue for a negative one."""


def _texture(x: int, y: int) -> np.ndarray:
    rows, columns = np.mgrid[:SIZE, :SIZE] + 0.5
    distance = np.hypot(columns - x, rows - y)
    rings = (distance <= RADIUS) * (3 + np.cos(4 * np.pi * distance / RADIUS))
    texture = rings[..., None] * TINT
    return texture / np.linalg.norm(texture)


TEXTURES = np.stack([_texture(*centre) for centre in CENTRES])
"""(3, size, size, 3), orthonormal. So a frame's projection on texture j has mode j's variance."""
OWNERS = abs(TEXTURES).argmax(0).ravel()
"""For each value of a frame, the one mode that it shows."""
GAINS = LEVELS * TEXTURES.sum(0).ravel()


@kernel
def draw(modes: np.ndarray, frames: np.ndarray, owners: np.ndarray, gains: np.ndarray) -> None:
    """Modes (n, 3) into uint8 `frames` (n, size × size × 3)."""
    for i in range(len(modes)):
        for j in range(len(gains)):
            value = GREY + 0.5 + gains[j] * modes[i, owners[j]]
            frames[i, j] = np.uint8(min(max(value, 0.0), 255.0))


def frames_of(modes: np.ndarray, threads: int = 1) -> np.ndarray:
    """float64 modes (..., 3) as uint8 frames (..., size, size, 3)."""
    flat = np.ascontiguousarray(modes).reshape(-1, len(CENTRES))
    frames = np.empty((len(flat), len(GAINS)), np.uint8)
    split(threads, draw, (flat, frames), OWNERS, GAINS, least=64)
    return frames.reshape(*modes.shape[:-1], SIZE, SIZE, 3)
