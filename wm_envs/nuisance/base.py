"""What a nuisance is: a few values that change in time, and a way to show them."""

from collections.abc import Callable
from functools import partial

import numpy as np

from wm_envs import checks
from wm_envs.core import streams
from wm_envs.core.kernel import kernel
from wm_envs.frame import Border

Painter = Callable[[np.ndarray, np.ndarray | None, np.ndarray], None]
"""Takes what `Nuisance.apply` takes, but its frames have their border, and it changes them."""


class Nuisance:
    """A subclass sets `size` and defines `apply`, and is then shown with values that we draw.

    Each value is uniform within ±`strength`. A step keeps a frame's values with a chance of
    `persistence`, and otherwise draws them anew. So that is their correlation over a step, and
    their spread does not depend on it. Both are the class's own, unless they are given.

    For another law, a subclass replaces `blank`, `start_values` and `step_values`.
    """

    name = "Nuisance"
    """By default the class's."""
    size = 1
    """Values for each frame."""
    strength = 1.0
    persistence = 1.0
    needs_masks = True
    """Masks take longer to draw than the scene does. Without this, `apply` gets None."""

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    def __init__(self, strength: float | None = None, persistence: float | None = None) -> None:
        self.set_law(strength, persistence)

    def set_law(self, strength: float | None = None, persistence: float | None = None) -> None:
        """Change those that are given, and check all that the values depend on."""
        checks.integer(f"the size of {self.name}", self.size, 1)
        strength = self.strength if strength is None else strength
        persistence = self.persistence if persistence is None else persistence
        self.strength = checks.number("strength", strength, 0, float(np.finfo(np.float32).max))
        self.persistence = checks.number("persistence", persistence, 0, 1)

    def apply(self, frames: np.ndarray, masks: np.ndarray | None, values: np.ndarray) -> np.ndarray:
        """The frames with the values shown in them, as uint8. It may change its arguments.

        Args:
            frames: uint8 (n, height, width, 3), without the border.
            masks: float32 (n, height, width), the task's share of each pixel. None in the pictures
                of others' envs.
            values: (n, size).
        """
        raise NotImplementedError

    @property
    def varies(self) -> bool:
        """Whether its values differ at all."""
        return self.strength > 0

    @property
    def changes(self) -> bool:
        """Whether they change within an episode."""
        return self.persistence < 1

    @property
    def redraws(self) -> bool:
        """Whether they are drawn again within an episode, as they then are for a goal image."""
        return self.changes

    def blank(self, count: int) -> np.ndarray:
        """The values (count, size) of no nuisance."""
        return np.zeros((count, self.size), np.float32)

    def start_values(self, which: np.ndarray, stream: np.ndarray, values: np.ndarray) -> None:
        """Give the chosen rows of `values` an episode's first. Each row has its own stream."""
        _redraw(which, stream, values, self.strength, 0.0)

    def step_values(
        self, which: np.ndarray, stream: np.ndarray, values: np.ndarray, ages: np.ndarray
    ) -> None:
        """Take one step. The law may count in `ages` (n,), which are 0 as an episode starts."""
        _redraw(which, stream, values, self.strength, self.persistence)

    def continues(self, other: "Nuisance") -> bool:
        """Whether it can go on from the other's values."""
        same = type(self) is type(other) and self.size == other.size
        return same and self.strength == other.strength

    def sample(self, episodes: int, steps: int, seed: int, first: int = 0) -> np.ndarray:
        """Values for a dataset, (episodes, steps + 1, size), from streams that no env uses.

        `first` is the number of the first episode, for making a large dataset in parts.
        """
        stream = streams.spawn(seed, streams.Purpose.DATA_NUISANCE, episodes, first)
        everyone, ages = np.ones(episodes, bool), np.zeros(episodes, np.int64)
        current = self.blank(episodes)
        values = np.empty((episodes, steps + 1, self.size), current.dtype)
        self.start_values(everyone, stream, current)
        for t in range(steps + 1):
            values[:, t] = current
            if self.changes:
                self.step_values(everyone, stream, current, ages)
        return values

    def painter(self, border: Border) -> Painter:
        """What shows it in frames of that shape."""
        if type(self).apply is Nuisance.apply:
            raise ValueError(f"the nuisance {self.name} must define apply(frames, masks, values)")
        return partial(self._apply_inside, border)

    def _apply_inside(
        self, border: Border, frames: np.ndarray, masks: np.ndarray | None, values: np.ndarray
    ) -> None:
        inside = border.inside(frames)
        shown = np.asarray(self.apply(inside.copy(), masks, values.copy()))
        if shown.dtype != np.uint8 or shown.shape != inside.shape:
            raise ValueError(
                f"{self.name}.apply must return uint8 frames of shape {inside.shape}, "
                f"but returned {shown.dtype} {shown.shape}"
            )
        inside[...] = shown


@kernel
def _redraw(
    which: np.ndarray, stream: np.ndarray, values: np.ndarray, strength: float, kept: float
) -> None:
    for i in range(len(which)):
        if which[i] and streams.uniform(stream, i, 0.0, 1.0) >= kept:
            for j in range(values.shape[1]):
                values[i, j] = streams.uniform(stream, i, -strength, strength)
