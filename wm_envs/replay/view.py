"""Where someone's env keeps its picture and its true state."""

from collections.abc import Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from wm_envs.replay import pictures
from wm_envs.replay.pictures import SMALLEST, squared
from wm_envs.replay.random_actions import check_space, random_actions

PICTURE_KEYS = {"pixels", "image", "rgb"}
GOAL_KEYS = {"goal", "desired_goal", "achieved_goal"}
"""These entries of a Dict observation are the env's own task, and no part of its state."""

Keys = tuple[str | int, ...]
"""The way to a part of an observation, through its Dicts and Tuples."""


class View:
    """Steps an env, and gives its picture and its true state when they are asked for.

    The picture is the observation if that is one or holds one, and otherwise `render()`. The state
    is `info["state"]`, or else the observation's vectors.
    """

    def __init__(self, env: gym.Env) -> None:
        if not isinstance(env, gym.Env):
            raise ValueError(f"a single Gymnasium env is needed, got {type(env).__name__}")
        check_space(env.action_space)
        self.env, boxes = env, dict(_boxes(env.observation_space))
        modes = [*env.metadata.get("render_modes", ()), env.render_mode]
        least = SMALLEST if "rgb_array" in modes else 1
        found = [(keys, box) for keys, box in boxes.items() if pictures.side_in(box) >= least]
        self._pictured = sorted(found, key=lambda pair: _rank(*pair))[:1]
        self._vectors = [
            keys for keys, box in boxes.items() if _is_vector(box) and GOAL_KEYS.isdisjoint(keys)
        ]
        # An env that names no mode may still draw itself.
        if not found and ("rgb_array" in modes or not any(modes)):
            env.unwrapped.render_mode = "rgb_array"
        self.reset(0)
        if not found and not (env.unwrapped.render_mode == "rgb_array" and self._draws()):
            raise ValueError(
                f"{env.unwrapped} has no frames: its observations are {env.observation_space}, "
                'which is no picture, and render() gives none under the render_mode "rgb_array"'
            )
        at_start = bool(_told(self.info))
        self.step(next(random_actions(env.action_space, np.random.default_rng(0))))
        self._always_told = at_start and bool(_told(self.info))
        self.reset(0)

    def reset(self, seed: int) -> None:
        self.observation, self.info = self._checked(self.env.reset(seed=seed), "reset", 2)
        self.over = False

    def step(self, action: Any) -> float:
        """Returns the reward."""
        result = self._checked(self.env.step(action), "step", 5)
        self.observation, reward, terminated, truncated, self.info = result
        self.over = bool(terminated or truncated)
        return float(reward)

    def picture(self, side: int) -> np.ndarray:
        """uint8 (side, side, 3)"""
        for keys, box in self._pictured:
            return squared(pictures.levels(np.asarray(self._entry(keys)), box), side)
        drawn: Any = self.env.render()
        if np.ndim(drawn) not in (2, 3) or (drawn := np.asarray(drawn)).dtype != np.uint8:
            found = f"{drawn.dtype} {drawn.shape}" if isinstance(drawn, np.ndarray) else type(drawn)
            raise ValueError(f"render() must give uint8 (height, width, 3), but gave {found}")
        return squared(drawn, side)

    def values(self) -> dict[str, np.ndarray]:
        """The parts of the true state by name, as new flat arrays. It may have none."""
        return _told(self.info) or self._observed()

    def state(self) -> np.ndarray | None:
        """One vector, with the same parts at an episode's start as after a step."""
        values = _told(self.info) if self._always_told else self._observed()
        return np.concatenate([*values.values()]) if values else None

    def _observed(self) -> dict[str, np.ndarray]:
        return {_name(keys): _flat(self._entry(keys)) for keys in self._vectors}

    def _entry(self, keys: Keys) -> Any:
        return reduce(getitem, keys, self.observation)

    def _draws(self) -> bool:
        try:
            return self.env.render() is not None
        except NotImplementedError:
            return False

    def _checked(self, result: Any, method: str, count: int) -> Any:
        if not (isinstance(result, tuple | list) and len(result) == count):
            raise ValueError(
                f"{method} of {self.env.unwrapped} must return {count} values, as Gymnasium's API "
                "has it and the old Gym's did not"
            )
        return result


def _boxes(space: spaces.Space, keys: Keys = ()) -> Iterator[tuple[Keys, spaces.Box]]:
    if isinstance(space, spaces.Box):
        yield keys, space
    elif isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _boxes(part, (*keys, key))


def _rank(keys: Keys, box: spaces.Box) -> tuple[bool, ...]:
    """The least is the likeliest to be the camera's."""
    return not GOAL_KEYS.isdisjoint(keys), PICTURE_KEYS.isdisjoint(keys), box.dtype != np.uint8


def _is_vector(box: spaces.Box) -> bool:
    """A stack of a few vectors counts too."""
    stack = len(box.shape) == 2 and min(box.shape) < SMALLEST and not pictures.side_in(box)
    return len(box.shape) <= 1 or stack


def _name(keys: Keys) -> str:
    named = bool(keys) and isinstance(keys[0], str)
    return "_".join(map(str, keys if named else ("obs", *keys)))


def _told(info: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The numbers in `info["state"]`. Some envs keep a word there."""
    state = info.get("state")
    parts = state if isinstance(state, Mapping) else {"state": state}
    return {
        str(name): _flat(part)
        for name, part in parts.items()
        if np.asarray(part).dtype.kind in "biuf"
    }


def _flat(values: Any) -> np.ndarray:
    return np.array(values, np.float64).ravel()
