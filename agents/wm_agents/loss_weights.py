"""The theory's constants, which `--help` shows without importing numpy."""

import math
from dataclasses import dataclass

from wm_agents.settings import check_weights

OBJECTIVE_NAMES = ("vae", "obs", "e2c", "dreamer", "jepa")
"""The article's five."""


@dataclass(frozen=True)
class LossWeights:
    """The constants that the objectives' losses share."""

    sigma2: float = 2.0
    """σ², the decoder's noise variance."""
    beta: float = 0.75
    """β, the weight of the prior (VAE, E2C) or of latent prediction (Dreamer)."""
    lam: float = 0.75
    """λ, the weight of latent prediction in E2C."""

    def __post_init__(self) -> None:
        if not 0 < self.sigma2 < math.inf:
            raise ValueError(f"sigma2 must be finite and above 0, got {self.sigma2}")
        check_weights(beta=self.beta, lam=self.lam)
