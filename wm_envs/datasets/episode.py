"""An episode, whole or in parts."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Episode:
    pixels: np.ndarray | None
    """uint8 (T + 1, height, width, 3), unless the observations are vectors."""
    actions: np.ndarray
    """(T, m), as stored. Action t leads from step t to step t + 1. m is 0 if there are none."""
    states: np.ndarray | None
    """(T + 1, n): the observed vectors. Beside frames, the vectors that the file has, if any."""
    rewards: np.ndarray | None = None
    """(T,), each for an action, if the file has them."""

    @property
    def observations(self) -> np.ndarray:
        """The frames, or else the vectors."""
        observed = self.states if self.pixels is None else self.pixels
        assert observed is not None
        return observed
