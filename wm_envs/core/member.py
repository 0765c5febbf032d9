"""Each env of a native batch as a single env: what `call`, `get_attr` and `set_attr` act on."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import VectorEnv

from wm_envs import checks
from wm_envs.core.keywords import WorldKeywords
from wm_envs.core.single import WorldEnv
from wm_envs.core.world import World

RENDER_MODES = ["rgb_array"]
TIME_LIMIT = ("max_episode_steps", "_max_episode_steps")
"""Its name here, and in Gymnasium's `TimeLimit`."""


class Members(WorldKeywords, VectorEnv):
    """The part of a vector env that its members share, and the methods that reach them."""

    _steps: np.ndarray
    """Of each env's episode."""
    _started: np.ndarray
    """Whether each env has been reset."""

    def __init__(self, count: int, max_episode_steps: int | None, render_mode: str | None) -> None:
        self.num_envs = checks.integer("num_envs", count, 1)
        self.render_mode = checks.choice("render_mode", render_mode, [None, *RENDER_MODES])
        self.max_episode_steps = _time_limit(max_episode_steps)
        self._members: list[Member] = []
        self._unused_seeds: dict[int, int] = {}
        """For the members' `np_random`, which is slow to seed and seldom asked for."""

    @property
    def envs(self) -> list["Member"]:
        """Each env of the batch, as a single env."""
        self._members = self._members or [Member(self, i) for i in range(self.num_envs)]
        while self._unused_seeds:
            i, seed = self._unused_seeds.popitem()
            gym.Env.reset(self._members[i], seed=seed)
        return self._members

    def call(self, name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Call each env's method, or get its attribute if that is no method."""
        return tuple(self.call_some(range(self.num_envs), name, *args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The same as `call`, as on `SyncVectorEnv`."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute of each env. A list or a tuple holds one value for each.

        The envs share their keywords and their time limit, so those take one value for all.
        """
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"got {len(values)} values of {name} for {self.num_envs} envs")
        self.set_some(name, dict(enumerate(values)))

    def call_some(self, indices: Iterable[int], name: str, /, *args: Any, **kwargs: Any) -> list:
        """`call`, on some of the envs."""
        envs = self.envs
        chosen = [envs[i] for i in indices]
        if name == "set_wrapper_attr":  # In turn, the first env would differ from the others.
            given = dict(zip(("name", "value"), args, strict=False)) | kwargs
            if self.shares(given["name"]):
                self.set_some(given["name"], {env.index: given["value"] for env in chosen})
                return [True] * len(chosen)
        found = [getattr(env, name) for env in chosen]
        return [each(*args, **kwargs) if callable(each) else each for each in found]

    def set_some(self, name: str, values: Mapping[int, Any]) -> None:
        """`set_attr`, on the envs whose indices are the keys."""
        envs = self.envs
        if not self.shares(name):
            for i, value in values.items():
                setattr(envs[i], name, value)
            return
        wanted = [getattr(envs[0], name)] * self.num_envs
        for i, value in values.items():
            wanted[i] = value
        if not all(np.array_equal(value, wanted[0]) for value in wanted):
            raise ValueError(
                f"the envs are one batch, and share one {name}. For envs that differ, give "
                "gym.make_vec vectorization_mode='sync', or make_vec_env vec_env_cls=DummyVecEnv"
            )
        if name in TIME_LIMIT:
            self.max_episode_steps = _time_limit(wanted[0])
        elif name == "render_mode":
            self.render_mode = checks.choice(name, wanted[0], [None, *RENDER_MODES])
        else:
            setattr(self, name, wanted[0])

    def shares(self, name: str) -> bool:
        """Whether an attribute has one value for all the envs."""
        return name in self.keywords or name in (*TIME_LIMIT, "render_mode")


class Member(WorldEnv):
    """Acts as `gym.make`'s env does, time limit included, on one row of the batch's state."""

    def __init__(self, batch: Members, index: int) -> None:
        vars(self).update(
            batch=batch,
            index=index,
            observation_space=batch.single_observation_space,
            action_space=batch.single_action_space,
        )

    def __getattr__(self, name: str) -> Any:
        if "batch" in vars(self) and name in ("keywords", *self.batch.keywords):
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


def _time_limit(steps: int | None) -> float:
    """As in `gym.make`, -1 means no limit."""
    return np.inf if steps in (None, -1) else checks.integer("max_episode_steps", steps, 1)
