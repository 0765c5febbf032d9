"""A batch of one world as a Gymnasium env."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym

from wm_envs import checks
from wm_envs.core import window
from wm_envs.core.hindsight import Hindsight
from wm_envs.core.keywords import WorldKeywords
from wm_envs.core.world import ONLY, Arrays, pick

METADATA: dict[str, Any] = {"render_modes": ["human", "rgb_array"], "render_fps": 10}


class WorldEnv(WorldKeywords, Hindsight, gym.Env):
    """One world. Bad input raises `ValueError`, and leaves the world as it was."""

    metadata = METADATA

    def __init__(self, render_mode: str | None = None, **keywords: Any) -> None:
        self.build(1, keywords)
        self.render_mode = checks.choice(
            "render_mode", render_mode, [None, *METADATA["render_modes"]]
        )
        self.observation_space = self.world.observation_space
        self.action_space = self.world.action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        checked = self.world.check_options(options or {})
        if seed is not None:
            seed = checks.integer("seed", seed, 0)
            self.world.seed([0], [seed])
        super().reset(seed=seed)
        self.world.restart(ONLY, checked)
        if self.render_mode == "human":
            self.render()
        return pick(self.world.observe(), 0), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        action = checks.array("action", action, self.world.action_space.shape)
        rewards, terminated = self.world.step(ONLY, action[None])
        if self.render_mode == "human":
            self.render()
        return pick(self.world.observe(), 0), rewards.item(), terminated.item(), False, self._info()

    def render(self) -> Any:
        if self.render_mode == "human":
            window.show(self.world.render()[0], self.metadata["render_fps"])
        return self.world.render()[0] if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        if self.render_mode == "human":
            window.close()

    def get_state(self) -> Arrays:
        """A copy of the whole world, random streams included, but not the time limit's count."""
        return self.world.get_state()

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Restore what `get_state` gave. The same actions then replay bit for bit."""
        self.world.set_state(state)

    def _info(self) -> dict[str, Any]:
        return {
            name: values.item() if values.ndim == 1 else values[0]
            for name, values in self.world.info().items()
        }
