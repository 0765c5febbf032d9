"""A nuisance around any env with pixel observations."""

import secrets
import warnings
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from functools import partial, reduce
from operator import getitem
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from wm_envs import checks
from wm_envs.core import images, streams
from wm_envs.core.keywords import Keywords
from wm_envs.core.world import ONLY
from wm_envs.frame import CELLS, Border
from wm_envs.nuisance import keying, lookup
from wm_envs.nuisance.base import Layer, Nuisance
from wm_envs.nuisance.compositor import Compositor
from wm_envs.nuisance.course import STREAM, VALUES, Course

RGB = "uint8 observations of shape (height, width, 3) or (3, height, width)"
Masks = Callable[[np.ndarray], Any]


class AddNuisance(Keywords, gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Shows a nuisance in each frame of an env. It has a random stream of its own.

    Frames are uint8 (height, width, 3) or (3, height, width). In Dicts and Tuples every one gets
    the same values. A warning names any other kind of image, which is left alone.

    Args:
        env: the env to wrap.
        nuisance: any but `twin`.
        border: the width in pixels of a grey border round the frame. By default only a patch gets
            one, of 1/16 of the frame's shorter side, as in the article.
        masks: from a frame (height, width, 3) to the task's share of each pixel (height, width).
            Without it, `floor`, `video` and `paint` take the task to be what differs from the
            median frame. To find that, the env is first played with random actions, so seed it
            after it is wrapped.
        knobs: the other keywords of `nuisance.of`.
    """

    always_framed = False

    def __init__(
        self,
        env: gym.Env,
        nuisance: lookup.Choice = "grey",
        border: int | None = None,
        masks: Masks | None = None,
        **knobs: Any,
    ) -> None:
        given = {"nuisance": nuisance, "border": border, **knobs}
        # A copy of a function that asks the env for its masks would ask a copy of the env.
        gym.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, masks=masks, **given)
        gym.Wrapper.__init__(self, env)
        checks.keywords(knobs, self.defaults)
        if not (masks is None or callable(masks)):
            raise ValueError("masks must be a function, from a frame to its mask")
        self.keywords, self._masks = {**self.defaults, **given}, masks
        self._medians: dict[images.Path, np.ndarray] = {}
        self._is_running = False
        self.course, self._frames = self._build(**given)
        name = type(self).__name__
        left = "; ".join(
            images.describe(path, part)
            for path, part in images.parts(env.observation_space)
            if path not in self._frames and images.looks_like_image(path, part)
        )
        if not self._frames:
            raise ValueError(
                f"{name} needs {RGB}, got {left or env.observation_space}. Wrap the env "
                "before its frames are stacked, scaled or made grey. If it has no frames, "
                "gymnasium.wrappers.AddRenderObservation gives it some"
            )
        if left:
            warnings.warn(f"{name} changes only {RGB}. It leaves alone: {left}", stacklevel=2)
        space = env.observation_space
        for path, frame in self._frames.items():
            space = images.replaced(space, path, frame.space)
        self.observation_space, self._is_running = space, True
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
        """The nuisance's state with the wrapped env's, which must have `get_state` too."""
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
        framed = self.always_framed or any(part.layer == Layer.BORDER for part in nuisance.parts)
        if border is not None:
            checks.integer("border", border, 1)
        found = {
            path: part
            for path, part in images.parts(self.env.observation_space)
            if images.channel_axis(part) is not None
        }
        if found and nuisance.keyed and not (self._masks or self._medians):
            self._medians = self._find_medians(found, nuisance.name)
        thickness = border if framed else border or 0
        return Course(nuisance), {
            path: _Image(part, thickness, nuisance, self._medians.get(path), self._masks)
            for path, part in found.items()
        }

    def _find_medians(self, found: dict[images.Path, Any], name: str) -> dict[Any, np.ndarray]:
        if self._is_running:
            raise ValueError(f"{name} needs the median frame; make a new env with that nuisance")
        env, inner, seen = self.env, self.env.unwrapped, defaultdict(list)
        generator, actions = (inner._np_random, inner._np_random_seed), deepcopy(env.action_space)
        actions.seed(0)
        for episode in range(keying.EPISODES):
            observation, _ = env.reset(seed=episode)
            for step in range(keying.STEPS):
                for path, part in found.items() if step % keying.EVERY == 0 else ():
                    seen[path].append(
                        _channels_last(reduce(getitem, path, observation), part).copy()
                    )
                observation, _, terminated, truncated, _ = env.step(actions.sample())
                if terminated or truncated:
                    break
        # It may have further generators, which are now seeded.
        env.reset(seed=secrets.randbits(31))
        inner._np_random, inner._np_random_seed = generator
        return {path: keying.median_of(own, name) for path, own in seen.items()}

    def _frame_all(self, observation: Any) -> Any:
        values = self._state[VALUES]
        for path, frame in self._frames.items():
            observation = images.replaced(observation, path, partial(frame.put, values))
        return observation


AddNuisance.expose(lookup.DEFAULTS | {"border": None})


class NuisancePatch(AddNuisance):
    """`AddNuisance`, with the article's grey border round the frames under every nuisance."""

    always_framed = True


class _Image:
    """One image of an observation, whose channels may come first."""

    def __init__(
        self,
        box: Any,
        thickness: int | None,
        nuisance: Nuisance,
        median: np.ndarray | None,
        masks: Masks | None,
    ) -> None:
        self.box, self.channels_first = box, images.channel_axis(box) == 0
        self.sides = box.shape[1:] if self.channels_first else box.shape[:2]
        usual = max(round(min(self.sides) / (CELLS - 2)), 1)
        thickness = usual if thickness is None else int(thickness)
        height, width = (side + 2 * thickness for side in self.sides)
        checks.fits_in_memory(f"frames of {height:,} × {width:,}", 16 * height * width)
        self.border = Border(height, width, thickness)
        self.compositor = Compositor(self.border, nuisance, median)
        self.masks = masks if nuisance.keyed or nuisance.needs_masks else None

    def space(self, _: spaces.Space) -> spaces.Box:
        sides = self.border.height, self.border.width
        return spaces.Box(0, 255, (3, *sides) if self.channels_first else (*sides, 3), np.uint8)

    def put(self, values: np.ndarray, image: Any) -> np.ndarray:
        """With values (1, size)."""
        picture, masks = _channels_last(image, self.box), None
        if self.masks:
            masks = checks.array("a mask", self.masks(picture), self.sides).astype(np.float32)
            if not 0 <= masks.min() <= masks.max() <= 1:
                raise ValueError(
                    f"a mask must lie from 0 to 1, got {masks.min():g} to {masks.max():g}"
                )
        frame = self.compositor(picture, values[0], masks)
        return frame.transpose(2, 0, 1).copy() if self.channels_first else frame


def _channels_last(image: Any, box: spaces.Space) -> np.ndarray:
    image = np.asarray(image)
    return image.transpose(1, 2, 0) if images.channel_axis(box) == 0 else image


Built = tuple[Course, dict[images.Path, _Image]]
