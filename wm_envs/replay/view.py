"""Where someone's env keeps its picture and its true state."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from PIL import Image

PICTURE_KEYS = ("pixels", "image", "rgb")
GOAL_KEYS = ("goal", "desired_goal", "achieved_goal")
"""These entries of a Dict observation are the env's own task, and no part of its state."""
SMALLEST_PICTURE = 16
"""A smaller array is more often a grid of codes, so `render()` is preferred to it."""


class View:
    """Steps an env, and gives its picture and its true state when they are asked for.

    The picture is the observation if that is one, or a Dict's entry, and otherwise `render()`.
    The state is `info["state"]`, or else the observation if that is a vector, or a Dict's vectors.
    """

    def __init__(self, env: gym.Env) -> None:
        if not isinstance(env, gym.Env):
            raise ValueError(f"a single Gymnasium env is needed, got {type(env).__name__}")
        self.env = env
        space = env.observation_space
        parts: dict[Any, Any] = dict(space) if isinstance(space, spaces.Dict) else {None: space}
        renders = env.render_mode == "rgb_array" or "rgb_array" in env.metadata.get(
            "render_modes", ()
        )
        least = SMALLEST_PICTURE if renders else 1
        pictures = [key for key, part in parts.items() if _picture_side(part) >= least]
        pictures.sort(key=lambda key: (key not in PICTURE_KEYS, key in GOAL_KEYS))
        self._pictured = [(key, parts[key]) for key in pictures[:1]]
        self._vectors = [
            key
            for key, part in parts.items()
            if isinstance(part, spaces.Box) and len(part.shape) <= 1 and key not in GOAL_KEYS
        ]
        if not pictures:
            if not renders:
                raise ValueError(
                    f"{env.unwrapped} has no frames: its observations are {space}, which is no "
                    'picture, and its metadata["render_modes"] lacks "rgb_array"'
                )
            env.unwrapped.render_mode = "rgb_array"
        self.reset(0)
        self._told = "state" in self.info

    def reset(self, seed: int) -> None:
        self.observation, self.info = self.env.reset(seed=seed)
        self.over = False

    def step(self, action: Any) -> float:
        """Returns the reward."""
        self.observation, reward, terminated, truncated, self.info = self.env.step(action)
        self.over = bool(terminated or truncated)
        return float(reward)

    def picture(self, side: int) -> np.ndarray:
        """uint8 (side, side, 3)"""
        for key, space in self._pictured:
            values = np.asarray(self._entry(key))
            if values.dtype != np.uint8:
                values = np.rint(values * (255 / space.high.max())).astype(np.uint8)
            return squared(np.moveaxis(values, 0, -1) if _channels_first(space) else values, side)
        drawn: Any = self.env.render()
        if np.ndim(drawn) not in (2, 3) or (drawn := np.asarray(drawn)).dtype != np.uint8:
            found = f"{drawn.dtype} {drawn.shape}" if isinstance(drawn, np.ndarray) else type(drawn)
            raise ValueError(f"render() must give uint8 (height, width, 3), but gave {found}")
        return squared(drawn, side)

    def values(self) -> dict[str, np.ndarray]:
        """The parts of the true state by name, as new flat arrays. It may have none."""
        if self._told:
            state = self.info["state"]
            parts = state if isinstance(state, Mapping) else {"state": state}
        else:
            parts = {key or "obs": self._entry(key) for key in self._vectors}
        return {str(name): np.array(part, np.float64).ravel() for name, part in parts.items()}

    def state(self) -> np.ndarray | None:
        """All of `values` in one vector."""
        return np.concatenate([*values.values()]) if (values := self.values()) else None

    def _entry(self, key: str | None) -> Any:
        return self.observation if key is None else self.observation[key]


def squared(picture: np.ndarray, side: int) -> np.ndarray:
    """A grey, RGB or RGBA picture of any shape, stretched and averaged to (side, side, 3)."""
    channels = picture[..., 0] if picture.shape[2:] == (1,) else picture
    image = Image.fromarray(np.ascontiguousarray(channels)).convert("RGB")
    return np.asarray(image.resize((side, side), Image.Resampling.BOX))


def _channels_first(space: spaces.Box) -> bool:
    return len(space.shape) == 3 and space.shape[0] in (1, 3) and space.shape[2] not in (1, 3, 4)


def _picture_side(space: spaces.Space) -> int:
    """The shorter side, or 0 if the space holds no pictures."""
    if not isinstance(space, spaces.Box):
        return 0
    shape = (*space.shape[1:], space.shape[0]) if _channels_first(space) else space.shape
    coloured = shape[2:] in ((1,), (3,), (4,))
    if space.dtype == np.uint8:
        return min(shape[:2]) if coloured or len(shape) == 2 else 0
    levels = coloured and space.low.min() == 0 and space.high.max() in (1, 255)
    return min(shape[:2]) if levels else 0
