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
    lifted, split = _lift(latents, generator, features)[1], 3 * len(latents) // 4
    fit = fit_affine(lifted[:split], targets[:split], ridge=1e-4)
    return r_squared(fit(lifted[split:]), targets[split:])


def tuned_probe(
    latents: Tensor, targets: Tensor, generator: torch.Generator, features: int = 1024
) -> Tensor:
    """`nonlinear_probe` for latents that may be wide and few.

    It also gets the latents themselves, and each target's ridge is chosen by leaving out one of
    the fitted rows at a time.
    """
    standard, lifted = _lift(latents, generator, features)
    parts = [part / part.shape[1] ** 0.5 for part in (standard, lifted)]
    inputs, split = torch.cat(parts, 1).double(), 3 * len(latents) // 4
    inputs, targets = (own - own[:split].mean(0) for own in (inputs, targets.double()))
    left, values, right = torch.linalg.svd(inputs[:split], full_matrices=False)
    along = left.T @ targets[:split]
    kept = values**2 / (values**2 + split * torch.logspace(-9, 1, 21).double()[:, None])
    errors = targets[:split] - left @ (kept[..., None] * along)
    leverage = kept @ left.square().T + 1 / split
    best = (errors / (1 - leverage[..., None])).square().sum(1).nan_to_num(torch.inf).argmin(0)
    weight = right.T @ (kept[best].T * along / values.clamp(min=1e-30)[:, None])
    return r_squared(inputs[split:] @ weight, targets[split:])


def _lift(latents: Tensor, generator: torch.Generator, features: int) -> tuple[Tensor, Tensor]:
    """The standardised latents, and random features of those."""
    standard = (latents - latents.mean(0)) / (latents.std(0) + 1e-6)
    width = latents.shape[-1]
    projection = torch.randn(width, features, generator=generator) / width**0.5
    return standard, torch.relu(standard @ projection + torch.randn(features, generator=generator))


def nuisance_share(latents: Tensor) -> float:
    """Of the variance of latents (scenes, draws, k), the share left when the scene is fixed."""
    within = latents.double().var(1).mean(0).sum()
    total = latents.double().var(0).mean(0).sum()
    return float((within / total).clamp(max=1)) if within else 0.0
