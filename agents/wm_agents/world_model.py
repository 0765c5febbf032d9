"""All that the planner knows of a model."""

from typing import Protocol, runtime_checkable

from torch import Tensor

from wm_agents import finite


class WorldModel(Protocol):
    """Both methods take any leading dimensions. A latent has any shape, such as (tokens, width)."""

    def encode(self, observations: Tensor) -> Tensor:
        """Observations (..., *shape) as latents (..., *latent)."""

    def predict(self, latents: Tensor, actions: Tensor) -> Tensor:
        """The latents that follow `latents` under `actions` (..., m)."""


@runtime_checkable
class StatefulModel(WorldModel, Protocol):
    """A model whose `encode` and `predict` give a state, which may hold more than one latent.

    `encode` gives the state at an episode's start. The planner carries it on from there.
    """

    def correct(self, states: Tensor, observations: Tensor) -> Tensor:
        """Predicted `states`, once their observations have been seen."""

    def embed(self, observations: Tensor) -> Tensor:
        """The latents of observations seen on their own, such as a goal image."""

    def expect(self, states: Tensor) -> Tensor:
        """What `embed` is expected to give for the observations of predicted `states`."""


# A `StatefulModel`'s methods, for either kind of model. A plain one's state is its latent.


def correct(model: WorldModel, states: Tensor, observations: Tensor) -> Tensor:
    if isinstance(model, StatefulModel):
        return model.correct(states, observations)
    return model.encode(observations)


def embed(model: WorldModel, observations: Tensor) -> Tensor:
    """n observations' latents, each as one row of numbers: (n, k)."""
    method = model.embed if isinstance(model, StatefulModel) else model.encode
    return finite.latents(method(observations)).reshape(len(observations), -1)


def expect(model: WorldModel, states: Tensor, leading: int = 1) -> Tensor:
    """The same rows (..., k), for states with so many `leading` dimensions."""
    latents = states.flatten(0, leading - 1)
    if isinstance(model, StatefulModel):
        latents = model.expect(latents)
    return latents.reshape(*states.shape[:leading], -1)
