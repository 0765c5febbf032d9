"""A predictor that is fitted afterwards, for an encoder that has none to roll out."""

import torch
from torch import Tensor, nn

from wm_agents.batch import Batch
from wm_agents.networks.interface import mean_square
from wm_agents.objectives.base import Objective


class Prediction(Objective):
    """‖ẑ − z′‖², of parts that are given."""

    def __init__(self, encoder: nn.Module, predictor: nn.Module) -> None:
        nn.Module.__init__(self)
        self.encoder, self.predictor = encoder, predictor

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        _, predicted, following = self.transitions(batch)
        return {"consistency": mean_square(self.as_rows(predicted - following))}


class FrozenEncoder(Prediction):
    """A new predictor on another model's encoder, which stays as it is."""

    def __init__(self, model: Objective, predictor: nn.Module) -> None:
        super().__init__(model.encoder.requires_grad_(False), predictor)
        self._embed = model.embed

    @torch.no_grad()
    def encode(self, observations: Tensor) -> Tensor:
        """As the other model does, which may be more than to call its encoder."""
        return self.start(self._embed(observations))

    def train(self, mode: bool = True) -> "FrozenEncoder":
        super().train(mode)
        self.encoder.eval()  # Its running statistics are frozen too.
        return self
