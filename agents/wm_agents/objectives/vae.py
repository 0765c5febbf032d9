"""The autoencoder of World Models (Ha and Schmidhuber, 2018), simplified and in full."""

from typing import Self

import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.networks.gaussian import gaussian, prior_divergence
from wm_agents.networks.interface import FullNetworks, mean_square
from wm_agents.networks.recurrent import MixtureRNN
from wm_agents.objectives.base import Listing, Objective


class VAE(Objective):
    """‖D z − x‖² / 2σ² + (β/2) ‖z‖²

    A mode scores p/σ² − β, so it keeps what is large, whether or not that can be predicted.
    """

    rolls_out = False

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        latents = self.embed(batch.observations)
        return {
            "reconstruction": self.decoding_error(latents, batch.observations),
            "prior": self.settings.beta / 2 * mean_square(latents),
        }


class FullVAE(Objective):
    """First ‖D z − x‖² / 2σ² + β KL(q(z | x) ‖ N(0, I)), with z drawn from q.

    Then, with the encoder frozen, −log p(z′ | the latents and actions before it).
    """

    stages = (0.5, 0.5)
    predictor: MixtureRNN

    def build(self, networks: FullNetworks) -> None:
        self.encoder = networks.gaussian_encoder()
        self.predictor = MixtureRNN(networks.sizes)
        self.decoder = networks.decoder()

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        if self.stage == 0:
            posterior = gaussian(self.encoder(batch.observations))
            return {
                "reconstruction": self.decoding_error(posterior.rsample(), batch.observations),
                "prior": self.settings.beta * prior_divergence(posterior),
            }
        with torch.no_grad():
            latents = gaussian(self.encoder(batch.observations)).rsample()
        return {"prediction": -self.predictor.log_likelihood(latents, batch.actions).mean()}

    def encode(self, observations: Tensor) -> Tensor:
        return self.start(gaussian(self.encoder(observations)).mean)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.encoder.train(mode and self.stage == 0)  # Its running statistics are frozen too.
        return self


OBJECTIVE = Listing("VAE", VAE, FullVAE, lacks="no sampled latent, and no recurrent predictor")
