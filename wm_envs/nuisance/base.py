"""What a nuisance is: a few values that change in time, and a way to show them."""

from collections.abc import Callable
from enum import IntEnum, auto
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from wm_envs import checks, user_code
from wm_envs.core import streams
from wm_envs.core.kernel import kernel
from wm_envs.frame import Border


class Layer(IntEnum):
    """The order in which joined nuisances are shown, from the table to the sensor."""

    FLOOR = auto()
    TWIN = auto()
    OBJECTS = auto()
    """A scene draws its own just before this layer."""
    LIGHT = auto()
    OWN = auto()
    CAMERA = auto()
    SENSOR = auto()
    BORDER = auto()


class Cover(NamedTuple):
    """What the task's objects cover, inside the border."""

    masks: np.ndarray
    """float32 (n, height, width): their share of each pixel."""
    inks: np.ndarray | None = None
    """uint8 (n, height, width, 3): the objects over black, if they can be drawn so."""


Painter = Callable[[np.ndarray, Cover | None, np.ndarray], None]
"""Shows values (n, size) in contiguous frames that have their border, in place."""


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
    keyed = False
    """Whether it cannot do without masks, which in others' pictures must then be estimated."""
    layer = Layer.OWN
    knobs: tuple[str, ...] = ("strength", "persistence")
    """The keywords of `set_law`."""

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name", cls.__name__)

    def __init__(self, strength: float | None = None, persistence: float | None = None) -> None:
        self.set_law(strength, persistence)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A class that was named as FILE.py:CLASS has no module that another process could find."""
        source, name = user_code.source_holding(type(self)), type(self).__qualname__
        if source and source.get(name) is type(self):
            return _unbuilt, (source, name), vars(self)
        return super().__reduce_ex__(protocol)

    def set_law(self, strength: float | None = None, persistence: float | None = None) -> None:
        """Change those that are given, and check all that the values depend on."""
        checks.integer(f"the size of {self.name}", self.size, 1)
        ours: Any = next(own for own in type(self).mro() if own.__module__.startswith("wm_envs."))
        if ours.name != ours.__name__ and self.size != ours.size:  # Its kernels read so many.
            raise ValueError(f"{self.name} must keep the size of {ours.__name__}, which it extends")
        strength = self.strength if strength is None else strength
        persistence = self.persistence if persistence is None else persistence
        self.strength = checks.number("strength", strength, 0, float(np.finfo(np.float32).max))
        self.persistence = checks.number("persistence", persistence, 0, 1)

    def apply(self, frames: np.ndarray, masks: np.ndarray | None, values: np.ndarray) -> np.ndarray:
        """The frames with the values shown in them, as uint8. It may change its arguments.

        Args:
            frames: uint8 (n, height, width, 3), without the border.
            masks: float32 (n, height, width), the task's share of each pixel. None in the pictures
                of others' envs, unless they come with masks.
            values: (n, size).
        """
        raise NotImplementedError

    @property
    def parts(self) -> "tuple[Nuisance, ...]":
        """Those that it joins, in the order of their values and of their layers."""
        return (self,)

    @property
    def keywords(self) -> dict[str, Any]:
        """Its name, and the knobs that are not at their defaults, as JSON values."""
        law = {name: getattr(self, name) for name in self.knobs}
        changed = {name: own for name, own in law.items() if own != getattr(type(self), name)}
        return {"nuisance": self.name, **changed}

    def in_scene(self, renderer: Any) -> "Nuisance":
        """Itself, or a copy that knows the `SceneRenderer` in which it is shown."""
        return self

    @property
    def spread(self) -> float:
        """Each value is drawn within ± this."""
        return self.strength

    @property
    def varies(self) -> bool:
        """Whether its values differ at all."""
        return self.strength > 0

    @property
    def changes(self) -> bool:
        """Whether they change within an episode."""
        return self.persistence < 1

    @property
    def goal_colour(self) -> str:
        """What a goal image shows by default: see `GoalCourse`."""
        return "later"

    def blank(self, count: int) -> np.ndarray:
        """The values (count, size) of no nuisance."""
        return np.zeros((count, self.size), np.float32)

    def start_values(self, which: np.ndarray, stream: np.ndarray, values: np.ndarray) -> None:
        """Give the chosen rows of `values` an episode's first. Each row has its own stream."""
        redraw(which, stream, values, self.spread, 0.0)

    def step_values(
        self, which: np.ndarray, stream: np.ndarray, values: np.ndarray, ages: np.ndarray
    ) -> None:
        """Take one step. The law may count in `ages` (n,), which are 0 as an episode starts."""
        redraw(which, stream, values, self.spread, self.persistence)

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
        if type(self).apply is not Nuisance.apply:
            return partial(Nuisance.show, self, border)
        if type(self).show is Nuisance.show:
            raise ValueError(f"the nuisance {self.name} must define apply(frames, masks, values)")
        return partial(self.show, border)

    def show(
        self, border: Border, frames: np.ndarray, cover: Cover | None, values: np.ndarray
    ) -> None:
        """A `Painter`, once it has the border. Ours replace this in place of `apply`, for speed."""
        inside = border.inside(frames)
        masks = cover.masks.copy() if cover and self.needs_masks else None
        shown = np.asarray(self.apply(inside.copy(), masks, values.copy()))
        if shown.dtype != np.uint8 or shown.shape != inside.shape:
            raise ValueError(
                f"{self.name}.apply must return uint8 frames of shape {inside.shape}, "
                f"but returned {shown.dtype} {shown.shape}"
            )
        inside[...] = shown


class Moving(Nuisance):
    """Its values move by themselves. `persistence` is the chance that a step goes on from them."""

    needs_masks = False
    spread = 1.0
    changes = True

    def move(self, which: np.ndarray, stream: np.ndarray, values: np.ndarray) -> None:
        raise NotImplementedError

    def step_values(
        self, which: np.ndarray, stream: np.ndarray, values: np.ndarray, ages: np.ndarray
    ) -> None:
        self.move(which, stream, values)
        if self.persistence < 1:
            chances = (1 + uniform(which, stream, 1)[:, 0]) / 2
            self.start_values(which & (chances >= self.persistence), stream, values)


def _unbuilt(source: user_code.SourceFile, name: str) -> Nuisance:
    return object.__new__(source.get(name))


def uniform(which: np.ndarray, stream: np.ndarray, width: int) -> np.ndarray:
    """(n, width), within ±1 in the chosen rows."""
    redraw(which, stream, drawn := np.zeros((len(which), width)), 1.0, 0.0)
    return drawn


def rows_of(frames: np.ndarray) -> np.ndarray:
    """A view (n, height, 3 × width). A kernel's loop along such a row becomes vector code."""
    return frames.reshape(*frames.shape[:2], 3 * frames.shape[2])


@kernel
def redraw(
    which: np.ndarray, stream: np.ndarray, values: np.ndarray, spread: float, kept: float
) -> None:
    """`kept` is the chance that a chosen row stays as it is."""
    for i in range(len(which)):
        if which[i] and streams.uniform(stream, i, 0.0, 1.0) >= kept:
            for j in range(values.shape[1]):
                values[i, j] = streams.uniform(stream, i, -spread, spread)
