"""Regressions on a frozen encoder's latents. They alone may see the true state."""

from dataclasses import dataclass

import torch
from torch import Tensor

FOLDS = 5
WIDEST = 384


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


def tuned_probe(latents: Tensor, targets: Tensor, generator: torch.Generator) -> Tensor:
    """`nonlinear_probe` for latents that may be wide. Each run of rows is held out in turn."""
    runs = torch.arange(len(latents)) * FOLDS // len(latents)
    inputs = features(latents, generator, 1024)
    return r_squared(cross_validated(inputs, targets, runs, generator), targets.double())


def cross_validated(
    inputs: Tensor, targets: Tensor, groups: Tensor, generator: torch.Generator
) -> Tensor:
    """Predictions (n, m) of the targets from `features` (n, ·), none by a fit on its own group.

    It is a ridge regression, with each target's ridge chosen on other groups too.
    """
    count = min(FOLDS, int(groups.max()) + 1)
    folds = torch.randperm(int(groups.max()) + 1, generator=generator)[groups] % count
    ridges = torch.logspace(-9, 2, 12, dtype=torch.float64)[:, None, None]
    inputs, targets = inputs.double(), targets.double()
    squares = [inputs[folds == fold].T @ inputs[folds == fold] for fold in range(count)]
    predicted = targets.new_empty(len(ridges), *targets.shape)
    for fold in range(count):
        fitted, scored = inputs[folds != fold], inputs[folds == fold]
        centre, mean = fitted.mean(0), targets[folds != fold].mean(0)
        covariance = (sum(squares) - squares[fold]) / len(fitted) - centre.outer(centre)
        values, vectors = torch.linalg.eigh(covariance)
        along = vectors.T @ (fitted.T @ (targets[folds != fold] - mean)) / len(fitted)
        weights = along / (values.clamp(min=0)[:, None] + ridges)
        predicted[:, folds == fold] = mean + (scored - centre) @ vectors @ weights
    errors = (predicted - targets).square()
    best = torch.stack([errors[:, folds != fold].sum(1).argmin(0) for fold in range(count)])
    return predicted.gather(0, best[folds][None])[0]


def features(latents: Tensor, generator: torch.Generator, count: int = 512) -> Tensor:
    """For a probe of latents (n, k) of any width: those, and random features of them."""
    standard, lifted = _lift(latents, generator, count := min(count, len(latents)))
    parts = components(standard) / latents.shape[1] ** 0.5, lifted / count**0.5
    return torch.cat(parts, 1)


def components(latents: Tensor) -> Tensor:
    """Latents (n, k), or if k is above `WIDEST`, their first principal components."""
    if latents.shape[1] <= WIDEST:
        return latents
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        left, values, _ = torch.pca_lowrank(latents, min(WIDEST, len(latents)))
    return left * values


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
