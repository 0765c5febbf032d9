"""The article's border and patch, around any env with pixel observations."""

import warnings
from copy import deepcopy
from functools import partial
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from wm_envs import checks
from wm_envs.core import images, streams
from wm_envs.core.keywords import Keywords
from wm_envs.core.world import ONLY
from wm_envs.frame import CELLS, Border
from wm_envs.nuisance import lookup
from wm_envs.nuisance.base import Nuisance
from wm_envs.nuisance.course import STREAM, VALUES, Course

RGB = "uint8 observations of shape (height, width, 3) or (3, height, width)"


class NuisancePatch(Keywords, gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Puts each frame in a grey border, with a patch in one of the border's corners.

    The env's own pixels and random stream are untouched. Frames are uint8 (height, width, 3) or
    (3, height, width). In Dicts and Tuples every one is framed, with the same patch. A warning
    names any other kind of image, which is left alone.

    Args:
        env: the env to wrap.
        nuisance: `grey`, `stable` or `unpredictable`. Any other nuisance gets the border too.
        border: its width in pixels; by default 1/16 of the frame's shorter side, as in the article.
        knobs: the other keywords of `nuisance.of`.
    """

    def __init__(
        self,
        env: gym.Env,
        nuisance: lookup.Choice = "grey",
        border: int | None = None,
        **knobs: Any,
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, nuisance=nuisance, border=border, **knobs)
        gym.Wrapper.__init__(self, env)
        checks.keywords(knobs, self.defaults)
        given = {"nuisance": nuisance, "border": border, **knobs}
        self.keywords = {**self.defaults, **given}
        self.course, self._frames = self._build(**given)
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
        self._state = self.course.blank(1)
        self._state[STREAM] = streams.from_entropy(streams.Purpose.NUISANCE, 1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._state[STREAM] = streams.from_seeds([seed], streams.Purpose.NUISANCE)
        self.course.restart(ONLY, self._state)
        return self._frame_all(observation), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.course.step(ONLY, self._state)
        return self._frame_all(observation), reward, terminated, truncated, info

    def get_state(self) -> dict[str, Any]:
        """The patch's state with the wrapped env's, which must have `get_state` too."""
        return {"env": self.env.get_wrapper_attr("get_state")(), **deepcopy(self._state)}

    def set_state(self, state: dict[str, Any]) -> None:
        """Restore what `get_state` gave."""
        own = {entry: np.array(state[entry]) for entry in self._state}
        self.env.get_wrapper_attr("set_state")(state["env"])
        self._state = own

    def adopt(self, keywords: dict[str, Any]) -> bool:
        course, frames = self._build(**keywords)
        if any(frame.border != self._frames[path].border for path, frame in frames.items()):
            return False
        self._state = course.take_over(self.course, self._state)
        self.course, self._frames = course, frames
        return True

    def why_not(self, name: str, value: Any) -> str | None:
        if name not in self.keywords and self.env.has_wrapper_attr("why_not"):
            return self.env.get_wrapper_attr("why_not")(name, value)
        return super().why_not(name, value)

    def _build(self, border: int | None = None, **keywords: Any) -> "Built":
        nuisance = lookup.of(**keywords)
        return Course(nuisance), {
            path: _FramedImage(part, border, nuisance)
            for path, part in images.parts(self.env.observation_space)
            if images.channel_axis(part) is not None
        }

    def _frame_all(self, observation: Any) -> Any:
        values = self._state[VALUES]
        for path, frame in self._frames.items():
            observation = images.replaced(observation, path, partial(frame.put, values))
        return observation


NuisancePatch.expose(lookup.DEFAULTS | {"border": None})


class _FramedImage:
    """One image of an observation, whose channels may come first."""

    def __init__(self, image: Any, thickness: int | None, nuisance: Nuisance) -> None:
        self.channels_first = images.channel_axis(image) == 0
        sides = image.shape[1:] if self.channels_first else image.shape[:2]
        usual = max(round(min(sides) / (CELLS - 2)), 1)
        thickness = usual if thickness is None else checks.integer("border", thickness, 1)
        height, width = (side + 2 * thickness for side in sides)
        checks.fits_in_memory(f"frames of {height:,} × {width:,}", 16 * height * width)
        self.border = Border(height, width, thickness)
        self.paint = nuisance.painter(self.border)

    def space(self, _: spaces.Space) -> spaces.Box:
        sides = self.border.height, self.border.width
        return spaces.Box(0, 255, (3, *sides) if self.channels_first else (*sides, 3), np.uint8)

    def put(self, values: np.ndarray, image: Any) -> np.ndarray:
        """With values (1, size)."""
        image = np.asarray(image)
        frame = self.border.around(image.transpose(1, 2, 0) if self.channels_first else image)
        self.paint(frame[None], None, values)
        return frame.transpose(2, 0, 1).copy() if self.channels_first else frame


Built = tuple[Course, dict[images.Path, _FramedImage]]
