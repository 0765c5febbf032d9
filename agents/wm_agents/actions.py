"""Between an env's actions and a model's, which lie in [−1, 1] or are one-hot."""

import math
from dataclasses import dataclass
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


Actions = BoxActions | DiscreteActions


def restored(fields: dict[str, Any]) -> Actions:
    """From what `dataclasses.asdict` gave."""
    return BoxActions(**fields) if "low" in fields else DiscreteActions(**fields)
