"""A native vector env as a Stable-Baselines3 `VecEnv`."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from wm_envs.core.vector import WorldVectorEnv


class NativeVecEnv(VecEnv):
    """Equal, step for step, to a `DummyVecEnv` over single envs, which share their keywords."""

    def __init__(self, envs: WorldVectorEnv) -> None:
        """They must reset in the same step."""
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata["render_fps"] = envs.metadata["render_fps"]

    def reset(self) -> Any:
        starts = [self.envs.world.check_options(options) for options in self._options]
        self.envs.reset(seed=self._seeds)
        # Here each env has options of its own, which a vector env's `reset` cannot take.
        for i, (start, seed) in enumerate(zip(starts, self._seeds, strict=True)):
            if start:
                if seed is not None:
                    self.envs.world.seed([i], [seed])
                self.envs.world.restart(np.arange(self.num_envs) == i, start)
        observations, self.reset_infos = self.envs.world.observe(), _by_env(self.envs.world.info())
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        infos, dones = _by_env(info), terminated | truncated
        if dones.any():
            final_infos = _by_env(info["final_info"])
            for i in np.flatnonzero(dones):
                self.reset_infos[i] = infos[i]
                infos[i] = final_infos[i] | {"terminal_observation": info["final_obs"][i]}
        for each, timed_out in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            each["TimeLimit.truncated"] = timed_out
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.envs.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        envs = self.envs.envs
        return [getattr(envs[i], attr_name) for i in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self.envs.set_some(attr_name, dict.fromkeys(self._get_indices(indices), value))

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        return self.envs.call_some(self._get_indices(indices), method_name, *args, **kwargs)

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _by_env(info: dict[str, Any]) -> list[dict[str, Any]]:
    columns = {
        name: values.tolist() if values.ndim == 1 else values
        for name, values in info.items()
        if not name.startswith(("_", "final_"))
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
