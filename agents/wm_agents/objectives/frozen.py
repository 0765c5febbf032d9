"""A predictor for an objective whose own cannot be rolled out."""

import torch
from torch import Tensor, nn

from wm_agents.batch import Batch
from wm_agents.networks.interface import mean_square
from wm_agents.objectives.base import Objective


class FrozenEncoder(Objective):
    """‖ẑ − z′‖², for a new predictor on another model's encoder, which stays as it is."""

    def __init__(self, model: Objective, predictor: nn.Module) -> None:
        nn.Module.__init__(self)
        self.encoder = model.encoder.requires_grad_(False)
        self.predictor, self._embed = predictor, model.embed

    @torch.no_grad()
    def encode(self, observations: Tensor) -> Tensor:
        """As the other model does, which may be more than to call its encoder."""
        return self.start(self._embed(observations))

    def train(self, mode: bool = True) -> "FrozenEncoder":
        super().train(mode)
        self.encoder.eval()  # Its running statistics are frozen too.
        return self

    def loss(self, batch: Batch) -> dict[str, Tensor]:
        _, predicted, following = self.transitions(batch)
        return {"consistency": mean_square(self.as_rows(predicted - following))}
