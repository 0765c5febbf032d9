"""A `set_attr` that reaches the env, for Stable-Baselines3's own `VecEnv`s."""

from typing import Any

from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn


class SetThroughWrappers(VecEnvWrapper):
    """Theirs sets an attribute on the outermost wrapper, where the env never sees it."""

    def reset(self) -> Any:
        observations = self.venv.reset()
        self.reset_infos = self.venv.reset_infos
        return observations

    def step_wait(self) -> VecEnvStepReturn:
        result = self.venv.step_wait()
        self.reset_infos = self.venv.reset_infos
        return result

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if self.has_attr("why_not"):
            for reason in self.env_method("why_not", attr_name, value, indices=indices):
                if reason:
                    raise ValueError(reason)
        self.env_method("set_wrapper_attr", attr_name, value, indices=indices)
