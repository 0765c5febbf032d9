"""The patch: a colour that has nothing to do with the task, and the law by which it changes."""

import numpy as np

from wm_envs import checks, streams
from wm_envs.kernel import kernel
from wm_envs.patch_look import GREY, Look

NUISANCES = ("grey", "stable", "unpredictable")


class Patch:
    """The law of the patch's colour, which sets its predictability, and its look.

    Args:
        nuisance: `grey` (or `gray`) is the border's colour. `stable` draws one colour for the
            episode, uniform in RGB. `unpredictable` draws again for every observation.
        retention: the chance that a redraw keeps the colour (default 0). `unpredictable` only.
        hold: the number of steps between redraws (default 1). `unpredictable` only.
        drift: each step moves each channel by up to so many levels (default 0). `stable` only.
        patch_size, contrast, texture, corner: see `Look`. A grey patch stays grey regardless.
    """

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
    ) -> None:
        checks.choice("nuisance", nuisance, [*NUISANCES, "gray"])
        self.nuisance = "grey" if nuisance == "gray" else nuisance
        for name, value, needed in [
            ("retention", retention, "unpredictable"),
            ("hold", hold, "unpredictable"),
            ("drift", drift, "stable"),
        ]:
            if value is not None and nuisance != needed:
                raise ValueError(f"{name} needs nuisance={needed!r}, not {nuisance!r}")
        self.drift = 0 if drift is None else checks.integer("drift", drift, 0, 255)
        self.retention = 0.0 if retention is None else checks.number("retention", retention, 0, 1)
        self.hold = 1 if hold is None else checks.integer("hold", hold, 1)
        look = Look(patch_size, contrast, texture, corner)
        self.look = Look() if self.nuisance == "grey" else look

    def draw(self, which: np.ndarray, stream: np.ndarray, colours: np.ndarray) -> None:
        """Give the chosen rows of `colours`, uint8 (n, 3), an episode's first colour."""
        if self.nuisance == "grey":
            colours[which] = GREY
        else:
            _draw(which, stream, colours)

    def advance(
        self, which: np.ndarray, stream: np.ndarray, colours: np.ndarray, ages: np.ndarray
    ) -> None:
        """Take one step. `ages` (n,) counts the steps since the last redraw."""
        if self.nuisance == "unpredictable":
            _advance(which, stream, colours, ages, self.retention, self.hold)
        elif self.drift:
            _drift(which, stream, colours, self.drift)

    def sample(self, episodes: int, steps: int, seed: int, first: int = 0) -> np.ndarray:
        """Colours for a dataset, as uint8 (episodes, steps + 1, 3), from streams no env uses.

        `first` is the number of the first episode, for making a large dataset in parts.
        """
        stream = streams.spawn(seed, streams.Purpose.DATA_PATCH, episodes, first)
        everyone, ages = np.ones(episodes, bool), np.zeros(episodes, np.int64)
        current = np.empty((episodes, 3), np.uint8)
        colours = np.empty((episodes, steps + 1, 3), np.uint8)
        self.draw(everyone, stream, current)
        for t in range(steps + 1):
            colours[:, t] = current
            self.advance(everyone, stream, current, ages)
        return colours


@kernel
def _draw_one(stream: np.ndarray, colours: np.ndarray, i: int) -> None:
    for channel in range(3):
        colours[i, channel] = int(streams.uniform(stream, i, 0.0, 256.0))


@kernel
def _draw(which: np.ndarray, stream: np.ndarray, colours: np.ndarray) -> None:
    for i in range(len(which)):
        if which[i]:
            _draw_one(stream, colours, i)


@kernel
def _advance(
    which: np.ndarray,
    stream: np.ndarray,
    colours: np.ndarray,
    ages: np.ndarray,
    retention: float,
    hold: int,
) -> None:
    for i in range(len(which)):
        if which[i]:
            ages[i] = (ages[i] + 1) % hold
            if ages[i] == 0 and streams.uniform(stream, i, 0.0, 1.0) >= retention:
                _draw_one(stream, colours, i)


@kernel
def _drift(which: np.ndarray, stream: np.ndarray, colours: np.ndarray, reach: int) -> None:
    """A random walk that is mirrored at both ends, so that the colour stays uniform."""
    for i in range(len(which)):
        if which[i]:
            for channel in range(3):
                move = int(streams.uniform(stream, i, 0.0, 2.0 * reach + 1)) - reach
                level = np.int64(colours[i, channel]) + move
                colours[i, channel] = min(max(level, -1 - level), 511 - level)
