"""Regressions on a frozen encoder's latents. They alone may see the true state."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class AffineFit:
    """A least-squares map from inputs (..., n) to targets (..., m)."""

    weight: Tensor
    bias: Tensor

    def __call__(self, inputs: Tensor) -> Tensor:
        return torch.nn.functional.linear(inputs, self.weight, self.bias)


def fit_affine(inputs: Tensor, targets: Tensor, ridge: float = 1e-9) -> AffineFit:
    """The ridge gives an input that never varies a weight of 0."""
    inputs, targets = inputs.flatten(0, -2).double(), targets.flatten(0, -2).double()
    centre = inputs.mean(0)
    centred = inputs - centre
    penalty = ridge * len(inputs) * torch.eye(len(centre), device=inputs.device)
    weight = torch.linalg.solve(centred.T @ centred + penalty, centred.T @ targets).T
    return AffineFit(weight.float().contiguous(), (targets.mean(0) - weight @ centre).float())


def r_squared(predicted: Tensor, targets: Tensor) -> Tensor:
    """The share of each target's variance that is explained, (m,) from two of (..., m)."""
    predicted, targets = predicted.flatten(0, -2), targets.flatten(0, -2)
    return 1 - (predicted - targets).square().mean(0) / targets.var(0, correction=0)


def nonlinear_probe(
    latents: Tensor, targets: Tensor, generator: torch.Generator, features: int = 1024
) -> Tensor:
    """Held-out R² (m,) of a ridge regression on random features of latents (n, k).

    It fits on the first three quarters of the rows, and is scored on the rest.
    """
    standard = (latents - latents.mean(0)) / (latents.std(0) + 1e-6)
    width = latents.shape[-1]
    projection = torch.randn(width, features, generator=generator) / width**0.5
    lifted = torch.relu(standard @ projection + torch.randn(features, generator=generator))
    split = 3 * len(latents) // 4
    fit = fit_affine(lifted[:split], targets[:split], ridge=1e-4)
    return r_squared(fit(lifted[split:]), targets[split:])


def nuisance_share(latents: Tensor) -> float:
    """Of the variance of latents (scenes, draws, k), the share left when the scene is fixed."""
    within = latents.double().var(1).mean(0).sum()
    total = latents.double().var(0).mean(0).sum()
    return float((within / total).clamp(max=1))
