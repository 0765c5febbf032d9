"""A second agent, which acts by itself."""

from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from wm_envs.frame import Border
from wm_envs.nuisance.base import Cover, Layer, Moving, Nuisance, uniform
from wm_envs.nuisance.paint import coat

NO_BODY = "twin is only for our scenes, which can draw their agent alone"


class Body(NamedTuple):
    """A scene's agent alone. Its state has four numbers, of which the first two are drawn."""

    low: tuple[float, float, float, float]
    high: tuple[float, float, float, float]
    """It starts anywhere between these."""
    step: Callable[[np.ndarray, np.ndarray, np.ndarray], None]
    """(which, actions within ±1, float64 states), in place."""


class Twin(Moving):
    """A copy of the agent behind ours, which takes random actions, and touches nothing.

    Its values are its hue and its state. Below a strength of 1 it is transparent.
    """

    name, size, layer = "twin", 5, Layer.TWIN
    _renderer: Any = None

    def in_scene(self, renderer: Any) -> Nuisance:
        (placed := copy(self))._renderer = renderer
        return placed

    @property
    def body(self) -> Body:
        if self._renderer is None or self._renderer.body is None:
            raise ValueError(NO_BODY)
        return self._renderer.body

    def start_values(self, which: np.ndarray, stream: np.ndarray, values: np.ndarray) -> None:
        low, high = np.array([(0, *self.body.low), (1, *self.body.high)])
        values[which] = low + (high - low) * (1 + uniform(which, stream, self.size)[which]) / 2

    def move(self, which: np.ndarray, stream: np.ndarray, values: np.ndarray) -> None:
        states = values[:, 1:].astype(np.float64)
        self.body.step(which, uniform(which, stream, 2), states)
        values[:, 1:] = states

    def painter(self, border: Border) -> Any:
        self.body  # noqa: B018
        return super().painter(border)

    def show(self, border: Border, frames: np.ndarray, _: Cover | None, values: np.ndarray) -> None:
        masks = self._renderer.cover(values[:, 1:3].astype(np.float64)).masks
        colours = saturated(values[:, :1], np.arange(3, dtype=np.float32))
        coat(border.inside(frames), masks, None, colours, min(self.strength, 1.0))


def saturated(hues: Any, channels: Any) -> Any:
    """Colours (n, 3) from hues (n, 1) in turns, and `channels` 0, 1, 2, of numpy or of torch."""
    return 255 * (abs((6 * hues + 4 * channels) % 6 - 3) - 1).clip(0, 1)
