"""Between an env's or a log's actions and a model's, which lie in [−1, 1] or are one-hot."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np


@dataclass(frozen=True)
class BoxActions:
    """`low` and `high` are nested lists, in the shape of an action."""

    low: Any
    high: Any
    dtype: str = "float32"

    @property
    def size(self) -> int:
        return int(np.size(self.low))

    def to_model(self, actions: Any) -> np.ndarray:
        """(steps, *shape) as (steps, size)."""
        centre, reach = self._span()
        flat = np.asarray(actions, np.float64).reshape(len(actions), -1)
        if flat.shape[1] != self.size:
            raise ValueError(f"an action must have {self.size} numbers, got {flat.shape[1]}")
        if not np.isfinite(flat).all():
            raise ValueError("an action holds NaN or infinity")
        return ((flat - centre) / np.where(reach, reach, 1)).astype(np.float32)

    def to_env(self, actions: np.ndarray) -> np.ndarray:
        """(..., size) as (..., *shape)."""
        centre, reach = self._span()
        values = (centre + reach * actions).reshape(*actions.shape[:-1], *np.shape(self.low))
        values = values if np.dtype(self.dtype).kind == "f" else np.rint(values)
        return values.clip(self.low, self.high).astype(self.dtype)

    def _span(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.ravel(self.low), np.ravel(self.high)
        return (low + high) / 2, (high - low) / 2


@dataclass(frozen=True)
class DiscreteActions:
    size: int
    start: int = 0

    def to_model(self, actions: Any) -> np.ndarray:
        """(steps,) as (steps, size)."""
        given = np.asarray(actions)
        if (numbers := math.prod(given.shape[1:])) != 1:
            raise ValueError(f"a discrete action must be one number, got {numbers}")
        hot = given.reshape(-1, 1) == self.start + np.arange(self.size)
        if not (known := hot.any(1)).all():
            raise ValueError(
                f"an action must be a whole number from {self.start} to "
                f"{self.start + self.size - 1}, got {given[known.argmin()]}"
            )
        return hot.astype(np.float32)

    def to_env(self, actions: np.ndarray) -> np.ndarray:
        """(..., size) as (...)."""
        return self.start + actions.argmax(-1)


@dataclass(frozen=True)
class Options:
    """Neighbouring columns that always hold one of these `rows`. If one only, no model sees it."""

    rows: list[list[float]]

    @property
    def size(self) -> int:
        return len(self.rows) if len(self.rows) > 1 else 0

    def to_model(self, actions: np.ndarray) -> np.ndarray:
        hot = (actions[:, None] == np.array(self.rows)).all(-1)
        if not (known := hot.any(1)).all():
            valid, found = np.squeeze(self.rows).tolist(), actions[known.argmin()].squeeze()
            raise ValueError(f"an action holds {found} where the log had only {valid}")
        return hot[:, : self.size].astype(np.float32)

    def to_env(self, actions: np.ndarray) -> np.ndarray:
        chosen = actions.argmax(-1) if self.size else np.zeros(actions.shape[:-1], int)
        return np.array(self.rows)[chosen]


@dataclass(frozen=True)
class LoggedActions:
    """A log's columns from left to right, some continuous and some discrete."""

    parts: list[BoxActions | Options]
    shape: list[int]
    """Of an action."""
    dtype: str
    words: list[list[str] | None] | None = None
    """If some column is text: for each, the words that its 0, 1, … stand for, or None."""

    @property
    def steers(self) -> bool:
        """Whether any column varies. If none does, a model gets one 0 as its action."""
        return any(part.size for part in self.parts)

    @property
    def size(self) -> int:
        return max(sum(part.size for part in self.parts), 1)

    def to_model(self, actions: Any) -> np.ndarray:
        """(steps, *shape) as (steps, size)."""
        actions = _numbered(actions, self.words) if self.words else actions
        flat = np.asarray(actions, np.float64).reshape(len(actions), math.prod(self.shape))
        moves, first = np.zeros((len(flat), self.size), np.float32), 0
        for part, place in self.places():
            width = len(part.rows[0]) if isinstance(part, Options) else part.size
            moves[:, place] = part.to_model(flat[:, first : first + width])
            first += width
        return moves

    def to_env(self, actions: np.ndarray) -> np.ndarray:
        """(..., size) as (..., *shape)."""
        columns = np.concatenate([part.to_env(actions[..., at]) for part, at in self.places()], -1)
        columns = columns.astype(self.dtype)
        columns = _worded(columns, self.words) if self.words else columns
        return columns.reshape((*actions.shape[:-1], *self.shape))

    def places(self) -> list[tuple[BoxActions | Options, slice]]:
        """Each part, and where it lies in a model's action."""
        ends = pairwise(accumulate((part.size for part in self.parts), initial=0))
        return [(part, slice(*own)) for part, own in zip(self.parts, ends, strict=True)]

    def __str__(self) -> str:
        return f"a log's {math.prod(self.shape)} columns, in its own units"


Actions = BoxActions | DiscreteActions | LoggedActions


def is_one_hot(actions: np.ndarray) -> bool:
    """Whether (steps, m) are discrete actions as Dreamer stores them."""
    return bool(np.isin(actions, (0, 1)).all() and (actions.sum(1) == 1).all())


def one_hot_parts(actions: Actions | None) -> list[slice]:
    """Those of a model's action."""
    if isinstance(actions, LoggedActions):
        return [at for part, at in actions.places() if isinstance(part, Options) and part.size]
    return [slice(None)] if isinstance(actions, DiscreteActions) else []


def restored(fields: dict[str, Any]) -> Actions:
    """From what `dataclasses.asdict` gave."""
    if "parts" in fields:
        parts: list[BoxActions | Options] = [
            Options(**own) if "rows" in own else BoxActions(**own) for own in fields["parts"]
        ]
        return replace(LoggedActions(**fields), parts=parts)
    return BoxActions(**fields) if "low" in fields else DiscreteActions(**fields)


def _worded(columns: np.ndarray, words: list[list[str] | None]) -> np.ndarray:
    """As objects, since words may stand beside numbers."""
    given = columns.astype(object)
    for at, own in enumerate(words):
        if own:
            given[..., at] = np.array(own, object)[columns[..., at].astype(int)]
    return given


def _numbered(actions: Any, words: list[list[str] | None]) -> np.ndarray:
    """A log's reader gives numbers, and an agent words."""
    if isinstance(actions, np.ndarray) and actions.dtype.kind in "biuf":
        return actions
    given = np.array(actions, object).reshape(len(actions), len(words))
    for (row, at), value in np.ndenumerate(given):
        if (own := words[at]) and isinstance(value, str):
            if value not in own:
                raise ValueError(f"an action holds {value!r} where the log had only {own}")
            given[row, at] = own.index(value)
    return given
