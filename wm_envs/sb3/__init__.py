"""Our envs as Stable-Baselines3 `VecEnv`s. Importing this loads torch."""

import os
from collections.abc import Callable
from importlib import import_module
from typing import Any

import gymnasium as gym
from gymnasium.vector import AutoresetMode
from stable_baselines3.common import env_util
from stable_baselines3.common.vec_env import VecEnv

from wm_envs import checks
from wm_envs.sb3.monitor import BatchMonitor
from wm_envs.sb3.native import NativeVecEnv
from wm_envs.sb3.setter import SetThroughWrappers

__all__ = ["NativeVecEnv", "make_vec_env"]


def make_vec_env(
    id: str | Callable[..., gym.Env] | None = None,
    n_envs: int = 1,
    seed: int | None = None,
    start_index: int = 0,
    monitor_dir: str | os.PathLike | None = None,
    wrapper_class: Callable[..., gym.Env] | None = None,
    env_kwargs: dict[str, Any] | None = None,
    vec_env_cls: Any = None,
    vec_env_kwargs: dict[str, Any] | None = None,
    monitor_kwargs: dict[str, Any] | None = None,
    wrapper_kwargs: dict[str, Any] | None = None,
    *,
    env_id: str | Callable[..., gym.Env] | None = None,
    **keywords: Any,
) -> VecEnv:
    """Stable-Baselines3's function of this name, which here steps the envs as one batch.

    `env_id` is its name for `id`. Any other keywords join `env_kwargs`. What a batch cannot do,
    such as a `wrapper_class` or a `vec_env_cls`, gets single envs, which give the same steps.
    """
    source = env_id if id is None else id
    if source is None or (id is not None and env_id is not None):
        raise TypeError("make_vec_env takes one env, as id or as env_id")
    n_envs = checks.integer("n_envs", n_envs, 1)
    env_kwargs, monitor_kwargs = env_kwargs or {}, monitor_kwargs or {}
    if twice := sorted(env_kwargs.keys() & keywords.keys()):
        raise ValueError(f"{twice[0]} is given twice: as a keyword, and in env_kwargs")
    # To `gym.make`, None is the id's own limit. To a batch it is no limit.
    keywords |= {k: v for k, v in env_kwargs.items() if k != "max_episode_steps" or v is not None}
    if isinstance(source, str):
        source = _importable(source)

    if (
        isinstance(source, str)
        and not (wrapper_class or vec_env_cls or vec_env_kwargs)
        and monitor_kwargs.keys() <= {"info_keywords", "override_existing"}
        and keywords.setdefault("render_mode", "rgb_array") in (None, "rgb_array")
    ):
        keywords.pop("disable_env_checker", None)  # A batch has none.
        batch: Any = gym.make_vec(
            source, n_envs, autoreset_mode=AutoresetMode.SAME_STEP, **keywords
        )
        envs = NativeVecEnv(batch)
        envs.seed(seed)
        if seed is not None:
            envs.action_space.seed(seed + start_index)
        return BatchMonitor(envs, monitor_dir, start_index, **monitor_kwargs)

    if "threads" in keywords:
        raise ValueError("threads share one batch, and these arguments need single envs")
    if isinstance(source, str):
        gym.make(source, **keywords)  # A bad keyword is refused here, and not in a worker process.
    singles = env_util.make_vec_env(
        source,
        n_envs,
        seed,
        start_index,
        None if monitor_dir is None else os.fspath(monitor_dir),
        wrapper_class,
        keywords,
        vec_env_cls,
        vec_env_kwargs,
        monitor_kwargs,
        wrapper_kwargs,
    )
    return SetThroughWrappers(singles)


def _importable(id: str) -> str:
    """One of our ids, with the prefix by which a worker process finds it."""
    module, _, name = id.rpartition(":")
    import_module(module := module or "wm_envs")
    for spec in gym.registry.values():
        if name in (spec.id, spec.name) and not str(spec.vector_entry_point).startswith("wm_envs."):
            raise ValueError(f"{id} is not from wm_envs; use Stable-Baselines3's own make_vec_env")
    return f"{module}:{name}"
