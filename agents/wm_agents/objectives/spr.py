"""Self-predictive representations (Schwarzer et al., 2021)."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.networks.interface import mean_square
from wm_agents.objectives.base import Listing, Objective


class SPR(Objective):
    """The mean over h of ‖ẑ_h − z̄_h‖²/k, where ẑ_h is rolled out from the window's first latent.

    The target z̄ comes from a moving average of the encoder, and passes no gradient. The paper
    compares directions, which a latent of one number lacks, so here latents are whitened.
    """

    decodes = False
    settings: Any

    @dataclass
    class Settings:
        momentum: float = 0.99
        """The share of the target encoder that a step leaves as it is."""

        def __post_init__(self) -> None:
            if not 0 <= self.momentum < 1:
                raise ValueError(f"momentum must be at least 0 and below 1, got {self.momentum}")

    def build(self, networks: Any) -> None:
        self.encoder = networks.encoder(whitened=True)
        self.predictor = networks.predictor()
        self.target = deepcopy(self.encoder).requires_grad_(False)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        with torch.no_grad():
            targets = self.target(batch.observations[1:])
        predicted = self.expect(self.roll_out(self.encode(batch.observations[0]), batch.actions))
        return {"prediction": mean_square(predicted - targets) / targets.shape[-1]}

    def after_step(self) -> None:
        averages, weights = [*self.target.parameters()], [*self.encoder.parameters()]
        for average, weight in zip(averages, weights, strict=True):
            average.lerp_(weight, 1 - self.settings.momentum)


OBJECTIVE = Listing("SPR", SPR, lacks="no Q-learning, no augmentation, and no projection heads")
