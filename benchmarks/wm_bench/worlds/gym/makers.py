"""From an id, a function or an env, to a function that makes a new env each time."""

import pickle
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import gymnasium as gym

import wm_envs
from wm_bench.given import helpers
from wm_envs import user_code

OUR_IDS = tuple(
    name
    for name, spec in gym.registry.items()
    if str(spec.entry_point).startswith(wm_envs.__name__)
)
"""Their rows are those of our own worlds and experiments."""


def maker(env: Any, options: Mapping[str, Any]) -> Callable[[], gym.Env]:
    if isinstance(env, str):
        return partial(by_id, env, **options)
    if isinstance(env, gym.Env):
        if options:
            raise ValueError("--world-option is for an id or a function; this env is made already")
        return _Copier(env)
    if not callable(env):
        raise ValueError(
            "a world must be an id, a single Gymnasium env or a function that makes one, "
            f"got {type(env).__name__}"
        )
    return partial(env, **options)


def by_id(name: str, /, **options: Any) -> gym.Env:
    try:
        env = gym.make(name, **options)
    except gym.error.UnregisteredEnv as error:
        raise ValueError(
            f"{error} If a package registers it, name that too, as gym:PACKAGE:{name}"
        ) from None
    if "rgb_array" not in env.metadata.get("render_modes", ()) or env.render_mode == "rgb_array":
        return env
    env.close()
    options["render_mode"] = "rgb_array"
    return gym.make(name, **options)


def name_of(given: Any, made: gym.Env) -> str:
    if isinstance(given, str):
        return given.rpartition(":")[2]
    if (name := getattr(given, "__name__", "")).isidentifier():
        return name
    return made.spec.id if made.spec else type(made.unwrapped).__name__


def is_our_refusal(error: BaseException) -> bool:
    """Whether we raised it, and not the user's env or a library that we called."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    line = traceback.extract_tb(error.__traceback__)[-1].line or ""
    return frame.f_globals.get("__name__", "").startswith(helpers.OURS) and line.startswith("raise")


class _Copier:
    """The user's env is left as it is."""

    def __init__(self, env: gym.Env) -> None:
        # Gymnasium's own envs make their surfaces again when they next draw, and those of an env
        # that has drawn cannot be pickled.
        remakes = type(env.unwrapped).__module__.startswith("gymnasium.envs.")
        self.pickled = user_code.dumps(env, ("pygame",) if remakes else ())

    def __call__(self) -> gym.Env:
        return pickle.loads(self.pickled)
