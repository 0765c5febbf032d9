"""SIGReg (Balestriero and LeCun, 2025): a test of whether latents are N(0, I), used as a loss."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

from wm_agents import fused
from wm_agents.device import full_precision
from wm_agents.fused.sigreg import EppsPulley


def sigreg(latents: Tensor, directions: int = 32, knots: int = 17) -> Tensor:
    """The Epps-Pulley statistic of latents (..., T, B, k), averaged over steps and directions.

    It is B ∫ |φ̂(t) − e^(−t²/2)|² e^(−t²/2) dt over [−3, 3], by the trapezoid rule, where φ̂ is the
    batch's characteristic function along a random direction.
    """
    device = latents.device
    with full_precision(device):
        t, gaussian, weights = (_kept_rule if fused.applies(latents) else _rule)(knots, device)
        axes = torch.randn(latents.shape[-1], directions, 1, device=device)
        axes = axes / axes.norm(dim=0)
        if fused.applies(latents):
            return EppsPulley.apply(latents.float(), (t[0] * axes[..., 0]).T, gaussian, weights)
        phasor = _MeanPhasor.apply(latents.float() @ (axes * t).flatten(1))
        real, imaginary = (part.unflatten(-1, (directions, -1)) for part in phasor)
        statistic = ((real - gaussian).square() + imaginary.square()) @ weights
        return latents.shape[-2] * statistic.mean((-2, -1))


def _rule(knots: int, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The knots t, e^(−t²/2), and the weights. The integrand is even, and 0 at t = 0."""
    t = torch.linspace(0, 3, knots, device=device)[1:]
    gaussian = torch.exp(-t.square() / 2)
    weights = 2 * t[0] * gaussian
    weights[-1] /= 2
    return t, gaussian, weights


_kept_rule = cache(_rule)


class _MeanPhasor(torch.autograd.Function):
    """The means of cos and sin over the batch. Autograd would compute each of them twice."""

    @staticmethod
    def forward(ctx: Any, phases: Tensor) -> tuple[Tensor, Tensor]:
        cos, sin = phases.cos(), phases.sin()
        ctx.save_for_backward(cos, sin)
        return cos.mean(-2), sin.mean(-2)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        cos, sin = ctx.saved_tensors
        of_cos, of_sin = (gradient.unsqueeze(-2) / cos.shape[-2] for gradient in gradients)
        return (cos * of_sin).addcmul_(sin, of_cos, value=-1)
