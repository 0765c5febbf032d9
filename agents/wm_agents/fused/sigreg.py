"""SIGReg's statistic. The knots are evenly spaced, so each phasor is the last one, turned."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from wm_agents.fused import kernel


class EppsPulley(torch.autograd.Function):
    """Σ weights × |φ̂ − gaussian|² for phases (..., B) at the first knot, as (...)."""

    @staticmethod
    def forward(ctx: Any, phases: Tensor, gaussian: Tensor, weights: Tensor) -> Tensor:
        rows = phases.detach().reshape(-1, phases.shape[-1])
        statistics, slopes = torch.zeros(len(rows)), torch.zeros(rows.shape)
        tensors = rows.cos(), rows.sin(), gaussian, weights, statistics, slopes
        _integrate(*(tensor.numpy() for tensor in tensors))
        ctx.slopes = slopes.view(phases.shape)
        return statistics.view(phases.shape[:-1])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return gradients[0][..., None] * ctx.slopes, None, None


@kernel
def _integrate(
    cosines: np.ndarray,
    sines: np.ndarray,
    gaussian: np.ndarray,
    weights: np.ndarray,
    statistics: np.ndarray,
    slopes: np.ndarray,
) -> None:
    batch = cosines.shape[1]
    cos, sin = np.empty(batch, np.float32), np.empty(batch, np.float32)
    for row in range(len(cosines)):
        cos[:], sin[:] = 1, 0
        for knot in range(len(weights)):
            real = imaginary = np.float32(0)
            for i in range(batch):
                a, b = cosines[row, i], sines[row, i]
                cos[i], sin[i] = cos[i] * a - sin[i] * b, sin[i] * a + cos[i] * b
                real, imaginary = real + cos[i], imaginary + sin[i]
            miss, lean = real / batch - gaussian[knot], imaginary / batch
            statistics[row] += weights[knot] * (miss * miss + lean * lean)
            scale = 2 * (knot + 1) * weights[knot] / batch
            of_cos, of_sin = np.float32(scale * miss), np.float32(scale * lean)
            for i in range(batch):
                slopes[row, i] += of_sin * cos[i] - of_cos * sin[i]
