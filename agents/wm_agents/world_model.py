"""All that the planner knows of a model."""

from typing import Protocol

from torch import Tensor


class WorldModel(Protocol):
    """Both methods take any leading dimensions."""

    def encode(self, observations: Tensor) -> Tensor:
        """Observations (..., *shape) as latents (..., k)."""
        ...

    def predict(self, latents: Tensor, actions: Tensor) -> Tensor:
        """The latents (..., k) that follow `latents` under `actions` (..., m)."""
        ...
