"""The article's border and patch, around any env with pixel observations."""

import inspect
import warnings
from copy import deepcopy
from functools import partial
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from wm_envs import checks, images, streams
from wm_envs.keywords import Keywords, changes_spaces
from wm_envs.nuisance import Patch
from wm_envs.patch_look import CELLS, GREY, Look, paint
from wm_envs.world import ONLY

DEFAULTS = {name: each.default for name, each in inspect.signature(Patch).parameters.items()}
RGB = "uint8 observations of shape (height, width, 3) or (3, height, width)"


class NuisancePatch(Keywords, gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Puts each frame in a grey border, with a patch in one of the border's corners.

    The env's own pixels and random stream are untouched. Frames are uint8 (height, width, 3) or
    (3, height, width). In Dicts and Tuples every one is framed, with the same patch. A warning
    names any other kind of image, which is left alone.

    Args:
        env: the env to wrap.
        nuisance: `grey`, `stable` or `unpredictable`.
        border: its width in pixels; by default 1/16 of the frame's shorter side, as in the article.
        knobs: the other keywords of `Patch`.
    """

    def __init__(
        self, env: gym.Env, nuisance: str = "grey", border: int | None = None, **knobs: Any
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, nuisance=nuisance, border=border, **knobs)
        gym.Wrapper.__init__(self, env)
        self.keywords = DEFAULTS | {"nuisance": nuisance, "border": border}
        checks.keywords([name for name in knobs if name not in DEFAULTS], self.keywords)
        self.keywords |= knobs
        self.patch, self._frames = self._build(**self.keywords)
        left = "; ".join(
            images.describe(path, part)
            for path, part in images.parts(env.observation_space)
            if path not in self._frames and images.looks_like_image(path, part)
        )
        if not self._frames:
            raise ValueError(
                f"NuisancePatch needs {RGB}, got {left or env.observation_space}. Wrap the env "
                "before its frames are stacked, scaled or made grey. If it has no frames, "
                "gymnasium.wrappers.AddRenderObservation gives it some"
            )
        if left:
            warnings.warn(f"NuisancePatch frames only {RGB}. It leaves alone: {left}", stacklevel=2)
        space = env.observation_space
        for path, frame in self._frames.items():
            space = images.replaced(space, path, frame.space)
        self.observation_space = space
        self._stream = streams.from_entropy(streams.Purpose.PATCH, 1)
        self._colour, self._age = self.patch.blank(1), np.zeros(1, np.int64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._stream = streams.from_seeds([seed], streams.Purpose.PATCH)
        self._draw_colour()
        return self._frame_all(observation), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.patch.advance(ONLY, self._stream, self._colour, self._age)
        return self._frame_all(observation), reward, terminated, truncated, info

    def get_state(self) -> dict[str, Any]:
        """The patch's state with the wrapped env's, which must have `get_state` too."""
        patch = {"stream": self._stream, "colour": self._colour, "age": self._age}
        return {"env": self.env.get_wrapper_attr("get_state")(), **deepcopy(patch)}

    def set_state(self, state: dict[str, Any]) -> None:
        """Restore what `get_state` gave."""
        patch = [np.array(state[name]) for name in ("stream", "colour", "age")]
        self.env.get_wrapper_attr("set_state")(state["env"])
        self._stream, self._colour, self._age = patch

    def rebuilt(self, name: str, value: Any) -> tuple[Patch, dict[images.Path, "_Frame"]]:
        patch, frames = self._build(**self.keywords | {name: value})
        if any(frame.border != self._frames[path].border for path, frame in frames.items()):
            raise changes_spaces(name, value)
        return patch, frames

    def adopt(self, rebuilt: tuple[Patch, dict[images.Path, "_Frame"]]) -> None:
        before = self.patch
        self.patch, self._frames = rebuilt
        if not self.patch.continues(before):
            self._colour = self.patch.blank(1)
            self._draw_colour()

    def why_not(self, name: str, value: Any) -> str | None:
        if name not in self.keywords and self.env.has_wrapper_attr("why_not"):
            return self.env.get_wrapper_attr("why_not")(name, value)
        return super().why_not(name, value)

    def _build(self, border: int | None, **knobs: Any) -> tuple[Patch, dict[images.Path, "_Frame"]]:
        patch = Patch(**knobs)
        return patch, {
            path: _Frame(part, border, patch.look)
            for path, part in images.parts(self.env.observation_space)
            if images.channel_axis(part) is not None
        }

    def _draw_colour(self) -> None:
        self._age[0] = 0
        self.patch.draw(ONLY, self._stream, self._colour)

    def _frame_all(self, observation: Any) -> Any:
        for path, frame in self._frames.items():
            observation = images.replaced(observation, path, partial(frame.put, self._colour[0]))
        return observation


NuisancePatch.expose([*DEFAULTS, "border"])


class _Frame:
    """The border and the patch of one image."""

    def __init__(self, image: Any, border: int | None, look: Look) -> None:
        self.channels_first = images.channel_axis(image) == 0
        sides = image.shape[1:] if self.channels_first else image.shape[:2]
        usual = max(round(min(sides) / (CELLS - 2)), 1)
        self.border = usual if border is None else checks.integer("border", border, 1)
        height, width = self.sides = [side + 2 * self.border for side in sides]
        checks.fits_in_memory(f"frames of {height:,} × {width:,}", 16 * height * width)
        self.patch = look.places(height, width, self.border), look.levels(), look.texture == "noise"

    def space(self, _: spaces.Space) -> spaces.Box:
        shape = (3, *self.sides) if self.channels_first else (*self.sides, 3)
        return spaces.Box(0, 255, shape, np.uint8)

    def put(self, colour: np.ndarray, image: np.ndarray) -> np.ndarray:
        frame, inner = np.full((*self.sides, 3), GREY, np.uint8), slice(self.border, -self.border)
        frame[inner, inner] = np.moveaxis(image, 0, 2) if self.channels_first else image
        paint(frame, colour, *self.patch)
        return np.moveaxis(frame, 2, 0).copy() if self.channels_first else frame
