"""Embed to Control (Watter et al., 2015), simplified and in full."""

from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.networks.gaussian import gaussian, prior_divergence
from wm_agents.networks.interface import FullNetworks, mean_square
from wm_agents.networks.predictors import LocallyLinear
from wm_agents.objectives.base import Listing, Objective


class E2C(Objective):
    """‖D z − x‖² / 2σ² + (β/2) ‖z‖² + ‖D ẑ − x′‖² / 2σ² + (λ/2) ‖ẑ − z′‖²

    A mode scores p (1 + a)/σ² − β − λ (1 − a).
    """

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        latents, predicted, following = self.transitions(batch)
        return {
            "reconstruction": self.decoding_error(latents, batch.observations[:-1]),
            "prior": self.settings.beta / 2 * mean_square(latents),
            "prediction": self.decoding_error(predicted, batch.observations[1:]),
            "consistency": self.settings.lam / 2 * mean_square(predicted - following),
        }


class FullE2C(Objective):
    """‖D z − x‖² / 2σ² + β KL(q ‖ N(0, I)) + ‖D ẑ − x′‖² / 2σ² + λ KL(q̂ ‖ q′)

    q and q′ encode x and x′, and z is drawn from q. The dynamics are made linear round z. They
    take z to ẑ, and q to q̂.
    """

    predictor: LocallyLinear

    def build(self, networks: FullNetworks) -> None:
        self.encoder = networks.gaussian_encoder()
        self.predictor = LocallyLinear(networks.sizes)
        self.decoder = networks.decoder()

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        embedded = self.encoder(batch.observations)
        current, following = gaussian(embedded[:-1]), gaussian(embedded[1:])
        latents = current.rsample()
        dynamics = self.predictor.linearise(latents, batch.actions)
        return {
            "reconstruction": self.decoding_error(latents, batch.observations[:-1]),
            "prior": self.settings.beta * prior_divergence(current),
            "prediction": self.decoding_error(dynamics(latents), batch.observations[1:]),
            "consistency": self.settings.lam * dynamics.divergence(current, following).mean(),
        }

    def encode(self, observations: Tensor) -> Tensor:
        return self.start(gaussian(self.encoder(observations)).mean)


OBJECTIVE = Listing("E2C", E2C, FullE2C, lacks="no locally linear dynamics, and no sampled latent")
