"""One env of a native batch, as a single env: what `call`, `get_attr` and `set_attr` act on."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from wm_envs.single import WorldEnv
from wm_envs.world import World

if TYPE_CHECKING:
    from wm_envs.vector import WorldVectorEnv


class Member(WorldEnv):
    """Acts as `gym.make`'s env does, time limit included, on one row of the batch's state."""

    def __init__(self, batch: "WorldVectorEnv", index: int) -> None:
        vars(self).update(
            batch=batch,
            index=index,
            world_type=batch.world_type,
            observation_space=batch.single_observation_space,
            action_space=batch.single_action_space,
        )

    def __getattr__(self, name: str) -> Any:
        if "batch" in vars(self) and name in self.batch.keywords:
            return getattr(self.batch, name)
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if self.batch.shares(name):
            self.batch.set_some(name, {self.index: value})
        else:
            super().__setattr__(name, value)

    @property
    def world(self) -> World:  # type: ignore[override]
        return self.batch.world.row(self.index)

    @property
    def keywords(self) -> dict[str, Any]:  # type: ignore[override]
        return self.batch.keywords

    @property
    def render_mode(self) -> str | None:  # type: ignore[override]
        return self.batch.render_mode

    @property
    def spec(self) -> EnvSpec | None:  # type: ignore[override]
        """That of a single env like this one."""
        if (spec := self.batch.spec) is None:
            return None
        own = [*self.keywords, "render_mode"]
        kwargs = {name: value for name, value in spec.kwargs.items() if name in own}
        return replace(spec, kwargs=kwargs, max_episode_steps=self.max_episode_steps)

    @property
    def max_episode_steps(self) -> int | None:
        limit = self.batch.max_episode_steps
        return None if limit == np.inf else int(limit)

    _max_episode_steps = max_episode_steps

    @property
    def _elapsed_steps(self) -> int:
        return self.batch._steps[self.index].item()

    @_elapsed_steps.setter
    def _elapsed_steps(self, steps: int) -> None:
        self.batch._steps[self.index] = steps

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        result = super().reset(seed=seed, options=options)
        self._elapsed_steps = 0
        self.batch._started[self.index] = True
        return result

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.batch._started[self.index]:
            raise gym.error.ResetNeeded("call reset() before step()")
        observation, reward, terminated, _, info = super().step(action)
        self._elapsed_steps += 1
        truncated = self._elapsed_steps >= self.batch.max_episode_steps
        return observation, reward, terminated, truncated, info
