"""Where someone's env keeps its picture and its true state."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import reduce
from itertools import islice
from operator import getitem
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from wm_envs.core import images
from wm_envs.core.images import Path
from wm_envs.frame import inner_side
from wm_envs.nuisance import Compositor, Nuisance, keying
from wm_envs.replay import atari, contexts
from wm_envs.replay.camera import Camera, camera_of, side_in
from wm_envs.replay.pictures import ROUNDING, SIDE, SMALLEST, differ, squared
from wm_envs.replay.random_actions import HOLD, random_actions

TRIAL_EPISODES, TRIAL_STEPS = 8, 20
"""At most, to see what an observation holds."""
CHECK_EVERY = 50
"""Episodes, after which the env must still draw what it drew at first."""
PICTURE_KEYS = {"pixels", "image", "rgb"}
GOAL_KEYS = {"goal", "desired_goal", "achieved_goal"}
"""These entries of a Dict observation are the env's own task, and no part of its state."""


class View:
    """Steps an env, and gives its picture and its true state when they are asked for.

    The picture is the observation if that is one or holds one, and otherwise `render()`. The state
    is `info["state"]`, or else the observation's vectors.
    """

    def __init__(self, env: gym.Env) -> None:
        if not isinstance(env, gym.Env):
            raise ValueError(f"a single Gymnasium env is needed, got {type(env).__name__}")
        if not isinstance(env.action_space, spaces.Box | spaces.Discrete):
            raise ValueError(
                f"actions must be a Box or Discrete, got {env.action_space}; "
                "gymnasium.wrappers.TransformAction can change them"
            )
        contexts.free_with(env)
        atari.keep_loaded(env)
        self.env, self._unchecked = env, 0
        self._drawn: np.ndarray | None = None
        self._medians: dict[int, np.ndarray] = {}
        boxes = dict(_boxes(env.observation_space))
        self._vectors = [
            keys for keys, box in boxes.items() if _is_vector(box) and GOAL_KEYS.isdisjoint(keys)
        ]
        self._camera = self._find_camera(boxes)
        self.first = self._sample()
        self._always_told = self._told_at_reset and bool(_told(self.info))
        self.reset(0)

    def reset(self, seed: int) -> None:
        """The env's, and then one random step that the seed fixes.

        The frame of a reset may be unlike all others. Pong's has another palette, and gym-pusht's
        still shows the last action of the episode before.
        """
        if self._unchecked >= CHECK_EVERY:
            self.check()
        self._start(seed)
        self._unchecked += 1

    def step(self, action: Any) -> float:
        """Returns the reward."""
        contexts.enter(self.env)
        # An env may change the action that it is given.
        result = self._checked(self.env.step(copy(action)), "step", 5)
        self.observation, reward, terminated, truncated, self.info = result
        self.over, self._drawn = bool(terminated or truncated), None
        self._steps += 1
        self.values()  # So that a NaN is found in the data, and not after training.
        return float(reward)

    def play(self, actions: Iterable[Any]) -> Iterator[int]:
        """Takes the actions until the episode is over, and yields each one's number, from 1."""
        for step, action in enumerate(actions, 1):
            if self.over:
                return
            self.step(action)
            yield step

    def wander(
        self, seed: int, steps: int, generator: np.random.Generator, hold: int = HOLD
    ) -> Iterator[int]:
        """Resets at once, and then will `play` up to so many random actions."""
        self.reset(seed)
        return self.play(islice(random_actions(self.env.action_space, generator, hold), steps))

    def picture(self, side: int) -> np.ndarray:
        """uint8 (side, side, 3)"""
        if self._drawn is None:
            self._drawn = self._draw()
        return squared(self._drawn, side)

    def compositor(self, size: int, nuisance: Nuisance) -> Compositor:
        """For its pictures. If the nuisance needs their median, this may reset the env."""
        if not nuisance.keyed:
            return Compositor(size, nuisance)
        if size not in self._medians:
            pictures = [
                self.picture(inner_side(size))
                for seed in range(keying.EPISODES)
                for step in self.wander(seed, keying.STEPS, np.random.default_rng(seed))
                if step % keying.EVERY == 1
            ]
            self._medians[size] = keying.median_of(pictures, nuisance.name)
        return Compositor(size, nuisance, self._medians[size])

    def camera_for(self, film: np.ndarray) -> Camera | None:
        """If a log's (steps, …) are the env's own observations, how to read pictures from them."""
        box = self._camera and dict(_boxes(self.env.observation_space))[self._camera[0]]
        found = camera_of(box, [film], 0) if box and box.shape == film.shape[1:] else None
        return found if isinstance(found, Camera) else None

    def values(self) -> dict[str, np.ndarray]:
        """The parts of the true state by name, as new flat arrays. It may have none."""
        return self._finite(_told(self.info) or self._observed())

    def state(self) -> np.ndarray | None:
        """One vector. It is the info's only if `reset` gives that too."""
        values = self._finite(_told(self.info) if self._always_told else self._observed())
        return np.concatenate([*values.values()]) if values else None

    def fault(self) -> str:
        """What has become of the frames since the first were drawn, or nothing. It resets."""
        self._unchecked = 0
        if not differ(now := self._sample(), self.first):
            return ""
        if np.ptp(now[-1], (0, 1)).max() <= ROUNDING:
            return "have gone blank"
        return "have become others" if differ(*now) else "have stopped changing"

    def check(self) -> None:
        if fault := self.fault():
            raise ValueError(
                f"the frames of {self.env.unwrapped} {fault}: the same seed and actions no longer "
                "give those that they gave at first. Does its renderer share something with "
                "another copy of the env, which was closed?"
            )

    def _start(self, seed: int) -> None:
        contexts.enter(self.env)
        info = self._checked(self.env.reset(seed=seed), "reset", 2)[1]
        self._seed, self._steps, self._told_at_reset = seed, 0, bool(_told(info))
        self.step(next(random_actions(self.env.action_space, np.random.default_rng([seed, 0, 2]))))

    def _trial(self, seed: int) -> Iterator[int]:
        self._start(seed)
        yield 0
        actions = random_actions(self.env.action_space, np.random.default_rng(seed), 2)
        yield from self.play(islice(actions, TRIAL_STEPS))

    def _sample(self) -> np.ndarray:
        """The first picture of a short episode, and the last."""
        first = [self.picture(SIDE) for step in self._trial(0) if step == 0]
        return np.stack([*first, self.picture(SIDE)])

    def _find_camera(self, boxes: Mapping[Path, spaces.Box]) -> tuple[Path, Camera] | None:
        """None if the pictures are those of `render`."""
        env, doubts = self.env, []
        modes = [*env.metadata.get("render_modes", ()), env.render_mode]
        least = SMALLEST if "rgb_array" in modes else 1
        likely = [(keys, box) for keys, box in boxes.items() if side_in(box) >= least]
        for keys, box in sorted(likely, key=lambda pair: _rank(*pair)):
            if isinstance(found := camera_of(box, self._films(keys), _stacked(env)), Camera):
                return keys, found
            doubts.append(f"Of {images.describe(keys, box)}, {found}")
            if "rgb_array" in modes:  # The next may be the goal's picture, or depths.
                break
        # An env that names no mode may still draw itself.
        if "rgb_array" in modes or not any(modes):
            env.unwrapped.render_mode = "rgb_array"
        self._start(0)
        if not (env.unwrapped.render_mode == "rgb_array" and self._draws()):
            observed = ". ".join(doubts) or f"Its observations are {env.observation_space}"
            raise ValueError(
                f"{env.unwrapped} has no frames: render() gives none under the render_mode "
                f'"rgb_array", and it observes no picture. {observed}'
            )
        return None

    def _films(self, keys: Path) -> list[np.ndarray]:
        """A part of the observations, in as many episodes as it takes to see it change."""
        films = []
        for seed in range(TRIAL_EPISODES):
            films.append(np.stack([np.array(self._entry(keys)) for _ in self._trial(seed)]))
            if (films[-1] != films[-1][0]).any():
                break
        return films

    def _draw(self) -> np.ndarray:
        if self._camera:
            keys, camera = self._camera
            return camera(self._entry(keys))
        contexts.enter(self.env)
        drawn: Any = self.env.render()
        if np.ndim(drawn) not in (2, 3) or (drawn := np.asarray(drawn)).dtype != np.uint8:
            found = f"{drawn.dtype} {drawn.shape}" if isinstance(drawn, np.ndarray) else type(drawn)
            raise ValueError(f"render() must give uint8 (height, width, 3), but gave {found}")
        return drawn

    def _finite(self, parts: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        for name, part in parts.items():
            if not (finite := np.isfinite(part)).all():
                found = "NaN" if np.isnan(part[at := finite.argmin()]) else "infinite"
                raise ValueError(
                    f"the true state of {self.env.unwrapped} must be finite, but {name}[{at}] is "
                    f"{found} at step {self._steps} after reset(seed={self._seed})"
                )
        return parts

    def _observed(self) -> dict[str, np.ndarray]:
        return {_name(keys): _flat(self._entry(keys)) for keys in self._vectors}

    def _entry(self, keys: Path) -> Any:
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


def _boxes(space: spaces.Space) -> Iterator[tuple[Path, spaces.Box]]:
    for keys, part in images.parts(space):
        if isinstance(part, spaces.Box):
            yield keys, part
        elif isinstance(part, spaces.MultiBinary) and len(part.shape) > 1:
            yield keys, spaces.Box(0, 1, part.shape, np.uint8)


def _stacked(env: gym.Env) -> int:
    """How many observations its wrappers stack, or 0."""
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.FrameStackObservation):
            return env.stack_size
        env = env.env
    return 0


def _rank(keys: Path, box: spaces.Box) -> tuple[bool, ...]:
    """The least is the likeliest to be the camera's."""
    return not GOAL_KEYS.isdisjoint(keys), PICTURE_KEYS.isdisjoint(keys), box.dtype != np.uint8


def _is_vector(box: spaces.Box) -> bool:
    """A stack of a few vectors counts too."""
    stack = len(box.shape) == 2 and min(box.shape) < SMALLEST and not side_in(box)
    return len(box.shape) <= 1 or stack


def _name(keys: Path) -> str:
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
