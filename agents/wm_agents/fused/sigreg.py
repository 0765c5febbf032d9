"""SIGReg's statistic. The knots are evenly spaced, so each phasor is the last one, turned."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from wm_agents.fused import kernel


class EppsPulley(torch.autograd.Function):
    """B Σ weights × |φ̂ − gaussian|² for latents (..., T, B, k), averaged over T and directions.

    `axes` (directions, k) take a latent to its phases at the first knot.
    """

    @staticmethod
    def forward(
        ctx: Any, latents: Tensor, axes: Tensor, gaussian: Tensor, weights: Tensor
    ) -> Tensor:
        phases = axes @ latents.mT
        *leading, steps, directions, batch = phases.shape
        cosines, sines = (own.numpy().reshape(-1, batch) for own in (phases.cos(), phases.sin()))
        statistics, slopes = np.zeros(len(sines), np.float32), np.zeros_like(sines)
        _integrate(cosines, sines, gaussian.numpy(), weights.numpy(), statistics, slopes)
        ctx.axes, ctx.slopes = axes, torch.from_numpy(slopes.reshape(phases.shape))
        ctx.count = steps * directions
        return batch * torch.from_numpy(statistics.reshape(*leading, steps, -1)).mean((-2, -1))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None, None]:
        scales = (gradients[0] * ctx.slopes.shape[-1] / ctx.count)[..., None, None, None]
        return (ctx.axes.T @ (scales * ctx.slopes)).mT, None, None, None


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
