"""What every format gives, and the checks that all of them share."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

MAX_OBSERVED = 2**20
"""Values in one observation. A colour frame of 591 px fits."""
MAX_ACTIONS = 1024
LARGEST = 1e15
"""Sums of squares of such values still fit in float32."""
PIECE_VALUES = 2**23


@dataclass(frozen=True)
class Piece:
    """Consecutive steps of one episode. The next piece of it starts with this one's last."""

    episode: int | str
    first: int
    """The step of the first observation."""
    observations: np.ndarray
    """(T + 1, ...)"""
    actions: np.ndarray
    """(T, ...); action t leads from observation t to observation t + 1."""


@dataclass(frozen=True)
class Log:
    """Iterating reads and checks the pieces, anew each time, with their values flattened."""

    path: Path
    shape: tuple[int, ...]
    """Of one observation."""
    action_width: int
    transitions: int
    pieces: Callable[[], Iterable[Piece]]
    columns: list[str] | None = None
    """The names of the observed values and then of the actions, if the format has any."""
    notes: list[str] = field(default_factory=list)
    """What the reader left out or decided."""

    def __post_init__(self) -> None:
        if not 1 <= self.width <= MAX_OBSERVED:
            raise ValueError(
                f"{self.path} has {self.width:,} values in an observation of shape {self.shape}; "
                f"from 1 to {MAX_OBSERVED:,} are supported"
            )
        if self.action_width > MAX_ACTIONS:
            raise ValueError(
                f"{self.path} has {self.action_width:,} actions; the limit is {MAX_ACTIONS:,}"
            )

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    def name(self, column: int) -> str:
        """Counting the observed values first, and then the actions."""
        if self.columns:
            return self.columns[column]
        return f"obs_{column}" if column < self.width else f"action_{column - self.width}"

    def __iter__(self) -> Iterator[Piece]:
        for piece in self.pieces():
            where, steps = f"{self.path}, episode {piece.episode}", len(piece.actions)
            if len(piece.observations) != steps + 1:
                raise ValueError(
                    f"{where}: mismatched lengths; {len(piece.observations):,} observations need "
                    f"one action fewer, but there are {steps:,}"
                )
            if piece.observations.shape[1:] != self.shape:
                raise ValueError(
                    f"{where}: observations have shape {piece.observations.shape[1:]}, "
                    f"but the first episode's have {self.shape}"
                )
            if piece.actions.size != steps * self.action_width:
                raise ValueError(
                    f"{where}: actions have shape {piece.actions.shape}, "
                    f"but the first episode has {self.action_width} for each step"
                )
            observations = piece.observations.reshape(steps + 1, self.width)
            actions = piece.actions.reshape(steps, self.action_width)
            self._check_values(observations, where, piece.first, 0)
            self._check_values(actions, where, piece.first, self.width)
            if steps:
                yield Piece(piece.episode, piece.first, observations, actions)

    def _check_values(self, values: np.ndarray, where: str, first: int, offset: int) -> None:
        if values.dtype.kind not in "biuf":
            kind = "actions" if offset else "observations"
            raise ValueError(f"{where}: the {kind} must be real numbers, but are {values.dtype}")
        if values.itemsize > 1 and not (good := abs(values) <= np.float64(LARGEST)).all():
            step, column = np.argwhere(~good)[0]
            raise ValueError(
                f"{where}, step {first + step}: {self.name(offset + column)} "
                f"{fault_of(values[step, column])}"
            )


def fault_of(value: float) -> str:
    if math.isnan(value):
        return "is NaN"
    return "is infinite" if math.isinf(value) else f"is {value:g}, beyond the limit of {LARGEST:g}"


def spans(transitions: int, shape: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    """The first and last step of each piece of an episode, so that a long one is read in parts."""
    length = max(PIECE_VALUES // math.prod(shape), 1)
    return ((first, min(first + length, transitions)) for first in range(0, transitions, length))
