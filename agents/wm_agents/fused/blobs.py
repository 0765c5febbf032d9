"""The error of `BlobDecoder`, and its gradient. A blob is painted only on the rows it reaches."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wm_agents.fused import kernel

LANES = 32
"""Rows are padded to a multiple of this, so that a loop along one is all vector code."""


class BlobError(torch.autograd.Function):
    """Σ ‖D z − x‖² over n frames."""

    @staticmethod
    def forward(
        ctx: Any,
        blobs: Tensor,
        axis: Tensor,
        frames: Tensor,
        background: Tensor,
        gain: float,
        floor: float,
    ) -> Tensor:
        """`blobs` (n, blobs, 6) are x, y, sharpness and colour, and x is gain × (frame −
        background). A profile ends where its exponent falls below `floor`."""
        ctx.slopes = torch.zeros(blobs.shape)
        images = frames.contiguous().flatten(2), background.view(len(axis), -1)
        arrays = (tensor.numpy() for tensor in (blobs.detach(), axis, *images, ctx.slopes))
        arguments: list[Any] = [*arrays, np.float32(gain), np.float32(floor)]
        return torch.tensor(_error(*arguments))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return 2 * gradients[0] * ctx.slopes, *[None] * 5


@kernel
def _error(
    blobs: np.ndarray,
    axis: np.ndarray,
    frames: np.ndarray,
    background: np.ndarray,
    slopes: np.ndarray,
    gain: np.float32,
    floor: np.float32,
) -> float:
    """`slopes` gets half of the gradient."""
    size, count, total = len(axis), blobs.shape[1], 0.0
    width = -(-3 * size // LANES) * LANES
    across, down = np.empty((count, size), np.float32), np.empty((count, size), np.float32)
    misses, stripes = np.zeros((size, width), np.float32), np.zeros((count, width), np.float32)
    of_stripe = np.empty(width, np.float32)
    for n in range(len(blobs)):
        for row in range(size):
            for i in range(3 * size):
                misses[row, i] = gain * np.float32(background[row, i] - frames[n, row, i])
        for b in range(count):
            blob = blobs[n, b]
            _profile(axis, blob[0], blob[2], floor, across[b])
            _profile(axis, blob[1], blob[2], floor, down[b])
            for column in range(size):
                for c in range(3):
                    stripes[b, 3 * column + c] = across[b, column] * blob[3 + c]
            for row in range(size):
                height = down[b, row]
                if height != 0:
                    for i in range(width):
                        misses[row, i] += height * stripes[b, i]
        flat, square = misses.reshape(-1), np.float32(0)
        for i in range(len(flat)):
            square += flat[i] * flat[i]
        total += float(square)
        for b in range(count):
            blob, slope = blobs[n, b], slopes[n, b]
            of_stripe[:] = 0
            for row in range(size):
                height = down[b, row]
                if height != 0:
                    of_height = np.float32(0)
                    for i in range(width):
                        of_height += misses[row, i] * stripes[b, i]
                        of_stripe[i] += height * misses[row, i]
                    offset = axis[row] - blob[1]
                    slope[1] -= 2 * blob[2] * offset * height * of_height
                    slope[2] += offset * offset * height * of_height
            for column in range(size):
                height = across[b, column]
                if height != 0:
                    of_height = np.float32(0)
                    for c in range(3):
                        of_height += of_stripe[3 * column + c] * blob[3 + c]
                        slope[3 + c] += of_stripe[3 * column + c] * height
                    offset = axis[column] - blob[0]
                    slope[0] -= 2 * blob[2] * offset * height * of_height
                    slope[2] += offset * offset * height * of_height
    return total


@kernel
def _profile(
    axis: np.ndarray,
    centre: np.float32,
    sharpness: np.float32,
    floor: np.float32,
    heights: np.ndarray,
) -> None:
    for i in range(len(axis)):
        exponent = sharpness * (axis[i] - centre) * (axis[i] - centre)
        heights[i] = 0 if exponent < floor else math.exp(exponent)
