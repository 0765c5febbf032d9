"""A batch of worlds: the one home of an env's dynamics.

`WorldEnv` shows a batch of one as a Gymnasium env, and `WorldVectorEnv` a batch of any size.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from wm_envs import checks
from wm_envs.core import streams

Arrays = dict[str, np.ndarray]

ONLY = np.ones(1, bool)
"""`which`, for a batch of one."""


class World(ABC):
    """`count` independent worlds. Every array has them on its first axis.

    An argument `which` is a bool mask (count,) of the worlds to act on.
    """

    observation_space: spaces.Space
    """Of one world."""
    action_space: spaces.Box
    """Of one world."""
    state: Arrays
    """All that changes, random streams included."""
    stream_purposes: Mapping[str, streams.Purpose]
    """The entries of `state` that are random streams."""
    threads = 1
    """How many threads share the batch. It changes no result."""

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        """The keywords that it takes: the keyword-only parameters of it and of its parents."""
        defaults: dict[str, Any] = {}
        for each in reversed(cls.mro()):
            defaults |= getattr(vars(each).get("__init__"), "__kwdefaults__", None) or {}
        return defaults

    @property
    def count(self) -> int:
        return len(self.state["stream"])

    def row(self, index: int) -> Self:
        """One world as a batch of one. It shares its state, so acting on it acts on this batch."""
        row = copy(self)
        row.state = {name: values[index : index + 1] for name, values in self.state.items()}
        return row

    def take_over(self, old: Self) -> None:
        """Go on from where a batch with other keywords and the same spaces has got to."""
        self.state, self.threads = old.state, old.threads

    def seed(self, indices: Sequence[int], seeds: Sequence[int]) -> None:
        """Restart the random streams of the worlds at `indices`."""
        for name, purpose in self.stream_purposes.items():
            self.state[name][list(indices)] = streams.from_seeds(seeds, purpose)

    def seed_from_entropy(self, count: int) -> None:
        """Create the random streams, so that worlds that are never seeded all differ."""
        for name, purpose in self.stream_purposes.items():
            self.state[name] = streams.from_entropy(purpose, count)

    def check_options(self, options: Mapping[str, Any]) -> Arrays:
        """The reset options as `restart` takes them, or a `ValueError`."""
        for name in options:
            checks.choice("reset option", name, ())
        return {}

    def get_state(self) -> Arrays:
        """A copy of `state`."""
        return {name: values.copy() for name, values in self.state.items()}

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Restore what `get_state` gave, or change nothing and raise a `ValueError`."""
        if not isinstance(state, Mapping) or state.keys() != self.state.keys():
            raise ValueError(f"a state is a dict from get_state(), with the keys {[*self.state]}")
        for name, current in self.state.items():
            checks.array(f"state[{name!r}]", state[name], current.shape)
        new = {name: np.array(state[name], current.dtype) for name, current in self.state.items()}
        for name, values in new.items():
            self.state[name][...] = values  # In place, as this may be a `row`.

    @abstractmethod
    def restart(self, which: np.ndarray, options: Arrays) -> None:
        """Begin new episodes."""

    @abstractmethod
    def step(self, which: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Apply finite float64 actions, clipped to the space. Return (rewards, terminated).

        Both are zero for the worlds left out.
        """

    @abstractmethod
    def observe(self) -> np.ndarray | Arrays:
        """The observations, in new arrays."""

    @abstractmethod
    def info(self) -> Arrays:
        """The info dict, in new arrays."""

    @abstractmethod
    def render(self) -> np.ndarray:
        """Pictures, as uint8 (count, height, width, 3)."""


def pick(batch: np.ndarray | Arrays, index: int) -> Any:
    """One world's share of a batch of observations."""
    if isinstance(batch, dict):
        return {name: values[index] for name, values in batch.items()}
    return batch[index]
