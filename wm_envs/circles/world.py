"""A batch of linear worlds of three modes, seen as pictures."""

from typing import Any

import numpy as np
from gymnasium import spaces

from wm_envs import checks
from wm_envs.circles.picture import CENTRES, SIZE, frames_of
from wm_envs.modes.world import ModesWorld

MODES: dict[str, Any] = {
    "variance": (0.5, 0.3, 0.125),
    "persistence": (0.2, 0.8, 0.97),
    "control": (0, 0, 0),
}
"""The first circle varies most, and the last is the most predictable."""


class CirclesWorld(ModesWorld):
    """The keywords are `ModeSystem`'s, and each list has one entry for each circle."""

    def __init__(
        self,
        count: int,
        *,
        variance: Any = MODES["variance"],
        persistence: Any = MODES["persistence"],
        control: Any = MODES["control"],
        task_weights: Any = None,
        target: float = 2.0,
    ) -> None:
        checks.fits_in_memory(f"{count:,} envs of three circles", count * 6 * 3 * SIZE**2)
        lists = {"variance": variance, "persistence": persistence, "control": control}
        for name, values in lists.items():
            checks.array(name, values, (len(CENTRES),))
        super().__init__(count, **lists, task_weights=task_weights, target=target)
        self.observation_space = spaces.Box(0, 255, (SIZE, SIZE, 3), np.uint8)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return dict(cls.__init__.__kwdefaults__ or {})

    def observe(self) -> np.ndarray:
        return frames_of(self.state["modes"], self.threads)

    def render(self) -> np.ndarray:
        return self.observe()
