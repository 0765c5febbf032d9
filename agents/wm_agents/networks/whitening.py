"""Layers that normalise by running statistics, with the gradient of batch statistics.

The values use running statistics because a batch's own are noisy: over 64 windows its mean alone
shifts every object by about 10 px, more than a decoder can afford. The gradient is the batch's
because without it an encoder lowers its loss by shrinking. This is batch renormalisation
(Ioffe, 2017).
"""

import torch
from torch import Tensor, nn

from wm_agents.device import full_precision, precise

MOMENTUM = 0.05
SCALE_PACE = 0.3
JITTER = 1e-6
"""Added to the variances, so that a dimension that is always 0 stays 0."""


class Whitening(nn.Module):
    """The constraint Cov z = I.

    Args:
        shape: (k,), or (members, k) to whiten each member of an ensemble apart.
        momentum: the newest batch's share of the running statistics; 1 if it is all the data.
    """

    seen: Tensor
    mean: Tensor
    covariance: Tensor

    def __init__(self, shape: tuple[int, ...], momentum: float = MOMENTUM) -> None:
        super().__init__()
        *members, width = shape
        self.momentum = momentum
        self.register_buffer("seen", torch.zeros(()), persistent=False)
        self.register_buffer("mean", torch.zeros(*members, 1, width))
        self.register_buffer("covariance", torch.eye(width).repeat(*members, 1, 1))

    def forward(self, latents: Tensor) -> Tensor:
        with full_precision(latents.device):
            samples = latents.float().reshape(*self.mean.shape[:-2], -1, latents.shape[-1])
            if self.training:
                mean = samples.mean(-2, keepdim=True)
                centred = samples - mean
                covariance = centred.mT @ centred / samples.shape[-2]
                share = _share(self.seen, self.momentum)
                self.mean.lerp_(mean.detach(), share)
                self.covariance.lerp_(covariance.detach(), share)
                factor = _cholesky(covariance)
                # The identity in value, and the batch's whitening in gradient.
                samples = _times(centred, factor.detach() @ _invert(factor)) + mean.detach()
            whitened = _times(samples - self.mean, _invert(_cholesky(self.covariance)))
            return whitened.reshape(latents.shape)


class WhitenedMeans(nn.Module):
    """Whitens and scales the first half of (..., 2k): the means of a Gaussian latent.

    The scales start at 1 and learn slowly. A KL term can thus silence a dimension, but not before
    the decoder has had time to find a use for it.
    """

    def __init__(self, latent: int) -> None:
        super().__init__()
        self.whitening = Whitening((latent,))
        self.log_scales = nn.Parameter(torch.zeros(latent))

    def forward(self, outputs: Tensor) -> Tensor:
        means, deviations = outputs.chunk(2, dim=-1)
        scaled = self.whitening(means) * (SCALE_PACE * self.log_scales).exp()
        return torch.cat([scaled, deviations], dim=-1)


class Standardisation(nn.Module):
    """Mean 0 and variance 1 for each feature of (n, features)."""

    seen: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("seen", torch.zeros(()), persistent=False)
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("variance", torch.ones(features))

    def forward(self, features: Tensor) -> Tensor:
        features = features.float()
        if self.training:
            mean = features.mean(0)
            centred = features - mean
            variance = centred.square().mean(0) + 10 * JITTER
            share = _share(self.seen, MOMENTUM)
            self.mean.lerp_(mean.detach(), share)
            self.variance.lerp_(variance.detach(), share)
            features = centred * (variance.detach() / variance).sqrt() + mean.detach()
        return (features - self.mean) * self.variance.rsqrt()


def _share(seen: Tensor, momentum: float) -> Tensor:
    """Counts a batch, and gives its share of the running statistics: an equal one at first."""
    return seen.add_(1).reciprocal().clamp(min=momentum)


def _times(samples: Tensor, matrix: Tensor) -> Tensor:
    """Each sample under a matrix in fp64, which may be on the CPU."""
    return samples @ matrix.mT.float().to(samples.device)


def _cholesky(covariance: Tensor) -> Tensor:
    """In fp64, as an encoder's outputs can be all but collinear. A failure gives NaNs."""
    covariance = precise(covariance)
    identity = torch.eye(covariance.shape[-1], device=covariance.device)
    factor, failed = torch.linalg.cholesky_ex(covariance + JITTER * identity)
    return factor.masked_fill(failed[..., None, None] > 0, torch.nan)


def _invert(factor: Tensor) -> Tensor:
    identity = torch.eye(factor.shape[-1], dtype=factor.dtype, device=factor.device)
    return torch.linalg.solve_triangular(factor, identity, upper=False)
