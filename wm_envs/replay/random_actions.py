"""Random actions for a Box of any bounds, or a Discrete space."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np
from gymnasium import spaces

HOLD = 5
"""The mean number of steps for which an action is held. A new one at every step goes nowhere."""
UNBOUNDED = 3.0
"""How far a Box reaches where it has no bound: three deviations of its own `sample`."""


def bounds(space: spaces.Box) -> tuple[np.ndarray, np.ndarray]:
    """Finite ones. A bound as large as float32 allows stands for none."""
    low, high = (np.asarray(each, np.float64) for each in (space.low, space.high))
    has_low, has_high = (abs(each) < np.finfo(np.float32).max / 2 for each in (low, high))
    return (
        np.where(has_low, low, np.where(has_high, high, 0) - UNBOUNDED),
        np.where(has_high, high, np.where(has_low, low, 0) + UNBOUNDED),
    )


def random_actions(space: Any, generator: np.random.Generator, hold: float = HOLD) -> Iterator[Any]:
    """Uniform draws without end. Each step draws anew with a chance of 1 / `hold`."""
    limits = bounds(space) if isinstance(space, spaces.Box) else None
    while True:
        if limits is None:
            action: Any = int(space.start + generator.integers(space.n))
        elif space.dtype.kind == "f":
            action = np.asarray(generator.uniform(*limits), space.dtype)
        else:
            action = np.asarray(generator.integers(*limits, endpoint=True), space.dtype)
        yield from repeat(action, generator.geometric(1 / hold))
