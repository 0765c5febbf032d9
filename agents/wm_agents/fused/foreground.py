"""`Foreground.images` in one pass, and `Foreground.strongest` by counting in place of sorting."""

import numpy as np
import torch
from torch import Tensor

from wm_agents.fused import kernel

LARGEST = 3 * 255


def scaled_differences(frames: Tensor, background: Tensor, gain: float) -> Tensor:
    """Of uint8 frames (n, size, size, 3) from the background, in float32."""
    result = torch.empty(frames.shape, dtype=torch.float32)
    rows, out = (own.flatten(1).numpy() for own in (frames.contiguous(), result))
    _subtract(rows, background.numpy().ravel(), np.float32(gain), out)
    return result


@kernel
def _subtract(
    frames: np.ndarray, background: np.ndarray, gain: np.float32, out: np.ndarray
) -> None:
    for n in range(len(frames)):
        for i in range(len(background)):
            out[n, i] = np.float32(np.int32(frames[n, i]) - np.int32(background[i])) * gain


def strongest(frames: Tensor, background: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Of uint8 frames (n, size, size, 3), the `count` pixels furthest from the background.

    Returns their differences in levels (n, 3, count) and their indices (n, count). Pixels that do
    not differ at all are given as pixel 0, with a difference of 0.
    """
    differences = torch.zeros(len(frames), 3, count)
    indices = torch.zeros(len(frames), count, dtype=torch.int32)
    flat = frames.contiguous().flatten(1).numpy()
    _select(flat, background.flatten().numpy(), differences.numpy(), indices.numpy())
    return differences, indices


@kernel
def _select(
    frames: np.ndarray, background: np.ndarray, differences: np.ndarray, indices: np.ndarray
) -> None:
    count, pixels = indices.shape[1], len(background) // 3
    gaps = np.empty(3 * pixels, np.int16)
    scores, found = np.zeros(-(-pixels // 4) * 4, np.int16), np.empty(pixels + 4, np.int32)
    fours, tally = scores.view(np.int64), np.empty(LARGEST + 1, np.int32)
    for n in range(len(frames)):
        frame = frames[n]
        for i in range(len(gaps)):
            gaps[i] = abs(np.int16(frame[i]) - background[i])
        for i in range(pixels):
            scores[i] = gaps[3 * i] + gaps[3 * i + 1] + gaps[3 * i + 2]
        differing = 0
        for four in range(len(fours)):
            if fours[four]:  # Most of a frame is background, and is passed four pixels at a time.
                for i in range(4 * four, 4 * four + 4):
                    found[differing] = i
                    differing += scores[i] > 0
        # The pixels above `least` are all taken, and `room` of those that equal it.
        least, room = 0, 0
        if differing > count:
            tally[:] = 0
            for i in found[:differing]:
                tally[scores[i]] += 1
            above = differing
            while above > count:
                least += 1
                above -= tally[least]
            room = count - above
        taken = 0
        for i in found[:differing]:
            if scores[i] > least or (scores[i] == least and room > 0):
                room -= scores[i] == least
                indices[n, taken] = i
                for c in range(3):
                    differences[n, c, taken] = np.int16(frame[3 * i + c]) - background[3 * i + c]
                taken += 1
