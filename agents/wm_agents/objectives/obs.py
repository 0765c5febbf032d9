"""Action-conditional prediction of observations (Oh et al., 2015), simplified and in full."""

import torch
from torch import Tensor

from wm_agents.batch import Batch
from wm_agents.networks.interface import FullNetworks
from wm_agents.networks.predictors import Multiplicative, Translator
from wm_agents.objectives.base import Listing, Objective


class ObservationPrediction(Objective):
    """‖D ẑ − x′‖² / 2σ²

    A mode scores p a/σ², so it keeps what is both large and predictable.
    """

    rolls_out = False

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        predicted = self.expect(self.predict(self.encode(batch.observations[:-1]), batch.actions))
        return {"prediction": self.decoding_error(predicted, batch.observations[1:])}

    def retained(self, observations: Tensor) -> Tensor:
        """The projection on the decoder's subspace, which is what the score ranks.

        The encoder need not hold a mode that the action alone predicts.
        """
        directions = self.decoder(torch.eye(self.networks.latent, device=observations.device))
        return observations @ torch.linalg.pinv(directions)


HORIZONS = (1, 3, 5)
"""Of the three stages. A window of fewer steps cuts them short."""


class FullObservationPrediction(Objective):
    """The mean over h = 1 … H of ‖D ẑ_h − x_h‖² / 2σ², where ẑ_h is rolled out from E x_0.

    The horizon H grows from stage to stage, and a window is predicted in stretches of H steps.
    The paper encodes each predicted frame to go on from it. A translator stands in for that, as a
    plan has millions of steps.
    """

    stages = (0.5, 0.25, 0.25)

    def build(self, networks: FullNetworks) -> None:
        self.encoder = networks.encoder(whitened=True)
        self.predictor = Multiplicative(networks.sizes)
        self.decoder = networks.decoder()
        self.translator = Translator(networks.sizes, 0)

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        latents, horizon = self.embed(batch.observations), HORIZONS[self.stage]
        predicted = torch.empty_like(latents[1:])
        predicted[::horizon] = ahead = self.predictor(
            latents[:-1:horizon], batch.actions[::horizon]
        )
        for step in range(1, min(horizon, len(predicted))):
            actions = batch.actions[step::horizon]
            ahead = self.predictor(self.translator(ahead[: len(actions)]), actions)
            predicted[step::horizon] = ahead
        return {
            "prediction": self.decoding_error(predicted, batch.observations[1:]),
            "translation": self.translator.error(predicted, latents[1:]),
        }

    def predict(self, latents: Tensor, actions: Tensor) -> Tensor:
        return self.translator(self.predictor(latents, actions))


OBJECTIVE = Listing(
    "Observation prediction",
    ObservationPrediction,
    FullObservationPrediction,
    lacks="one step ahead, with no growing horizon",
)
