"""The article's border and patch, around any env with pixel observations."""

from copy import deepcopy
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from wm_envs import checks, streams
from wm_envs.nuisance import Patch
from wm_envs.patch_look import CELLS, GREY, paint
from wm_envs.world import ONLY


class NuisancePatch(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Puts each frame in a grey border, with a patch in one of the border's corners.

    The env's own pixels and random stream are untouched. In a Dict observation every image is
    framed, with the same patch. Frames are uint8 (height, width, 3).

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
        self.patch = Patch(nuisance, **knobs)
        self._levels = self.patch.look.levels()
        space = env.observation_space
        parts: dict[Any, Any] = (
            dict(space.spaces) if isinstance(space, spaces.Dict) else {None: space}
        )
        self._layouts: dict[str | None, tuple[int, np.ndarray]] = {}
        """Each image's border and patch pixels, by its key; None for a bare image."""
        for key in [key for key, part in parts.items() if _is_image(part)]:
            shape = parts[key].shape[:2]
            own = max(round(min(shape) / (CELLS - 2)), 1)
            own = own if border is None else checks.integer("border", border, 1)
            height, width = (side + 2 * own for side in shape)
            checks.fits_in_memory(f"frames of {height:,} × {width:,}", 16 * height * width)
            self._layouts[key] = own, self.patch.look.pixels(height, width, own)
            parts[key] = spaces.Box(0, 255, (height, width, 3), np.uint8)
        if not self._layouts:
            raise ValueError(
                f"NuisancePatch needs uint8 observations of shape (height, width, 3), got {space}; "
                "gymnasium.wrappers.AddRenderObservation gives an env such observations"
            )
        self.observation_space = parts[None] if None in parts else spaces.Dict(list(parts.items()))
        self._stream = streams.from_entropy(streams.Purpose.PATCH, 1)
        self._colour, self._age = np.full((1, 3), GREY, np.uint8), np.zeros(1, np.int64)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        if seed is not None:
            self._stream = streams.from_seeds([seed], streams.Purpose.PATCH)
        self._age[0] = 0
        self.patch.draw(ONLY, self._stream, self._colour)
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

    def _frame_all(self, observation: Any) -> Any:
        if None in self._layouts:
            return self._frame(observation, None)
        return {**observation, **{key: self._frame(observation[key], key) for key in self._layouts}}

    def _frame(self, image: np.ndarray, key: str | None) -> np.ndarray:
        border, pixels = self._layouts[key]
        frame = np.full(
            (image.shape[0] + 2 * border, image.shape[1] + 2 * border, 3), GREY, np.uint8
        )
        frame[border:-border, border:-border] = image
        paint(frame, self._colour[0], pixels, self._levels, self.patch.look.texture == "noise")
        return frame


def _is_image(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Box) and space.dtype == np.uint8 and space.shape[2:] == (3,)
