"""Diagonal Gaussians from a network's outputs."""

from torch import Tensor
from torch.distributions import Normal
from torch.nn.functional import softplus

START = -2.0
"""Deviations start near 0.13. At 1, a young latent is all noise, and a decoder ignores it."""


def gaussian(outputs: Tensor, least: float = 1e-3) -> Normal:
    """From (..., 2k): the means, and then the deviations before a softplus, at least `least`."""
    mean, raw = outputs.float().chunk(2, dim=-1)
    return normal(mean, softplus(raw + START) + least)


def normal(mean: Tensor, deviation: Tensor) -> Normal:
    """Unchecked, since each check would wait for the device."""
    return Normal(mean, deviation, validate_args=False)


def divergence_between(first: Normal, second: Normal) -> Tensor:
    """KL(first ‖ second) in each dimension. PyTorch's own breaks a compiled graph on first use."""
    ratio = (first.scale / second.scale).pow(2)
    return 0.5 * (ratio + ((first.loc - second.loc) / second.scale).pow(2) - 1 - ratio.log())


def prior_divergence(posterior: Normal) -> Tensor:
    """The mean KL from N(0, I), summed over the latent's dimensions."""
    terms = (posterior.mean.square() + posterior.variance - 1) / 2 - posterior.stddev.log()
    return terms.sum(-1).mean()
