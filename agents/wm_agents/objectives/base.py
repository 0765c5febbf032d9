"""What the objectives share: their settings, and the world model that their parts make."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, ClassVar, cast

import torch
from torch import Tensor, nn

from wm_agents import own_settings
from wm_agents.batch import Batch
from wm_agents.curves import Progress
from wm_agents.erasing.columns import Blanks
from wm_agents.erasing.eraser import Eraser, masks_frames
from wm_agents.erasing.mask import Mask
from wm_agents.loss_weights import LossWeights
from wm_agents.networks.foreground import Foreground
from wm_agents.networks.interface import Networks, mean_square
from wm_agents.networks.linear import LinearNetworks
from wm_agents.networks.pixels import PixelNetworks
from wm_agents.settings import at_least_one, check_choice, check_weights

REGULARISERS = ("sigreg", "vicreg", "covariance")


@dataclass(frozen=True)
class ObjectiveSettings(LossWeights):
    """The theory's constants, and the choices that it does not cover."""

    sigreg: float | None = None
    """JEPA's weight of SIGReg; LeWorldModel's 0.09 if there is none."""
    regulariser: str | None = None
    """What keeps JEPA from collapse: `sigreg`, `vicreg` or `covariance`.

    By default SIGReg if it is given a weight, and otherwise the covariance penalty.
    """
    directions: int = 32
    """SIGReg's random projections."""
    free_nats: float = 0.0
    """Full Dreamer pays nothing for a mean KL below this."""
    reward: float = 1.0
    """The weight of the reward's error, in full Dreamer and in TD-MPC."""
    inverse: float = 0.0
    """A remedy for JEPA: the weight of telling the actions from z′ − z."""
    erase: bool = False
    """A remedy for any objective: hide what the actions have no bearing on."""

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least_one(self, "directions")
        if self.regulariser is not None:
            check_choice("regulariser", self.regulariser, REGULARISERS)
        names = "sigreg", "free_nats", "reward", "inverse"
        check_weights(**{name: getattr(self, name) or 0 for name in names})

    @property
    def remedies(self) -> list[str]:
        """Those that are on."""
        return [name for name in ("inverse", "erase") if getattr(self, name)]


class Objective(nn.Module, ABC):
    """A world model together with the loss that trains it.

    Its latent has any shape. Its state is its latent, followed along the last dimension by its
    predictor's `memory` numbers, if that has any.
    A subclass may declare a nested dataclass `Settings`, whose fields join those of `settings`.
    """

    decodes: ClassVar[bool] = True
    """Whether it has a decoder. If so the simplified form's latent is whitened: Cov z = I."""
    rolls_out: ClassVar[bool] = True
    """Whether its predictor can be rolled out. If not, planning needs one fitted afterwards."""
    filters: ClassVar[bool] = False
    """Whether it describes an observation by its whole state, and not by its latent alone."""
    is_pretrained: ClassVar[bool] = False
    """Whether it brings an encoder of frames, and a predictor to match, in place of `networks`'."""
    stages: ClassVar[tuple[float, ...]] = (1.0,)
    """Each stage's share of the training's steps."""
    tuned_as: ClassVar[str | None] = None
    """In a user's objective: which of ours lends it its tuning on pixels.

    By default the one that it extends, or else `dreamer` if it decodes and `jepa` if not.
    """
    stage = 0
    """The stage under way, which the trainer sets."""
    _chosen: ClassVar[Mapping[str, Any]] = {}
    _is_erased = False
    _time = 0
    """The dimension of a window's latents that is time. An ensemble's members come before it."""

    def __init__(self, networks: Networks, settings: ObjectiveSettings) -> None:
        super().__init__()
        if self._chosen or own_settings.declared(type(self)):
            settings = own_settings.build(self.settings_type(), {**vars(settings), **self._chosen})
        self.networks, self.settings = networks, settings
        if isinstance(networks, LinearNetworks):
            self._time = -3
        self.build(networks)
        if settings.erase:
            self._eraser = _eraser_for(networks)
            for name in ("encode", "embed", "correct", "loss"):
                setattr(self, name, partial(self._erasing, getattr(self, name)))

    def fit_eraser(self, next_batch: Callable[[], Batch], transitions: int) -> None:
        """Behind a mask, the networks take off black in place of the median frame."""
        self._eraser.fit(next_batch, transitions)
        if masks_frames(self):
            median = cast(PixelNetworks, self.networks).background.flatten(0, 1).cpu().short()
            for own in self.modules():
                if isinstance(own, Foreground) and own.background.cpu().equal(median):
                    own.background.zero_()

    def encoded_once(
        self, next_batch: Callable[[], Batch], steps: int, progress: Progress
    ) -> Callable[[], Batch] | None:
        """If its encoder never learns: batches of latents, for a training of so many steps."""
        return None

    def _erasing(self, method: Callable[..., Any], *inputs: Any) -> Any:
        """Call a method whose last input is observations or a batch, with those erased just once.

        A training's come erased, and so do those that one such method hands to another.
        """
        if self.training or self._is_erased:
            return method(*inputs)
        self._is_erased = True
        try:
            if isinstance(seen := inputs[-1], Batch):
                return method(seen.showing(self._eraser(seen.observations)))
            return method(*inputs[:-1], self._eraser(seen))
        finally:
            self._is_erased = False

    @classmethod
    def settings_type(cls) -> Any:
        return own_settings.joined(cls, ObjectiveSettings)

    @classmethod
    def with_settings(cls, values: Mapping[str, Any]) -> "type[Objective]":
        """The same class, with these values in place of whatever its settings would be."""
        names = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
        return type(cls.__name__, (cls,), names | {"_chosen": values}) if values else cls

    def build(self, networks: Any) -> None:
        """Make the parts: at least an `encoder` and a `predictor`."""
        self.encoder = networks.encoder(whitened=self.decodes)
        self.predictor = networks.predictor()
        if self.decodes:
            self.decoder = networks.decoder()

    @abstractmethod
    def loss(self, batch: Batch) -> dict[str, Tensor]:
        """The loss's weighted terms by name: scalars, or one value for each member."""

    def after_step(self) -> None:
        """Called after each step of the optimiser, without gradients: for moving averages."""

    def total_loss(self, batch: Batch) -> Tensor:
        return torch.stack([*self.loss(batch).values()]).sum(0)

    @property
    def memory(self) -> int:
        return getattr(self.predictor, "memory", 0)

    def start(self, latents: Tensor) -> Tensor:
        """The states of episodes that begin with `latents`."""
        return nn.functional.pad(latents, (0, self.memory))

    def encode(self, observations: Tensor) -> Tensor:
        return self.start(self.encoder(observations))

    def embed(self, observations: Tensor) -> Tensor:
        return self._latents(self.encode(observations))

    def predict(self, latents: Tensor, actions: Tensor) -> Tensor:
        return self.predictor(latents, actions)

    def correct(self, states: Tensor, observations: Tensor) -> Tensor:
        return replace_latent(states, self.embed(observations))

    def expect(self, states: Tensor) -> Tensor:
        return self._latents(states)

    def _latents(self, states: Tensor) -> Tensor:
        return states[..., : states.shape[-1] - self.memory]

    def transitions(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """z, ẑ and z′, each (T, B, *latent), or for an ensemble (members, T, B, k)."""
        latents, steps = self.embed(batch.observations), len(batch.observations) - 1
        before, after = (latents.narrow(self._time, first, steps) for first in (0, 1))
        return before, self._one_step(before, batch.actions), after

    def as_rows(self, latents: Tensor) -> Tensor:
        """A window's latents, each as one row of k numbers."""
        return latents.flatten(self._time + 2)

    def _one_step(self, latents: Tensor, actions: Tensor) -> Tensor:
        if not self.memory:
            return self.predict(latents, actions)
        states = [self.start(latents[0])]
        for latent, action in zip(latents, actions, strict=True):
            states.append(self.predict(replace_latent(states[-1], latent), action))
        return self.expect(torch.stack(states[1:]))

    def roll_out(self, states: Tensor, actions: Tensor) -> Tensor:
        """The states (T, B, ·) to which `actions` lead from `states` (B, ·), with nothing seen."""
        return torch.stack([*accumulate(actions, self.predict, initial=states)][1:])

    def following(self, latents: Tensor, actions: Tensor) -> dict[str, Tensor]:
        """A term that trains the predictor on a window's latents, and has no say in the encoder."""
        latents = latents.detach()
        errors = self.as_rows(self._one_step(latents[:-1], actions) - latents[1:])
        return {"following": mean_square(errors) / errors.shape[-1]}

    def decoding_error(self, latents: Tensor, observations: Tensor) -> Tensor:
        """‖D z − x‖² / 2σ²"""
        return self.decoder.error(latents, observations) / (2 * self.settings.sigma2)

    def retained(self, observations: Tensor) -> Tensor:
        """What a linear model keeps of observations: the features on which the theory judges it."""
        return self.embed(observations).flatten(observations.ndim - 1)


@dataclass(frozen=True)
class Listing:
    """What a file in this package calls `OBJECTIVE`, to be known by the file's name."""

    label: str
    simplified: type[Objective]
    full: type[Objective] | None = None
    """The published method, if that is another class."""
    is_full: Callable[[ObjectiveSettings], bool] = lambda settings: False
    """If one class has both forms: whether these settings choose the full one."""
    lacks: str = ""
    """The chief things of its paper that the simplified form has not, for a table."""

    def form_of(self, model: Objective) -> str | None:
        """`simplified` or `full`, or nothing if the model is of another objective."""
        kind = type(model).__base__ if "_chosen" in vars(type(model)) else type(model)
        if kind is self.simplified:
            return "full" if not self.full and self.is_full(model.settings) else "simplified"
        return "full" if kind is self.full else None


def _eraser_for(networks: Any) -> Eraser:
    if isinstance(networks, PixelNetworks):
        return Mask(networks.size)
    if not hasattr(networks, "sizes"):
        raise ValueError("erase needs neural networks, not linear maps")
    return Blanks(torch.zeros(networks.observation_size, dtype=getattr(networks, "dtype", None)))


def replace_latent(states: Tensor, latents: Tensor) -> Tensor:
    """States with other latents, and the same memory."""
    return torch.cat([latents, states[..., latents.shape[-1] :]], dim=-1)
