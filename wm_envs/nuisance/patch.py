"""The patch: a colour that has nothing to do with the task, and the law by which it changes."""

import inspect
from functools import partial
from typing import Any

import numpy as np

from wm_envs import checks
from wm_envs.core import streams
from wm_envs.core.kernel import kernel
from wm_envs.frame import CELLS, GREY, Border
from wm_envs.nuisance.base import Layer, Nuisance, Painter
from wm_envs.nuisance.patch_look import CORNERS, PLACES, along, in_corner, paint

PATCHES = ("grey", "stable", "unpredictable")
NAMED: dict[str, dict[str, Any]] = {
    "flickering": {"nuisance": "unpredictable"},
    "large-flickering": {"nuisance": "unpredictable", "patch_size": 9},
    "cycling": {"nuisance": "stable", "cycle": 40},
    "moving": {"nuisance": "stable", "speed": 1.0},
    "large-slow": {"nuisance": "stable", "patch_size": 9, "drift": 4},
    "other-corner": {"nuisance": "stable", "corner": "bottom-right"},
    "drifting": {"nuisance": "stable", "drift": 4},
}
"""Further patches that have a name, with their keywords."""
MOST_COLOURS = 4096
HUES = 6 * 255
"""The fully saturated colours, which form a ring."""
SPREAD = 1.2207440846057596 ** -np.arange(1.0, 4)
"""Multiples of this fill a cube evenly (Roberts, 2018). The base solves x⁴ = x + 1."""


class Patch(Nuisance):
    """A colour in the border. Its law sets its predictability, and its look its variance.

    Its values are uint8: the colour, and if it moves, its place.

    Args:
        nuisance: `grey` (or `gray`) is the border's colour. `stable` draws one colour for the
            episode, uniform in RGB. `unpredictable` draws again for every observation.
        retention: the chance that a redraw keeps the colour (default 0). `unpredictable` only.
        hold: the number of steps between redraws (default 1). `unpredictable` only.
        drift: each step moves each channel by up to so many levels (default 0). `stable` only.
        palette: colours are drawn from a fixed list of so many (default all).
        speed: the cells that it moves clockwise along the border in a step (default 0). A moving
            patch starts at a random place, whatever its `corner`.
        cycle: the colour is a pure hue, which makes a full turn in so many steps. `stable` only.
        patch_size: how many cells it runs along the two borders of its corner. 18 fills the border.
        contrast: from 0 to 1, the share of its colour's difference from grey that is shown.
        texture: `colour` is flat. `noise` gives each pixel a colour of its own, as a function of
            the patch's colour, so that all of them change when that does.
        corner: one of `CORNERS`. A grey patch ignores these last four.
    """

    needs_masks = False
    layer = Layer.BORDER
    knobs = ()

    def __init__(
        self,
        nuisance: str = "grey",
        retention: float | None = None,
        hold: int | None = None,
        patch_size: int = 1,
        contrast: float = 1.0,
        texture: str = "colour",
        corner: str = "top-left",
        drift: int | None = None,
        palette: int | None = None,
        speed: float | None = None,
        cycle: int | None = None,
    ) -> None:
        looks = locals()
        self.looks = {name: looks[name] for name, own in LOOKS.items() if looks[name] != own}
        checks.choice("nuisance", nuisance, [*PATCHES, "gray"])
        self.name = self.kind = "grey" if nuisance == "gray" else nuisance
        for name, value, needed in [
            ("retention", retention, "unpredictable"),
            ("hold", hold, "unpredictable"),
            ("drift", drift, "stable"),
            ("cycle", cycle, "stable"),
        ]:
            if value is not None and nuisance != needed:
                raise ValueError(f"{name} needs nuisance={needed!r}, not {nuisance!r}")
        self.drift = 0 if drift is None else checks.integer("drift", drift, 0, 255)
        self.retention = 0.0 if retention is None else checks.number("retention", retention, 0, 1)
        self.hold = 1 if hold is None else checks.integer("hold", hold, 1)
        self.palette = 0 if palette is None else checks.integer("palette", palette, 1, MOST_COLOURS)
        self.speed = 0.0 if speed is None else checks.number("speed", speed, 0, PLACES)
        self.cycle = 0 if cycle is None else checks.integer("cycle", cycle, 1, 2**31)
        given = [name for name in ("drift", "palette", "cycle", "speed") if getattr(self, name)]
        if given and self.kind == "grey":
            raise ValueError(f"{given[0]} needs nuisance='stable' or 'unpredictable', not 'grey'")
        if len(laws := [name for name in given if name != "speed"]) > 1:
            raise ValueError(f"{laws[0]} and {laws[1]} each decide the colour; give one of them")
        self.patch_size = checks.integer("patch_size", patch_size, 1, CELLS)
        self.corner = checks.choice("corner", corner, CORNERS)
        self.noise = checks.choice("texture", texture, ("colour", "noise", "color")) == "noise"
        contrast = checks.number("contrast", contrast, 0, 1)
        if self.kind == "grey":
            self.patch_size, self.corner, self.noise, contrast = 1, CORNERS[0], False, 1.0
        self.levels = np.rint(GREY + contrast * (np.arange(256) - GREY)).astype(np.uint8)
        self.colours = _hues() if self.cycle else _palette(self.palette)
        """Those that it can have, (n, 3), or none if it can have any."""
        self.size = 4 if self.speed else 3

    @property
    def varies(self) -> bool:
        return self.kind != "grey"

    @property
    def changes(self) -> bool:
        return self.kind == "unpredictable" or any((self.drift, self.speed, self.cycle))

    @property
    def goal_colour(self) -> str:
        return "fresh" if self.kind == "unpredictable" else "start"

    @property
    def keywords(self) -> dict[str, Any]:
        return {"nuisance": self.name, **self.looks}

    def places(self, border: Border) -> np.ndarray:
        if self.speed:
            return along(border, self.patch_size)
        return in_corner(border, self.patch_size, self.corner)

    def covered(self, size: int = CELLS) -> np.ndarray:
        """The pixels that it may cover in a frame of ours, as flat indices. By default, cells."""
        return np.unique(self.places(Border.square(size)))

    def blank(self, count: int) -> np.ndarray:
        return np.full((count, self.size), GREY, np.uint8)

    def continues(self, other: Nuisance) -> bool:
        if not isinstance(other, Patch):
            return False
        same = self.kind == other.kind and self.size == other.size
        return same and np.array_equal(self.colours, other.colours)

    def start_values(self, which: np.ndarray, stream: np.ndarray, values: np.ndarray) -> None:
        if self.kind == "grey":
            values[which] = GREY
        else:
            _draw(which, stream, values, self.colours)

    def step_values(
        self, which: np.ndarray, stream: np.ndarray, values: np.ndarray, ages: np.ndarray
    ) -> None:
        """`ages` count the steps since the last redraw, or if it moves or cycles, all steps."""
        if self.kind == "unpredictable":
            _advance(which, stream, values, ages, self.retention, self.hold, self.colours)
        elif self.drift:
            _drift(which, stream, values, self.drift)
        if self.speed or self.cycle:
            _turn(which, values, ages, self.speed, self.cycle, self.colours)

    def painter(self, border: Border) -> Painter:
        return partial(self._paint, self.places(border))

    def _paint(self, places: np.ndarray, frames: np.ndarray, _: object, values: np.ndarray) -> None:
        paint(frames, values, places, self.levels, self.noise)


LOOKS = {name: own.default for name, own in [*inspect.signature(Patch).parameters.items()][1:]}
"""The keywords that only a patch takes, with their defaults."""


def _palette(count: int) -> np.ndarray:
    """A smaller palette is the start of a larger one."""
    return (256 * ((0.5 + np.arange(1, count + 1)[:, None] * SPREAD) % 1)).astype(np.uint8)


def _hues() -> np.ndarray:
    """From red through yellow, green, cyan, blue and magenta."""
    distances = np.abs((np.arange(HUES)[:, None] - 510 * np.arange(3) + 765) % HUES - 765)
    return (510 - distances).clip(0, 255).astype(np.uint8)


@kernel
def _hue_of(colour: np.ndarray) -> np.int64:
    """Its row of `_hues`."""
    red, green, blue = np.int64(colour[0]), np.int64(colour[1]), np.int64(colour[2])
    if red == 255:
        return (green - blue) % HUES
    return 510 + blue - red if green == 255 else 1020 + red - green


@kernel
def _draw_one(stream: np.ndarray, colours: np.ndarray, i: int, allowed: np.ndarray) -> None:
    if len(allowed):
        row = int(streams.uniform(stream, i, 0.0, float(len(allowed))))
        for channel in range(3):
            colours[i, channel] = allowed[row, channel]
    else:
        for channel in range(3):
            colours[i, channel] = int(streams.uniform(stream, i, 0.0, 256.0))


@kernel
def _draw(which: np.ndarray, stream: np.ndarray, colours: np.ndarray, allowed: np.ndarray) -> None:
    for i in range(len(which)):
        if which[i]:
            _draw_one(stream, colours, i, allowed)
            if colours.shape[1] > 3:
                colours[i, 3] = int(streams.uniform(stream, i, 0.0, float(PLACES)))


@kernel
def _advance(
    which: np.ndarray,
    stream: np.ndarray,
    colours: np.ndarray,
    ages: np.ndarray,
    retention: float,
    hold: int,
    allowed: np.ndarray,
) -> None:
    for i in range(len(which)):
        if which[i]:
            age = (ages[i] + 1) % hold
            if age == 0 and streams.uniform(stream, i, 0.0, 1.0) >= retention:
                _draw_one(stream, colours, i, allowed)
            if colours.shape[1] == 3:  # Otherwise `_turn` counts.
                ages[i] = age


@kernel
def _turn(
    which: np.ndarray,
    colours: np.ndarray,
    ages: np.ndarray,
    speed: float,
    cycle: int,
    hues: np.ndarray,
) -> None:
    """Each takes the whole steps that have come due, so that fractions add up exactly."""
    for i in range(len(which)):
        if which[i]:
            age = ages[i]
            ages[i] += 1
            if speed:
                cells = int(speed * (age + 1) + 1e-9) - int(speed * age + 1e-9)
                colours[i, 3] = (colours[i, 3] + cells) % PLACES
            if cycle:
                hue = _hue_of(colours[i])
                hue += HUES * (age + 1) // cycle - HUES * age // cycle
                for channel in range(3):
                    colours[i, channel] = hues[hue % HUES, channel]


@kernel
def _drift(which: np.ndarray, stream: np.ndarray, colours: np.ndarray, reach: int) -> None:
    """A random walk that is mirrored at both ends, so that the colour stays uniform."""
    for i in range(len(which)):
        if which[i]:
            for channel in range(3):
                move = int(streams.uniform(stream, i, 0.0, 2.0 * reach + 1)) - reach
                level = np.int64(colours[i, channel]) + move
                colours[i, channel] = min(max(level, -1 - level), 511 - level)
